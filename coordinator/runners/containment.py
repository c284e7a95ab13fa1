"""Chooses the sandbox that the configuration asks for, and what it hides."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import StateFolder, user_cache
from coordinator.config.settings import Settings, is_url
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.program import login_files
from coordinator.runners.sandbox import Sandbox, find_sandbox, why_unavailable

PLATFORM: str = sys.platform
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
    """Return why the sandbox is not in use, or None if it is."""
    if settings.options.sandbox == "off":
        return "`sandbox` is off"
    return why_unavailable(os.environ.get("PATH"))


def how_to_contain(settings: Settings) -> str:
    """Return advice on the reason that `why_uncontained` gives."""
    if PLATFORM == "linux" and settings.options.sandbox == "off":
        return "Set `sandbox: auto`."
    if PLATFORM != "linux":
        fix = "To have one, run the coordinator in a Linux virtual machine or container."
    elif shutil.which("bwrap"):
        fix = "Let this user create user namespaces, which bubblewrap needs."
    else:
        fix = "Install bubblewrap."
    required = settings.options.sandbox == "required"
    return fix + " To go without, set `sandbox: auto`." * required


def sandbox_for(
    settings: Settings, state: StateFolder, also: Iterable[Path] = ()
) -> Sandbox | None:
    """Return the sandbox, which hides secrets and the paths in `also`, or None if there is none."""
    if reason := why_uncontained(settings):
        if settings.options.sandbox == "required":
            raise CouldNotRun(
                f"`sandbox` is required, but {reason}. {how_to_contain(settings)}", permanent=True
            )
        return None
    # Only an existing folder can be hidden, and this one is among the writable caches.
    with suppress(OSError):
        user_cache().mkdir(parents=True, exist_ok=True)
    holdouts = (pair.holdout_dir for pair in settings.pairs if pair.holdout_dir)
    personal = (Path.home() / name for name in _CREDENTIALS)
    keys = (*login_files(os.environ), *_signing_keys(settings))
    return find_sandbox((state.path, user_cache(), *holdouts, *also, *personal, *keys))


def _signing_keys(settings: Settings) -> Iterator[Path]:
    """Yield the commit-signing keys and key agents that are outside the usual folders."""
    passed_on = {name for agent in settings.agents for name in agent.env}
    for name in ("GNUPGHOME", "SSH_AUTH_SOCK"):
        if os.environ.get(name) and name not in passed_on:
            yield Path(os.environ[name])
    for workspace in {pair.workspace for pair in settings.pairs if pair.workspace}:
        folder = Path(os.sep if is_url(workspace) else workspace)
        with suppress(OSError):
            command = ["git", "config", "--type=path", "user.signingkey"]
            printed = subprocess.run(command, cwd=folder, capture_output=True).stdout
            # Given the public key, ssh-keygen signs with the private one beside it.
            key = folder / os.fsdecode(printed).removesuffix("\n").removesuffix(".pub")
            if key.is_file():
                yield key
