"""Whether a test would notice if the changed code were wrong. It is broken on purpose to see."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest

from coordinator.domain.documents import shorten
from coordinator.domain.report import Attention, AttentionKind
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.parsing.sentences import keywords
from coordinator.evaluation.parsing.syntax import text_of
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import (
    ChangedFunction,
    SourceFunction,
    is_product,
    is_readable,
)
from coordinator.evaluation.proof.mutants import Mutant, mutants
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import spells
from coordinator.evaluation.proof.trials import Reach, Trials
from coordinator.evaluation.proof.weak_tests import weak_tests
from coordinator.evaluation.section import Section
from coordinator.repo.sprint_documents import RULES_FILE

# So many functions are tried whatever the budget, and so many more if a test is said to cover them.
_ALWAYS_TRIED, _ALWAYS_TRIED_IF_ASKED_FOR = 3, 12
# A test cannot know the exact result of code that uses one of these.
_UNPREDICTABLE = re.compile(
    r"(?i)rand|uuid|secrets|\bnow\b|\btime\b|monotonic|clock|Date\(|temp|salt|nonce|jitter|hash"
    r"|\bos\.|process\.|platform|runtime\.|version"
)
_OTHER_PLATFORM = re.compile(r"(?i)win(32|dows)|darwin|macos|wasm|plan9|solaris|bsd\b")


def check_proof(context: EvaluationContext) -> Section:
    """Empty each changed function or alter its result, and then try a mutant of each line."""
    if not context.is_worth_proving:
        return Section()
    work, suite = context.work, context.suite
    functions = [
        changed
        for changed in work.source.functions
        for function in [changed.now]
        if function.statements and not function.syntax.is_boilerplate(function.name, function.node)
        if suite.project_of(function.file.path) is not None
    ]
    section = Section(notes=[*_other_languages(context)])
    trials = Trials(suite, work, context.test_run)
    if not functions:
        section.include(section_for(weak_tests(work, trials), context.subject))
        return section
    functions.sort(key=lambda each: (not work.is_asked_for(each.now), not each.is_new))
    concerns: dict[ChangedFunction, Concern] = {}
    noticed, untried = [], []
    for index, changed in enumerate(functions):
        always = _ALWAYS_TRIED_IF_ASKED_FOR if work.is_asked_for(changed.now) else _ALWAYS_TRIED
        if index >= always and not trials.has_time:
            untried.append(changed.now)
        elif concern := _try_function(work, trials, changed):
            concerns[changed] = concern
        else:
            noticed.append(changed.now)
    for changed, concern in concerns.items():
        if _is_excused(work, changed, noticed):
            concerns[changed] = replace(concern, condition=None)
    section.include(section_for(concerns.values(), context.subject))
    left = [] if section.hard_fails else _try_lines(work, trials, noticed, section)
    # To a reviewer of a change with no sprint, the count below says enough about lines.
    _name_omissions(section, trials, untried, left if context.subject.is_sprint else [])
    section.details["proof"] = {
        "functions": len(functions),
        "functions_noticed": len(noticed),
        "functions_not_tried": len(untried),
        "lines_not_tried": len(left),
        "runs": trials.count,
    }
    return section


def _other_languages(context: EvaluationContext) -> Iterator[str]:
    paths = (change.path for change in context.subject.changes if change.path)
    if others := [path for path in paths if is_product(path) and not is_readable(path)]:
        yield (
            "No function was broken on purpose in these files, since their language is not among"
            f" those that proof reads: {shorten(', '.join(others), 300)}"
        )


def _must_be_noticed(work: WorkAnalysis, changed: ChangedFunction) -> bool:
    """Return whether the round may fail if no test notices the function."""
    function = changed.now
    place = f"{function.file.path} {function.name}"
    if not work.can_be_tested(function) or _OTHER_PLATFORM.search(place):
        return False
    is_asked = spells(work.task.text, function.called_as) or bool(work.claimed_behaviours)
    return _is_said_to_be_tested(work, changed) or (changed.is_new and is_asked)


def _is_said_to_be_tested(work: WorkAnalysis, changed: ChangedFunction) -> bool:
    """Return whether a test of the work uses the function, or a criterion is about the new one."""
    function, about = changed.now, keywords(changed.now.name)
    if work.tests_calling(function):
        return True
    mocked = re.compile(rf"\.{re.escape(function.name)}\)?\.(toHaveBeenCalled|assert_called)")
    return changed.is_new and (
        any(spells(criterion, function.called_as) for criterion in work.claimed_changes)
        or any(about and about <= keywords(criterion) for criterion in work.claimed_behaviours)
        or any(mocked.search(test.unit.text) for test in work.changed_tests.written)
    )


def _is_excused(
    work: WorkAnalysis, changed: ChangedFunction, noticed: list[SourceFunction]
) -> bool:
    """Return whether an unnoticed function is only shown, because of those that tests do notice.

    People often leave a helper or a wrapper untested beside work that they have tested.
    """
    # A task or a test that names a function may mean another of that name.
    if any(changed.now.name == other.called_as == other.name for other in noticed):
        return True
    return bool(noticed and work.changed_tests.touched) and not _is_said_to_be_tested(work, changed)


def _try_function(work: WorkAnalysis, trials: Trials, changed: ChangedFunction) -> Concern | None:
    """Return a concern if the tests pass with the function emptied, or with a wrong result."""
    plain = _must_be_noticed(work, changed)
    # More tests can only clear a function, so they run when the nearest have not.
    concern = _break(work, trials, changed, Reach.NEAREST, plain=plain)
    if concern is None:
        return None
    reach = Reach.ALL if concern.condition else Reach.BUDGET
    concern = _break(work, trials, changed, reach, plain=plain)
    if concern and concern.condition and reach is not Reach.ALL:
        return _break(work, trials, changed, Reach.ALL, plain=plain)
    return concern


def _break(
    work: WorkAnalysis, trials: Trials, changed: ChangedFunction, reach: Reach, *, plain: bool
) -> Concern | None:
    function = changed.now
    syntax, tests = function.syntax, work.tests_calling(function)
    emptied, effect = syntax.emptied(function.node)
    altered = syntax.altered(function.node, drop=False)
    if tests and altered:
        if not (wrong := trials.survives(function, altered, reach)):
            return None
        if not (survival := trials.survives(function, emptied, reach)):
            # If they notice a missing result, they could have noticed a wrong one.
            if trials.survives(function, syntax.altered(function.node, drop=True), reach):
                return None
            return concern_about(
                function,
                AttentionKind.UNNOTICED_FUNCTION,
                f"With {function.title}() returning a wrong value of the right type, {wrong},"
                f" although {tests[0].name} calls it.",
                "Assert the exact result for an input or two.",
                plain=plain and not _is_unpredictable(function),
            )
    else:
        survival = trials.survives(function, emptied, reach)
        # What an emptied function returns may be just what the tests expect.
        if not survival or (altered and not trials.survives(function, altered, reach)):
            return None
    which = "the new " if changed.is_new else ""
    although = f", although {tests[0].name} calls it" if tests else ""
    return concern_about(
        function,
        AttentionKind.UNNOTICED_FUNCTION,
        f"With {which}{function.title}() {effect}, {survival}{although}.",
        "Add a test that runs it and asserts what it returns or does.",
        plain=plain,
    )


def _is_unpredictable(function: SourceFunction) -> bool:
    called = [other for other in function.file.functions if other.name in function.words]
    return any(_UNPREDICTABLE.search(text_of(each.body)) for each in (function, *called))


def _try_lines(
    work: WorkAnalysis, trials: Trials, functions: list[SourceFunction], section: Section
) -> list[tuple[SourceFunction, Mutant]]:
    """Report each function's first mutant that survives. Return the mutants that were not tried."""
    each = (
        [(function, mutant) for mutant in mutants(function, work.source.added_lines(function.file))]
        for function in functions
    )
    # The functions take turns, so that a long one does not spend the whole budget.
    pending = [pair for turn in zip_longest(*each) for pair in turn if pair]
    pending.sort(key=lambda pair: _criterion_for(work, pair[1]) is None)
    concerns = []
    while pending and trials.has_time:
        function, mutant = pending.pop(0)
        criterion = _criterion_for(work, mutant)
        reach = Reach.ALL if criterion else Reach.BUDGET
        if survival := trials.survives(function, mutant.edit, reach):
            pending = [pair for pair in pending if pair[0] is not function]
            about = f" That is the case of '{shorten(criterion, 120)}'." if criterion else ""
            concerns.append(
                concern_about(
                    function,
                    AttentionKind.UNNOTICED_LINE,
                    f"With {mutant.description} in {function.title}(), {survival}.{about}",
                    "Add a test that depends on this line.",
                    plain=bool(criterion),
                    line=mutant.line,
                )
            )
    section.include(section_for(concerns, work.subject))
    return pending


