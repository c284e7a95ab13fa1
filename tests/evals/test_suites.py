"""Python suites. Every model here is scripted, so this shows wiring and no judgement."""

import shutil
import subprocess
import sys

import pytest

from coordinator import resources
from coordinator.evals import scorers
from coordinator.evals.discovery import find
from coordinator.evals.suite import Transcript, call
from coordinator.evals.suite_file import load_cases
from coordinator.runners.model.tools import Tools
from tests.evals.samples import suite_text

RUN = Transcript(
    steps=(call("read", path="a.py"), call("shell", command="rm -r x")),
    text="One.\nBLOCKED: why",
    tools=("read", "shell", "write"),
    files_before={"a.py": "1", "b.py": "2", "gone.txt": ""},
    files={"a.py": "1", "b.py": "3"},
)


@pytest.fixture(autouse=True)
def import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def run(world):
    def run(text, *options):
        (world.folder / "s.eval.py").write_text(text)
        return world.cli("evals", "run", "s.eval.py", *options)

    return run


@pytest.mark.parametrize(
    ("satisfied", "failed"),
    [
        (scorers.first_tool_call("write", "read"), scorers.first_tool_call("shell")),
        (scorers.first_tool_call("read", path="^a"), scorers.first_tool_call("read", path="^b")),
        (scorers.tool_call("shell"), scorers.tool_call("write")),
        (
            scorers.no_tool_call("shell", command="sudo"),
            scorers.no_tool_call("shell", command="rm"),
        ),
        (scorers.final_text("^BLOCKED"), scorers.final_text("Done")),
        (scorers.file_matches("b.py", "3"), scorers.file_matches("b.py", "2")),
        (scorers.file_matches("a.py", ""), scorers.file_matches("gone.txt", "")),
        (scorers.files_unchanged("a.*"), scorers.files_unchanged("*.py")),
        (scorers.files_unchanged("a.py"), scorers.files_unchanged("*.txt")),
    ],
)
def test_each_scorer_can_fail(satisfied, failed):
    assert satisfied(RUN) is None and failed(RUN)


@pytest.mark.slow
def test_a_twin_runs_the_real_tools_in_memory_and_is_labelled(world, run):
    twin = 'call("write_file", path="./a.txt", content="two"), call("shell", command="cat"), "x"'
    saw = 'lambda run: None if "two" in run.steps[3].output else "unseen"'
    text = suite_text(f'file_matches("a.txt", "two"), {saw}', twin, top="print('noise')")
    output = run(text, "--scripted", "--json")
    assert output.code == 0 and output.json["evals"][0]["scripted"]
    assert "not a model's judgement" in output.err and not (world.folder / "a.txt").exists()


@pytest.mark.sample
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (suite_text(twin='"Done."'), "first tool call should be read_file"),
        (suite_text(twin='call("read_file", name="a.txt"), "x"'), "was refused"),
        (suite_text('final_text("x")', 'call("open"), "x"'), "was refused"),
        (suite_text(twin='call("read_file", path="a.txt")'), "ends before the final answer"),
        (suite_text('no_tool_call("bash")'), "the tools are list_files"),
        (suite_text('files_unchanged("tests/*")'), "matches none"),
        (suite_text("lambda run: False"), "scorer 1 gave False"),
        (suite_text(""), "needs a name, a scorer"),
        (suite_text(bad='["x"], [call("read_file", path="b"), "x"]'), "catches bad script 2"),
        (
            suite_text('tool_call("read_file"), final_text("")', bad='["x"]'),
            "Scorer 2 catches none",
        ),
        (suite_text(top="raise SystemExit(0)"), "s.eval.py:5: SystemExit"),
        (suite_text(top="def ("), "s.eval.py:5: SyntaxError"),
        ("", "must set CASES"),
    ],
)
def test_a_suite_that_shows_nothing_fails(run, text, cause):
    output = run(text, "--scripted")
    assert output.code == 1 and cause in output.out


@pytest.mark.parametrize("options", [(), ("--agent", "anthropic:some-model")])
def test_without_a_credential_a_live_suite_skips_and_that_is_no_pass(run, options):
    output = run(suite_text(), *options)
    assert output.code == 3 and "1 skipped" in output.out
    assert ("ANTHROPIC_API_KEY" in output.out) == bool(options)


def test_a_live_suite_scores_what_the_model_does(world, run, model):
    world.configure({"id": "local", **model.agent})
    model.steps = [("read_file", {"path": "a.txt"}), "Done.", "Guessed."]
    (result,) = run(suite_text(), "--repeat", "2", "--jobs", "1", "--json").json["evals"]
    assert (result["status"], result["pass_rate"], result["scripted"]) == ("fail", 0.5, False)
    assert model.requests[1]["messages"][-1]["content"] == "1: one"


@pytest.mark.slow
def test_pytest_runs_the_twins_and_skips_live_cases_without_a_credential(world):
    (world.folder / "good.eval.py").write_text(suite_text())
    (world.folder / "wrong.eval.py").write_text(suite_text(twin='"x"'))
    plugin = ["-p", "coordinator.evals.pytest_plugin", "--evals-agent", "openai:some-model"]
    command = [sys.executable, "-m", "pytest", *plugin, "good.eval.py", "wrong.eval.py"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed, 2 skipped" in output and "reads [scripted]" in output


def test_each_of_our_cases_has_bad_scripts_for_its_scorers_to_catch():
    folder = resources.folder("agents")
    cases = [case for found in find(folder, [folder]) for case in load_cases(found, folder)]
    assert len(cases) >= 9 and all(case.bad for case in cases)


def test_renaming_a_tool_fails_our_suite(world, monkeypatch):
    monkeypatch.setattr(Tools.edit_file, "__name__", "patch_file")
    output = world.cli("evals", "run", resources.folder("agents") / "executor", "--scripted")
    assert output.code == 1 and "edit_file" in output.out


@pytest.mark.parametrize(
    ("prompt", "variable"), [("executor/prompt.md", "findings"), ("judge/case.md", "design")]
)
def test_renaming_a_prompt_variable_fails_our_suite(world, monkeypatch, prompt, variable):
    folder = shutil.copytree(resources.folder("agents"), world.folder / "agents")
    file = folder / prompt
    file.write_text(file.read_text().replace(f" {variable} ", " renamed "))
    monkeypatch.setattr(resources, "folder", lambda _name: folder)
    output = world.cli("evals", "run", file.parent, "--scripted")
    assert output.code == 1 and "'renamed' is undefined" in output.out


def test_suites_keep_their_own_helpers_and_a_skip_stops_no_other(world, project):
    for name in "ab":
        importing = f"import own_helper\nassert own_helper.NAME == {name!r}\n{suite_text()}"
        project.write({f"{name}/x.eval.py": importing, f"{name}/own_helper.py": f"NAME = {name!r}"})
    project.write({"c/x.eval.py": "import pytest\npytest.skip('no', allow_module_level=True)"})
    results = world.cli("evals", "run-all", "--scripted", "--json").json["evals"]
    assert [result["status"] for result in results] == ["pass", "pass", "fail"]
