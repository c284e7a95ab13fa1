"""The text by which a sprint is found, and the form in which it is compared with a query."""

import re
import unicodedata

from coordinator.domain.contract import Contract
from coordinator.domain.sprint import Route, Sprint
from coordinator.domain.urls import without_credentials

_LONGEST = 50_000
_ACCENTS = re.compile(r"[\u0300-\u036f]")
# SQLite compares a text only up to a NUL, and half of a surrogate pair cannot be encoded.
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def folded(text: str) -> str:
    """Return `text` without its case and accents. The databases fold only ASCII alike."""
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _UNSTORABLE.sub("\ufffd", _ACCENTS.sub("", letters))


def repository_of(route: Route) -> str:
    """Return a sprint's `owner/name` on its forge, or else its workspace. Empty if relayed."""
    return route.forge.repo if route.forge else without_credentials(route.workspace or "")


def searchable(sprint: Sprint, contract: Contract | None) -> str:
    """Return the folded words of a sprint's names, its task and criteria, and what was said."""
    parts = [sprint.sprint_id, sprint.task, sprint.branch, sprint.plan_id]
    parts += [sprint.commit, sprint.merged_commit, sprint.approval.by if sprint.approval else None]
    if contract:
        file = contract.sprint_file()
        parts += [contract.task(), *(each.title for each in (file.features if file else ()))]
        parts += [criterion.text for criterion in contract.criteria()]
    parts += [sprint.reason, *(each.text for each in sprint.requests), sprint.executor_summary]
    return folded("\n".join(part for part in parts if part)[:_LONGEST])
