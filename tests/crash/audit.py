"""The checks. Each compares the ledger and the plans with what is there, and yields the faults."""

import re
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from coordinator.domain.names import REPORTS_FOLDER
from tests.crash import plans
from tests.crash.traffic import INBOX


class Audit:
    def __init__(self, deployment, traffic):
        self._deployment, self._api, self._ledger = deployment, traffic.api, traffic.ledger
        self.sprints = {name: self._api.sprint(name) for name in self._ledger.sprints}
        self.histories = {
            name: [
                event
                for event in self._api.get(f"/api/sprints/{name}/history")["events"]
                if event["type"] == "sprint"
            ]
            for name in self.sprints
        }

    def findings(self):
        checks = (
            *(self.lost_messages, self.doubled_messages, self.lost_decisions, self.wrong_rounds),
            *(self.wrong_reports, self.wrong_pull_requests, self.doubled_comments),
            *(self.wrong_merges, self.wrong_lines, self.lost_commits, self.stuck_sprints),
        )
        return {check.__name__: list(check()) for check in checks}

    @cached_property
    def _mail(self):
        found = []
        while page := self._api.get(
            "/api/messages", limit=0, after=found[-1]["seq"] if found else 0
        )["messages"]:
            found += page
        return found

    def _count(self, name, event):
        return sum(each["event"] == event for each in self.histories[name])

    def lost_messages(self):
        stored = {(message["payload"], message["id"]) for message in self._mail}
        for key, ids in self._ledger.messages.items():
            yield from (f"{key}: {id_}" for id_ in ids if (key, id_) not in stored)

    def doubled_messages(self):
        notes = Counter(m["payload"] for m in self._mail if m["to_inbox"] == INBOX)
        yield from (f"{key}: {n} times" for key, n in notes.items() if n > 1)
        sent = Counter((m.get("sprint_id"), m["to_inbox"]) for m in self._mail)
        for name, history in self.histories.items():
            # One handoff for each round, and one notice each time that a person is needed.
            waits = sum(
                e["state"] in ("awaiting_approval", "needs_human_review")
                and e["from"] != e["state"]
                for e in history
            )
            retries = self._count(name, "retry")
            rounds = len(plans.results(name))
            for inbox, most in (("sprint-evaluator", rounds + retries), ("user", waits)):
                if sent[name, inbox] > most:
                    yield f"{name}: {sent[name, inbox]} messages to {inbox}, for {most} reasons"

    def lost_decisions(self):
        for name, decisions in self._ledger.sprints.items():
            for action, times in decisions.items():
                if self._count(name, action) < times:
                    yield f"{name}: {action}"

    def wrong_rounds(self):
        for name, sprint in self.sprints.items():
            planned = list(enumerate(plans.results(name), 1))
            outcomes = [event["outcome"] for event in self.histories[name] if "outcome" in event]
            recorded = [(outcome["number"], outcome["result"]) for outcome in outcomes]
            shown = [(each["round"], each["result"]) for each in sprint["rounds"]]
            if not planned == recorded == shown:
                yield f"{name}: {shown}, and in its history {outcomes}"
        yield from (
            f"{key} was {seen}" for key, seen in self._ledger.rounds.items() if len(seen) > 1
        )

    def wrong_reports(self):
        deployment = self._deployment
        folders = (
            deployment.project.path / REPORTS_FOLDER,
            deployment.state(deployment.nodes[0]).reports,
        )
        files = {file for folder in folders for file in folder.glob("[!.]*")}
        rounds = (each for sprint in self.sprints.values() for each in sprint["rounds"])
        wanted = {Path(each["report_path"]) for each in rounds}
        yield from (f"{file.name} is missing" for file in wanted - files)
        yield from (f"{file.name} is one too many" for file in files - wanted)

    def wrong_pull_requests(self):
        pulls = self._deployment.forge.pulls() if self._deployment.forge else None
        for name, sprint in self.sprints.items() if pulls is not None else ():
            states = [pull.state for pull in pulls if pull.branch == sprint["branch"]]
            # One that is cancelled while the forge is away never gets a pull request.
            if states not in ([["merged"]] if name.endswith("P") else [["closed"], []]):
                yield f"{name}: {states}"

    def doubled_comments(self):
        forge = self._deployment.forge
        for pull in forge.pulls() if forge else ():
            marks = Counter(c.body.partition("\n")[0] for c in forge.comments(pull.number))
            yield from (f"{pull.branch}: {mark}, {n} times" for mark, n in marks.items() if n > 1)

    def wrong_merges(self):
        origin = self._deployment.origin
        held = set(origin.git("rev-list", "main").split())
        subjects = origin.git("log", "--format=%s", "main")
        merges = Counter(re.findall(r"^Merge sprint (\S+)", subjects, re.MULTILINE))
        for name, sprint in self.sprints.items():
            wanted = int(name.endswith("P"))
            found = (int(sprint["commit"] in held), self._count(name, "merged"))
            # A fast-forward leaves no merge commit.
            if found != (wanted, wanted) or merges[name] > wanted:
                yield f"{name}: in main and recorded {found}, with {merges[name]} merge commits"

    def wrong_lines(self):
        """Only the last round's work of the approved sprints is in main, and each line once."""
        origin, merged = self._deployment.origin, [n for n in self.sprints if n.endswith("P")]
        wanted = Counter(f"CHANGELOG.md:- {name}" for name in merged)
        wanted += Counter(f"work/{n}.txt:good {len(plans.results(n))}" for n in merged)
        listed = origin.git("grep", "-e", "", "main", "--", "CHANGELOG.md", "work")
        found = Counter(line[5:] for line in listed.splitlines() if re.search(r"S\d+-", line))
        yield from (f"{line} is missing" for line in wanted - found)
        yield from (f"{line} is one too many" for line in found - wanted)

    def landings(self):
        """Return how many sprints were stacked, landed in a batch, or had an approval carried."""
        logs = (run for n in self.sprints for run in self._api.runs(n) if run["kind"] == "merge")
        batches = re.findall(r"Testing together: (.*)", "".join(run["log"] for run in logs))
        approvals = [sprint["approval"] or {} for sprint in self.sprints.values()]
        return {
            "stacked": len(self._ledger.stacked),
            "in a batch": len({name for batch in batches for name in batch.split(", ")}),
            "with a carried approval": sum(bool(each.get("carried_from")) for each in approvals),
        }

    def lost_commits(self):
        held = set(self._deployment.origin.git("rev-list", "--all").split())
        for (name, number), seen in self._ledger.rounds.items():
            yield from (f"{name}, round {number}" for _, commit in seen if commit not in held)

    def stuck_sprints(self):
        for name, sprint in self.sprints.items():
            if sprint["state"] not in ("merged", "cancelled") or sprint["publishing"]:
                why = sprint["waiting_for"] or sprint["publishing_problem"]
                yield f"{name} is {sprint['state']}, and waits for {why}"
        if any((jobs := self._api.get("/status")["jobs"]).values()):
            yield f"Jobs are left: {jobs}"


def left_clones(deployment):
    """A clone whose work could not be committed is kept on purpose, as `unsaved-…`."""
    for node in deployment.nodes:
        yield from map(str, deployment.state(node).runs.glob("task-*"))
        yield from map(str, Path(node.env["TMPDIR"]).glob("**/.git"))


def left_processes(launcher):
    for process in launcher.descendants():
        with suppress(psutil.Error):
            yield f"{process.pid}: {' '.join(process.cmdline())[:200]}"


def tracebacks(deployment):
    for node in deployment.nodes:
        pattern = r"^Traceback .*\n(?: .*\n)+(.*)"
        found = Counter(re.findall(pattern, node.log.read_text(), re.MULTILINE))
        yield from (f"{node.name}, {n} times: {error[:200]}" for error, n in found.items())
