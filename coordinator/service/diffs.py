"""Read-only queries for a sprint's own changes: all of them, a round's, or those since then."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from coordinator.domain import events
from coordinator.domain.acceptance import AcceptanceFile
from coordinator.domain.access import Caller
from coordinator.domain.documents import MAX_BYTES
from coordinator.domain.errors import BadInput, Conflict, NotFound
from coordinator.domain.patches import FilePatch, read_patch
from coordinator.domain.sprint import Round, Sprint, State
from coordinator.repo.own_lines import compare_own_change
from coordinator.repo.workspace import Workspace
from coordinator.service import branches
from coordinator.service.context import Context
from coordinator.store import history, reports, sprints
from coordinator.store.database import Transaction

Since = int | Literal["approval"]


@dataclass(frozen=True)
class SprintDiff:
    """A patch of a sprint's own changes, whose new side is `commit`."""

    sprint: Sprint
    workspace: Workspace
    # What was asked for. None is the current work, and all of its changes.
    round: int | None
    since: Since | None
    commit: str
    # Where the sprint's own work begins.
    base_commit: str
    since_commit: str | None
    # The base moved between `since_commit` and `commit`, and the patch leaves that out.
    base_moved: bool
    patch: str
    # The round whose report is about this work, or else the last one before it.
    outcome: Round | None
    # Where the work of that round began.
    outcome_base: str | None
    approved_commit: str | None
    acceptance: tuple[AcceptanceFile, ...]

    @cached_property
    def files(self) -> list[FilePatch]:
        return read_patch(self.patch)

    def contents(self, commit: str, paths: Collection[str]) -> dict[str, bytes]:
        """Return each of `paths` that is a regular file of at most 1 MiB in `commit`."""
        tree = self.workspace.files(commit) if paths else {}
        entries = {path: tree[path] for path in paths if path in tree}
        wanted = {p: e.blob for p, e in entries.items() if e.is_file and e.size <= MAX_BYTES}
        blobs = self.workspace.blobs(wanted.values())
        return {path: blobs[blob] for path, blob in wanted.items()}

    def changes_from(self, earlier: str, paths: Collection[str]) -> dict[str, FilePatch] | None:
        """Return how `paths` of `earlier` differ in `commit`, or None if `earlier` is gone."""
        if earlier == self.commit or not paths:
            return {}
        if not self.workspace.resolve(earlier):
            return None
        changes = [c for c in self.workspace.changes(earlier, self.commit) if c.old_path in paths]
        names = {path for change in changes for path in (change.old_path, change.path) if path}
        files = read_patch(self.workspace.diff(earlier, self.commit, *names)) if names else []
        return {file.old_path: file for file in files if file.old_path}


def read_since(text: str | None) -> Since | None:
    """Parse the value of `since`."""
    if text is None:
        return None
    if text == "approval":
        return "approval"
    if re.fullmatch("[0-9]{1,8}", text):
        return int(text)
    raise BadInput("since: give the number of a round, or `approval`.")


def diff(
    ctx: Context, caller: Caller, sprint_id: str, round_number: int | None, since: Since | None
) -> dict[str, Any]:
    """Return `compare`'s result as the API gives it."""
    found = compare(ctx, caller, sprint_id, round_number, since)
    return {
        "sprint_id": sprint_id,
        "base_commit": found.base_commit,
        "commit": found.commit,
        "diff": found.patch,
        "round": found.round,
        "since_commit": found.since_commit,
        "files": [
            {name: getattr(file, name) for name in ("path", "old_path", "added", "removed")}
            for file in found.files
        ],
    }


def compare(
    ctx: Context,
    caller: Caller,
    sprint_id: str,
    round_number: int | None = None,
    since: Since | None = None,
) -> SprintDiff:
    """Return what the current work or a round's changes: since its base, or since `since`."""
    with ctx.db.read() as tx:
        sprint = sprints.get(tx, sprint_id).sprint
        caller.require_can_read(sprint_id, sprint.route)
        if not sprint.managed or (sprint.commit is None and round_number is None):
            why = (
                "nothing is handed in yet" if sprint.managed else "it is relayed, with no workspace"
            )
            raise Conflict(f"Sprint {sprint_id} has no diff: {why}.", state=sprint.state)
        judged_on = {
            each.number: reports.get(tx, sprint_id, each.number).get("base_commit")
            for each in sprint.rounds
        }
        approved = _approved_commit(tx, sprint)
        acceptance = sprints.contract(tx, sprint_id)[0].acceptance
    workspace, base = branches.base_of(ctx, sprint)

    def fork_of(commit: str, number: int | None) -> str:
        """Return where an earlier commit forked from the base as that was then."""
        if not workspace.resolve(commit):
            raise NotFound(f"The repository no longer has the commit {commit[:12]}.")
        for bases in ([judged_on.get(number or 0)], sprint.built_on):
            known = [each for each in bases if each and workspace.resolve(each)]
            if known and (fork := workspace.attempt("merge-base", commit, *known).text):
                return fork
        return branches.own_fork(workspace, sprint, base, commit)

    outcome = sprint.rounds[-1] if sprint.rounds else None
    if round_number is not None:
        outcome, commit = _round(sprint, round_number)
        fork = fork_of(commit, round_number)
    elif sprint.state is State.MERGED:
        # The base now holds the work, so the commit that was evaluated shows what it was.
        commit = sprint.moved_from[0] if sprint.moved_from else sprint.require_commit()
        fork = fork_of(commit, sprint.spent)
    else:
        commit = sprint.require_commit()
        fork = branches.own_fork(workspace, sprint, base, commit)

    earlier, earlier_fork = None, fork
    if since == "approval":
        if approved is None:
            raise Conflict(f"Sprint {sprint_id} was never approved.", state=sprint.state)
        earlier, earlier_fork = approved, fork_of(approved, None)
    elif since is not None:
        if round_number is not None and since >= round_number:
            raise BadInput(f"since: give a round before round {round_number}.")
        earlier = _round(sprint, since)[1]
        earlier_fork = fork_of(earlier, since)
    if earlier and earlier_fork != fork:
        patch = compare_own_change(workspace, earlier_fork, earlier, fork, commit).patch
    else:
        patch = workspace.diff(earlier or fork, commit)
    return SprintDiff(
        sprint=sprint,
        workspace=workspace,
        round=round_number,
        since=since,
        commit=commit,
        base_commit=fork,
        since_commit=earlier,
        base_moved=earlier_fork != fork,
        patch=patch,
        outcome=outcome,
        outcome_base=judged_on[outcome.number] if outcome else None,
        approved_commit=approved,
        acceptance=acceptance,
    )


def _round(sprint: Sprint, number: int) -> tuple[Round, str]:
    """Return a round, and the commit that it judged."""
    outcome = next((each for each in sprint.rounds if each.number == number), None)
    if outcome is None:
        raise NotFound(f"Sprint {sprint.sprint_id} has no result for round {number}.")
    if outcome.commit is None:
        raise Conflict(f"Round {number} has no diff: it handed in no commit.", state=sprint.state)
    return outcome, outcome.commit


def _approved_commit(tx: Transaction, sprint: Sprint) -> str | None:
    """Return the commit that was last approved, also if that approval no longer holds."""
    if sprint.approval:
        return sprint.approval.carried_from or sprint.approval.commit
    entries = reversed(history.since(tx, 0, sprint.sprint_id))
    approvals = (entry["commit"] for entry in entries if entry.get("event") == events.Approved.name)
    return next(approvals, sprint.approved_before)
