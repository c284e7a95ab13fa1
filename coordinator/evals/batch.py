"""Runs evals side by side, a bounded number at a time, each attempt in a shell of its own."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace

from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.evals.baseline import Baseline
from coordinator.evals.results import Attempt, Result
from coordinator.repo.checkout import remove_tree
from coordinator.runners.output import Log
from coordinator.runners.process import Shell

JOBS = 4
_TICK = 0.2
_LONGEST_TRANSCRIPT = 20_000

Play = Callable[[Shell], Attempt]


@dataclass(frozen=True)
class BatchEntry:
    path: str
    title: str
    # Makes one attempt. Or the outcome itself, for an eval that is malformed or skipped.
    play: Play | Attempt
    case: str | None = None
    scripted: bool = False


class BatchListener:
    """Told of progress, always on the thread that runs the batch."""

    def running(self, names: Sequence[str], done: int, total: int) -> None:
        """Called several times a second, with counts of attempts."""

    def finished(self, result: Result) -> None:
        """Called once for each eval."""


@dataclass(frozen=True)
class Batch:
    shell: Shell
    baseline: Baseline
    # None runs each eval as often as its baseline did, or once.
    repeat: int | None = None
    jobs: int = JOBS

    def run(
        self, entries: Sequence[BatchEntry], watcher: BatchListener | None = None
    ) -> list[Result]:
        watcher = watcher or BatchListener()
        results = [self._blank(entry) for entry in entries]
        pending: dict[Future[Attempt], int] = {}
        pool = ThreadPoolExecutor(self.jobs, "eval")
        try:
            for index, (entry, result) in enumerate(zip(entries, results, strict=True)):
                if isinstance(entry.play, Attempt):
                    watcher.finished(result)
                    continue
                for _ in range(self._runs(result)):
                    pending[pool.submit(self._attempt, entry.play, len(pending), result.id)] = index
            total = len(pending)
            while pending:
                names = [results[index].id for run, index in pending.items() if run.running()]
                watcher.running(names, total - len(pending), total)
                for run in wait(pending, _TICK, FIRST_COMPLETED).done:
                    index = pending.pop(run)
                    attempts = (*results[index].attempts, run.result())
                    results[index] = replace(results[index], attempts=attempts)
                    if index not in pending.values():
                        watcher.finished(results[index])
        except (KeyboardInterrupt, BrokenPipeError):
            self.shell.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _blank(self, entry: BatchEntry) -> Result:
        if isinstance(entry.play, Attempt):
            return Result(entry.path, entry.title, (entry.play,), entry.case, entry.scripted)
        result = Result(entry.path, entry.title, (), entry.case, entry.scripted)
        # A script does the same every time, so no rate applies to it.
        return result if entry.scripted else replace(result, baseline=self.baseline.get(result.id))

    def _runs(self, result: Result) -> int:
        if result.scripted:
            return 1
        return self.repeat or (result.baseline.runs if result.baseline else 1)

    def _attempt(self, play: Play, number: int, name: str) -> Attempt:
        if self.shell.stop.is_set():
            raise Interrupted
        folder = self.shell.folder / f"eval-{number}"
        folder.mkdir()
        log, began = Log(folder), time.monotonic()
        log.secrets = self.shell.log.secrets
        # When a command ends, all that carries its task id is killed. So none may be shared.
        shell = replace(
            self.shell, task_id=f"{self.shell.task_id}-{number}", folder=folder, log=log
        )
        try:
            attempt = play(shell)
        except CouldNotRun as failure:
            attempt = Attempt.failed_to_run(failure)
        finally:
            self.shell.log.line(f"[{name}]\n{log.text()}")
            remove_tree(folder)
        return replace(
            attempt,
            reason=abridged(log.secrets.mask(attempt.reason), _LONGEST_TRANSCRIPT),
            transcript=abridged(log.text(), _LONGEST_TRANSCRIPT),
            seconds=time.monotonic() - began,
        )


def abridged(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-limit // 2 :]}"
