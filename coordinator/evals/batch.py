"""Runs evals in parallel, a bounded number at a time, each attempt in its own shell."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.evals.baseline import Baseline
from coordinator.evals.results import Attempt, EvalResult
from coordinator.repo.checkout import remove_tree
from coordinator.runners.output import Log
from coordinator.runners.process import Shell

JOBS = 4
_PROGRESS_INTERVAL = 0.2
_LONGEST_TRANSCRIPT = 20_000

RunAttempt = Callable[[Shell], Attempt]


@dataclass(frozen=True)
class BatchEntry:
    """One eval, or one case of a suite, to run in a batch."""

    path: str
    title: str
    # A function that makes one attempt, or the outcome itself if the eval is malformed or skipped.
    run_attempt: RunAttempt | Attempt
    case: str | None = None
    scripted: bool = False


class BatchListener:
    """Receives a batch's progress, always on the thread that runs the batch."""

    def running(self, names: Sequence[str], done: int, total: int) -> None:
        """Called several times a second, with counts of attempts."""

    def finished(self, result: EvalResult) -> None:
        """Called once for each eval."""


@dataclass(frozen=True)
class Batch:
    """Runs evals and compares their pass rates with the baseline."""

    shell: Shell
    baseline: Baseline
    # None runs each eval as often as its baseline did, or once.
    repeat: int | None = None
    jobs: int = JOBS

    def run(
        self, entries: Sequence[BatchEntry], listener: BatchListener | None = None
    ) -> list[EvalResult]:
        listener = listener or BatchListener()
        results = [self._initial_result(entry) for entry in entries]
        pending: dict[Future[Attempt], int] = {}
        pool = ThreadPoolExecutor(self.jobs, "eval")
        try:
            for index, (entry, result) in enumerate(zip(entries, results, strict=True)):
                if isinstance(entry.run_attempt, Attempt):
                    listener.finished(result)
                    continue
                for _ in range(self._runs(result)):
                    pending[
                        pool.submit(self._attempt, entry.run_attempt, len(pending), result.id)
                    ] = index
            total = len(pending)
            while pending:
                names = [results[index].id for run, index in pending.items() if run.running()]
                listener.running(names, total - len(pending), total)
                for run in wait(pending, _PROGRESS_INTERVAL, FIRST_COMPLETED).done:
                    index = pending.pop(run)
                    attempts = (*results[index].attempts, run.result())
                    results[index] = replace(results[index], attempts=attempts)
                    if index not in pending.values():
                        listener.finished(results[index])
        except (KeyboardInterrupt, BrokenPipeError):
            self.shell.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _initial_result(self, entry: BatchEntry) -> EvalResult:
        if isinstance(entry.run_attempt, Attempt):
            return EvalResult(
                entry.path, entry.title, (entry.run_attempt,), entry.case, entry.scripted
            )
        result = EvalResult(entry.path, entry.title, (), entry.case, entry.scripted)
        # A script does the same every time, so no rate applies to it.
        return result if entry.scripted else replace(result, baseline=self.baseline.get(result.id))

    def _runs(self, result: EvalResult) -> int:
        if result.scripted:
            return 1
        return self.repeat or (result.baseline.runs if result.baseline else 1)

    def _attempt(self, run_attempt: RunAttempt, number: int, name: str) -> Attempt:
        if self.shell.stop.is_set():
            raise Interrupted
        folder = self.shell.folder / f"eval-{number}"
        folder.mkdir()
        log, started = Log(folder), time.monotonic()
        log.secrets = self.shell.log.secrets
        # When a command ends, every process with its task id is killed, so each attempt needs its
        # own id.
        shell = replace(
            self.shell, task_id=f"{self.shell.task_id}-{number}", folder=folder, log=log
        )
        try:
            attempt = run_attempt(shell)
        except CouldNotRun as failure:
            attempt = Attempt.failed_to_run(failure)
        finally:
            self.shell.log.line(f"[{name}]\n{log.text()}")
            remove_tree(folder)
        return replace(
            attempt,
            reason=abridged(log.secrets.mask(attempt.reason), _LONGEST_TRANSCRIPT),
            transcript=abridged(log.text(), _LONGEST_TRANSCRIPT),
            seconds=time.monotonic() - started,
        )


def abridged(text: str, limit: int) -> str:
    """Shorten `text` to about `limit` characters by leaving out its middle."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-limit // 2 :]}"
