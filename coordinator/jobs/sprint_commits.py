"""The message of the commit that is made for a sprint's executor."""

import re

from coordinator.domain.contract import Contract
from coordinator.domain.documents import printable, shorten
from coordinator.domain.sprint import Sprint

_LONGEST_SUBJECT = 72


def message(sprint: Sprint, contract: Contract) -> str:
    task = printable(contract.task()).strip() or f"Implement sprint {sprint.sprint_id}"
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
