"""Adds a pull request to GitHub's merge queue, and follows it there."""

from typing import Literal

from pydantic import BaseModel

from coordinator.forge.interface import PullMerged, PullNotMerged, PullQueued, QueueState
from coordinator.forge.json_models import Identified, User, login_of
from coordinator.forge.paging import list_by_links
from coordinator.forge.transport import Transport, segment

_PERMISSION = "Contents: write"
_BRANCHES = "heads/gh-readonly-queue/"
_ADDED, _REMOVED = "added_to_merge_queue", "removed_from_merge_queue"


class _Details(BaseModel):
    message: str
    uuid: str | None = None
    sha: str | None = None


class _MergeResult(BaseModel):
    status: Literal["pending", "merged", "enqueued", "failed"]
    details: _Details


class _QueueEvent(Identified):
    event: str
    actor: User | None = None


class _RefTarget(BaseModel):
    sha: str


class _QueueRef(BaseModel):
    ref: str
    object: _RefTarget


class GitHubQueue:
    """The merge queues of one repository."""

    def __init__(self, transport: Transport, root: str) -> None:
        self._transport = transport
        self._root = root

    def enter(self, number: int, commit: str) -> PullQueued | PullMerged | PullNotMerged:
        """Ask for the pull request to be queued, only if its head is `commit`."""
        last_event = max((event.id for event in self._events(number)), default=0)
        fields = {"sha": commit, "merge_action": "merge_queue", "bypass_rules": False}
        path = f"{self._root}/pulls/{number}/merge-async"
        reply = self._transport.send("PUT", path, _PERMISSION, fields, [400, 403, 404, 409, 422])
        if reply.status == 404:
            return PullNotMerged(
                "Changes must be made through the merge queue, and this GitHub cannot be asked to"
                " add one. Add the pull request to the queue yourself."
            )
        if reply.status in (403, 422):
            return PullNotMerged(str(reply.error(_PERMISSION)), permanent=reply.status == 403)
        result = reply.read(_MergeResult)
        if result.status == "failed":
            return PullNotMerged(result.details.message)
        if result.status == "merged" and result.details.sha:
            return PullMerged(result.details.sha)
        return PullQueued(result.details.uuid, last_event)

    def state(self, number: int, entry: PullQueued) -> QueueState:
        """Return what has become of a request to queue the pull request."""
        if later := [event for event in self._events(number) if event.id > entry.last_event]:
            # A merge is listed as a removal too.
            if later[-1].event == _REMOVED and all(event.event != "merged" for event in later):
                return QueueState("removed", login_of(later[-1].actor))
            return QueueState("queued")
        if entry.request is None:
            return QueueState("queued")
        path = f"{self._root}/pulls/{number}/merge-async/{segment(entry.request)}"
        reply = self._transport.send("GET", path, _PERMISSION, expect=[404])
        if reply.status == 404:
            return QueueState("refused", "The request to enter the merge queue has expired.")
        result = reply.read(_MergeResult)
        if result.status == "failed":
            return QueueState("refused", result.details.message)
        return QueueState("requested" if result.status == "pending" else "queued")

    def commits(self) -> dict[str, str]:
        """Return the commits that the queues are checking, each with its base branch."""
        path = f"{self._root}/git/matching-refs/{_BRANCHES}"
        # An empty repository answers 409.
        reply = self._transport.send("GET", path, "Contents: read", expect=[409])
        return {
            each.object.sha: each.ref.removeprefix(f"refs/{_BRANCHES}").rpartition("/")[0]
            for each in ([] if reply.status == 409 else reply.read(list[_QueueRef]))
        }

    def _events(self, number: int) -> list[_QueueEvent]:
        url = self._transport.url(f"{self._root}/issues/{number}/events")
        listed = list_by_links(
            self._transport, url, "Pull requests: read", lambda r: r.read(list[_QueueEvent])
        )
        found = (event for event in listed if event.event in (_ADDED, _REMOVED, "merged"))
        return sorted(found, key=lambda event: event.id)
