"""Describes the daemon to systemd or launchd, and has either start and stop it for this user."""

import os
import plistlib
import shlex
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from coordinator.domain.errors import CouldNotRun

PLATFORM: str = sys.platform
# The seconds that a stopping daemon has to put its agents' work on their branches.
_STOP_TIMEOUT = 120
_RESTART_DELAY = 10


@dataclass(frozen=True)
class ServiceSpec:
    """What a service runs. None of it is secret."""

    command: Sequence[str]
    env: Mapping[str, str]
    # Used where the manager keeps no log itself.
    log_file: Path


class ServiceManager(Protocol):
    """The system's manager of a user's services."""

    @property
    def file(self) -> Path:
        """Where the service's description belongs."""

    def render(self, spec: ServiceSpec) -> str:
        """Return the content of `file`."""

    def start(self) -> None:
        """Start the service as `file` describes it, now and at each login."""

    def remove(self) -> None:
        """Stop the service, and delete `file` even if that raises."""

    def advice(self, spec: ServiceSpec) -> str:
        """Return what to tell a user who has installed the service."""


def service_manager() -> ServiceManager:
    """Return this system's manager, or raise if it has none that we know."""
    if PLATFORM == "darwin":
        return Launchd()
    if PLATFORM == "linux":
        return Systemd()
    raise CouldNotRun(
        "A service needs systemd or launchd. Have a supervisor run `ailang coordinator start`."
    )


def _failure_of(*command: str) -> str | None:
    """Run a command, and return why it failed, or None if it did not."""
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_STOP_TIMEOUT + 30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"`{shlex.join(command)}` could not run: {error}."
    output = " ".join((done.stderr or done.stdout).split()).rstrip(".") or "no output"
    return f"`{shlex.join(command)}` failed: {output}." if done.returncode else None


def _run(*command: str) -> None:
    if failure := _failure_of(*command):
        raise CouldNotRun(failure)


class Systemd:
    """A systemd user unit."""

    NAME = "ailang-coordinator.service"

    @property
    def file(self) -> Path:
        config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        return config / "systemd" / "user" / self.NAME

    def render(self, spec: ServiceSpec) -> str:
        program, *arguments = spec.command
        # systemd expands `$` in arguments only.
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        lines = [
            "[Unit]",
            "Description=AILANG sprint coordinator",
            "StartLimitIntervalSec=0",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_systemd_quoted, words))}",
            *(f"Environment={_systemd_quoted(f'{k}={v}')}" for k, v in spec.env.items()),
            "Restart=on-failure",
            f"RestartSec={_RESTART_DELAY}",
            "# The daemon ends its agents itself, and saves their work.",
            "KillMode=mixed",
            f"TimeoutStopSec={_STOP_TIMEOUT}",
            "# A test that runs out of memory must not take the daemon with it.",
            "OOMPolicy=continue",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self.NAME)
        _run("systemctl", "--user", "restart", self.NAME)

    def remove(self) -> None:
        try:
            _run("systemctl", "--user", "disable", "--now", self.NAME)
        finally:
            self.file.unlink()
        _run("systemctl", "--user", "daemon-reload")

    def advice(self, spec: ServiceSpec) -> str:
        return (
            f"`journalctl --user -u {self.NAME}` shows its log. To keep it running while you are "
            "logged out, run `loginctl enable-linger`."
        )


def _systemd_quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return '"' + word.translate(str.maketrans(escapes)) + '"'


class Launchd:
    """A launchd agent."""

    LABEL = "ailang-coordinator"

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{self.LABEL}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{os.getuid()}"

    def render(self, spec: ServiceSpec) -> str:
        fields = {
            "Label": self.LABEL,
            "ProgramArguments": list(spec.command),
            "EnvironmentVariables": dict(spec.env),
            "WorkingDirectory": str(Path.home()),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": _RESTART_DELAY,
            "ExitTimeOut": _STOP_TIMEOUT,
            "StandardOutPath": str(spec.log_file),
            "StandardErrorPath": str(spec.log_file),
            # The default of 256 is fewer than the connections that the daemon accepts.
            "SoftResourceLimits": {"NumberOfFiles": 8192},
        }
        return plistlib.dumps(fields).decode()

    def start(self) -> None:
        was_loaded = _failure_of("launchctl", "bootout", f"{self._domain}/{self.LABEL}") is None
        # launchd refuses the new agent for as long as the old one is still stopping.
        until = time.monotonic() + (_STOP_TIMEOUT if was_loaded else 0)
        while failure := _failure_of("launchctl", "bootstrap", self._domain, str(self.file)):
            if time.monotonic() >= until:
                raise CouldNotRun(failure)
            time.sleep(1)

    def remove(self) -> None:
        target = f"{self._domain}/{self.LABEL}"
        self.file.unlink()
        if _failure_of("launchctl", "print", target) is None:
            _run("launchctl", "bootout", target)

    def advice(self, spec: ServiceSpec) -> str:
        return f"Its log is {spec.log_file}. It runs while you are logged in."
