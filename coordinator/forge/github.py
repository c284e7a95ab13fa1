"""GitHub's URL and webhook rules, and the adapter for its REST API."""

import re
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TypeVar

import httpx
from pydantic import AwareDatetime, BaseModel

from coordinator.domain.issues import BodyVersion, Issue, IssueEvent
from coordinator.domain.label_rules import is_in
from coordinator.domain.sprint import GITHUB_URL
from coordinator.forge import webhooks
from coordinator.forge.base import ForgeType, GitHubStyleAdapter
from coordinator.forge.github_checks import GitHubChecks, Rule
from coordinator.forge.github_graphql import GraphReply, query_graphql
from coordinator.forge.github_issues import WRITE_ISSUES, GitHubEvent, GitHubIssues
from coordinator.forge.github_queue import GitHubQueue
from coordinator.forge.interface import (
    ChangeRequest,
    Check,
    CheckOutput,
    CheckState,
    Comment,
    CommitStatus,
    Label,
    Labelling,
    MergeMethod,
    MergeRules,
    Pull,
    PullMerged,
    PullNotMerged,
    PullQueued,
    QueueState,
    label_additions,
)
from coordinator.forge.json_models import (
    CommentJson,
    Identified,
    LabelJson,
    Named,
    PullJson,
    RepositoryJson,
    User,
    login_of,
    shorten,
)
from coordinator.forge.paging import list_by_links, without_duplicates
from coordinator.forge.transport import Transport, segment

Item = TypeVar("Item", bound=Identified)

_ACCESS = "access to the repository"
_READ = "Pull requests: read"
_WRITE = "Pull requests: write"
_WRITE_EITHER = f"{_WRITE}, and for an issue {WRITE_ISSUES}"
_REFUSAL_SECONDS = 300
_PERMANENT_REFUSAL = re.compile(
    r"(merges|merge commits|merge method) (are|is) not allowed|not authorized to push"
    r"|must not contain merge commits|can(no|.)t be rebased|must have (verified|valid) signatures",
    re.I,
)
_BEHIND = re.compile("not up to date|out of date", re.I)
_OBSTACLES = {
    "unknown": "GitHub is still checking whether the pull request can be merged.",
    "dirty": "The pull request conflicts with its base branch.",
    "behind": "Branch protection requires the branch to be up to date with its base.",
    "draft": "The pull request is a draft.",
}


class _GitHubPull(PullJson):
    mergeable_state: str = "unknown"
    draft: bool = False


class _GitHubReview(Identified):
    user: User | None
    body: str | None
    state: str
    # None while the review is its author's draft.
    submitted_at: AwareDatetime | None = None


class _GitHubLineComment(CommentJson):
    pull_request_review_id: int | None
    path: str
    line: int | None = None
    original_line: int | None = None


class _AllowedMethods(BaseModel):
    # These are shown only to a token that may write.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class _Merge(BaseModel):
    sha: str
    merged: bool
    message: str


class _Viewer(BaseModel):
    viewer: User | None


