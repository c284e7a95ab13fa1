"""Spending, pull requests, notifications, imported mail, and ids in byte order."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for column in ("id", "message_id"):
            op.alter_column("messages", column, type_=sa.Text(collation="C"))
    unread = sa.text("status = 'unread'")
    op.create_index(
        "messages_unread_seq", "messages", ["seq"], sqlite_where=unread, postgresql_where=unread
    )
    op.create_table(
        "spending",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("sprint_id", sa.Text, sa.ForeignKey("sprints.sprint_id"), nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("input_tokens", sa.BigInteger),
        sa.Column("output_tokens", sa.BigInteger),
        sa.Column("cached_tokens", sa.BigInteger),
        sa.Column("cost_usd", sa.Double),
    )
    op.create_index("spending_sprint", "spending", ["sprint_id"])
    op.create_index("spending_started", "spending", ["started_at"])
    op.create_table(
        "publications",
        sa.Column("sprint_id", sa.Text, sa.ForeignKey("sprints.sprint_id"), primary_key=True),
        sa.Column("forge", sa.Text, nullable=False),
        sa.Column("marks", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("holder", sa.Text),
        sa.Column("leased_until", sa.Double),
        sa.Column("data", sa.JSON, nullable=False),
    )
    due = sa.text("due_at IS NOT NULL")
    op.create_index(
        "publications_due", "publications", ["due_at"], sqlite_where=due, postgresql_where=due
    )
    op.create_table(
        "notifications",
        sa.Column("sprint_id", sa.Text, sa.ForeignKey("sprints.sprint_id"), primary_key=True),
        sa.Column("target", sa.Text, primary_key=True),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("again_at", sa.Double),
    )
    op.create_table(
        "imports",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("at", sa.Double, nullable=False),
    )
