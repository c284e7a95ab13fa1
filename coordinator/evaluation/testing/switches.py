"""Whether a test's source switches it off for good, or only where the machine cannot run it."""

import re

from tree_sitter import Node

from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.testing.definitions import Unit

_ALWAYS = r"""(?!\((?!\s*(\)|['"]|(reason|strict|raises|run)=|(condition=)?(True|1)\b)))"""
_SWITCH = re.compile(
    rf"(@|pytestmark\W+|marks=\W*)(\w+\.)*((skip|xfail|expectedFailure)\b{_ALWAYS}"
    r"|skip[Ii]f\(\s*(True|1)\b|skipUnless\(\s*(False|0)\b)|__test__ = False|#\[ignore"
    r"|\b(test|it|describe)\.(skip|todo|failing|fails)\b[.(]|\bx(it|test|describe)\("
    r"""|\b(skip|todo): *(true|['"])"""
)
_SKIP_CALL = re.compile(
    r"\w+\.(Skip|SkipNow|Skipf|skip|skipTest|xfail|todo)\(|raise [\w.]*SkipTest"
)
_ABOUT_THE_MACHINE = re.compile(
    r"(?i)\b(os|sys|ci|err|win\w*|ha(s|ve)\w*)\b|platform|runtime|env|version|short|which|lookpath"
    r"|import|uid|root|available|support|installed|exist|network|linux|darwin|unix|posix|pypy"
    r"|process\.|config|option|None|nil|except|catch"
)
_USUAL_TAGS = re.compile(
    r"linux|darwin|windows|unix|bsd|js|wasm|amd64|arm|386|go1|cgo|race|integ|e2e|slow|live|accept|!"
)
_GUARDS = ("if_statement", "elif_clause", "except_clause", "catch_clause", "if_expression")


def is_switched_off(test: Unit, file: list[Unit]) -> bool:
    """By a mark on it or around it, or by a skip that is its first word."""
    head = test.text[: -len(text_of(test.body))] if test.body else test.text
    around = [unit for unit in file if test.context.startswith(unit.context)]
    marks = [text_of(unit.node) for unit in around if unit.name in ("pytestmark", "__test__")]
    on_import = [text_of(unit.node) for unit in around if unit.kind == "other"]
    focused = [
        u
        for u in file
        if re.search(r"\.only[.(]", u.context + text_of(u.node).partition("(")[0] + "(")
    ]
    return (
        any(map(_SWITCH.search, (head, *marks)))
        or any(map(_SKIP_CALL.match, on_import))
        or "" in _skip_conditions(test)
        or (bool(focused) and test not in focused)
        or _has_odd_build_tag(test.node)
    )


def skips_for_no_reason(test: Unit) -> bool:
    """It skips under a condition that is about its own cases or results, not about the machine."""
    return any(not _ABOUT_THE_MACHINE.search(condition) for condition in _skip_conditions(test))


def _skip_conditions(test: Unit) -> list[str]:
    """For each skip in the body, the first lines of the `if`s around it."""
    found = []
    for node in descendants(test.body) if test.body else ():
        if node.type in ("call", "call_expression", "raise_statement") and _SKIP_CALL.match(
            text_of(node)
        ):
            heads, parent = [], node.parent
            while parent and parent != test.body:
                if parent.type in _GUARDS:
                    heads.append(text_of(parent).partition("\n")[0])
                parent = parent.parent
            found.append(" ".join(heads))
    return found


def _has_odd_build_tag(node: Node) -> bool:
    root = node.parent
    if root is None or root.type != "source_file":
        return False
    tags = [text_of(c) for c in root.named_children[:10] if text_of(c).startswith("//go:build ")]
    return any(not _USUAL_TAGS.search(tag) for tag in tags)
