"""Renders the planner's prompt."""

from collections.abc import Sequence

from coordinator.domain import names
from coordinator.domain.plan import Plan
from coordinator.planning.planner_clone import HELD_OUT_FOLDER, TRIAL_FOLDER
from coordinator.planning.sprint_files import MOST_SPRINTS
from coordinator.runners.prompts import ProjectFacts, Prompts

MOST_DRAFTS = 3


def planner_prompt(
    prompts: Prompts,
    plan: Plan,
    project: ProjectFacts | None = None,
    draft: int = 1,
    problems: Sequence[str] = (),
) -> str:
    """Return the prompt for one draft. `problems` are those of the draft before it."""
    return prompts.render(
        "planner",
        plan_id=plan.plan_id,
        request=plan.request,
        issue=plan.issue.number if plan.issue else None,
        feedback=plan.feedback,
        earlier_sprints=[names.default_sprint_path(name) for name in plan.sprint_ids],
        base_branch=plan.route.base_branch,
        sprint_path=names.default_sprint_path(plan.plan_id),
        held_out_folder=HELD_OUT_FOLDER,
        trial_folder=TRIAL_FOLDER,
        most_sprints=MOST_SPRINTS,
        draft=draft,
        most_drafts=MOST_DRAFTS,
        problems=problems,
        project=project or ProjectFacts(),
    )
