"""Finds out whether a configuration file is checked out as a sprint's unmerged work changed it."""

from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import repository_root
from coordinator.domain.errors import CouldNotRun, UsageError
from coordinator.domain.sprint import Sprint, State
from coordinator.repo.repository import Repository
from coordinator.service.context import Context
from coordinator.store import sprints


def refuse_unmerged_config(ctx: Context, file: Path) -> None:
    """Raise if the file's checkout has a commit of an unmerged sprint that changes the file.

    Otherwise checking out a sprint to review it would let its agent configure the daemon.
    """
    root = repository_root(file.parent)
    if root is None:
        return
    # The file may be a link to another in the repository, and a commit can change either.
    places = {file.parent.resolve() / file.name, file.resolve()}
    paths = [place.relative_to(root).as_posix() for place in places if place.is_relative_to(root)]
    checkout = Repository(root)
    checked_out = _commits_changing(checkout, paths, "HEAD")
    if not checked_out:
        return
    with ctx.db.read() as tx:
        found = [record.sprint for record in sprints.listing(tx, set(State) - {State.MERGED})]
    current_branch = checkout.current_branch()
    fetched: set[str] = set()
    for sprint in found:
        route = sprint.route
        if not route.workspace or route.config != str(file) or route.base_branch == current_branch:
            continue
        if route.workspace not in fetched:
            fetched.add(route.workspace)
            # During an outage, what was fetched before still counts.
            with suppress(CouldNotRun):
                ctx.workspace(route)
        if checked_out & _own_commits_changing(ctx, sprint, paths):
            raise UsageError(
                f"{file} is checked out with a change by {sprint.sprint_id}, which is not merged. "
                f"Switch back to {route.base_branch}."
            )


def _own_commits_changing(ctx: Context, sprint: Sprint, paths: list[str]) -> set[str]:
    """Return the sprint's commits that change the file and that its base branch does not have."""
    tips = filter(None, (sprint.commit, sprint.branch and f"refs/heads/{sprint.branch}"))
    base = f"^refs/heads/{sprint.route.base_branch}"
    # A sprint whose repository is gone must not block every later edit.
    with suppress(CouldNotRun):
        return _commits_changing(ctx.locate(sprint.route), paths, *tips, base)
    return set()


def _commits_changing(repository: Repository, paths: list[str], *revisions: str) -> set[str]:
    listed = repository.attempt("rev-list", "--ignore-missing", *revisions, "--", *paths)
    return set(listed.text.split())
