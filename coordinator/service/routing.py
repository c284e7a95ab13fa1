"""Which pair of agents a new sprint goes to."""

from coordinator.config.settings import Pair, inbox_of
from coordinator.domain import names
from coordinator.domain.errors import BadInput, Conflict, CouldNotRun
from coordinator.domain.messages import Payload, PlanReady
from coordinator.domain.sprint import Route, Sprint
from coordinator.service.context import Context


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
    role = payload.recipient
    right = names.COORDINATOR if role == "coordinator" else route.party(role).inbox
    if inbox != right and isinstance(payload, PlanReady):
        raise Conflict(
            f"The id {payload.sprint_id} is taken by a sprint of {route.executor.id}. Choose"
            " another."
        )
    if inbox != right:
        raise _wrong_inbox(payload, inbox, [right])


def pair_for_message(ctx: Context, payload: Payload, inbox: str, sender: str) -> Pair:
    pairs = [pair for pair in ctx.settings.pairs if _inbox(payload, pair) == inbox]
    if not pairs:
        raise _wrong_inbox(payload, inbox, [_inbox(payload, pair) for pair in ctx.settings.pairs])
    pairs = [pair for pair in pairs if pair.executor.id == sender] or pairs
    if len(pairs) > 1 and payload.type == "implementation_complete":
        executors = ", ".join(pair.executor.id for pair in pairs)
        raise BadInput(
            f"Several executors hand off to '{inbox}'. Send it from one of: {executors}."
        )
    return pairs[0]


def pair_for_submission(ctx: Context, agent: str | None, folder: str | None) -> Pair:
    """`folder` is the repository that the user is in."""
    pairs = ctx.settings.pairs
    executors = ", ".join(pair.executor.id for pair in pairs)
    if agent:
        named = [pair for pair in pairs if agent in (pair.executor.id, inbox_of(pair.executor))]
        if not named:
            raise BadInput(f"There is no executor '{agent}'. Use one of: {executors}.")
        return named[0]
    here = [pair for pair in pairs if folder and pair.workspace == folder] or pairs
    if len(here) > 1:
        raise BadInput(f"Say which executor gets the sprint, with --agent: {executors}.")
    return here[0]


def new_sprint(ctx: Context, pair: Pair, sprint_id: str) -> Sprint:
    base_branch = pair.merge_branch
    if pair.workspace:
        base_branch = ctx.workspace(ctx.settings.route(pair, None)).base_branch(base_branch)
    route = ctx.settings.route(pair, base_branch)
    return Sprint(sprint_id=sprint_id, route=route, max_rounds=ctx.settings.options.max_rounds)


def check_workspaces(ctx: Context) -> None:
    """Raise if a configured repository cannot be worked in."""
    for pair in ctx.settings.pairs:
        try:
            new_sprint(ctx, pair, "")
        except CouldNotRun as error:
            raise CouldNotRun(f"{pair.executor.id} cannot work: {error}") from None
