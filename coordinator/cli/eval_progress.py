"""Evals as they finish, and on a terminal a line that says which are running."""

from collections import Counter
from collections.abc import Sequence

from coordinator.cli.terminal import StatusLine, print_text
from coordinator.domain.documents import shorten
from coordinator.evals.batch import BatchListener
from coordinator.evals.results import SCRIPTED, EvalResult, Status

_STATUS_WORDS: dict[Status, tuple[str, str]] = {
    "pass": ("PASS", "passed"),
    "fail": ("FAIL", "failed"),
    "no_verdict": ("NO VERDICT", "gave no verdict"),
    "could_not_run": ("COULD NOT RUN", "could not run"),
    "skipped": ("SKIP", "skipped"),
}
_REASON_LINES = 12


class EvalProgress(StatusLine, BatchListener):
    def running(self, names: Sequence[str], done: int, total: int) -> None:
        listed = (n if count == 1 else f"{n} x{count}" for n, count in Counter(names).items())
        self.show(f"[{done}/{total}] running {', '.join(listed)}")

    def finished(self, result: EvalResult) -> None:
        self.print_above(print_text, _result_lines(result))

    def close_with(self, text: str) -> None:
        self.show("")
        print_text(text)


def _result_lines(result: EvalResult) -> str:
    notes = (
        "" if result.id.endswith(result.title) else shorten(result.title, 80),
        "scripted" if result.scripted else "",
        result.tally,
        f"{result.seconds:.1f}s" if result.seconds else "",
    )
    detail = ", ".join(filter(None, notes))
    head = f"{_STATUS_WORDS[result.status][0]:<5} {shorten(result.id, 300)}"
    reason = [line for line in result.representative.reason.splitlines() if line.strip()]
    # Behind a bar, so that no line of an agent's can be taken for one of ours.
    shown = reason[-1 if result.status == "pass" else -_REASON_LINES :]
    quoted = (f"    | {line[:500]}" for line in shown)
    return "\n".join([f"{head} ({detail})" if detail else head, *quoted])


def summary(results: Sequence[EvalResult]) -> str:
    if not results:
        return "There are no evals here. `ailang evals create NAME` writes one."
    counts = Counter(result.status for result in results)
    parts = [
        f"{counts[status]} {words[1]}" for status, words in _STATUS_WORDS.items() if counts[status]
    ]
    remark = ""
    if counts["skipped"] == len(results):
        remark = " Nothing ran, which is not a pass."
    elif any(result.scripted for result in results):
        remark = f" {SCRIPTED}"
    return f"\n{', '.join(parts)}.{remark}"
