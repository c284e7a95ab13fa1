"""What `doctor` and a run's log say of who pays, of a program's version and of its sandbox."""

import json
import re
from pathlib import Path

import pytest

from coordinator.config.schema import Agent
from coordinator.runners.environment import minimal_environment
from coordinator.runners.process import Shell
from coordinator.runners.providers.registry import PROGRAMS
from coordinator.runners.versions import untested_version
from tests.providers.rig import live, on, put
from tests.providers.test_executor import store_login

SECRET = "dummy-secret"
CLAUDE = {".claude/.credentials.json": {"claudeAiOauth": {"accessToken": SECRET}}}
CODEX = {".codex/auth.json": {"tokens": {"access_token": SECRET}}}
GEMINI = {
    ".gemini/oauth_creds.json": {"access_token": SECRET},
    ".gemini/settings.json": {"security": {"auth": {"selectedType": "oauth-personal"}}},
}
OPENCODE = {".local/share/opencode/auth.json": {"openai": {"type": "oauth", "access": SECRET}}}


def stand_in(folder, version, sandbox="true"):
    """Answers as codex does."""
    events = [
        {"type": "thread.started", "thread_id": "one"},
        {"type": "item.completed", "item": {"type": "agent_message", "text": "OK"}},
        {
            "type": "turn.completed",
            "usage": dict.fromkeys(("input_tokens", "output_tokens", "cached_input_tokens"), 1),
        },
    ]
    lines = "\n".join(f"echo '{json.dumps(event)}'" for event in events)
    cases = f"--version) echo 'codex-cli {version}';; sandbox) {sandbox};; *) {lines};;"
    program = put(folder / "stand-in", f"#!/bin/sh\ncase $1 in {cases} esac\n")
    program.chmod(0o755)
    return str(program)


def doctor(world, *options):
    return world.cli("coordinator", "doctor", "--json", *options).json["checks"]


@pytest.mark.parametrize(
    ("agent", "files", "variable", "status", "said"),
    [
        ({"provider": "claude"}, CLAUDE, "ANTHROPIC_API_KEY", "warning", "unset ANTHROPIC_API_KEY"),
        ({"provider": "claude"}, CLAUDE, "OPENAI_API_KEY", "ok", "the Claude subscription"),
        ({"provider": "claude"}, {}, "ANTHROPIC_API_KEY", "ok", "key in ANTHROPIC_API_KEY"),
        ({"provider": "claude"}, {}, "CLAUDE_CODE_OAUTH_TOKEN", "ok", "the Claude subscription"),
        ({"provider": "claude", "api_key_env": "MINE"}, CLAUDE, "MINE", "ok", "key in MINE"),
        ({"provider": "claude"}, {}, "MINE", "ok", "no login file"),
        ({"provider": "codex"}, CODEX, "CODEX_API_KEY", "warning", "unset CODEX_API_KEY"),
        ({"provider": "codex"}, CODEX, "OPENAI_API_KEY", "ok", "the ChatGPT subscription"),
        ({"provider": "gemini"}, GEMINI, "GEMINI_API_KEY", "ok", "account that is signed in"),
        ({"provider": "gemini"}, {}, "GEMINI_API_KEY", "ok", "key in GEMINI_API_KEY"),
        (
            {"provider": "opencode", "model": "openai/x"},
            OPENCODE,
            "OPENAI_API_KEY",
            "ok",
            "openai subscription",
        ),
        ({"provider": "opencode"}, OPENCODE, "ANTHROPIC_API_KEY", "ok", "or the key in ANTHROPIC"),
        ({"provider": "model", "model": "openai:x"}, {}, "OPENAI_API_KEY", "ok", "key in OPENAI"),
    ],
)
def test_doctor_says_who_pays(world, project, monkeypatch, agent, files, variable, status, said):
    for name, content in files.items():
        put(Path.home() / name, content)
    monkeypatch.setenv(variable, SECRET)
    world.manage(project, {**agent, "program": stand_in(world.folder, "1.0.0")})
    checks = doctor(world, "--quick")
    (pays,) = (check for check in checks if check["name"] == "who pays")
    assert pays["status"] == status and said in pays["detail"] and SECRET not in json.dumps(checks)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "sandbox", "said"),
    [
        (PROGRAMS["codex"].TESTED, "true", None),
        (PROGRAMS["codex"].TESTED, "false", "full access to all your files"),
        (
            "9.1.0",
            "true",
            f"version 9.1.0, and the coordinator was tested with codex {PROGRAMS['codex'].TESTED}",
        ),
        ("nightly", "true", "does not say its version"),
    ],
)
def test_full_access_and_an_untested_version_are_said(world, project, version, sandbox, said):
    world.manage(
        project, {"provider": "codex", "program": stand_in(world.folder, version, sandbox)}
    )
    own = [check for check in doctor(world) if check["name"] == "sprint-executor"]
    world.submit()
    world.work(1)
    logged = re.findall(r"^warning: (.*)", world.runs()[0]["log"], re.MULTILINE)
    assert own[0]["status"] == "ok" and [check["detail"] for check in own[1:]] == logged
    assert [said in line for line in logged] == ([True] if said else [])


def test_the_tested_versions_are_those_that_ci_installs():
    pins = re.findall(
        r"([a-z]+)(?:-\w+)?@([\d.]+)", (Path(__file__).parents[2] / ".ci/agents").read_text()
    )
    assert dict(pins) == {name: program.TESTED for name, program in PROGRAMS.items()}


@pytest.mark.slow
@on(*live("claude", "codex"))
@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"])
def test_the_real_program_uses_the_account_that_is_named(rig, variable, monkeypatch):
    store_login(rig)
    monkeypatch.setenv(variable, SECRET)
    assert rig.run("Done.").failure is None
    # The scripted server stands for the maker's own, so it gets the login too.
    agent, env = (
        Agent(id="worker", **rig.entry | {"base_url": None}),
        {"HOME": str(rig.home), variable: SECRET},
    )
    first = PROGRAMS[rig.provider].accounts(agent, env)[0]
    assert (first.variable == variable) == (rig.model.keys == {SECRET})
    folder = rig.tmp / "run-1"
    shell = Shell("task-version", folder, rig.log, minimal_environment())
    assert untested_version(shell, agent) is None
