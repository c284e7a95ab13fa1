"""Launching the executor or an evaluator agent for a run, and collecting what it said."""

from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.access import Caller
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import Markers, read_markers
from coordinator.domain.messages import BlockedNotice, Payload, Role, read_fields, read_payload
from coordinator.jobs.run import Run
from coordinator.runners.briefing import Briefing
from coordinator.runners.prompts import render_prompt
from coordinator.runners.script import run_script
from coordinator.service.transitions import Carrier
from coordinator.store import inbox, runs, tokens


@dataclass(frozen=True)
class Reply:
    markers: Markers
    # The typed messages that it sent, by type.
    sent: dict[str, Carrier]
    failure: CouldNotRun | None

    def payloads(self) -> list[Payload]:
        read = (read_payload(carrier.fields) for carrier in self.sent.values())
        return [payload for payload in read if payload]

    @property
    def blocked(self) -> str | None:
        reasons = (p.reason for p in self.payloads() if isinstance(p, BlockedNotice))
        return next(reasons, self.markers.blocked)


def launch(run: Run, role: Role, clone: Path, **prompt_values: object) -> Reply:
    sprint, party = run.sprint, run.sprint.route.party(role)
    invoke = run.agent(party).invoke
    assert invoke
    run_id = run.shell.task_id
    with run.ctx.db.write() as tx:
        token = tokens.issue(tx, Caller("run", party.id, party.inbox, run_id, sprint.sprint_id))
        assignment = inbox.assignment(tx, sprint.sprint_id)
    assert assignment, "an open sprint keeps its messages"
    prompt = render_prompt(
        role,
        sprint=sprint,
        contract=run.contract,
        criteria=run.contract.criteria(),
        findings=[*sprint.guidance, *(finding for finding, _ in sprint.open_findings())],
        **prompt_values,
    )
    variables = {
        "AILANG_SPRINT_ID": sprint.sprint_id,
        "AILANG_ROUND": str(sprint.round),
        "AILANG_COORDINATOR_URL": run.url or "",
        "AILANG_TOKEN": token,
    }
    briefing = Briefing(
        prompt, clone, party.timeout, payload=assignment.payload, variables=variables
    )
    answer = run_script(run.shell_for(party), party.id, invoke.command, briefing)
    with run.ctx.db.write() as tx:
        tokens.revoke_run(tx, run_id)
        sent = {kind: inbox.find(tx, id_) for kind, id_ in runs.get(tx, run_id).sent.items()}
    return Reply(
        read_markers(answer.text),
        {kind: Carrier(m, read_fields(m.payload) or {}, m) for kind, m in sent.items()},
        answer.failure,
    )
