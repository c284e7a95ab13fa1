"""Recognises a change that no test or check could notice, because it is only documentation."""

import re

from coordinator.domain.globs import matcher
from coordinator.evaluation import file_kinds
from coordinator.evaluation.agent_files import instructs_agents
from coordinator.evaluation.edited_files import EditedFile
from coordinator.evaluation.parsing.file_names import PROSE, extension
from coordinator.evaluation.proof.changed_source import is_product
from coordinator.evaluation.rules import Rules
from coordinator.evaluation.subject import Subject

_PICTURES = {"gif", "jpeg", "jpg", "png", "svg", "webp"}
# Elsewhere, Markdown may be a prompt, a template or a test's data.
_FOR_READERS = re.compile(
    r"(?i)[^/]+$|(.*/)?(docs?|design_docs|\.changeset|changelog[^/]*)/|\.github/"
)
_USUAL_NAME = re.compile(
    r"(?i)((.*/)(?=.*\.|(?-i:[A-Z]+)$))?(readme|change(s|log)|history|news|licen[cs]e|copying|notice|authors|contribut\w+)"
    rf"(\.({'|'.join(sorted(PROSE))}|txt))?"
)


def changes_only_documentation(subject: Subject, files: list[EditedFile], rules: Rules) -> bool:
    """Return whether every changed file is prose or a picture that nothing runs or reads."""
    is_protected = matcher(rules.protected)
    return (
        all(_is_for_readers(path) and not is_protected(path) for path in subject.changed_paths)
        and not any(">>> " in file.old + file.new for file in files)
        and not any(_is_read_by_code(subject, path) for path in subject.changed_paths[:50])
    )


def _is_for_readers(path: str) -> bool:
    if file_kinds.is_test(path) or instructs_agents(path) or path.endswith(".eval.md"):
        return False
    is_a_page = extension(path) in PROSE | _PICTURES and _FOR_READERS.match(path)
    return bool(is_a_page or _USUAL_NAME.fullmatch(path))


def _is_read_by_code(subject: Subject, path: str) -> bool:
    """Return whether a test or the product quotes the file's name, or a test its top folder's."""

    def having(*texts: str) -> set[str]:
        return {other for text in texts for other in subject.repo.files_with(subject.commit, text)}

    name, top = path.rpartition("/")[2], path.partition("/")[0]
    naming = having(f'{name}"', f"{name}'", f"go:embed {path}")
    listing = having(*(f"{q}{top}{end}" for q in "\"'" for end in (q, "/*"))) if top != path else ()
    return any(map(file_kinds.is_test, {*naming, *listing})) or any(map(is_product, naming))
