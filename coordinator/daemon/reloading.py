"""Applies edits of the configuration files while the daemon runs."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coordinator.config.repositories import load_served, locking_added, read_added
from coordinator.config.settings import Pair, Settings
from coordinator.domain.errors import CoordinatorError, UsageError
from coordinator.jobs.notifying import targets
from coordinator.jobs.scheduler import Scheduler
from coordinator.runners.containment import sandbox_for
from coordinator.service import provider_pauses, repositories, rerouting
from coordinator.service.context import Context
from coordinator.service.notices import notify_user
from coordinator.service.unmerged_config import refuse_unmerged_config

logger = logging.getLogger(__name__)

_INTERVAL = 1
# An edit may be refused for a cause outside its file, such as a branch that is still to be made.
_RETRY_REFUSED = 60

# The bytes of each file, or None for one that cannot be read.
_Contents = dict[Path, bytes | None]


class ConfigReloader:
    """Watches the daemon's own file and those of the added repositories.

    Each file is taken or refused by itself. A refused one goes on with its last good settings.
    """

    def __init__(self, ctx: Context, settings_changed: Callable[[], None]) -> None:
        self._ctx = ctx
        self._settings_changed = settings_changed
        self._seen: _Contents | None = None
        self._loaded: _Contents | None = None
        self._loaded_at = 0.0

    def schedule(self, scheduler: Scheduler) -> None:
        scheduler.every(_INTERVAL, "Reloading the configuration", self.poll)

    def poll(self) -> None:
        """Reload the files if they have changed and then stayed the same since the last poll."""
        ctx, previous = self._ctx, self._seen
        self._seen = contents = self._read()
        retry = ctx.config_problems and ctx.db.clock() >= self._loaded_at + _RETRY_REFUSED
        # An editor may be halfway through writing a file that has just changed.
        if contents == previous and (contents != self._loaded or retry):
            self._reload()
            self._loaded, self._loaded_at = contents, ctx.db.clock()

    def _files(self) -> list[Path]:
        settings = self._ctx.settings
        served = [part.file for part in settings.parts_or_self if part.file]
        return [*served, *settings.unserved]

    def _read(self) -> _Contents:
        contents: _Contents = dict.fromkeys([*self._files(), self._ctx.state.repositories])
        for file in contents:
            with suppress(OSError):
                contents[file] = file.read_bytes()
        return contents

    def _reload(self) -> None:
        ctx, problems = self._ctx, []
        with locking_added(ctx.state):
            before = settings = ctx.settings
            for file in (ctx.state.repositories, *self._files()):
                try:
                    settings = self._with_file_read_again(settings, file)
                except (CoordinatorError, OSError) as error:
                    problems.append(_describe_refusal(file, error))
                    if file == ctx.state.repositories:
                        break
            ctx.use(settings)
        ctx.log_secrets.add(ctx.secrets())
        if changed := _in_effect(settings) != _in_effect(before):
            self._announce(before, settings)
        # A sprint that waits for a limit may have a fallback now, also from before this start.
        if changed or self._loaded is None:
            with ctx.db.write() as tx:
                provider_pauses.wake_waiting(tx)
        self._report(problems)

    def _with_file_read_again(self, current: Settings, file: Path) -> Settings:
        """Return the settings with the present content of one file. Raises if that is unusable."""
        ctx = self._ctx
        kept = [part for part in current.parts_or_self if part.file != file]
        settings = load_served(current.source, read_added(ctx.state), kept)
        for part in current.parts:
            if part.file in settings.unserved:
                raise UsageError(settings.unserved[part.file])
        if _in_effect(settings) == _in_effect(current):
            return settings
        refuse_unmerged_config(ctx, file)
        known = [_repository_of(pair) for pair in current.pairs]
        for pair in settings.pairs:
            if pair.workspace and _repository_of(pair) not in known:
                repositories.check_pairs(ctx, settings, [pair])
            elif pair.workspace and pair.file == file:
                sandbox_for(settings.of(pair), ctx.state)
        if settings.options.notify:
            targets(settings)
        return settings

    def _announce(self, before: Settings, settings: Settings) -> None:
        """Bring the daemon's tasks and the open sprints in line with the new settings."""
        logger.info("The configuration was reloaded.")
        known = {key for part in before.parts_or_self for key in part.ignored}
        for part in settings.parts_or_self:
            if ignored := ", ".join(key for key in part.ignored if key not in known):
                logger.warning("%s: these keys have no effect here: %s.", part.source, ignored)
        self._settings_changed()
        rerouting.follow_configuration(self._ctx)

    def _report(self, problems: list[str]) -> None:
        """Keep the problems for `status`, and tell of each new one in the log and by mail."""
        ctx = self._ctx
        masked = tuple(map(ctx.log_secrets.mask, problems))
        for problem in masked:
            if problem not in ctx.config_problems:
                logger.warning("An edit of the configuration was not applied. %s", problem)
                with ctx.db.write() as tx:
                    notify_user(tx, None, "An edit of the configuration was not applied", problem)
        ctx.config_problems = masked


def _describe_refusal(file: Path, error: Exception) -> str:
    cause = str(error) if str(file) in str(error) else f"{file}: {error}"
    full_stop = "" if cause.endswith((".", "?")) else "."
    return f"{cause}{full_stop} The file's earlier settings stay in use."


def _in_effect(settings: Settings) -> list[object]:
    return [(part.file, part.options, part.ignored) for part in settings.parts_or_self]


def _repository_of(pair: Pair) -> tuple[object, ...]:
    return pair.workspace, pair.merge_branch, pair.forge_address
