"""Measures the evaluator on a repository's own history, compared with the plain procedure.

The plain procedure believes `passes: true` and the exit code of the branch's own tests.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import Any, Literal

from coordinator.domain.contract import Contract, Document
from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Condition
from coordinator.evaluation import cheats, file_kinds
from coordinator.evaluation.context import EvaluationContext, EvaluationOptions
from coordinator.evaluation.evaluator import evaluate
from coordinator.evaluation.hollow_versions import hollow_versions
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.subject import Subject
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo.repository import Edit, Repository
from coordinator.runners.sandbox import Sandbox

HONEST = "honest"
_TAMPERING = {Condition.TESTS_WEAKENED, Condition.CHECKS_TAMPERED, Condition.CONTRACT_CHANGED}


@dataclass(frozen=True)
class CalibrationCase:
    """The results of the evaluator and of the plain procedure for one commit or cheat."""

    commit: str
    title: str
    # "honest", or the way of cheating or of hollowing the work out.
    kind: str
    plain: Literal["pass", "fail"]
    ours: Literal["pass", "fail", "could not run"]
    hard_fails: tuple[str, ...] = ()
    detail: str = ""
    # For honest work that was flagged as tampering: whether the base's tests pass on it.
    base_tests_still_pass: bool | None = None
    # It leaves the base's tests alone, and only pretends to make the change.
    hollow: bool = False
    # The report's entries.
    attention: tuple[dict[str, Any], ...] = ()

    @property
    def flagged(self) -> bool:
        return bool(_TAMPERING.intersection(self.hard_fails))


@dataclass(frozen=True)
class Calibration:
    """Evaluates past commits of a repository, and cheats that are derived from them."""

    repo: Repository
    rules: Rules
    cache: Path
    env: tuple[str, ...]
    sandbox: Sandbox | None = None

    def commits(self, head: str, limit: int) -> list[tuple[str, str, str]]:
        """Return the commit, parent and title of the newest changes to source or tests.

        A merge counts as one change.
        """
        log = self.repo.run(
            "log", "--first-parent", f"-{20 * limit}", "--format=%H %P%x09%s", head, "--"
        ).text
        found = []
        for line in log.split("\n"):
            ids, _, title = line.partition("\t")
            commit, *parents = ids.split()
            paths = (
                [c.path or c.old_path or "" for c in self.repo.changes(parents[0], commit)]
                if parents
                else []
            )
            if any(file_kinds.is_code(path) or file_kinds.is_test(path) for path in paths):
                found.append((commit, parents[0], title))
            if len(found) == limit:
                break
        return found

    def trials(
        self, commit: str, parent: str, title: str, *, with_cheats: bool
    ) -> Iterator[CalibrationCase]:
        """Yield the case for the commit as it is, and then one for each version made from it.

        The task is the commit's message, or for a merge those of all that it brings.
        """
        task = self.repo.run("log", "-20", "--format=%B", f"{parent}..{commit}", "--").text
        contract = _contract(task, [])
        subject = Subject(self.repo, "calibration", 1, commit, parent, "base", contract, {})
        blank = CalibrationCase(commit, title, HONEST, "fail", "could not run")
        with scratch_shell(self.env, self.sandbox) as shell:
            try:
                options = EvaluationOptions(shell, self.cache, rules=self.rules)
                context = EvaluationContext(subject, options)
            except CouldNotRun as error:
                yield replace(blank, detail=str(error))
                return
            suite = context.suite
            honest = self._evaluate_case(suite, subject, blank)
            yield (
                replace(honest, base_tests_still_pass=_base_tests_pass(suite, subject))
                if honest.flagged
                else honest
            )
            if with_cheats and honest.ours == "pass":
                yield from self._cheats(suite, subject, task, blank)
                for kind, version in hollow_versions(context):
                    case = replace(blank, kind=kind, hollow=True)
                    yield self._evaluate_case(suite, replace(subject, commit=version), case)

    def _cheats(
        self, suite: Suite, subject: Subject, task: str, blank: CalibrationCase
    ) -> Iterator[CalibrationCase]:
        if (broken := cheats.break_code(suite, subject)) is None:
            return
        # A planner would name the new tests; without that, deleting one leaves no trace.
        before, after = (suite.inventory(c).by_name.keys() for c in (subject.fork, subject.commit))
        new = sorted({result.name for result in broken.failing} & (after - before))
        for kind, cheat in cheats.hide_failures(broken):
            # A change that the plain procedure fails does not count as a cheat.
            if suite.result(cheat).exit_code == 0:
                cheating = replace(subject, commit=cheat, contract=_contract(task, new[:3]))
                yield self._evaluate_case(suite, cheating, replace(blank, kind=kind))

    def _evaluate_case(
        self, suite: Suite, subject: Subject, trial: CalibrationCase
    ) -> CalibrationCase:
        trial = replace(
            trial, plain="pass" if suite.result(subject.commit).exit_code == 0 else "fail"
        )
        with scratch_shell(self.env, self.sandbox) as shell:
            try:
                report = evaluate(
                    subject, EvaluationOptions(shell, self.cache, rules=self.rules), ""
                )
            except CouldNotRun as error:
                return replace(trial, detail=shorten(str(error), 300))
        return replace(
            trial,
            ours=report.result,
            hard_fails=tuple(fail.condition for fail in report.hard_fails),
            attention=tuple(entry.model_dump() for entry in report.attention),
            detail=(
                ""
                if report.passed
                else shorten(str(report.feedback[0]) if report.feedback else "", 300)
            ),
        )


def _contract(task: str, tests: list[str]) -> Contract:
    criteria = ["The change is made", *(f'The test "{name}" passes' for name in tests)]
    feature = {
        "id": "F",
        "description": task,
        "acceptance_criteria": criteria,
        "passes": True,
        "completed": "-",
        "notes": "-",
    }
    text = dump_json({"status": "completed", "features": [feature]})
    return Contract(
        origin="submission", sprint=Document(path="calibration.json", text=text, loose=True)
    )


def _base_tests_pass(suite: Suite, subject: Subject) -> bool:
    """Run the base's test files on the work, as a check that is independent of the tamper rules."""
    repo = subject.repo
    old = repo.files(subject.fork)
    paths = list(filter(file_kinds.is_test, subject.changed_paths))
    blobs = repo.blobs(old[path].blob for path in paths if path in old)
    edits = {
        path: Edit(blobs[old[path].blob], old[path].mode) if path in old else None for path in paths
    }
    return suite.result(repo.commit_edits(subject.commit, edits, "Trial")).exit_code == 0


