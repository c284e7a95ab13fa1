"""Chooses the pair of agents that a new sprint goes to."""

import logging
from pathlib import Path

from coordinator.config.settings import Pair, Settings, inbox_of, is_url
from coordinator.domain import names
from coordinator.domain.errors import BadInput, Conflict, CouldNotRun
from coordinator.domain.messages import Payload, PlanReady
from coordinator.domain.sprint import Route, Sprint
from coordinator.repo.marker import mark
from coordinator.service.context import Context
from coordinator.service.origins import ANYWHERE, Origin

logger = logging.getLogger(__name__)


def _inbox(payload: Payload, pair: Pair) -> str:
    if payload.recipient == "coordinator":
        return names.COORDINATOR
    return inbox_of(pair.executor if payload.recipient == "executor" else pair.evaluator)


def _wrong_inbox(payload: Payload, inbox: str, right: list[str]) -> BadInput:
    return BadInput(
        f"No agent takes {payload.type} for {payload.sprint_id} from the inbox '{inbox}'. "
        f"Send it to '{names.nearest(inbox, right) or ', '.join(dict.fromkeys(right))}'."
    )


def check_inbox(payload: Payload, inbox: str, route: Route) -> None:
    """Raise unless a typed message was sent to the inbox of its recipient in this sprint."""
    role = payload.recipient
    right = names.COORDINATOR if role == "coordinator" else route.party(role).inbox
    if inbox in (right, names.plain(right)):
        return
    if isinstance(payload, PlanReady):
        raise Conflict(
            f"The id {payload.sprint_id} is taken by a sprint of {route.executor.id}. Choose"
            " another."
        )
    raise _wrong_inbox(payload, inbox, [right])


def pair_for_message(
    ctx: Context, payload: Payload, inbox: str, sender: str, origin: Origin = ANYWHERE
) -> Pair:
    """Return the pair for a typed message that starts a sprint."""
    every = ctx.settings.pairs
    # In an added repository, and from its executor, an inbox goes by the name in its own file.
    near = origin.pairs(ctx.settings) or [pair for pair in every if pair.executor.id == sender]
    pairs = [p for p in near if inbox in (_inbox(payload, p), names.plain(_inbox(payload, p)))]
    pairs = pairs or [pair for pair in every if _inbox(payload, pair) == inbox]
    if not pairs:
        raise _wrong_inbox(payload, inbox, [_inbox(payload, pair) for pair in every])
    pairs = [pair for pair in pairs if pair.executor.id == sender] or pairs
    if len(pairs) > 1 and payload.type == "implementation_complete":
        executors = ", ".join(pair.executor.id for pair in pairs)
        raise BadInput(
            f"Several executors hand off to '{inbox}'. Send it from one of: {executors}."
        )
    pair = pairs[0]
    foreign = pair.workspace and origin.is_set_up and not origin.pairs(ctx.settings)
    if foreign and not origin.is_clone_of(pair.workspace, pair.forge_address):
        raise origin.not_served(ctx.settings)
    return pair


def pair_for_submission(ctx: Context, agent: str | None, origin: Origin) -> Pair:
    """Return the pair for a submitted sprint: the named agent's, or else the repository's."""
    settings = ctx.settings
    here = origin.pairs(settings) or [
        pair for pair in settings.pairs if origin.config and str(pair.file) == origin.config
    ]
    if agent:
        return _named(settings, agent, here, origin)
    pairs = here or _for_other_places(settings, origin)
    if len(pairs) > 1:
        executors = ", ".join(pair.executor.id for pair in pairs)
        raise BadInput(f"Say which executor gets the sprint, with --agent: {executors}.")
    return pairs[0]


def _named(settings: Settings, agent: str, here: list[Pair], origin: Origin) -> Pair:
    def spellings(pair: Pair) -> tuple[str, str]:
        return pair.executor.id, inbox_of(pair.executor)

    if own := [pair for pair in here if agent in map(names.plain, spellings(pair))]:
        return own[0]
    if not here and any(agent in spellings(pair) for pair in origin.own_pairs or ()):
        raise origin.not_served(settings)
    if named := [pair for pair in settings.pairs if agent in spellings(pair)]:
        return named[0]
    executors = ", ".join(pair.executor.id for pair in settings.pairs)
    raise BadInput(f"There is no executor '{agent}'. Use one of: {executors}.")


def _for_other_places(settings: Settings, origin: Origin) -> list[Pair]:
    """Return the pairs that may take a sprint from a place that none of them works in."""
    if origin.root:
        pairs = [pair for pair in settings.pairs if not (pair.workspace or origin.is_set_up)]
    elif origin.remotes:
        # Of a folder on this machine, a caller on another cannot show that it is the same.
        pairs = [p for p in settings.pairs if not (p.forge or is_url(p.workspace or ""))]
    else:
        pairs = list(settings.pairs)
    if not pairs:
        raise origin.not_served(settings)
    return pairs


def new_sprint(ctx: Context, pair: Pair, sprint_id: str) -> Sprint:
    """Return a new sprint of `pair`, which is not stored yet."""
    base_branch = pair.merge_branch
    if pair.workspace:
        base_branch = ctx.workspace(ctx.settings.route(pair, None)).base_branch(base_branch)
    route = ctx.settings.route(pair, base_branch)
    marker = mark(Path(pair.workspace)) if sprint_id and pair.workspace and route.is_local else None
    config = str(pair.file) if pair.file else None
    route = route.model_copy(update={"marker": marker, "config": config})
    rounds = ctx.settings.of(pair).options.max_rounds
    return Sprint(sprint_id=sprint_id, route=route, max_rounds=rounds)


def check_workspace(ctx: Context, pair: Pair) -> None:
    """Raise if the pair's repository cannot be worked in."""
    try:
        new_sprint(ctx, pair, "")
    except CouldNotRun as error:
        raise CouldNotRun(f"{pair.executor.id} cannot work: {error}") from None


def check_workspaces(ctx: Context) -> None:
    """Check each pair's repository at start-up.

    A problem in the daemon's own file raises. One in an added repository is only logged.
    """
    for file, problem in ctx.settings.unserved.items():
        logger.warning(
            "%s is not served: %s `ailang coordinator remove` forgets it.", file, problem
        )
    for pair in ctx.settings.pairs:
        try:
            check_workspace(ctx, pair)
        except CouldNotRun as error:
            if pair.file == ctx.settings.file:
                raise
            logger.warning("%s", error)
