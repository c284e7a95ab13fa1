"""Chooses the sandbox that the configuration asks for, and what it hides."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from coordinator.config.places import StateFolder, user_cache
from coordinator.config.settings import Settings
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.program import logins
from coordinator.runners.sandbox import Sandbox, find_sandbox, why_unavailable

# With these an agent could push to the base, or approve its own pull request.
_CREDENTIALS = (
    *(".ssh", ".gnupg", ".git-credentials", ".config/git/credentials", ".netrc"),
    *(".cache/git/credential", ".git-credential-cache", ".config/gh", ".config/tea"),
    *(".aws", ".kube", ".docker/config.json", ".ailang/state"),
)
UNPROTECTED = (
    "Agents and checks run as you. They can read and change your files, among them the repository,"
    " the holdout tests, the result cache and the state folder with its admin token, and can read"
    " the daemon's environment. A process that leaves its group and clears its environment"
    " survives."
)


def why_uncontained(settings: Settings) -> str | None:
    """None if agents and checks run in the sandbox."""
    if settings.options.sandbox == "off":
        return "`sandbox` is off"
    return why_unavailable(os.environ.get("PATH"))


def sandbox_for(
    settings: Settings, state: StateFolder, also: Iterable[Path] = ()
) -> Sandbox | None:
    if reason := why_uncontained(settings):
        if settings.options.sandbox == "required":
            raise CouldNotRun(
                f"`sandbox` is required, but {reason}. Install bubblewrap, or use `auto`.",
                permanent=True,
            )
        return None
    # Only what exists can be hidden, and this one lies among the caches, which are writable.
    with suppress(OSError):
        user_cache().mkdir(parents=True, exist_ok=True)
    holdouts = (pair.holdout_dir for pair in settings.pairs if pair.holdout_dir)
    personal = (Path.home() / name for name in _CREDENTIALS)
    return find_sandbox(
        (state.path, user_cache(), *holdouts, *also, *personal, *logins(os.environ))
    )
