"""Reads and writes `*.eval.md`: a title, a `<prompt>` and an `<expectation>`."""

import re
import textwrap
from dataclasses import dataclass
from itertools import takewhile

from coordinator.domain.errors import BadInput

SUFFIX = ".eval.md"

_TAG = re.compile(r"<(/?)(prompt|expectation)[ \t]*>", re.IGNORECASE)
_FENCED = re.compile(r"^[ \t]*(`{3,}|~{3,})[^`\n]*\n(?:.*\n)*?[ \t]*\1[ \t]*$", re.MULTILINE)
_HEADING = re.compile(r"^ {0,3}#[ \t]+(\S.*)$", re.MULTILINE)


@dataclass(frozen=True)
class EvalFile:
    """The content of an `*.eval.md`."""

    path: str
    title: str
    prompt: str
    expectation: str

    def text(self) -> str:
        return (
            f"# {self.title}\n\n<prompt>\n{self.prompt}\n</prompt>\n\n"
            f"<expectation>\n{self.expectation}\n</expectation>\n"
        )


@dataclass(frozen=True)
class _Tag:
    """An opening or closing tag, and its position in the file."""

    name: str
    closes: bool
    start: int
    end: int
    line: int


def without_fences(text: str) -> str:
    """Return `text` with its fenced code replaced by spaces, so that positions are kept."""
    return _FENCED.sub(lambda found: re.sub(r".", " ", found[0]), text)


def read_eval(text: str, path: str) -> EvalFile:
    """Parse an eval file. Raises `BadInput` with the path and the line."""
    plain = without_fences(text)
    blocks = _blocks(_tags(plain), path)
    parts = {}
    for name in ("prompt", "expectation"):
        if name not in blocks:
            last = text.rstrip().count("\n") + 1
            raise BadInput(f"{path}:{last}: there is no <{name}>. Add it, at the start of a line.")
        opening, closing = blocks[name]
        parts[name] = textwrap.dedent(text[opening.end : closing.start]).strip()
        if not parts[name]:
            raise BadInput(f"{path}:{opening.line}: <{name}> is empty. Fill it in.")
    heading = _HEADING.search(plain, 0, min(opening.start for opening, _ in blocks.values()))
    title = heading[1].strip() if heading else path.rpartition("/")[2].removesuffix(SUFFIX)
    return EvalFile(path, title, **parts)


def _tags(text: str) -> list[_Tag]:
    """Return the tags that count: an opening one starts a line, and a closing one ends it."""
    tags, offset = [], 0
    for number, line in enumerate(text.split("\n"), 1):
        found = list(_TAG.finditer(line))
        edges = [0, *(at for tag in found for at in tag.span()), len(line)]
        for index, tag in enumerate(found):
            closes = bool(tag[1])
            side = index + closes
            gap = line[edges[2 * side] : edges[2 * side + 1]]
            # On one line, `</prompt>` may come right before `<expectation>`.
            between = 0 < side < len(found) and found[side - 1][1] and not found[side][1]
            if not gap.strip() and (between or side == (len(found) if closes else 0)):
                start, end = (offset + at for at in tag.span())
                tags.append(_Tag(tag[2].lower(), closes, start, end, number))
        offset += len(line) + 1
    return tags


def _closes_again(name: str, rest: list[_Tag]) -> bool:
    return any(tag.name == name for tag in takewhile(lambda tag: tag.closes, rest))


def _blocks(tags: list[_Tag], path: str) -> dict[str, tuple[_Tag, _Tag]]:
    """Return the outermost pairs of tags. A prompt may contain a whole eval as an example."""
    blocks: dict[str, tuple[_Tag, _Tag]] = {}
    opening, depth = None, 0
    for index, tag in enumerate(tags):
        if opening and tag.name == opening.name and (depth or tag.closes):
            # If no tag is open, the previous closing tag was only the last word of a sentence.
            depth = max(0, depth - 1) if tag.closes else depth + 1
            blocks[tag.name] = (opening, tag)
        elif depth or (opening and _closes_again(opening.name, tags[index:])):
            continue
        elif tag.closes:
            raise BadInput(
                f"{path}:{tag.line}: </{tag.name}> closes nothing. Start a line before it with"
                f" <{tag.name}>."
            )
        elif tag.name in blocks:
            raise BadInput(f"{path}:{tag.line}: a second <{tag.name}>. A file holds one eval.")
        else:
            opening, depth = tag, 1
    if opening and depth:
        raise BadInput(
            f"{path}:{opening.line}: <{opening.name}> is never closed. End a line with"
            f" </{opening.name}>, outside any code fence."
        )
    return blocks
