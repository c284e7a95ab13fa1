"""The schema. Times are seconds since the epoch. A change here needs a migration."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    text,
)

from coordinator.store.texts import AnyText, Identifier

metadata = MetaData()

Serial = BigInteger().with_variant(Integer, "sqlite")


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


messages = Table(
    "messages",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Identifier, nullable=False),
    Column("message_id", Identifier, nullable=False),
    Column("from_agent", AnyText, nullable=False),
    Column("to_inbox", AnyText, nullable=False),
    Column("message_type", AnyText, nullable=False),
    Column("title", AnyText, nullable=False),
    Column("status", AnyText, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("read_at", Double),
    Column("leased_until", Double),
    Column("deliveries", Integer, nullable=False),
    Column("sprint_id", AnyText),
    Column("step", Integer),
    Column("correlation_id", AnyText),
    Column("parent_task_id", AnyText),
    Column("github_repo", AnyText),
    Column("payload", AnyText, nullable=False),
    Index("messages_id", "id", unique=True),
    Index("messages_message_id", "message_id", unique=True),
    Index("messages_inbox", "to_inbox", "seq"),
    Index("messages_sender", "from_agent", "seq"),
    _partial("messages_unread", "to_inbox", "seq", where="status = 'unread'"),
    _partial("messages_unread_seq", "seq", where="status = 'unread'"),
    _partial("messages_leased", "leased_until", where="leased_until IS NOT NULL"),
    _partial("messages_sprint", "sprint_id", "step", where="sprint_id IS NOT NULL"),
    sqlite_autoincrement=True,
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("sender", AnyText, primary_key=True),
    Column("key", AnyText, primary_key=True),
    Column("digest", AnyText, nullable=False),
    Column("message_seq", Serial, ForeignKey("messages.seq", ondelete="CASCADE"), nullable=False),
    Index("idempotency_keys_message", "message_seq"),
)

sprints = Table(
    "sprints",
    metadata,
    Column("sprint_id", AnyText, primary_key=True),
    Column("state", AnyText, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    # When an external agent must have claimed its work or, once it has, answered.
    Column("deadline", Double),
    Column("claimed", Boolean, nullable=False),
    # The message that caused the current step, so that repeating it changes nothing.
    Column("cause_digest", AnyText),
    Column("cause_message", AnyText),
    Column("data", JSON, nullable=False),
    # The `WaitingGroup` of a sprint that waits for a person.
    Column("waiting_group", AnyText),
    Index("sprints_state", "state", "updated_at"),
    _partial("sprints_waiting", "waiting_group", "updated_at", where="waiting_group IS NOT NULL"),
    _partial("sprints_deadline", "deadline", where="deadline IS NOT NULL"),
)

contracts = Table(
    "contracts",
    metadata,
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("contract", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
)

# The primary key is the invariant: a branch belongs to one unmerged sprint.
branches = Table(
    "branches",
    metadata,
    Column("repository", AnyText, primary_key=True),
    Column("branch", AnyText, primary_key=True),
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), nullable=False),
    Index("branches_sprint", "sprint_id"),
)

reports = Table(
    "reports",
    metadata,
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("round", Integer, primary_key=True),
    Column("written", Boolean, nullable=False),
    Column("report", JSON, nullable=False),
    Index("reports_written", "written"),
)

events = Table(
    "events",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("at", Double, nullable=False),
    Column("type", AnyText, nullable=False),
    Column("sprint_id", AnyText),
    Column("data", JSON, nullable=False),
    _partial("events_sprint", "sprint_id", "seq", where="sprint_id IS NOT NULL"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", AnyText, nullable=False),
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), nullable=False),
    Column("step", Integer, nullable=False),
    Column("workspace", AnyText, nullable=False),
    # Jobs with one `lane` run at most `lane_width` at a time.
    Column("lane", AnyText),
    Column("lane_width", Integer, nullable=False),
    Column("run_at", Double, nullable=False),
    Column("starts", Integer, nullable=False),
    # The id of the worker that runs the job.
    Column("holder", AnyText),
    # On PostgreSQL only the first lease is here. Later heartbeats go to Procrastinate.
    Column("leased_until", Double),
    Index("jobs_step", "sprint_id", "step", unique=True),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), nullable=False),
    Column("kind", AnyText, nullable=False),
    Column("step", Integer, nullable=False),
    Column("round", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("outcome", AnyText),
    # Type to id of the messages that the run sent. They take effect when it ends.
    Column("sent", JSON, nullable=False),
    Column("log", AnyText, nullable=False),
    Index("runs_sprint", "sprint_id", "started_at"),
    _partial("runs_open", "id", where="ended_at IS NULL"),
)

# A null count or cost is unknown. A planner's row has its plan's id, which may be no sprint's.
spending = Table(
    "spending",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("sprint_id", AnyText, nullable=False),
    Column("run_id", AnyText, nullable=False),
    Column("agent", AnyText, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("input_tokens", BigInteger),
    Column("output_tokens", BigInteger),
    Column("cached_tokens", BigInteger),
    Column("cost_usd", Double),
    Index("spending_sprint", "sprint_id"),
    Index("spending_started", "started_at"),
)

publications = Table(
    "publications",
    metadata,
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("forge", AnyText, nullable=False),
    Column("marks", Integer, nullable=False),
    Column("due_at", Double),
    Column("holder", AnyText),
    Column("leased_until", Double),
    Column("data", JSON, nullable=False),
    _partial("publications_due", "due_at", where="due_at IS NOT NULL"),
)

plans = Table(
    "plans",
    metadata,
    Column("plan_id", AnyText, primary_key=True),
    Column("state", AnyText, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    # When a worker may start to plan it.
    Column("due_at", Double, nullable=False),
    Column("holder", AnyText),
    Column("leased_until", Double),
    # What its worker is doing, in words for people.
    Column("activity", AnyText, nullable=False),
    Column("log", AnyText, nullable=False),
    Column("data", JSON, nullable=False),
    Index("plans_state", "state", "updated_at"),
)

issues = Table(
    "issues",
    metadata,
    Column("forge", AnyText, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    # No foreign key, since a discarded plan is deleted when its id is used again.
    Column("plan_id", AnyText),
    Column("generation", Integer, nullable=False),
    Column("followed", Boolean, nullable=False),
    Column("marks", Integer, nullable=False),
    Column("due_at", Double),
    Column("holder", AnyText),
    Column("leased_until", Double),
    Column("data", JSON, nullable=False),
    _partial("issues_due", "due_at", where="due_at IS NOT NULL"),
)

notifications = Table(
    "notifications",
    metadata,
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("target", AnyText, primary_key=True),
    Column("step", Integer, nullable=False),
    Column("again_at", Double),
)

imports = Table(
    "imports",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("at", Double, nullable=False),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", AnyText, primary_key=True),
    Column("kind", AnyText, nullable=False),
    Column("name", AnyText, nullable=False),
    Column("inbox", AnyText),
    Column("run_id", AnyText),
    Column("sprint_id", AnyText),
    Column("created_at", Double, nullable=False),
)

ended_sessions = Table(
    "ended_sessions",
    metadata,
    Column("id", AnyText, primary_key=True),
    Column("expires_at", Double, nullable=False),
)

search_index = Table(
    "search_index",
    metadata,
    Column("sprint_id", AnyText, ForeignKey("sprints.sprint_id"), primary_key=True),
    # The sprint's `updated_at` when this row was made.
    Column("as_of", Double, nullable=False),
    Column("repository", AnyText, nullable=False),
    Column("words", AnyText, nullable=False),
)
