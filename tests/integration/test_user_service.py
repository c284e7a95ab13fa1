"""`coordinator service` and `caffeinate`, with stand-ins for the system's programs."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from coordinator.config.env_file import read_env_file, update_env_file
from coordinator.daemon import keep_awake
from coordinator.daemon.server import running
from coordinator.domain.errors import UsageError
from coordinator.queue.job_table import JobFilter
from coordinator.setup import service_managers
from tests.support.daemon import eventually, is_running, pid_in
from tests.support.project import work
from tests.support.toolchains import unavailable
from tests.support.world import script

UNIT, PLIST = "ailang-coordinator.service", "ailang-coordinator.plist"
SECRETS = {
    "PLAIN_NAME": "dummy-one",
    "ANTHROPIC_API_KEY": "dummy-two",
    "HTTPS_PROXY": "http://me:dummy-three@127.0.0.1:1",
    "APP_PEM": "dummy-five",
    "PASSED_ON": 'dummy "four"\n$HOME',
}


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    """Put stand-ins first on the PATH, and return a function that writes another."""
    folder = tmp_path / "stand ins 100%"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def write(name, body=""):
        (folder / name).write_text(f'#!/bin/sh\necho "$*" >> ~/calls\n{body}\n')
        (folder / name).chmod(0o755)

    write("systemctl")
    write("launchctl")
    monkeypatch.setattr(service_managers, "PLATFORM", "linux")
    return write


@pytest.fixture
def on_sqlite(monkeypatch):
    """Unset the database's URL, which a plain `install` refuses to go without."""
    monkeypatch.delenv("AILANG_DATABASE_URL", raising=False)


def calls():
    file = Path.home() / "calls"
    return file.read_text().splitlines() if file.exists() else []


def service(world, *arguments):
    return world.cli("coordinator", "service", *arguments)


@pytest.mark.usefixtures("on_sqlite")
def test_a_unit_is_printed_installed_and_removed(world, project):
    world.manage(project)
    printed = service(world, "print").out
    unit = Path.home() / ".config/systemd/user" / UNIT
    assert not unit.exists() and calls() == []
    assert service(world, "install").code == 0 and unit.read_text() == printed
    assert calls() == ["--user daemon-reload", f"--user enable {UNIT}", f"--user restart {UNIT}"]
    assert service(world, "uninstall").code == 0 and not unit.exists()
    assert calls()[3:] == [f"--user disable --now {UNIT}", "--user daemon-reload"]
    assert service(world, "uninstall").out == "No service is installed.\n"


@pytest.mark.skipif(sys.platform != "linux", reason="systemd runs only on Linux")
def test_systemd_accepts_the_unit_with_awkward_paths(world, project, tmp_path):
    if not shutil.which("systemd-analyze"):
        unavailable("systemd-analyze is not installed; .ci/tools installs it")
    project.write({'50%z "$x"\\q.yaml': "[]"})
    unit = tmp_path / UNIT
    unit.write_text(service(world, "print", "--config", '50%z "$x"\\q.yaml').out)
    assert r'my repo é/50%%z \"$$x\"\\q.yaml"' in unit.read_text()
    (tmp_path / "runtime").mkdir()
    done = subprocess.run(
        ["systemd-analyze", "--user", "verify", unit],
        env={**os.environ, "XDG_RUNTIME_DIR": str(tmp_path / "runtime")},
        capture_output=True,
        text=True,
    )
    # A setting that systemd ignores is only a warning, which names the unit.
    assert done.returncode == 0 and UNIT not in done.stderr, done.stderr


@pytest.mark.usefixtures("on_sqlite")
def test_a_launchd_agent_is_installed_and_removed(world, project, monkeypatch):
    monkeypatch.setattr(service_managers, "PLATFORM", "darwin")
    world.manage(project)
    assert service(world, "install", "--workers", 4).code == 0
    file, domain = Path.home() / "Library/LaunchAgents" / PLIST, f"gui/{os.getuid()}"
    fields = plistlib.loads(file.read_bytes())
    assert "--workers 4" in shlex.join(fields["ProgramArguments"])
    assert fields["EnvironmentVariables"]["PATH"] == os.environ["PATH"]
    assert fields["KeepAlive"] == {"SuccessfulExit": False}
    assert calls()[-1] == f"bootstrap {domain} {file}"
    assert service(world, "uninstall").code == 0 and not file.exists()
    assert calls()[-1] == f"bootout {domain}/{fields['Label']}"


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.usefixtures("on_sqlite")
def test_secrets_go_only_into_the_private_file_and_only_if_asked(
    world, project, monkeypatch, platform
):
    monkeypatch.setattr(service_managers, "PLATFORM", platform)
    for name, value in SECRETS.items():
        monkeypatch.setenv(name, value)
    fallback = [{"api_key_env": "PLAIN_NAME"}]
    forge = {"type": "gitea", "url": "http://127.0.0.1:1", "repo": "a/b", "approvers": ["me"]}
    executor = {"provider": "claude", "env": ["PASSED_ON"], "fallback": fallback}
    world.manage(project, executor, forge={**forge, "token_command": 'app-token "${APP_PEM}"'})
    done = service(world, "install", "--json")
    env_file = Path(done.json["env_file"])
    assert done.json["missing"] == sorted(SECRETS) and read_env_file(env_file) == {}
    assert "PLAIN_NAME" in done.err and "dummy" not in done.err
    assert service(world, "install", "--save-secrets").err == ""
    assert read_env_file(env_file) == SECRETS and env_file.stat().st_mode & 0o777 == 0o600
    assert "dummy" not in Path(done.json["file"]).read_text()


