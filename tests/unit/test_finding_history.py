import pytest

from coordinator.domain.finding_history import earlier_findings
from coordinator.domain.report import Finding
from coordinator.domain.rounds import Round

OTHER = Finding(issue="Something else")


def failed(number, hard_fails, *findings):
    unused = {"score": 0, "commit": None, "fingerprint": None, "breakdown": {}}
    return Round(number=number, result="fail", hard_fails=hard_fails, findings=findings, **unused)


@pytest.mark.parametrize(
    ("category", "later", "fixed_in"),
    [
        ("tests", failed(2, (), OTHER), 2),
        ("tests", failed(2, ("lint_failed",), OTHER), 2),
        ("tests", failed(2, ("tests_broken",), OTHER), None),
        ("tests", failed(2, ("tests_weakened",), OTHER), None),
        ("tests", failed(2, ("no_commits",), OTHER), None),
        ("tests", failed(2, ("an evaluator's own",), OTHER), None),
        ("tests", failed(2, ()), None),
        ("design_fidelity", failed(2, ("lint_failed",), OTHER), None),
    ],
)
def test_a_finding_is_fixed_only_by_a_round_that_would_have_reported_it(category, later, fixed_in):
    first = failed(1, (), Finding(category=category, issue="Wrong"))
    assert [each.fixed_in for each in earlier_findings([first, later])] == [fixed_in]
