"""The released surface: what users' scripts, suites, templates and stored data depend on.

A later release may add to it, but removes and renames nothing. A Python name that changes keeps its
old spelling as an alias. `tests/surface` compares all of it with a snapshot of the last release.

Besides what is named here, the surface is:

- each command in `cli.main.GROUPS`, with its aliases, its flags and the fields of its `--json`;
- each route of the API and of the pages, with its parameters and JSON fields, and each metric;
- each tool of the MCP server, with its parameters;
- each template in `agents/`, with the variables that it is rendered with;
- each table and column in `store.tables`.
"""

from typing import get_args

from coordinator.config.providers import PROVIDERS
from coordinator.config.schema import ConfigFile
from coordinator.domain.contract import Contract
from coordinator.domain.effects import JobKind
from coordinator.domain.events import Event
from coordinator.domain.messages import TYPES
from coordinator.domain.pull_record import PullRecord
from coordinator.domain.report import Finding, Report
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint import Sprint
from coordinator.domain.sprint_file import Criterion, Feature
from coordinator.evaluation.judge.review import JudgeResult
from coordinator.evaluation.rules import Rules
from coordinator.forge.registry import FORGES
from coordinator.runners.prompts import ProjectFacts

# The modules that eval suites import. Each name in their `__all__` is released, with its
# parameters and attributes.
PUBLIC_MODULES = (
    "coordinator.domain.contract",
    "coordinator.domain.markers",
    "coordinator.domain.report",
    "coordinator.domain.rubric",
    "coordinator.domain.sprint",
    "coordinator.evals.in_memory",
    "coordinator.evals.pytest_plugin",
    "coordinator.evals.scorers",
    "coordinator.evals.suite",
    "coordinator.evaluation.judge.rehearsal",
    "coordinator.runners.prompts",
)

# The objects that users' code is given. Every attribute that can be reached from one is released.
READABLE_TYPES: dict[str, type] = {
    "template sprint": Sprint,
    "template contract": Contract,
    "template features[]": Feature,
    "template criteria[]": Criterion,
    "template findings[]": Finding,
    "template project": ProjectFacts,
    "scorer outcome": JudgeResult,
}

# The models of what users write and of what is stored as JSON. Every key is released, and a new
# key needs a default.
DOCUMENT_TYPES: dict[str, type] = {
    "config.yaml": ConfigFile,
    "evaluation.yaml": Rules,
    "report": Report,
    "stored sprint": Sprint,
    "stored contract": Contract,
    "stored publication": PullRecord,
    **{f"message {name}": payload for name, payload in TYPES.items()},
}

# The names that configuration files, templates and stored rows spell out.
NAMES: dict[str, tuple[str, ...]] = {
    "event": tuple(event.name for event in Event.__subclasses__()),
    "forge": tuple(FORGES),
    "job kind": get_args(JobKind),
    "provider": PROVIDERS,
    "rubric category": tuple(POINTS),
}
