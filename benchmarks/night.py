"""Counts the approvals, agent runs and test runs that it takes to land a night's work.

A real daemon runs each night, once with no forge and once with Gitea. Whenever it has nothing left
to do, a person approves all that waits.
"""

import json
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from benchmarks.common import Bars, Client, Installation, argument_parser, temporary_installation
from tests.forge.pulls import APPROVED
from tests.support import toolchains
from tests.support.forges.gitea_rig import GiteaRig
from tests.support.forges.gitea_server import GiteaServer
from tests.support.night import Night
from tests.support.world import EVALUATOR, EXECUTOR

SPRINTS, IN_CONFLICT, CHAIN = 30, 5, 5
MOST_SUITE_RUNS, MOST_APPROVALS = 10, 2
LONGEST_WAIT = 1800
AT_REST = ("awaiting_approval", "needs_human_review", "merged")


class Trial:
    """One night and its morning, on a running daemon."""

    def __init__(self, night: Night, client: Client, forge: GiteaRig | None) -> None:
        self.night, self._client, self._forge = night, client, forge
        self.approvals: Counter[str] = Counter()
        self.names: list[str] = []

    def run(self, names: list[str]) -> None:
        """Run the sprints until they have passed, and then approve until none is left."""
        self.names = names
        for name in names:
            self._client.post("/api/sprints", {"sprint_id": name})
        waiting = self.passed_by_morning = self._await_rest()
        agent_runs, suite_runs = self.night.agent_runs.total(), self.night.suite_runs
        began = time.monotonic()
        while waiting and max(self.approvals.values(), default=0) <= MOST_APPROVALS:
            self._approve(waiting)
            waiting = self._await_rest()
        self.seconds = time.monotonic() - began
        self.agent_runs = self.night.agent_runs.total() - agent_runs
        self.suite_runs = self.night.suite_runs - suite_runs
        if self._forge:
            self._forge.fetch(self.night.project)
        self.base = "forge/main" if self._forge else "main"

    def _sprint(self, name: str) -> dict[str, Any]:
        return dict(self._client.get(f"/api/sprints/{name}"))

    def _events(self, name: str, event: str) -> list[int]:
        history = self._client.get(f"/api/sprints/{name}/history")["events"]
        return [entry["id"] for entry in history if entry.get("event") == event]

    def _approve(self, names: list[str]) -> None:
        self.approvals.update(names)
        if self._forge is None:
            self._client.post("/api/approvals", {"sprint_ids": names})
            return
        for name in names:
            number = self._sprint(name)["pull_request"]["number"]
            self._forge.person("maintainer").label(number, APPROVED)

    def _await_rest(self) -> list[str]:
        """Wait until only a person can do more. Return the sprints that wait for approval."""
        until, last = time.monotonic() + LONGEST_WAIT, None
        while time.monotonic() < until:
            time.sleep(3)
            found = [self._sprint(name) for name in self.names]
            now = [(sprint["state"], sprint["commit"]) for sprint in found]
            if now == last and all(map(self._is_at_rest, found)):
                return [s["sprint_id"] for s in found if s["state"] == "awaiting_approval"]
            last = now
        raise TimeoutError({s["sprint_id"]: s["waiting_for"] for s in found if s["waiting_for"]})

    def _is_at_rest(self, sprint: dict[str, Any]) -> bool:
        if sprint["publishing"]:
            return False
        if self._forge and sprint["state"] == "awaiting_approval":
            return APPROVED not in self._forge.labels(sprint["pull_request"]["number"])
        return sprint["state"] in AT_REST or (sprint["state"] == "merging" and sprint["stacked_on"])

    def merged(self) -> list[str]:
        """Return the merged sprints, in the order of their merges."""
        merges = ((at, name) for name in self.names for at in self._events(name, "merged"))
        return [name for _, name in sorted(merges)]

    def red_commits(self) -> list[str]:
        """Return the commits of the base's own line on which the tests fail."""
        project, red = self.night.project, []
        copy = project.path.with_name("check")
        project.git("worktree", "add", "-q", "--detach", copy)
        for commit in project.git("rev-list", "--first-parent", self.base).split():
            project.git("-C", copy, "checkout", "-q", commit)
            test = ["python3", "-B", "-m", "unittest"]
            done = subprocess.run(test, cwd=copy, env=toolchains.ENVIRONMENT, capture_output=True)
            red += [commit] * bool(done.returncode)
        return red


