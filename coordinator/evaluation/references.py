"""The files and tests that a criterion's wording names.

A wrong guess here fails honest work, so wording that is not plain names nothing.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.languages.interface import Language
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing import file_names

_TOKEN = re.compile(r"`([^`]+)`|\"([^\"]+)\"|([^\s`\"(),;]+)")
_PATH = re.compile(r"(?:\.?[\w@+][\w .@+-]*/)*\.?\w[\w .@+-]*\.\w+")
_TEST_NAME = re.compile(r"(?<![\w./$-])(test_\w+|Test[A-Z_]\w*)(?![\w/-]|\.\w|\*)")
_QUOTED = re.compile(r"""(?<!\w)(["'`])(.+?)\1(?!\w)""")
_TITLE = re.compile(r"""\b[Tt]est (["'`])(.+?)\1 (?:passes|exists)""")
_PROVES = r"\b(pass|exists|cover|prove|show|verif|check|assert|succeed|green|added)"
_GONE = re.compile(r"\b(delet|remov|dropp?)(e|ed|es)?\b|\b(no longer exists?|is gone)\b", re.I)
_CHANGED = re.compile(r"\b(updated?|changed|modified|extended)\b|^\W*add\b.*\bto\b", re.I)
_PRESENT = re.compile(r"\b(exists?|created?|add(ed)?|present|committed|at)\b", re.I)
_HEDGED = re.compile(
    r"\b(if|when|unless|not|no|never|without|missing|absent|from|instead|e\.g|such as|like"
    r"|mov(e|ed)|renamed?|replaced?|creates|writes|generates|produces|outputs?|ignor(es|ed)"
    r"|rejects|can|written|run ?time|first run|through|by|on)\b|n't\b|->|→",
    re.I,
)
_EVAL = re.compile(r"[\w@+./-]+\.eval\.(?:md|py)\b")
_EVAL_PASSES = re.compile(r"\b(pass(es)?|succeeds?|green|(shown|verified|checked) by)\b", re.I)
_EVAL_HEDGED = re.compile(
    r"\b(if|when|unless|not|no|never|fail\w*|e\.g|such as|like)\b|n't\b", re.I
)
_THE_SUITE_PASSES = re.compile(
    r"(?i)\W*((all|the|of|every|existing|old|current|other|previous|unit|full|whole|entire"
    r"|and|new) )*"
    r"(tests?|(test )?suite)( (must|should|still|all|continues? to|keeps?))* "
    r"(pass(es|ing)?|(stays?|is|are|remains?) green)( (unchanged|unmodified|as before))?\W*"
    r"|\W*no (existing )?tests? (fails?|breaks?)\W*"
)
_PASSES = r"( (must|should|still))* (pass(es)?|(is|are|stays?) (clean|green))\W*"
# The wording of a criterion that says only that one of the project's checks passes, by its kind.
_CHECK_PASSES = {
    "test": _THE_SUITE_PASSES,
    "types": re.compile(rf"(?i)\W*((all|the) )*type[ -]?check(s|ing|er)?{_PASSES}"),
    "lint": re.compile(rf"(?i)\W*((all|the) )*lint(s|ing|er| checks?)?{_PASSES}"),
}
CHECK_NAMES = {"test": "tests", "types": "type check", "lint": "lint check"}
_FILLER = re.compile(
    r"\b(the|a|an|new|files?|is|are|was|been|has|have|and|both|must|should|be)\b", re.I
)


@dataclass(frozen=True)
class References:
    """The files and tests that one criterion names."""

    files: tuple[str, ...]
    tests: tuple[str, ...]
    # What the wording says about the files. `used` only mentions them, and proves nothing.
    files_are: Literal["present", "changed", "gone", "used"]
    # Any quoted text, which may be a test's title; and that which the wording calls a test.
    quoted: tuple[str, ...] = ()
    titles: tuple[str, ...] = ()


def read_references(criterion: Criterion, languages: Iterable[Language] = LANGUAGES) -> References:
    """Return what the criterion names. `languages` add their own ways of naming a test."""
    if criterion.tests:
        return References((), criterion.tests, "used")
    text = criterion.text[:2000]
    for name in named_evals(criterion):
        # That it exists shows nothing, and its name may look like a test's.
        text = text.replace(name, " ")
    named = _files_and_functions(text, languages)
    if named.files_are == "gone":
        return named
    quoted = tuple(found for _, found in _QUOTED.findall(text))
    titles = tuple(
        found for _, found in _TITLE.findall(text) if not _is_file(found) and "::" not in found
    )
    return replace(named, quoted=quoted, titles=titles)


def named_check(wording: str) -> str | None:
    """Return `test`, `types` or `lint` for wording such as "Typecheck passes"."""
    found = (kind for kind, pattern in _CHECK_PASSES.items() if pattern.fullmatch(wording[:2000]))
    return next(found, None)


def named_evals(criterion: Criterion) -> tuple[str, ...]:
    """Return the evals under `eval`, or in wording such as "evals/login.eval.md passes"."""
    if criterion.eval:
        return tuple(criterion.eval.splitlines())
    text = criterion.text[:2000]
    rest = _EVAL.sub(" ", text)
    plain = not re.search(r"\w", rest) or (
        _EVAL_PASSES.search(rest) and not _EVAL_HEDGED.search(rest)
    )
    return tuple(name.removeprefix("./") for name in _EVAL.findall(text)) if plain else ()


def _files_and_functions(text: str, languages: Iterable[Language]) -> References:
    words = [next(filter(None, groups)) for groups in _TOKEN.findall(text)]
    paths = [re.sub(r"::.*|:\d+$", "", word.strip("'[]*").rstrip(".:!?")) for word in words]
    files = tuple(
        dict.fromkeys(p.removeprefix("./") for p in paths if _is_file(p.removeprefix("./")))
    )
    # A name such as TestClient is a test only where the wording treats it as one.
    tests = tuple(
        name
        for name in dict.fromkeys(_TEST_NAME.findall(text))
        if name[0] == "t"
        or re.search(rf"\b[Tt]est\W+{name}|^\W*{name}\W*$|{name}\b.*{_PROVES}", text)
    )
    in_own_forms = (name for each in languages for name in re.findall(each.test_reference, text))
    tests = tuple(dict.fromkeys((*tests, *in_own_forms)))
    rest = text
    for name in (*files, *tests):
        rest = rest.replace(name, " ")
    if _GONE.search(rest):
        only_that = not re.search(r"\w", _FILLER.sub("", _GONE.sub("", rest)))
        return References(files if only_that else (), (), "gone")
    if _HEDGED.search(rest):
        # Such a file may be an input or an output, but a test is still a test.
        return References((), () if re.search(r"mov|renam|replac|->|→", rest) else tests, "used")
    if not re.search(r"(?i)^\W*(create|update|add)\b|\b(exists?|present|committed)\b", rest):
        # Data that is "created" or "updated" may be so by the program, when it runs.
        files = tuple(
            f
            for f in files
            if file_names.extension(f) not in file_names.DATA or len(rest.split()) < 3
        )
    if _CHANGED.search(rest):
        return References(files, tests, "changed")
    if _PRESENT.search(rest) or not re.search(r"\w", rest):
        return References(files, tests, "present")
    # Data that is only mentioned is often made at run time.
    sources = tuple(f for f in files if "/" in f and file_names.extension(f) not in file_names.DATA)
    return References(sources, tests, "used")


def _is_file(word: str) -> bool:
    if not _PATH.fullmatch(word) or re.fullmatch(r"[A-Z]\w*\.js|\w\.\w", word):
        return False
    # In backticks a space may belong to a path, or part a command from its argument.
    if " " in word.partition("/")[0]:
        return False
    known = file_names.CODE | file_names.PROSE | file_names.DATA
    return word.rpartition(".")[2] in known and not re.match(r"[\w-]+\.(com|org|io|dev)/", word)


def _steps(criterion: Criterion) -> list[str]:
    named = read_references(criterion)
    steps = [
        f"the test {name} runs and passes" for name in dict.fromkeys(named.tests + named.titles)
    ]
    steps += [f"the eval {name} passes" for name in named_evals(criterion)]
    if named.files_are != "used":
        steps += [f"{file} is {named.files_are}" for file in named.files]
    return steps


def is_only_claimed(criterion: Criterion) -> bool:
    return not (criterion.check or named_check(criterion.text) or _steps(criterion))


def how_verified(criterion: Criterion) -> str:
    """Return what the evaluator will do about a criterion, for `sprint check`."""
    if criterion.check:
        evals = "".join(f" and the eval {name}" for name in named_evals(criterion))
        return f"runs `{criterion.check}`{evals}"
    steps = _steps(criterion)
    if not steps and (kind := named_check(criterion.text)):
        return (
            f"runs the project's {CHECK_NAMES[kind]}{'' if kind == 'test' else ', if it has one'}"
        )
    return f"checks that {' and '.join(steps)}" if steps else "takes the executor's word"
