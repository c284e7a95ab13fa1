"""Brings a database to the newest revision. Alembic is loaded only when there is work for it."""

from sqlalchemy import Connection, inspect, text

from coordinator import resources
from coordinator.domain.errors import CouldNotRun


def revisions() -> list[str]:
    """Return the revisions, oldest first. A migration's file name starts with its revision."""
    files = (resources.folder("migrations") / "versions").glob("[0-9]*.py")
    return sorted(file.name.partition("_")[0] for file in files)


def is_current(connection: Connection, name: str) -> bool:
    """Return whether the database has the newest revision. Raise if it has an unknown one."""
    if not inspect(connection).has_table("alembic_version"):
        return False
    found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    known = revisions()
    if found not in known:
        raise CouldNotRun(
            f"The database {name} is from a newer version (revision {found}) and was left "
            "untouched. Upgrade ailang-coordinator."
        )
    return bool(found == known[-1])


def upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    location = str(resources.folder("migrations"))
    config.set_main_option("script_location", location.replace("%", "%%"))
    command.upgrade(config, "head")
