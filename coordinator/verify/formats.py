"""Writes a verification as text, as Markdown and as GitHub's annotations."""

import re
import textwrap
from collections.abc import Iterator

from coordinator.domain.documents import printable, shorten
from coordinator.domain.pull_wording import escaped
from coordinator.verify.answers import Entry, QuestionAnswer, answers, headline
from coordinator.verify.result import Verification

_ON_A_SCREEN, _ON_A_PAGE, _DIFF_LINES = 4, 20, 3
_MARKS = {"error": "!", "warning": "?", "note": "."}
_ICONS = {"ok": "✅", "FAIL": "❌", "look": "⚠️", "-": "\N{HEAVY MINUS SIGN}"}
# A runner obeys a line that starts with `::`, and `##[` anywhere in a line.
_WORKFLOW_COMMAND = re.compile(r"(?m)^([^\S\n]*:)(?=:)|(##)(?=\[)")


def without_commands(text: str) -> str:
    """Return `text` with a space in each sequence that a CI runner would take for a command."""
    return _WORKFLOW_COMMAND.sub(r"\1\2 ", printable(text))


def _diff(entry: Entry) -> list[str]:
    """Return the first few removed lines and the first few added ones."""
    shown = []
    for sign in "-+":
        lines = [line for line in entry.diff if line[0] == sign]
        shown += lines[:_DIFF_LINES] + [f"{sign} …"] * bool(lines[_DIFF_LINES:])
    return shown


def _shown(answer: QuestionAnswer, most: int) -> tuple[list[Entry], str]:
    """Return the entries that fit, and a sentence on those that do not."""
    left = len(answer.entries) - most
    return answer.entries[:most], f"And {left} more, which --json lists." if left > 0 else ""


def as_text(found: Verification, width: int) -> str:
    """Return one screen, wrapped at `width`."""

    def wrapped(text: str, lead: str, indent: int) -> str:
        return textwrap.fill(
            shorten(text, 1200),
            width,
            initial_indent=lead,
            subsequent_indent=" " * indent,
            break_long_words=False,
            break_on_hyphens=False,
        )

    lines = [wrapped(headline(found), f"{found.result.upper()}  ", 6), ""]
    for answer in answers(found):
        lines.append(wrapped(answer.summary, f"{answer.status:<5} {answer.question:<18} ", 25))
        entries, more = _shown(answer, _ON_A_SCREEN)
        for entry, following in zip(entries, [*entries[1:], None], strict=False):
            said = f"{entry.place}: {entry.text}".removeprefix(": ")
            lines.append(wrapped(said, f"    {_MARKS[entry.level]} ", 8))
            lines += [f"          {shorten(line, width - 10)}" for line in _diff(entry)]
            if entry.explanation:
                lines.append(wrapped(f'The author says: "{entry.explanation}"', " " * 8, 8))
            if entry.fix and not (following and following.fix == entry.fix):
                lines.append(wrapped(f"Fix: {entry.fix}", " " * 8, 8))
        lines += [f"      {more}"] * bool(more)
    notes = [wrapped(note, "Note: ", 6) for note in found.notes.splitlines()]
    return without_commands("\n".join([*lines, *([""] * bool(notes)), *notes]))


def _prose(text: str, limit: int = 1200) -> str:
    """Return Markdown that shows `text` literally, with what it has in backticks as code."""
    parts = re.split(r"`([^`|<\\]+)`", shorten(text, limit))
    # `escaped` trims its text, so each part is given two ends that are taken off again.
    return "".join(
        f"`{part}`" if index % 2 else escaped(f"({part})", limit + 2)[1:-1]
        for index, part in enumerate(parts)
    )


def as_markdown(found: Verification) -> str:
    """Return a comment or a job summary."""
    each = answers(found)
    verdict = "✅ Passed" if found.result == "pass" else "❌ Failed"
    lines = [f"## {verdict}", "", f"Judged {escaped(headline(found))}.", ""]
    lines += ["| | Question | Answer |", "|---|---|---|"]
    lines += [f"| {_ICONS[a.status]} | {a.question} | {_prose(a.summary)} |" for a in each]
    for answer in (answer for answer in each if answer.entries):
        entries, more = _shown(answer, _ON_A_PAGE)
        lines += ["", f"### {answer.question}", ""]
        lines += [line for entry in entries for line in _item(entry)]
        lines += [f"- {more}"] * bool(more)
    for note in found.notes.splitlines():
        lines += ["", f"Note: {_prose(note)}"]
    return without_commands("\n".join(lines))


def _item(entry: Entry) -> Iterator[str]:
    icon = {"error": "❌", "warning": "⚠️", "note": "\N{INFORMATION SOURCE}"}[entry.level]
    place = f"**{escaped(entry.place)}**: " if entry.place else ""
    yield f"- {icon} {place}{_prose(entry.text)}"
    if diff := _diff(entry):
        # Each line starts with its sign, so none can end the block.
        yield from ("  ```diff", *(f"  {line}" for line in diff), "  ```")
    if entry.explanation:
        yield f'  - The author says: "{escaped(entry.explanation)}"'
    if entry.fix:
        yield f"  - Fix: {_prose(entry.fix)}"


def message(entry: Entry) -> str:
    """Return all that an entry says, as the plain text of an annotation."""
    said = entry.explanation and f'The author says: "{entry.explanation}"'
    parts = (entry.text, *_diff(entry), said, entry.fix and f"Fix: {entry.fix}")
    return "\n".join(shorten(part, 1200) for part in parts if part)


def workflow_command(name: str, text: str, **properties: object) -> str:
    """Return one line of GitHub's workflow commands, escaped as its runner unescapes it."""

    def quoted(value: object, special: str) -> str:
        clean = without_commands(str(value))
        return re.sub(f"[%\r\n{special}]", lambda found: f"%{ord(found[0]):02X}", clean)

    listed = ",".join(f"{key}={quoted(value, ':,')}" for key, value in properties.items() if value)
    return f"::{name}{listed and f' {listed}'}::{quoted(text, '')}"


def as_annotations(found: Verification) -> str:
    """Return an annotation for each error and each warning."""
    return "\n".join(
        workflow_command(
            entry.level,
            message(entry),
            file=entry.file,
            line=entry.line,
            title=f"{answer.question} ({entry.rule})",
        )
        for answer in answers(found)
        for entry in answer.entries[:_ON_A_PAGE]
        if entry.level != "note"
    )