def test_no_service_is_installed_that_would_use_another_database(world, monkeypatch):
    monkeypatch.setenv("AILANG_DATABASE_URL", "postgresql://127.0.0.1:1/none")
    done = service(world, "install")
    assert (done.code, calls()) == (2, []) and "AILANG_DATABASE_URL" in done.err


@pytest.mark.usefixtures("on_sqlite")
def test_no_service_is_installed_on_a_port_that_cannot_exist(world):
    done = service(world, "install", "--port", 65536)
    assert (done.code, calls()) == (2, []) and "--port must be 65535 or less" in done.err


@pytest.mark.usefixtures("on_sqlite")
def test_a_refusal_of_the_manager_is_passed_on(world, stand_in):
    stand_in("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    done = service(world, "install")
    assert done.code == 3 and "not started" in done.err and "connect to bus" in done.err
    done = service(world, "uninstall")
    assert done.code == 3 and "may still run" in done.err and "connect to bus" in done.err
    assert service(world, "uninstall").out == "No service is installed.\n"


@pytest.mark.slow
def test_the_services_command_serves_with_its_secrets_and_stops_cleanly(
    world, project, monkeypatch
):
    monkeypatch.setattr(service_managers, "PLATFORM", "darwin")
    monkeypatch.setenv("PASSED_ON", "yes")
    world.manage(project, {**script('echo "BLOCKED: given $PASSED_ON"'), "env": ["PASSED_ON"]})
    file = service(world, "install", "--port", 0, "--save-secrets", "--json").json["file"]
    fields = plistlib.loads(Path(file).read_bytes())
    world.submit()
    with subprocess.Popen(
        fields["ProgramArguments"], env=fields["EnvironmentVariables"], cwd=Path.home()
    ) as process:
        try:
            assert "given yes" in eventually(lambda: world.sprint()["reason"])
            eventually(world.state.daemon_address.exists)
        finally:
            process.terminate()
    assert process.returncode == 0


def test_an_env_file_keeps_its_other_lines_and_shows_no_bad_one(tmp_path):
    file = tmp_path / "env"
    file.write_text("# mine\nexport A='a b'\nB=old\nC=x=y\n")
    update_env_file(file, {"B": "new"})
    assert read_env_file(file) == {"A": "a b", "B": "new", "C": "x=y"}
    assert "# mine" in file.read_text() and "old" not in file.read_text()
    file.write_text("\ndummy-key\n")
    with pytest.raises(UsageError, match=r"line 2: write it as NAME=VALUE\.$"):
        read_env_file(file)


CAFFEINATE = "echo $$ > ~/pid; exec tail -f /dev/null"


def test_caffeinate_runs_only_while_there_is_work(world, project, stand_in):
    stand_in("caffeinate", CAFFEINATE)
    world.manage(project, script("echo 'BLOCKED: enough'"))
    awake, children = keep_awake.KeepAwake(world.ctx, JobFilter()), psutil.Process().children()
    awake.update()
    assert psutil.Process().children() == children
    world.submit()
    awake.update()
    awake.update()
    pid = pid_in(Path.home() / "pid")
    world.work()
    awake.update()
    assert calls() == [f"-i -w {os.getpid()}"] and not is_running(pid)


@pytest.mark.slow
def test_a_macs_daemon_stays_awake_during_a_run(world, project, stand_in, monkeypatch):
    monkeypatch.setattr(keep_awake, "PLATFORM", "darwin")
    stand_in("caffeinate", CAFFEINATE)
    world.manage(project, world.replaying(work(), then="tail -f /dev/null"))
    world.submit()
    with running(world.ctx, "127.0.0.1", 0, 1):
        eventually(world.runs)
        assert is_running(pid := pid_in(Path.home() / "pid"))
    assert not is_running(pid)
