"""Stored messages, and the typed payloads that move a sprint."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AliasChoices, BeforeValidator, Field, model_validator

from coordinator.domain import names
from coordinator.domain.documents import dump_json, parse_json
from coordinator.domain.errors import BadInput
from coordinator.domain.fields import Branch, Commit, RepositoryPath, SprintId
from coordinator.domain.foreign_report import read_findings, read_hard_fails
from coordinator.domain.report import Value
from coordinator.domain.rubric import Result
from coordinator.domain.verdict import Verdict
from coordinator.domain.yaml_documents import validate

Status = Literal["unread", "read", "archived"]
Role = Literal["executor", "evaluator"]

MAIL = "notification"


class Draft(Value):
    """A message before it is stored."""

    from_agent: str
    to_inbox: str
    message_type: str = MAIL
    title: str
    payload: str
    correlation_id: str | None = None
    parent_task_id: str | None = None
    github_repo: str | None = None


class Message(Draft):
    """A stored message, with the state of its delivery."""

    seq: int
    id: str
    message_id: str
    status: Status
    created_at: float
    read_at: float | None
    leased_until: float | None
    deliveries: int
    sprint_id: str | None
    # Set on work that the coordinator assigned: the step of the sprint that awaits the answer.
    step: int | None


class Payload(Value):
    """The base of all typed payloads. Fields that are not named here are passed on unchanged."""

    type: ClassVar[str]
    recipient: ClassVar[Role | Literal["coordinator"]]

    sprint_id: SprintId

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in fields.items() if value not in (None, "")}


def _json_file_or_none(value: object) -> str | None:
    with suppress(BadInput):
        if isinstance(value, str) and value.lower().endswith(".json"):
            return names.repository_path(value)
    return None


class Located(Payload):
    """A payload that says where the sprint's files and branch are."""

    branch: Branch | None = Field(None, validation_alias=AliasChoices("branch_name", "branch"))
    sprint_json_path: RepositoryPath | None = None
    # AILANG's name for the sprint file. Its planners also send paths that lead to none.
    progress_path: Annotated[str | None, BeforeValidator(_json_file_or_none)] = None
    design_doc_path: RepositoryPath | None = Field(
        None, validation_alias=AliasChoices("design_doc_path", "design_doc")
    )
    sprint_plan_path: RepositoryPath | None = Field(
        None, validation_alias=AliasChoices("sprint_plan_path", "plan_path")
    )
    # The sprint file's content, where git does not carry it.
    sprint: dict[str, Any] | None = None


class PlanReady(Located):
    """The payload that submits a sprint."""

    type = "plan_ready"
    recipient = "executor"

    # The revision of the sprint's plan that the sender has read.
    plan_revision: Annotated[
        int | None, BeforeValidator(lambda v: v if isinstance(v, int) else None)
    ] = None


class ImplementationComplete(Located):
    """The payload with which an executor hands in its work."""

    type = "implementation_complete"
    recipient = "evaluator"

    commit: Commit | None = None
    files_created: list[str] = Field(default_factory=list)
    files_modified: list[str] = Field(default_factory=list)
    # What the executor has to say about its work. Any JSON value is taken.
    summary: Annotated[
        str, BeforeValidator(lambda v: v if isinstance(v, str) else dump_json(v))
    ] = ""


class Graded(Payload):
    """The base of the payloads with which an evaluator agent gives a verdict."""

    evaluation_round: Annotated[int, Field(strict=True, ge=1)]
    score: Annotated[float, Field(strict=True, ge=0, le=100)]
    commit: Commit | None = None
    hard_fails: list[Any] = Field(default_factory=list)
    issues: list[Any] = Field(default_factory=list)
    report: dict[str, Any] | str | None = None

    def _verdict(self, result: Result) -> Verdict:
        return Verdict(
            result=result,
            score=math.floor(self.score),
            hard_fails=read_hard_fails(self.hard_fails),
            findings=read_findings(self.issues),
            summary=self.report if isinstance(self.report, str) else "",
            report=self.report if isinstance(self.report, dict) else None,
        )

    def verdict(self) -> Verdict:
        return self._verdict("fail")


class EvaluationFeedback(Graded):
    """A failing verdict, addressed to the executor."""

    type = "evaluation_feedback"
    recipient = "executor"


class EvaluationResult(Graded):
    """A passing or failing verdict, addressed to the coordinator."""

    type = "evaluation_result"
    recipient = "coordinator"

    result: Annotated[Result, BeforeValidator(lambda value: str(value).lower())]

    def verdict(self) -> Verdict:
        return self._verdict(self.result)


class BlockedNotice(Payload):
    """The payload with which an agent says that it cannot go on."""

    type = "blocked"
    recipient = "coordinator"

    reason: Annotated[str, Field(pattern=r"\S")]


class DisputeNotice(Payload):
    """The payload with which an executor says that the last round's findings are wrong."""

    type = "dispute"
    recipient = "coordinator"

    reason: Annotated[str, Field(pattern=r"\S")]


TYPES: dict[str, type[Payload]] = {
    kind.type: kind
    for kind in (
        PlanReady,
        ImplementationComplete,
        EvaluationFeedback,
        EvaluationResult,
        BlockedNotice,
        DisputeNotice,
    )
}
_NAMES_A_TYPE = re.compile(
    rf"""type\W{{1,12}}({"|".join(TYPES)})\b|["'“”]({"|".join(TYPES)})\\?["'“”]"""
)
_TYPE_FIELD = re.compile(rf'"type"\s*:\s*"({"|".join(TYPES)})"')


def read_fields(body: str) -> dict[str, Any] | None:
    """Return the JSON object in `body`, or None for free text."""
    opening = body.lstrip("\ufeff \t\r\n")
    if not re.match(r"""\{|\[\s*[\[{"]""", opening):
        return None
    try:
        value = parse_json(opening, "The message body")
    except BadInput as error:
        # Broken work stored as mail would leave its sender waiting for nothing.
        if type(error) is BadInput or _NAMES_A_TYPE.search(opening):
            raise BadInput(f"{error} Nothing was sent.") from None
        return None
    return value if isinstance(value, dict) else None


def names_a_type(body: str) -> bool:
    """Return whether free text has a typed message somewhere in it, as in a code fence."""
    return bool(_TYPE_FIELD.search(body))


def read_payload(fields: dict[str, Any] | None) -> Payload | None:
    """Return the typed payload in `fields`, or None for ordinary mail."""
    name = (fields or {}).get("type")
    if not isinstance(name, str) or name not in TYPES:
        return None
    return validate(TYPES[name], fields, f"Bad {name} message")
