"""Plans, their issues, spending that belongs to no sprint, and the groups of waiting sprints."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# SQLite's constraint has no name, so it is given the one that PostgreSQL chose.
_NAMES = {"fk": "%(table_name)s_%(column_0_name)s_fkey"}


def _add_waiting_groups() -> None:
    op.add_column("sprints", sa.Column("waiting_group", sa.Text))
    waits = sa.text("waiting_group IS NOT NULL")
    columns = ["waiting_group", "updated_at"]
    op.create_index(
        "sprints_waiting", "sprints", columns, sqlite_where=waits, postgresql_where=waits
    )
    names = ("sprint_id", "state", "waiting_group")
    sprints = sa.table("sprints", *map(sa.column, names), sa.column("data", sa.JSON))
    db, s = op.get_bind(), sprints.c
    db.execute(
        sprints.update().where(s.state == "needs_human_review").values(waiting_group="decision")
    )
    passed = sa.select(s.sprint_id, s.data).where(s.state == "awaiting_approval")
    for sprint_id, data in db.execute(passed).all():
        group = "proven" if data["rounds"][-1].get("proven") and data["judged"] else "look"
        db.execute(sprints.update().where(s.sprint_id == sprint_id).values(waiting_group=group))


def _add_tables_of_the_pages() -> None:
    op.create_table(
        "ended_sessions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    # The first search fills it.
    op.create_table(
        "search_index",
        sa.Column("sprint_id", sa.Text, sa.ForeignKey("sprints.sprint_id"), primary_key=True),
        sa.Column("as_of", sa.Double, nullable=False),
        sa.Column("repository", sa.Text, nullable=False),
        sa.Column("words", sa.Text, nullable=False),
    )


def upgrade() -> None:
    _add_tables_of_the_pages()
    _add_waiting_groups()
    with op.batch_alter_table("spending", naming_convention=_NAMES) as spending:
        spending.drop_constraint("spending_sprint_id_fkey", type_="foreignkey")
    op.create_table(
        "plans",
        sa.Column("plan_id", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("holder", sa.Text),
        sa.Column("leased_until", sa.Double),
        sa.Column("activity", sa.Text, nullable=False),
        sa.Column("log", sa.Text, nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
    )
    op.create_index("plans_state", "plans", ["state", "updated_at"])
    op.create_table(
        "issues",
        sa.Column("forge", sa.Text, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("plan_id", sa.Text),
        sa.Column("generation", sa.Integer, nullable=False),
        sa.Column("followed", sa.Boolean, nullable=False),
        sa.Column("marks", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("holder", sa.Text),
        sa.Column("leased_until", sa.Double),
        sa.Column("data", sa.JSON, nullable=False),
    )
    due = sa.text("due_at IS NOT NULL")
    op.create_index("issues_due", "issues", ["due_at"], sqlite_where=due, postgresql_where=due)
