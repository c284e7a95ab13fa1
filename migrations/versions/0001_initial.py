"""Inboxes, sprints, reports, jobs, runs and tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _required(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _optional(kind: type[sa.types.TypeEngine[Any]], *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name in names]


def _sprint(*, key: bool = False) -> sa.Column[str]:
    reference = sa.ForeignKey("sprints.sprint_id")
    return sa.Column("sprint_id", sa.Text, reference, nullable=False, primary_key=key)


def _partial(name: str, table: str, columns: list[str], where: str) -> None:
    condition = sa.text(where)
    op.create_index(name, table, columns, sqlite_where=condition, postgresql_where=condition)


def upgrade() -> None:
    _mail()
    _sprints()
    _work()


def _mail() -> None:
    op.create_table(
        "messages",
        sa.Column("seq", SERIAL, primary_key=True),
        *_required(sa.Text, "id", "message_id", "from_agent", "to_inbox", "message_type"),
        *_required(sa.Text, "title", "status"),
        *_required(sa.Double, "created_at"),
        *_optional(sa.Double, "read_at", "leased_until"),
        *_required(sa.Integer, "deliveries"),
        *_optional(sa.Integer, "step"),
        *_optional(sa.Text, "sprint_id", "correlation_id", "parent_task_id", "github_repo"),
        *_required(sa.Text, "payload"),
        sqlite_autoincrement=True,
    )
    op.create_index("messages_id", "messages", ["id"], unique=True)
    op.create_index("messages_message_id", "messages", ["message_id"], unique=True)
    op.create_index("messages_inbox", "messages", ["to_inbox", "seq"])
    op.create_index("messages_sender", "messages", ["from_agent", "seq"])
    _partial("messages_unread", "messages", ["to_inbox", "seq"], "status = 'unread'")
    _partial("messages_leased", "messages", ["leased_until"], "leased_until IS NOT NULL")
    _partial("messages_sprint", "messages", ["sprint_id", "step"], "sprint_id IS NOT NULL")
    op.create_table(
        "idempotency_keys",
        *_required(sa.Text, "sender", "key", "digest"),
        sa.Column(
            "message_seq", SERIAL, sa.ForeignKey("messages.seq", ondelete="CASCADE"), nullable=False
        ),
        sa.PrimaryKeyConstraint("sender", "key"),
    )
    op.create_index("idempotency_keys_message", "idempotency_keys", ["message_seq"])
    op.create_table(
        "tokens",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(sa.Text, "kind", "name"),
        *_optional(sa.Text, "inbox", "run_id", "sprint_id"),
        *_required(sa.Double, "created_at"),
    )


def _sprints() -> None:
    op.create_table(
        "sprints",
        sa.Column("sprint_id", sa.Text, primary_key=True),
        *_required(sa.Text, "state"),
        *_required(sa.Double, "created_at", "updated_at"),
        *_optional(sa.Double, "deadline"),
        *_required(sa.Boolean, "claimed"),
        *_optional(sa.Text, "cause_digest", "cause_message"),
        *_required(sa.JSON, "data"),
    )
    op.create_index("sprints_state", "sprints", ["state", "updated_at"])
    _partial("sprints_deadline", "sprints", ["deadline"], "deadline IS NOT NULL")
    op.create_table("contracts", _sprint(key=True), *_required(sa.JSON, "contract", "progress"))
    op.create_table(
        "branches",
        *_required(sa.Text, "repository", "branch"),
        _sprint(),
        sa.PrimaryKeyConstraint("repository", "branch"),
    )
    op.create_index("branches_sprint", "branches", ["sprint_id"])
    op.create_table(
        "reports",
        _sprint(key=True),
        sa.Column("round", sa.Integer, primary_key=True),
        *_required(sa.Boolean, "written"),
        *_required(sa.JSON, "report"),
    )
    op.create_index("reports_written", "reports", ["written"])
    op.create_table(
        "events",
        sa.Column("seq", SERIAL, primary_key=True),
        *_required(sa.Double, "at"),
        *_required(sa.Text, "type"),
        *_optional(sa.Text, "sprint_id"),
        *_required(sa.JSON, "data"),
        sqlite_autoincrement=True,
    )
    _partial("events_sprint", "events", ["sprint_id", "seq"], "sprint_id IS NOT NULL")


def _work() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", SERIAL, primary_key=True),
        _sprint(),
        *_required(sa.Text, "kind", "workspace"),
        *_required(sa.Integer, "step", "lane_width", "starts"),
        *_required(sa.Double, "run_at"),
        *_optional(sa.Text, "lane", "holder"),
        *_optional(sa.Double, "leased_until"),
        sqlite_autoincrement=True,
    )
    op.create_index("jobs_step", "jobs", ["sprint_id", "step"], unique=True)
    op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        _sprint(),
        *_required(sa.Text, "kind"),
        *_required(sa.Integer, "step", "round", "attempt"),
        *_required(sa.Double, "started_at"),
        *_optional(sa.Double, "ended_at"),
        *_optional(sa.Text, "outcome"),
        *_required(sa.JSON, "sent"),
        *_required(sa.Text, "log"),
    )
    op.create_index("runs_sprint", "runs", ["sprint_id", "started_at"])
    _partial("runs_open", "runs", ["id"], "ended_at IS NULL")
