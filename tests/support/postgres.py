"""A pytest plugin: a real PostgreSQL on loopback.

`--database=postgres` runs every test on it, and the mark `postgres` runs one so always. The mark
`sqlite` is for a test about SQLite's own file.
It may be imported before it is registered, hence PYTEST_DONT_REWRITE.
"""

import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from coordinator.queue import job_queue
from coordinator.store.database import Database
from coordinator.store.postgres import Postgres
from tests.support.toolchains import unavailable

_ON_PATH = shutil.which("initdb")
_FOUND = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) + [
    Path(p) for p in [_ON_PATH] if p
]
BIN = _FOUND[-1].resolve().parent if _FOUND else None


class PostgresServer:
    """A temporary PostgreSQL server, with a migrated template for new databases."""

    def __init__(self, *, durable=False):
        """Start it. Unless `durable`, it skips fsync, which only a power cut would show."""
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        self._launch = {"cwd": self.folder, "env": {"PATH": os.defpath}, "check": True}
        if os.geteuid() == 0:
            account = pwd.getpwnam("nobody")
            os.chown(self.folder, account.pw_uid, account.pw_gid)
            self._launch |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self._names = (f"test_{number}" for number in itertools.count())
        # A locale that does not sort by bytes, as most servers have.
        locale = ("--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US")
        self._run("initdb", "-U", "ailang", "-A", "trust", "-E", "UTF8", "--no-sync", *locale)
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(
                f"port = {self._port}\nlisten_addresses = '127.0.0.1'\nmax_connections = 200\n"
                f"unix_socket_directories = ''\nfsync = {'on' if durable else 'off'}\n"
            )
        self.start()
        with closing(Database(Postgres(self.create("migrated", "template0")))) as template:
            job_queue.prepare(template)

    def _run(self, program, *arguments):
        command = [BIN / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, stdout=subprocess.DEVNULL, timeout=120, **self._launch)

    def start(self):
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "start")

    def crash(self):
        """Stop the server as if killed: nothing is flushed, and the next start replays its log."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)

    def url(self, name):
        return f"postgresql://ailang@127.0.0.1:{self._port}/{name}"

    def create(self, name=None, template="migrated"):
        name = name or next(self._names)
        self._execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)


def pytest_addoption(parser):
    parser.addoption("--database", choices=("sqlite", "postgres"), default="sqlite")


def pytest_configure(config):
    for mark in ("postgres", "sqlite"):
        config.addinivalue_line("markers", f"{mark}: runs on {mark}, whatever --database says")


@pytest.fixture(scope="session")
def postgres_server():
    if BIN is None:
        unavailable("PostgreSQL is not installed; .ci/tools installs it")
    with closing(PostgresServer()) as server:
        yield server


@pytest.fixture
def database_url(request):
    """The URL of a new PostgreSQL database, or None if the test runs on SQLite."""
    marked = request.node.get_closest_marker
    chosen = request.config.getoption("--database") == "postgres"
    # A test in a network of its own could not reach the server.
    if not marked("postgres") and (not chosen or marked("sqlite") or marked("only_loopback")):
        yield None
        return
    server = request.getfixturevalue("postgres_server")
    yield (url := server.create())
    server.drop(url)
