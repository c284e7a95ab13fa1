"""Puts two additions to one place of a changelog together, each entry under its own heading."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

_UNDERLINE = re.compile(rb"([=\-~^])\1{2,}\s*")
_UNDERLINE_LEVELS = b"=-~^"


@dataclass
class _Section:
    level: int
    heading: list[bytes]
    body: list[bytes] = field(default_factory=list)


def _heading_at(lines: list[bytes], index: int) -> _Section | None:
    """Return the heading that begins at `index`, in Markdown's or reStructuredText's form."""
    line, below = lines[index], b"".join(lines[index + 1 : index + 2])
    if hashes := re.match(rb"#+(?= )", line):
        return _Section(hashes.end(), [line])
    if line.strip() and _UNDERLINE.fullmatch(below):
        return _Section(_UNDERLINE_LEVELS.index(below[0]) + 1, [line, below])
    return None


def heading_lines(lines: list[bytes]) -> set[bytes]:
    """Return the lines that belong to a heading."""
    headings = filter(None, (_heading_at(lines, index) for index in range(len(lines))))
    return {line for section in headings for line in section.heading}


def _split(lines: list[bytes]) -> tuple[list[bytes], list[_Section]]:
    """Return the lines above the first heading, and the outermost sections."""
    lead: list[bytes] = []
    sections: list[_Section] = []
    index = 0
    while index < len(lines):
        found = _heading_at(lines, index)
        if found and not (sections and found.level > sections[-1].level):
            sections.append(found)
        else:
            (sections[-1].body if sections else lead).extend(
                found.heading if found else [lines[index]]
            )
        index += len(found.heading) if found else 1
    return lead, sections


def united(ours: list[bytes], theirs: list[bytes]) -> list[bytes]:
    """Return both additions. A heading that both add stands once."""
    (first, sections), (second, others) = _split(ours), _split(theirs)
    for other in others:
        if same := next((each for each in sections if each.heading == other.heading), None):
            same.body = united(same.body, other.body)
        else:
            sections.append(other)
    lines = _joined(first, second)
    # A lesser heading belongs to the section above the additions, so it goes first.
    for section in sorted(sections, key=lambda each: -each.level):
        if lines and lines[-1].strip() and section.heading[1:]:
            # An underlined heading needs a blank line above it.
            lines.append(b"\r\n" if lines[-1].endswith(b"\r\n") else b"\n")
        lines += [*section.heading, *section.body]
    return lines


def _joined(first: list[bytes], second: list[bytes]) -> list[bytes]:
    """Return two runs of entries as one. The lines with which both begin stand once."""
    shared = sum(takewhile(bool, map(bytes.__eq__, first, second)))
    rest = second[shared:]
    # Two lists become one, with no blank line between them.
    if first[shared:] and rest and not first[-1].strip() and re.match(rb"[-*+] ", rest[0]):
        return [*first[:-1], *rest]
    return [*first, *rest]
