"""Work that consists of tests: whether they notice wrong behaviour of the code that they cover."""

import re
from collections.abc import Iterator

from coordinator.domain.report import AttentionKind
from coordinator.evaluation.concerns import Concern
from coordinator.evaluation.proof.analysis import WorkAnalysis
from coordinator.evaluation.proof.changed_source import SourceFunction
from coordinator.evaluation.proof.mutants import mutants
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.task import spells
from coordinator.evaluation.proof.trials import Reach, Trials

_MOST_NAMES, _MOST_FUNCTIONS, _MOST_MUTANTS = 30, 3, 6
# Of fewer mutants, all may well be as right as the original.
_FEWEST_MUTANTS = 3


def weak_tests(work: WorkAnalysis, trials: Trials) -> Iterator[Concern]:
    """Yield a concern for each function under test of which most mutants pass every test."""
    for function in _subjects(work)[:_MOST_FUNCTIONS]:
        lines = set(range(function.line, function.node.end_point[0] + 2))
        tried, survivors = 0, []
        for mutant in mutants(function, lines)[:_MOST_MUTANTS]:
            if not trials.has_time:
                break
            tried += 1
            if trials.survives(function, mutant.edit, Reach.NEAREST):
                survivors.append(mutant)
        if tried < _FEWEST_MUTANTS or 3 * len(survivors) <= 2 * tried:
            continue
        if survival := trials.survives(function, survivors[0].edit, Reach.ALL):
            # One sentence, such as a commit's title, may ask for a test of a single case.
            asks_for_cover = len(work.task.criteria) > 1
            yield concern_about(
                function,
                AttentionKind.UNNOTICED_FUNCTION,
                f"The work is to test {function.title}(), but its tests miss {len(survivors)} of"
                f" {tried} faults that were put into it. With {survivors[0].description},"
                f" {survival}.",
                "Assert the exact result for an input of each branch.",
                plain=asks_for_cover,
                line=survivors[0].line,
            )


def _subjects(work: WorkAnalysis) -> list[SourceFunction]:
    """Return the functions that the work's tests call, if the task names them or their file."""
    if not any(file.new for file in work.changed_tests.touched):
        return []
    called = dict.fromkeys(re.findall(r"\b([A-Za-z_]\w+)\(", work.touched_test_text))
    old = "\n".join((f.old or b"").decode("utf-8", "replace") for f in work.changed_tests.touched)
    names = [n for n in called if work.touched_test_text.count(f"{n}(") > old.count(f"{n}(")]
    return [
        function
        for name in names[:_MOST_NAMES]
        for function in work.definitions(name)
        if not work.has_namesake(function)
        if spells(work.task.text, name) or function.file.path.rpartition("/")[2] in work.task.text
    ]