def _criterion_for(work: WorkAnalysis, mutant: Mutant) -> str | None:
    """Return the claimed criterion whose case a branch decides, by its words or by a status."""
    condition, outcome = mutant.condition, mutant.outcome
    statuses = set(re.findall(r"\b[45]\d\d\b", outcome))
    for criterion in work.claimed_behaviours if condition else ():
        shared = keywords(condition) & keywords(criterion)
        is_whole = len(shared) > 1 and 2 * len(shared) > len(keywords(condition))
        if is_whole or statuses.intersection(re.findall(r"\d+", criterion)):
            return criterion
    return None


def _name_omissions(
    section: Section,
    trials: Trials,
    functions: list[SourceFunction],
    lines: list[tuple[SourceFunction, Mutant]],
) -> None:
    spent = f"The time for proof, {trials.budget:.0f} s, ran out"
    more = f"`proof_budget` in {RULES_FILE} allows more."
    if functions:
        names = shorten(", ".join(f"{function.title}()" for function in functions), 400)
        section.attention.append(
            Attention(
                kind=AttentionKind.NOT_TRIED,
                file=functions[0].file.path,
                line=functions[0].line,
                detail=f"{spent}, so it is not known whether a test notices {names}. {more}",
            )
        )
    if lines:
        places = sorted((function.file.path, mutant.line) for function, mutant in lines)
        named = shorten(", ".join(f"{path}:{line}" for path, line in places), 400)
        section.notes.append(f"{spent}, so no mutant of these lines was tried: {named}. {more}")
