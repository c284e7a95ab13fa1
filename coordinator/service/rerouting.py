"""Updates the routes of open sprints when a workspace has moved or an agent was renamed.

Only names and paths change. Who judges a sprint, its limits and its repository stay as they are.
"""

import logging
from pathlib import Path

from coordinator.config.paths import git_folder, main_checkout
from coordinator.config.settings import Pair, is_url
from coordinator.domain import names
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.sprint import OPEN, Route, Sprint
from coordinator.queue import job_queue, job_table
from coordinator.repo.marker import mark, read_marker
from coordinator.repo.workspace import KEPT, Workspace
from coordinator.service.context import Context
from coordinator.service.transitions import lane_of
from coordinator.store import history, inbox, sprints

logger = logging.getLogger(__name__)


def follow_configuration(ctx: Context) -> None:
    """Reroute each open sprint whose pair has other names or paths in the settings now."""
    with ctx.db.read() as tx:
        found = [record.sprint for record in sprints.listing(tx, OPEN)]
    for sprint in found:
        try:
            route = _new_route(ctx, sprint)
            if route and route != sprint.route:
                _reroute(ctx, sprint, route)
        except CoordinatorError as error:
            logger.warning("%s cannot follow the configuration: %s", sprint.sprint_id, error)


def _new_route(ctx: Context, sprint: Sprint) -> Route | None:
    """Return the sprint's route under these settings, or None unless exactly one pair fits."""
    old = sprint.route
    pairs = [pair for pair in ctx.settings.pairs if _may_take_over(ctx, pair, old)]
    here = [pair for pair in pairs if pair.workspace == old.workspace]
    pairs = here or [pair for pair in pairs if _has_moved_to(ctx, sprint, pair)]
    for role in ("executor", "evaluator"):
        name = names.plain(getattr(old, role).id)
        pairs = [p for p in pairs if names.plain(getattr(p, role).id) == name] or pairs
    if len(pairs) != 1:
        return None
    new = ctx.settings.route(pairs[0], old.base_branch)
    parties = {
        role: party.model_copy(update={"id": now.id, "inbox": now.inbox})
        for role, party, now in (
            ("executor", old.executor, new.executor),
            ("evaluator", old.evaluator, new.evaluator),
        )
        # An agent of another kind is not the same one under a new name.
        if party.kind == now.kind
    }
    route = old.model_copy(update={**parties, "workspace": new.workspace})
    if route == old:
        return old
    place = route.workspace
    marker = old.marker or (mark(Path(place)) if place and route.is_local else None)
    return route.model_copy(update={"config": str(pairs[0].file), "marker": marker})


def _may_take_over(ctx: Context, pair: Pair, route: Route) -> bool:
    """Return whether `pair` may replace the pair of `route`.

    A command that merely runs under another file must not take a sprint from its own.
    """
    if pair.file is None or (pair.workspace is None) != (route.workspace is None):
        return False
    if route.config == str(pair.file):
        return True
    if route.config is None:
        return route.workspace is not None
    # On PostgreSQL, the file and the workspace may well exist on another machine.
    if route.workspace is None or (ctx.db.shared and not route.is_local):
        return False
    served = any(str(part.file) == route.config for part in ctx.settings.parts_or_self)
    return not served and (not Path(route.config).is_file() or _is_worktree_of(route, pair))


def _is_worktree_of(route: Route, pair: Pair) -> bool:
    place = route.workspace or ""
    return place != pair.workspace == str(main_checkout(Path(place))) and not is_url(place)


def _has_moved_to(ctx: Context, sprint: Sprint, pair: Pair) -> bool:
    old, new = sprint.route, ctx.settings.route(pair, sprint.route.base_branch)
    if not (old.workspace and new.workspace):
        return False
    corrected = old.config == str(pair.file)
    still_there = not is_url(old.workspace) and git_folder(Path(old.workspace)) is not None
    if old.marker and still_there:
        still_there = read_marker(Path(old.workspace)) == old.marker
    # While the old place holds the repository, this one is a copy, unless the file says otherwise.
    if still_there and not (corrected or _is_worktree_of(old, pair)):
        return False
    if old.forge:
        return old.forge == new.forge
    if old.marker and not is_url(new.workspace):
        return read_marker(Path(new.workspace)) == old.marker
    if is_url(new.workspace) and not corrected:
        return False
    if not is_url(new.workspace) and git_folder(Path(new.workspace)) is None:
        return False
    return _has_the_work(ctx, sprint, ctx.workspace(new.model_copy(update={"forge": None})))


def _has_the_work(ctx: Context, sprint: Sprint, workspace: Workspace) -> bool:
    """Return whether `workspace` has the sprint's work or, if it has none, its starting point."""
    if sprint.commit:
        head = workspace.heads().get(sprint.branch or "")
        kept = workspace.refs(f"{KEPT}/{sprint.sprint_id}/{sprint.commit}")
        return bool(kept or (head and workspace.is_ancestor(sprint.commit, head)))
    if sprint.built_on:
        return all(map(workspace.resolve, sprint.built_on))
    with ctx.db.read() as tx:
        documents = sprints.contract(tx, sprint.sprint_id)[0].documents
    base = workspace.heads().get(sprint.route.base_branch or "")
    return base is not None and all(
        document.text
        in (workspace.working_copy(document.path), workspace.document(base, document.path))
        for document in documents
    )


def _reroute(ctx: Context, sprint: Sprint, route: Route) -> None:
    with ctx.db.write() as tx:
        before = sprints.get(tx, sprint.sprint_id).sprint
        if before.route != sprint.route or before.state not in OPEN:
            return
        after = before.but(route=route)
        sprints.release_branches(tx, after.sprint_id)
        sprints.save(tx, before, after)
        for job in job_table.of_sprint(tx, after.sprint_id):
            job_queue.move(tx, job, route.workspace or "", lane_of(ctx, after, job.kind))
        work = inbox.assignment(tx, after.sprint_id)
        for role in ("executor", "evaluator"):
            if work and work.status == "unread" and work.to_inbox == before.route.party(role).inbox:
                inbox.change(tx, work, to_inbox=route.party(role).inbox)
        where = f" in {route.workspace}" if route.workspace and not is_url(route.workspace) else ""
        entry = {
            "event": "rerouted",
            "by": names.COORDINATOR,
            "from": after.state,
            **after.model_dump(include={"state", "round", "commit"}),
            "detail": f"It goes on with {route.executor.id} and {route.evaluator.id}{where}.",
        }
        history.record_transition(tx, after.sprint_id, entry)
