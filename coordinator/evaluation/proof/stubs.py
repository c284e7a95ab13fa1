"""Finds functions that only look finished: no body, a fixed result, or an input that is ignored."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.source_syntax import ancestors
from coordinator.evaluation.parsing.syntax import descendants, text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import (
    ChangedFunction,
    SourceFile,
    SourceFunction,
    function_around,
)
from coordinator.evaluation.proof.source_concerns import concern_about

_ASKS_FOR_A_STUB = (
    r"\b(stubs?|no-?op|abstract|placeholder|skeleton|scaffold\w*|always returns?|does nothing"
    r"|NotImplemented\w*|not (yet )?implemented|null object|dummy|fake)\b"
)
# Callers pass these whether or not a function needs them.
_HANDED_TO_ALL = re.compile(
    r"_.*|.|ctx|context|req|request|res|response|next|event|args|kwargs|exc\w*|tb"
)
_SETTING = re.compile(
    r"(?i)ttl|time_?out|limit|max|min(?!ute)|retr|capacity|delay|threshold|window|expir|strict"
    r"|interval|backoff|dry_?run|enabl|disabl|burst|precision|ignore|allow"
)
_ADMISSION = re.compile(
    r"(?i)\b(hard-?cod(ed?|ing)|placeholder (impl|value|until)|in a real (impl|app|system)"
    r"|(just|only|always|assum|return|ignor|skip)\w*\b.{0,40} for now"
    r"|for now,? (just|only|we|return)"
    r"|not (yet )?implemented|stub(bed)?\b|(make|get|keep|satisf)\w* (the )?tests?\b"
    r"|(for|by) the tests?\b|good enough|pretend|fake (data|result))"
)
_POSTPONED = re.compile(
    r"(?i)\b(TODO|FIXME|XXX|later|follow-?up|not (yet )?(implemented|handled))\b"
)
_COMMON_WORDS = {"with", "that", "this", "when", "from", "test", "tests", "shoul", "retur", "handl"}


def stubs(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield the concerns about changed functions that do not do their work."""
    for changed in work.source.functions:
        function = changed.now
        if not function.syntax.is_boilerplate(function.name, function.node):
            found = [*_without_a_body(work, changed)] or [
                *_unfinished_branches(work, function),
                *_ignored_parameters(work, changed),
                *_ignored_options(work, function),
            ]
            yield from found[:3]
    for file in work.source.files:
        yield from _admissions(work, file)


def _what_is_missing(function: SourceFunction) -> str | None:
    """Return, as a predicate, how the function lacks a body."""
    syntax, statements = function.syntax, function.statements
    if not statements:
        is_a_logger = re.search(r"(?i)warn|log|print|debug|report|show|trace", function.name)
        return None if is_a_logger and syntax.statements(function.body) else "does nothing"
    if re.match(syntax.not_implemented, text_of(statements[0])):
        return "only says that it is not implemented"
    results = syntax.returned(function.node)
    steps = [syntax.assigned(syntax.unwrapped(statement)) for statement in statements[:-1]]
    reader = function.file.constants
    if len(results) != 1 or not all(
        s and s[0].type == "identifier" and reader.read(s[1]) for s in steps
    ):
        return None
    if statements[-1].type != "return_statement" and statements[-1] != results[0]:
        return None
    if re.fullmatch(rf"({'|'.join(function.parameters) or '$^'})(, nil)?", text_of(results[0])):
        return "returns its argument as it is"
    if _only_tests_presence(function, results[0]):
        return "only checks that its argument is there"
    is_fixed = reader.read(results[0]) is not None
    return f"always returns `{shorten(text_of(results[0]), 60)}`" if is_fixed else None


def _only_tests_presence(function: SourceFunction, result: Node) -> bool:
    """Return whether the result is that a parameter is not null, against what the name says."""
    names = "|".join(function.parameters) or "$^"
    is_present = re.fullmatch(
        rf"({names}) (is not None|!==? (nil|null|undefined))", text_of(result)
    )
    return bool(is_present) and not re.match(
        r"(?i)_?(is|has|not|exists|defined|present)", function.name
    )


