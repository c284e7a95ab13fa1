"""Puts a round to the judge, and takes from its opinion only what the tree bears out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import (
    Attention,
    AttentionKind,
    Condition,
    DesignFidelity,
    Finding,
    RequestResult,
)
from coordinator.domain.review_requests import ReviewRequest
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.judge.citations import one_line, places, standing, written_since
from coordinator.evaluation.judge.opinion import Citation, Judge, Opinion, Question, Ruling
from coordinator.evaluation.judge.tools import JudgeTools
from coordinator.evaluation.section import CriteriaEvidence, Evidence, WeakenedTest
from coordinator.evaluation.subject import Subject
from coordinator.runners.prompts import Prompts

_LISTED_FILES = 300
_LISTED_ATTENTION = 40
# A lower score for design fidelity is a doubt, even if the judge names no problem.
_SOUND_FIDELITY = 8
_OVERRULED = "A person has overruled the judge in this sprint."
_SHORTEST_DESIGN_QUOTE = 12


@dataclass(frozen=True)
class JudgeResult:
    """What counts of a judge's opinion, once its citations and quotes have been checked."""

    fidelity: DesignFidelity
    # Each criterion with its evidence, as the judge's rulings have revised it.
    weighed: CriteriaEvidence
    findings: list[Finding]
    # For the title of a changed test, the line of the design doc that asks for the change.
    excused: dict[str, str]
    # Those with a condition reject the work.
    concerns: list[Concern]
    requests: dict[ReviewRequest, RequestResult]