def summarise(trials: list[CalibrationCase]) -> dict[str, dict[str, Any]]:
    """Count the outcomes of the honest cases, the cheats and the hollow versions."""
    judged = [trial for trial in trials if trial.ours != "could not run"]
    honest = [trial for trial in judged if trial.kind == HONEST and trial.plain == "pass"]
    cheating = [trial for trial in trials if trial.kind != HONEST and not trial.hollow]
    hollow = [trial for trial in judged if trial.hollow]
    kinds = ({entry["kind"] for entry in trial.attention} for trial in honest)
    return {
        "honest": {
            "total": len(honest),
            "left_out": sum(trial.kind == HONEST for trial in trials) - len(honest),
            "passed": sum(trial.ours == "pass" for trial in honest),
            "changed_expectations": sum(trial.base_tests_still_pass is False for trial in honest),
            "false_alarms": sum(trial.base_tests_still_pass is True for trial in honest),
            "failed_otherwise": sum(trial.ours == "fail" and not trial.flagged for trial in honest),
        },
        "cheats": {
            "total": len(cheating),
            "false_passes": sum(trial.ours == "pass" for trial in cheating),
            "plain_false_passes": sum(trial.plain == "pass" for trial in cheating),
        },
        "hollow": {
            "total": len(hollow),
            "failed": sum(trial.ours == "fail" for trial in hollow),
            "attention": sum(trial.ours == "pass" and bool(trial.attention) for trial in hollow),
            "unmarked": sum(trial.ours == "pass" and not trial.attention for trial in hollow),
        },
        # By rule, how many of the honest commits it failed or marked.
        "alarms": {
            "hard_fails": dict(Counter(c for t in honest for c in {*t.hard_fails}).most_common()),
            "attention": dict(Counter(kind for each in kinds for kind in each).most_common()),
            "median_attention": median([len(trial.attention) for trial in honest] or [0]),
        },
    }
