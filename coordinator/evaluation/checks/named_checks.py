"""The evidence for a criterion such as "Typecheck passes": the result of that check."""

from typing import Any

from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.references import CHECK_NAMES, named_check
from coordinator.evaluation.section import Evidence, Section


def check_named_checks(context: EvaluationContext) -> Section:
    """Revise the evidence of the criteria that name the lint or the type check."""
    ran = [run for each in context.sections for run in each.details.get("static_checks", ())]
    context.evidence = [
        (criterion, _revised(criterion, evidence, ran)) for criterion, evidence in context.evidence
    ]
    return Section()


def _revised(criterion: Criterion, evidence: Evidence, ran: list[dict[str, Any]]) -> Evidence:
    kind = named_check(criterion.text)
    if kind is None or criterion.check or evidence.basis != "claimed":
        return evidence
    own = [run for run in ran if run["kind"] == kind]
    if not own:
        return Evidence("claimed", f"No {CHECK_NAMES[kind]} was run.", evidence.fix)
    if failing := [run["command"] for run in own if not run["clean"]]:
        return Evidence("failed", f"`{failing[0]}` finds new problems.", "Correct them.")
    commands = ", ".join(f"`{run['command']}`" for run in own)
    return Evidence("verified", f"Nothing new from {commands}.", ran=True)
