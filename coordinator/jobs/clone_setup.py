"""Sets an agent's clone up like the evaluator's checkouts, and describes it for the prompt."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation.changelogs import changelog_to_update
from coordinator.evaluation.checks.lint import static_checks
from coordinator.evaluation.parsing.file_names import first_match
from coordinator.evaluation.references import how_verified
from coordinator.evaluation.running.check_directory import CheckDirectory, in_folder
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.repo.checkout import Checkout
from coordinator.runners.prompts import ProjectFacts

_KINDS = {"lint": "Lint", "types": "Types", "lock": "Lock file"}


@dataclass(frozen=True)
class ReadyClone:
    """What an agent is told and given after its clone has been set up."""

    facts: ProjectFacts
    # What the agent needs in its environment for the project's commands to work.
    variables: dict[str, str]


def set_up_clone(
    runner: CheckRunner, clone: Checkout, criteria: Iterable[Criterion] = ()
) -> ReadyClone:
    """Run the project's set-up in the clone. A failure is only reported: it may be the task."""
    directory = runner.set_up(clone.path, clone.head())
    own = [f for f, added in directory.activations.items() if "VIRTUAL_ENV" in added.variables]
    # One environment can be active. It is the root's, or else that of the first project with one.
    active = directory.in_project(own[0] if own else "")
    facts = _facts(criteria, runner, directory, tuple(own[1:]))
    return ReadyClone(facts, {**runner.rules.env, **active.own_variables})


def _facts(
    criteria: Iterable[Criterion],
    runner: CheckRunner,
    directory: CheckDirectory,
    other_environments: tuple[str, ...],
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
        verification=tuple(map(how_verified, criteria)),
        max_file_lines=rules.max_file_lines,
        require_evidence=rules.require_evidence,
        require_clean=rules.require_clean,
        needs_all_criteria=rules.criteria_needed == "all",
        protected=tuple(rules.protected),
        changelog=changelog_to_update(rules.docs, runner.repo, runner.base),
        example=first_match(rules.docs.examples, files),
        variables=tuple(f"{name}={shlex.quote(value)}" for name, value in rules.env.items()),
    )
