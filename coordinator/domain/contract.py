"""What a sprint must deliver, fixed before the executor starts, and the progress read back."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Literal

from coordinator.domain import markdown
from coordinator.domain.acceptance import AcceptanceFile, DisputedTest
from coordinator.domain.documents import parse_object
from coordinator.domain.globs import matcher
from coordinator.domain.report import Value
from coordinator.domain.sprint_file import Criterion, SprintFile, read_sprint_file
from coordinator.domain.task_files import checklist, requirements
from coordinator.domain.task_files.blocks import title_of
from coordinator.domain.task_files.interface import TaskFile, TaskFormat, TaskList
from coordinator.domain.task_files.registry import FORMATS

__all__ = ["Contract", "Document", "Paper", "Progress", "checklist_criteria"]

# The text of the executor's copy of each document that git does not carry, by its path.
Progress = dict[str, str]
_MOST_DISPUTED = 10


class Document(Value):
    """A sprint file, design doc or plan, as it was when the contract was fixed."""

    path: str
    text: str
    # The base branch lacks this text, so the file travels beside git and is not committed.
    loose: bool = False


# The released name, which users' eval suites import.
Paper = Document


class Contract(Value):
    """The snapshot of a sprint's documents, against which its work is judged."""

    origin: Literal["submission", "base", "executor"]
    sprint: Document | None = None
    design_doc: Document | None = None
    plan: Document | None = None
    warnings: tuple[str, ...] = ()
    # Globs that a person added with `retry --allow-test-change`.
    granted: tuple[str, ...] = ()
    # The category, file and function of each finding that a person has overruled.
    overruled: tuple[tuple[str, str | None, str | None], ...] = ()
    # The format of the document that states the criteria, and the tag that is read in it. With no
    # format, that is a sprint file, or a design doc in which only `[ ]` and `[x]` count. Contracts
    # that were stored before there were formats have none, and so keep their criteria.
    task_format: str | None = None
    task_tag: str | None = None
    # The plan is the tool's task list, and its boxes claim the criteria.
    progress_in_plan: bool = False
    # The tool's other documents about the work. They state no criteria.
    references: tuple[Document, ...] = ()
    # The tests that a planner wrote before the work.
    acceptance: tuple[AcceptanceFile, ...] = ()

    @property
    def allowed_test_changes(self) -> tuple[str, ...]:
        """The globs of the tests that may change.

        Those in the sprint file are ignored if the executor wrote that file.
        """
        sprint = self.sprint_file() if self.origin != "executor" else None
        return (*(sprint.allowed_test_changes if sprint else ()), *self.granted)

    @property
    def documents(self) -> list[Document]:
        return [d for d in (self.sprint, self.design_doc, self.plan, *self.references) if d]

    @property
    def _format(self) -> TaskFormat | None:
        return FORMATS[self.task_format] if self.task_format else None

    @property
    def has_foreign_sprint(self) -> bool:
        """Whether `sprint` is another tool's file, which has none of our fields for progress."""
        return bool(self._format and self._format.is_json)

    @property
    def needs_doc_status(self) -> bool:
        """Whether there is a design doc that should have a status line."""
        is_a_tools = self._format and not (self._format.is_json or self._format.needs_status)
        return bool(self.design_doc and not is_a_tools)

    @property
    def progress_instructions(self) -> str:
        """How the executor records progress in a task file. Empty for a sprint file."""
        document = self.criteria_document
        if not (self._format and document):
            return ""
        if self.progress_in_plan and self.plan:
            return (
                f"{checklist.TICK.format(path=self.plan.path)} {requirements.THROUGH_TASKS} "
                f"Leave {document.path} as it is, and move neither file."
            )
        return self._format.instructions.format(path=document.path, tag=self.task_tag)

    @property
    def how_to_claim(self) -> str:
        """What the executor does to claim one criterion, as the end of a sentence."""
        if self.progress_in_plan and self.plan:
            return f"tick the tasks that cite it in {self.plan.path}, or all of them if none does"
        if self._format:
            return self._format.how_to_claim
        is_sprint = self.criteria_document is self.sprint
        return 'set its `"passes": true`' if is_sprint else "tick its box"

    @property
    def document_paths(self) -> set[str]:
        return {document.path for document in self.documents}

    def loose_documents(self) -> dict[str, object]:
        """Return the documents that git does not carry, as fields of a message to the executor."""
        documents = {"design_doc_text": self.design_doc, "sprint_plan_text": self.plan}
        fields: dict[str, object] = {
            k: document.text for k, document in documents.items() if document and document.loose
        }
        if self.sprint and self.sprint.loose:
            fields["sprint"] = parse_object(self.sprint.text, self.sprint.path)
        if loose := {each.path: each.text for each in self.references if each.loose}:
            fields["reference_texts"] = loose
        if self.acceptance:
            fields["acceptance_tests"] = {file.path: file.text for file in self.acceptance}
        return fields

    def task(self) -> str:
        """Return the sprint's description, the design doc's title, or the features' titles."""
        file = self.sprint_file()
        if file and file.description:
            return file.description
        if title := self._design_doc_title():
            return title
        # A feature with no title has its id for one, which says nothing of what was done.
        titled = [each for each in (file.features if file else ()) if each.title != each.id]
        if titled:
            return "; ".join(feature.title for feature in titled)
        return "; ".join(criterion.text for criterion in self.criteria())

    def _design_doc_title(self) -> str:
        if not (doc := self.design_doc):
            return ""
        if self._format and not self._format.is_json:
            return self._format.task(TaskFile(PurePosixPath(doc.path), doc.text))
        return title_of(doc.text)

    def releases(self, path: str) -> bool:
        """Return whether a person lets the work change this acceptance file. No plan can."""
        return matcher(self.granted)(path)

    def disputed_tests(self, reason: str) -> tuple[DisputedTest, ...]:
        """Return the acceptance tests that a dispute names, or else those of a file in it."""
        tests = [test for file in self.acceptance for test in file.tests]
        named = [test for test in tests if _has_name(reason, test.name)]
        return tuple(
            DisputedTest(
                **dict(test),
                criteria=tuple(
                    c.text
                    for c in self.criteria()
                    if test.name in c.tests or _has_name(c.text, test.name)
                ),
            )
            for test in (named or [test for test in tests if test.file in reason])[:_MOST_DISPUTED]
        )

    def sprint_file(self) -> SprintFile | None:
        return self.read_sprint(self.sprint.text) if self.sprint else None

    def read_sprint(self, text: str) -> SprintFile:
        """Read a copy of the sprint file, in the format that the contract has fixed."""
        assert self.sprint
        file = read_sprint_file(text, self.sprint.path)
        if not (self.has_foreign_sprint and (stated := self.task_list(text))):
            return file
        return replace(
            file,
            features=stated.features,
            criteria=stated.criteria,
            uncounted=stated.uncounted,
            warnings=(),
        )

    def task_list(self, text: str | None = None) -> TaskList | None:
        """Read the task file, or a copy of it. Returns None if the contract has no format."""
        document = self.sprint if self.has_foreign_sprint else self.design_doc
        if not (self._format and document):
            return None
        text = document.text if text is None else text
        return self._format.read(TaskFile(PurePosixPath(document.path), text, self.task_tag))

    def criteria(self) -> tuple[Criterion, ...]:
        """Return the criteria of the sprint file, or else those of the design doc's checklist."""
        sprint = self.sprint_file()
        if sprint and (sprint.criteria or self.has_foreign_sprint):
            return sprint.criteria
        if stated := self.task_list():
            return stated.criteria
        return checklist_criteria(self.design_doc.text) if self.design_doc else ()

    def no_criteria(self) -> str:
        """Return the error message for a contract that has no criteria."""
        paths = " or ".join(
            document.path for document in (self.sprint, self.design_doc) if document
        )
        fix = "List `features` with `acceptance_criteria`, or give the design doc a checklist."
        if self.design_doc and not self.sprint:
            fix += " Or have them written for you: `ailang sprint plan FILE`."
        if self.has_foreign_sprint:
            fix = " ".join(["Add a task, or reopen one.", *self.warnings])
        return f"There are no acceptance criteria in {paths}, so there is nothing to judge. {fix}"

    def dropped(self, sprint: SprintFile | None, design_doc: str | None) -> list[Criterion]:
        """Return the fixed criteria that the executor's copies have lost or altered."""
        current = {(_key(c)[1], c.check, c.eval) for c in self._current(sprint, design_doc)}
        return [c for c in self.criteria() if (_key(c)[1], c.check, c.eval) not in current]

    @property
    def criteria_document(self) -> Document | None:
        """The document that states the criteria."""
        if self._format:
            return self.sprint if self._format.is_json else self.design_doc
        sprint = self.sprint_file()
        return self.sprint if sprint and sprint.criteria else self.design_doc

    def _current(self, sprint: SprintFile | None, design_doc: str | None) -> tuple[Criterion, ...]:
        if self.criteria_document is self.sprint:
            return (*sprint.criteria, *sprint.uncounted) if sprint else ()
        if copy := self.task_list(design_doc or ""):
            return (*copy.criteria, *copy.uncounted)
        return checklist_criteria(design_doc or "")

    def claims(
        self, sprint: SprintFile | None, design_doc: str | None, plan: str | None = None
    ) -> list[Criterion]:
        """Return the fixed criteria, each claimed or not as the executor's copies now say."""
        features = sprint.features if sprint and self.criteria_document is self.sprint else ()
        done = {feature.id for feature in features if feature.done}
        current = _by_key(self._current(sprint, design_doc))
        claimed_now = {key: criterion.claimed for key, criterion in current.items()}
        stated = self.task_list() if self.progress_in_plan else None
        if stated and self._format and self.plan:
            through_tasks = requirements.claimed_through_tasks(
                stated, self._format.cited, self.plan.text, plan or ""
            )
            for key, each in _by_key(through_tasks).items():
                claimed_now[key] = each.claimed or claimed_now.get(key, False)
        return [
            replace(criterion, claimed=claimed_now.get(key, criterion.feature_id in done))
            for key, criterion in _by_key(self.criteria()).items()
        ]

    def claims_at_start(self) -> list[Criterion]:
        """Return the criteria, each claimed or not as the fixed documents say."""
        if not self.progress_in_plan:
            return list(self.criteria())
        doc, plan = (each.text if each else None for each in (self.design_doc, self.plan))
        return self.claims(None, doc, plan)

    # The released names, which users' prompt templates can read.

    @property
    def papers(self) -> list[Document]:
        return self.documents

    @property
    def stating(self) -> Document | None:
        return self.criteria_document

    def loose_papers(self) -> dict[str, object]:
        return self.loose_documents()


def checklist_criteria(design_doc: str) -> tuple[Criterion, ...]:
    """Return a criterion for each checkbox in a design doc."""
    return tuple(
        Criterion(box.section, box.text, box.ticked) for box in markdown.checklist(design_doc)
    )


def _has_name(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w/]){re.escape(name)}(?!\w|\.\w)", text))


def _by_key(criteria: Sequence[Criterion]) -> dict[Hashable, Criterion]:
    """Return the criteria in order, each under its identity and its place among equal ones."""
    return dict(zip(requirements.numbered(map(_key, criteria)), criteria, strict=True))


def _key(criterion: Criterion) -> tuple[str, ...]:
    """Return a criterion's identity, without the ticks and emphasis that an executor adds."""
    return tuple(
        " ".join(re.findall(r"\w+", text.casefold()))
        for text in (criterion.feature_id, criterion.text)
    )
