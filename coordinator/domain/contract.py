"""What a sprint must deliver, fixed before the executor starts, and the progress read back."""

import re
from dataclasses import replace
from typing import Literal

from coordinator.domain import markdown
from coordinator.domain.report import Value
from coordinator.domain.sprint_file import Criterion, SprintFile, read_sprint_file

# Path to text of the executor's copies of the papers that git does not carry.
Progress = dict[str, str]


class Paper(Value):
    path: str
    text: str
    # The base branch lacks this text, so the file travels beside git and is not committed.
    loose: bool = False


class Contract(Value):
    origin: Literal["submission", "base", "executor"]
    sprint: Paper | None = None
    design_doc: Paper | None = None
    plan: Paper | None = None
    warnings: tuple[str, ...] = ()

    @property
    def papers(self) -> list[Paper]:
        return [paper for paper in (self.sprint, self.design_doc, self.plan) if paper]

    def sprint_file(self) -> SprintFile | None:
        return read_sprint_file(self.sprint.text, self.sprint.path) if self.sprint else None

    def criteria(self) -> tuple[Criterion, ...]:
        sprint = self.sprint_file()
        if sprint and sprint.criteria:
            return sprint.criteria
        return checklist_criteria(self.design_doc.text) if self.design_doc else ()

    def no_criteria(self) -> str:
        paths = " or ".join(paper.path for paper in (self.sprint, self.design_doc) if paper)
        return (
            f"There are no acceptance criteria in {paths}, so there is nothing to judge. List "
            "`features` with `acceptance_criteria`, or give the design doc a checklist."
        )

    def claims(self, sprint: SprintFile | None, design_doc: str | None) -> list[Criterion]:
        """The fixed criteria, each claimed or not as the executor's copies now say."""
        fixed = self.sprint_file()
        if fixed and fixed.criteria:
            current = sprint.criteria if sprint else ()
            done = {feature.id for feature in sprint.features if feature.done} if sprint else set()
        else:
            current, done = checklist_criteria(design_doc or ""), set()
        said = {_key(criterion): criterion.claimed for criterion in current}
        return [
            replace(criterion, claimed=said.get(_key(criterion), criterion.feature_id in done))
            for criterion in self.criteria()
        ]


def checklist_criteria(design_doc: str) -> tuple[Criterion, ...]:
    return tuple(
        Criterion(box.section, box.text, box.ticked) for box in markdown.checklist(design_doc)
    )


def _key(criterion: Criterion) -> tuple[str, ...]:
    """Blind to the ticks and emphasis that an executor adds to what it has done."""
    return tuple(
        " ".join(re.findall(r"\w+", text.casefold()))
        for text in (criterion.feature_id, criterion.text)
    )
