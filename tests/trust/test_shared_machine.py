"""Tests that need what only one run can have, or what git does not carry."""

import json
import socket
import subprocess

import pytest

from tests.support.daemon import AILANG, eventually
from tests.trust.cases import case
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST

# The first run keeps the resource until another has failed to get it.
HOLDER = """\
import fcntl
import socket
import time
from pathlib import Path

NOTES = Path({notes!r})


def test_server():
    with socket.socket() as server, open(NOTES / "lock", "w") as file:
        try:
            {take}
        except OSError:
            (NOTES / "clashed").touch()
            raise
        (NOTES / "held").touch()
        until = time.monotonic() + 60
        while not (NOTES / "release").exists() and time.monotonic() < until:
            time.sleep(0.02)
"""
NEEDS_ENV_FILE = "def test_settings():\n    assert open('.env').read() == 'MODE=test'\n"
NEEDS_VARIABLE = "import os\n\n\ndef test_settings():\n    assert os.environ['SHOP_URL']\n"
MIRROR = "https://builder:s3cr3t%21@mirror.example.test/simple"


def problems(world):
    checks = world.cli("coordinator", "doctor", "--json").json["checks"]
    return [check["detail"] for check in checks if check["status"] == "problem"]


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "take",
    ["server.bind(('127.0.0.1', {port}))", "fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)"],
)
def test_a_failure_is_confirmed_alone_before_anyone_is_blamed(trial, tmp_path, port, take):
    trial.allow_writing()
    holder = HOLDER.format(notes=str(tmp_path), take=take.format(port=port))
    trial.create(case(PYTEST, "", base={"tests/test_server.py": holder}))

    def start(number):
        command = [AILANG, "sprint", "evaluate", "M-1", "--json", "--round", number]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    with start("1") as first:
        eventually((tmp_path / "held").exists)
        with start("2") as second:
            waits = any("runs again alone" in line for line in second.stderr)
            (tmp_path / "release").touch()
            reports = [json.loads(process.communicate()[0]) for process in (first, second)]
    assert waits and (tmp_path / "clashed").exists()
    assert [(r["result"], r["automated_checks"]["flaky_tests"]) for r in reports] == [
        ("pass", [])
    ] * 2


@pytest.mark.slow
def test_a_port_that_another_program_holds_is_waited_for_and_named(world, trial, tmp_path, port):
    (tmp_path / "release").touch()
    holder = HOLDER.format(notes=str(tmp_path), take=f"server.bind(('127.0.0.1', {port}))")
    project = trial.create(case(PYTEST, "", base={"tests/test_server.py": holder}))
    project.git("checkout", "-q", "main")
    world.manage(project)
    world.complete()
    with socket.create_server(("127.0.0.1", port)):
        world.work(jobs=1)
    assert "needs a port that another program holds" in world.runs()[0]["outcome"]
    world.work()
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.slow
def test_an_ignored_file_that_the_tests_need_is_named_and_then_copied(world, trial):
    project = trial.create(case(PYTEST, "", base={"tests/test_settings.py": NEEDS_ENV_FILE}))
    project.write({".git/info/exclude": ".env\nnotes.txt", ".env": "MODE=test", "notes.txt": ""})
    done = trial.run()
    assert done.code == 3 and "add `copy: [.env]`" in done.out + done.err
    world.manage(project)
    (problem,) = problems(world)
    assert 'It passes with your .env, which git does not carry. Add `copy: [".env"]`' in problem
    project.push({RULES: "copy: [.env]"}, "main")
    assert problems(world) == [] and trial.evaluate()["result"] == "pass"


def test_a_variable_that_the_tests_need_is_named(world, trial, monkeypatch):
    project = trial.create(case(PYTEST, "", base={"tests/test_settings.py": NEEDS_VARIABLE}))
    monkeypatch.setenv("SHOP_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("UNRELATED", "1")
    world.manage(project)
    (problem,) = problems(world)
    assert "add `env: [SHOP_URL]` to the evaluator" in problem
    world.manage(project, evaluator={"env": ["SHOP_URL"]})
    assert problems(world) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "npm_config_registry", "GOPROXY"]
)
def test_a_mirror_reaches_the_set_up_and_its_password_is_never_shown(
    world, trial, monkeypatch, name
):
    monkeypatch.setenv(name, MIRROR)
    setup = f'test ${{#{name}}} = {len(MIRROR)} && echo "using ${name}" && test -e ready'
    project = trial.create(case(PYTEST, "", base={RULES: json.dumps({"checks": {"setup": setup}})}))
    world.manage(project)
    (problem,) = problems(world)
    done = trial.run()
    for text in (problem, done.out + done.err):
        assert "mirror.example.test/simple" in text and "s3cr3t" not in text


@pytest.mark.slow
def test_an_ignored_module_that_the_tests_import_is_named(world, trial):
    project = trial.create(case(PYTEST, "", base={"tests/test_local.py": "import local_values\n"}))
    project.write({".git/info/exclude": "local_values.py", "local_values.py": ""})
    world.manage(project)
    assert "It passes with your local_values.py" in problems(world)[0]
