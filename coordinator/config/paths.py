"""Finds the state folder and the configuration. The CLI's fast path imports this module."""

import fcntl
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from coordinator.domain.errors import CouldNotRun, UsageError


class StateFolder:
    """The folder with the database, the daemon's lock and address, and the admin token."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.database = path / "coordinator.sqlite3"
        self.daemon_lock = path / "daemon.lock"
        self.daemon_address = path / "daemon.json"
        self.token_file = path / "admin.token"
        self.repositories = path / "repositories.json"
        self.reports = path / "evaluations"
        self.runs = path / "runs"
        self.mirrors = path / "mirrors"
        self.memories = path / "memories"
        self.ailang_mail = path.parent / "collaboration.db"
        self.cache = path / "cache"

    @classmethod
    def from_environment(cls) -> "StateFolder":
        """Return the state folder under AILANG_STATE_DIR, or else under `~/.ailang/state`."""
        root = os.environ.get("AILANG_STATE_DIR") or "~/.ailang/state"
        return cls(Path(root).expanduser().resolve() / "sprint-coordinator")

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise CouldNotRun(
                f"Cannot create the state folder {self.path}: {error.strerror}. "
                "Set AILANG_STATE_DIR to a folder that you can write to."
            ) from None

    def daemon_running(self) -> bool:
        """Return whether a daemon has the lock. The kernel releases a dead daemon's lock."""
        try:
            with self.daemon_lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except (FileNotFoundError, NotADirectoryError):
            pass
        return False

    def daemon(self, timeout: float = 30) -> dict[str, Any] | None:
        """Return the `pid` and `url` of the running daemon, waiting for one that is starting."""
        until = time.monotonic() + timeout
        while self.daemon_running():
            with suppress(OSError, ValueError):
                address: dict[str, Any] = json.loads(self.daemon_address.read_text())
                return address
            if time.monotonic() > until:
                raise CouldNotRun(f"A daemon holds {self.daemon_lock}, but does not serve.")
            time.sleep(0.05)
        return None

    def daemon_ends_within(self, timeout: float) -> bool:
        """Wait up to `timeout` seconds for the daemon to end, and return whether it has."""
        until = time.monotonic() + timeout
        while self.daemon_running() and time.monotonic() < until:
            time.sleep(0.05)
        return not self.daemon_running()

    def admin_token(self) -> str:
        """Return COORDINATOR_API_KEY, or else the stored token, which is created on first use."""
        if given := os.environ.get("COORDINATOR_API_KEY", "").strip():
            return given
        if not self.token_file.exists():
            import secrets

            self.create()
            write_atomically(
                self.token_file, secrets.token_urlsafe(32) + "\n", 0o600, replace=False
            )
        if token := self.token_file.read_text().strip():
            return token
        raise CouldNotRun(f"{self.token_file} is empty. Delete it to get a new admin token.")


def write_atomically(path: Path, text: str, mode: int = 0o644, *, replace: bool = True) -> bool:
    """Write the whole file or none of it. Returns False if it exists and `replace` is off."""
    import tempfile

    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".partial-")
    partial = Path(name)
    try:
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fchmod(descriptor, mode)
            os.fsync(descriptor)
        if replace:
            partial.replace(path)
        else:
            path.hardlink_to(partial)
    except FileExistsError:
        return False
    finally:
        partial.unlink(missing_ok=True)
    return True


def user_cache() -> Path:
    """Return the cache folder of the commands that do not use a state folder."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ailang-coordinator"


def _is_root(folder: Path) -> bool:
    """Return whether `folder` has a real `.git`. Some sandboxes leave an empty one behind."""
    return (folder / ".git").is_file() or (folder / ".git/HEAD").exists()


def repository_root(start: Path) -> Path | None:
    """Return the root of the git repository that `start` is in, if it is in one."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if _is_root(folder)), None)


def git_folder(root: Path) -> Path | None:
    """Return the git folder that all worktrees of `root` share, or None if it has none."""
    folder = root / ".git"
    with suppress(OSError, ValueError):
        if folder.is_file():
            folder = root / os.fsdecode(folder.read_bytes()).removeprefix("gitdir:").strip()
        elif not folder.is_dir():
            folder = root
        if (folder / "commondir").is_file():
            folder /= os.fsdecode((folder / "commondir").read_bytes()).strip()
        return folder.resolve() if (folder / "HEAD").exists() else None
    return None


def main_checkout(root: Path) -> Path:
    """Return the checkout that a linked worktree belongs to, and otherwise `root` itself."""
    folder = git_folder(root)
    return folder.parent if folder and folder.name == ".git" and (root / ".git").is_file() else root


def config_in(root: Path) -> Path | None:
    """Return a repository's `config.yaml`. A linked worktree with none uses its main checkout's."""
    files = (folder / ".ailang" / "config.yaml" for folder in (root, main_checkout(root)))
    return next((file for file in files if file.is_file()), None)


def identify_config(file: Path) -> Path:
    """Return the canonical path of a configuration file.

    A link to the file is not resolved, since relative paths in it start from the link.
    """
    folder = file.absolute().parent
    return (
        folder.parent.resolve() / folder.name / file.name
        if folder.name == ".ailang"
        else folder.resolve() / file.name
    )


def find_config(given: str | None) -> Path | None:
    """Return the configuration file to use, or None if there is none, which means relay mode."""
    if named := given or os.environ.get("AILANG_CONFIG"):
        path = Path(named).expanduser()
        if not path.is_file():
            raise UsageError(f"The configuration file {named} does not exist.")
        return path.absolute()
    root, personal = repository_root(Path.cwd()), Path.home() / ".ailang" / "config.yaml"
    return (config_in(root) if root else None) or (personal if personal.is_file() else None)
