"""The action and the workflow that `init` writes: linted, and run as a runner would run them."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.forges.installed import need
from tests.verify.changes import DOCS, RELABEL, WHY_RELABEL

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
USES = "example/ailang-coordinator@v1"
# Installing the action needs the package mirror, which tests are otherwise not told of.
_MIRROR = {k: v for k, v in os.environ.items() if re.match(r"PIP_|SSL_CERT|(?i:https?_proxy)", k)}


def actionlint(folder, *files):
    program = need("actionlint")
    command = [program, "-shellcheck", program.with_name("shellcheck"), "-pyflakes", "", *files]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("remote", "folder"),
    [("https://github.com/example/calc", ".github"), ("https://gitea.example.com/a/b", ".gitea")],
)
def test_init_writes_a_workflow_that_needs_no_secret_and_cannot_write(verifier, remote, folder):
    project = verifier.create({}, base={"uv.lock": "", "pyproject.toml": "[project]\nname='c'\n"})
    project.git("remote", "add", "origin", remote)
    done = verifier.world.cli("coordinator", "init", "--workflow", USES)
    path = f"{folder}/workflows/verify.yml"
    assert done.code == 0 and f"git add .ailang/evaluation.yaml {path}" in done.out
    text = (project.path / path).read_text()
    workflow = yaml.safe_load(text)
    assert workflow["permissions"] == {"contents": "read"} and "secrets." not in text
    assert list(workflow[True]) == ["pull_request"]
    assert workflow["jobs"]["verify"]["steps"][1:] == [{"run": "pipx install uv"}, {"uses": USES}]
    assert actionlint(project.path, path) == (0, "")


def test_init_refuses_a_workflow_with_no_action_and_writes_nothing(verifier):
    project = verifier.create({})
    done = verifier.world.cli("coordinator", "init", "--workflow", "github")
    assert done.code == 2 and "OWNER/REPO@REF" in done.err
    assert not (project.path / ".ailang").exists()


def test_the_action_passes_actionlint(verifier):
    """It reads an action's metadata where a workflow uses it, and steps only in a workflow."""
    project = verifier.create({})
    shutil.copy(ROOT / "action.yml", project.path)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    use = {"uses": "./", "with": dict.fromkeys(inputs, "x")}
    jobs = {"use": [use], "steps": ACTION["runs"]["steps"]}
    workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {name: {"runs-on": "ubuntu-latest", "steps": each} for name, each in jobs.items()},
    }
    file = project.path / ".github/workflows/lint.yml"
    file.parent.mkdir(parents=True)
    file.write_text(yaml.safe_dump(workflow))
    assert actionlint(project.path) == (0, "")
    file.write_text(yaml.safe_dump(workflow).replace("inputs.python", "inputs.pyton"))
    assert actionlint(project.path)[0] == 1


def run_steps(steps, folder, workspace, **inputs):
    """Run the steps with a runner's shell and variables. Return the last one and its files."""
    values = {name: inputs.get(name, given["default"]) for name, given in ACTION["inputs"].items()}
    files = {name: folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    runner = {"RUNNER_TEMP": folder, "GITHUB_ACTION_PATH": ROOT, "GITHUB_ACTIONS": "true", **files}
    for step in steps:
        assert step["shell"] == "bash" and "${{" not in step["run"]
        for file in files.values():
            file.write_text("")
        env = {
            name: re.sub(r"\$\{\{ inputs\.([\w-]+) }}", lambda found: values[found[1]], value)
            for name, value in step["env"].items()
        }
        (folder / "step.sh").write_text(step["run"])
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", folder / "step.sh"],
            cwd=workspace,
            env={**os.environ, **_MIRROR, **runner, **env},
            capture_output=True,
            text=True,
        )
        if done.returncode:
            break
    return done, *(file.read_text() for file in files.values())


@pytest.mark.slow
def test_the_actions_steps_judge_a_pull_request(verifier):
    shadow = "open('imported', 'w')\n"
    verifier.create(RELABEL | {"venv.py": shadow, "pip.py": shadow})
    clone = verifier.clone("--branch", "main")
    clone.git("checkout", "-q", "--detach")
    clone.git("merge", "-q", "--no-ff", "-m", "Merge", "origin/work")
    verifier.event(body=WHY_RELABEL)
    steps, where = ACTION["runs"]["steps"], (verifier.folder, clone.path)

    done, output, summary = run_steps(steps, *where, python=sys.executable)
    assert (done.returncode, output) == (1, "result=fail\n"), done.stderr
    assert "::error file=test_label.py,line=4," in done.stdout and WHY_RELABEL in summary
    assert clone.git("status", "--porcelain") == ""

    allowed = {"allow-test-change": "$(touch imported)\ntest_label.py\n"}
    done, output, summary = run_steps(steps[1:], *where, **allowed)
    assert (done.returncode, output) == (0, "result=pass\n") and "## ✅ Passed" in summary

    done, output, summary = run_steps(steps[1:], *where, base="gone")
    assert (done.returncode, output) == (3, "result=could_not_run\n") and "not run" in summary
    assert clone.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_each_published_example_of_a_pull_requests_event_is_read(verifier):
    project = verifier.create(DOCS)
    examples = json.loads(need("webhooks-examples.json").read_text())
    events = next(each["examples"] for each in examples if each["name"] == "pull_request")
    for event in {event["action"]: event for event in events}.values():
        event["pull_request"]["head"]["sha"] = project.head("work")
        verifier.use_event(event)
        assert verifier.report("--base", "main")["branch"] == event["pull_request"]["head"]["ref"]
