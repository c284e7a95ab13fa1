"""The message of the commit that is made for a sprint's executor."""

import re

from coordinator.domain.contract import Contract
from coordinator.domain.documents import printable, shorten
from coordinator.domain.sprint import Sprint

_LONGEST_SUBJECT = 72


def message(sprint: Sprint, contract: Contract) -> str:
    task = printable(_task(contract)).strip() or f"Implement sprint {sprint.sprint_id}"
    first = re.split(r"\n|(?<=[a-z]{3}\.) (?=[A-Z])", task)[0].strip().removesuffix(".")
    subject = shorten(first, _LONGEST_SUBJECT)
    paragraphs = [subject]
    if subject != task.removesuffix("."):
        paragraphs.append(task[:4000])
    if sprint.round > 1:
        paragraphs.append(f"This answers the feedback on round {sprint.round - 1}.")
    if (file := contract.sprint_file()) and file.github_issues:
        paragraphs.append("Refs " + ", ".join(f"#{number}" for number in file.github_issues))
    return "\n\n".join([*paragraphs, f"Sprint: {sprint.sprint_id}"])


def _task(contract: Contract) -> str:
    """Return the sprint's description, the design doc's title, or the features' titles."""
    file = contract.sprint_file()
    if file and file.description:
        return file.description
    doc = contract.design_doc.text if contract.design_doc else ""
    if title := re.search(r"^# +(\S.*)", doc, re.MULTILINE):
        return title[1]
    # A feature with no title has its id for one, which says nothing of what was done.
    titled = [feature for feature in (file.features if file else ()) if feature.title != feature.id]
    if titled:
        return "; ".join(feature.title for feature in titled)
    return "; ".join(criterion.text for criterion in contract.criteria())
