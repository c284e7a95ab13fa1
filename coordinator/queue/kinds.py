"""The table of job kinds. A kind is a row here, its function, and its name in `JobKind`."""

from dataclasses import dataclass
from typing import Literal

from coordinator.domain.effects import JobKind


@dataclass(frozen=True)
class KindSpec:
    """All that the queue, the workers and the views know about one kind of job."""

    # The function, as `module:name`. It is named and not imported, since it lives in a higher
    # layer. The worker resolves every name when it is imported.
    function: str
    # Of the jobs that can start, the highest goes first, so what is nearest to done is finished.
    priority: int
    # Jobs of one "agent" run up to its `max_concurrent_tasks` at a time. Jobs of one "base"
    # branch run one at a time.
    lane: Literal["agent", "base"] | None
    # The heading of its runs on the pages.
    label: str
    # The subject in "waiting for ... to finish".
    description: str
    # A decorator of the function, also as `module:name`.
    wrapper: str | None = None
    # A person's decision starts it, so the priority slot takes it too. It then never waits behind
    # an agent's long run.
    priority_slot: bool = False
    # It prepares the workspace for an external agent, whose assignment is delayed until it is done.
    precedes_assignment: bool = False


_BEFORE_EXECUTING = "coordinator.jobs.replaying:before_executing"
_BEFORE_JUDGING = "coordinator.jobs.replaying:before_judging"

KINDS: dict[JobKind, KindSpec] = {
    "restore_doc": KindSpec(
        function="coordinator.jobs.execute:restore_doc",
        priority=60,
        lane=None,
        label="Restore doc",
        description="the return of the design doc",
        priority_slot=True,
        precedes_assignment=True,
    ),
    "merge": KindSpec(
        function="coordinator.jobs.merge:merge",
        priority=50,
        lane="base",
        label="Merge",
        description="the merge",
        priority_slot=True,
    ),
    "recheck": KindSpec(
        function="coordinator.jobs.combining:recheck",
        wrapper=_BEFORE_JUDGING,
        priority=40,
        lane="agent",
        label="Recheck",
        description="the tests on the updated branch",
    ),
    "evaluate": KindSpec(
        function="coordinator.jobs.evaluate:evaluate",
        wrapper=_BEFORE_JUDGING,
        priority=30,
        lane="agent",
        label="Evaluation",
        description="the checks",
    ),
    "ask_evaluator": KindSpec(
        function="coordinator.jobs.evaluate:ask_evaluator",
        wrapper=_BEFORE_JUDGING,
        priority=20,
        lane="agent",
        label="Evaluator",
        description="the evaluator",
    ),
    "execute": KindSpec(
        function="coordinator.jobs.execute:execute",
        wrapper=_BEFORE_EXECUTING,
        priority=10,
        lane="agent",
        label="Executor",
        description="the executor",
    ),
}

PRIORITY_JOBS = tuple(kind for kind, spec in KINDS.items() if spec.priority_slot)
JOBS_BEFORE_ASSIGNMENT = tuple(kind for kind, spec in KINDS.items() if spec.precedes_assignment)
