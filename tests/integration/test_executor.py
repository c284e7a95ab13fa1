"""Script and external executors with a workspace."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import ailang, is_running, pid_in
from tests.support.project import (
    BAD,
    BRANCH,
    DOC,
    GOOD,
    MOVED_DOC,
    SPRINT,
    Project,
    sprint_file,
    unit_test,
    work,
)
from tests.support.world import EVALUATOR, EXECUTOR, script


def conditions(report):
    return [fail["condition"] for fail in report["hard_fails"]]


def run(world, project, executor, **options):
    world.manage(project, executor, **options)
    assert world.submit().status == 201
    world.work()


def test_a_fail_brings_feedback_and_a_pass_moves_the_design_doc(world, project):
    run(world, project, world.replaying(work(BAD), work(GOOD)))
    sprint = world.sprint()
    assert (sprint["state"], sprint["scores"]) == ("awaiting_approval", [55, 90])
    assert sprint["labels"] == ["needs-evaluation-approval"]
    issue = world.payloads(EXECUTOR)[1]["issues"][0]
    assert (issue["file"], issue["line"], issue["function"]) == ("test_double.py", 8, "test_double")
    assert "12 != 8" in issue["issue"] and "make test" in issue["suggestion"]

    assert project.head(BRANCH) == sprint["commit"]
    assert project.head(f"{BRANCH}^") == sprint["judged_commit"] == world.report(2)["commit"]
    assert project.git("diff", "--name-only", "--no-renames", f"{BRANCH}^", BRANCH).split() == [
        MOVED_DOC,
        DOC,
    ]
    assert "**Status**: Implemented" in project.show(BRANCH, MOVED_DOC)
    on_disk = project.path / ".ailang/state/evaluations/eval_M-1_round_2.json"
    assert json.loads(on_disk.read_text()) == world.report(2)
    assert project.git("status", "--porcelain") == ""
    assert "+def double" in world.cli("coordinator", "diff", "M-1").out
    assert "12 != 8" in world.cli("coordinator", "logs", "M-1").out


@pytest.mark.slow
def test_a_script_gets_its_briefing_and_none_of_the_daemons_secrets(world, project, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", "secret")
    monkeypatch.setenv("GOFLAGS", "-v")
    out = shlex.quote(str(world.folder))
    then = (
        f'env > {out}/env; cat > {out}/prompt; cp "$AILANG_PAYLOAD_FILE" {out}/payload; pwd >'
        f" {out}/pwd"
    )
    run(world, project, {**world.replaying(work(BAD), work(), then=then), "env": ["GOFLAGS"]})
    env = dict(line.split("=", 1) for line in (world.folder / "env").read_text().splitlines())
    assert (env["AILANG_SPRINT_ID"], env["AILANG_ROUND"], env["GOFLAGS"]) == ("M-1", "2", "-v")
    assert (
        env["AILANG_WORKSPACE"] == (world.folder / "pwd").read_text().strip() != str(project.path)
    )
    assert "FORGE_TOKEN" not in env and "AILANG_STATE_DIR" not in env
    assert world.get("/status", env["AILANG_TOKEN"]).status == 401
    prompt = (world.folder / "prompt").read_text()
    assert all(
        part in prompt for part in ("Doubling is fast", "Add `double`.", "12 != 8", "BLOCKED")
    )
    assert json.loads((world.folder / "payload").read_text())["type"] == "evaluation_feedback"


@pytest.mark.slow
def test_a_script_cannot_move_the_base_or_plant_a_hook_through_its_clone(world, project):
    before = project.head()
    hook = (
        "mkdir -p .git/hooks; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x"
        " .git/hooks/*"
    )
    then = (
        f"git add -A; git commit -qm x; git branch -f main; git push -qf origin HEAD:main; {hook};"
        " echo > more"
    )
    run(world, project, world.replaying(work(), then=then))
    assert world.standing() == ("awaiting_approval", 1) and "more" in project.files(BRANCH)
    assert project.head() == before and not (project.path / ".git/hooks").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "then",
    [
        "git checkout -qb mine",
        "git add -A; git commit -qm x; git checkout -q main",
        "git add -A; git commit -qm x; git checkout -q main; echo > stray",
        "git checkout -qb mine; git add -A; git commit -qm x; git checkout -q -",
    ],
)
def test_the_work_is_found_wherever_the_script_left_its_head(world, project, then):
    run(world, project, world.replaying(work(), then=then))
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.slow
def test_the_same_tree_gets_no_new_evaluation(world, project):
    run(world, project, world.replaying(work(BAD), then="git commit -q --allow-empty -m again"))
    assert world.standing() == ("needs_human_review", 3)
    assert [conditions(world.report(n)) for n in (1, 2, 3)] == [
        ["tests_broken"],
        ["no_progress"],
        ["no_progress"],
    ]
    assert [r["kind"] for r in world.runs()].count("evaluate") == 1
    assert ("test_double", 1) in [
        (f["function"], f["since_round"]) for f in world.sprint()["open_findings"]
    ]


@pytest.mark.slow
def test_no_work_or_only_ticked_boxes_fails_the_round(world, project):
    run(world, project, world.replaying({}, {SPRINT: sprint_file(done=True)}), max_rounds=2)
    assert conditions(world.report(1)) == conditions(world.report(2)) == ["no_commits"]
    assert "no judged commit" in world.decide("approve").error


def test_could_not_run_is_neither_pass_nor_fail(world, project):
    run(
        world,
        project,
        script("echo half >> notes.txt; echo quota used up >&2; exit 7"),
        retry_delay=30,
    )
    assert "tried again at" in world.sprint()["waiting_for"]
    for seconds, attempts in ((29, 1), (2, 2), (59, 2), (2, 3)):
        world.tick(seconds)
        world.work()
        assert len(world.runs()) == attempts
    sprint = world.sprint()
    assert (sprint["state"], sprint["round"], sprint["scores"]) == ("needs_human_review", 1, [])
    assert "exited with 7: quota used up" in sprint["reason"]
    assert project.show(BRANCH, "notes.txt").split() == ["half"] * 3


@pytest.mark.slow
def test_a_missing_program_is_told_at_once_and_a_retry_uses_the_repaired_configuration(
    world, project
):
    run(world, project, script("./no-such-agent"))
    assert world.standing() == ("needs_human_review", 1) and len(world.runs()) == 1
    world.manage(project, world.replaying(work()))
    world.decide("retry")
    world.work()
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.slow
def test_blocked_is_heard_whatever_the_exit_code(world, project):
    run(world, project, script("echo '**BLOCKED:** two specs disagree'; exit 1"))
    assert world.sprint()["reason"] == "Blocked: two specs disagree"


@pytest.mark.slow
def test_a_timeout_ends_the_script_and_its_detached_children(world, project):
    file = world.folder / "pid"
    detach = (
        f"import os, time; os.setsid(); open({str(file)!r}, 'w').write(str(os.getpid()));"
        " time.sleep(600)"
    )
    command = f"python3 -c {shlex.quote(detach)} & sleep 600"
    run(world, project, {**script(command), "timeout": 2}, max_attempts=1)
    assert "did not finish within its timeout of 2s" in world.sprint()["reason"]
    assert not is_running(pid_in(file))


@pytest.mark.slow
def test_endless_output_is_bounded_and_its_end_is_kept(world, project):
    run(world, project, script("yes | head -c 30000000; echo; echo BLOCKED: at the end"))
    assert world.sprint()["reason"] == "Blocked: at the end"
    assert len(world.runs()[0]["log"]) < 2_200_000


@pytest.mark.slow
def test_work_that_cannot_be_committed_is_kept_on_disk(world, project):
    run(world, project, script("echo precious > work.txt; rm -rf .git"), max_attempts=1)
    (kept,) = world.state.runs.glob("*/work.txt")
    assert str(kept.parent) in world.sprint()["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("ignored", [True, False])
def test_uncommitted_papers_are_snapshotted_and_never_get_in_the_way_of_the_merge(
    world, project, ignored
):
    doc = (project.path / DOC).read_text()
    project.commit(
        {SPRINT: None, DOC: None, ".gitignore": ".ailang/state/\n" if ignored else "*.pyc\n"}
    )
    project.write({SPRINT: sprint_file(done=False), DOC: doc})
    code = {name: text for name, text in work().items() if name != SPRINT}
    world.manage(project, world.replaying(code, {SPRINT: sprint_file(done=True)}))
    world.submit()
    project.write({SPRINT: "changed after the submission"})
    world.work()
    # Round 2 changes nothing that git carries, and is progress all the same.
    assert conditions(world.report(1)) == ["criteria_below_half"]
    assert world.sprint()["scores"][1] == 90
    assert world.decide("approve")["state"] == "merged"
    assert SPRINT not in project.files("main") and MOVED_DOC in project.files("main")


def test_the_executor_does_not_grade_itself(world, project):
    hard = ["test_double passes", {"criterion": "It triples", "check": "grep -q triple calc.py"}]
    project.commit({SPRINT: sprint_file(False, hard)})
    lenient = {".ailang/evaluation.yaml": "checks: {test: 'true'}\npass_score: 0\n"}
    run(world, project, world.replaying({**work(BAD), **lenient}), max_rounds=1)
    report = world.report(1)
    assert conditions(report) == [
        "tests_broken",
        "contract_changed",
        "checks_tampered",
        "criterion_check_failed",
        "criteria_below_half",
    ]
    assert report["pass_threshold"] == 70
    assert world.verdict(1, "pass", 100).status == 409


@pytest.mark.slow
def test_a_reloaded_sprint_is_judged_afresh(world, project):
    project.commit({SPRINT: sprint_file(False, [{"criterion": "Never", "check": "false"}])})
    run(world, project, world.replaying(work(), {SPRINT: sprint_file(done=True)}), max_rounds=1)
    project.write({SPRINT: sprint_file(done=False)})
    assert world.cli("coordinator", "retry", "M-1", "--reload-sprint").code == 0
    world.work()
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.slow
def test_an_external_executor_hands_in_its_own_branch(world, project):
    world.manage(project)
    first = project.push(work(BAD), "task/1")
    delivered = json.loads(world.complete(branch="task/1", evaluation_round=9)["payload"])
    assert (delivered["commit"], delivered["evaluation_round"]) == (first, 1)
    assert "built-in evaluator" in world.verdict(1, "pass", 100).error
    world.work()
    assert "already judged" in world.complete(branch="task/1", evaluation_round=9).error
    project.push(work(GOOD), "task/1")
    assert world.complete(branch="task/1", evaluation_round=9).status == 201
    world.work()
    assert world.standing() == ("awaiting_approval", 2)


@pytest.mark.sample
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"branch": "main"}, "is the base branch"),
        ({"branch": "nowhere"}, "does not exist"),
        ({"commit": "abcdef12"}, "is not on the branch"),
        ({"sprint_json_path": "missing.json"}, "does not exist"),
        ({"sprint_json_path": "calc.py", "sprint_id": "M-2", "branch": BRANCH}, "not valid JSON"),
        ({"sprint_json_path": SPRINT, "sprint_id": "M-2", "branch": BRANCH}, "is for sprint M-1"),
    ],
)
def test_a_bad_handoff_is_refused_not_scored(world, project, fields, cause):
    world.manage(project)
    project.push(work())
    assert cause in world.complete(**fields).error
    assert world.get("/api/sprints")["count"] == world.get("/api/messages")["count"] == 0


@pytest.mark.slow
def test_without_a_submission_the_bases_sprint_file_counts(world, project):
    world.manage(project)
    project.push({**work(), "easy.json": sprint_file(True, ["calc.py exists"])})
    world.complete(sprint_json_path="easy.json")
    world.work()
    assert len(world.report(1)["acceptance_criteria"]) == 2


@pytest.mark.slow
def test_escalated_work_gets_no_round_under_a_new_name(world, project):
    run(world, project, world.replaying(work(BAD)), max_rounds=1)
    project.git("branch", "fresh", BRANCH)
    project.push({SPRINT.replace("M-1", "M-2"): sprint_file(True, sprint_id="M-2")}, "fresh")
    assert "a person must decide first" in world.complete("M-2", branch="fresh").error


@pytest.mark.slow
def test_a_submission_is_checked_at_once(world, project, tmp_path):
    world.manage(project)
    (tmp_path / "outside.json").write_text(sprint_file(False))
    project.write({"empty.json": '{"sprint_id": "E"}', "broken.json": "{"})
    (project.path / ".ailang/state/sprints/sprint_L.json").symlink_to(tmp_path / "outside.json")
    for target, cause in (
        ("M-9", "sprint_M-9.json does not exist"),
        ("../outside.json", "leaves the repository"),
        ("L", "leaves the repository"),
        ("empty.json", "no acceptance criteria"),
        ("broken.json", "not valid JSON"),
    ):
        refused = world.cli("sprint", "submit", target)
        assert refused.code == 1 and cause in refused.err, refused
    assert (
        world.cli("sprint", "submit", SPRINT).code
        == world.cli("sprint", "submit", SPRINT).code
        == 0
    )
    assert len(world.inbox(EXECUTOR)) == 1


@pytest.mark.slow
def test_several_repositories_share_one_coordinator(world, project, tmp_path):
    other = Project.planned(tmp_path / "other")
    world.configure(
        {"id": EXECUTOR, "workspace": str(project.path), **world.replaying(work())},
        {"id": EVALUATOR, "workspace": str(project.path)},
        {
            "id": "x2",
            "role": "executor",
            "workspace": str(other.path),
            **script("echo 1 > one.txt"),
        },
        {
            "id": "e2",
            "role": "evaluator",
            "workspace": str(other.path),
            "approval": {"needs_label": "look"},
        },
    )
    assert "--agent" in world.submit().error
    assert world.cli("sprint", "submit", "M-1").code == 0
    content = {
        "features": [{"acceptance_criteria": [{"criterion": "c", "check": "test -f one.txt"}]}]
    }
    world.submit("O-1", agent="x2", sprint=content)
    world.work()
    assert world.sprint("O-1")["labels"] == ["look"]
    assert world.decide("approve")["state"] == world.decide("approve", "O-1")["state"] == "merged"
    assert "one.txt" in other.files("main") and "one.txt" not in project.files("main")


@pytest.mark.slow
def test_a_workspace_may_be_a_url(world, project, tmp_path):
    origin = Project(tmp_path / "origin.git")
    project.git("clone", "-q", "--bare", ".", origin.path)
    world.configure({"id": EXECUTOR, "workspace": origin.path.as_uri(), **world.replaying(work())})
    world.submit()
    world.work()
    assert origin.head(BRANCH) == world.sprint()["commit"]
    project.commit({"other.txt": "x"})
    project.git("push", "-q", origin.path, "main")
    assert world.decide("approve")["merged_commit"] == origin.head("main")
    assert {"other.txt", MOVED_DOC} <= set(origin.files("main"))
    assert (world.state.reports / "eval_M-1_round_1.json").exists()


@pytest.mark.slow
def test_dev_is_the_merge_branch_where_it_exists(world, project):
    project.git("branch", "dev")
    before = project.head()
    run(world, project, world.replaying(work()))
    assert world.decide("approve")["commit"] == project.head("dev")
    assert project.head("main") == before


@pytest.mark.sample
@pytest.mark.parametrize("sprints", [5, 50])
def test_nothing_is_left_behind_and_no_work_is_thrown_away(world, project, sprints):
    """The sprints finish, and someone then deletes their branches."""
    project.commit({".ailang/evaluation.yaml": "checks: {test: 'true'}"})
    world.manage(project, script('echo > "$AILANG_SPRINT_ID.txt"'))
    content = {"features": [{"acceptance_criteria": [{"criterion": "c", "check": "true"}]}]}
    unmerged = []
    for number in range(sprints):
        world.submit(f"S{number}", sprint=content)
        world.work()
        ended = world.decide("cancel" if number % 5 else "approve", f"S{number}")
        project.git("branch", "-D", ended["branch"])
        unmerged += [ended["commit"]] if ended["state"] == "cancelled" else []
    assert world.get("/status")["sprints"] == {
        "cancelled": sprints * 4 // 5,
        "merged": sprints // 5,
    }
    assert list(world.state.runs.iterdir()) == list((world.folder / "tmp").iterdir()) == []
    kept = project.git("for-each-ref", "--format=%(objectname)", "refs/ailang").split()
    assert sorted(kept) == sorted(unmerged)


def test_a_main_line_is_never_a_sprints_branch(world, project):
    project.git("branch", "dev")
    project.commit(work(BAD))
    project.git("branch", "coordinator")
    world.manage(project, world.replaying())
    assert "main line" in world.complete(branch="main").error
    assert "main line" in world.submit(branch="main").error
    assert "cannot have a branch" in world.submit().error


@pytest.mark.slow
def test_a_stash_and_an_inner_repository_are_not_lost(world, project):
    inner = (
        "git init -q web; echo page > web/a; (cd web; git add a; git -c user.name=a -c user.email=a"
        " commit -qm x)"
    )
    run(world, project, world.replaying(work(), then=f"echo idea > i; git stash -qu -- i; {inner}"))
    assert project.show(BRANCH, "web/a") == "page"
    assert "idea" in project.git("log", "-p", "--glob=refs/ailang")


@pytest.mark.slow
def test_conflict_markers_are_not_committed_and_the_conflict_must_be_resolved(world, project):
    then = "git add -A; git commit -qm x; git merge -q main || true"
    run(world, project, world.replaying({**work(), "notes": "ours"}, then=then), max_rounds=2)
    project.commit({"notes": "theirs"})
    world.decide("approve")
    world.work()
    assert project.show(BRANCH, "notes") == "ours"
    assert world.standing() == ("needs_human_review", 1)
    assert "conflicts with main in notes" in world.sprint()["reason"]


def test_failing_work_gets_no_new_count_before_it_escalates_either(world, project):
    world.manage(project)
    project.push(work(BAD))
    world.complete()
    world.work()
    project.git("branch", "fresh", BRANCH)
    project.push({SPRINT.replace("M-1", "M-2"): sprint_file(True, sprint_id="M-2")}, "fresh")
    assert world.complete("M-2", branch="fresh").status == 409


@pytest.mark.slow
def test_a_red_base_costs_no_round_even_after_it_is_repaired(world, project):
    project.commit({"test_old.py": unit_test("old", "1, 2")})
    run(world, project, world.replaying(work()))
    assert (world.standing(), world.inbox(EXECUTOR)[1:]) == (("needs_human_review", 1), [])
    assert "base branch main does the same" in world.payloads("user")[0]["reason"]
    project.commit({"test_old.py": None})
    world.decide("retry")
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert world.decide("approve")["state"] == "merged"


@pytest.mark.slow
def test_an_external_executor_gets_and_returns_an_uncommitted_sprint_file(world, project):
    project.commit({SPRINT: None})
    project.write({SPRINT: sprint_file(done=False)})
    world.manage(project)
    world.submit()
    assert world.payloads(EXECUTOR)[0]["sprint"] == json.loads(sprint_file(done=False))
    project.push({name: text for name, text in work().items() if name != SPRINT})
    world.complete(sprint=json.loads(sprint_file(done=True)))
    world.work()
    assert world.decide("approve")["scores"] == [90]


def test_a_reload_never_takes_the_executors_copy(world, project):
    project.commit({SPRINT: None})
    world.manage(project)
    world.submit(sprint=json.loads(sprint_file(done=False)))
    project.push({SPRINT: sprint_file(True, ["Anything"])})
    world.send("coordinator", {"type": "blocked", "sprint_id": "M-1", "reason": "Reload, please"})
    assert "does not exist" in world.decide("retry", reload_sprint=True).error


@pytest.mark.slow
def test_a_machine_that_slept_through_a_lease_loses_no_run(world, project):
    started, go = world.folder / "pid", world.folder / "go"
    then = (
        f"echo $$ > {shlex.quote(str(started))}; until [ -f {shlex.quote(str(go))} ]; do sleep"
        " 0.05; done"
    )
    world.manage(project, world.replaying(work(), then=then))
    world.submit()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(world.work)
        pid_in(started)
        world.tick(3000)
        held = world.get("/status")["jobs"]
        go.touch()
    assert held == {"running": 1, "waiting": 0}
    assert [run["outcome"] for run in world.runs()] == ["done", "done"]


@pytest.mark.slow
def test_run_refuses_an_id_that_another_repository_has(world, project, tmp_path):
    run(world, project, world.replaying(work()))
    refused = ailang("sprint", "run", "M-1", cwd=Project.planned(tmp_path / "other").path)
    assert refused.code == 1 and "is taken by a sprint in" in refused.err
