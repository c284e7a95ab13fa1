"""What kind of file a path is, by its name and by the rules of each language."""

import re

from tree_sitter import Node

from coordinator.evaluation.languages.registry import LANGUAGES, language_of
from coordinator.evaluation.parsing import file_names
from coordinator.evaluation.parsing.build_files import BuildFile
from coordinator.evaluation.parsing.syntax import Function, Unit, text_of

_PRODUCT = re.compile("|".join(language.product_paths for language in LANGUAGES))
_GENERATED_HEADER = re.compile(
    rb"generated.{0,200}do not (edit|modify)|do not edit.{0,200}generated"
    rb"|@generated|auto-?generated",
    re.IGNORECASE | re.DOTALL,
)


def is_test(path: str) -> bool:
    """Return whether the file is a test, or a helper or data that lies with the tests."""
    return file_names.is_named_as_test(path) and not _PRODUCT.search(path)


def holds_tests(path: str) -> bool:
    """Return whether a runner would look for tests in the file."""
    return bool(re.search(language_of(path).test_paths, path)) and not (
        file_names.is_named_as_generated(path) or _PRODUCT.search(path)
    )


def mixes_code_and_tests(path: str) -> bool:
    """Return whether the file is source that may keep its own tests beside the code."""
    return language_of(path).has_inline_tests and not is_test(path)


def is_code(path: str) -> bool:
    """Return whether the file is source that people maintain, as far as its name tells."""
    known = file_names.extension(path) in file_names.CODE or is_parsed(path)
    return known and not file_names.is_named_as_generated(path)


def is_product_code(path: str) -> bool:
    """Return whether the file is maintained source that does not lie with the tests."""
    return is_code(path) and not is_test(path)


def is_source(path: str) -> bool:
    """Return whether the file is the product's code, and neither a test nor configuration."""
    return is_product_code(path) and not (configures_tests(path) or configures_lint(path))


def is_parsed(path: str) -> bool:
    """Return whether a language module has a grammar for the file."""
    return bool(language_of(path).grammars)


def is_generated(content: bytes) -> bool:
    return b"\0" in content[:8000] or bool(_GENERATED_HEADER.search(content[:600]))


def build_file(path: str) -> BuildFile | None:
    """Return the kind of build file that the path is, if it configures tests or linters."""
    kinds = (kind for language in LANGUAGES for kind in language.build_files)
    return next((k for k in kinds if (k.tests or k.lint) and k.matches(path)), None)


def configures_tests(path: str) -> bool:
    return any(k.tests and k.matches(path) for each in LANGUAGES for k in each.build_files)


def configures_lint(path: str) -> bool:
    return any(k.lint and k.matches(path) for each in LANGUAGES for k in each.build_files)


def units(path: str, source: bytes | None) -> list[Unit] | None:
    """Return the parts of a test file, or None if its language is not parsed."""
    root = parse(path, source or b"")
    return None if root is None else list(language_of(path).units(root))


def functions(path: str, source: bytes) -> list[Function]:
    """Return the outermost functions and methods of a source file."""
    language, root = language_of(path), parse(path, source)
    found, pending = [], [(root, False)] if root else []
    while pending:
        node, in_test = pending.pop()
        in_test = in_test or language.marks_test_code(node)
        if node.type in language.function_types and (name := function_name(node)):
            found.append(Function(name, node, in_test))
        else:
            pending += [(child, in_test) for child in reversed(node.named_children)]
    return found


def parse(path: str, source: bytes) -> Node | None:
    """Return the root of a file's syntax tree, or None if its language is not parsed."""
    grammar = language_of(path).grammars.get(file_names.extension(path))
    return grammar.parse(source) if grammar else None


def function_name(node: Node) -> str:
    """Return a function's own name, or that of what it is assigned to."""
    named = node.child_by_field_name("name")
    for field in ("name", "key", "left"):
        named = named or (node.parent.child_by_field_name(field) if node.parent else None)
    return text_of(named)
