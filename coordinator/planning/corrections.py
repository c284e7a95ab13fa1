"""Applies a person's corrections to a sprint's acceptance tests."""

from collections.abc import Mapping

from coordinator.domain.acceptance import AcceptanceFile, AcceptanceTest
from coordinator.domain.errors import BadInput
from coordinator.evaluation.testing.acceptance_files import (
    added_tests,
    described,
    syntax_error,
    with_line_ends_of,
)


def corrected(
    texts: Mapping[str, str], variants: Mapping[str, str | None], files: tuple[AcceptanceFile, ...]
) -> tuple[AcceptanceFile, ...]:
    """Return the files with other `texts` and held-out `variants`, by path. None drops a variant.

    A variant that stays as it is goes when its file is corrected, since it shares the mistake.
    """
    if unknown := sorted({*texts, *variants} - {file.path for file in files}):
        known = ", ".join(file.path for file in files) or "none"
        raise BadInput(f"{unknown[0]} is not one of the sprint's acceptance files: {known}.")
    result = tuple(
        _corrected(file, texts.get(file.path, file.text), variants.get(file.path, file.held_out))
        for file in files
    )
    if result == files:
        raise BadInput("These tests are the same as the sprint's. Edit them first.")
    return result


def _corrected(file: AcceptanceFile, text: str, variant: str | None) -> AcceptanceFile:
    # An editor or a browser may have changed the line ends.
    text = with_line_ends_of(file.text, text)
    variant = variant and with_line_ends_of(file.held_out or file.text, variant)
    if text != file.text:
        if variant and variant in (file.held_out, file.dropped_variant):
            file, variant = file.model_copy(update={"dropped_variant": variant}), None
        changes = {"text": text, "corrected_from": file.text, "tests": _tests(file, text)}
        file = file.model_copy(update=changes)
    if variant == file.held_out:
        return file
    tests = _tests(file, variant) if variant else ()
    return file.model_copy(update={"held_out": variant or None, "held_out_tests": tests})


def _tests(file: AcceptanceFile, text: str) -> tuple[AcceptanceTest, ...]:
    if line := syntax_error(file.path, file.before, text):
        raise BadInput(f"Line {line} of the corrected {file.path} has a syntax error.")
    tests = added_tests(file.path, file.before, text) if file.tests else []
    return tuple(described(test) for test in tests if test.unit.name)
