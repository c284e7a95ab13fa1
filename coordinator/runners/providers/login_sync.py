"""Lends a contained program a copy of the user's login, and keeps the two alike.

The real file cannot be mounted: codex saves a refreshed token by renaming, which fails on a mount
point, and by then the old token is spent.
"""

import fcntl
import json
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.runners.providers.login_files import merge_logins
from coordinator.runners.providers.untrusted import read_end

# Other runs share the login, and need a refreshed token before this one ends.
_INTERVAL = 0.5


class _Loan:
    def __init__(self, real: Path, copy: Path) -> None:
        self._real, self._copy = real, copy
        with _locked(real) as content:
            self._lend(content)

    def _lend(self, content: bytes) -> None:
        # By renaming, which does not follow a link that the program left there.
        with tempfile.NamedTemporaryFile(dir=self._copy.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(self._copy)
        self._agreed = content

    def settle(self) -> None:
        with suppress(OSError, RecursionError), _locked(self._real) as real:
            if not _is_whole(real):
                return
            copy, kept = read_end(self._copy), real
            if copy and copy != self._agreed and _is_whole(copy):
                lent = json.loads(self._agreed) if _is_whole(self._agreed) else None
                merged = merge_logins(lent, json.loads(real), json.loads(copy))
                if merged == json.loads(copy):
                    kept = copy
                elif merged != json.loads(real):
                    kept = json.dumps(merged).encode()
                if kept != real:
                    _overwrite(self._real, kept)
            if kept == copy:
                self._agreed = kept
            elif kept != self._agreed and read_end(self._copy) == copy:
                self._lend(kept)

    def end(self) -> None:
        self.settle()
        with suppress(OSError):
            self._copy.unlink()


@contextmanager
def _locked(file: Path) -> Iterator[bytes]:
    """The file's content, while no other run of ours reads or writes it."""
    with file.open("rb") as opened:
        fcntl.flock(opened, fcntl.LOCK_EX)
        yield opened.read()


def _overwrite(file: Path, content: bytes) -> None:
    """In place, since a new file would shed the masks that other sandboxes put on it.

    Spaces cover the rest of what was there, so that the file is never empty and always JSON.
    """
    with file.open("r+b") as opened:
        opened.write(content.ljust(file.stat().st_size))
        opened.flush()
        opened.truncate(len(content))


def _is_whole(content: bytes) -> bool:
    """False for a file that is half written, and for a `.env`, which could plant settings."""
    try:
        return isinstance(json.loads(content), dict)
    except (ValueError, RecursionError):
        return False


@contextmanager
def lent(copies: Mapping[Path, Path]) -> Iterator[None]:
    """`copies` says where each real file's copy goes."""
    loans, over = [], threading.Event()
    for real, copy in copies.items():
        # Most of the places for a login are empty.
        with suppress(OSError):
            loans.append(_Loan(real, copy))

    def keep_alike() -> None:
        while not over.wait(_INTERVAL):
            for loan in loans:
                loan.settle()

    thread = threading.Thread(target=keep_alike, name="logins", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
        for loan in loans:
            loan.end()
