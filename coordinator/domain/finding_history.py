"""What became of the findings and the refused test changes of a sprint's earlier rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.domain.report import Condition, Finding
from coordinator.domain.rounds import Round

# With one of these a round did not run the tests, or its run says nothing of a single test.
_HIDE_TEST_RESULTS = {
    *(Condition.TESTS_BROKEN, Condition.TESTS_WEAKENED, Condition.CHECKS_TAMPERED),
    *(Condition.NO_COMMITS, Condition.NO_PROGRESS, Condition.MERGE_CONFLICT),
}


@dataclass(frozen=True)
class EarlierFinding:
    """A finding that the last round does not report."""

    finding: Finding
    last_reported: int
    # The first later round that would have reported it and did not. None if no round could have.
    fixed_in: int | None


def earlier_findings(rounds: Sequence[Round]) -> list[EarlierFinding]:
    """Return the findings that only earlier rounds report, each with the round that cleared it."""
    latest = {f.identity: (f, index) for index, each in enumerate(rounds) for f in each.findings}
    return [
        EarlierFinding(
            finding,
            rounds[index].number,
            next((r.number for r in rounds[index + 1 :] if _would_report(r, finding)), None),
        )
        for finding, index in latest.values()
        if index < len(rounds) - 1
    ]


def _would_report(outcome: Round, finding: Finding) -> bool:
    """Return whether a round's silence about a finding shows that it is fixed."""
    if outcome.hard_fails:
        # A hard fail can keep later checks from running. The tests run before them all.
        return finding.category == "tests" and all(
            name in Condition.__members__.values() and name not in _HIDE_TEST_RESULTS
            for name in outcome.hard_fails
        )
    # A verdict that fails the work and names nothing has not said what is right with it.
    return outcome.result == "pass" or bool(outcome.findings)


def refused_files(rounds: Sequence[Round]) -> dict[str, int]:
    """Return each protected file whose change failed a round, with the last such round."""
    return {file: outcome.number for outcome in rounds for file in outcome.refused_files}
