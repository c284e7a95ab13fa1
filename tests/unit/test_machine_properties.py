"""Any sequence of events, in any mode: the cap holds and only approved, judged commits merge."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from coordinator.domain import effects, events
from coordinator.domain.errors import Conflict
from coordinator.domain.landing import Parent
from coordinator.domain.machine import TRANSITIONS, advance
from coordinator.domain.report import Finding, HardFail
from coordinator.domain.sprint import OPEN, WORKING, MergeWait, Party, Route, Sprint, State, Work
from coordinator.domain.verdict import Verdict

COMMITS = [letter * 40 for letter in "abcdef012345"]
MODES = [
    ("external", "external", None),
    ("launched", "builtin", "/repo"),
    ("external", "builtin", "/repo"),
    ("launched", "launched", "/repo"),
    ("external", "external", "/repo"),
]
# Sequences that favour these get as far as an approval that a conflict interrupts.
LANDING = (events.Submitted, events.HandedOff, events.Evaluated, events.Approved, events.Conflicted)


def new_sprint(mode, cap):
    executor, evaluator, workspace = mode
    route = Route(
        executor=Party(id="x", inbox="x", kind=executor, timeout=1),
        evaluator=Party(id="e", inbox="e", kind=evaluator, timeout=1),
        workspace=workspace,
    )
    return Sprint(sprint_id="S", route=route, max_rounds=cap)


def any_event(sprint, random, favoured):
    """Mostly events that the state takes, so that sequences get far; sometimes any at all."""

    def work():
        if not sprint.managed:
            return Work(commit=random.choice([None, *COMMITS]))
        commit = random.choice(COMMITS)
        return Work(
            commit=commit, fingerprint=str(COMMITS.index(commit) // 2), empty=random.random() < 0.1
        )

    def evaluated():
        passed = random.random() < 0.5
        report = sprint.blank_report("").model_copy(
            update={
                "result": "pass" if passed else "fail",
                "commit": random.choice([sprint.commit] * 5 + COMMITS[:1]),
            }
        )
        head = f"9{sprint.commit}"[:40] if passed else sprint.commit
        return events.Evaluated(report, head, keeps_approval=random.random() < 0.6)

    def parent():
        return Parent(sprint_id=random.choice("aab"), branch="a", commits=(random.choice(COMMITS),))

    def submitted():
        if sprint.managed and random.random() < 0.4:
            return events.Submitted(parent=parent())
        return events.Submitted(random.choice([(), (), ("a",), ("a", "b")]))

    def dependency_ended():
        name, cancelled = random.choice("ab"), random.random() < 0.4
        into = None if cancelled else random.choice([None, None, parent()])
        return events.DependencyEnded(name, cancelled, merged_into=into)

    def conflicted():
        ahead = None if sprint.open_parent else random.choice([None, parent()])
        return events.Conflicted(
            "conflict",
            ("file",),
            base=random.choice(COMMITS[:2]),
            behind=ahead and ahead.sprint_id,
            parent=random.choice([None, ahead]),
        )

    verdict = Verdict(
        result=random.choice(["pass", "fail"]),
        score=random.choice([0, 69, 70, 100]),
        hard_fails=random.choice([(), (), (HardFail(condition="tests_broken"),)]),
    )
    makers = {
        events.HandedOff: lambda: events.HandedOff(work(), from_run=random.random() < 0.5),
        events.VerdictGiven: lambda: events.VerdictGiven(
            random.choice([1, sprint.round, sprint.round]), verdict
        ),
        events.Evaluated: evaluated,
        events.BranchMoved: lambda: events.BranchMoved(work(), base_only=random.random() < 0.3),
        events.SentBack: lambda: events.SentBack("conflict", (Finding(issue="conflict"),)),
        events.BaseRewritten: lambda: events.BaseRewritten("reset"),
        events.Replayed: lambda: events.Replayed(work(), ("6" * 40,), "reset"),
        events.ReplayConflicted: lambda: events.ReplayConflicted("reset", (Finding(issue="x"),)),
        events.DocRestored: lambda: events.DocRestored("8" * 40),
        events.Blocked: lambda: events.Blocked("stuck"),
        events.Disputed: lambda: events.Disputed("wrong"),
        events.AttemptFailed: lambda: events.AttemptFailed(
            "down", random.random() < 0.3, random.choice([None, 1.0])
        ),
        events.Approved: lambda: events.Approved(
            "p", random.choice([None, sprint.commit, COMMITS[0]])
        ),
        events.Rejected: lambda: events.Rejected("p", "no", random.randint(1, 2)),
        events.Retried: lambda: events.Retried(
            random.randint(1, 2),
            work=random.choice([None, work()]),
            judge_again=random.random() < 0.3,
            instructions=random.choice([(), (), (Finding(issue="Keep both."),)]),
        ),
        events.Submitted: submitted,
        events.ParentPassed: lambda: events.ParentPassed(parent()),
        events.Conflicted: conflicted,
        events.Updated: lambda: events.Updated(work(), "moved"),
        events.DependencyEnded: dependency_ended,
        events.MergeWaits: lambda: events.MergeWaits(MergeWait(kind="checks", since=0), "pending"),
        events.Withdrawn: lambda: events.Withdrawn("taken off"),
        events.Merged: lambda: events.Merged("7" * 40),
    }
    rows = [row for row in TRANSITIONS if sprint.state in row.sources or random.random() < 0.1]
    if not sprint.managed:
        rewrites = (events.BaseRewritten, events.Replayed, events.ReplayConflicted)
        landing = (events.Updated, events.Conflicted, events.ParentPassed, events.Merged)
        rows = [r for r in rows if r.event not in (events.BranchMoved, *landing, *rewrites)]
    rows = rows or TRANSITIONS
    usual = {events.Merged: 0.1, events.Cancelled: 0.1} | dict.fromkeys(favoured, 8)
    weights = [usual.get(row.event, 1) for row in rows]
    kind = random.choices(rows, weights)[0].event
    return makers.get(kind, kind)()


class Witness:
    """Keeps its own account of rounds, verdicts and approvals, from events and effects alone."""

    def __init__(self, cap):
        self.allowed = cap
        self.reports = []
        self.judged = set()
        self.approved = None
        # The commits that have the own lines of the current one.
        self.alike = set()
        # Whether a conflict has interrupted an approval that nobody has taken back since.
        self.interrupted = False
        self.rewritten = False
        self.in_conflict = False
        self.conflict_runs, self.conflict_base = 0, None
        self.disputes = 0

    def see(self, before, event, after, wanted):
        self._count_rounds(before, event, after, wanted)
        self._follow_approval(before, event, after)
        assert before.state in (State.NEW, *OPEN)
        if after.state is State.MERGING or effects.Enqueue("merge") in wanted:
            assert after.commit is not None
            assert after.commit == self.approved == after.approval.commit
            assert after.commit in self.judged or (after.untested and self.alike & self.judged)
        if isinstance(event, events.AttemptFailed | events.Blocked | events.Disputed):
            assert after.max_rounds == before.max_rounds
            assert (after.round, after.rounds) == (before.round, before.rounds)
        if after.state in WORKING and after.step != before.step:
            assert any(
                isinstance(e, effects.Enqueue | effects.Assign | effects.Redeliver) for e in wanted
            )
        if after.state is State.NEEDS_HUMAN_REVIEW and after.step != before.step:
            assert sum(isinstance(effect, effects.Notify) for effect in wanted) == 1

    def _count_rounds(self, before, event, after, wanted):
        self.rewritten |= isinstance(event, events.BaseRewritten | events.Replayed)
        if isinstance(event, events.Rejected | events.Retried):
            self.allowed = max(self.allowed, len(self.reports) + event.rounds)
        if isinstance(event, events.Retried) and event.judge_again and before.open_dispute:
            # The person's decision pays for the round in which the work is judged again.
            self.allowed = max(self.allowed, before.max_rounds + 1)
        is_new_conflict = isinstance(event, events.Conflicted) and event.base != self.conflict_base
        is_decision = before.state is State.NEEDS_HUMAN_REVIEW and after.state is not before.state
        if is_new_conflict or is_decision or after.round > before.round:
            self.conflict_runs = 0
        if is_new_conflict and before.last_passed:
            self.conflict_base = event.base
        self.in_conflict |= isinstance(event, events.Conflicted) and before.last_passed
        self.disputes += isinstance(event, events.Disputed)
        assert self.disputes <= 1
        for report in (e.report for e in wanted if isinstance(e, effects.StoreReport)):
            replaces = self.rewritten or (self.in_conflict and report.passed)
            if not (replaces and self.reports[-1:] == [report.evaluation_round]):
                self.reports.append(report.evaluation_round)
            self.rewritten = self.in_conflict = False
            self.judged |= {report.commit, getattr(event, "head", None)} - {None}
            assert not (report.passed and report.hard_fails)
        if after.state is State.IMPLEMENTING and after.round != len(self.reports) + 1:
            assert self.in_conflict and after.round == len(self.reports)
            is_assigned = any(isinstance(effect, effects.Assign) for effect in wanted)
            self.conflict_runs += is_assigned
            assert self.conflict_runs <= 3
        assert self.reports == list(range(1, len(self.reports) + 1))
        assert len(self.reports) <= self.allowed
        assert before.round <= after.round <= after.max_rounds <= self.allowed

    def _follow_approval(self, before, event, after):
        is_carried = isinstance(event, events.Updated) or (
            isinstance(event, events.BranchMoved) and event.base_only and not event.work.empty
        )
        if is_carried:
            self.alike |= {before.commit, after.commit}
        elif after.commit != before.commit:
            self.alike = {after.commit}
        if isinstance(event, events.Rechecked):
            self.judged.add(before.commit)
        parent = before.open_parent and before.open_parent.sprint_id
        if event == events.DependencyEnded(parent, cancelled=True):
            # Whatever was judged or approved holds the cancelled sprint's lines.
            self.judged, self.approved, self.interrupted = set(), None, False
        if isinstance(event, events.Conflicted):
            self.interrupted = self.approved is not None
        elif isinstance(event, events.Withdrawn | events.Rejected) or getattr(event, "dropped", ()):
            self.interrupted = False
        elif isinstance(event, events.Retried) and event.instructions:
            # The person is asked to approve what their instructions lead to.
            self.interrupted = False

        if isinstance(event, events.Approved):
            assert event.commit in (None, before.commit, *self.alike)
            self.approved = before.commit
        elif isinstance(event, events.Evaluated) and event.report.passed:
            self.approved = after.commit if self.interrupted and event.keeps_approval else None
            self.interrupted = False
        elif is_carried and self.approved:
            self.approved = after.commit
        elif (
            after.commit != before.commit
            or after.state is State.IMPLEMENTING
            or isinstance(event, events.Withdrawn | events.BaseRewritten | events.Conflicted)
        ):
            self.approved = None


def test_no_sequence_of_events_breaks_the_cap_or_merges_an_unapproved_commit():
    taken = Counter()

    @settings(max_examples=4000)
    @given(st.sampled_from(MODES), st.integers(1, 4), st.randoms(use_true_random=True))
    def check(mode, cap, random):
        sprint, witness = new_sprint(mode, cap), Witness(cap)
        favoured = random.choice([(), LANDING])
        for _ in range(60):
            event = any_event(sprint, random, favoured)
            try:
                after, wanted = advance(sprint, event, "now")
            except Conflict:
                continue
            witness.see(sprint, event, after, wanted)
            taken[type(event), after.state] += 1
            sprint = after
        assert Sprint.model_validate(sprint.model_dump(mode="json")) == sprint

    check()
    # The sequences must reach every move in the table, or the property would say little.
    assert {(row.event, target) for row in TRANSITIONS for target in row.targets} == set(taken)
