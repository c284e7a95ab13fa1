"""Output kept within a bound: its start and its end."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coordinator.runners.masking import Secrets

KEPT = 1024 * 1024
# The most that is read of what a test runner says about each test.
LARGEST_REPORT = 64 * KEPT
_LOG_FILE = "log"
_ON_DISK = 32 * KEPT
_HALF_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]*\Z")
_GAP = re.compile(rb"\n\[(\d+) bytes left out\]\n")


def _text(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "replace").replace("\0", "")


class Capture:
    """Keeps the first and the last `kept` bytes. Verdicts and failures are at one end."""

    def __init__(self, kept: int = KEPT) -> None:
        self._kept = kept
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        room = self._kept - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._kept]
        self._total += len(data)

    def text(self) -> str:
        head, tail = bytes(self._head), bytes(self._tail)
        if self._total == len(head) + len(tail):
            return _text(head + tail)
        # The cut falls between characters, so that positions in the stream can be worked out.
        head = head[:-4] + _HALF_CHARACTER.sub(b"", head[-4:])
        tail = tail.lstrip(bytes(range(0x80, 0xC0)))
        return _text(b"%b\n[%d bytes left out]\n%b" % (head, self._total - len(head + tail), tail))


class Lines:
    """Passes a stream on in whole lines. One over `longest` bytes is passed on in parts."""

    def __init__(self, take: Callable[[str], None], longest: int = KEPT) -> None:
        self._take = take
        self._longest = longest
        self._held = bytearray()

    def add(self, data: bytes) -> None:
        whole, newline, rest = data.rpartition(b"\n")
        if newline:
            self._held += whole + newline
            self.close()
        self._held += rest
        if len(self._held) > self._longest:
            self.close()

    def close(self) -> None:
        if self._held:
            self._take(_text(self._held))
            self._held.clear()


class Log:
    """A run's log, with secrets masked. It is also on disk, for followers and for a crash."""

    def __init__(self, folder: Path) -> None:
        self.secrets = Secrets()
        self._file = folder / _LOG_FILE
        self._capture = Capture()
        self.size = 0
        # Told of each line of our own, such as a command that starts.
        self.on_step: Callable[[str], None] = lambda _text: None
        self._lock = threading.Lock()

    def add(self, text: str) -> None:
        data = self.secrets.mask(text).replace("\0", "").encode("utf-8", "replace")
        with self._lock:
            self._capture.add(data)
            self.size += len(data)
            # The copy in memory is the one that is stored, so a full disk costs only the live view.
            if self.size - len(data) < _ON_DISK:
                with suppress(OSError), self._file.open("ab") as file:
                    file.write(data)

    def line(self, text: str) -> None:
        self.add(f"{text}\n")
        self.on_step(self.secrets.mask(text).partition("\n")[0][:200])

    def text(self) -> str:
        with self._lock:
            return self._capture.text()


def read_live_log(folder: Path, offset: int = 0) -> tuple[str, int]:
    """What a running log has from `offset` on, and the offset to go on from."""
    capture = Capture()
    try:
        with (folder / _LOG_FILE).open("rb") as file:
            file.seek(min(offset, os.fstat(file.fileno()).st_size))
            capture.add(data := file.read())
    except FileNotFoundError:
        return "", offset
    return capture.text(), offset + len(data)


def rest_of_log(stored: str, offset: int) -> tuple[str, int]:
    """As `read_live_log`, from a stored log, whose middle may be left out."""
    data = stored.encode()
    gap = _GAP.search(data, KEPT - 4, KEPT + 64)
    if gap is None:
        return _text(data[offset:]), max(offset, len(data))
    tail, tail_starts = data[gap.end() :], gap.start() + int(gap[1])
    rest = (
        tail[offset - tail_starts :] if offset >= tail_starts else data[min(offset, gap.start()) :]
    )
    return _text(rest), max(offset, tail_starts + len(tail))
