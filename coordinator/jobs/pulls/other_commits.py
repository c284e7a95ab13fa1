"""Sets the evaluation's status on people's own pull requests and on a merge queue's commits.

Where protection requires that status, they would otherwise wait for ever. A status belongs to a
commit and not to a pull request, so none is given to a commit that has a sprint's unpassed work.
"""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from coordinator.domain import names
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.sprint import OPEN, ForgeAddress, Sprint
from coordinator.forge.interface import CommitStatus, Pull, Unavailable
from coordinator.jobs.pulls.display import NOT_A_SPRINT, STATUS_CONTEXT, wanted_statuses
from coordinator.repo.forge_mirror import ForgeMirror
from coordinator.service.context import Context
from coordinator.store import sprints

logger = logging.getLogger(__name__)

_EXEMPT = CommitStatus(STATUS_CONTEXT, "success", NOT_A_SPRINT)
_QUEUED = CommitStatus(STATUS_CONTEXT, "success", "Every sprint's work in it has passed")
_HELD = CommitStatus(STATUS_CONTEXT, "pending", "Has commits of a sprint that have not passed")
_MOST_AT_ONCE = 10
_LOOK_AGAIN = 600


@dataclass(frozen=True)
class _SprintCommits:
    """The commits of sprints that are on no base branch, and those of them that no pass covers."""

    every: set[str]
    unpassed: set[str]
    bases: list[str]


class OtherCommits:
    """Answers for the commits of one forge that are not the head of a sprint's pull request."""

    def __init__(self, ctx: Context, forge: ForgeAddress) -> None:
        self._ctx = ctx
        self._address = forge
        # When each commit, with its base, is next looked at.
        self._due: dict[tuple[str, str], float] = {}
        # Whether each base requires the status, and until when that is believed.
        self._required: dict[str, tuple[bool, float]] = {}

    def poll(self, pulls: Sequence[Pull], own_numbers: Collection[int | None]) -> None:
        """Set the status where it is missing. `own_numbers` are the open sprints' pull requests."""
        now, forge = self._ctx.db.clock(), self._ctx.forges.adapter(self._address)
        # The queue's come first, since it drops a pull request whose checks are late.
        heads: dict[tuple[str, str], int | None] = dict.fromkeys(forge.queue_commits().items())
        heads |= {(p.head, p.base): p.number for p in pulls if p.number not in own_numbers}
        self._due = {key: self._due.get(key, 0) for key in heads}
        self._required = {base: each for base, each in self._required.items() if each[1] > now}
        due = sorted((key for key in heads if self._due[key] <= now), key=self._due.__getitem__)
        due = [key for key in due if self._is_required(key[1], now)][:_MOST_AT_ONCE]
        if not due:
            return
        mirror = self._ctx.forges.mirror_of(self._address)
        mirror.refresh(strictly=True)
        known = self._sprint_commits(mirror)
        for key in due:
            try:
                is_final = self._answer(mirror, known, key[0], heads[key])
            except Unavailable:
                raise
            except CouldNotRun as error:
                logger.warning("Cannot set %s on %s: %s", STATUS_CONTEXT, key[0][:12], error)
                is_final = False
            self._due[key] = math.inf if is_final else now + _LOOK_AGAIN

    def _is_required(self, base: str, now: float) -> bool:
        if base not in self._required:
            required = self._ctx.forges.adapter(self._address).requires_check(base, STATUS_CONTEXT)
            self._required[base] = (required, now + _LOOK_AGAIN)
        return self._required[base][0]

    def _answer(
        self, mirror: ForgeMirror, known: _SprintCommits, commit: str, number: int | None
    ) -> bool:
        """Set the status that `commit` should have. Return whether that cannot change any more."""
        if commit in known.every:
            # Only its sprint's verdict speaks for it.
            return False
        forge = self._ctx.forges.adapter(self._address)
        shown = next((c for c in forge.checks(commit) if c.name == STATUS_CONTEXT), None)
        if shown and shown.description != _HELD.description:
            return True
        if number and not mirror.resolve(commit):
            mirror.fetch_pull(number)
        if not mirror.resolve(commit):
            return False
        is_held = not known.unpassed.isdisjoint(mirror.reachable([commit], known.bases))
        if not (is_held and shown):
            forge.set_status(commit, _HELD if is_held else _EXEMPT if number else _QUEUED)
        return not is_held

    def _sprint_commits(self, mirror: ForgeMirror) -> _SprintCommits:
        # Ended sprints count too: cancelling one must not turn its failed work into a person's own.
        with self._ctx.db.read() as tx:
            every = [record.sprint for record in sprints.listing(tx)]
        ours, heads = [s for s in every if s.route.forge == self._address], mirror.heads()
        branches = {sprint.branch for sprint in ours if sprint.state in OPEN}
        # An executor may push to a branch of this form before its sprint is known here.
        prefix = names.default_branch("")
        tips = [sha for name, sha in heads.items() if name in branches or name.startswith(prefix)]
        tips += [commit for sprint in ours for commit in sprint.seen_commits]
        # A pull request's own base is not trusted, since anyone can make a branch of unjudged work.
        base_names = {mirror.default_branch(heads), *(s.route.base_branch for s in ours)}
        bases = [sha for name, sha in heads.items() if name in base_names]
        passed = [sprint.require_commit() for sprint in ours if _has_passed(sprint)]
        return _SprintCommits(
            mirror.reachable(tips, bases), mirror.reachable(tips, [*bases, *passed]), bases
        )


def _has_passed(sprint: Sprint) -> bool:
    state, _ = wanted_statuses(sprint).get(sprint.commit or "", ("pending", ""))
    return state == "success"
