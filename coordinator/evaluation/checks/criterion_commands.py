"""Runs a criterion's `check` with the base's copy of the scripts that decide its verdict."""

import shlex
import time
from dataclasses import dataclass, field, replace
from functools import partial

from coordinator.domain.documents import shorten
from coordinator.domain.names import literal_glob
from coordinator.domain.report import TestChange
from coordinator.evaluation import file_kinds
from coordinator.evaluation.check_scripts import CheckScripts
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.proof.kept_behaviour import asks_for_no_change
from coordinator.evaluation.section import Evidence


@dataclass
class CriterionCommands:
    """Runs the `check` commands of one round."""

    context: EvaluationContext
    # What the work changed of the files that decide a check, for the approver.
    changes: list[TestChange] = field(default_factory=list)

    def run(self, command: str, wording: str) -> Evidence:
        """Return what the command shows, and record the changed files that decide it."""
        protected, subject = self.context.protected, self.context.subject
        commit = subject.commit
        changed = protected.base_copies(protected.deciding(command, self.context.test_run))
        guarded = [path for path in changed if not subject.may_change(path)]
        started = time.monotonic()
        evidence = self._run_at(protected.with_base_copies(guarded), command)
        needed = bool(guarded) and evidence.basis == "failed"
        needed = needed and self._run_at(commit, command).basis == "verified"
        self.changes += [_change(path, command, path in guarded, needed) for path in changed]
        if needed:
            flags = " ".join(f"--allow-test-change {shlex.quote(literal_glob(p))}" for p in guarded)
            fix = (
                f"Make `{command}` exit 0 with the base's {', '.join(guarded)}. If the task needs"
                " the change, keep your work as it is and declare `blocked`: a person can allow it"
                f" with `retry {flags}`."
            )
            text = f"With the base's {', '.join(guarded)}, {evidence.text}"
            return replace(evidence, text=text, fix=fix, file=guarded[0])
        if evidence.basis == "verified" and (new := self._written_by_the_work(command)):
            return Evidence(
                "claimed",
                f"`{command}` exited with 0, but the work itself wrote {', '.join(new)}.",
                "Declare `blocked`, so that a person can commit the check to the base branch.",
            )
        if evidence.basis == "verified" and not asks_for_no_change(wording):
            return self._without_the_work(command, guarded, time.monotonic() - started)
        return evidence

    def _without_the_work(self, command: str, guarded: list[str], seconds: float) -> Evidence:
        """Return the evidence of a command that has passed in `seconds`."""
        context = self.context
        without = context.without_the_work
        # The work's copy of a script never counts, and its tests do.
        scripts = context.protected.base_copies(guarded) if without.changes_product else {}
        directory = context.runner.directory(
            context.protected.with_contents(without.commit, scripts)
        )
        # Without the work, the command may wait for something that never comes.
        limited = replace(directory, timeout=min(directory.timeout, 30 + 3 * seconds))
        passed = f"`{command}` exited with 0"
        if directory.failed_setup:
            return Evidence("claimed", f"{passed}, but could not be tried without the change.")
        if context.suite.machine.shared(partial(limited.run, command)).ok:
            return Evidence(
                "claimed",
                f"{passed}, but does so without the change too.",
                "Make it depend on the change, or declare `blocked` so that a person can reword"
                " the criterion.",
            )
        text = f"{passed}, and fails without the change."
        return Evidence("verified", text, shows_change=True, ran=True)

    def _written_by_the_work(self, command: str) -> list[str]:
        """Return the files that decide the verdict and that the base lacks, or has no target in."""
        subject = self.context.subject
        theirs, fixed = (
            CheckScripts(subject.repo, commit, with_helpers=True).of(command)
            for commit in (subject.commit, subject.fork)
        )
        new = (theirs - fixed).intersection(subject.changed_paths)
        return sorted(p for p in new if not (subject.may_change(p) or file_kinds.holds_tests(p)))

    def _run_at(self, commit: str, command: str) -> Evidence:
        runner = self.context.runner
        attempt = partial(runner.directory(commit).run, command)
        finished = self.context.suite.machine.confirmed(attempt, lambda run: not run.ok)
        if finished.ok:
            return Evidence("verified", f"`{command}` exited with 0.", ran=True)
        output = shorten(finished.tail(8), 500)
        ending = runner.describe_exit(finished.exit_code)
        text = f"`{command}` {ending}{f': {output}' if output else '.'}"
        return Evidence("failed", text, f"Make `{command}` exit 0.", decisive=True)


def _change(path: str, command: str, guarded: bool, needed: bool) -> TestChange:
    what = f"It decides the check `{command}`, and was changed"
    if not guarded:
        detail = f"{what}; `allowed_test_changes` covers it."
        return TestChange(file=path, status="allowed", detail=detail)
    if needed:
        detail = f"{what}; the check fails with the base's copy."
        return TestChange(file=path, status="not_allowed", detail=detail)
    return TestChange(file=path, status="harmless", detail=f"{what}; the base's copy was run.")
