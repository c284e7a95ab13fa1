"""The keys of `config.yaml`, in AILANG's shape."""

from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from coordinator.domain.fields import Branch, Duration, Mailbox, Timeout
from coordinator.domain.issues import RESERVED_LABELS
from coordinator.domain.names import USER
from coordinator.domain.sprint import GITHUB_URL, ForgeAddress
from coordinator.domain.yaml_documents import misspelling_hint
from coordinator.forge.registry import FORGES

Count = Annotated[int, Field(ge=1, le=1000)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class ConfigSection(BaseModel):
    """A mapping in `config.yaml`.

    It refuses a misspelt key, and collects other unknown keys in the validation context.
    """

    model_config = ConfigDict(frozen=True)

    # AILANG's keys that mean nothing here, listed so that none is taken for a misspelling.
    ignored: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, fields: Any, info: ValidationInfo) -> Any:
        if not isinstance(fields, dict):
            return fields
        for key in fields.keys() - cls.model_fields.keys():
            if key not in cls.ignored and (
                hint := misspelling_hint(key, [*cls.model_fields, *cls.ignored])
            ):
                raise ValueError(hint)
            if info.context is not None:
                info.context.add(str(key))
        return {k: v for k, v in fields.items() if k in cls.model_fields and v is not None}


class Invoke(ConfigSection):
    """How an agent is started: as a script, with a skill or a prompt, or externally."""

    ignored = ("shell", "env_from_payload", "working_dir")

    # An agent that is only a mailbox here may have any of AILANG's types.
    type: str
    command: str = ""
    name: str = ""
    template: str = ""
    template_file: str = ""
    timeout: Timeout | None = None


class PriceConfig(ConfigSection):
    """A model's prices, in US dollars for a million tokens."""

    input: Dollars
    output: Dollars
    cached: Dollars | None = None


class Budget(ConfigSection):
    """The limits on what agents may use, for each sprint and for each UTC day."""

    sprint_usd: Dollars | None = None
    day_usd: Dollars | None = None
    sprint_tokens: Annotated[int, Field(ge=0)] | None = None
    day_tokens: Annotated[int, Field(ge=0)] | None = None


class GitIdentity(ConfigSection):
    """The author of the commits that a sprint makes."""

    name: Annotated[str, Field(min_length=1)]
    email: Annotated[str, Field(min_length=1)]


class ForgeConfig(ConfigSection):
    """The repository on a forge that sprints are published to, and who may approve there."""

    type: str
    url: Annotated[str, Field(pattern=r"^https?://[^@?#\s]+$")] | None = None
    repo: Annotated[str, Field(pattern=r"^[\w.-]+/[\w.-]+$")]
    token_env: str | None = None
    webhook_secret_env: str | None = None
    approvers: Annotated[Names, Field(min_length=1)]
    poll_interval: Timeout = 60
    checks_timeout: Timeout = 7200
    merge_method: Literal["merge", "squash", "rebase"] = "merge"
    auto_merge: bool = False
    # Prints the token. It runs again when the token is refused.
    token_command: str | None = None
    fix_red_ci: bool = False
    # An approver's adding it has an issue planned.
    issue_label: str | None = None
    # An issue's plan starts without waiting for its approval.
    auto_start: bool = False

    @field_validator("issue_label")
    @classmethod
    def _can_be_listed(cls, label: str) -> str:
        # Both forges read a comma as the start of another label.
        if not label.strip() or "," in label:
            raise ValueError("name one label, without a comma.")
        if label.strip().casefold() in RESERVED_LABELS:
            raise ValueError(f"the label {label} has another meaning here. Name a new one.")
        return label.strip()

    @field_validator("type")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        if name not in FORGES:
            raise ValueError(f"Input should be {' or '.join(map(repr, FORGES))}")
        return name

    @field_validator("approvers")
    @classmethod
    def _logins(cls, approvers: list[str]) -> list[str]:
        logins = [name.strip().removeprefix("@") for name in approvers]
        if any(not login or "/" in login for login in logins):
            raise ValueError("list people by their logins. A team cannot be an approver.")
        return logins

    @model_validator(mode="after")
    def _has_url(self) -> Self:
        forge_type = FORGES[self.type]
        if self.url is None and forge_type.default_url is None:
            raise ValueError(f"a {forge_type.title} forge needs its `url`.")
        return self

    @property
    def address(self) -> ForgeAddress:
        url = self.url and self.url.rstrip("/")
        # Stored addresses spell github.com as None, so only other defaults are written out.
        if url is None and (default := FORGES[self.type].default_url) != GITHUB_URL:
            url = default
        return ForgeAddress(type=self.type, url=url, repo=self.repo.removesuffix(".git"))

    @property
    def token_variable(self) -> str:
        """The name of the environment variable that holds the token."""
        return self.token_env or f"{self.type.upper()}_TOKEN"


class ApprovalLabels(ConfigSection):
    """The labels of a pull request that needs approval, and of one that has it."""

    ignored = ("github_comment_template",)

    needs_label: str = "needs-evaluation-approval"
    approved_label: str = "evaluation-approved"


