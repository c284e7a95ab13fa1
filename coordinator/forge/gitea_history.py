"""Reads the history of an issue's description from Gitea's pages, since its API has none.

Those pages take no token, so this works only where anyone may read the issue.
"""

import html
import re
from datetime import datetime

import httpx
from pydantic import BaseModel, Field, ValidationError

from coordinator.domain.issues import BodyVersion
from coordinator.forge.transport import Transport

# Gitea keeps this many versions. With more edits, it drops some from the middle.
_KEPT_VERSIONS = 20
# A user's name is escaped, so it cannot hold either of these.
_TIME = re.compile(r'<relative-time [^>]*datetime="([^"]+)"')
_DELETED = "<i data-history-is-deleted="
_DIFF = re.compile(r"<pre class='chroma'>((?:[^<]|<span class='g[id]'>|</span>)*)</pre>")
_NOT_IN_NEW_TEXT = re.compile(r"<span class='gd'>[^<]*</span>|<span class='gi'>|</span>")


class _HistoryEntry(BaseModel):
    # HTML: who made the version, and when.
    name: str
    value: int


class _HistoryList(BaseModel):
    results: list[_HistoryEntry] | None


class _HistoryDetail(BaseModel):
    diff: str = Field(alias="diffHtml")


def body_versions(transport: Transport, repo: str, number: int) -> list[BodyVersion] | None:
    """Return the versions, oldest first, or None if the pages are closed or not as we know them."""
    site = str(transport.url("")).removesuffix("/api/v1")
    root = f"{site}/{repo}/issues/{number}/content-history"
    try:
        listed = _HistoryList.model_validate_json(transport.read_page(httpx.URL(f"{root}/list")))
        entries = sorted(listed.results or [], key=lambda entry: entry.value)
        times = [datetime.fromisoformat(_TIME.findall(entry.name)[0]) for entry in entries]
    except (ValueError, IndexError):
        return None
    is_whole = len(entries) < _KEPT_VERSIONS
    return [
        BodyVersion(
            time.timestamp(),
            _text(transport, root, entry) if is_whole and _DELETED not in entry.name else None,
        )
        for entry, time in zip(entries, times, strict=True)
    ]


def _text(transport: Transport, root: str, entry: _HistoryEntry) -> str | None:
    """Return a version's text, which Gitea shows only as a diff from the version before."""
    page = transport.read_page(httpx.URL(f"{root}/detail", params={"history_id": entry.value}))
    try:
        diff = _DIFF.fullmatch(_HistoryDetail.model_validate_json(page).diff)
    except ValidationError:
        return None
    return html.unescape(_NOT_IN_NEW_TEXT.sub("", diff[1])) if diff else None
