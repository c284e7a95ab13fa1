"""What a sprint must deliver, fixed before the executor starts, and the progress read back."""

import re
from dataclasses import replace
from typing import Literal

from coordinator.domain import markdown
from coordinator.domain.documents import parse_object
from coordinator.domain.report import Value
from coordinator.domain.sprint_file import Criterion, SprintFile, read_sprint_file

__all__ = ["Contract", "Document", "Paper", "Progress", "checklist_criteria"]

# The text of the executor's copy of each document that git does not carry, by its path.
Progress = dict[str, str]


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

    @property
    def allowed_test_changes(self) -> tuple[str, ...]:
        """The globs of the tests that may change.

        Those in the sprint file are ignored if the executor wrote that file.
        """
        sprint = self.sprint_file() if self.origin != "executor" else None
        return (*(sprint.allowed_test_changes if sprint else ()), *self.granted)

    @property
    def documents(self) -> list[Document]:
        return [document for document in (self.sprint, self.design_doc, self.plan) if document]

    def loose_documents(self) -> dict[str, object]:
        """Return the documents that git does not carry, as fields of a message to the executor."""
        documents = {"design_doc_text": self.design_doc, "sprint_plan_text": self.plan}
        fields: dict[str, object] = {
            k: document.text for k, document in documents.items() if document and document.loose
        }
        if self.sprint and self.sprint.loose:
            fields["sprint"] = parse_object(self.sprint.text, self.sprint.path)
        return fields

    def sprint_file(self) -> SprintFile | None:
        return read_sprint_file(self.sprint.text, self.sprint.path) if self.sprint else None

    def criteria(self) -> tuple[Criterion, ...]:
        """Return the criteria of the sprint file, or else those of the design doc's checklist."""
        sprint = self.sprint_file()
        if sprint and sprint.criteria:
            return sprint.criteria
        return checklist_criteria(self.design_doc.text) if self.design_doc else ()

    def no_criteria(self) -> str:
        """Return the error message for a contract that has no criteria."""
        paths = " or ".join(
            document.path for document in (self.sprint, self.design_doc) if document
        )
        return (
            f"There are no acceptance criteria in {paths}, so there is nothing to judge. List "
            "`features` with `acceptance_criteria`, or give the design doc a checklist."
        )

    def dropped(self, sprint: SprintFile | None, design_doc: str | None) -> list[Criterion]:
        """Return the fixed criteria that the executor's copies have lost or altered."""
        current = {(_key(c)[1], c.check, c.eval) for c in self._current(sprint, design_doc)}
        return [c for c in self.criteria() if (_key(c)[1], c.check, c.eval) not in current]

    @property
    def criteria_document(self) -> Document | None:
        """The document that states the criteria."""
        sprint = self.sprint_file()
        return self.sprint if sprint and sprint.criteria else self.design_doc

    def _current(self, sprint: SprintFile | None, design_doc: str | None) -> tuple[Criterion, ...]:
        if self.criteria_document is self.sprint:
            return sprint.criteria if sprint else ()
        return checklist_criteria(design_doc or "")

    def claims(self, sprint: SprintFile | None, design_doc: str | None) -> list[Criterion]:
        """Return the fixed criteria, each claimed or not as the executor's copies now say."""
        features = sprint.features if sprint and self.criteria_document is self.sprint else ()
        done = {feature.id for feature in features if feature.done}
        claimed_now = {
            _key(criterion): criterion.claimed for criterion in self._current(sprint, design_doc)
        }
        return [
            replace(
                criterion, claimed=claimed_now.get(_key(criterion), criterion.feature_id in done)
            )
            for criterion in self.criteria()
        ]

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


def _key(criterion: Criterion) -> tuple[str, ...]:
    """Return a criterion's identity, without the ticks and emphasis that an executor adds."""
    return tuple(
        " ".join(re.findall(r"\w+", text.casefold()))
        for text in (criterion.feature_id, criterion.text)
    )
