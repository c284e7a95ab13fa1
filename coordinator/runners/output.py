"""The output of commands, in bounded memory: only its start and its end are kept."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from coordinator.runners.masking import Secrets

# How many bytes are kept of each end of a stream.
KEPT = 1024 * 1024
# The most that is read of what a test runner says about each test.
LARGEST_REPORT = 64 * KEPT
_LONGEST_RESULT = 4096
_LOG_FILE = "log"
# How much of a run's output followers can read while it runs.
_MAX_ON_DISK = 32 * KEPT
# No secret is longer than this, since one of several lines is masked a line at a time.
_MAX_SECRET = 4096
_LAST_CHARACTER = re.compile(rb"[\xc0-\xff][\x80-\xbf]*\Z")
_GAP = re.compile(rb"\n\[(\d+) bytes left out\]\n")


def to_text(data: bytes | bytearray) -> str:
    """Return output as text that a database can store: valid UTF-8 with no NUL."""
    # The NULs go first, since a copy of the text can be four times as large as one of the bytes.
    return data.replace(b"\0", b"").decode("utf-8", "replace")


class Capture:
    """The first and the last `kept` bytes of a stream. Verdicts and failures are at one end."""

    def __init__(self, kept: int = KEPT) -> None:
        self._kept = kept
        self._head = bytearray()
        self._tail = bytearray()
        # The length of the whole stream so far.
        self.size = 0

    def add(self, data: bytes) -> None:
        room = self._kept - self.size if self.size == len(self._head) else 0
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._kept]
        self.size += len(data)

    def skip(self, count: int) -> None:
        """Count bytes of the stream as left out, without having seen them."""
        self._tail.clear()
        self.size += count

    def text(self) -> str:
        """Return the kept text, with a line that says how much was left out, if any was."""
        if self.size == len(self._head) + len(self._tail):
            return to_text(self._head + self._tail)
        # The cut falls between characters, so that positions in the stream can be worked out.
        head_end = _before_last_character(self._head)
        start = self._tail[:3]
        tail_start = len(start) - len(start.lstrip(bytes(range(0x80, 0xC0))))
        left_out = self.size - head_end - (len(self._tail) - tail_start)
        with memoryview(self._head) as head, memoryview(self._tail) as tail:
            gap = b"\n[%d bytes left out]\n" % left_out
            return to_text(b"".join([head[:head_end], gap, tail[tail_start:]]))


class ResultCapture(Capture):
    """The ends of a test runner's output, and from its middle what matches `results`."""

    def __init__(self, results: str, kept: int = 2 * KEPT) -> None:
        super().__init__(kept)
        self._results = re.compile(results.encode())
        self._middle = bytearray()

    def add(self, data: bytes) -> None:
        self._tail += data
        self.size += len(data)
        if len(self._tail) > 3 * self._kept:
            self._head = self._head or self._take_lines(self._kept)
            dropped = self._take_lines(len(self._tail) - self._kept)
            for found in self._results.finditer(dropped):
                if len(self._middle) < LARGEST_REPORT:
                    self._middle += b"\n" + found[0].lstrip(b"\n")[:_LONGEST_RESULT]

    def _take_lines(self, most: int) -> bytearray:
        """Remove and return the tail's first `most` bytes, or fewer to stop before a line end."""
        end = self._tail.rfind(b"\n", max(most - _LONGEST_RESULT, 1), most)
        taken = self._tail[: most if end < 0 else end]
        del self._tail[: len(taken)]
        return taken

    def text(self) -> str:
        left_out = self.size - len(self._head) - len(self._tail)
        gap = b"\n[%d bytes left out]" % left_out if left_out else b""
        return to_text(b"".join([self._head, gap, self._middle, gap and b"\n", self._tail]))


def _before_last_character(data: bytearray) -> int:
    """Return a position near the end of `data` that is not inside a UTF-8 character."""
    match = _LAST_CHARACTER.search(data, max(len(data) - 4, 0))
    return match.start() if match else len(data)


