"""The sprints that the first release left open go on after an upgrade, on both databases.

That release wrote `formats/open_sprints.sql` and the repository in `open_sprints.fast-export`. For
each of execute, evaluate and merge, one job waits and one runs on a machine that is gone.
"""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from coordinator.store import backup_files
from coordinator.store.database import Database
from coordinator.store.sqlite import SQLite
from tests.crash import plans
from tests.support.project import Project
from tests.support.world import script

FORMATS = Path(__file__).parents[1] / "formats"
REPOSITORY_ID = "8a43684d-7612-4a1e-bcd1-390ea7876093"
STORED_STATES = {
    "S2-P": "implementing",
    "S4-P": "implementing",
    "S6-P": "evaluating",
    "S8-P": "evaluating",
    "S10-P": "awaiting_approval",
    "S12-P": "merging",
    "S14-P": "merging",
    "S16-FP": "implementing",
}
RUNNING = {"S4-P": "execute", "S8-P": "evaluate", "S14-P": "merge"}


def import_repository(folder):
    folder.mkdir()
    project = Project(folder)
    project.git("init", "-q", "--template=", "--initial-branch=main")
    stream = (FORMATS / "open_sprints.fast-export").read_bytes()
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input=stream, check=True)
    project.git("reset", "-q", "--hard")
    (folder / ".git/ailang-coordinator-id").write_text(REPOSITORY_ID)
    return project


def import_database(world, database):
    """Store the release's rows. Unlike a restore, this keeps the claims of its workers."""
    world.state.create()
    file = world.state.database if database == "sqlite" else world.folder / "released.sqlite3"
    dump = (FORMATS / "open_sprints.sql").read_text()
    with closing(sqlite3.connect(file)) as db:
        db.executescript(dump.replace("/srv/", f"{world.folder}/"))
    if database == "postgres":
        with closing(Database(SQLite(file))) as db, db.read() as source, world.ctx.db.write() as tx:
            backup_files._copy_tables(source, tx)
        world.close()


@pytest.mark.slow
@pytest.mark.parametrize(
    "database",
    [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("sqlite", "postgres")],
)
def test_every_open_sprint_of_the_first_release_is_merged(world, tmp_path, database):
    project = import_repository(tmp_path / "project")
    world.manage(project, script(plans.WORK))
    import_database(world, database)
    assert {name: world.sprint(name)["state"] for name in STORED_STATES} == STORED_STATES
    assert world.get("/status")["jobs"] == {"running": 3, "waiting": 4}

    world.tick(world.ctx.settings.options.lease + 1)
    world.work()
    for name, stored_state in STORED_STATES.items():
        if stored_state != "merging":
            assert world.decide("approve", name)["state"] in ("merging", "merged")
    world.work()

    for name in STORED_STATES:
        rounds = len(plans.results(name))
        assert world.standing(name) == ("merged", rounds)
        assert project.show("main", f"work/{name}.txt") == f"good {rounds}"
        lost = [run["kind"] for run in world.runs(name) if run["outcome"] == "lost with its worker"]
        assert lost == ([RUNNING[name]] if name in RUNNING else [])
    assert world.get("/status")["jobs"] == {"running": 0, "waiting": 0}
