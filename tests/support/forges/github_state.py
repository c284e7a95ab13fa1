"""The state of the fake GitHub's one repository, and the rules by which it changes."""

import itertools
import re
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from tests.support.forges.bare import BareRepository
from tests.support.forges.github_queue import MergeQueue

APPS = ("app", "other-app")
ACTIONS_APP = 15368
NO_COMMIT = "0" * 40
_CLOSING = re.compile(r"(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)")
_METHODS = {"merge": "Merge commits", "squash": "Squash merges", "rebase": "Rebase merges"}


class Refusal(Exception):
    """An error reply of the API."""

    def __init__(self, status, message, /, **error):
        super().__init__(message)
        self.status = status
        self.body = {"message": message} | ({"errors": [error]} if error else {})


def invalid(message=None, code="custom"):
    return Refusal(422, "Validation Failed", code=code, **({"message": message} if message else {}))


def now(ahead=0):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + ahead))


def user(name):
    if name in APPS:
        return {"login": f"{name}[bot]", "type": "Bot"}
    return {"login": name, "type": "User"}


@dataclass
class Pull:
    """A pull request, with its labels, comments and reviews."""

    number: int
    author: str
    branch: str
    base: str
    head: str
    title: str
    body: str
    fork: bool = False
    state: str = "open"
    draft: bool = False
    updated_at: str = field(default_factory=now)
    merged_at: str | None = None
    merged_by: str | None = None
    merge_commit: str | None = None
    labels: list = field(default_factory=list)
    # These are kept as the API shows them.
    events: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    line_comments: list = field(default_factory=list)


@dataclass
class Issue:
    """An issue, with its labels, its comments and each version of its description."""

    number: int
    author: str
    title: str
    body: str
    created_at: str
    updated_at: str
    state: str = "open"
    labels: list = field(default_factory=list)
    blocked_by: list = field(default_factory=list)
    # These are kept as the API shows them.
    events: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    edits: list = field(default_factory=list)


@dataclass
class Protection:
    """One protection rule or ruleset of a branch."""

    # Each check's name, with the id of the app that must report it or None.
    checks: dict
    reviews: int
    ruleset: bool
    merge_queue: bool
    strict: bool
    # Further types of rule: required_linear_history and required_signatures.
    rules: tuple


