"""Sprints that start from other tools' task files, and AILANG's ways to start one."""

import json
import re
import shlex

import pytest

from coordinator.domain.contract import Contract
from coordinator.store import sprints
from tests.support.project import BRANCH, SPRINT, sprint_file, work
from tests.support.task_files import KIRO, SAMPLES, TASKMASTER, TASKMASTER_PATH
from tests.support.world import EXECUTOR

CODE = {name: text for name, text in work().items() if name != SPRINT}
TASKS = "- [ ] Write test_double\n- [-] Tidy up\n"


def keeping_the_prompt(world, *rounds):
    return world.replaying(*rounds, then=f"cat > {shlex.quote(str(world.folder / 'prompt'))}")


def submit(world, *words):
    done = world.cli("sprint", "submit", *words, "--json")
    assert done.code == 0, done.err
    return done.json["sprint_id"]


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_check_reads_each_format(world, project, sample):
    project.write(sample.files)
    found = world.cli("sprint", "check", sample.path, "--json").json
    assert (found["sprint_id"], found["format"]) == (sample.sprint_id, sample.format)
    assert [each["criterion"] for each in found["criteria"]] == sample.criteria
    assert not any("status line" in warning for warning in found["warnings"])


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_progress_in_the_tools_own_way_passes_and_merges(world, project, sample):
    project.commit(sample.files)
    world.manage(project, keeping_the_prompt(world, CODE | sample.finished))
    assert submit(world, sample.path) == sample.sprint_id
    world.work()
    report = world.report(1, sample.sprint_id)
    assert report["hard_fails"] == []
    assert (report["result"], report["total_score"]) == ("pass", 90)
    assert [each["criterion"] for each in report["acceptance_criteria"]] == sample.criteria
    prompt = (world.folder / "prompt").read_text()
    assert sample.told in prompt and "`completed` time" not in prompt
    assert world.decide("approve", sample.sprint_id)["state"] == "merged"
    merged = project.show("main", sample.progress_path)
    assert merged == sample.finished[sample.progress_path].strip()


@pytest.mark.slow
def test_uncommitted_files_reach_the_executor_and_its_ticks_come_back(world, project):
    sample = SAMPLES["kiro-requirements"]
    project.write(KIRO)
    reading = "grep -q Multiply .kiro/specs/double/design.md"
    world.manage(project, world.replaying(CODE, sample.finished, then=reading))
    submit(world, sample.path)
    world.work()
    first, second = (world.report(number, sample.sprint_id) for number in (1, 2))
    assert [fail["condition"] for fail in first["hard_fails"]] == ["criteria_below_half"]
    assert f"tick the tasks that cite it in {sample.progress_path}" in json.dumps(first)
    assert (second["result"], second["total_score"]) == ("pass", 90)


@pytest.mark.slow
def test_a_task_may_name_an_uncommitted_document_of_its_sprint(world, project):
    path, task = ".kiro/specs/double/tasks.md", "Create test_double.py as design.md says"
    project.write(KIRO | {path: f"- [ ] {task}\n"})
    world.manage(project, world.replaying(CODE | {path: f"- [x] {task}\n"}))
    sprint_id = submit(world, path)
    world.work()
    assert [each["met"] for each in world.report(1, sprint_id)["acceptance_criteria"]] == [True]


def test_submission_says_what_is_left_out_and_tells_an_external_executor(world, project):
    project.commit(KIRO)
    world.manage(project)
    assert "Optional tasks (1)" in world.cli("sprint", "submit", ".kiro/specs/double").err
    assert "Tick the box" in world.payloads(EXECUTOR)[0]["progress_instructions"]


def test_a_reload_keeps_taskmasters_tag(world, project):
    project.commit({TASKMASTER_PATH: TASKMASTER})
    world.manage(project)
    sprint_id = submit(world, TASKMASTER_PATH)
    project.write({".taskmaster/state.json": '{"currentTag": "later"}'})
    world.send("coordinator", {"type": "blocked", "sprint_id": sprint_id, "reason": "Reload"})
    assert world.decide("retry", sprint_id, reload_sprint=True)["state"] == "implementing"
    with world.ctx.db.read() as tx:
        assert sprints.contract(tx, sprint_id)[0].criteria()[0].text == "1 Double numbers"
    assert submit(world, TASKMASTER_PATH) == "taskmaster-later"


