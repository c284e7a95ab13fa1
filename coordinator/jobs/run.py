"""One start of a job."""

import threading
import uuid
from dataclasses import dataclass, replace

from coordinator.config.schema import Agent
from coordinator.config.settings import is_launched
from coordinator.domain import events, names
from coordinator.domain.contract import Contract, Progress
from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.domain.sprint import Party, Sprint
from coordinator.domain.times import timestamp
from coordinator.queue import job_table
from coordinator.queue.job_table import Job
from coordinator.queue.kinds import KINDS
from coordinator.runners.containment import sandbox_for
from coordinator.runners.environment import minimal_environment
from coordinator.runners.launch import shell_for_agent
from coordinator.runners.output import Log
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import UsageMeter
from coordinator.service import budgets, report_files
from coordinator.service.context import Context
from coordinator.service.transitions import SourceMessage, apply
from coordinator.store import inbox, runs, sprints
from coordinator.store.database import Transaction


def sprint_waiting_for(tx: Transaction, job: Job) -> Sprint | None:
    """Return the job's sprint, or None if that has moved on or the job was taken over."""
    sprint = sprints.get(tx, job.sprint_id).sprint
    return sprint if sprint.step == job.step and job_table.is_claimed(tx, job) else None


@dataclass
class Run:
    """What a job's function works with: its sprint, its folder and its log.

    `report` is the only way for the job to change its sprint's state.
    """

    ctx: Context
    job: Job
    sprint: Sprint
    contract: Contract
    progress: Progress
    shell: Shell
    # Where a launched agent reaches the coordinator.
    url: str | None
    blocked: bool = False

    @classmethod
    def begin(cls, ctx: Context, job: Job, stop: threading.Event, url: str | None) -> "Run | None":
        """Record a new run. Return None if the sprint has moved on, or the job was taken over."""
        with ctx.db.write() as tx:
            if (sprint := sprint_waiting_for(tx, job)) is None:
                return None
            record = runs.RunRecord(
                id=f"task-{uuid.uuid4().hex[:12]}",
                sprint_id=sprint.sprint_id,
                kind=job.kind,
                step=job.step,
                round=sprint.round,
                attempt=sprint.attempt,
                started_at=tx.now,
            )
            runs.add(tx, record)
            contract, progress = sprints.contract(tx, sprint.sprint_id)
            message = inbox.assignment(tx, sprint.sprint_id)
            if message and message.status == "unread" and not KINDS[job.kind].precedes_assignment:
                inbox.change(tx, message, status="read", read_at=tx.now, leased_until=None)
        folder = ctx.state.runs / record.id
        shell = Shell(record.id, folder, Log(folder), minimal_environment(), stop)
        shell.log.secrets.add(ctx.secrets())
        return cls(ctx.within(sprint.route), job, sprint, contract, progress, shell, url)

    @property
    def now(self) -> str:
        return timestamp(self.ctx.db.clock())

    def agent(self, party: Party) -> Agent:
        """Return the configuration of a launched agent, or raise if it is no longer launched."""
        pair = self.ctx.settings.pair_of(self.sprint.route)
        agent = self.ctx.settings.agent(party.id)
        if pair is None or agent is None or not is_launched(agent):
            raise CouldNotRun(f"The configuration does not launch {party.id}.", permanent=True)
        return agent

    def shell_for(self, party: Party, agent: Agent | None = None) -> Shell:
        """Return the shell that runs `party`, and any code that `party` may have changed.

        `agent` replaces its configuration.
        """
        settings = self.ctx.settings
        contained = replace(self.shell, sandbox=sandbox_for(settings, self.ctx.state))
        return shell_for_agent(contained, agent or settings.agent(party.id))

    def open_meter(self, agent: Agent) -> UsageMeter:
        return budgets.open_meter(self.ctx, self.sprint.sprint_id, self.shell.task_id, agent)

    def current(self, tx: Transaction) -> Sprint:
        """Return the stored sprint. Raise `Interrupted` if it moved on or the job is lost."""
        if (sprint := sprint_waiting_for(tx, self.job)) is None:
            raise Interrupted
        return sprint

    def reload(self) -> None:
        with self.ctx.db.read() as tx:
            self.sprint = self.current(tx)

    def report(
        self,
        event: events.Event,
        by: str = names.COORDINATOR,
        source_message: SourceMessage | None = None,
    ) -> None:
        """Apply an event to the sprint, with secrets masked. It may raise `Interrupted`."""
        event = self._masked(event)
        with self.ctx.db.write() as tx:
            self.sprint = apply(self.ctx, tx, self.current(tx), event, by, source_message).sprint
        self.blocked = isinstance(event, events.Blocked)
        report_files.write_pending(self.ctx)

    def _masked(self, event: events.Event) -> events.Event:
        mask = self.shell.log.secrets.mask_prose
        match event:
            case events.Evaluated():
                return replace(event, report=mask(event.report))
            case events.VerdictGiven():
                return replace(event, verdict=mask(event.verdict))
            case events.SentBack():
                return replace(event, findings=tuple(map(mask, event.findings)))
        return event
