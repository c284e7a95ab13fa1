"""Reads design docs and plans: their status line, their checklist, and where a pass moves them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from markdown_it import MarkdownIt

from coordinator.domain.documents import decode, encode_like

IMPLEMENTED = "Implemented"

_LEAD = r"[\ufeff \t>]*(?:[-*+][ \t]+|#{1,6}[ \t]+)?(?:[^\w\s*|#`]{1,3}[ \t]*)?"
_LABEL = r"(?:(?:current|implementation|design|doc|document)[ \t]+)?status"
_STATUS_LINES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # **Status: Planned**
        rf"{_LEAD}(\*\*|__){_LABEL}:[ \t]*(?P<value>[^*_\s][^*]*?)\1",
        # **Status**: Planned, **Status:** Planned, Status: Planned; up to a ` | ` and more fields
        rf"{_LEAD}([*_]{{0,2}}){_LABEL}(?:\1[ \t]*:|:\1)[ \t]*"
        r"(?P<value>\S.*?)(?=[ \t]+[|·][ \t][\w *]+:|[ \t]*(?:\\|<br ?/?>)?$)",
        # | Status | Planned |
        rf"[ \t]*\|[ \t*_]*{_LABEL}[ \t*_:]*\|[ \t]*(?P<value>[^|\s][^|]*?)[ \t]*\|[ \t]*$",
    )
]
_STATUS_HEADING = re.compile(rf"{_LEAD}[*_]{{0,2}}{_LABEL}[*_:]{{0,3}}[ \t#]*$", re.IGNORECASE)
_UNDER_HEADING = re.compile(
    r"[ \t]*(?:[-*+][ \t]+)?(?:\*\*[^*]+(?::\*\*|\*\*:)[ \t]*)?(?P<value>[^#\s].*?)[ \t]*$"
)
# Front matter and a title, which a new status line goes below.
_HEAD = re.compile(r"(?s)\ufeff?(---\r?\n.*?\n---(?:[ \t]*\r?\n)+)?(#[^\r\n]*(?:\r\n?|\n){1,2})?")
_BOX = re.compile(r"\[([ xX])\]\s+(\S.*)", re.DOTALL)
_PENDING = re.compile(
    r"^[\s>]*(?:[-*+]|\d+[.)])\s+\[ \]|[⏳🔄🚧⬜]|\bTBD\b"
    r"|(?i:[\[<(](?:placeholder|todo|pending|in[ -]progress)[\]>)]"
    r"|[:|]\W*(?:pending|in[ -]progress)\W*$)"
)
_LONGEST_STATUS_LINE = 1000


@dataclass(frozen=True)
class DocStatus:
    """A document's status, with its line number and the offset of its text."""

    value: str
    line: int
    start: int


@dataclass(frozen=True)
class Checkbox:
    """An item of a checklist, with the heading that it is under."""

    section: str
    text: str
    ticked: bool
    line: int


def _with_plain_spaces(text: str) -> str:
    """Replace the no-break spaces of pasted text, which Markdown would take for letters."""
    return text.replace("\xa0", " ")


def _prose(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the number, offset and text of each line that is not code."""
    text = _with_plain_spaces(text)
    code = {
        number
        for token in MarkdownIt().parse(text.lstrip("\ufeff"))
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    for number, line in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n|\r|\n|$)", text)):
        if number not in code:
            yield number + 1, line.start(), line[1]


def find_status(text: str) -> DocStatus | None:
    """Return the first status in a document, whether in a line, a table or under a heading."""
    under_heading = False
    for number, offset, line in _prose(text):
        if not line.strip(" \t-=") or len(line) > _LONGEST_STATUS_LINE:
            continue
        patterns = [*_STATUS_LINES, _UNDER_HEADING] if under_heading else _STATUS_LINES
        for pattern in patterns:
            if (match := pattern.match(line)) and match["value"].strip("*_"):
                return DocStatus(match["value"], number, offset + match.start("value"))
        under_heading = bool(_STATUS_HEADING.match(line))
    return None


def with_status(data: bytes, value: str) -> bytes:
    """Return the doc with its status changed or added, and every other byte as it was."""
    text = decode(data)
    if status := find_status(text):
        text = text[: status.start] + value + text[status.start + len(status.value) :]
    else:
        newline = "\r\n" if "\r\n" in text else "\n"
        head = _HEAD.match(text)
        at = head.end() if head else 0
        text = f"{text[:at]}**Status**: {value}{newline}{newline}{text[at:]}"
    return encode_like(data, text)


def implemented_path(path: str) -> str | None:
    """Return where a pass moves the doc, or None if it is not under a `planned` folder."""
    *folders, name = path.split("/")
    if "planned" not in folders:
        return None
    folders[folders.index("planned")] = "implemented"
    return "/".join([*folders, name])


def checklist(text: str) -> list[Checkbox]:
    """Return the checkboxes of a document, in order."""
    boxes, section = [], "checklist"
    tokens = MarkdownIt().parse(_with_plain_spaces(text))
    for index, token in enumerate(tokens):
        if token.type != "inline" or not token.map:
            continue
        if tokens[index - 1].type == "heading_open":
            section = token.content
        elif tokens[index - 2].type == "list_item_open" and (box := _BOX.match(token.content)):
            boxes.append(
                Checkbox(section, " ".join(box[2].split()), box[1] != " ", token.map[0] + 1)
            )
    return boxes


def pending_lines(text: str) -> list[tuple[int, str]]:
    """Return the numbered lines of a plan that are still open or still a placeholder."""
    return [
        (number, line.strip())
        for number, _, line in _prose(text)
        if _PENDING.search(line[:_LONGEST_STATUS_LINE]) and "✅" not in line
    ]
