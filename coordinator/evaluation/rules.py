"""How a repository is judged: `.ailang/evaluation.yaml`, as the base branch has it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from coordinator.config.schema import Count, Names
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.fields import RepositoryPath, Timeout
from coordinator.domain.rubric import PASS_SCORE
from coordinator.domain.yaml_documents import misspelling_hint, parse_yaml, validate
from coordinator.evals.baseline import DEFAULT_PATH
from coordinator.evals.batch import JOBS
from coordinator.repo.repository import Repository
from coordinator.repo.sprint_documents import RULES_FILE


def _as_typed(value: object) -> object:
    """Return `true` or `0`, which YAML reads as values, as the word that was typed."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


Text = Annotated[str, BeforeValidator(_as_typed)]


class _Strict(BaseModel):
    """A mapping that refuses unknown keys, since a check that is not run is a false pass."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in fields.keys() - set(known):
            raise ValueError(
                misspelling_hint(key, known) or f"unknown key '{key}'. Use {', '.join(known)}."
            )
        return {key: value for key, value in fields.items() if value is not None}


# One command, or several that each run by themselves.
Commands = Text | list[Text]
# The checks that read the code without running it. They share the points for lint.
STATIC_CHECKS = ("lint", "types", "lock")


class CheckCommands(_Strict):
    """A project's commands. None leaves one to detection, and an empty one turns it off."""

    setup: Text | None = None
    test: Text | None = None
    lint: Commands | None = None
    types: Commands | None = None
    lock: Commands | None = None
    file_sizes: Text | None = None
    coverage: Text | None = None
    holdout: Text | None = None

    def static(self) -> list[tuple[str, str]]:
        """Return the kind and the command of each lint, type and lock-file check."""
        given = ((kind, getattr(self, kind) or []) for kind in STATIC_CHECKS)
        return [
            (kind, command.strip())
            for kind, commands in given
            for command in ([commands] if isinstance(commands, str) else commands)
            if command.strip()
        ]


class Project(_Strict):
    """A project in a folder of the repository. Its commands run in that folder."""

    checks: CheckCommands = CheckCommands()

    @field_validator("checks")
    @classmethod
    def _only_its_own(cls, checks: CheckCommands) -> CheckCommands:
        for name in ("file_sizes", "coverage", "holdout"):
            if getattr(checks, name) is not None:
                raise ValueError(f"'{name}' is for the whole repository. Move it to `checks`.")
        return checks


class Docs(_Strict):
    """The globs of the changelog and of the examples."""

    changelog: Names = ["CHANGELOG*", "changelogs/**", "changelog.d/**", ".changeset/**"]
    examples: Names = ["examples/**"]


class Evals(_Strict):
    """Which evals gate the work, and how they are run."""

    # Globs of the evals that every round must pass.
    run: Names = []
    agent: Text | None = None
    judge: Text | None = None
    repeat: Count | None = None
    jobs: Count = JOBS
    baseline: RepositoryPath = DEFAULT_PATH

    @field_validator("run")
    @classmethod
    def _from_the_root(cls, globs: list[str]) -> list[str]:
        return [glob[1:] if glob.startswith("./") else glob for glob in globs]


def _run_only(value: object) -> object:
    return {"run": value} if isinstance(value, str | list) else value


class Rules(_Strict):
    """The whole of `evaluation.yaml`."""

    checks: CheckCommands = CheckCommands()
    # By folder.
    projects: dict[RepositoryPath, Annotated[Project, BeforeValidator(lambda v: v or {})]] = {}
    # Globs of the ignored files in the workspace that each clone needs.
    copied: Annotated[Names, Field(alias="copy")] = []
    # Globs of further files that decide the verdict.
    protected: Names = []
    timeout: Timeout = 1800
    env: dict[str, Text] = {}
    junit: RepositoryPath | None = None
    pass_score: Annotated[int, Field(ge=0, le=100)] = PASS_SCORE
    max_file_lines: Annotated[int, Field(ge=1)] = 800
    # How many of the criteria a round must meet, whatever its score.
    criteria_needed: Literal["half", "all"] = "half"
    require_evidence: bool = False
    # A new lint or type error fails the round, whatever the score.
    require_clean: bool = False
    # Whether the changed source is read and broken on purpose, and for how long at most.
    proof: bool = True
    proof_budget: Timeout | None = None
    docs: Docs = Docs()
    evals: Annotated[Evals, BeforeValidator(_run_only)] = Evals()


def with_commands(rules: Rules, **commands: str | None) -> Rules:
    """Return the rules with some of the root's commands replaced. None leaves one as it is."""
    given = {name: command for name, command in commands.items() if command is not None}
    return rules.model_copy(update={"checks": rules.checks.model_copy(update=given)})


def parse_rules(text: str | None, source: str) -> Rules:
    return validate(Rules, parse_yaml(text or "", source) or {}, source)


def load_rules(repo: Repository, base: str) -> Rules:
    try:
        return parse_rules(repo.document(base, RULES_FILE), f"{RULES_FILE} on the base branch")
    except CouldNotRun:
        raise
    except CoordinatorError as error:
        raise CouldNotRun(str(error), permanent=True) from None