def test_two_files_called_tasks_md_get_distinct_ids(world, project):
    project.commit({"a/tasks.md": TASKS, "b/tasks.md": TASKS})
    world.manage(project)
    assert [submit(world, f"{folder}/tasks.md") for folder in "ab"] == ["a-tasks", "b-tasks"]
    assert submit(world, "a/tasks.md", "--id", "again") == "again"
    assert "--id names the sprint of a file" in world.cli("sprint", "run", "M-1", "--id", "x").err


def test_a_second_file_that_states_the_same_id_is_refused(world, project):
    project.commit({f"{folder}/{TASKMASTER_PATH}": TASKMASTER for folder in "ab"})
    world.manage(project)
    assert [submit(world, f"a/{TASKMASTER_PATH}") for _ in range(2)] == ["taskmaster-master"] * 2
    refused = world.cli("sprint", "submit", f"b/{TASKMASTER_PATH}")
    assert refused.code == 1 and f"taken by the sprint of a/{TASKMASTER_PATH}" in refused.err


@pytest.mark.slow
def test_a_sprint_under_its_former_id_goes_on_with_the_criteria_that_it_had(world, project):
    project.commit({"a/tasks.md": TASKS, "b/tasks.md": TASKS})
    world.manage(project, world.replaying(CODE | {"a/tasks.md": TASKS.replace("[ ]", "[x]")}))
    assert world.submit("tasks", design_doc_path="a/tasks.md").status == 201
    stored = {"origin": "submission", "design_doc": {"path": "a/tasks.md", "text": TASKS}}
    with world.ctx.db.write() as tx:
        sprints.save_contract(tx, "tasks", Contract.model_validate(stored), {})
    assert submit(world, "a/tasks.md") == "tasks"
    world.work()
    report = world.report(1, "tasks")
    assert [each["criterion"] for each in report["acceptance_criteria"]] == ["Write test_double"]
    assert world.cli("sprint", "run", "a/tasks.md", "--json").json["sprint_id"] == "tasks"
    assert submit(world, "b/tasks.md") == "b-tasks"
    assert world.decide("approve", "tasks")["state"] == "merged"
    assert submit(world, "a/tasks.md") == "a-tasks"


def test_new_drops_no_task_in_silence(world, project):
    project.write(KIRO)
    done = world.cli("sprint", "new", ".kiro/specs/double/tasks.md", "--json")
    assert [each["criterion"] for each in done.json["criteria"]] == SAMPLES["kiro-tasks"].criteria
    assert done.json["sprint_id"] == "kiro-specs-double-tasks" and "Optional tasks" in done.err


@pytest.mark.parametrize(
    ("path", "found"),
    [("state/m.json", "state/m.json"), ("gone.json", SPRINT), ("/elsewhere/m.json", SPRINT)],
)
def test_progress_path_names_the_sprint_file(world, project, path, found):
    project.commit({"state/m.json": sprint_file(False, ["Another"])})
    world.manage(project)
    message = {"type": "plan_ready", "sprint_id": "M-1", "progress_path": path}
    assert world.send(EXECUTOR, message).status == 201
    assert world.sprint()["sprint_json_path"] == found


@pytest.mark.slow
def test_github_issues_are_shown_and_the_commit_refers_to_them(world, project):
    project.commit({SPRINT: sprint_file(False, github_issues=[17, 42])})
    assert "2 criteria, for #17, #42" in world.cli("sprint", "check", "M-1").out
    world.manage(project, keeping_the_prompt(world, work()))
    world.submit()
    world.work()
    assert "`Refs #17, #42`" in (world.folder / "prompt").read_text()
    assert "\nRefs #17, #42\n" in project.git("log", "--format=%B", BRANCH)


def test_mail_to_the_coordinator_gives_a_command_that_starts_work(world, project):
    world.manage(project)
    sent = world.cli("messages", "send", "coordinator", "Fix the user's bug")
    assert sent.code == 0 and "Message sent" in sent.out and "Mail starts no work" in sent.err
    written = world.cli(*shlex.split(re.search("`ailang (.*?)`", sent.err)[1]), "--json").json
    assert submit(world, written["sprint_id"]) == "fix-user-s-bug"
    assert world.cli("messages", "send", "user", "Hello").err == ""
