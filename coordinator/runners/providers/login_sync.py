"""Gives a sandboxed program a copy of the user's login, and keeps the two in sync.

The real file cannot be mounted: codex saves a refreshed token by renaming, which fails on a mount
point, and by then the old token is no longer valid.
"""

import fcntl
import json
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.runners.providers.login_merge import merge_logins
from coordinator.runners.providers.untrusted import read_end

# Other runs share the login, and need a refreshed token before this one ends.
_INTERVAL = 0.5


class _LoginCopy:
    """One login file and its copy in the sandbox."""

    def __init__(self, real: Path, copy: Path) -> None:
        self._real, self._copy = real, copy
        with _locked(real) as content:
            self._write_copy(content)

    def _write_copy(self, content: bytes) -> None:
        # A rename does not follow a link that the program left there.
        with tempfile.NamedTemporaryFile(dir=self._copy.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(self._copy)
        self._last_synced = content

    def sync(self) -> None:
        """Merge a token that the program refreshed into the real file, and update the copy."""
        with suppress(OSError, RecursionError), _locked(self._real) as real:
            if not _is_json_object(real):
                return
            copy, kept = read_end(self._copy), real
            if copy and copy != self._last_synced and _is_json_object(copy):
                original = (
                    json.loads(self._last_synced) if _is_json_object(self._last_synced) else None
                )
                merged = merge_logins(original, json.loads(real), json.loads(copy))
                if merged == json.loads(copy):
                    kept = copy
                elif merged != json.loads(real):
                    kept = json.dumps(merged).encode()
                if kept != real:
                    _overwrite(self._real, kept)
            if kept == copy:
                self._last_synced = kept
            elif kept != self._last_synced and read_end(self._copy) == copy:
                self._write_copy(kept)

    def end(self) -> None:
        self.sync()
        with suppress(OSError):
            self._copy.unlink()


@contextmanager
def _locked(file: Path) -> Iterator[bytes]:
    """Yield the file's content while holding a lock that keeps our other runs out."""
    with file.open("rb") as opened:
        fcntl.flock(opened, fcntl.LOCK_EX)
        yield opened.read()


def _overwrite(file: Path, content: bytes) -> None:
    """Write the file in place, since a new file would not be hidden from other sandboxes.

    The content is first padded with spaces, so that the file is never empty and always JSON.
    """
    with file.open("r+b") as opened:
        opened.write(content.ljust(file.stat().st_size))
        opened.flush()
        opened.truncate(len(content))


def _is_json_object(content: bytes) -> bool:
    """Reject a half-written file, and a `.env`, through which an agent could plant settings."""
    try:
        return isinstance(json.loads(content), dict)
    except (ValueError, RecursionError):
        return False


@contextmanager
def synced_logins(copies: Mapping[Path, Path]) -> Iterator[None]:
    """Keep copies of login files in sync during the block. `copies` maps each file to its copy."""
    logins, stopped = [], threading.Event()
    for real, copy in copies.items():
        # Most of the possible login files do not exist.
        with suppress(OSError):
            logins.append(_LoginCopy(real, copy))

    def sync_until_stopped() -> None:
        while not stopped.wait(_INTERVAL):
            for login in logins:
                login.sync()

    thread = threading.Thread(target=sync_until_stopped, name="logins", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        for login in logins:
            login.end()
