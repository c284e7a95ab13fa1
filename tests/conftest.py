"""Every test gets a new home and state folder, and none of the caller's environment."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import toolchains
from tests.support.project import Project
from tests.support.world import World

pytest_plugins = ["tests.support.programs", "tests.support.postgres"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


# Whole files that take minutes. In `tests/forge`, so is whatever runs a sprint on the real Gitea.
_SLOW = (
    "trust/test_catalogue",
    "crash/",
    "cluster/",
    "manual/test_docs",
    "integration/test_openapi",
)


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take minutes")
    parser.addoption("--only-slow", action="store_true", help="run only those tests")


def _is_slow(item):
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    on_gitea = "team" in getattr(item, "fixturenames", ()) and parameters.get("forge") == "gitea"
    in_slow_file = item.nodeid.removeprefix("tests/").startswith(_SLOW)
    return on_gitea or in_slow_file or item.get_closest_marker("slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        slow = config.getoption("--only-slow")
        config.hook.pytest_deselected(items=[i for i in items if bool(_is_slow(i)) != slow])
        items[:] = [item for item in items if bool(_is_slow(item)) == slow]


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


@pytest.fixture
def world(tmp_path, monkeypatch, capsys):
    """A coordinator in relay mode, until the test configures it."""
    made = World(tmp_path, monkeypatch, capsys)
    yield made
    made.close()


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A repository with tests and the planned sprint M-1. It is the current folder."""
    made = Project.planned(tmp_path / "my repo é")
    monkeypatch.chdir(made.path)
    return made
