"""Every test gets a new home and state folder, and none of the caller's environment."""

import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from coordinator.store.database import Database
from coordinator.store.sqlite import SQLite
from tests.support import toolchains
from tests.support.project import Project
from tests.support.world import World

pytest_plugins = ["tests.support.programs", "tests.support.postgres", "tests.support.quick"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    # Otherwise each full garbage collection visits every object of every imported library.
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch, database_url):
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for folder in ("home", "tmp"):
        (tmp_path / folder).mkdir()
    for name, value in toolchains.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("AILANG_STATE_DIR", str(tmp_path / "state"))
    if database_url:
        monkeypatch.setenv("AILANG_DATABASE_URL", database_url)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    """A new SQLite database, which each world copies instead of running the migrations again."""
    path = tmp_path_factory.mktemp("migrated") / "template.sqlite3"
    Database(SQLite(path)).close()
    return path


@pytest.fixture
def world(tmp_path, monkeypatch, capsys, migrated_sqlite):
    """A coordinator in relay mode, until the test configures it."""
    made = World(tmp_path, monkeypatch, capsys, migrated_sqlite)
    yield made
    made.close()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository with tests and the planned sprint M-1. It is the current folder."""
    made = Project.planned(tmp_path / "my repo é")
    monkeypatch.chdir(made.path)
    return made
