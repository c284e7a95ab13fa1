"""The points for each category, and the one rule that turns a score into a result."""

from typing import Literal

__all__ = ["PASS_SCORE", "POINTS", "Result", "decide"]

Result = Literal["pass", "fail"]

PASS_SCORE = 70
POINTS = {
    "tests_pass": 20,
    "lint_clean": 10,
    "acceptance_criteria": 30,
    "code_quality": 15,
    "documentation": 15,
    "design_fidelity": 10,
}


def decide(score: int, threshold: int, *, vetoed: bool) -> Result:
    """Return the result for a score. `vetoed` means a hard fail, or an evaluator's own fail."""
    return "pass" if score >= threshold and not vetoed else "fail"
