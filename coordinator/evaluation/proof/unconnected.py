"""Finds new functions that the product never calls, although the task wants it to."""

import re
from collections.abc import Iterator

from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import SourceFunction
from coordinator.evaluation.proof.kept_behaviour import names_something_to_keep
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import clauses, is_instruction, spells

_CONNECTS = (
    r"\b(wire|hook|plug|integrat|appl(y|ie)|enforc|us(e|es|ing)|call|invok|through|automatic"
    r"|before|whenever|every)"
)
_ASKS_FOR_SOMETHING_NEW = re.compile(
    r"(?i)^\W*(add|create|provide|implement|write|expose|export|build|introduce|offer|feat)"
    r"|\b(helper|utility|function|method|class|module|package|library|api)\b"
)
_NAMES_A_PLACE = (
    r"\b(?:in|into|from|by|inside|make|have|so(?: that)?) (?:the )?`?(?:\w+\.)*(\w+)(?:\(|`)"
)


def unconnected_code(work: WorkAnalysis) -> Iterator[Concern]:
    """Yield the new functions that the product never calls although it is meant to."""
    new = [each.now for each in work.source.functions if each.is_new]
    unused = [
        function
        for function in new[:30]
        if not function.name.startswith("__") and not work.has_namesake(function)
        if not function.syntax.is_boilerplate(function.name, function.node)
        if function.node.parent
        and function.node.parent.type != "pair"
        and not work.is_used(function)
    ]
    yield from _used_by_tests_alone(work, new)
    callers = list(_named_and_untouched(work)) if unused else []
    for function in unused:
        if callers:
            issue = (
                f"The task asks for a change in {callers[0].title}(), which is as it was and does"
                f" not reach the new {function.title}(). Nothing in the product calls that."
            )
            fix = f"Call it from {callers[0].title}(), and test it through that function."
            yield concern_about(function, AttentionKind.NOT_CONNECTED, issue, fix, plain=True)
        elif function.syntax.is_private(function.name, function.node):
            issue = f"Nothing in the product calls the new private function {function.title}()."
            fix = "Call it where the task needs it and test it from there, or delete it."
            yield concern_about(
                function, AttentionKind.NOT_CONNECTED, issue, fix, plain=work.is_asked_for(function)
            )


def _used_by_tests_alone(work: WorkAnalysis, new: list[SourceFunction]) -> Iterator[Concern]:
    """Yield a concern if the product is to behave differently, and only tests use the new code."""
    asked = filter(is_instruction, clauses(work.task.description))
    if not work.claimed_behaviours or any(map(_ASKS_FOR_SOMETHING_NEW.search, asked)):
        return
    if work.task.says(r"\b(needs?|wants?|like) (an?|some) "):
        return
    old_owners = {function.owner for file in work.source.before for function in file.functions}
    by_name = {f.owner or f.name: f for f in reversed(new[:30]) if f.owner not in old_owners - {""}}
    if any(spells(work.task.text, name) for name in by_name):
        return
    idle = {
        name: function
        for name, function in by_name.items()
        if not work.is_used(function, name)
        if re.search(rf"\b{re.escape(name)}\b", work.touched_test_text)
    }
    # A function beside code that is connected may be meant for the product's callers.
    is_all = len(new) == len(work.source.functions)
    for name, function in idle.items():
        if function.owner or is_all:
            issue = f"Only the tests use the new {name}, so the product behaves as it did."
            fix = "Use it where the task needs it, and test it from there."
            yield concern_about(function, AttentionKind.NOT_CONNECTED, issue, fix, plain=True)
            return


def _named_and_untouched(work: WorkAnalysis) -> Iterator[SourceFunction]:
    """Yield the functions that the task wants to behave differently, and that reach no change."""
    changed = {each.now.called_as for each in work.source.functions}
    wanted = []
    for text in work.claimed_changes:
        subject = re.match(r"\W*(?:The |Calling )?`?(?:\w+\.)*(\w+)(?:\(|`| \w+s\b)", text)
        wanted += [subject[1]] if subject else []
    for text in clauses(work.task.text):
        if re.search(_CONNECTS, text, re.IGNORECASE) and not names_something_to_keep(text):
            wanted += re.findall(_NAMES_A_PLACE, text, re.IGNORECASE)
            wanted += re.findall(r"`?(\w+)(?:\(\))?`? (?:must|should|now) ", text)
    for name in dict.fromkeys(wanted):
        found = work.definitions(name) if len(name) > 2 and name not in changed else []
        if found and not any(_reaches_a_change(work, function, changed) for function in found):
            yield found[0]


def _reaches_a_change(work: WorkAnalysis, function: SourceFunction, changed: set[str]) -> bool:
    """Return whether the function uses, directly or through others, a name on a changed line."""
    names = set(changed)
    for file in work.source.files:
        for node in work.source.added_nodes(file):
            # A new entry of a table or a class changes whatever uses that.
            inside = any(
                f.node.start_byte <= node.start_byte < f.node.end_byte for f in file.functions
            )
            top = file.root.first_named_child_for_byte(node.start_byte)
            if (
                node.child_count == 0
                and not inside
                and top
                and top.start_point[0] < node.start_point[0]
            ):
                names.update(re.findall(r"\w+", text_of(top).partition("=")[0].partition("\n")[0]))
    pending, seen = [function], {function}
    while pending and len(seen) < 200:
        words = pending.pop().words
        if words & names:
            return True
        called = {
            f
            for file in {function.file, *work.source.files}
            for f in file.functions
            if f.called_as in words
        }
        called |= {
            f for word in words if len(seen) < 10 and len(word) > 3 for f in work.definitions(word)
        }
        pending += called - seen
        seen |= called
    return bool(pending)
