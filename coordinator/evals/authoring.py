"""Creates a new `*.eval.md`, and warns of what would make it depend on one machine."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from coordinator.config.paths import write_atomically
from coordinator.domain.documents import read_document
from coordinator.domain.errors import BadInput, Conflict, UsageError
from coordinator.evals.eval_file import SUFFIX, EvalFile, read_eval

_LOCAL = r"localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]"
_END = r"[^\s`'\"),;]*"
_HAZARDS = (
    (
        # One word after a slash is more often a command or a route than a folder.
        r"(?<![^\s`'\"(=>])(?:/(?!dev/null|api/)[\w.-]+/|/(?:tmp|home|etc|var|opt|srv|usr)\b"
        rf"|[A-Za-z]:\\){_END}",
        "is an absolute path. Use a relative one, or have the prompt make a temporary folder.",
    ),
    (
        rf"(?:{_LOCAL}):\d{{2,5}}\b|(?<!\S):\d{{4,5}}\b|\bport[ =:]+\d{{2,5}}\b",
        "is a fixed port, and evals run side by side. Have the prompt pick a free one.",
    ),
    (
        rf"\b[a-z]+://(?!{_LOCAL})\w{_END}|(?<!\w)(?:~/|\$HOME\b){_END}"
        r"|\balready (?:running|exists?|installed|logged in)\b"
        r"|\b(?:existing|running|production|staging|shared) (?:\w+ )?"
        r"(?:server|service|database|account|cluster|bucket|container)\b",
        "is state outside the eval. Have the prompt create what it needs.",
    ),
)


def hazards(file: EvalFile) -> Iterator[str]:
    """Yield a warning for each absolute path, fixed port or outside state in the eval."""
    for pattern, advice in _HAZARDS:
        found = re.findall(pattern, f"{file.prompt}\n{file.expectation}", re.IGNORECASE)
        for words in dict.fromkeys(words.rstrip(".:") for words in found):
            yield f"'{words}' {advice}"


def free_path(name: str) -> Path:
    """Return the path for a new eval called `name`. Raises if a file is already there."""
    stem = name.removesuffix(SUFFIX)
    if not stem.rpartition("/")[2].strip(". ") or not name.isprintable():
        raise UsageError(f"{name!r} cannot name a file. Use a name such as file-copy.")
    path = Path(stem + SUFFIX)
    if path.is_symlink() or path.exists():
        raise _already_exists(path)
    return path


def create(path: Path, title: str | None, prompt: str, expectation: str) -> EvalFile:
    words = re.sub(r"[-_]+", " ", path.name.removesuffix(SUFFIX)).strip() or path.name
    title = " ".join((title or "").split()) or words[0].upper() + words[1:]
    file = EvalFile(path.as_posix(), title, _tidy(prompt), _tidy(expectation))
    with suppress(BadInput):
        if read_eval(file.text(), file.path) == file:
            if not write_atomically(path, file.text(), replace=False):
                raise _already_exists(path)
            return file
    raise UsageError(
        "The text would not read back as it was given. Close its code fences, and put any"
        " <prompt> or <expectation> tag of its own in backticks."
    )


def _tidy(text: str) -> str:
    return textwrap.dedent(read_document(text.encode("utf-8", "replace"), "The text")).strip()


def _already_exists(path: Path) -> Conflict:
    return Conflict(f"{path} exists, and an eval is never overwritten. Edit it, or choose a name.")
