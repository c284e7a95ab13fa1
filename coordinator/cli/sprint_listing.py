"""Chooses and fetches the sprints of `coordinator list`, also by AILANG's names for states."""

from collections.abc import Iterator, Sequence
from itertools import islice

from coordinator.cli.arguments import Args, argument, count, flag
from coordinator.cli.client import Client
from coordinator.cli.render import Fields
from coordinator.domain.errors import UsageError
from coordinator.domain.sprint import NEEDS_PERSON, WORKING, State

_PAGE_SIZE = 500
# AILANG's names for the statuses of a task.
_STATUSES: dict[str, Sequence[State]] = {
    "pending": (State.WAITING, *NEEDS_PERSON),
    "queued": (State.WAITING,),
    "running": WORKING,
    "pending_approval": (State.AWAITING_APPROVAL,),
    "completed": (State.MERGED, State.APPROVED),
    "failed": (State.NEEDS_HUMAN_REVIEW, State.CANCELLED),
}
_OURS = [state.value for state in State if state is not State.NEW]
_FLAGS = ("pending", "running", "completed", "failed")

FILTERS = (
    argument("--state", "only sprints in these states, with commas between"),
    argument("--status", "the same; it also takes AILANG's names, such as pending_approval"),
    flag("--pending", "those that wait for a person or for another sprint"),
    flag("--running", "those that are being implemented, evaluated or merged"),
    flag("--completed", "those that are merged"),
    flag("--failed", "those that are escalated or cancelled"),
    argument("--limit", "how many at most (default: all)", type=count, metavar="N"),
)


def _states_named(name: str) -> Sequence[State]:
    if name == "rejected":
        raise UsageError(
            "No sprint stays `rejected` here: a rejection sends it back to `implementing`. Use"
            " --running, or --state cancelled for those that were ended."
        )
    if name not in _STATUSES:
        raise UsageError(f"There is no status {name!r}. Use one of: {', '.join(_OURS)}.")
    return _STATUSES[name]


def listed_sprints(client: Client, args: Args) -> list[Fields]:
    """Return the sprints that any of the filters selects, newest first."""
    names = [name.strip() for name in (args.status or "").split(",") if name.strip()]
    names += [name for name in _FLAGS if getattr(args, name)]
    states = [
        state for name in names for state in ([name] if name in _OURS else _states_named(name))
    ]
    states += [name.strip() for name in (args.state or "").split(",") if name.strip()]
    found = all_sprints(
        client, "/api/sprints", args.limit, state=list(dict.fromkeys(states)) or None
    )
    return list(islice(found, args.limit or None))


def all_sprints(
    client: Client, path: str, most: int | None = None, **query: object
) -> Iterator[Fields]:
    """Return the sprints of every page. A page has no more than `most`."""
    return client.pages(path, "sprints", limit=min(most or _PAGE_SIZE, _PAGE_SIZE), **query)
