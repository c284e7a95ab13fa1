"""Reduces Markdown to what a reader sees of it on a forge, so that it can hide no instruction."""

import re
import unicodedata
from html.parser import HTMLParser

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock

_FOOTNOTE = re.compile(r"\[\^[^\]\n]+\]:")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|<!\[.*?(?:>|\Z)", re.DOTALL)
# Python refuses to convert thousands of digits. Eight are already beyond Unicode.
_DECIMAL_REFERENCE = re.compile(r"&#0*([0-9]{1,8})[0-9]*")
# Letters, marks and symbols that are drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# One of these after a character that is not ASCII is part of a word or an emoji.
_JOINERS = "\u200c\u200d\ufe0f"
_NOT_SHOWN = {
    *("audio", "canvas", "frameset", "iframe", "math", "noembed", "noframes", "noscript"),
    *("object", "rp", "script", "style", "svg", "template", "title", "video"),
}
_EMPTY_TAGS = {
    *("area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param"),
    *("source", "track", "wbr"),
}
_XML_TAGS = {"math", "svg"}
_BLOCKS = {"p", "div", "blockquote", "table", "details", "summary", "hr", "dl"}


def _skip_footnote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Pass over a footnote and its further lines. A forge shows none that is not referred to."""
    if not _FOOTNOTE.match(state.src, state.bMarks[start] + state.tShift[start]):
        return False
    line = start + 1
    while line < end and (
        state.isEmpty(line) or not state.isEmpty(line - 1) or state.sCount[line] > state.blkIndent
    ):
        line += 1
    if not silent:
        state.line = line
    return True


# Emphasis stays as it was typed, so that `__init__` keeps its underscores.
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("emphasis")
_MARKDOWN.block.ruler.before("reference", "footnote", _skip_footnote, {"alt": ["paragraph"]})


def without_invisible(text: str) -> str:
    """Return `text` without control characters, and those that take no room or turn text round."""
    kept: list[str] = []
    for char in text:
        if char in _JOINERS:
            is_shown = bool(kept) and not kept[-1].isascii() and kept[-1] not in _JOINERS
        else:
            is_control = unicodedata.category(char) in ("Cc", "Cf", "Cs")
            is_shown = char in "\n\t" or not (is_control or _BLANK.match(char))
        if is_shown:
            kept.append(char)
    return "".join(kept)


def visible_markdown(text: str) -> str:
    """Return the text that a forge shows for Markdown, with its code, headings and lists marked.

    That leaves out comments, tags and their attributes, the addresses and titles of links, the
    descriptions of images, footnotes, definitions of links, and cells beyond a table's last column.
    """
    reader = _PageReader()
    page = _DECIMAL_REFERENCE.sub(r"&#\1", _COMMENT.sub("", _MARKDOWN.render(text)))
    # The parser is not closed, so a tag that never ends stays in its buffer, unseen as on a page.
    reader.feed(page + "<p>")
    return without_invisible("".join(reader.parts)).strip() + reader.note_on_the_rest()


class _PageReader(HTMLParser):
    """Collects the text of rendered Markdown in `parts`."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        # The open elements from the outermost one whose content is not shown.
        self._hidden: list[str] = []
        # For each open list, the number of its next item, or None if it has bullets.
        self._lists: list[int | None] = []
        self._in_code_block = False
        self._at_item_start = False

    def note_on_the_rest(self) -> str:
        """Say so if an element that is never closed has hidden the rest, as in `List<object>`."""
        if not self._hidden:
            return ""
        tag = f"<{self._hidden[0]}>" if self._hidden[0] in _NOT_SHOWN else "hidden"
        return f"\n\n[The rest is left out, since it follows a {tag} tag that is never closed.]"

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        if self._hidden or tag in _NOT_SHOWN or "hidden" in attributes:
            self._hidden += [] if tag in _EMPTY_TAGS else [tag]
        elif tag in ("ul", "ol"):
            start = attributes.get("start") or ""
            first = int(start) if re.fullmatch("[0-9]{1,9}", start) else 1
            self._lists.append(first if tag == "ol" else None)
        elif tag == "li":
            self._start_item()
        elif tag == "pre":
            self._end_lines(2)
            self._write("```\n")
            self._in_code_block = True
        elif re.fullmatch("h[1-6]", tag):
            self._end_lines(2)
            self._write("#" * int(tag[1]) + " ")
        else:
            self._mark(tag, {"img": "[image]", "br": "\n", "td": "| ", "th": "| "})

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Open the element. HTML ignores the slash of `<video/>`, except in SVG and MathML."""
        self.handle_starttag(tag, attrs)
        if tag in _EMPTY_TAGS or _XML_TAGS.intersection(self._hidden):
            self.handle_endtag(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._hidden:
            if self._hidden[-1] == tag:
                self._hidden.pop()
        elif tag in ("ul", "ol"):
            del self._lists[-1:]
            self._end_lines(1 if self._lists else 2)
        elif tag == "pre" and self._in_code_block:
            self._end_lines(1)
            self._write("```\n\n")
            self._in_code_block = False
        elif re.fullmatch("h[1-6]", tag):
            self._end_lines(2)
        else:
            self._mark(tag, {"td": " ", "th": " ", "tr": "|\n"})

    def handle_data(self, data: str) -> None:
        is_between_tags = not data.strip() and "\n" in data
        if not self._hidden and (self._in_code_block or not is_between_tags):
            self._write(data)
        elif not self._hidden and self.parts and not self.parts[-1][-1].isspace():
            self._write("\n")

    def _mark(self, tag: str, marks: dict[str, str]) -> None:
        if tag in _BLOCKS:
            self._end_lines(2)
        elif tag == "code" and not self._in_code_block:
            self._write("`")
        else:
            self._write(marks.get(tag, ""))

    def _start_item(self) -> None:
        number = self._lists[-1] if self._lists else None
        if number is not None:
            self._lists[-1] = number + 1
        self._at_item_start = False
        self._end_lines(1)
        depth = min(len(self._lists), 10) - 1
        self._write("  " * depth + ("- " if number is None else f"{number}. "))
        self._at_item_start = True

    def _end_lines(self, count: int) -> None:
        """End the text so far with at least `count` line breaks."""
        if not self._at_item_start:
            tail = "".join(self.parts[-2:])
            self._write("\n" * (count - len(tail) + len(tail.rstrip("\n"))))

    def _write(self, text: str) -> None:
        if text:
            self.parts.append(text)
            self._at_item_start = False
