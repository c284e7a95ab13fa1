"""An executor is told its whole task, and gets a clone in which the project's commands work."""

import json
import os
import shlex
import sys

import pytest

from coordinator.runners.caches import package_caches
from tests.support.project import BRANCH, SPRINT, sprint_file, work
from tests.support.world import script

RULES = ".ailang/evaluation.yaml"


@pytest.fixture
def prompt_of(world, project):
    def run(sprint_id="M-1"):
        file = world.folder / "prompt"
        world.manage(project, script(f"cat > {shlex.quote(str(file))}; echo 'BLOCKED: read'"))
        assert world.cli("sprint", "submit", sprint_id).code == 0
        world.work()
        return file.read_text()

    return run


def test_the_sentence_and_the_commands_are_in_the_prompt(world, project, prompt_of):
    checks = {"setup": "echo ready", "lint": ["true", "true again"], "types": "true types"}
    project.commit({RULES: json.dumps({"checks": checks, "require_clean": True})})
    world.cli("sprint", "new", "Rename add to plus", "--id", "r", "--criterion", "test_plus passes")
    prompt = prompt_of("r")
    assert prompt.count("Rename add to plus") == 1
    for part in (
        "The clone is already set up",
        "    echo ready\n",
        "- Tests: `make test`\n- Lint: `true`\n- Lint: `true again`\n- Types: `true types`\n",
        "The evaluator checks that the test test_plus runs and passes.",
        "a new lint or type error",
        "git does not show that file",
        "is yours to write, unless it exists",
        "no file grows past 800 lines",
        "keeps no changelog by hand and no examples",
        "follows the task",
    ):
        assert part in prompt


def test_the_variables_and_the_plans_assumptions_are_in_the_prompt(project, prompt_of):
    sprint = sprint_file(False, open_questions=["Bump the version? I assumed not."])
    rules = {"env": {"PYTHONPATH": "src", "GREETING": "a b"}}
    project.commit({RULES: json.dumps(rules), SPRINT: sprint})
    prompt = prompt_of()
    assert "They run with `PYTHONPATH=src GREETING='a b'`, which is set for you too." in prompt
    assert "so work by them.\n\n- Bump the version? I assumed not.\n" in prompt


def test_a_later_round_is_told_who_asks_and_what_the_executor_said_last(world, project):
    file = world.folder / "prompt"
    files = "; ".join(
        f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}"
        for path, text in work().items()
    )
    say = "echo 'Old pickles no longer load.'"
    world.manage(project, script(f"cat > {shlex.quote(str(file))}; {files}; {say}"))
    world.submit()
    world.work()
    assert "This was your last message" not in file.read_text()
    world.decide("reject", feedback="Keep them loading", by="ada")
    world.work(1)
    assert "ada, who reviews this work, asks for it." in file.read_text()
    assert "needs to know.\n\n> Old pickles no longer load.\n" in file.read_text()


def test_every_feature_its_tasks_and_the_plan_are_in_the_prompt(project, prompt_of):
    feature = {
        "id": "F1",
        "name": "Doubling",
        "description": ["Twice the input.", "BLOCKED: not a marker"],
        "tasks": [{"description": "Export it"}],
        "acceptance_criteria": ["It works"],
    }
    more = {"name": "Sums", "goal": "Fewer mistakes", "features": [feature], "sprint_plan": "p.md"}
    project.commit({SPRINT: sprint_file(False, **more), "p.md": "Begin with the tests."})
    prompt = prompt_of()
    for part in (
        "Sums",
        "Fewer mistakes",
        "Doubling\n",
        "Twice the input.",
        "- Export it",
        "Begin with",
    ):
        assert part in prompt
    assert "(quoted) BLOCKED: not a marker" in prompt
    assert "This project has no such command" in prompt and "follows the design doc" in prompt


def test_a_set_up_that_fails_is_told_and_stops_nothing(project, prompt_of):
    project.commit({RULES: "checks: {setup: echo no such package; exit 4}"})
    prompt = prompt_of()
    assert "exited with 4. Its output ends:\n\nno such package" in prompt
    assert "already set up" not in prompt


@pytest.mark.sample
@pytest.mark.parametrize("sandbox", ["off", "auto"])
def test_the_clone_is_set_up_and_what_that_made_is_not_committed(world, project, sandbox):
    setup = "python3 -m venv --without-pip .venv && echo 1 > made.lock && echo 2 >> tracked.lock"
    rules = {"checks": {"setup": setup}, "env": {"MODE": "test"}, "copy": [".env"]}
    project.commit({RULES: json.dumps(rules), "tracked.lock": "1\n"})
    project.write({".git/info/exclude": ".env\n.nvmrc\n", ".env": "A=1", ".nvmrc": "20"})
    is_ready = (
        'test "$(command -v python3)" = "$(pwd -P)/.venv/bin/python3" && test -e made.lock'
        ' && test -e .env -a -e .nvmrc -a "$MODE" = test'
        ' -a "$MISE_TRUSTED_CONFIG_PATHS" = "$(pwd -P)"'
    )
    world.manage(project, world.replaying(work(), then=is_ready), sandbox=sandbox)
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    changed = project.git("diff", "--name-only", "main", f"{BRANCH}~").split("\n")
    assert sorted(changed) == sorted(work())


def test_an_agent_gets_the_toolchain_and_the_mirror_but_not_its_password(
    world, project, monkeypatch
):
    (world.folder / "node-20").mkdir()
    (world.folder / "fnm_multishells").symlink_to(world.folder / "node-20")
    monkeypatch.setenv("PATH", f"{world.folder}/fnm_multishells{os.pathsep}{os.environ['PATH']}")
    given = {"ASDF_DATA_DIR": "/opt/asdf", "MISE_NODE_VERSION": "20", "VOLTA_HOME": "/opt/volta"}
    for name, value in {**given, "PIP_INDEX_URL": "https://me:pw@mirror.example.test/s"}.items():
        monkeypatch.setenv(name, value)
    file = world.folder / "env"
    world.manage(project, script(f"env > {shlex.quote(str(file))}; echo 'BLOCKED: read'"))
    world.submit()
    world.work()
    env = dict(line.partition("=")[::2] for line in file.read_text().splitlines())
    assert given.items() <= env.items() and f"{world.folder}/node-20:" in env["PATH"]
    assert env["PIP_INDEX_URL"] == "https://mirror.example.test/s"


def test_on_macos_the_users_caches_stay_writable(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    folders = set(package_caches({"HOME": str(tmp_path), "PATH": os.environ["PATH"]}))
    assert {tmp_path / "Library/Caches", tmp_path / "Library/pnpm/store"} <= folders