class AgentOverride(ConfigSection):
    """`last_round`, or an entry of `fallback`: the keys that replace the agent's own."""

    provider: str | None = None
    model: str | None = None
    program: str | None = None
    args: Names = Field(default_factory=list)
    base_url: str | None = None
    api_key_env: str | None = None
    prices: PriceConfig | None = None
    system_prompt: str = ""
    timeout: Timeout | None = None
    env: Names = Field(default_factory=list)
    readable: Names = Field(default_factory=list)
    writable: Names = Field(default_factory=list)

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("give it a `provider` or a `model`.")
        return self


class Agent(ConfigSection):
    """An entry of `agents`."""

    ignored = (
        *("idle_timeout", "skip_approval", "effort"),
        *("auto_approve_handoffs", "auto_approve_handoff_to", "evaluates_parent", "plugins"),
        *("output_markers", "artifact_patterns", "execution_lane", "worker_tags", "git_identity"),
        *("executor_variant", "tool_policy", "policy_path", "inputs_allow", "plugin_dirs"),
        *("plugin_repo", "auto_merge_code", "auto_merge_required_checks"),
        *("auto_merge_approver_secret", "auto_merge_approver_identity"),
    )

    id: Mailbox
    label: str = ""
    inbox: Mailbox | None = None
    role: str | None = None
    capabilities: Names = Field(default_factory=list)
    workspace: str | None = None
    merge_branch: Branch | None = None
    invoke: Invoke | None = None
    timeout: Timeout = 3600
    env: Names = Field(default_factory=list)
    readable: Names = Field(default_factory=list)
    writable: Names = Field(default_factory=list)
    trigger_on_complete: Names = Field(default_factory=list)
    max_concurrent_tasks: Annotated[int, Field(ge=0)] = 0
    session_continuity: bool = False
    approval: ApprovalLabels = ApprovalLabels()
    provider: str | None = None
    # The provider's program, where it is not on PATH under its usual name.
    program: str | None = None
    args: Names = Field(default_factory=list)
    model: str | None = None
    system_prompt: str = ""
    prices: PriceConfig | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    # Tried in order, on a usage limit or an outage.
    fallback: Annotated[
        list[AgentOverride], BeforeValidator(lambda v: [v] if isinstance(v, dict) else v)
    ] = Field(default_factory=list)
    last_round: AgentOverride | None = None
    forge: ForgeConfig | None = None
    auto_merge: bool = False
    holdout_dir: str | None = None


class GitHubSync(BaseModel):
    """AILANG's `github_sync`: which open issues are imported as mail, and how often."""

    model_config = ConfigDict(frozen=True)

    enabled: bool = False
    interval_secs: Annotated[float, Field(ge=1, allow_inf_nan=False)] = 300
    watch_labels: Names = Field(default_factory=list)
    target_inbox: Mailbox = USER

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: Any) -> Any:
        """Drop each value that is empty or zero, since AILANG reads that as the default."""
        return {k: v for k, v in fields.items() if v} if isinstance(fields, dict) else fields


class Coordinator(ConfigSection):
    """The section `coordinator`."""

    ignored = ("dev_mode", "feedback_gate")

    merge_branch: Branch | None = None
    max_rounds: Count = 3
    max_attempts: Count = 3
    # A dependent sprint starts on its parent's passed commit.
    stack: bool = False
    retry_delay: Duration = 30
    lease: Timeout = 60
    retention: Timeout | None = None
    # Apprise addresses. One may be `$NAME`, so that its secret stays out of this file.
    notify: Names = Field(default_factory=list)
    # True for AILANG's usual database, or its path.
    follow_ailang: bool | str = False
    claim_timeout: Timeout = 86400
    # YAML reads a bare `off` as false.
    sandbox: Annotated[
        Literal["auto", "required", "off"], BeforeValidator(lambda v: "off" if v is False else v)
    ] = "auto"
    budget: Budget = Budget()
    # Default: the workspace's own.
    git_identity: GitIdentity | None = None
    # For an agent with `invoke` type `skill` or `prompt` that names no provider.
    default_provider: str = "claude"
    forge: ForgeConfig | None = None
    auto_merge: bool = False
    agents: list[Agent] = Field(default_factory=list)
    github_sync: GitHubSync = GitHubSync()

    @field_validator("github_sync", mode="wrap")
    @classmethod
    def _ignored_if_wrong(
        cls, value: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """Report an unusable value as having no effect. Any value loaded in earlier releases."""
        try:
            return read(value)
        except ValidationError:
            if info.context is not None:
                info.context.add("github_sync")
            return GitHubSync()


class ConfigFile(ConfigSection):
    """The whole of `config.yaml`."""

    ignored = ("github", "budgets", "pubsub", "embeddings")

    coordinator: Coordinator = Coordinator()

    @model_validator(mode="before")
    @classmethod
    def _nest(cls, fields: Any) -> Any:
        """Accept a bare list of agents, or the section's keys without `coordinator:`."""
        if isinstance(fields, list):
            fields = {"agents": fields}
        if not isinstance(fields, dict):
            return fields
        # A stray `github_sync` was ignored in earlier releases, so it must not be refused.
        inner = [key for key in fields if key in Coordinator.model_fields and key != "github_sync"]
        if inner and "coordinator" in fields:
            raise ValueError(f"'{next(iter(inner))}' belongs under 'coordinator'. Indent it.")
        return {"coordinator": fields} if inner else fields
