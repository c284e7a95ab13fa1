"""Launches the executor or an evaluator agent for a run, and collects its reply."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from coordinator.config.alternatives import Alternative
from coordinator.config.schema import Agent
from coordinator.domain import executor_summary
from coordinator.domain.access import Caller
from coordinator.domain.documents import printable
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import Markers, read_markers
from coordinator.domain.messages import (
    BlockedNotice,
    DisputeNotice,
    ImplementationComplete,
    Payload,
    Role,
    read_fields,
    read_payload,
)
from coordinator.evaluation.judge.choice import judge_of
from coordinator.evaluation.judge.opinion import Judge, Opinion, Question
from coordinator.evaluation.rules import load_rules
from coordinator.jobs.clone_setup import ReadyClone
from coordinator.jobs.directives import apply_invoke
from coordinator.jobs.fallback import FallbackScope, with_fallback
from coordinator.jobs.memory import Memory
from coordinator.jobs.run import Run
from coordinator.repo.workspace import Workspace
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.launch import run_agent
from coordinator.runners.process import Shell
from coordinator.runners.prompts import Prompts, role_prompt
from coordinator.runners.sandbox import Access
from coordinator.service.transitions import SourceMessage
from coordinator.store import inbox, runs, tokens

_MARKERS: dict[Role, str] = {
    "executor": "IMPLEMENTATION_COMPLETE:, BLOCKED:",
    "evaluator": "EVALUATION_RESULT:, EVALUATION_SCORE:, FEEDBACK_SUMMARY:",
}


@dataclass(frozen=True)
class AgentReply:
    """The markers that an agent printed, the messages that it sent, and its failure, if any."""

    markers: Markers
    # The typed messages that the agent sent, by type.
    sent: dict[str, SourceMessage]
    failure: CouldNotRun | None
    # Its last message, bounded and with secrets masked.
    summary: str = ""

    def payloads(self) -> list[Payload]:
        read = (read_payload(source_message.fields) for source_message in self.sent.values())
        return [payload for payload in read if payload]

    @property
    def blocked(self) -> str | None:
        reasons = (p.reason for p in self.payloads() if isinstance(p, BlockedNotice))
        return next(reasons, self.markers.blocked)

    @property
    def dispute(self) -> str | None:
        reasons = (p.reason for p in self.payloads() if isinstance(p, DisputeNotice))
        return next(reasons, self.markers.dispute)


def launch(
    run: Run,
    role: Role,
    clone: Path,
    workspace: Workspace,
    base: str,
    memory: Memory | None = None,
    ready: ReadyClone | None = None,
) -> AgentReply:
    """Run the agent of `role` in `clone`, with a token that is valid only for this run."""
    sprint, party = run.sprint, run.sprint.route.party(role)
    agent, run_id = run.agent(party), run.shell.task_id
    prompts = Prompts(partial(workspace.document, base))
    pass_score = load_rules(workspace, base).pass_score
    facts = ready.facts if ready else None
    task = role_prompt(prompts, role, sprint, run.contract, pass_score, facts)
    prompt = apply_invoke(agent, prompts, task, _placeholders(run, role))
    with run.ctx.db.write() as tx:
        token = tokens.issue(tx, Caller("run", party.id, party.inbox, run_id, sprint.sprint_id))
        assignment = inbox.assignment(tx, sprint.sprint_id)
    assert assignment, "an open sprint keeps its messages"
    variables = {
        "AILANG_SPRINT_ID": sprint.sprint_id,
        "AILANG_ROUND": str(sprint.round),
        "AILANG_COORDINATOR_URL": run.url or "",
        "AILANG_TOKEN": token,
    }
    answers: list[Answer] = []

    def start(choice: Alternative) -> Answer:
        chosen = choice.agent
        shell = run.shell_for(party, chosen).granting(Access(readable=workspace.object_folders))
        shell = replace(shell, env={**shell.env, **(ready.variables if ready else {})})
        agent_input = AgentInput(
            prompt,
            clone.resolve(),
            party.timeout if chosen.timeout == agent.timeout else chosen.timeout,
            payload=assignment.payload,
            variables=variables,
            prompts=prompts,
            meter=run.open_meter(chosen),
        )
        answers.append(
            _run_resuming(shell, Memory(memory.folder, chosen, choice.number), agent_input)
            if memory
            else run_agent(shell, chosen, agent_input)
        )
        if answers[-1].failure:
            raise answers[-1].failure
        return answers[-1]

    try:
        answer = with_fallback(FallbackScope.of(run), agent, start, partial(_has_sent_nothing, run))
    except CouldNotRun as failure:
        if not answers:
            raise
        answer = replace(answers[-1], failure=failure)
    with run.ctx.db.write() as tx:
        tokens.revoke_run(tx, run_id)
        sent = {kind: inbox.find(tx, id_) for kind, id_ in runs.get(tx, run_id).sent.items()}
    reply = AgentReply(
        read_markers(answer.text),
        {kind: SourceMessage(m, read_fields(m.payload) or {}, m) for kind, m in sent.items()},
        answer.failure,
    )
    stated = next(
        (p.summary for p in reply.payloads() if isinstance(p, ImplementationComplete)), ""
    )
    is_log = not stated and agent.invoke is not None and agent.invoke.type == "script"
    masked = run.shell.log.secrets.mask(printable(stated or answer.text))
    return replace(reply, summary=executor_summary.bounded(masked, end_only=is_log))


def _has_sent_nothing(run: Run) -> bool:
    """Return whether the run has sent no typed message, which would pass for the next agent's."""
    with run.ctx.db.read() as tx:
        return not runs.get(tx, run.shell.task_id).sent


def judge(run: Run, agent: Agent) -> Judge | None:
    """Return the judge that an evaluator names, with its `fallback` and `last_round`."""

    def judge_for(chosen: Agent) -> Judge | None:
        shell = run.shell_for(run.sprint.route.evaluator, chosen)
        return judge_of(chosen, shell, partial(run.open_meter, chosen))

    def ask_one(question: Question, choice: Alternative) -> Opinion:
        chosen = judge_for(choice.agent)
        assert chosen, "an alternative has a provider if its agent has"
        return chosen(question)

    def ask(question: Question) -> Opinion:
        return with_fallback(FallbackScope.of(run), agent, partial(ask_one, question))

    return ask if judge_for(agent) else None


def _run_resuming(shell: Shell, memory: Memory, agent_input: AgentInput) -> Answer:
    session = memory.recall()
    agent_input = replace(
        agent_input, session=session, memory=memory.files, remember=memory.remember
    )
    answer = run_agent(shell, memory.agent, agent_input)
    if session and answer.failure and not answer.failure.until:
        # The conversation itself may be the cause, and the prompt is complete without it.
        memory.forget()
    return answer


def _placeholders(run: Run, role: Role) -> dict[str, str]:
    sprint = run.sprint
    return {
        "TaskID": run.shell.task_id,
        "Stage": sprint.state,
        "GithubIssue": str(sprint.closes_issue or sprint.refers_to_issue or 0),
        "OutputMarkers": _MARKERS[role],
        "SprintID": sprint.sprint_id,
        "Round": str(sprint.round),
        "Branch": sprint.branch or "",
        "DesignDocPath": sprint.design_doc_path or "",
        "SprintPlanPath": run.contract.plan.path if run.contract.plan else "",
    }
