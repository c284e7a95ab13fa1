"""Tells a test that fails for want of the behaviour from one that fails for a reason of its own."""

import re
from collections.abc import Callable

from coordinator.domain.documents import shorten
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import CODE, stem

# A path in the checkout is relative by now, unlike that of a temporary file.
_MISSING_FILE = re.compile(r"(?i)no such file or directory(?::|, open) '([^/'][^']*)'")


def own_cause(
    path: str, message: str, is_planned: Callable[[str], bool], *, raised_in_test: bool
) -> str | None:
    """Return why a failure is the test's own, as the end of a sentence, or None if it is not.

    A name may be missing if the plan says that the work will add it. Any other is a slip of the
    test's, or a package that is not installed.
    """
    language, said = language_of(path), shorten(message, 300)
    is_slip = raised_in_test and re.search(language.own_fault_if_raised_in_test, message)
    if is_slip or re.search(language.own_fault, message):
        return f"has an error of its own: {said}"
    missing_file = _MISSING_FILE.search(message) if raised_in_test else None
    if missing_file and not is_planned(name := stem(missing_file[1])):
        return f"needs `{name}`, a file that neither the project has nor the plan names: {said}"
    for match in re.finditer(language.missing_name, message):
        name = _last_part(next(filter(None, match.groups())))
        if not (is_planned(name) or "'NoneType' object" in message):
            return (
                f"needs `{name}`, which neither the project has nor the plan names: {said} Correct"
                " the name, or say in the plan that the work adds it."
            )
    return None


def _last_part(name: str) -> str:
    """Return `c` for `a.b.c`, `../b/c.js` or `b/c`."""
    parts = [part for part in re.split(r"[./]", name) if part]
    has_extension = "/" in name and len(parts) > 1 and parts[-1] in CODE
    return parts[-2] if has_extension else parts[-1] if parts else name
