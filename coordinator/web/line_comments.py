"""Reads the comments on lines of a diff that come with the form `send-back`.

Comment N has the fields `comment-N-text`, `comment-N-file` and so on, one for each field of
`TypedComment`. They are numbered because a form's empty fields are dropped.
"""

import re
from dataclasses import dataclass, fields

from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput
from coordinator.domain.instructions import LineComment
from coordinator.web.page_request import Form

_TEXT_FIELD = re.compile(r"comment-([0-9]{1,6})-text")
_LONGEST_QUOTE = 120
_LONGEST_TEXT = 10_000
_LONGEST_PATH = 4096


@dataclass(frozen=True)
class TypedComment:
    """A comment as the form has it. It is not checked, so that a refusal can give it back."""

    text: str = ""
    file: str = ""
    line: str = ""
    # Not empty if the diff removes the line. `line` then counts the lines of the old side.
    removed: str = ""
    # The commit that the diff showed, and the text of the line.
    commit: str = ""
    code: str = ""


def typed_comments(form: Form) -> list[TypedComment]:
    """Return the form's comments that have any text, in the order of their numbers."""
    numbers = sorted((found[1] for found in map(_TEXT_FIELD.fullmatch, form) if found), key=int)
    names = [field.name for field in fields(TypedComment)]
    comments = (
        TypedComment(**{name: form.get(f"comment-{number}-{name}", "") for name in names})
        for number in numbers
    )
    return [comment for comment in comments if comment.text.strip()]


def read_comments(form: Form) -> tuple[LineComment, ...]:
    """Return the form's comments for the executor. Raises `BadInput` if one has no valid place."""
    return tuple(_checked(typed, form.get("commit", "")) for typed in typed_comments(form))


def _checked(typed: TypedComment, decided_commit: str) -> LineComment:
    text = typed.text.replace("\r\n", "\n").strip()
    name = f'The comment "{shorten(text, 60)}"'
    has_file = 0 < len(typed.file) <= _LONGEST_PATH
    if not (has_file and re.fullmatch("[1-9][0-9]{0,7}", typed.line)):
        raise BadInput(f"{name} needs a file and a line number.")
    if len(text) > _LONGEST_TEXT:
        raise BadInput(f"{name} has more than {_LONGEST_TEXT:,} characters. Shorten it.")
    is_earlier = typed.commit not in ("", decided_commit)
    if not (typed.removed or is_earlier):
        return LineComment(file=typed.file, line=int(typed.line), text=text)
    # That number is another line's in the executor's copy, so the place is given in words.
    place = f"the removed line {typed.line}" if typed.removed else f"line {typed.line}"
    if is_earlier:
        place += f" of the earlier commit {typed.commit[:12]}"
    if code := shorten(typed.code.replace("`", "'"), _LONGEST_QUOTE).strip():
        place += f" (`{code}`)"
    return LineComment(file=typed.file, line=None, text=f"On {place}: {text}")
