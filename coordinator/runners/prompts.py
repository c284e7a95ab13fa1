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

OVERRIDES = ".ailang/agents"


@dataclass(frozen=True)
class Prompts:
    # Reads a file of the base branch, so that an executor cannot word its own judge's orders.
    on_base: Callable[[str], str | None] = lambda _path: None

    def render(self, role: str, name: str = "prompt.md", /, **values: object) -> str:
        ours = FileSystemLoader(resources.folder("agents"))
        theirs = FunctionLoader(lambda path: self.on_base(f"{OVERRIDES}/{path}"))
        environment = ImmutableSandboxedEnvironment(
            loader=ChoiceLoader([PrefixLoader({"builtin": ours}), theirs, ours]),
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


def role_prompt(
    prompts: Prompts, role: Role, sprint: Sprint, contract: Contract, pass_score: int
) -> str:
    return prompts.render(
        role,
        sprint=sprint,
        contract=contract,
        criteria=contract.criteria(),
        findings=[*sprint.guidance, *(finding for finding, _ in sprint.open_findings())],
        points=POINTS,
        pass_score=pass_score,
    )
