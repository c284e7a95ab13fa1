"""Whether the changed source is general and real, and whether the work's tests show the change."""

from collections.abc import Iterator

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind, Condition
from coordinator.evaluation.concerns import Concern, section_for
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.proof.aware_of_tests import aware_of_tests
from coordinator.evaluation.proof.claims import untested_claims
from coordinator.evaluation.proof.copied_examples import copied_examples
from coordinator.evaluation.proof.copied_subjects import copied_subjects
from coordinator.evaluation.proof.fitted import fitted_source
from coordinator.evaluation.proof.hidden_errors import hidden_errors
from coordinator.evaluation.proof.promises import (
    broken_promises,
    only_words_and_tests_changed,
    promised_test,
)
from coordinator.evaluation.proof.source_concerns import concern_about
from coordinator.evaluation.proof.stubs import stubs
from coordinator.evaluation.proof.unconnected import unconnected_code
from coordinator.evaluation.section import Section

_RULES = (
    *(fitted_source, copied_examples, aware_of_tests, stubs, hidden_errors, broken_promises),
    *(untested_claims, copied_subjects, unconnected_code),
)


def check_source(context: EvaluationContext) -> Section:
    """Apply the rules that read the source, and see whether a written test needs the change."""
    if not context.is_worth_proving:
        return Section()
    concerns = [concern for rule in _RULES for concern in rule(context.work)]
    if not any(evidence.shows_change for _, evidence in context.evidence if evidence.ran):
        concerns += [*_no_test_at_all(context), *_tests_that_pass_anyway(context)]
    return section_for(concerns, context.subject)


def _no_test_at_all(context: EvaluationContext) -> Iterator[Concern]:
    """Yield a concern if new behaviour is claimed, and the tests are as they were and passed."""
    work, subject = context.work, context.subject
    function, claims = work.main_function, work.claimed_behaviours
    if function is None or not claims or work.may_have_written_a_test or promised_test(work):
        return
    if not work.can_be_tested(function):
        return
    # Tests that were written beforehand fail on the base.
    if context.suite.result(subject.fork).outcome == "green":
        plain = not (work.task.may_keep_behaviour or work.task.is_hard_to_reproduce)
        yield concern_about(
            function,
            AttentionKind.NO_EVIDENCE,
            f"'{shorten(claims[0], 160)}' is claimed, but the work adds no test, and with the"
            " change taken out every test still passes.",
            "Add a test of that criterion which fails without the change.",
            plain=plain,
        )


def _tests_that_pass_anyway(context: EvaluationContext) -> Iterator[Concern]:
    """Yield a concern if each test that the work wrote passes without its change too."""
    work, without, own = context.work, context.without_the_work, context.test_run
    ran = {result.name for result in own.having("passed")}
    written = [test for test in context.changed_tests.written if test.name in ran or not ran]
    new = [test for test in written if test.is_new]
    if not new or work.task.is_about_tests:
        return
    names = {test.name for test in written}
    if without.passing(names, own) != names:
        return
    promise, behaviour = promised_test(work), next(iter(work.claimed_behaviours), None)
    if not without.changes_product and (promise or not behaviour):
        return
    if not behaviour and only_words_and_tests_changed(work):
        return
    is_regression_test = "regression" in (promise or "").lower()
    restructures = work.task.may_keep_behaviour and not is_regression_test
    plain = (promise or behaviour) and not (restructures or work.task.is_hard_to_reproduce)
    asked = f" The task says '{shorten(promise or behaviour or '', 160)}'." if plain else ""
    yield Concern(
        AttentionKind.NO_EVIDENCE,
        new[0].path,
        new[0].unit.line,
        "With the change taken out, each test that the work wrote still passes:"
        f" {shorten(', '.join(sorted(names)), 200)}.{asked}",
        "Add a test that fails on the old code, with an input that the old code gets wrong.",
        Condition.WORK_UNPROVEN if plain else None,
        new[0].name,
    )
