"""Adding a repository to those that the daemon serves, and taking one away."""

from dataclasses import replace
from pathlib import Path

from coordinator.config.repositories import AddedRepository, editing_added, unused_name, with_added
from coordinator.config.settings import Pair, Settings, base_folder
from coordinator.domain.access import Caller
from coordinator.domain.errors import BadInput, Conflict, NotFound
from coordinator.domain.sprint import OPEN
from coordinator.runners.containment import sandbox_for
from coordinator.service import routing
from coordinator.service.context import Context
from coordinator.store import sprints


def add(ctx: Context, caller: Caller, config: Path, *, running: bool) -> None:
    """Serve `config` from now on. `running` says that `ctx` is a daemon's."""
    caller.require_admin("add a repository")
    with editing_added(ctx.state) as added:
        # A repository that has moved gets its name back, and so do its agents.
        added[:] = [e for e in added if e.config.is_file() or e.name != unused_name(config, [])]
        own = ctx.settings.file
        # Wherever the daemon is started next, it goes on serving what it serves now.
        if running and own and ctx.settings.parts_or_self[0].workspaces and not _entry(added, own):
            added.append(AddedRepository(config=own, name=""))
        entry = _entry(added, config)
        if entry is None:
            added.append(entry := AddedRepository(config=config, name=unused_name(config, added)))
        served = ctx.settings
        if not any(pair.file == config for pair in served.pairs):
            unserved = {file: why for file, why in served.unserved.items() if file != config}
            served = with_added(replace(served, unserved=unserved), entry, added)
        if problem := served.unserved.get(config):
            raise BadInput(f"{base_folder(config)} cannot be added. {problem}")
        pairs = [pair for pair in served.pairs if pair.file == config and pair.workspace]
        if not pairs:
            raise BadInput(f"No executor in {config} has a `workspace`. Give one `workspace: .`.")
        check_pairs(ctx, served, pairs)
        ctx.use(served)


def _entry(added: list[AddedRepository], config: Path) -> AddedRepository | None:
    return next((entry for entry in added if entry.config == config), None)


def check_pairs(ctx: Context, served: Settings, pairs: list[Pair]) -> None:
    """Raise if the pairs cannot work with this process's environment."""
    trial = replace(ctx, settings=served, forges=ctx.forges.with_settings(served))
    sandbox_for(served.of(pairs[0]), ctx.state)
    for pair in pairs:
        routing.check_workspace(trial, pair)


def remove(ctx: Context, caller: Caller, path: Path) -> Path:
    """Forget the repository or configuration at `path`, and return its configuration's path."""
    caller.require_admin("remove a repository")
    with editing_added(ctx.state) as added:
        entry = next((e for e in added if path in (e.config, base_folder(e.config))), None)
        if entry is None:
            known = ", ".join(str(base_folder(each.config)) for each in added) or "none"
            raise NotFound(f"{path} was not added. The added repositories are: {known}.")
        places = {pair.workspace for pair in ctx.settings.pairs if pair.file == entry.config}
        with ctx.db.read() as tx:
            found = [record.sprint for record in sprints.listing(tx, OPEN)]
        if busy := [sprint.sprint_id for sprint in found if sprint.route.workspace in places]:
            raise Conflict(f"{path} has open sprints: {', '.join(busy)}. Merge or cancel them.")
        added.remove(entry)
        ctx.use(ctx.settings.without(entry.config))
    return entry.config
