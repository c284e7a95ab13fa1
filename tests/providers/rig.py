"""One coding program, a repository and a scripted model, run through `run_program`."""

import json
import os
import subprocess
import threading
from pathlib import Path

import pytest

from coordinator.config.schema import Agent
from coordinator.runners.agent_input import AgentInput
from coordinator.runners.environment import minimal_environment
from coordinator.runners.output import Log
from coordinator.runners.process import Shell
from coordinator.runners.program import login_files, run_program
from coordinator.runners.sandbox import Access, find_sandbox, why_unavailable
from coordinator.runners.usage_meter import UsageMeter
from tests.support.network import REQUIRED
from tests.support.programs import KEY, KEY_VARIABLE, scripted_agent

_IN_CI = ("claude", "codex")


def live(*providers, suffix=""):
    opt_in = [pytest.mark.all_programs]
    return [
        pytest.param(
            name + suffix, marks=[pytest.mark.only_loopback, *([] if name in _IN_CI else opt_in)]
        )
        for name in providers
    ]


def on(*rigs):
    return pytest.mark.parametrize("rig", rigs, indirect=True)


def replayed(*providers):
    return [*live(*providers, suffix="-recorded"), *(f"{name}-replayed" for name in providers)]


LIVE = on(*live(*_IN_CI, "gemini", "opencode"))
# For a test that looks only at what `run_program` returns and meters.
LIVE_OR_REPLAYED = on(*live(*_IN_CI), *replayed("gemini", "opencode"))
BOTH_WAYS = pytest.mark.parametrize("contained", [False, True], ids=["bare", "contained"])


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


class Rig:
    def __init__(self, provider, model, tmp_path, monkeypatch, stand_in=None):
        self.provider, self.model, self.tmp = provider, model, tmp_path
        self.home, self.folder = Path(os.environ["HOME"]), tmp_path / "the clone é"
        self.contained, self.runs, self.stop = False, 0, threading.Event()
        self.writable = ()
        if stand_in:
            monkeypatch.setenv(KEY_VARIABLE, KEY)
            self.entry = {"provider": provider, "program": stand_in, "api_key_env": KEY_VARIABLE}
            self.entry |= {"base_url": model.url} | (
                {"model": "scripted"} if provider == "opencode" else {}
            )
        else:
            self.entry = scripted_agent(provider, model, monkeypatch)
        # Their own retries would only make the tests slow.
        self.env = {"CLAUDE_CODE_MAX_RETRIES": "1"}
        if provider == "gemini":
            put(self.home / ".gemini/settings.json", {"general": {"maxAttempts": 2}})
        put(self.home / ".gitconfig", "[user]\nname = A\nemail = a@example.com\n")
        put(self.folder / "notes.txt", "the colour is teal\n")
        self.git("init", "-q")

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.folder, text=True).strip()

    def run(self, *steps, prompt="Do the work.", allowance_usd=None, **overrides):
        self.model.steps = list(steps)
        self.model.requests.clear()
        self.model.side_requests.clear()
        self.runs += 1
        folder = self.tmp / f"run-{self.runs}"
        folder.mkdir()
        self.log = Log(folder)
        env = {**minimal_environment(), **self.env}
        shell = Shell(f"task-{os.getpid()}", folder, self.log, env, self.stop, self._sandbox())
        shell = shell.granting(Access(writable=self.writable))
        self.usage = self.session = None
        meter = UsageMeter(self._meter, allowance_usd=allowance_usd)
        usual = {"timeout": 100, "memory": self.tmp / "memory", "meter": meter}
        agent_input = AgentInput(prompt, self.folder, remember=self._remember, **usual | overrides)
        try:
            return run_program(shell, Agent(id="worker", **self.entry), agent_input)
        finally:
            print(self.log.text())

    def _meter(self, usage):
        self.usage = usage

    def _remember(self, session):
        # Through JSON, as it would be stored.
        self.session = json.loads(json.dumps(session))

    def _sandbox(self):
        if not self.contained:
            return None
        if why := why_unavailable(os.environ["PATH"]):
            (pytest.fail if REQUIRED else pytest.skip)(why)
        return find_sandbox(login_files(os.environ))

    @property
    def sent(self):
        """All that reached the model in the last run."""
        return json.dumps([self.model.requests, self.model.side_requests], ensure_ascii=False)
