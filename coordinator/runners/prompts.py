"""Renders the prompts in `agents/`, or a repository's own. A missing variable is an error."""

from collections.abc import Callable
from dataclasses import dataclass

from jinja2 import (
    ChoiceLoader,
    FileSystemLoader,
    FunctionLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateError,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment

from coordinator import resources
from coordinator.domain.contract import Contract
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.markers import quoted
from coordinator.domain.messages import Role
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint import Sprint

__all__ = ["OVERRIDES", "ProjectFacts", "Prompts", "role_prompt"]

OVERRIDES = ".ailang/agents"


@dataclass(frozen=True)
class Prompts:
    """Renders prompt templates, preferring a repository's overrides to the built-in ones."""

    # Reads a file of the base branch, so that an executor cannot change its judge's prompt.
    on_base: Callable[[str], str | None] = lambda _path: None

    def render(self, role: str, name: str = "prompt.md", /, **values: object) -> str:
        builtin = FileSystemLoader(resources.folder("agents"))
        overrides = FunctionLoader(lambda path: self.on_base(f"{OVERRIDES}/{path}"))
        environment = ImmutableSandboxedEnvironment(
            loader=ChoiceLoader([PrefixLoader({"builtin": builtin}), overrides, builtin]),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
            finalize=lambda value: quoted(str(value)),
        )
        try:
            return environment.get_template(f"{role}/{name}").render(values)
        except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
            path = f"{OVERRIDES}/{role}/{name}"
            if self.on_base(path) is None:
                raise
            line = f":{error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
            raise CouldNotRun(
                f"{path}{line} on the base branch cannot be rendered: {error}. Its variables are "
                f"{', '.join(values) or 'none'}.",
                permanent=True,
            ) from None


@dataclass(frozen=True)
class ProjectFacts:
    """What an executor is told about its clone, and about how its work will be checked."""

    # The set-up commands that ran, and a (purpose, command) pair for each check that will run.
    setup: tuple[str, ...] = ()
    checks: tuple[tuple[str, str], ...] = ()
    # How the set-up ended, if it failed.
    setup_failure: str = ""
    # The folders of the projects whose `.venv` is not the one on PATH.
    other_environments: tuple[str, ...] = ()
    # For each criterion, what the evaluator will do about it.
    verification: tuple[str, ...] = ()
    max_file_lines: int = 800
    require_evidence: bool = False
    require_clean: bool = False
    protected: tuple[str, ...] = ()
    # The files to which documentation points are tied. None where the project has no such file.
    changelog: str | None = None
    example: str | None = None
    needs_all_criteria: bool = False
    # What `env` of the evaluation rules sets for the checks, each as `NAME=value`.
    variables: tuple[str, ...] = ()


def role_prompt(
    prompts: Prompts,
    role: Role,
    sprint: Sprint,
    contract: Contract,
    pass_score: int,
    project: ProjectFacts | None = None,
) -> str:
    """Render the prompt of the executor or the evaluator for a sprint."""
    sprint_file = contract.sprint_file()
    return prompts.render(
        role,
        sprint=sprint,
        contract=contract,
        task=sprint_file.task if sprint_file else "",
        features=sprint_file.features if sprint_file else (),
        criteria=tuple(contract.claims_at_start()),
        github_issues=sprint_file.github_issues if sprint_file else (),
        open_questions=sprint_file.open_questions if sprint_file else (),
        findings=[*sprint.guidance, *(finding for finding, _ in sprint.open_findings())],
        points=POINTS,
        pass_score=pass_score,
        project=project or ProjectFacts(),
    )
