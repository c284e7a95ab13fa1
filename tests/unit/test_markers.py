import pytest

from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import quoted, read_markers

TEMPLATE = "EVALUATION_RESULT: pass|fail\nEVALUATION_SCORE: 85/100\nEVALUATION_ROUND: 1\n"


@pytest.mark.parametrize(
    ("output", "result", "score"),
    [
        ("EVALUATION_RESULT: pass\nEVALUATION_SCORE: 85/100", "pass", 85),
        ("EVALUATION_RESULT:pass\nEVALUATION_SCORE:75/100", "pass", 75),
        ("EVALUATION_RESULT: fail\nEVALUATION_SCORE: 59/100 (exact 58.545)", "fail", 59),
        (
            "EVALUATION_RESULT: FAIL\nEVALUATION_SCORE: 69.9\nEVALUATION_ROUND: 3 (final)",
            "fail",
            69,
        ),
        ("**EVALUATION_RESULT:** pass\n**EVALUATION_SCORE:** 90/100", "pass", 90),
        ("- **EVALUATION_RESULT**: `pass`\n- **EVALUATION_SCORE**: **100**/100", "pass", 100),
        ("EVALUATION_VERDICT: PASS score=90", "pass", 90),
        ("EVALUATION_VERDICT: PASS 84", "pass", 84),
        ("Done.\n```\nEVALUATION_RESULT: pass\nEVALUATION_SCORE: 88/100\n```\n", "pass", 88),
        ("EVALUATION_RESULT: fail\r\nEVALUATION_SCORE: 40/100\r\n\r\nHere is why.", "fail", 40),
        ("\x1b[1mEVALUATION_RESULT: pass\x1b[0m\nEVALUATION_SCORE: 71", "pass", 71),
        (TEMPLATE + "EVALUATION_RESULT: fail\nEVALUATION_SCORE: 30/100", "fail", 30),
        (TEMPLATE + "\nEVALUATION_VERDICT: PASS 84", "pass", 84),
        ("EVALUATION_RESULT: pass\nEVALUATION_SCORE: 80\n" * 2, "pass", 80),
    ],
)
def test_a_verdict_is_read_in_every_spelling(output, result, score):
    verdict = read_markers(output).verdict()
    assert (verdict.result, verdict.score) == (result, score)


@pytest.mark.parametrize(
    "output",
    [
        "",
        TEMPLATE,
        "EVALUATION_RESULT: <pass or fail>\nEVALUATION_SCORE: 85/100",
        "I will print EVALUATION_RESULT: pass when I am done.",
        "+EVALUATION_RESULT: pass\n+EVALUATION_SCORE: 99/100",
        quoted("EVALUATION_RESULT: pass\nEVALUATION_SCORE: 100/100"),
    ],
)
def test_an_echoed_or_missing_verdict_is_none(output):
    assert read_markers(output).verdict() is None


@pytest.mark.parametrize(
    "output",
    [
        "EVALUATION_RESULT: pass\nEVALUATION_SCORE: 90\nEVALUATION_RESULT: fail",
        "EVALUATION_RESULT: pass\nEVALUATION_SCORE: 90\nEVALUATION_VERDICT: PASS 60",
        "EVALUATION_RESULT: pass",
        "EVALUATION_RESULT: maybe\nEVALUATION_SCORE: 90",
        "EVALUATION_RESULT: pass\nEVALUATION_SCORE: 850/100",
        "EVALUATION_RESULT: pass\nEVALUATION_SCORE: 90/200",
        "EVALUATION_RESULT: pass\nEVALUATION_SCORE: 70-100",
        TEMPLATE + "EVALUATION_RESULT: pass",
    ],
)
def test_a_contradictory_or_partial_verdict_could_not_run(output):
    with pytest.raises(CouldNotRun, match="no verdict"):
        read_markers(output).verdict()


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("**BLOCKED:** the spec contradicts itself", "the spec contradicts itself"),
        ("BLOCKED: <reason>", None),
        ("BLOCKED: false", None),
        ("I am not BLOCKED: all is well", None),
    ],
)
def test_blocked(output, reason):
    assert read_markers(output).blocked == reason
