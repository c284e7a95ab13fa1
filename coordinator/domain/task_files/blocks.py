"""Splits Markdown into headings, list items and paragraphs, each with its box if it has one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from markdown_it import MarkdownIt

from coordinator.domain.sprint_file import Criterion

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(?=\s*[\w-]+:)(.*?)\n---[ \t]*$", re.M | re.S)

_BULLET = r"(?:[-*+•\u2013]|\d+[.)])"
_BOX = re.compile(
    rf"[ \t]*(?P<bullet>{_BULLET}[ \t]*)?\[(?P<mark>[^\[\]\n]{{0,20}})\]"
    r"(?P<optional>\\?\*(?=\s))?(?P<text>.*)",
    re.DOTALL,
)
_DONE = re.compile(r"(?i)[x✓✔✅☑√]\ufe0f?|done|completed?")
_OPEN = re.compile(
    r"(?i)|[^\w\s]{1,2}|_|todo|wip|doing|in[ _-]progress|partial|pending|blocked|deferred"
    r"|skip(ped)?|cancell?ed|n/a"
)
# A paragraph that starts with a few bold words, or is a few words and a colon, names what follows.
_LABEL = re.compile(r"\*\*([^*\n]{1,80})\*\*[^\n]{0,80}\Z|([^\n.]{1,60})[:\uff1a]\Z")

BlockKind = Literal["heading", "item", "paragraph"]


@dataclass(frozen=True)
class Block:
    """A heading, the first paragraph of a list item, or another paragraph."""

    kind: BlockKind
    # Its words on one line, without the box.
    text: str
    line: int
    # The headings that it is under, the outermost first.
    headings: tuple[str, ...] = ()
    # The label that stands before it in its section, such as "Acceptance Scenarios".
    label: str = ""
    # How many lists it is in. For a heading, its level.
    depth: int = 0
    # The number of an item of a numbered list, as it is written.
    number: str = ""
    # What stands in its box, without spaces. None if it has no box.
    mark: str | None = None
    # Its box has a star, as in `[ ]*`.
    optional: bool = False

    @property
    def section(self) -> str:
        return self.headings[-1] if self.headings else "checklist"

    @property
    def done(self) -> bool:
        return bool(_DONE.fullmatch(self.mark or ""))

    @property
    def is_outer_item(self) -> bool:
        return self.kind == "item" and self.depth == 1

    def criterion(self, feature_id: str | None = None) -> Criterion:
        return Criterion(feature_id or self.section, self.text, self.done)


@lru_cache(maxsize=8)
def blocks(text: str) -> tuple[Block, ...]:
    """Return the blocks of a document in order, without its front matter, code and comments."""
    body = FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text.replace("\xa0", " "))
    tokens = MarkdownIt().parse(body)
    found: list[Block] = []
    headings: dict[int, str] = {}
    # For each list that is open, the places in `found` of its own items.
    lists: list[list[int]] = []
    label = ""
    for index, token in enumerate(tokens):
        if token.type.endswith("_list_open"):
            lists.append([])
        elif token.type.endswith("_list_close"):
            _box_the_siblings(found, lists.pop())
        if token.type != "inline" or not token.map:
            continue
        opener, outer = tokens[index - 1], tokens[index - 2]
        block = Block("paragraph", token.content, token.map[0] + 1, depth=len(lists))
        if opener.type == "heading_open":
            block, label = replace(block, kind="heading", depth=int(opener.tag[1])), ""
            headings = {level: name for level, name in headings.items() if level < block.depth}
        elif outer.type == "list_item_open":
            block = replace(block, kind="item", number=outer.info)
            lists[-1].append(len(found))
        elif not lists and (named := _LABEL.match(token.content.rpartition("\n")[2])):
            label = (named[1] or named[2]).strip(" :\uff1a")
        found += _split(replace(block, headings=tuple(headings.values()), label=label))
        if block.kind == "heading":
            headings[block.depth] = found[-1].text
    return tuple(found)


def title_of(text: str) -> str:
    """Return a document's first top-level heading, or an empty string."""
    return next((b.text for b in blocks(text) if b.kind == "heading" and b.depth == 1), "")


def _split(block: Block) -> Iterator[Block]:
    """Yield the block, and one more for each later line of it that starts with a box."""
    lines = block.text.split("\n")
    starts = [n for n, line in enumerate(lines) if n == 0 or _known_box(line, listed=False)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        part = replace(block, text=" ".join(" ".join(lines[start:end]).split()))
        if start:
            part = replace(part, kind="item", line=block.line + start, number="")
        box = _known_box(part.text, listed=part.kind != "paragraph")
        yield _boxed(part, box) if box else part


def _known_box(text: str, *, listed: bool) -> re.Match[str] | None:
    """Return the box that starts the text, if its mark is one that task lists use."""
    box = _BOX.match(text)
    if box is None or re.match(r"\(|:\s*\S+$", box["text"]):
        return None
    # Prose about code may start with `[]int` or `[?]`, so a box must show two of three signs.
    signs = (
        box["mark"] in (" ", "x", "X"),
        box["text"][:1].isspace(),
        listed or bool(box["bullet"]),
    )
    return box if sum(signs) >= 2 and _is_known(box["mark"].strip()) else None


def _is_known(mark: str) -> bool:
    return bool(_DONE.fullmatch(mark) or _OPEN.fullmatch(mark))


def _boxed(block: Block, box: re.Match[str]) -> Block:
    return replace(
        block, text=box["text"].strip(), mark=box["mark"].strip(), optional=bool(box["optional"])
    )


def _box_the_siblings(found: list[Block], items: list[int]) -> None:
    """Take any word in brackets for a box, in a list whose other items have boxes."""
    if any(found[place].mark is not None for place in items):
        for place in items:
            box = _BOX.match(found[place].text)
            if found[place].mark is None and box and box["text"].startswith(" "):
                found[place] = _boxed(found[place], box)


def with_details(found: Iterable[Block]) -> list[Block]:
    """Return the blocks, with all that is nested in a list item added to that item's text."""
    joined: list[Block] = []
    for block in found:
        if block.mark and not _is_known(block.mark):
            # Its wording must not change when the executor marks the item next to it.
            block = replace(block, text=f"[{block.mark}] {block.text}", mark=None)
        nested = block.kind != "heading" and block.depth > 0 and not block.is_outer_item
        if nested and joined and joined[-1].is_outer_item:
            joined[-1] = replace(joined[-1], text=f"{joined[-1].text} {block.text}")
        else:
            joined.append(block)
    return joined