class LineBuffer:
    """Passes a stream on in whole lines. A line over `longest` bytes is passed on in parts."""

    def __init__(self, receive: Callable[[bytes], None], longest: int = KEPT) -> None:
        self._receive = receive
        self._longest = longest
        self._buffer = bytearray()

    def add(self, data: bytes) -> None:
        self._buffer += data
        if (newline := data.rfind(b"\n")) >= 0:
            self._pass_on(len(self._buffer) - len(data) + newline + 1)
        if len(self._buffer) > self._longest:
            # A secret that was cut in two would not be masked, so the cut is after a separator.
            start = max(len(self._buffer) - _MAX_SECRET, 0)
            separator = max(self._buffer.rfind(byte, start) for byte in b" \r\t\"',")
            self._pass_on(separator + 1 or _before_last_character(self._buffer))

    def close(self) -> None:
        """Pass on the last line, which has no line end."""
        self._pass_on(len(self._buffer))

    def _pass_on(self, count: int) -> None:
        if count:
            part = bytes(self._buffer[:count])
            del self._buffer[:count]
            self._receive(part)


class Log:
    """A run's log, with secrets masked. Its start is also on disk, for followers and for a crash.

    Masking is far slower than reading. So output that comes after the part on disk is not masked
    as it arrives: its end waits in a buffer, and only that is masked when the log is read.
    """

    def __init__(self, folder: Path) -> None:
        self.secrets = Secrets()
        self._file = folder / _LOG_FILE
        self._capture = Capture()
        self._received = 0
        self._unmasked = bytearray()
        # How many bytes were dropped from the start of `_unmasked`.
        self._dropped = 0
        # Called with each line of our own, such as a command that starts.
        self.on_step: Callable[[str], None] = lambda _text: None
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        """The length of the log in bytes, including what is left out."""
        return self._capture.size + self._dropped + len(self._unmasked)

    def add_output(self, data: bytes) -> None:
        """Add whole lines that a command printed."""
        with self._lock:
            if self._received < _MAX_ON_DISK:
                masked = self._masked(data)
                self._capture.add(masked)
                # The copy in memory is what is stored, so a full disk costs only the live view.
                with suppress(OSError), self._file.open("ab") as file:
                    file.write(masked)
            else:
                self._unmasked += data
                excess = max(len(self._unmasked) - KEPT - _MAX_SECRET, 0)
                del self._unmasked[:excess]
                self._dropped += excess
            self._received += len(data)

    def add(self, text: str) -> None:
        self.add_output(text.encode("utf-8", "replace"))

    def line(self, text: str) -> None:
        """Add a line of our own, and report it to `on_step`."""
        self.add(f"{text}\n")
        self.on_step(self.secrets.mask(text).partition("\n")[0][:200])

    def text(self) -> str:
        """Return the masked start and end of the log."""
        with self._lock:
            masked = self._masked(self._unmasked)
            if self._dropped:
                # The buffer may begin with the second half of a secret.
                self._capture.skip(self._dropped + len(masked[:_MAX_SECRET]))
                masked = masked[_MAX_SECRET:]
            self._capture.add(masked)
            self._unmasked.clear()
            self._dropped = 0
            return self._capture.text()

    def _masked(self, data: bytes | bytearray) -> bytes:
        return self.secrets.mask(to_text(data)).encode()


def read_live_log(folder: Path, offset: int = 0) -> tuple[str, int]:
    """Return the text of a running log from `offset` on, and the offset to continue from."""
    capture = Capture()
    try:
        with (folder / _LOG_FILE).open("rb") as file:
            file.seek(min(offset, os.fstat(file.fileno()).st_size))
            while data := file.read(KEPT):
                capture.add(data)
    except FileNotFoundError:
        return "", offset
    return capture.text(), offset + capture.size


def rest_of_log(stored: str, offset: int) -> tuple[str, int]:
    """Return what `read_live_log` would, from a stored log whose middle may be left out."""
    data = stored.encode()
    gap = _GAP.search(data, KEPT - 4, KEPT + 64)
    if gap is None:
        return to_text(data[offset:]), max(offset, len(data))
    tail, tail_starts = data[gap.end() :], gap.start() + int(gap[1])
    rest = (
        tail[offset - tail_starts :] if offset >= tail_starts else data[min(offset, gap.start()) :]
    )
    return to_text(rest), max(offset, tail_starts + len(tail))