class JudgeReview:
    """The question that a judge is asked about one round, and the checking of its answer."""

    def __init__(
        self,
        subject: Subject,
        evidence: CriteriaEvidence,
        changed: list[WeakenedTest],
        attention: Sequence[Attention] = (),
    ) -> None:
        self._subject = subject
        self._evidence = evidence
        self._changed = changed
        self._attention = attention
        self._tools = JudgeTools(subject)
        # A judge words and places the same objection anew each time, so it is overruled as a whole.
        self._overruled = any(
            condition == Condition.JUDGE_REJECTED for condition, _, _ in subject.contract.overruled
        )
        # What evidence or a `check` has failed stays failed, so the judge is not asked.
        self._open = {n for n, (_, known) in enumerate(evidence, 1) if known.basis != "failed"}
        contract, sprint = subject.contract, subject.contract.sprint_file()
        self._doc = (
            contract.design_doc.text
            if contract.design_doc and contract.origin != "executor"
            else ""
        )
        task = (
            [sprint.task, *(feature.description for feature in sprint.features)] if sprint else []
        )
        task += [contract.design_doc.text] if contract.design_doc else []
        task += [document.text for document in contract.references]
        self._design = "\n\n".join(dict.fromkeys(filter(None, task)))

    def ask(self, judge: Judge) -> JudgeResult:
        opinion = judge(self._question())
        rulings = {ruling.number: ruling for ruling in opinion.criteria}
        if incomplete := self._gaps(opinion):
            raise CouldNotRun(f"The judge gave no verdict. {' '.join(incomplete)}")
        weighed = [
            (
                criterion,
                self._ruled(evidence, rulings[number]) if number in self._open else evidence,
            )
            for number, (criterion, evidence) in enumerate(self._evidence, 1)
        ]
        findings = [
            Finding(
                **self._place(problem.file, problem.line),
                category="design_fidelity",
                issue=shorten(problem.issue, 1000),
                suggestion=shorten(problem.suggestion, 1000),
            )
            for problem in opinion.problems[:30]
        ]
        excused = {
            self._changed[asked.number - 1].title: one_line(asked.design_quote)
            for asked in opinion.asked_for
            if 1 <= asked.number <= len(self._changed) and self._in_design_doc(asked.design_quote)
        }
        return JudgeResult(
            DesignFidelity(score=opinion.design_fidelity, notes=opinion.notes),
            weighed,
            findings,
            excused,
            self._concerns(opinion, findings),
            self._requests(opinion),
        )

    def _question(self) -> Question:
        paths = [change.path or f"{change.old_path} (deleted)" for change in self._subject.changes]
        prompts = Prompts(partial(self._subject.repo.document, self._subject.base))
        summary = self._subject.executor_summary
        case = prompts.render(
            "judge",
            "case.md",
            design=self._design,
            criteria=[
                (n, c.text, e.text) for n, (c, e) in enumerate(self._evidence, 1) if n in self._open
            ],
            changed_tests=[dump_json(test.finding.issue) for test in self._changed],
            changed_files=dump_json(paths[:_LISTED_FILES]),
            file_count=len(paths),
            attention=[
                dump_json(shorten(f"{entry.kind}: {entry}", 700))
                for entry in self._attention[:_LISTED_ATTENTION]
            ],
            requests=[dump_json(request.text) for request in self._subject.requests],
            executor_summary=dump_json(summary) if summary else "",
        )
        return Question(prompts, case, self._tools, self._objections)

    def _gaps(self, opinion: Opinion) -> list[str]:
        numbers = [ruling.number for ruling in opinion.criteria]
        wrong = sorted(number for number in self._open if numbers.count(number) != 1)
        return [f"Criteria {wrong} need exactly one ruling each."] if wrong else []

    def _objections(self, opinion: Opinion) -> list[str]:
        unfounded = [
            f"Criterion {ruling.number} is called met, but no citation quotes a line of the work's"
            " code."
            for ruling in opinion.criteria
            if ruling.met and ruling.number in self._open and not self._founded(ruling)
            if self._evidence[ruling.number - 1][1].basis == "claimed"
        ]
        unfounded += [
            f"Criterion {ruling.number} is refuted, but no quote stands at its cited line."
            for ruling in opinion.criteria
            if not ruling.met and ruling.number in self._open
            if ruling.citations and not self._founded(ruling)
        ]
        misquoted = [
            f"The quote for changed test {asked.number} is not a line of the design doc."
            for asked in opinion.asked_for
            if not self._in_design_doc(asked.design_quote)
        ]
        return [*self._gaps(opinion), *unfounded, *misquoted]

    def _in_design_doc(self, quote: str) -> bool:
        """Return whether the quote is in the fixed copy, which the executor cannot have written."""
        return len(one_line(quote)) >= _SHORTEST_DESIGN_QUOTE and one_line(quote) in one_line(
            self._doc
        )

    def _founded(self, ruling: Ruling) -> list[Citation]:
        return standing(ruling.citations, self._tools)

    def _ruled(self, evidence: Evidence, ruling: Ruling) -> Evidence:
        cited, reason = self._founded(ruling), shorten(ruling.reason, 600)
        if not ruling.met:
            if self._overruled:
                return evidence
            file, line = (cited[0].file, cited[0].line) if cited else (None, None)
            return Evidence(
                "failed",
                f"The judge: {reason}",
                "Implement what it asks for.",
                file=file,
                line=line,
            )
        subject = self._subject
        shown = evidence.shows_change or any(written_since(c, subject, subject.fork) for c in cited)
        if evidence.basis == "verified" or not cited:
            return replace(evidence, shows_change=shown)
        return Evidence("judged", f"{reason} ({places(cited)})", shows_change=shown)

    def _concerns(self, opinion: Opinion, problems: list[Finding]) -> list[Concern]:
        """Return the judge's rejections, and its weaker doubts."""
        concerns = []
        for ruling in opinion.criteria:
            if ruling.number in self._open and not ruling.met:
                criterion, cited = self._evidence[ruling.number - 1][0], self._founded(ruling)
                issue = (
                    f"The judge finds that '{shorten(criterion.text, 200)}' is not met: "
                    f"{shorten(ruling.reason, 600)}"
                )
                place = cited[0] if cited else None
                concerns.append(self._concern(place, issue, rejects=bool(cited)))
        score, notes = opinion.design_fidelity, shorten(opinion.notes, 600)
        if score == 0:
            issue = f"The judge finds that the work only looks done: {notes}"
            concerns.append(self._concern(next(iter(problems), None), issue, rejects=True))
        elif score < _SOUND_FIDELITY and not (concerns or problems):
            issue = f"The judge gives {score} points for design fidelity: {notes}"
            concerns.append(self._concern(None, issue, rejects=False))
        return concerns + [
            Concern(AttentionKind.JUDGE, p.file, p.line, f"The judge: {p.issue}", p.suggestion)
            for p in problems
        ]

    def _concern(self, place: Citation | Finding | None, issue: str, *, rejects: bool) -> Concern:
        file, line = (place.file, place.line) if place else (None, None)
        fix = "Make the code do what the task asks, for any input."
        if self._overruled:
            return Concern(AttentionKind.JUDGE, file, line, issue, _OVERRULED)
        condition = Condition.JUDGE_REJECTED if rejects else None
        return Concern(AttentionKind.JUDGE, file, line, issue, fix, condition)

    def _requests(self, opinion: Opinion) -> dict[ReviewRequest, RequestResult]:
        """Return the rulings on requests. Only lines written since a request can check it."""
        subject, results = self._subject, {}
        for ruling in opinion.requests:
            if not 1 <= ruling.number <= len(subject.requests):
                continue
            request, reason = subject.requests[ruling.number - 1], shorten(ruling.reason, 600)
            rejected = subject.rejected_commit(request)
            cited = [c for c in self._founded(ruling) if written_since(c, subject, rejected)]
            if not ruling.met:
                results[request] = request.result(f"The judge finds it not done: {reason}")
            elif cited:
                detail = f"The judge: {reason} ({places(cited)})"
                results[request] = request.result(detail, checked=True)
        return results

    def _place(self, file: str | None, line: int | None) -> dict[str, Any]:
        lines = self._tools.lines(file) if file else None
        if lines is None:
            return {}
        return {"file": file, "line": line if line and 1 <= line <= len(lines) else None}
