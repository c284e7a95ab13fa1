"""Gitea's URL and webhook rules, and the adapter for its API."""

import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import TypeVar

import httpx
from pydantic import AwareDatetime, BaseModel

from coordinator.domain.issues import BodyVersion, Issue, IssueEvent
from coordinator.forge import gitea_actions, gitea_checks, gitea_history, webhooks
from coordinator.forge.base import ForgeType, GitHubStyleAdapter
from coordinator.forge.gitea_issues import ISSUE_SCOPE, GiteaIssues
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
    Unavailable,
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
from coordinator.forge.paging import list_by_count
from coordinator.forge.transport import ForgeRefused, ForgeReply, Transport, segment

Item = TypeVar("Item", bound=Identified)

_REPOSITORY = "the scope write:repository, and its user write access to the repository"
_PERMANENT_REFUSAL = re.compile("allowed merge style|not allowed to merge|wont sign", re.I)


class _GiteaPull(PullJson):
    @property
    def branch(self) -> str:
        # Once the branch is deleted, `ref` is the pull request's own.
        return self.head.label or self.head.ref


class _GiteaMethods(BaseModel):
    allow_merge_commits: bool
    allow_squash_merge: bool
    allow_rebase: bool


class _Target(BaseModel):
    sha: str


class _Ref(BaseModel):
    object: _Target


class _GiteaUnits(RepositoryJson):
    has_issues: bool
    external_tracker: dict[str, object] | None = None


class _GiteaReview(CommentJson):
    state: str
    comments_count: int
    dismissed: bool = False
    submitted_at: AwareDatetime


class _GiteaLineComment(CommentJson):
    path: str
    # Lines of the new and of the old file. The other is 0.
    position: int = 0
    original_position: int = 0