def configure(installation: Installation, night: Night, forge: GiteaRig | None) -> None:
    executor = {"id": EXECUTOR, "workspace": str(night.project.path), **night.executor}
    options = {"sandbox": "off", "stack": True, "agents": [executor, {"id": EVALUATOR}]}
    if forge:
        forge.seed(night.project)
        place = {"type": forge.type, "url": forge.url, "repo": forge.repo, "poll_interval": 2}
        options["forge"] = place | {"token_env": "FORGE_KEY", "approvers": ["maintainer"]}
        installation.environment["FORGE_KEY"] = forge.token
    config = installation.folder / "config.yaml"
    config.write_text(json.dumps({"coordinator": options}))
    installation.environment |= {"AILANG_CONFIG": str(config), "PATH": toolchains.PATH}


@contextmanager
def trial_of(
    plan: Callable[[Night], list[str]], gitea: GiteaServer | None, bars: Bars, title: str
) -> Iterator[Trial]:
    """Run a night, and check what must hold for each."""
    with temporary_installation() as installation, ExitStack() as stack:
        night = Night(installation.folder)
        forge = stack.enter_context(closing(GiteaRig(gitea))) if gitea else None
        configure(installation, night, forge)
        trial = Trial(night, stack.enter_context(installation.daemon()).connect(), forge)
        trial.run(plan(night))
        bars.note(
            f"{title}, {'Gitea' if gitea else 'no forge'}: {len(trial.merged())} of "
            f"{len(trial.names)} merged after {trial.approvals.total()} approvals, "
            f"{trial.agent_runs} more agent runs, {trial.suite_runs} starts of the tests and "
            f"{trial.seconds:.0f} s"
        )
        bars.require("all passed by morning", trial.passed_by_morning == trial.names)
        bars.require("each line is logged once", night.logged(trial.base) == Counter(trial.names))
        bars.require("nothing red landed", not trial.red_commits())
        yield trial


def changelog_night(gitea: GiteaServer | None, bars: Bars, count: int) -> None:
    def plan(night: Night) -> list[str]:
        return [night.plan(f"s{number}") for number in range(count)]

    with trial_of(plan, gitea, bars, "Changelog") as trial:
        bars.require("one approval each", trial.approvals == Counter(trial.names))
        bars.require("no further agent run", trial.agent_runs == 0)
        if gitea is None:
            bars.at_most("runs of the suite", trial.suite_runs, MOST_SUITE_RUNS, "")


def hard_night(gitea: GiteaServer | None, bars: Bars, count: int, in_conflict: int) -> None:
    def plan(night: Night) -> list[str]:
        hard = [night.plan_conflicting(f"c{number}") for number in range(in_conflict)]
        hard += night.plan_breaking("breaker", "victim")
        names = [night.plan(f"s{number}") for number in range(count - len(hard))]
        for number, name in enumerate(hard):
            names.insert(number * count // len(hard), name)
        return names

    with trial_of(plan, gitea, bars, "Conflicts") as trial:
        others = {trial.approvals[name] for name in trial.names if name.startswith("s")}
        bars.require("one approval for each of the others", others == {1})
        most = max(trial.approvals.values())
        bars.require(f"{most} approvals at most for one sprint", most <= MOST_APPROVALS)


def chain_night(gitea: GiteaServer | None, bars: Bars, length: int) -> None:
    with trial_of(lambda night: night.plan_chain(length), gitea, bars, "Chain") as trial:
        bars.require("merged in order", trial.merged() == trial.names)
        bars.require("one approval each", trial.approvals == Counter(trial.names))


def main(tiny: bool, forges: list[str] | None) -> None:
    bars = Bars(tiny=tiny)
    for forge in forges or (["none"] if tiny else ["none", "gitea"]):
        with ExitStack() as stack:
            gitea = GiteaServer() if forge == "gitea" else None
            if gitea:
                stack.callback(gitea.stop)
            changelog_night(gitea, bars, 2 if tiny else SPRINTS)
            hard_night(gitea, bars, *((5, 2) if tiny else (SPRINTS, IN_CONFLICT)))
            chain_night(gitea, bars, 2 if tiny else CHAIN)
    bars.exit()


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--forge", dest="forges", action="append", choices=["none", "gitea"])
    main(**vars(parser.parse_args()))