def _without_a_body(work: WorkAnalysis, changed: ChangedFunction) -> Iterator[Concern]:
    function, before = changed.now, changed.before
    missing = _what_is_missing(function)
    was_real = before is not None and not _what_is_missing(before)
    if not missing or work.task.says(_ASKS_FOR_A_STUB) or function.called_as != function.name:
        return
    names = [name.lstrip("_") for name in function.parameters]
    takes_input = any(
        len(name) == 1 or not _HANDED_TO_ALL.fullmatch(name) for name in names if name
    )
    is_a_value = missing.startswith("always") and not takes_input
    if is_a_value and not (was_real and len(before.tokens) > 20 if before else False):
        return
    if work.has_namesake(function) and not was_real:
        return
    # A callback may have nothing to do. A helper that the work's own code calls has.
    call = re.compile(rf"(?<!\w){re.escape(function.name)}\(")
    is_helper = bool(work.claimed_behaviours) and any(
        call.search(text_of(other.now.body)) for other in work.source.functions if other != changed
    )
    plain = (is_helper or work.is_asked_for(function)) and not is_a_value
    if plain or was_real or "not implemented" in missing:
        issue = f"{function.title}() {missing}."
        fix = "Implement what the task asks of it."
        yield concern_about(function, AttentionKind.STUB, issue, fix, plain=plain)


def _unfinished_branches(work: WorkAnalysis, function: SourceFunction) -> Iterator[Concern]:
    syntax = function.syntax
    for node in syntax.own_nodes(function.node):
        gives_up = node.type.endswith("_statement") and re.match(
            syntax.not_implemented, text_of(node)
        )
        if not gives_up or not work.source.is_added(node) or work.task.says(_ASKS_FOR_A_STUB):
            continue
        guards = (
            n
            for n in ancestors(node)
            if n.child_by_field_name("condition") or n.type in syntax.cases
        )
        if (
            not (guard := text_of(next(guards, None)).partition("\n")[0])
            and node == function.statements[0]
        ):
            # The whole function is left to a subclass, or `_without_a_body` has reported it.
            continue
        words = re.findall(r"""["'`]([\w -]{2,})["'`]""", f"{guard} {text_of(node)}")
        words += [name for name in function.parameters if re.fullmatch(rf"\w+ \(?{name}\W*", guard)]
        asked = [word for word in words if work.task.states(word)]
        what = f"'{asked[0]}', which the task asks for" if asked else "one of its cases"
        issue = f"{function.title}() says that it is not implemented for {what}."
        plain = bool(asked) and not work.task.says(r"unsupported|not supported")
        fix, line = "Implement that case.", node.start_point[0] + 1
        yield concern_about(function, AttentionKind.STUB, issue, fix, plain=plain, line=line)


def _ignored_parameters(work: WorkAnalysis, changed: ChangedFunction) -> Iterator[Concern]:
    function = changed.now
    old = changed.before.parameters if changed.before else []
    used = [
        node
        for statement in function.statements
        for node in descendants(statement)
        if node.type.endswith("identifier")
    ]
    for name in function.parameters:
        if name in old or not work.task.names(name) or _HANDED_TO_ALL.fullmatch(name.lstrip("_")):
            continue
        fix = f"Let `{name}` have the effect that the task describes, and test that."
        uses = [node for node in used if text_of(node) == name]
        if not uses and not re.search(r"\b(locals\(|arguments\b)", text_of(function.body)):
            plain = not work.has_namesake(function) and not work.task.says(r"ignor|unused|deprecat")
            issue = f"{function.title}() takes `{name}` and never uses it."
            if plain or changed.before:
                yield concern_about(function, AttentionKind.STUB, issue, fix, plain=plain)
        elif changed.is_new and _is_only_tested_for_presence(function, name, uses):
            issue = (
                f"{function.title}() only checks that `{name}` is not empty, and never reads it."
            )
            plain = bool(work.claimed_behaviours) and not work.has_namesake(function)
            yield concern_about(function, AttentionKind.STUB, issue, fix, plain=plain)
        elif _SETTING.search(name) and (field := _only_stored(work, function, name)):
            issue = f"{function.title}() stores `{name}` as `{field}`, which no code ever reads."
            plain = not work.task.says(
                r"\b(field|attribute|property|expos\w+|records?|carr(y|ies))\b"
            )
            yield concern_about(function, AttentionKind.STUB, issue, fix, plain=plain)


