"""Sets the executor's clone up like the evaluator's checkouts, and describes it for the prompt."""

from dataclasses import dataclass

from coordinator.evaluation.bench import Bench, Site, in_folder
from coordinator.evaluation.documentation import first_match
from coordinator.evaluation.lint import static_checks
from coordinator.evaluation.references import how_verified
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
    bench = Bench(workspace, base, route.base_branch or "", run.shell_for(route.evaluator))
    site = bench.set_up(clone.path, clone.head())
    own = [folder for folder, added in site.added.items() if "VIRTUAL_ENV" in added]
    # One environment can be active. It is the root's, or else that of the first project with one.
    active = site.within(own[0] if own else "")
    return ReadyClone(
        _facts(run, site, tuple(own[1:])), {**bench.rules.env, **active.own_variables}
    )


def _facts(run: Run, site: Site, other_environments: tuple[str, ...]) -> ProjectFacts:
    bench, rules, failure = site.bench, site.bench.rules, ""
    if failed := site.failed_setup:
        output = bench.shell.log.secrets.mask(failed.finished.tail(20))
        ending = bench.ending(failed.finished.exit_code)
        failure = f"`{failed.command}` {ending}. Its output ends:\n\n{output}"
    projects, files = bench.projects.items(), bench.repo.files(bench.base)
    return ProjectFacts(
        setup=tuple(in_folder(folder, checks.setup) for folder, checks in projects if checks.setup),
        checks=(
            *(("Tests", in_folder(folder, c.test)) for folder, c in projects if c.test),
            *((_KINDS[check.kind], str(check)) for check in static_checks(bench)),
            *(("File sizes", command) for command in [bench.commands.file_sizes] if command),
        ),
        setup_failure=failure,
        other_environments=other_environments,
        verification=tuple(map(how_verified, run.contract.criteria())),
        max_file_lines=rules.max_file_lines,
        require_evidence=rules.require_evidence,
        require_clean=rules.require_clean,
        protected=tuple(rules.protected),
        changelog=first_match(rules.docs.changelog, files),
        example=first_match(rules.docs.examples, files),
    )
