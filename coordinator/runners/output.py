"""Output kept within a bound: its start and its end."""

import threading
from pathlib import Path

KEPT = 1024 * 1024
_LOG_FILE = "log"


class Capture:
    """Keeps the first and the last `KEPT` bytes. Verdicts and failures are at one end."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    def add(self, data: bytes) -> None:
        room = KEPT - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT]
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
