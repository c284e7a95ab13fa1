"""What a sprint remembers of each round, and of a dispute about one."""

from coordinator.domain.acceptance import ACCEPTANCE_TEST, HELD_OUT_VARIANT, DisputedTest
from coordinator.domain.report import (
    Attention,
    AttentionKind,
    Condition,
    Finding,
    RequestResult,
    TestChange,
    Value,
    WorkSize,
)
from coordinator.domain.rubric import Result

# The hard fails that are inferred from the work, and that a person can therefore overrule.
_INFERRED = (
    Condition.WORK_UNPROVEN,
    Condition.SOURCE_FITTED,
    Condition.JUDGE_REJECTED,
    Condition.SECRET_COMMITTED,
)


class Round(Value):
    """The outcome of a round. The details are in its report."""

    number: int
    result: Result
    score: int
    commit: str | None
    fingerprint: str | None
    breakdown: dict[str, int | None]
    hard_fails: tuple[str, ...]
    findings: tuple[Finding, ...]
    unproven: int = 0
    # Every criterion is met, and verified or judged. None if an earlier release stored the round.
    all_shown: bool | None = None
    test_changes: tuple[TestChange, ...] = ()
    # None if an earlier release stored the round.
    proven: bool | None = None
    attention: tuple[Attention, ...] = ()
    requests: tuple[RequestResult, ...] = ()
    executor_summary: str = ""
    # None if an earlier release stored the round.
    only_claimed: tuple[str, ...] | None = None
    unmet: tuple[str, ...] = ()
    size: WorkSize | None = None

    @property
    def overrulable(self) -> tuple[tuple[str, str | None, str | None], ...]:
        """The condition, file and function of each finding that `retry --overrule` sets aside.

        Of tampering, that is a loosened gate. What a run of the base's tests has shown needs
        `--allow-test-change`.
        """
        gates = {(a.file, a.line) for a in self.attention if a.kind == AttentionKind.GATE_LOOSENED}
        found = [
            (str(finding.category), finding.file, finding.function)
            for finding in self.findings
            if finding.category in _INFERRED
            or (
                finding.category == Condition.CHECKS_TAMPERED
                and (finding.file, finding.line) in gates
            )
        ]
        # A judge that cites nothing rejects nothing, but it can still leave too few criteria met.
        doubted = any(entry.kind == AttentionKind.JUDGE for entry in self.attention)
        unmet = any(finding.category == "acceptance_criteria" for finding in self.findings)
        if doubted and unmet and self.result == "fail":
            found.append((Condition.JUDGE_REJECTED.value, None, None))
        return tuple(dict.fromkeys(found))

    @property
    def refused_files(self) -> list[str]:
        """The protected files whose change failed the round."""
        return sorted({c.file for c in self.test_changes if c.status == "not_allowed"})

    @property
    def failed_acceptance_files(self) -> set[str | None]:
        """The files whose acceptance tests, or the variants of them, failed this work."""
        return {f.file for f in self.findings if f.category in (ACCEPTANCE_TEST, HELD_OUT_VARIANT)}

    @property
    def failed_holdout(self) -> bool:
        """Whether the held-out tests failed this work, now or when it was first judged."""
        return any(finding.category == "holdout" for finding in self.findings)


class Dispute(Value):
    """The executor's objection to a round's findings or to a test. A sprint has at most one."""

    # The last round that has a result. It is 0 before the first.
    round: int
    reason: str
    # The step at which the sprint waits for a person to decide it.
    step: int
    # The acceptance tests that it names.
    tests: tuple[DisputedTest, ...] = ()