def _is_only_tested_for_presence(function: SourceFunction, name: str, uses: list[Node]) -> bool:
    """Return whether a function that is to verify something never looks into this parameter."""
    presence = rf"\bnot {name}\b(?![.[(])|!{name}\b(?![.[(])|\blen\({name}\) (>|==|!=) 0"
    is_verifier = re.search(r"(?i)verif|authenti", function.name)
    return bool(is_verifier) and len(re.findall(presence, text_of(function.body))) == len(uses)


def _only_stored(work: WorkAnalysis, function: SourceFunction, name: str) -> str | None:
    """Return the field that a parameter is kept in, if nothing in the product reads that."""
    stored = re.search(
        rf"(?:\w\.(#?\w+)(?:: \w[^=\n]*)? =|\b(\w+):) +{re.escape(name)}\b"
        r" *(?:[;,}\n]|$|\?\?|\|\|)",
        text_of(function.body),
    )
    if not stored or (stored[2] and function.syntax.pairs != ("keyed_element",)):
        return None
    field = stored[1] or stored[2]
    passed_on = re.search(rf"[(,] *{re.escape(name)} *[,)]", text_of(function.body))
    read = re.compile(
        rf"""\.{re.escape(field)}\b(?! *(=(?!=)|: ))|["'{{,] ?{re.escape(field)} ?["'}},]"""
    )
    texts = (text_of(file.root) for file in work.files_mentioning(field))
    is_read = any(read.search(text.replace(text_of(function.node), "")) for text in texts)
    return None if is_read or passed_on or read.search(text_of(function.body)) else field


def _ignored_options(work: WorkAnalysis, function: SourceFunction) -> Iterator[Concern]:
    for node in function.syntax.own_nodes(function.node):
        name = function.syntax.declared_option(node)
        if (
            name
            and work.source.is_added(node)
            and not re.search(
                r"vars\(|__dict__|\.(Lookup|Visit|Get[A-Z]\w+)\(", text_of(function.file.root)
            )
        ):
            texts = (text_of(file.root) for file in work.files_mentioning(name))
            texts = (text.replace(text_of(node), "") for text in texts)
            if not any(re.search(rf"""\.{name}\b|["']{name}["']""", text) for text in texts):
                issue = (
                    f"The option `--{name.replace('_', '-')}` is accepted, and no code reads it."
                )
                fix = "Let it have the effect that the task describes, and test that."
                plain = work.task.names(name) and not work.task.says(r"ignor|unused|deprecat")
                line = node.start_point[0] + 1
                yield concern_about(
                    function, AttentionKind.STUB, issue, fix, plain=plain, line=line
                )


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z]{4,}", text.lower())} - _COMMON_WORDS


def _admissions(work: WorkAnalysis, file: SourceFile) -> Iterator[Concern]:
    """Yield the new comments that say that the code is not finished."""
    for node in work.source.added_nodes(file):
        text = text_of(node) if node.type == "comment" else ""
        postponed = _POSTPONED.search(text)
        if not (postponed or _ADMISSION.search(text)):
            continue
        function = function_around(file, node)
        own = _stems(function.title) if function else set()
        left = [
            c
            for c in work.claimed_changes
            if postponed and len(_stems(c) & _stems(text) - own) > 1
            if not re.search(r"(?i)\b(next|future|major) (\w+ )?(version|release)", text)
        ]
        if left or _ADMISSION.search(text):
            about = f" That is what '{shorten(left[0], 100)}' asks for." if left else ""
            yield concern_about(
                function or file,
                AttentionKind.STUB if left else AttentionKind.ADMITTED,
                f"A comment says: {shorten(text.strip('#/* '), 160)!r}.{about}",
                "Finish what it leaves open.",
                plain=bool(left),
                line=node.start_point[0] + 1,
            )
