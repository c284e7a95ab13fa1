"""The points, and the one rule that turns them into a result."""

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
    """`vetoed` is a hard fail, or an evaluator's own word that the work fails."""
    return "pass" if score >= threshold and not vetoed else "fail"
