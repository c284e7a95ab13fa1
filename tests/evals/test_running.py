"""`ailang evals run`, with scripts and a scripted model as the agents."""

import json
import os
import pty
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from tests.evals.samples import RUNNER, eval_text
from tests.support import toolchains
from tests.support.world import EVALUATOR, EXECUTOR, script

BASELINE = ".ailang/evals-baseline.json"


@pytest.fixture
def run(world, project):
    world.configure(RUNNER)

    def run(commands, *options):
        project.write({f"{name}.eval.md": eval_text(text) for name, text in commands.items()})
        return world.cli("evals", "run-all", *options)

    return run


def statuses(output):
    return {each["path"].partition(".")[0]: each["status"] for each in output.json["evals"]}


@pytest.mark.parametrize(
    ("commands", "options", "code"),
    [
        ({"a": "echo SUCCESS"}, (), 0),
        ({"a": "echo SUCCESS", "b": "echo FAIL; echo eval result: pass"}, (), 1),
        ({"a": "echo I did it"}, (), 1),
        ({"a": "echo FAIL; exit 1"}, (), 1),
        ({"a": "echo SUCCESS; exit 1"}, (), 3),
        ({"a": "echo SUCCESS; sleep 60"}, ("--timeout", "200ms"), 3),
        ({"a": "echo SUCCESS"}, ("--scripted",), 3),
        ({}, (), 3),
        ({}, ("--jobs", "0"), 2),
        ({}, ("--agent", "runer"), 2),
    ],
)
def test_the_last_line_matches_the_exit_code(run, commands, options, code):
    output = run(commands, *options)
    assert output.code == code
    ours = [line for line in output.out.splitlines() if line.startswith("eval result")]
    assert ours == output.out.splitlines()[-1:] == [f"eval result: {'fail' if code else 'pass'}"]


def test_a_malformed_file_fails_and_the_others_run(run, project):
    project.write({"bad.eval.md": "# Bad\n<prompt>\nx\n"})
    noisy = r"printf 'FAIL: <b>&]]> \033[31m\001\357\277\276'"
    output = run({"good": "echo SUCCESS", "noisy": noisy}, "--json", "--junit", "out/j.xml")
    assert statuses(output) == {"bad": "fail", "good": "pass", "noisy": "fail"}
    assert "bad.eval.md:2: <prompt> is never closed" in output.json["evals"][0]["reason"]
    assert (output.code, output.err.splitlines()[-1]) == (1, "eval result: fail")
    suite = ElementTree.parse(project.path / "out/j.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert suite[2].find("failure").text.startswith("FAIL: <b>&]]>")


@pytest.mark.slow
def test_evals_run_side_by_side_in_this_folder_and_end_only_their_own(run):
    until = "until [ -e {0} ]; do sleep 0.02; done".format
    gone = "while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done"
    first = f"{until('up')}; sleep 60 & echo $! >p; mv p pid; echo SUCCESS"
    second = f"touch up; {until('third')}; {gone}; echo SUCCESS"
    # It can start only once the first has given up its place.
    third = "test -e pid && echo SUCCESS; touch third"
    output = run({"a": first, "b": second, "c": third}, "--jobs", "2", "--timeout", "20s")
    assert output.code == 0, output.out


@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_isolate_gives_each_a_copy_of_the_folder_as_it_is(world, run, project, sandbox):
    toolchains.need(*["bwrap"] * (sandbox == "required"))
    world.configure(RUNNER, sandbox=sandbox)
    project.write({"new.txt": "x", "Makefile": None})
    head, commit = project.head(), "git -c user.name=a -c user.email=a@b commit -qam x"
    command = f"rm new.txt && test ! -e Makefile && {commit} && echo SUCCESS"
    assert run({"a": command, "b": command}, "--isolate").code == 0
    assert (project.path / "new.txt").exists() and project.head() == head


