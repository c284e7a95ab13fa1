"""Output kept within a bound: its start and its end."""

import threading
from pathlib import Path

KEPT = 1024 * 1024
# The most that is read of what a test runner says about each test.
LARGEST_REPORT = 64 * KEPT
_LOG_FILE = "log"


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
        dropped = self._total - len(self._head) - len(self._tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return bytes(self._head + gap + self._tail).decode("utf-8", "replace").replace("\0", "")


class Log:
    """A run's log. Its start is also on disk, to be read while it runs and after a crash."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / _LOG_FILE
        self._capture = Capture()
        self._on_disk = 0
        self._lock = threading.Lock()

    def add(self, data: bytes) -> None:
        with self._lock:
            self._capture.add(data)
            if self._on_disk < 2 * KEPT:
                with self._file.open("ab") as file:
                    self._on_disk += file.write(data)

    def line(self, text: str) -> None:
        self.add(f"{text}\n".encode())

    def text(self) -> str:
        with self._lock:
            return self._capture.text()


def read_live_log(folder: Path) -> str:
    try:
        return (folder / _LOG_FILE).read_text("utf-8", "replace").replace("\0", "")
    except FileNotFoundError:
        return ""