class GitHubType(ForgeType):
    """The URL and webhook rules of github.com, ghe.com and GitHub Enterprise Server."""

    title = "GitHub"
    default_url = GITHUB_URL
    api_headers = MappingProxyType(
        {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    )
    # A GitHub App's token needs this user name.
    git_user = "x-access-token"
    signature_header = "X-Hub-Signature-256"

    def recognises_host(self, host: str) -> bool:
        return bool(re.search(r"github|\bghe\b", host))

    def site_of(self, url: httpx.URL) -> str:
        host = re.sub(r"^(api|www)\.", "", url.host)
        if _is_hosted_by_github(host):
            return f"https://{host}"
        return str(url).rstrip("/").removesuffix("/api/v3")

    def api_of(self, site: str) -> str:
        if _is_hosted_by_github(httpx.URL(site).host):
            return site.replace("://", "://api.", 1)
        return f"{site}/api/v3"

    def adapter(self, transport: Transport, repo: str) -> "GitHub":
        return GitHub(transport, repo)

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        signature = headers.get(self.signature_header.lower(), "")
        return webhooks.is_hmac_of(body, secret, signature, prefix="sha256=")

    def read_hint(self, headers: Mapping[str, str], body: bytes) -> webhooks.Hint | None:
        return webhooks.read_github_style("X-Github-Event", headers, body)


def _is_hosted_by_github(host: str) -> bool:
    return host == "github.com" or host.endswith(".ghe.com")


def _has_queue(rules: list[Rule]) -> bool:
    return any(rule.type == "merge_queue" for rule in rules)


class GitHub(GitHubStyleAdapter):
    """The `Forge` adapter for one repository on GitHub."""

    comment_permission = _WRITE_EITHER
    issue_permission = WRITE_ISSUES
    keeps_body_history = True

    def __init__(self, transport: Transport, repo: str) -> None:
        super().__init__(transport, repo)
        self._checks = GitHubChecks(transport, self._root)
        self._queue = GitHubQueue(transport, self._root)
        self._issues = GitHubIssues(transport, repo)
        self._app_login: str | None = None
        self._ask_again_at = 0.0

    def login(self) -> str:
        if (now := self._transport.clock()) >= self._ask_again_at:
            # A name that GitHub gave is kept. One that it refused may be given later.
            self._login, self._app_login = self._login or None, self._app_login or None
            self._ask_again_at = now + _REFUSAL_SECONDS
        if self._login is None:
            # The token of an app or of Actions is no user's.
            reply = self._send("GET", "/user", _ACCESS, expect=[403])
            self._login = "" if reply.status == 403 else reply.read(User).login
        return self._login

    def is_own(self, login: str) -> bool:
        if own := self.login():
            return login == own
        if not login.endswith("[bot]"):
            return False
        # If the app's name is unknown, any bot must count, or each poll would add a comment.
        return self._read_app_login() in (login, "")

    def can_write(self) -> bool:
        return self._send("GET", self._root, _READ).read(RepositoryJson).permissions.push

    def members(self) -> list[str]:
        url = self._transport.url(f"{self._root}/assignees")
        found = list_by_links(self._transport, url, _READ, lambda reply: reply.read(list[User]))
        return [user.login for user in found]

    def open_pulls(self) -> list[Pull]:
        return [shape.pull() for shape in self._open_pulls()]

    def pull(self, number: int) -> Pull:
        shape = self._pull(number)
        return replace(shape.pull(), unstable=shape.mergeable_state == "unstable")

    def latest_pull(self, branch: str, base: str) -> Pull | None:
        head = f"{self._owner}:{branch}"
        listed = self._list("/pulls", list[PullJson], state="all", head=head, base=base)
        ours = [shape for shape in listed if shape.is_between(branch, base)]
        if not ours:
            return None
        latest = max(ours, key=lambda shape: (shape.state == "open", shape.number))
        # A list does not say who merged.
        return self.pull(latest.number) if latest.merged_at else latest.pull()

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": shorten(title, 256), "body": body}
        reply = self._send("POST", f"{self._root}/pulls", _WRITE, fields, expect=[422])
        if reply.status != 422:
            return reply.read(PullJson).pull()
        for shape in self._open_pulls():
            if shape.is_between(branch, base):
                return shape.pull()
        raise reply.error(_WRITE)

    def close_pull(self, number: int) -> None:
        path = f"{self._root}/pulls/{number}"
        reply = self._send("PATCH", path, _WRITE, {"state": "closed"}, expect=[422])
        if reply.status == 422 and self._pull(number).state == "open":
            raise reply.error(_WRITE)

    def retarget(self, number: int, base: str) -> None:
        self._send("PATCH", f"{self._root}/pulls/{number}", _WRITE, {"base": base}).read(PullJson)

    def comments(self, number: int) -> list[Comment]:
        shapes = self._list(f"/issues/{number}/comments", list[CommentJson])
        return [shape.comment() for shape in shapes]

    def review_comments(self, number: int) -> list[Comment]:
        reviews = self._list(f"/pulls/{number}/reviews", list[_GitHubReview])
        submitted = {r.id: r.submitted_at.timestamp() for r in reviews if r.submitted_at}
        found = [
            Comment(review.id, login_of(review.user), review.body, submitted[review.id])
            for review in reviews
            if review.body and review.id in submitted
        ]
        for shape in self._list(f"/pulls/{number}/comments", list[_GitHubLineComment]):
            review = shape.pull_request_review_id
            if review is None or review in submitted:
                # A comment is written before its review makes it known.
                at = max(shape.updated_at.timestamp(), submitted.get(review or 0, 0))
                line = shape.line or shape.original_line
                found.append(
                    Comment(shape.id, login_of(shape.user), shape.body, at, shape.path, line)
                )
        return sorted(found, key=lambda comment: comment.updated_at)

    def change_requests(self, number: int) -> list[ChangeRequest]:
        latest = {
            login_of(review.user): review
            for review in self._list(f"/pulls/{number}/reviews", list[_GitHubReview])
            if review.state in ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")
        }
        standing = ((r.id, who) for who, r in latest.items() if r.state == "CHANGES_REQUESTED")
        return [ChangeRequest(*each) for each in sorted(standing)]

    def ensure_labels(self, labels: list[Label]) -> None:
        known = {shape.name.casefold() for shape in self._list("/labels", list[LabelJson])}
        for label in labels:
            if label.name.casefold() in known:
                continue
            description = shorten(label.description, 100)
            fields = {"name": label.name, "color": label.colour, "description": description}
            reply = self._send("POST", f"{self._root}/labels", _WRITE, fields, expect=[422])
            if reply.status == 422 and "already_exists" not in reply.message:
                raise reply.error(_WRITE)
            known.add(label.name.casefold())

    def add_label(self, number: int, label: Label) -> None:
        # GitHub would create it too, but grey and without its description.
        self.ensure_labels([label])
        path = f"{self._root}/issues/{number}/labels"
        self._send("POST", path, _WRITE_EITHER, {"labels": [label.name]}).read(list[Named])

    def remove_label(self, number: int, name: str) -> None:
        path = f"{self._root}/issues/{number}/labels/{segment(name)}"
        reply = self._send("DELETE", path, _WRITE_EITHER, expect=[404])
        if reply.status != 404:
            reply.read(list[Named])
        # A missing right is a 404 as well.
        elif is_in(name, self._labels_on(number)):
            raise reply.error(_WRITE_EITHER)

    def labellings(self, number: int) -> list[Labelling]:
        events = self._list(f"/issues/{number}/events", list[GitHubEvent])
        return label_additions(
            (
                Labelling(e.id, e.label.name, login_of(e.actor), e.created_at.timestamp()),
                e.event == "labeled",
            )
            for e in events
            if e.event in ("labeled", "unlabeled") and e.label
        )

    def set_status(self, commit: str, status: CommitStatus) -> None:
        # GitHub refuses a description with a character beyond the Basic Multilingual Plane.
        description = re.sub("[\U00010000-\U0010ffff]", "\ufffd", status.description)
        fields = {
            "context": status.context,
            "state": status.state,
            "description": shorten(description, 140),
            "target_url": status.url,
        }
        path = f"{self._root}/statuses/{segment(commit)}"
        self._send("POST", path, "Commit statuses: write", fields).read(Identified)

    def can_set_statuses(self) -> bool:
        # The right is checked first, and then that the commit exists, which this one does not.
        path, fields = f"{self._root}/statuses/{'0' * 40}", {"state": "pending"}
        reply = self._send("POST", path, "Commit statuses: write", fields, expect=[403, 404, 422])
        return reply.status not in (403, 404)

    def checks(self, commit: str) -> list[Check]:
        return self._checks.reported(commit)

    def check_output(self, commit: str, check: Check) -> CheckOutput:
        return self._checks.output(check)

    def requires_check(self, base: str, name: str) -> bool:
        return self._checks.is_required(base, name)

    def merge_rules(self, base: str) -> MergeRules:
        shape = self._send("GET", self._root, _READ).read(_AllowedMethods)
        allowed: dict[MergeMethod, bool] = {
            "merge": shape.allow_merge_commit,
            "squash": shape.allow_squash_merge,
            "rebase": shape.allow_rebase_merge,
        }
        return self._checks.merge_rules(base, [method for method, on in allowed.items() if on])

    def required_checks(self, commit: str, base: str) -> dict[str, CheckState]:
        return self._checks.required(commit, base)

    def requires_up_to_date(self, number: int) -> bool | None:
        shape = self._pull(number)
        rules = self._checks.rules(shape.base.ref)
        if _has_queue(rules):
            return False
        # Classic protection shows only in this state, and `blocked` takes precedence over it.
        return shape.mergeable_state == "behind" or any(rule.is_strict for rule in rules) or None

    def merge(
        self, number: int, commit: str, method: MergeMethod, title: str, message: str
    ) -> PullMerged | PullQueued | PullNotMerged:
        shape = self._pull(number)
        is_as_approved = shape.state == "open" and shape.head.sha == commit
        if is_as_approved and _has_queue(self._checks.rules(shape.base.ref)):
            return self._queue.enter(number, commit)
        if obstacle := self._obstacle(shape, commit):
            return PullNotMerged(obstacle, behind=obstacle == _OBSTACLES["behind"])
        fields = {
            "sha": commit,
            "merge_method": method,
            "commit_title": title,
            "commit_message": message,
        }
        path, permission = f"{self._root}/pulls/{number}/merge", "Contents: write"
        reply = self._send("PUT", path, permission, fields, expect=[403, 404, 405, 409, 422])
        if reply.status in (403, 404):
            return PullNotMerged(str(reply.error(permission)), permanent=True)
        if reply.status >= 400:
            reason = reply.message or f"{reply.summary}."
            # A queue that classic protection requires shows nowhere else.
            if "merge queue" in reason.lower():
                return self._queue.enter(number, commit)
            return PullNotMerged(
                reason,
                permanent=bool(_PERMANENT_REFUSAL.search(reason)),
                behind=bool(_BEHIND.search(reason)),
            )
        result = reply.read(_Merge)
        return PullMerged(result.sha) if result.merged else PullNotMerged(result.message)

    def queue_state(self, number: int, entry: PullQueued) -> QueueState:
        return self._queue.state(number, entry)

    def queue_commits(self) -> dict[str, str]:
        return self._queue.commits()

    def open_issues(self, label: str | None = None, since: float | None = None) -> list[Issue]:
        return self._issues.list_open(label, since)

    def issue_events(self, number: int) -> list[IssueEvent]:
        return self._issues.events(number)

    def body_versions(self, number: int) -> list[BodyVersion] | None:
        return self._issues.body_versions(number)

    def blockers(self, number: int) -> list[int | None]:
        return self._issues.blockers(number)

    def can_write_issues(self) -> bool:
        return self._issues.can_write()

    def _read_app_login(self) -> str:
        """Return the login that an app writes under, or "" if GitHub refuses to say it."""
        if self._app_login is None:
            query = "query { viewer { login } }"
            data = query_graphql(self._transport, query, {}, GraphReply[_Viewer], _ACCESS)
            viewer = data and data.viewer
            # Elsewhere in GraphQL a bot's login lacks the suffix that REST gives it.
            self._app_login = f"{viewer.login.removesuffix('[bot]')}[bot]" if viewer else ""
        return self._app_login

    def _labels_on(self, number: int) -> frozenset[str]:
        """Return the labels of a pull request or an issue. A token may see only the former."""
        reply = self._send("GET", f"{self._root}/pulls/{number}", _READ, expect=[404])
        if reply.status != 404:
            return reply.read(PullJson).pull().labels
        if issue := self.issue(number):
            return issue.labels
        raise reply.error(_READ)

    def _obstacle(self, shape: _GitHubPull, commit: str) -> str | None:
        """Return why the pull request may not be merged now, or None if it may.

        The API bypasses branch protection without being asked if the token is allowed to, so this
        is checked first.
        """
        if shape.state != "open":
            return f"The pull request is already {shape.pull().state}."
        if shape.head.sha != commit:
            return f"The head of the pull request is {shape.head.sha[:12]}, not {commit[:12]}."
        if shape.mergeable_state != "blocked":
            return _OBSTACLES.get("draft" if shape.draft else shape.mergeable_state)
        checks = self.required_checks(commit, shape.base.ref)
        if unmet := sorted(name for name, state in checks.items() if state != "success"):
            return f"Required checks have not passed: {', '.join(unmet)}."
        return (
            "Branch protection blocks the merge: a required review is missing, or another rule"
            " is not met, such as resolved conversations or signed commits."
        )

    def _pull(self, number: int) -> _GitHubPull:
        return self._send("GET", f"{self._root}/pulls/{number}", _READ).read(_GitHubPull)

    def _open_pulls(self) -> list[PullJson]:
        # Oldest first, so that a new one changes the last page only.
        return self._list("/pulls", list[PullJson], state="open", direction="asc")

    def _list(self, path: str, shape: type[list[Item]], **query: str) -> list[Item]:
        url = self._transport.url(self._root + path, **query)
        return without_duplicates(
            list_by_links(self._transport, url, _READ, lambda reply: reply.read(shape))
        )
