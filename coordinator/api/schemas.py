"""The bodies of requests and replies. Their class names are released, in `/openapi.json`."""

from typing import Annotated, Any, Self

from pydantic import AliasChoices, BaseModel, Field

from coordinator.domain.fields import Branch, Commit, Duration, Mailbox, SprintId
from coordinator.domain.instructions import MOST_COMMENTS, LineComment
from coordinator.domain.messages import MAIL, Message, Status
from coordinator.domain.times import timestamp
from coordinator.service.credentials import Kind
from coordinator.service.origins import Origin
from coordinator.service.plan_views import PlanFile, PlanView
from coordinator.service.views import SprintView

Label = Annotated[str, Field(max_length=1000)]
Rounds = Annotated[int, Field(strict=True, ge=1, le=100)]
Comments = Annotated[list[LineComment], Field(max_length=MOST_COMMENTS)]


class Problem(BaseModel):
    """The reply to a request that failed."""

    error: str


FilePath = Annotated[str, Field(max_length=4096, pattern=r"^/[^\x00]*$")]


class Placed(BaseModel):
    """The repository that the caller is in, so that no other one is acted on by mistake."""

    folder: Label | None = Field(None, description="The repository that the caller is in.")
    remotes: list[Label] = Field(
        default_factory=list, description="Its remotes, for a caller on another machine."
    )
    config: Label | None = Field(None, description="The configuration file that the caller named.")

    @property
    def origin(self) -> Origin:
        return Origin(self.folder, tuple(self.remotes), self.config)


class RepositoryPath(BaseModel):
    """The path of a repository or a configuration file, on the daemon's machine."""

    path: FilePath


class NewMessage(Placed):
    """A message to send."""

    inbox: Mailbox
    content: str | dict[str, Any] | list[Any]
    title: Label | None = None
    sender: Mailbox | None = Field(None, alias="from")
    message_type: Label = Field(MAIL, validation_alias=AliasChoices("message_type", "type"))
    correlation_id: Label | None = None
    parent_task_id: Label | None = None
    github_repo: Label | None = None
    force: bool = False


class MessageView(BaseModel):
    """A stored message."""

    id: str
    message_id: str
    from_agent: str
    to_inbox: str
    inbox: str
    message_type: str
    title: str
    payload: str
    status: Status
    created_at: str
    seq: int
    correlation_id: str | None = None
    read_at: str | None = None
    leased_until: str | None = None
    deliveries: int
    sprint_id: str | None = None
    parent_task_id: str | None = None
    github_repo: str | None = None
    warnings: list[str] | None = None

    @classmethod
    def of(cls, message: Message, warnings: list[str] | None = None) -> Self:
        fields = vars(message).copy()
        for name in ("created_at", "read_at", "leased_until"):
            fields[name] = None if fields[name] is None else timestamp(fields[name])
        return cls(**fields, inbox=message.to_inbox, warnings=warnings or None)


class MessagePage(BaseModel):
    """One page of messages."""

    messages: list[MessageView]
    count: int
    limit: int
    next_cursor: str | None


class Forward(BaseModel):
    """The inbox to move a message to."""

    to: Mailbox
    force: bool = False


class Extension(BaseModel):
    """The new length of a lease."""

    lease: Annotated[Duration, Field(gt=0, le=86400)] | None = None


class AckAll(BaseModel):
    """The inbox whose messages are to be marked as read. Null means every inbox."""

    inbox: Mailbox | None = None


class Cleanup(BaseModel):
    """Which old messages to delete."""

    older_than: Duration
    inbox: Mailbox | None = None
    dry_run: bool = False


class IssueSelection(BaseModel):
    """Which open issues to import as mail."""

    repo: str | None = None
    # Left out, these are `github_sync`'s `watch_labels`. An empty list gives every open issue.
    labels: list[str] | None = None
    inbox: Mailbox | None = None
    force: bool = False
    dry_run: bool = False


class Count(BaseModel):
    """How many things a request affected."""

    count: int


class Decision(Placed):
    """A person's decision on a sprint."""

    by: Mailbox | None = Field(None, description="The person's name, with the admin token.")


class Submission(Decision):
    """A planned sprint to hand to an executor."""

    sprint_id: SprintId | None = Field(None, description="By default, the one in `sprint`.")
    agent: Mailbox | None = None
    branch: Branch | None = None
    sprint: dict[str, Any] | str | None = Field(None, description="The sprint file's content.")
    sprint_json_path: Label | None = None
    design_doc_path: Label | None = None


class SubmittedSprint(SprintView):
    """A sprint that was just submitted, with the warnings about it."""

    warnings: list[str]


class SprintList(BaseModel):
    """A list of sprints, or one page of it."""

    sprints: list[SprintView]
    count: int
    next_cursor: str | None = Field(None, description="The `cursor` of the next page, if any.")


class Approve(Decision):
    """An approval. It is refused if `commit` is given and is not the sprint's commit."""

    commit: Commit | None = None


class ApproveSeveral(Decision):
    """An approval of the named sprints and, with `proven`, of all that are proven."""

    sprint_ids: list[SprintId] = Field(default_factory=list, max_length=1000)
    proven: bool = False


class Approvals(BaseModel):
    """The sprints that were approved, as they are now, and why each other one was refused."""

    sprints: list[SprintView]
    refused: dict[str, str]


class Reject(Decision):
    """A rejection, with feedback for the executor and the number of further rounds."""

    feedback: Annotated[str, Field(pattern=r"\S", max_length=100_000)]
    comments: Comments = []
    rounds: Rounds = 1


class Retry(Decision):
    """A request for further rounds, or for another attempt at a step that could not run."""

    rounds: Rounds = 1
    feedback: Annotated[str, Field(max_length=100_000, description="For the executor.")] = ""
    comments: Comments = []
    reload_sprint: bool = False
    allow_test_changes: list[Annotated[str, Field(pattern=r"^[^\n]{1,1000}$")]] = []
    overrule: bool = Field(
        False, description="Set aside the last round's findings, and judge the work again."
    )
    corrected_tests: dict[Label, str] = Field(
        default_factory=dict, description="The new text of acceptance files, by path."
    )
    corrected_held_out: dict[Label, str | None] = Field(
        default_factory=dict, description="The same for their variants. Null drops one."
    )


class PlanRequest(Decision):
    """What a person wants to have planned."""

    request: str = Field(description="A text, or the number or URL of an issue.")
    plan_id: SprintId | None = Field(None, description="By default, from the request's words.")
    agent: Mailbox | None = Field(None, description="The executor, if there are several.")


class Revision(Decision):
    """What should be different about a plan, or the answer to its question."""

    feedback: str = ""


class PlanSubmission(Decision):
    """The start of a plan. It is refused if `revision` is given and is not the plan's."""

    revision: int | None = None


class SubmittedPlan(PlanView):
    """A plan that was just submitted, with the warnings about its sprints."""

    warnings: list[str]


class PlanList(BaseModel):
    """A list of plans."""

    plans: list[PlanView]


class PlanFiles(BaseModel):
    """The files of a plan's acceptance tests."""

    files: list[PlanFile]


class PlanLog(BaseModel):
    """The log of a plan's last planning."""

    log: str


class TokenHolder(BaseModel):
    """The agent or person that a token is for."""

    kind: Kind = "agent"
    name: Mailbox


class NewToken(TokenHolder):
    """A token that was just issued. It cannot be read again later."""

    token: str
