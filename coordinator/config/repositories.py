"""The repositories that were added to a state folder, and the settings that serve them all."""

import fcntl
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from coordinator.config.paths import StateFolder, identify_config, write_atomically
from coordinator.config.schema import Agent
from coordinator.config.settings import Settings, base_folder, inbox_of, load_settings
from coordinator.domain import names
from coordinator.domain.errors import UsageError


class AddedRepository(BaseModel):
    """An entry in the list of added repositories."""

    config: Path
    # The name that follows `@` in the names of its agents. Empty if they keep their own names.
    name: str


_LIST = TypeAdapter(list[AddedRepository])


def read_added(state: StateFolder) -> list[AddedRepository]:
    """Return the repositories that were added to a state folder."""
    try:
        return _LIST.validate_json(state.repositories.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return []
    except ValidationError:
        raise UsageError(
            f"{state.repositories} is damaged. Delete it, and add the repositories again."
        ) from None


@contextmanager
def locking_added(state: StateFolder) -> Iterator[None]:
    """Keep any other thread or process from changing what is served during the block."""
    with state.repositories.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def editing_added(state: StateFolder) -> Iterator[list[AddedRepository]]:
    """Yield the list of added repositories under a lock, and store it unless the block raises."""
    with locking_added(state):
        added = read_added(state)
        yield added
        write_atomically(state.repositories, _LIST.dump_json(added, indent=2).decode() + "\n")


def unused_name(config: Path, added: list[AddedRepository]) -> str:
    """Return the name of the configuration's folder, numbered if another repository has it."""
    stem = (
        re.sub(r"[^A-Za-z0-9._-]+", "-", base_folder(config).name).strip("-")[:40] or "repository"
    )
    taken = {entry.name for entry in added}
    options = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(taken) + 2))
    return next(name for name in options if name not in taken)


def load_served(
    config: Path | None, added: list[AddedRepository], kept: Sequence[Settings] = ()
) -> Settings:
    """Return the settings of `config`, joined with those of the added repositories.

    A file whose own settings are in `kept` is not read again.
    """
    own = _kept_part(kept, config and identify_config(config)) or load_settings(config)
    entry = next((entry for entry in added if entry.config == own.file), None)
    served = _with_repository_name(own, entry.name) if entry else own
    for other in added:
        if other is not entry:
            served = with_added(served, other, added, kept)
    return served


def _kept_part(kept: Sequence[Settings], file: Path | None) -> Settings | None:
    return next((replace(part, parts=(), unserved={}) for part in kept if part.file == file), None)


def with_added(
    served: Settings,
    entry: AddedRepository,
    added: list[AddedRepository],
    kept: Sequence[Settings] = (),
) -> Settings:
    """Return `served` with one more repository.

    A repository that cannot be served is recorded in `unserved`, so that the others still are.
    """
    try:
        part = _kept_part(kept, entry.config)
        if part is None and not entry.config.is_file():
            raise UsageError(f"{entry.config} does not exist.")
        part = part or load_settings(entry.config)
        # Names that were the daemon's own may now be those of the file that it was started with.
        clash = not entry.name and _names(part) & _names(served)
        part = _with_repository_name(
            part, unused_name(entry.config, added) if clash else entry.name
        )
        _check_no_conflict(part, served)
    except (UsageError, OSError) as error:
        return replace(served, unserved={**served.unserved, entry.config: str(error)})
    return replace(
        served,
        agents=(*served.agents, *part.agents),
        pairs=(*served.pairs, *part.pairs),
        parts=(*served.parts_or_self, part),
    )


def _names(settings: Settings) -> set[str]:
    return {name for agent in settings.agents for name in (agent.id, inbox_of(agent))}


def _check_no_conflict(part: Settings, served: Settings) -> None:
    if not part.workspaces:
        raise UsageError(
            f"No executor in {part.source} has a `workspace`. Give one `workspace: .`."
        )
    if taken := _names(part) & _names(served):
        raise UsageError(f"Another configuration has an agent called {min(taken)}. Rename one.")
    for pair in served.pairs:
        if pair.workspace in part.workspaces or (pair.forge and pair.forge.address in part.forges):
            raise UsageError(f"Its repository is served already, as {pair.file} describes it.")


def _with_repository_name(settings: Settings, name: str) -> Settings:
    if settings.name:
        return settings

    def renamed(agent: Agent) -> Agent:
        inbox = agent.inbox and names.in_repository(agent.inbox, name)
        return agent.model_copy(update={"id": names.in_repository(agent.id, name), "inbox": inbox})

    pairs = tuple(
        replace(
            pair,
            executor=renamed(pair.executor),
            evaluator=renamed(pair.evaluator),
            planner=pair.planner and renamed(pair.planner),
        )
        for pair in settings.pairs
    )
    return replace(settings, agents=tuple(map(renamed, settings.agents)), pairs=pairs, name=name)
