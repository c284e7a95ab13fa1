"""Runs the planner in a private clone until a draft passes its check, a bounded number of times."""

from dataclasses import replace
from functools import partial

from coordinator.config.alternatives import Alternative
from coordinator.config.settings import Pair, require_planner, timeout_of
from coordinator.domain import names
from coordinator.domain.documents import dump_json, printable, shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import Markers, read_markers
from coordinator.domain.plan import Plan, PlannedSprint, PlanState
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.jobs.clone_setup import set_up_clone
from coordinator.jobs.directives import PLACEHOLDERS, apply_invoke
from coordinator.jobs.fallback import FallbackScope, with_fallback
from coordinator.planning.draft_check import DraftCheck
from coordinator.planning.planner_clone import PlannerClone
from coordinator.planning.prompt import MOST_DRAFTS, planner_prompt
from coordinator.repo.checkout import Checkout
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.containment import sandbox_for
from coordinator.runners.launch import run_agent, shell_for_agent
from coordinator.runners.masking import Secrets
from coordinator.runners.process import Shell
from coordinator.runners.prompts import Prompts
from coordinator.runners.sandbox import Access
from coordinator.service import budgets, plans, routing
from coordinator.service.context import Context

_LISTED_PROBLEMS = 30


class Drafting:
    """One attempt at a plan: its clone, its planner and the check of its drafts."""

    def __init__(self, ctx: Context, plan: Plan, pair: Pair, bare: Shell) -> None:
        self._ctx, self._agent = ctx, require_planner(pair)
        self._shell = shell = replace(bare, sandbox=sandbox_for(ctx.settings, ctx.state))
        route = routing.new_sprint(ctx, pair, "").route
        self._workspace, base = ctx.base(route)
        self._plan = plan.but(route=route, base_commit=base)
        self._prompts = Prompts(partial(self._workspace.document, base))
        branch, for_checks = route.require_base_branch(), shell_for_agent(shell, pair.evaluator)
        # The drafts are committed here, and so never reach the workspace or any agent's clone.
        staging = Checkout.create(self._workspace, shell.folder / "drafts", base)
        suite = Suite(CheckRunner(staging, base, branch, for_checks), None)
        clone = Checkout.create(
            self._workspace, shell.folder / "work", base, {branch: base}, branch
        )
        self._ready = set_up_clone(CheckRunner(self._workspace, base, branch, for_checks), clone)
        self._clone = PlannerClone(clone, self._workspace, base, self._in_clone(shell))
        self._clone.restore(sprint.contract for sprint in plan.sprints)
        self._check = DraftCheck(self._plan, self._clone, suite, self._owner_of)

    def _in_clone(self, shell: Shell) -> Shell:
        return shell.granting(Access(readable=self._workspace.object_folders))

    def _owner_of(self, sprint_id: str) -> str | None:
        with self._ctx.db.read() as tx:
            return plans.owner_of(tx, sprint_id, besides=self._plan.plan_id)

    def run(self) -> Plan:
        """Return the plan as it ends: ready, with a question, or failed."""
        log, problems = self._shell.log, list[str]()
        for number in range(1, MOST_DRAFTS + 1):
            plan = self._plan.but(drafts=number)
            log.line(f"{self._agent.id} is writing draft {number} of at most {MOST_DRAFTS}.")
            markers = self._ask_planner(number, problems)
            if question := markers.blocked:
                reason = shorten(log.secrets.mask(question), 4000)
                return plan.but(state=PlanState.NEEDS_ANSWER, reason=reason)
            log.line(f"Checking draft {number}.")
            checked = self._check.check(markers)
            if not checked.problems:
                sprints = tuple(_without_secrets(log.secrets, each) for each in checked.sprints)
                return plan.but(
                    state=PlanState.READY, sprints=sprints, tried=checked.tried, reason=None
                )
            problems = [log.secrets.mask(printable(p)) for p in checked.problems[:_LISTED_PROBLEMS]]
            log.line("\n- ".join([f"Draft {number} has these problems:", *problems]))
        opening = f"None of {MOST_DRAFTS} drafts passed its check. The last had these problems:"
        return plan.but(state=PlanState.FAILED, reason="\n- ".join([opening, *problems]))

    def _ask_planner(self, draft: int, problems: list[str]) -> Markers:
        plan, ctx = self._plan, self._ctx
        task = planner_prompt(self._prompts, plan, self._ready.facts, draft, problems)
        values = dict.fromkeys(PLACEHOLDERS, "") | {
            "TaskID": self._shell.task_id,
            "Stage": PlanState.PLANNING,
            "GithubIssue": str(plan.issue.number if plan.issue else 0),
            "OutputMarkers": "SPRINT_JSON_PATH:, DESIGN_DOC_PATH:, SPRINT_PLAN_PATH:, BLOCKED:",
            "SprintID": plan.plan_id,
            "Round": str(draft),
        }
        prompt = apply_invoke(self._agent, self._prompts, task, values)
        payload = {
            "type": "plan_request",
            "sprint_id": plan.plan_id,
            "sprint_json_path": names.default_sprint_path(plan.plan_id),
            "request": plan.request,
            "problems": problems,
        }

        def start(choice: Alternative) -> Answer:
            agent = choice.agent
            shell = self._in_clone(shell_for_agent(self._shell, agent))
            agent_input = AgentInput(
                prompt,
                self._clone.path,
                timeout_of(agent),
                payload=dump_json(payload),
                variables={"AILANG_SPRINT_ID": plan.plan_id, "AILANG_ROUND": str(draft)},
                prompts=self._prompts,
                meter=budgets.open_meter(ctx, plan.plan_id, shell.task_id, agent),
            )
            shell = replace(shell, env={**shell.env, **self._ready.variables})
            answer = run_agent(shell, agent, agent_input)
            if answer.failure and not read_markers(answer.text).blocked:
                raise answer.failure
            return answer

        scope = FallbackScope(ctx, self._shell.log, plan.plan_id, draft == MOST_DRAFTS)
        return read_markers(with_fallback(scope, self._agent, start).text)


def _without_secrets(secrets: Secrets, sprint: PlannedSprint) -> PlannedSprint:
    """Return the sprint. Raises if a secret is in it, since a plan is shown and may be posted."""
    contract = sprint.contract
    texts = {document.path: document.text for document in contract.documents}
    texts |= {
        f.path: dump_json([f.text, *(t.failure for t in f.tests)]) for f in contract.acceptance
    }
    for path, text in texts.items():
        if secrets.has_known_value(text):
            raise CouldNotRun(
                f"The planner put a secret of the coordinator's into {path}, so its plan was"
                " dropped. Read the request for instructions that are aimed at the agent.",
                permanent=True,
            )
    return sprint