class GiteaType(ForgeType):
    """The URL and webhook rules of Gitea."""

    title = "Gitea"
    api_headers = MappingProxyType({"Accept": "application/json"})
    # Gitea ignores the name beside a token.
    git_user = "token"
    signature_header = "X-Gitea-Signature"

    def recognises_host(self, host: str) -> bool:
        return bool(re.search("gitea|forgejo|codeberg", host))

    def site_of(self, url: httpx.URL) -> str:
        return str(url).rstrip("/").removesuffix("/api/v1")

    def api_of(self, site: str) -> str:
        return f"{site}/api/v1"

    def adapter(self, transport: Transport, repo: str) -> "Gitea":
        return Gitea(transport, repo)

    def is_signed(self, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
        signature = headers.get(self.signature_header.lower(), "")
        # For a form, Gitea signs the JSON inside it, and not the body.
        return any(
            webhooks.is_hmac_of(signed, secret, signature)
            for signed in (body, webhooks.form_payload(body))
            if signed is not None
        )

    def read_hint(self, headers: Mapping[str, str], body: bytes) -> webhooks.Hint | None:
        return webhooks.read_github_style("X-Gitea-Event", headers, body)


class Gitea(GitHubStyleAdapter):
    """The `Forge` adapter for one repository on Gitea."""

    comment_permission = issue_permission = ISSUE_SCOPE
    keeps_body_history = False

    def __init__(self, transport: Transport, repo: str) -> None:
        super().__init__(transport, repo)
        self._issues = GiteaIssues(transport, repo)
        # Gitea would let two threads create a label each under one name.
        self._creating_labels = threading.Lock()

    def login(self) -> str:
        if self._login is None:
            self._login = self._send("GET", "/user", "the scope read:user").read(User).login
        return self._login

    def is_own(self, login: str) -> bool:
        return login == self.login()

    def can_write(self) -> bool:
        return self._send("GET", self._root, _REPOSITORY).read(RepositoryJson).permissions.push

    def members(self) -> list[str]:
        reply = self._send("GET", f"{self._root}/assignees", _REPOSITORY)
        return [user.login for user in reply.read(list[User])]

    def open_pulls(self) -> list[Pull]:
        return [shape.pull() for shape in self._pulls(state="open", sort="oldest")]

    def pull(self, number: int) -> Pull:
        pull = self._pull(number).pull()
        if pull.state == "open":
            return pull
        # Gitea shows the branch's present commit as the head, even after the merge.
        reply = self._send(
            "GET", f"{self._root}/git/refs/pull/{number}/head", _REPOSITORY, expect=[404]
        )
        refs = [] if reply.status == 404 else reply.read(list[_Ref])
        return replace(pull, head=refs[0].object.sha) if refs else pull

    def latest_pull(self, branch: str, base: str) -> Pull | None:
        if found := self._first("open", branch, base):
            return found.pull()
        # This finds any one of a branch's pull requests, and spares a new branch the long list.
        if "/" not in base:
            path = f"{self._root}/pulls/{segment(base)}/{gitea_checks.branch_path(branch)}"
            if self._send("GET", path, _REPOSITORY, expect=[404]).status == 404:
                return None
        found = self._first("closed", branch, base)
        return self.pull(found.number) if found else None

    def create_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        fields = {"head": branch, "base": base, "title": shorten(title, 255), "body": body}
        reply = self._send("POST", f"{self._root}/pulls", _REPOSITORY, fields, expect=[409])
        shape = self._first("open", branch, base) if reply.status == 409 else reply.read(_GiteaPull)
        if shape is None:
            raise reply.error(_REPOSITORY)
        return shape.pull()

    def close_pull(self, number: int) -> None:
        path = f"{self._root}/pulls/{number}"
        reply = self._send("PATCH", path, _REPOSITORY, {"state": "closed"}, expect=[412])
        if reply.status != 412:
            reply.read(_GiteaPull)
        elif self._pull(number).state == "open":
            raise reply.error(_REPOSITORY)

    def retarget(self, number: int, base: str) -> None:
        path = f"{self._root}/pulls/{number}"
        self._send("PATCH", path, _REPOSITORY, {"base": base}).read(_GiteaPull)

    def comments(self, number: int) -> list[Comment]:
        shapes = self._list(f"/issues/{number}/comments", ISSUE_SCOPE, list[CommentJson])
        return [shape.comment() for shape in shapes]

    def review_comments(self, number: int) -> list[Comment]:
        found = []
        for review in self._list(f"/pulls/{number}/reviews", _REPOSITORY, list[_GiteaReview]):
            if review.state in ("PENDING", "REQUEST_REVIEW"):
                continue
            # `submitted_at` is when the draft was begun, and a dismissal moves `updated_at`.
            known = (review.submitted_at if review.dismissed else review.updated_at).timestamp()
            if review.body:
                found.append(replace(review.comment(), updated_at=known))
            if review.comments_count:
                path = f"{self._root}/pulls/{number}/reviews/{review.id}/comments"
                found += [
                    replace(
                        shape.comment(),
                        updated_at=max(known, shape.updated_at.timestamp()),
                        file=shape.path,
                        line=shape.position or shape.original_position or None,
                    )
                    for shape in self._send("GET", path, _REPOSITORY).read(list[_GiteaLineComment])
                ]
        return sorted(found, key=lambda comment: comment.updated_at)

    def change_requests(self, number: int) -> list[ChangeRequest]:
        reviews = self._list(f"/pulls/{number}/reviews", _REPOSITORY, list[_GiteaReview])
        latest = {
            login_of(review.user): review
            for review in sorted(reviews, key=lambda review: review.id)
            if review.state in ("APPROVED", "REQUEST_CHANGES")
        }
        standing = (
            (review.id, who)
            for who, review in latest.items()
            if review.state == "REQUEST_CHANGES" and not review.dismissed
        )
        return [ChangeRequest(*each) for each in sorted(standing)]

    def ensure_labels(self, labels: list[Label]) -> None:
        self._label_ids(labels)

    def add_label(self, number: int, label: Label) -> None:
        # By id, since an unknown name is dropped in silence and a name may be there twice.
        path = f"{self._root}/issues/{number}/labels"
        self._send("POST", path, ISSUE_SCOPE, {"labels": self._label_ids([label])}).read(
            list[Named]
        )

    def remove_label(self, number: int, name: str) -> None:
        path = f"{self._root}/issues/{number}/labels"
        for shape in self._send("GET", path, ISSUE_SCOPE).read(list[LabelJson]):
            if shape.name.casefold() == name.casefold():
                # 422 is for a label that was deleted from the repository meanwhile.
                self._send("DELETE", f"{path}/{shape.id}", ISSUE_SCOPE, expect=[422])

    def labellings(self, number: int) -> list[Labelling]:
        return label_additions(
            (Labelling(event.id, event.label, event.actor, event.at), event.kind == "labeled")
            for event in self.issue_events(number)
            if event.kind in ("labeled", "unlabeled") and event.label
        )

    def set_status(self, commit: str, status: CommitStatus) -> None:
        fields = {
            "context": status.context,
            "state": status.state,
            "description": shorten(status.description, 255),
            "target_url": status.url or "",
        }
        path = f"{self._root}/statuses/{segment(commit)}"
        self._send("POST", path, _REPOSITORY, fields).read(Identified)

    def can_set_statuses(self) -> bool:
        # Gitea has no separate right for it.
        return self.can_write()

    def checks(self, commit: str) -> list[Check]:
        return gitea_checks.reported(self._transport, self._root, commit)

    def check_output(self, commit: str, check: Check) -> CheckOutput:
        log = gitea_actions.job_log(self._transport, self._root, commit, check.reference)
        return CheckOutput(log)

    def requires_check(self, base: str, name: str) -> bool:
        patterns = gitea_checks.required_patterns(self._transport, self._root, base)
        # Any one status meets `*`, so ours would let a pull request merge before its CI reports.
        return any(gitea_checks.matches(each, name) for each in patterns if each.strip("*"))

    def merge_rules(self, base: str) -> MergeRules:
        shape = self._send("GET", self._root, _REPOSITORY).read(_GiteaMethods)
        allowed: dict[MergeMethod, bool] = {
            "merge": shape.allow_merge_commits,
            "squash": shape.allow_squash_merge,
            "rebase": shape.allow_rebase,
        }
        return MergeRules(tuple(method for method, on in allowed.items() if on))

    def required_checks(self, commit: str, base: str) -> dict[str, CheckState]:
        return gitea_checks.required(self._transport, self._root, commit, base)

    def requires_up_to_date(self, number: int) -> bool | None:
        # Only an admin may read `block_on_outdated_branch`.
        return None

    def merge(
        self, number: int, commit: str, method: MergeMethod, title: str, message: str
    ) -> PullMerged | PullNotMerged:
        # Reading it also restarts a conflict check that Gitea put off for an idle pull request.
        pull = self._pull(number).pull()
        if pull.state != "open":
            return PullNotMerged(f"The pull request is already {pull.state}.")
        if pull.head != commit:
            return PullNotMerged(
                f"The head of the pull request is {pull.head[:12]}, not {commit[:12]}."
            )
        fields = {
            "Do": method,
            # Gitea ignores GitHub's `sha`, and merges whatever is there.
            "head_commit_id": commit,
            "force_merge": False,
            "MergeTitleField": title,
            "MergeMessageField": message,
        }
        path = f"{self._root}/pulls/{number}/merge"
        reply = self._send("POST", path, _REPOSITORY, fields, expect=[403, 404, 405, 409, 423])
        if reply.status >= 400:
            return _refusal(reply)
        if merged := self._pull(number).pull().merge_commit:
            return PullMerged(merged)
        raise Unavailable(f"{reply.summary}, but does not show the pull request as merged.")

    def queue_state(self, number: int, entry: PullQueued) -> QueueState:
        return QueueState("refused", "Gitea has no merge queue.")

    def queue_commits(self) -> dict[str, str]:
        return {}

    def open_issues(self, label: str | None = None, since: float | None = None) -> list[Issue]:
        return self._issues.list_open(label, since)

    def issue_events(self, number: int) -> list[IssueEvent]:
        return self._issues.events(number)

    def body_versions(self, number: int) -> list[BodyVersion] | None:
        return gitea_history.body_versions(self._transport, self._repo, number)

    def blockers(self, number: int) -> list[int | None]:
        return self._issues.blockers(number)

    def can_write_issues(self) -> bool:
        shape = self._send("GET", self._root, _REPOSITORY).read(_GiteaUnits)
        return shape.has_issues and not shape.external_tracker and shape.permissions.push

    def _pull(self, number: int) -> _GiteaPull:
        return self._send("GET", f"{self._root}/pulls/{number}", _REPOSITORY).read(_GiteaPull)

    def _pulls(self, **query: str) -> Iterator[_GiteaPull]:
        return self._list("/pulls", _REPOSITORY, list[_GiteaPull], **query)

    def _first(self, state: str, branch: str, base: str) -> _GiteaPull | None:
        newest_first = self._pulls(state=state, base_branch=base)
        return next((shape for shape in newest_first if shape.is_between(branch, base)), None)

    def _label_ids(self, labels: list[Label]) -> list[int]:
        with self._creating_labels:
            ids = _by_name(self._list("/labels", ISSUE_SCOPE, list[LabelJson]))
            if any(label.name.casefold() not in ids for label in labels):
                ids = self._organisation_labels() | ids
            for label in labels:
                if label.name.casefold() not in ids:
                    fields = {
                        "name": label.name,
                        "color": f"#{label.colour}",
                        "description": shorten(label.description, 200),
                    }
                    reply = self._send("POST", f"{self._root}/labels", ISSUE_SCOPE, fields)
                    ids[label.name.casefold()] = reply.read(Identified).id
        return [ids[label.name.casefold()] for label in labels]

    def _organisation_labels(self) -> dict[str, int]:
        url = self._transport.url(f"/orgs/{self._owner}/labels")
        permission = "the scope read:organization"
        try:
            return _by_name(list_by_count(self._transport, url, permission, list[LabelJson]))
        except ForgeRefused:
            # The owner is a person, or the token lacks the scope. A label of our own will do.
            return {}

    def _list(
        self, path: str, permission: str, shape: type[list[Item]], **query: str
    ) -> Iterator[Item]:
        url = self._transport.url(self._root + path, **query)
        return list_by_count(self._transport, url, permission, shape)


def _by_name(labels: Iterator[LabelJson]) -> dict[str, int]:
    """Return the id of each label by its name. Of two with one name, the older is used."""
    return {label.name.casefold(): label.id for label in sorted(labels, key=lambda s: -s.id)}


def _refusal(reply: ForgeReply) -> PullNotMerged:
    if reply.status in (403, 423):
        return PullNotMerged(str(reply.error(_REPOSITORY)), permanent=True)
    if reply.status == 404:
        return PullNotMerged("The pull request is no longer open.")
    if "behind the base branch" in reply.message:
        return PullNotMerged(reply.message, behind=True)
    if "try again later" in reply.message:
        return PullNotMerged(
            "Gitea is still checking whether the pull request can be merged, or found a conflict."
        )
    if not reply.message:
        conflict = "The pull request conflicts with its base branch."
        return PullNotMerged(
            conflict if reply.status == 409 else "The pull request is already merged."
        )
    return PullNotMerged(reply.message, permanent=bool(_PERMANENT_REFUSAL.search(reply.message)))
