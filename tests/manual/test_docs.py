"""The manual's commands run, its links lead somewhere, and every command's help has an example."""

import importlib
import json
import os
import re
import shlex
import signal
import subprocess
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest

from coordinator.cli.examples import EXAMPLES
from coordinator.cli.main import GROUPS
from tests.manual.ailang_mail import collaboration_db
from tests.manual.diagram import diagram
from tests.support.daemon import daemon
from tests.support.model import scripted_model, shell
from tests.support.programs import KEY, program_path
from tests.support.project import BRANCH, sprint_file, unit_test, work

ROOT = Path(__file__).parents[2]
PAGES = {p.name: p for p in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
# CI itself consists of these commands, and installs the wheel.
OF_THE_PROJECT = re.compile(
    r"(pipx install|make|\.ci/|\.venv/bin/python -m (benchmarks|tests\.crash))"
)


def commands(name):
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGES[name].read_text(), re.DOTALL | re.MULTILINE)
    return [
        line for block in blocks for line in block.splitlines() if not OF_THE_PROJECT.match(line)
    ]


def run_page(name):
    # A person types the next command once the daemon has said that it listens.
    ready = "\nuntil [ -s ~/.ailang/state/sprint-coordinator/daemon.json ]; do sleep 0.1; done"
    lines = [line + ready * ("coordinator start" in line) for line in commands(name)]
    with Path("../output").open("w+") as output:
        page = subprocess.Popen(
            ["bash", "-exc", "\n".join([*lines, "wait"])],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            page.wait(300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(page.pid, signal.SIGTERM)
        output.seek(0)
        text = output.read()
    assert page.returncode == 0, text
    return text


def reply(request):
    """Plans and does the greeting sprint, and agrees as a judge or for an eval."""
    asked, last = json.dumps(request["messages"]), json.dumps(request["messages"][-2:])
    test = shlex.quote(unit_test("greet", "calc.greet('a'), 'Hello, a'"))
    if "You are planning" in asked:
        path = ".ailang/state/sprints/sprint_greet.json"
        sprint = shlex.quote(sprint_file(False, ["test_greet passes"], "greet", design_doc=None))
        write = shell(f"echo {sprint} > {path}; echo {test} > test_greet.py")
        return f"SPRINT_JSON_PATH: {path}" if "tool_result" in last else write
    if "You are implementing" in asked and "tool_result" not in last:
        code = shlex.quote("\n\ndef greet(name):\n    return f'Hello, {name}'")
        done = (
            """sed -i 's/"passes": null/"passes": true/' .ailang/state/sprints/sprint_greet.json"""
        )
        return shell(
            f"echo {code} >> calc.py; echo {test} > test_greet.py; echo greet > README.md; {done}"
        )
    if "design_fidelity" in asked:
        numbers = {int(n) for n in re.findall(r"\\n(\d)\. ", asked)}
        criteria = [{"number": n, "met": True, "reason": "It is."} for n in numbers]
        return json.dumps({"design_fidelity": 9, "notes": "As designed.", "criteria": criteria})
    return "All is as expected.\nSUCCESS"


@pytest.fixture
def reader(project, own_path, monkeypatch):
    """Someone with an empty home, a repository, and the project's own copy of claude."""
    monkeypatch.delenv("AILANG_STATE_DIR")
    for key in ("name", "email"):
        project.git("config", f"user.{key}", "reader@localhost")
    (own_path / "claude").symlink_to(program_path("claude"))
    with scripted_model() as model:
        model.steps = [reply]
        monkeypatch.setenv("ANTHROPIC_BASE_URL", model.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield project


@pytest.mark.slow
@pytest.mark.only_loopback
def test_the_readme_takes_a_new_user_to_a_merge(reader):
    output = run_page("README.md")
    assert "is signed in" in output and "100/100, and 70 passes" in output
    assert "Shown by test_greet" in output and "test_greet.py" in reader.files("main")
    assert "def greet" in reader.show("main", "calc.py")


@pytest.mark.slow
@pytest.mark.only_loopback
def test_getting_started(reader):
    reader.commit({"design_docs/planned/farewell.md": "# Farewell\n\n- [ ] test_bye passes\n"})
    collaboration_db(Path.home() / ".ailang/state", [{"payload": "Old mail"}])
    output = run_page("getting-started.md")
    assert "Waiting for the pass or the merge of greet" in output
    # The stacked sprint may have passed by then too.
    assert re.search(r"(Proven|Needs a look) \([12]\):", output)
    assert "  greet: Add greet(name), which returns a greeting" in output
    assert "def greet" in reader.show("main", "calc.py") and "collaboration.db: 1." in output


@pytest.mark.slow
@pytest.mark.only_loopback
@pytest.mark.parametrize(
    "name", [n for n in PAGES if commands(n) and n not in ("README.md", "getting-started.md")]
)
def test_the_commands_of_each_other_page_run(reader, name):
    agents = [{"id": "sprint-executor", "workspace": "."}, {"id": "checker", "provider": "claude"}]
    (reader.path / ".ailang/config.yaml").write_text(json.dumps(agents))
    reader.git("checkout", "-qb", BRANCH)
    reader.commit(work())
    starts_its_own = any("coordinator start" in line for line in commands(name))
    with nullcontext() if starts_its_own else daemon("--port", "8765") as running:
        if running:
            running.submit()
        run_page(name)


def test_ci_runs_the_projects_own_commands():
    ci = (ROOT / ".ci/run").read_text()
    shown = set(
        re.findall(r"^(make \w+|\.ci/\w+)", "".join(p.read_text() for p in PAGES.values()), re.M)
    )
    assert {command for command in shown if command not in ci} == {".ci/run"}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES.values():
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
            path, _, anchor = target.partition("#")
            file = page.parent / path if path else page
            headings = (
                re.findall(r"^#+ (.*)", file.read_text(), re.M) if anchor and file.exists() else []
            )
            anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}
            broken += (
                [] if file.exists() and anchor in {"", *anchors} else [f"{page.name}: {target}"]
            )
    assert broken == []


def test_the_diagram_is_the_transition_table():
    assert f"```mermaid\n{diagram()}\n```" in PAGES["sprints.md"].read_text()
    usual = set(re.findall(r"(?m)^    (\S+ --> \w+)", PAGES["README.md"].read_text()))
    assert usual and usual <= set(re.findall(r"\S+ --> \w+", diagram()))


def test_every_help_ends_with_an_example_that_parses(world, capsys):
    seen = set()
    for name in set(GROUPS.values()):
        group = importlib.import_module(f"coordinator.cli.{name}").group
        for command in group.commands.values():
            words = f"{name} {command.name}".split()
            seen.add(key := " ".join(words))
            with pytest.raises(SystemExit):
                world.cli(*words, "--help")
            assert capsys.readouterr().out.endswith(f"ailang {key} {EXAMPLES[key]}".rstrip() + "\n")
            group.parse(command, shlex.split(EXAMPLES[key].partition(">>")[0]))
        assert "" in group.commands or "example:" in world.cli(name, "--help").out
    assert seen == EXAMPLES.keys()
