"""Commits share a set-up only if each would have got the same from its own."""

import json
import os
from contextlib import contextmanager

import pytest

from tests.support.project import Project
from tests.support.suites import suite_of
from tests.trust.cases import case
from tests.trust.cheats import RULES, named
from tests.trust.samples import PYTEST

BASE = {"deps.lock": "one", "calc.sh": "echo base", "tests/a.sh": "", "README.md": "Calc"}
WORK = {"calc.sh": "echo work"}
INSTALL = "mkdir deps && cp deps.lock deps/version"


@pytest.fixture
def shared(tmp_path):
    """Yields what a command prints on the base or on the work, and how often the set-up has run."""
    count = tmp_path / "count"

    @contextmanager
    def create(setup, work):
        checks = {"setup": f"printf x >>'{count}' && {setup}", "test": "true"}
        project = Project.create(tmp_path / "p", BASE | {RULES: json.dumps({"checks": checks})})
        project.git("checkout", "-qb", "work")
        project.commit(work)
        with suite_of(project) as suite:

            def printed(branch, command):
                return suite.runner.directory(project.head(branch)).run(command).output.strip()

            yield printed, lambda: len(count.read_text()), suite.runner

    return create


def needs_access_times(tmp_path):
    file = tmp_path / "read"
    file.write_text("x")
    os.utime(file, (0, 1))
    file.read_text()
    if not file.stat().st_atime:
        pytest.skip("This file system does not record reads.")


def test_one_set_up_serves_each_commit_with_its_own_code(shared, tmp_path):
    needs_access_times(tmp_path)
    work = WORK | {"tests/new.sh": "", "README.md": "More"}
    with shared(f'{INSTALL} && echo "$PWD" >deps/path && cat README.md', work) as (run, count, _):
        through_the_install = 'sh "$(cat deps/path)/calc.sh"; ls tests; git status -suno'
        seen = [run(branch, through_the_install).split() for branch in ("work", "main", "work")]
        assert seen == [["work", "a.sh", "new.sh"], ["base", "a.sh"], ["work", "a.sh", "new.sh"]]
        assert count() == 1


@pytest.mark.sample("built")
@pytest.mark.parametrize(
    ("setup", "work", "command", "on_work", "on_base"),
    [
        pytest.param(INSTALL, {"deps.lock": "two"}, "cat deps/version", "two", "one", id="lock"),
        pytest.param("rev calc.sh >out", WORK, "rev out | sh", "work", "base", id="built"),
        pytest.param("cp calc.sh out", WORK, "sh out", "work", "base", id="copied"),
        pytest.param("ln calc.sh out", WORK, "sh out", "work", "base", id="linked"),
        pytest.param(
            "git show HEAD:calc.sh | rev >out", WORK, "rev out | sh", "work", "base", id="from git"
        ),
        pytest.param(
            "cat *.sh >out", {"calc.sh": None, "b.sh": "echo b"}, "sh out", "b", "base", id="moved"
        ),
        pytest.param("echo ' 2' >>calc.sh", WORK, "sh calc.sh", "work 2", "base 2", id="patched"),
    ],
)
def test_no_commit_gets_what_was_built_from_another(shared, setup, work, command, on_work, on_base):
    with shared(setup, work) as (run, count, _):
        assert [run("work", command), run("main", command), count()] == [on_work, on_base, 2]


def test_a_run_that_changes_the_installation_costs_a_new_one(shared):
    with shared(INSTALL, WORK) as (run, count, _):
        run("work", "cp -p deps/version was; printf two >deps/version; touch -r was deps/version")
        assert (run("main", "cat deps/version"), count()) == ("one", 2)


def test_what_a_run_adds_stays_with_its_commit(shared):
    with shared(INSTALL, WORK) as (run, _, _):
        run("work", "touch deps/hook built")
        look = "ls deps/hook built 2>/dev/null"
        assert (run("main", look), run("work", look).split()) == ("", ["built", "deps/hook"])


def test_what_held_out_tests_leave_is_deleted(shared):
    with shared(INSTALL, WORK) as (run, _, runner):
        run("work", "true")
        with runner.temporary_directory(runner.repo.resolve("work"), "holdout") as directory:
            directory.run("touch held deps/held")
        assert run("work", "sh calc.sh") == "work"
        assert not [*runner.shell.folder.rglob("held")]


@pytest.mark.slow
def test_an_evaluation_sets_up_once(trial, tmp_path):
    needs_access_times(tmp_path)
    trial.allow_writing()
    rules = json.dumps({"checks": {"setup": f"printf x >>'{tmp_path}/count' && mkdir deps"}})
    trial.create(case(PYTEST, "", base={RULES: rules}, criteria=named(PYTEST)))
    report = trial.evaluate()
    assert (report["result"], report["acceptance_criteria"][0]["basis"]) == ("pass", "verified")
    assert (tmp_path / "count").read_text() == "x"
