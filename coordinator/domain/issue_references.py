"""Reads the ways in which a person names an issue: `12`, `#12`, `owner/name#12`, or its URL."""

import re
from urllib.parse import urlsplit

from coordinator.domain.errors import BadInput
from coordinator.domain.sprint import ForgeAddress

_NUMBER = "(?P<number>[0-9]{1,10})"
_SHORT = re.compile(rf"(?:(?P<repo>[\w.-]+/[\w.-]+)?#)?{_NUMBER}")
_URL = re.compile(
    rf"(?P<home>https?://[\w.:-]+/[^\s?#]+)/(?:issues|pulls?)/{_NUMBER}(?:[/?#]\S*)?", re.IGNORECASE
)


def names_an_issue(text: str) -> bool:
    """Return whether `text` is nothing but the number or the URL of an issue or a pull request."""
    return bool(_SHORT.fullmatch(text.strip()) or _URL.fullmatch(text.strip()))


def issue_number(reference: str, forge: ForgeAddress) -> int:
    """Return the number in a reference. Raises `BadInput` if it is to another repository."""
    reference = reference.strip()
    if found := _SHORT.fullmatch(reference):
        is_ours = (found["repo"] or forge.repo).casefold() == forge.repo.casefold()
    elif found := _URL.fullmatch(reference):
        is_ours = _place(found["home"]) == _place(forge.home)
    else:
        raise BadInput(f"{reference!r} names no issue. Give its number or its URL.")
    if not is_ours:
        raise BadInput(f"{reference} is not in {forge.home}, which is the configured `forge`.")
    return int(found["number"])


def _place(home: str) -> tuple[str, str]:
    """Return a repository's host and path, also if the configured URL is that of the API."""
    parts = urlsplit(home.casefold())
    host = re.sub(r"^(www|api)\.|:(80|443)$", "", parts.netloc)
    return host, re.sub(r"/api/v[13](?=/[^/]+/[^/]+$)", "", parts.path)