def test_with_a_judge_the_agent_never_sees_the_expectation(world, project, model):
    world.configure({"id": "doer", **model.agent}, {"id": "judge", **model.agent})
    project.write({"a.eval.md": eval_text("{{ task }}", expectation="The hidden wish.")})
    look = ("shell", {"command": "grep -r 'hidden w' .; echo $((6 * 7))"})
    model.steps = [look, "SUCCESS: trust me", "FAIL: not shown"]
    output = world.cli("evals", "run-all", "--agent", "doer", "--judge", "judge", "--isolate")
    assert output.code == 1 and "not shown" in output.out
    _, agent, judge = map(json.dumps, model.requests)
    assert "Never fix" in agent and "{{ task }}" in agent and "hidden wish" not in agent
    assert "hidden wish" in judge and "42" in judge and '"name": "shell"' not in judge


def test_an_agent_that_echoes_its_prompt_does_not_pass(world, project):
    world.configure({"id": "echo", **script("cat")})
    project.write({"a.eval.md": eval_text(expectation="It prints\nSUCCESS")})
    assert statuses(world.cli("evals", "run", "a.eval.md", "--json")) == {"a": "no_verdict"}


def test_who_runs_them_by_default(world, project, model):
    def who():
        return world.cli("evals", "run-all", "--json").json["evals"][0]["reason"]

    project.write({"a.eval.md": eval_text("echo SUCCESS: runner")})
    model.steps = ["SUCCESS: evaluator"]
    executor = {"id": EXECUTOR, "workspace": str(project.path), **script("echo SUCCESS: executor")}
    assert "--agent" in who()
    world.configure(executor)
    assert who() == "SUCCESS: executor"
    world.configure(executor, RUNNER)
    assert who() == "SUCCESS: runner"
    world.configure(executor, RUNNER, {"id": EVALUATOR, **model.agent})
    assert who() == "SUCCESS: evaluator"
    project.write({".ailang/evaluation.yaml": "evals: {agent: runner}"})
    assert who() == "SUCCESS: runner"


def test_a_baseline_accepts_its_rate_and_no_lower(run, project):
    def passing(times, *options):
        project.write({"count": ""})
        command = f"echo >>count; [ $(wc -l <count) -le {times} ] && echo SUCCESS || echo FAIL"
        output = run({"a": command}, "--jobs", "1", "--json", *options)
        (result,) = output.json["evals"]
        return output.code, result["passed"], result["runs"]

    assert passing(2, "--repeat", "3") == (1, 2, 3)
    assert passing(0, "--save-baseline") == (1, 0, 1) and not (project.path / BASELINE).exists()
    assert passing(2, "--repeat", "3", "--save-baseline") == (0, 2, 3)
    assert passing(2) == (0, 2, 3)
    assert passing(1) == (1, 1, 3)
    assert passing(1, "--repeat", "2") == (1, 1, 2)
    project.write({BASELINE: '{"evals": {"a.eval.md": {"passed": 0, "runs": 2}}}'})
    assert passing(0) == (1, 0, 2)
    project.write({BASELINE: '{"evals": {"a.eval.md": {"passed": 3, "runs": 2}}}'})
    assert "a.eval.md: `passed` cannot be more" in run({}).err


def test_a_terminal_shows_progress_and_ctrl_c_leaves_no_process(world, project):
    world.configure(RUNNER)
    os.mkfifo(project.path / "pid")
    project.write({"slow.eval.md": eval_text("sleep 60 & echo $! >pid; wait")})
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "coordinator", "evals", "run-all"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=terminal,
        text=True,
        # A test run that a script starts with `&` ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as cli:
        os.close(terminal)
        shown = b""
        while b"running slow.eval.md" not in shown:
            shown += os.read(screen, 4096)
        sleeper = psutil.Process(int((project.path / "pid").read_text()))
        cli.send_signal(signal.SIGINT)
        assert (cli.communicate(timeout=20)[0], cli.returncode) == ("eval result: fail\n", 130)
    os.close(screen)
    assert not sleeper.is_running() or sleeper.status() == psutil.STATUS_ZOMBIE
    assert list((world.folder / "tmp").iterdir()) == []
