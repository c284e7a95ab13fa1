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
    Text,
    text,
)

metadata = MetaData()

Serial = BigInteger().with_variant(Integer, "sqlite")


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


messages = Table(
    "messages",
    metadata,
    Column("seq", Serial, primary_key=True),
    Column("id", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("from_agent", Text, nullable=False),
    Column("to_inbox", Text, nullable=False),
    Column("message_type", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("read_at", Double),
    Column("leased_until", Double),
    Column("deliveries", Integer, nullable=False),
    Column("sprint_id", Text),
    Column("step", Integer),
    Column("correlation_id", Text),
    Column("parent_task_id", Text),
    Column("github_repo", Text),
    Column("payload", Text, nullable=False),
    Index("messages_id", "id", unique=True),
    Index("messages_message_id", "message_id", unique=True),
    Index("messages_inbox", "to_inbox", "seq"),
    Index("messages_sender", "from_agent", "seq"),
    _partial("messages_unread", "to_inbox", "seq", where="status = 'unread'"),
    _partial("messages_leased", "leased_until", where="leased_until IS NOT NULL"),
    _partial("messages_sprint", "sprint_id", "step", where="sprint_id IS NOT NULL"),
    sqlite_autoincrement=True,
)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    Column("sender", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("message_seq", Serial, ForeignKey("messages.seq", ondelete="CASCADE"), nullable=False),
    Index("idempotency_keys_message", "message_seq"),
)

sprints = Table(
    "sprints",
    metadata,
    Column("sprint_id", Text, primary_key=True),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    # When an external agent must have claimed its work or, once it has, answered.
    Column("deadline", Double),
    Column("claimed", Boolean, nullable=False),
    # The message that caused the current step, so that repeating it changes nothing.
    Column("cause_digest", Text),
    Column("cause_message", Text),
    Column("data", JSON, nullable=False),
    Index("sprints_state", "state", "updated_at"),
    _partial("sprints_deadline", "deadline", where="deadline IS NOT NULL"),
)

contracts = Table(
    "contracts",
    metadata,
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("contract", JSON, nullable=False),
    Column("progress", JSON, nullable=False),
)

# The primary key is the invariant: a branch belongs to one unmerged sprint.
branches = Table(
    "branches",
    metadata,
    Column("repository", Text, primary_key=True),
    Column("branch", Text, primary_key=True),
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), nullable=False),
    Index("branches_sprint", "sprint_id"),
)

reports = Table(
    "reports",
    metadata,
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), primary_key=True),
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
    Column("type", Text, nullable=False),
    Column("sprint_id", Text),
    Column("data", JSON, nullable=False),
    _partial("events_sprint", "sprint_id", "seq", where="sprint_id IS NOT NULL"),
    sqlite_autoincrement=True,
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), nullable=False),
    Column("step", Integer, nullable=False),
    Column("workspace", Text, nullable=False),
    # Jobs with one `lane` run at most `lane_width` at a time.
    Column("lane", Text),
    Column("lane_width", Integer, nullable=False),
    Column("run_at", Double, nullable=False),
    Column("starts", Integer, nullable=False),
    Column("holder", Text),
    Column("leased_until", Double),
    Index("jobs_step", "sprint_id", "step", unique=True),
    sqlite_autoincrement=True,
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), nullable=False),
    Column("kind", Text, nullable=False),
    Column("step", Integer, nullable=False),
    Column("round", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("outcome", Text),
    # Type to id of the messages that the run sent. They take effect when it ends.
    Column("sent", JSON, nullable=False),
    Column("log", Text, nullable=False),
    Index("runs_sprint", "sprint_id", "started_at"),
    _partial("runs_open", "id", where="ended_at IS NULL"),
)

# Null is unknown.
spending = Table(
    "spending",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), nullable=False),
    Column("run_id", Text, nullable=False),
    Column("agent", Text, nullable=False),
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
    Column("sprint_id", Text, ForeignKey("sprints.sprint_id"), primary_key=True),
    Column("forge", Text, nullable=False),
    Column("marks", Integer, nullable=False),
    Column("due_at", Double),
    Column("holder", Text),
    Column("leased_until", Double),
    Column("data", JSON, nullable=False),
    _partial("publications_due", "due_at", where="due_at IS NOT NULL"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("inbox", Text),
    Column("run_id", Text),
    Column("sprint_id", Text),
    Column("created_at", Double, nullable=False),
)
