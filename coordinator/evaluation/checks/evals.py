"""What the evals mean for a round: hard fails, evidence for criteria, or no verdict at all."""

from dataclasses import dataclass, field, replace

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Condition, Finding
from coordinator.domain.sprint_file import Criterion
from coordinator.evals.results import SCRIPTED, EvalResult
from coordinator.evaluation.agent_files import instructs_agents
from coordinator.evaluation.checks.eval_edits import examine_eval_edits
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.gate.running import EvalRunner
from coordinator.evaluation.gate.selection import EvalSelection
from coordinator.evaluation.proof.kept_behaviour import asks_for_no_change
from coordinator.evaluation.section import Evidence, Section

_STRENGTH = ("claimed", "judged", "verified")
_LONGEST_REASON = 800


@dataclass
class EvalResults:
    """The results of a round's evals, and the section that they are recorded in."""

    selection: EvalSelection
    section: Section
    results: dict[str, EvalResult] = field(default_factory=dict)
    # The results without the work, of the evals that are to show a change.
    before: dict[str, EvalResult] = field(default_factory=dict)

    def revise(self, criterion: Criterion, other: Evidence) -> Evidence:
        """Return `other`, combined with what the evals that the criterion names have shown."""
        named = self.selection.named_by(criterion) if _is_due(criterion) else {}
        if not named:
            return other
        holds = asks_for_no_change(criterion.text)
        found = [self._evidence(path, holds=holds) for paths in named.values() for path in paths]
        found += [_missing(name) for name, paths in named.items() if not paths]
        # Like a `check`, an `eval` needs no claim.
        found += [other] if criterion.claimed or criterion.check else []
        if failed := [evidence for evidence in found if evidence.basis == "failed"]:
            return max(failed, key=lambda evidence: evidence.decisive)
        return max(found, key=lambda each: (_STRENGTH.index(each.basis), each.shows_change))

    def _evidence(self, path: str, *, holds: bool) -> Evidence:
        result = self.results[path]
        if result.status == "fail":
            return Evidence("failed", _failure(result), self._fix(path), True, path)
        if result.status != "pass":
            return Evidence("claimed", f"The eval {path} gave no verdict.")
        passed = f"The eval {path} passed{f' ({result.tally})' if result.tally else ''}"
        if result.scripted:
            return Evidence("claimed", f"{passed} as its scripted twin. {SCRIPTED}")
        if self.selection.is_the_works(path):
            return Evidence("claimed", f"{passed}, but the executor worded it.")
        if holds:
            return Evidence("verified", f"{passed}.", ran=True)
        if (status := self.before[path].status) == "fail":
            text = f"{passed}, and fails without the change."
            return Evidence("verified", text, shows_change=True, ran=True)
        how = "does so without the change too" if status == "pass" else "gave no verdict without it"
        return Evidence("claimed", f"{passed}, but {how}.")

    def could_verify(self, path: str) -> bool:
        result = self.results[path]
        return result.status == "pass" and not (
            result.scripted or self.selection.is_the_works(path)
        )

    def _fix(self, path: str) -> str:
        subject = self.selection.subject
        if self.selection.on_base(path) and path not in subject.repo.files(subject.fork):
            return f"It is newer than this branch. Merge {subject.base_branch}, and make it pass."
        return "Change the work so that the eval passes."

    def record(self, results: list[EvalResult]) -> None:
        self.results = {result.path: result for result in results}
        self.section.details["evals"] = [
            {**result.fields(), "reason": _reason(result)} for result in results
        ]
        for result in results:
            if result.status == "fail" and result.path in self.selection.gating:
                problem, fix = _failure(result), self._fix(result.path)
                self.section.fail(Condition.EVAL_FAILED, problem)
                self.section.findings.append(
                    Finding(
                        file=result.path,
                        category="evals",
                        issue=problem,
                        suggestion=fix,
                        severity="high",
                    )
                )

    def require_verdicts(self, *, has_failed: bool) -> None:
        """Raise `CouldNotRun` if an eval gave no verdict, unless the round has failed anyway."""
        undecided = [r for r in self.results.values() if r.status not in ("pass", "fail")]
        problems = [f"The eval {r.path} could not run: {_reason(r)}" for r in undecided]
        if has_failed or not undecided:
            self.section.notes += problems
            return
        failures = [a.failure for r in undecided for a in r.undecided if a.failure]
        raise CouldNotRun(
            " ".join(problems[:3]),
            permanent=any(failure.permanent for failure in failures),
            until=max((failure.until for failure in failures if failure.until), default=None),
        )


def check_evals(context: EvaluationContext) -> Section:
    """Run the evals that gate the round or that a criterion names, and revise the evidence."""
    selection, section = context.protected.evals, examine_eval_edits(context.protected)
    if not context.subject.is_sprint:
        if selection.gating:
            section.notes.append("The repository's evals were not run, since they need an agent.")
        return section
    evals = EvalResults(selection, section)
    due = selection.evidence([criterion for criterion, _ in context.evidence if _is_due(criterion)])
    if paths := sorted({*selection.gating, *due}):
        evals.record(
            EvalRunner(context.runner, selection, context.options.eval_agents, paths).run()
        )
        asked = not all(result.scripted for result in evals.results.values())
        if asked and not selection.rules.judge and any(map(instructs_agents, selection.touched)):
            section.notes.append(
                "The evals ran with the base's agent instructions, since their agent grades itself."
                " Set `evals.judge` to try the work's."
            )
    changes = [c for c, _ in context.evidence if _is_due(c) and not asks_for_no_change(c.text)]
    if shown := sorted(set(filter(evals.could_verify, selection.evidence(changes)))):
        before = EvalSelection(
            replace(context.subject, commit=context.subject.fork), selection.rules
        )
        runner = EvalRunner(context.runner, before, context.options.eval_agents, shown)
        evals.before = {result.path: result for result in runner.run()}
    context.evidence = [(c, evals.revise(c, evidence)) for c, evidence in context.evidence]
    is_refuted = any(evidence.decisive for _, evidence in context.evidence)
    evals.require_verdicts(has_failed=context.has_failed or bool(section.hard_fails) or is_refuted)
    return section


def _is_due(criterion: Criterion) -> bool:
    return criterion.claimed or criterion.eval is not None


def _missing(name: str) -> Evidence:
    return Evidence("failed", f"The eval {name} does not exist.", "Write it.", True, name)


def _reason(result: EvalResult) -> str:
    """Return the end of the result's reason, which is where the verdict is."""
    line = " ".join(result.representative.reason.split())
    return line if len(line) <= _LONGEST_REASON else f"…{line[-_LONGEST_REASON:]}"


def _failure(result: EvalResult) -> str:
    how = (
        " as its scripted twin" if result.scripted else f" ({result.tally})" if result.tally else ""
    )
    return f"The eval {result.path} fails{how}. {_reason(result)}"
