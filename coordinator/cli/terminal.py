"""Prints all of the CLI's output, without the control characters that agents' text may hold."""

import json
import os
import re
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Self, TextIO

from coordinator.domain.documents import printable, shorten

# Colour is added to text that is already clean, by these words of our own.
_COLOURS = {
    "32": r"^(ok|PASS)(?= )|(?<=: )pass(?=,)|^  verified\b|\b(awaiting_approval|merged)(?=[ ,.]|$)",
    "31": r"^(problem|FAIL)(?= )|^error:|(?<=: )fail(?=,)|^  failed\b|\bneeds_human_review\b",
    "33": r"^warning\b|^look(?=  )|^  claimed\b",
    "1": r"^(== .*|[A-Z][\w ]{1,30}( \(\d+\))?:)$",
}
# A line that is too long is cut by the terminal, since one that wrapped could not be erased.
_ERASE, _NO_WRAP, _WRAP = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    text = printable(text).encode(encoding, "replace").decode(encoding)
    if _is_terminal(stream) and not os.environ.get("NO_COLOR"):
        for code, words in _COLOURS.items():
            text = re.sub(words, f"\x1b[{code}m\\g<0>\x1b[0m", text, flags=re.MULTILINE)
    print(text, file=stream, flush=True)


class StatusLine:
    """A last line on a terminal that shows what is going on, and the time so far."""

    def __init__(self) -> None:
        self.live = _is_terminal(sys.stderr)
        self._text = ""
        self._began = time.monotonic()
        self._lock = threading.Lock()
        self._done = threading.Event()

    def __enter__(self) -> Self:
        if self.live:
            threading.Thread(target=self._tick, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self.show("")

    def show(self, text: str) -> None:
        """Replace the line's text. An empty text removes the line."""
        with self._lock:
            self._text = shorten(text, 500)
            self._draw(self._text)

    def print_above(self, write: Callable[[str], None], text: str) -> None:
        """Print `text` with `write`, and draw the status line again below it."""
        with self._lock:
            self._draw("")
            write(text)
            self._draw(self._text)

    def _tick(self) -> None:
        while not self._done.wait(1):
            with self._lock:
                self._draw(self._text)

    def _draw(self, text: str) -> None:
        if self.live:
            minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
            line = text and f"{_NO_WRAP}{minutes}:{seconds:02} {printable(text)}{_WRAP}"
            sys.stderr.write(f"{_ERASE}{line}")
            sys.stderr.flush()


def print_text(text: str) -> None:
    """Print a line on standard output."""
    _write(sys.stdout, text)


def print_stderr(text: str) -> None:
    """Print a line on standard error."""
    _write(sys.stderr, text)


def warn(text: str, kind: str = "warning") -> None:
    """Print a line such as `warning: TEXT` on standard error."""
    print_stderr(f"{kind}: {text}")


def print_json(value: object, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def print_result(args: Namespace, value: object, text: str) -> None:
    """Print a command's result: `value` under `--json`, and otherwise `text`."""
    if args.json:
        print_json(value)
    else:
        print_text(text)


def table(rows: Sequence[Sequence[object]]) -> str:
    """Return the rows with their columns aligned. None is shown as a dash."""
    cells = [[" ".join(str("-" if cell is None else cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n".join(lines)
