"""Lends a contained program a copy of the user's login, and keeps the two alike.

The real file cannot be mounted: codex saves a refreshed token by renaming, which fails on a mount
point, and by then the old token is spent.
"""

import json
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.runners.providers.untrusted import read_end

# Other runs share the login, and need a refreshed token before this one ends.
_INTERVAL = 0.5


class _Loan:
    def __init__(self, real: Path, copy: Path) -> None:
        self._real, self._copy = real, copy
        self._lend(real.read_bytes())

    def _lend(self, content: bytes) -> None:
        # By renaming, which does not follow a link that the program left there.
        with tempfile.NamedTemporaryFile(dir=self._copy.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(self._copy)
        self._agreed = content

    def settle(self) -> None:
        with suppress(OSError):
            real, copy = self._real.read_bytes(), read_end(self._copy)
            if real != self._agreed:
                if _is_whole(real):
                    self._lend(real)
            elif copy and copy != real and _is_whole(real) and _is_whole(copy):
                # In place, since a new file would shed the masks that other sandboxes put on it.
                self._real.write_bytes(copy)
                self._agreed = copy

    def end(self) -> None:
        self.settle()
        with suppress(OSError):
            self._copy.unlink()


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
