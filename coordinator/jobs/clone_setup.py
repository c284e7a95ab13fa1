"""Sets the executor's clone up like the evaluator's checkouts, and describes it for the prompt."""

from dataclasses import dataclass

from coordinator.evaluation.changelogs import changelog_to_update
from coordinator.evaluation.checks.lint import static_checks
from coordinator.evaluation.parsing.file_names import first_match
from coordinator.evaluation.references import how_verified
from coordinator.evaluation.running.check_directory import CheckDirectory, in_folder
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.jobs.run import Run
from coordinator.repo.checkout import Checkout
from coordinator.repo.workspace import Workspace
from coordinator.runners.prompts import ProjectFacts

_KINDS = {"lint": "Lint", "types": "Types", "lock": "Lock file"}


@dataclass(frozen=True)
class ReadyClone:
    """What the executor is told and given after its clone has been set up."""

    facts: ProjectFacts
    # What the executor needs in its environment for the project's commands to work.
    variables: dict[str, str]


def set_up_clone(run: Run, workspace: Workspace, base: str, clone: Checkout) -> ReadyClone:
    """Run the project's set-up in the clone. A failure is only reported: it may be the task."""
    route = run.sprint.route
    runner = CheckRunner(workspace, base, route.base_branch or "", run.shell_for(route.evaluator))
    directory = runner.set_up(clone.path, clone.head())
    own = [f for f, added in directory.activations.items() if "VIRTUAL_ENV" in added.variables]
    # One environment can be active. It is the root's, or else that of the first project with one.
    active = directory.in_project(own[0] if own else "")
    return ReadyClone(
        _facts(run, runner, directory, tuple(own[1:])), {**runner.rules.env, **active.own_variables}
    )


def _facts(
    run: Run, runner: CheckRunner, directory: CheckDirectory, other_environments: tuple[str, ...]
) -> ProjectFacts:
    rules, failure = runner.rules, ""
    if failed := directory.failed_setup:
        output = runner.shell.log.secrets.mask(failed.finished.tail(20))
        ending = runner.describe_exit(failed.finished.exit_code)
        failure = f"`{failed.command}` {ending}. Its output ends:\n\n{output}"
    projects, files = runner.projects.items(), runner.repo.files(runner.base)
    return ProjectFacts(
        setup=tuple(in_folder(folder, checks.setup) for folder, checks in projects if checks.setup),
        checks=(
            *(("Tests", in_folder(folder, c.test)) for folder, c in projects if c.test),
            *((_KINDS[check.kind], str(check)) for check in static_checks(runner)),
            *(("File sizes", command) for command in [runner.commands.file_sizes] if command),
        ),
        setup_failure=failure,
        other_environments=other_environments,
        verification=tuple(map(how_verified, run.contract.criteria())),
        max_file_lines=rules.max_file_lines,
        require_evidence=rules.require_evidence,
        require_clean=rules.require_clean,
        needs_all_criteria=rules.criteria_needed == "all",
        protected=tuple(rules.protected),
        changelog=changelog_to_update(rules.docs, runner.repo, runner.base),
        example=first_match(rules.docs.examples, files),
    )
