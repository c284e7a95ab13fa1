"""Evals as they finish, and on a terminal a line that says which are running."""

import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import Self

from coordinator.cli.terminal import say
from coordinator.domain.documents import printable, shorten
from coordinator.evals.batch import Watcher
from coordinator.evals.results import SCRIPTED, Result, Status

_WORDS: dict[Status, tuple[str, str]] = {
    "pass": ("PASS", "passed"),
    "fail": ("FAIL", "failed"),
    "no_verdict": ("NO VERDICT", "gave no verdict"),
    "could_not_run": ("COULD NOT RUN", "could not run"),
    "skipped": ("SKIP", "skipped"),
}
_REASON_LINES = 12
# A line that is too long is cut by the terminal, since one that wrapped could not be erased.
_ERASE, _NO_WRAP, _WRAP = "\r\x1b[K", "\x1b[?7l", "\x1b[?7h"


class Progress(Watcher):
    def __init__(self) -> None:
        self._live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._began = time.monotonic()
        self._shown = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._draw("")

    def running(self, names: Sequence[str], done: int, total: int) -> None:
        seconds = int(time.monotonic() - self._began)
        listed = (n if count == 1 else f"{n} x{count}" for n, count in Counter(names).items())
        self._draw(shorten(f"[{done}/{total}] {seconds}s, running {', '.join(listed)}", 500))

    def finished(self, result: Result) -> None:
        self.close_with(_lines(result))

    def close_with(self, text: str) -> None:
        self._draw("")
        say(text)

    def _draw(self, line: str) -> None:
        if self._live and line != self._shown:
            self._shown = line
            sys.stderr.write(f"{_ERASE}{_NO_WRAP}{printable(line)}{_WRAP}")
            sys.stderr.flush()


def _lines(result: Result) -> str:
    notes = (
        "" if result.id.endswith(result.title) else shorten(result.title, 80),
        "scripted" if result.scripted else "",
        result.tally,
        f"{result.seconds:.1f}s" if result.seconds else "",
    )
    detail = ", ".join(filter(None, notes))
    head = f"{_WORDS[result.status][0]:<5} {shorten(result.id, 300)}"
    reason = [line for line in result.telling.reason.splitlines() if line.strip()]
    # Behind a bar, so that no line of an agent's can be taken for one of ours.
    shown = reason[-1 if result.status == "pass" else -_REASON_LINES :]
    quoted = (f"    | {line[:500]}" for line in shown)
    return "\n".join([f"{head} ({detail})" if detail else head, *quoted])


def summary(results: Sequence[Result]) -> str:
    if not results:
        return "There are no evals here. `ailang evals create NAME` writes one."
    counts = Counter(result.status for result in results)
    parts = [f"{counts[status]} {words[1]}" for status, words in _WORDS.items() if counts[status]]
    remark = ""
    if counts["skipped"] == len(results):
        remark = " Nothing ran, which is not a pass."
    elif any(result.scripted for result in results):
        remark = f" {SCRIPTED}"
    return f"\n{', '.join(parts)}.{remark}"