class Repository:
    """The branches, pull requests, labels and checks. Callers must hold `lock`."""

    def __init__(self, name, folder, announce):
        self.name = name
        self.bare = BareRepository(folder / "repository.git")
        self.lock = threading.RLock()
        self.ids = itertools.count(1000)
        self.branches = {}
        self.pulls = {}
        self.issues = {}
        # Issues and pull requests share their numbers.
        self.numbers = itertools.count(1)
        # How many seconds a test has moved this forge's clock.
        self.ahead = 0
        self.labels = {}
        self.statuses = defaultdict(dict)
        self.check_runs = defaultdict(list)
        # By the id of a check run, which is also that of its job in Actions.
        self.annotations = {}
        self.log_links = {}
        self.protections = defaultdict(list)
        self.queue = MergeQueue(self)
        self.methods = set(_METHODS)
        # GitHub works out in the background whether a pull request can be merged.
        self.checking = False
        self._announce = announce
        self._merged_tree = cache(self.bare.merged_tree)

    def pull(self, number):
        if int(number) not in self.pulls:
            raise Refusal(404, "Not Found")
        return self.pulls[int(number)]

    def now(self):
        return now(self.ahead)

    def issue_or_pull(self, number):
        return self.issues.get(int(number)) or self.pull(number)

    def open_issue(self, who, title, body):
        if not title:
            raise invalid(code="missing_field")
        issue = Issue(next(self.numbers), who, title, body, self.now(), self.now())
        self.issues[issue.number] = issue
        self.touch(issue, "opened")
        return issue

    def edit_issue(self, who, issue, title=None, body=None):
        if title is not None:
            self.add_event(who, issue, "renamed", rename={"from": issue.title, "to": title})
            issue.title = title
        if body is not None:
            first = {"editedAt": issue.created_at, "deletedAt": None, "diff": issue.body}
            edit = {"editedAt": self.now(), "deletedAt": None, "diff": body}
            *later, first = [edit, *(issue.edits or [first])]
            issue.edits, issue.body = [*later[:99], first], body
        self.touch(issue, "edited")

    def set_issue_state(self, who, issue, state):
        if state != issue.state:
            issue.state, action = state, "reopened" if state == "open" else "closed"
            self.add_event(who, issue, action)
            self.touch(issue, action)

    def touch(self, pull, action, event=None, **more):
        """Mark a pull request or an issue as updated, and send its webhook event."""
        pull.updated_at = self.now()
        event = event or ("issues" if isinstance(pull, Issue) else "pull_request")
        self._announce(event, {"action": action, **more}, pull)

    def notice_pushes(self):
        before, self.branches = self.branches, self.bare.branches()
        for name in sorted(before.keys() | self.branches.keys()):
            old, new = before.get(name, NO_COMMIT), self.branches.get(name, NO_COMMIT)
            if old == new:
                continue
            self._announce("push", {"ref": f"refs/heads/{name}", "before": old, "after": new})
            for pull in self.pulls.values():
                own = pull.branch == name and not pull.fork
                if pull.state != "open" or not (own or pull.base == name):
                    continue
                if new == NO_COMMIT:
                    self.set_state(pull, "closed")
                elif own:
                    self.queue.remove(pull)
                    self._move_head(pull, new)
                    self.touch(pull, "synchronize")

    def open_pull(self, who, branch, base, title, body="", fork=False):
        if not {branch, base} <= self.branches.keys():
            raise invalid(code="invalid")
        for pull in self.pulls.values():
            if (pull.state, pull.branch, pull.base, pull.fork) == ("open", branch, base, fork):
                raise invalid(f"A pull request already exists for {branch}.")
        if self.bare.contains(self.branches[base], self.branches[branch]):
            raise invalid(f"No commits between {base} and {branch}")
        pull = Pull(next(self.numbers), who, branch, base, "", title, body, fork)
        self.pulls[pull.number] = pull
        self._move_head(pull, self.branches[branch])
        self.touch(pull, "opened")
        return pull

    def set_state(self, pull, state):
        if pull.merged_at:
            raise invalid("state cannot be changed. The pull request is merged.")
        if state == "open" and not pull.fork:
            self._move_head(pull, self.branches[pull.branch])
        pull.state = state
        self.touch(pull, "reopened" if state == "open" else "closed")

    def retarget(self, pull, base):
        if pull.state != "open":
            raise invalid("Cannot change the base branch of a closed pull request.")
        if base not in self.branches:
            raise invalid(f"Proposed base branch '{base}' was not found", code="invalid")
        pull.base = base
        self.touch(pull, "edited")

    def create_label(self, name, color="ededed", description=""):
        if name.lower() in self.labels:
            raise invalid(code="already_exists")
        if len(description) > 100:
            raise invalid("description is too long (maximum is 100 characters)")
        label = {"id": next(self.ids), "name": name, "color": color, "description": description}
        return self.labels.setdefault(name.lower(), label)

    def label(self, who, pull, name):
        label = self.labels.get(name.lower()) or self.create_label(name)
        if label not in pull.labels:
            pull.labels.append(label)
            self._record(who, pull, "labeled", label)

    def unlabel(self, who, pull, name):
        label = self.labels.get(name.lower())
        if label not in pull.labels:
            raise Refusal(404, "Label does not exist")
        pull.labels.remove(label)
        self._record(who, pull, "unlabeled", label)

    def comment(self, who, pull, body):
        pull.comments.append(self.text(who, body))
        self.touch(pull, "created", "issue_comment", comment=pull.comments[-1])
        return pull.comments[-1]

    def text(self, who, body):
        if len(body) > 65536:
            raise invalid("Body is too long (maximum is 65536 characters)")
        times = {"created_at": self.now(), "updated_at": self.now()}
        return {"id": next(self.ids), "user": user(who), "body": body, **times}

    def find_comment(self, comment_id):
        for pull in (*self.pulls.values(), *self.issues.values()):
            for comment in pull.comments:
                if comment["id"] == int(comment_id):
                    return pull, comment
        raise Refusal(404, "Not Found")

    def set_status(self, commit, state, context="default", description=None, target_url=None):
        if self.bare.git("cat-file", "-e", commit, may_fail=True) is None:
            raise Refusal(422, f"No commit found for SHA: {commit}")
        if len(description or "") > 140 or max(description or " ") > "\uffff":
            raise Refusal(422, "description is too long, or holds 4-byte Unicode")
        status = {
            "id": next(self.ids),
            "context": context,
            "state": state,
            "description": description,
            "target_url": target_url,
        }
        self.statuses[commit][context] = status
        self._announce("status", {"sha": commit, "context": context, "state": state})
        return status

    def report_run(self, commit, name, state, app):
        run = {
            "id": next(self.ids),
            "name": name,
            "head_sha": commit,
            "status": "in_progress" if state == "pending" else "completed",
            "conclusion": None if state == "pending" else state,
            "app": {"id": app, "slug": "github-actions" if app == ACTIONS_APP else "other-ci"},
        }
        self.check_runs[commit].insert(0, run)
        self._announce("check_run", {"action": "completed", "check_run": run})
        return run["id"]

    def mergeable_state(self, pull):
        if pull.state != "open" or self.checking:
            return "unknown"
        if not self._merged_tree(self.branches[pull.base], pull.head):
            return "dirty"
        names = {*self.statuses[pull.head], *(run["name"] for run in self.check_runs[pull.head])}
        is_green = all(self.passed(pull.head, name) for name in names)
        return (self.unmet(pull) or ["clean" if is_green else "unstable"])[0]

    def merge(self, who, pull, method, sha=None, message="Merge"):
        if pull.state != "open" or pull.draft:
            raise Refusal(405, "Pull Request is not mergeable")
        if sha is not None and sha != pull.head:
            raise Refusal(409, "Head branch was modified. Review and try the merge again.")
        if method not in self.methods:
            raise Refusal(405, f"{_METHODS[method]} are not allowed on this repository.")
        # By default, protection does not bind an admin.
        if who != "owner":
            if any(rule.merge_queue for rule in self.protections[pull.base]):
                raise Refusal(405, "Changes must be made through the merge queue")
            if unmet := self.unmet(pull):
                raise Refusal(405, unmet[1])
            rules = {name for rule in self.protections[pull.base] for name in rule.rules}
            if method == "merge" and "required_linear_history" in rules:
                raise Refusal(405, "This branch must not contain merge commits.")
        base = self.branches[pull.base]
        if not (commit := self.bare.combine(method, base, pull.head, message)):
            if method == "rebase" and self._merged_tree(base, pull.head):
                raise Refusal(405, "This branch can't be rebased")
            raise Refusal(405, "Pull Request is not mergeable")
        return self.land(who, pull, commit)

    def land(self, who, pull, commit):
        """Move the base of a pull request to `commit`, which merges it."""
        self.bare.git("update-ref", f"refs/heads/{pull.base}", commit, self.branches[pull.base])
        self.add_event(who, pull, "merged")
        pull.state, pull.merged_at, pull.merged_by, pull.merge_commit = "closed", now(), who, commit
        self.touch(pull, "closed")
        self.notice_pushes()
        # A keyword closes an issue only with a merge into the default branch.
        for number in _CLOSING.findall(pull.body) if pull.base == "main" else ():
            if issue := self.issues.get(int(number)):
                self.set_issue_state(who, issue, "closed")
        return commit

    def unmet(self, pull):
        """Return the mergeable state and the message for the first rule that is not met."""
        verdicts = {
            review["user"]["login"]: review["state"]
            for review in pull.reviews
            if review["state"] in ("APPROVED", "CHANGES_REQUESTED")
        }
        approvals = list(verdicts.values()).count("APPROVED")
        for rule in self.protections[pull.base]:
            for name, app in rule.checks.items():
                if not self.passed(pull.head, name, app):
                    return "blocked", f'Required status check "{name}" is expected.'
            if rule.reviews and (approvals < rule.reviews or approvals < len(verdicts)):
                return "blocked", f"At least {rule.reviews} approving review is required."
            if rule.strict and not self.bare.contains(pull.head, self.branches[pull.base]):
                return "behind", "Head branch is not up to date with the base branch."
        return None

    def passed(self, commit, name, app=None):
        runs = [r for r in self.check_runs[commit] if r["name"] == name]
        reports = [r["conclusion"] for r in runs if app in (None, r["app"]["id"])][:1]
        if status := self.statuses[commit].get(name):
            reports.append(status["state"])
        return bool(reports) and set(reports) <= {"success", "neutral", "skipped"}

    def _move_head(self, pull, commit):
        pull.head = commit
        self.bare.set_refs({f"refs/pull/{pull.number}/head": commit})

    def _record(self, who, pull, event, label):
        shown = {"name": label["name"], "color": label["color"]}
        self.add_event(who, pull, event, label=shown)
        self.touch(pull, event)

    def add_event(self, who, pull, event, **more):
        fields = {"event": event, "actor": user(who), "created_at": self.now(), **more}
        pull.events.append({"id": next(self.ids), **fields})
