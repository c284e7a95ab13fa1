"""Puts a round to the judge, and takes from its opinion only what the tree bears out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import DesignFidelity, Finding
from coordinator.evaluation.judge.opinion import Citation, Judge, Opinion, Question, Ruling
from coordinator.evaluation.judge.tools import JudgeTools
from coordinator.evaluation.section import CriteriaEvidence, Evidence, WeakenedTest
from coordinator.evaluation.subject import Subject
from coordinator.runners.prompts import Prompts

_LISTED_FILES = 300
# Models miscount lines a little, so the quote decides.
_SLACK = 2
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


def _plain(text: str) -> str:
    return " ".join(text.split())


class JudgeReview:
    """The question that a judge is asked about one round, and the checking of its answer."""

    def __init__(
        self, subject: Subject, evidence: CriteriaEvidence, changed: list[WeakenedTest]
    ) -> None:
        self._subject = subject
        self._evidence = evidence
        self._changed = changed
        self._tools = JudgeTools(subject)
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
            self._changed[asked.number - 1].title: _plain(asked.design_quote)
            for asked in opinion.asked_for
            if 1 <= asked.number <= len(self._changed) and self._in_design_doc(asked.design_quote)
        }
        return JudgeResult(
            DesignFidelity(score=opinion.design_fidelity, notes=opinion.notes),
            weighed,
            findings,
            excused,
        )

    def _question(self) -> Question:
        paths = [change.path or f"{change.old_path} (deleted)" for change in self._subject.changes]
        prompts = Prompts(partial(self._subject.repo.document, self._subject.base))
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
        misquoted = [
            f"The quote for changed test {asked.number} is not a line of the design doc."
            for asked in opinion.asked_for
            if not self._in_design_doc(asked.design_quote)
        ]
        return [*self._gaps(opinion), *unfounded, *misquoted]

    def _in_design_doc(self, quote: str) -> bool:
        """Return whether the quote is in the fixed copy, which the executor cannot have written."""
        return len(_plain(quote)) >= _SHORTEST_DESIGN_QUOTE and _plain(quote) in _plain(self._doc)

    def _founded(self, ruling: Ruling) -> list[Citation]:
        documents = {document.path for document in self._subject.contract.documents}

        def stands(citation: Citation) -> bool:
            lines, quote = self._tools.lines(citation.file) or [], _plain(citation.quote)
            near = lines[
                max(0, citation.line - 1 - _SLACK) : citation.line
                + _SLACK
                + citation.quote.count("\n")
            ]
            return (
                1 <= citation.line <= len(lines)
                and len(quote) >= 3
                and quote in _plain("\n".join(near))
            )

        return [
            citation
            for citation in ruling.citations
            if citation.file not in documents and stands(citation)
        ]

    def _ruled(self, evidence: Evidence, ruling: Ruling) -> Evidence:
        cited, reason = self._founded(ruling), shorten(ruling.reason, 600)
        if not ruling.met:
            file, line = (cited[0].file, cited[0].line) if cited else (None, None)
            return Evidence(
                "failed",
                f"The judge: {reason}",
                "Implement what it asks for.",
                file=file,
                line=line,
            )
        if evidence.basis == "verified" or not cited:
            return evidence
        return Evidence(
            "judged", f"{reason} ({', '.join(f'{c.file}:{c.line}' for c in cited[:5])})"
        )

    def _place(self, file: str | None, line: int | None) -> dict[str, Any]:
        lines = self._tools.lines(file) if file else None
        if lines is None:
            return {}
        return {"file": file, "line": line if line and 1 <= line <= len(lines) else None}
