"""Evals as they finish, and on a terminal a line that says which are running."""

from collections import Counter
from collections.abc import Sequence

from coordinator.cli.terminal import StatusLine, say
from coordinator.domain.documents import shorten
from coordinator.evals.batch import BatchListener
from coordinator.evals.results import SCRIPTED, EvalResult, Status

_WORDS: dict[Status, tuple[str, str]] = {
    "pass": ("PASS", "passed"),
    "fail": ("FAIL", "failed"),
    "no_verdict": ("NO VERDICT", "gave no verdict"),
    "could_not_run": ("COULD NOT RUN", "could not run"),
    "skipped": ("SKIP", "skipped"),
}
_REASON_LINES = 12


class Progress(StatusLine, BatchListener):
    def running(self, names: Sequence[str], done: int, total: int) -> None:
        listed = (n if count == 1 else f"{n} x{count}" for n, count in Counter(names).items())
        self.show(f"[{done}/{total}] running {', '.join(listed)}")

    def finished(self, result: EvalResult) -> None:
        self.above(say, _lines(result))

    def close_with(self, text: str) -> None:
        self.show("")
        say(text)


def _lines(result: EvalResult) -> str:
    notes = (
        "" if result.id.endswith(result.title) else shorten(result.title, 80),
        "scripted" if result.scripted else "",
        result.tally,
        f"{result.seconds:.1f}s" if result.seconds else "",
    )
    detail = ", ".join(filter(None, notes))
    head = f"{_WORDS[result.status][0]:<5} {shorten(result.id, 300)}"
    reason = [line for line in result.representative.reason.splitlines() if line.strip()]
    # Behind a bar, so that no line of an agent's can be taken for one of ours.
    shown = reason[-1 if result.status == "pass" else -_REASON_LINES :]
    quoted = (f"    | {line[:500]}" for line in shown)
    return "\n".join([f"{head} ({detail})" if detail else head, *quoted])


def summary(results: Sequence[EvalResult]) -> str:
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
