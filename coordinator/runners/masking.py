"""Masks secrets in text that is stored or shown."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar
from urllib.parse import unquote

from pydantic import BaseModel

from coordinator.domain.urls import URL_LOGIN

Model = TypeVar("Model", bound=BaseModel)

MASK = "[masked]"
_PROSE_FIELDS = {
    *("issue", "suggestion", "details", "detail", "output_snippet", "evidence", "notes", "summary"),
    *("automated_checks", "evaluator_report", "report", "executor_summary", "request"),
    *("removed_lines", "added_lines", "explanation"),
}
_SECRET_NAME = re.compile(r"(?i)KEY(?!_?(FILE|PATH|RING))|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL")
# A shorter value would match ordinary words.
_MIN_SECRET_LENGTH = 8
_LONGEST_WORD = 10
_KEY_PATTERNS = re.compile(
    r"(?<![\w-])(?:sk-[\w-]{20,}|alc_[\w-]{40,}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
    r"|AIza[\w-]{35}|ya29\.[\w-]{20,}|(?:AKIA|ASIA)[A-Z0-9]{16}|xox[abprs]-[\w-]{10,}|npm_\w{36}"
    r"|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})",
    re.ASCII,
)
# Passwords in URLs and headers are often made-up test data, which an executor must be able to read
# in its feedback. So they are masked only in logs.
_CREDENTIAL_CONTEXTS = re.compile(
    r"(?<=://)[^\s/:@]{0,200}:[^\s/@]{1,400}(?=@)"
    r"|(?<=[Aa]uthorization: )(?:Bearer|Basic|token) [\w.~+/=-]{8,}",
    re.ASCII,
)


class Secrets:
    """Masks this process's secret variables, added values, and anything shaped like a key."""

    def __init__(self) -> None:
        self._values: frozenset[str] = frozenset()
        self.add(value for name, value in os.environ.items() if _SECRET_NAME.search(name))
        for login in URL_LOGIN.findall(" ".join(os.environ.values())):
            password = login.split(":", 1)[-1]
            # With the `://` and `@` around it, even a short password is long enough to search for.
            self.add([password, unquote(password), *([f"://{login}@"] if ":" in login else [])])

    def add(self, values: Iterable[str]) -> None:
        # Output is masked a line at a time, so a secret of several lines is too.
        lines = {line.strip() for value in values for line in value.splitlines()}
        found = {line for line in lines if len(line) >= _MIN_SECRET_LENGTH and not _is_path(line)}
        self._values |= found

    def mask(self, text: str) -> str:
        """Mask secrets for a log, including any password in a URL or an Authorization header."""
        return _CREDENTIAL_CONTEXTS.sub(MASK, self.mask_keys(text))

    def mask_keys(self, text: str) -> str:
        """Mask only known secrets and key patterns, for text that an agent or the code acts on."""
        # All are found before any is replaced: masking one would break up another that overlaps it.
        spans = sorted(span for value in self._values for span in _spans(value, text))
        parts, position = [], 0
        for start, end in spans:
            if start >= position:
                parts += [text[position:start], MASK]
            position = max(position, end)
        return _KEY_PATTERNS.sub(MASK, "".join([*parts, text[position:]]))

    def has_known_value(self, text: str) -> bool:
        """Return whether the text has one of the secrets themselves, and not only a key's shape."""
        return any(next(_spans(value, text), None) for value in self._values)

    def mask_prose(self, value: Model) -> Model:
        """Mask the free text of a report, verdict or finding, but not paths, names or commits."""

        def masked(part: Any, prose: bool) -> Any:
            if isinstance(part, dict):
                return {
                    key: masked(item, prose or key in _PROSE_FIELDS) for key, item in part.items()
                }
            if isinstance(part, list | tuple):
                return [masked(item, prose) for item in part]
            return self.mask_keys(part) if prose and isinstance(part, str) else part

        return value.model_validate(masked(value.model_dump(), False))


def _spans(value: str, text: str) -> Iterator[tuple[int, int]]:
    # A password such as `postgres` is also part of ordinary names.
    word = value.isalpha() and value.islower() and len(value) <= _LONGEST_WORD
    start = -1
    while (start := text.find(value, start + 1)) >= 0:
        end = start + len(value)
        if not (word and re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1])):
            yield start, end


def _is_path(value: str) -> bool:
    return value.startswith("/") and os.access(value, os.F_OK)
