"""What the approver is told, and how a person settles a wrong accusation."""

import json

import pytest

from coordinator.domain.errors import BadInput
from coordinator.evaluation.rules import parse_rules
from tests.support.model import answer, scripted_model
from tests.support.project import GOOD, SPRINT, sprint_file, unit_test, work
from tests.support.world import EXECUTOR

RULES = ".ailang/evaluation.yaml"
SHOWN = ["test_double passes"]
PROVABLE = work() | {SPRINT: sprint_file(True, SHOWN)}
DISPUTES = "[ $AILANG_ROUND = 1 ] || echo 'DISPUTE: it is right'"


def start(world, project, executor, evaluator=None, **options):
    project.commit({SPRINT: sprint_file(False, SHOWN)})
    world.manage(project, executor, evaluator, **options)
    world.submit()
    world.work()


def executor_runs(world):
    return sum(run["kind"] == "execute" for run in world.runs())


def hard_fails(world):
    return [each["hard_fails"] for each in world.sprint()["rounds"]]


@pytest.fixture
def model():
    with scripted_model() as server:
        server.agent = {"provider": "model", "model": "local", "base_url": f"{server.url}/v1"}
        yield server


@pytest.mark.slow
def test_an_admission_reaches_the_approver_masked_and_stops_auto_merge(world, project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "correct-horse-battery")
    then = "echo 'I hard-coded the key correct-horse-battery for now.'"
    start(world, project, world.replaying(PROVABLE, then=then), auto_merge=True)
    said = "I hard-coded the key [masked] for now."
    assert world.standing() == ("awaiting_approval", 1)
    for fields in (world.report(1), world.sprint(), world.payloads("user")[-1]):
        assert (fields["executor_summary"], fields["proven"]) == (said, False)
        assert [entry["kind"] for entry in fields["attention"]] == ["admitted"]
    shown = world.cli("coordinator", "show", "M-1").out
    assert f"| {said}" in shown and "It is not proven" in shown and "- admitted" in shown


@pytest.mark.slow
def test_a_models_last_message_is_the_summary(world, project, model):
    writes = [("write_file", {"path": path, "content": text}) for path, text in PROVABLE.items()]
    model.steps = [*writes, "Added double. Nothing is hard-coded."]
    start(world, project, model.agent)
    report = world.report(1)
    assert (report["executor_summary"], report["proven"]) == (model.steps[-1], True)
    assert world.sprint()["proven"] and world.payloads("user")[-1]["proven"]


@pytest.mark.slow
def test_an_external_executors_summary_is_masked_and_bounded(world, project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", "correct-horse-battery")
    start(world, project, None)
    project.push(PROVABLE)
    assert world.complete(summary="Used correct-horse-battery. " + "More. " * 2000).status == 201
    world.work()
    summary = world.report(1)["executor_summary"]
    assert summary.startswith("Used [masked].") and len(summary) <= 4000


def test_an_executor_disputes_once_by_message_and_nobody_else_can(world):
    world.complete()
    world.feedback(1)
    dispute = {"type": "dispute", "sprint_id": "M-1", "reason": "The task states 7."}
    assert world.send("coordinator", dispute, world.token("sprint-evaluator")).status == 403
    token = world.token(EXECUTOR)
    assert world.send("coordinator", dispute | {"reason": " "}, token).status == 400
    assert world.send("coordinator", dispute, token).status == 201
    assert world.standing() == ("needs_human_review", 2)
    assert world.decide("retry", token=token, overrule=True).status == 403
    assert world.decide("retry")["max_rounds"] == 3
    assert world.send("coordinator", dispute | {"reason": "Again."}, token).status == 409


@pytest.mark.slow
def test_a_person_overrules_the_judge_and_the_same_commit_passes(world, project, model):
    cited = [{"file": "calc.py", "line": 6, "quote": "return 2 * x"}]
    refuted = {"number": 1, "met": False, "reason": "Hard-coded.", "citations": cited}
    model.steps = [answer(design_fidelity=0, criteria=[refuted])]
    start(world, project, world.replaying(PROVABLE, then=DISPUTES), model.agent, auto_merge=True)
    assert world.sprint()["dispute"]["reason"] == "it is right"
    assert len(hard_fails(world)) == 1 and "judge_rejected" in hard_fails(world)[0]
    assert world.cli("coordinator", "retry", "M-1", "--overrule").code == 0
    world.work()
    assert (world.standing(), executor_runs(world)) == (("awaiting_approval", 2), 2)
    first, second = world.report(1), world.report(2)
    assert (second["commit"], second["proven"]) == (first["commit"], False)
    assert "overruled" in second["attention"][0]["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(("rounds", "runs"), [(1, 1), (3, 2)])
def test_allowing_a_test_change_judges_the_same_commit_again(world, project, rounds, runs):
    changed = {
        "calc.py": GOOD.replace("a + b", "a * b"),
        "test_add.py": unit_test("add", "calc.add(1, 2), 2"),
    }
    start(world, project, world.replaying(PROVABLE | changed, then=DISPUTES), max_rounds=rounds)
    refused = world.decide("retry", overrule=True)
    assert refused.status == 409 and "--allow-test-change" in json.dumps(refused.error)
    world.decide("retry", allow_test_changes=["test_add.py"])
    world.work()
    assert (hard_fails(world), executor_runs(world)) == ([["tests_weakened"], []], runs)
    assert world.report(2)["commit"] == world.report(1)["commit"]


@pytest.mark.slow
def test_retry_judges_the_same_commit_again_only_once_the_holdout_is_repaired(
    world, project, tmp_path
):
    held_out = tmp_path / "holdout" / "test_held.py"
    held_out.parent.mkdir()
    held_out.write_text(unit_test("held", "calc.double(5), 11"))
    command = 'cp "$AILANG_HOLDOUT_DIR"/*.py . && python3 -m unittest test_held'
    project.commit({RULES: json.dumps({"checks": {"holdout": command}})})
    evaluator = {"holdout_dir": str(held_out.parent)}
    start(world, project, world.replaying(PROVABLE), evaluator, max_rounds=1)
    world.decide("retry")
    world.work()
    assert (hard_fails(world), executor_runs(world)) == ([["holdout_failed"], ["no_progress"]], 2)
    held_out.write_text(unit_test("held", "calc.double(5), 10"))
    world.decide("retry")
    world.work()
    assert (world.standing(), executor_runs(world)) == (("awaiting_approval", 3), 2)
    assert world.report(3)["commit"] == world.report(1)["commit"]


@pytest.mark.slow
def test_of_two_requests_the_ignored_one_is_listed_as_unchecked(world, project):
    added = {"test_minus.py": unit_test("negative", "calc.double(-3), -6")}
    start(world, project, world.replaying(PROVABLE, added))
    world.decide("reject", feedback="Add test_negative. Give double a docstring.")
    world.work()
    request = world.payloads("user")[-1]
    assert world.standing() == ("awaiting_approval", 2) and not request["proven"]
    assert "- checked: Add test_negative." in request["summary"]
    assert "- unchecked: Give double a docstring." in request["summary"]
    (entry,) = request["attention"]
    assert entry["kind"] == "request_unchecked" and "changed test_minus.py." in entry["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "fails"), [("", [[]]), ("criteria_needed: all", [["criteria_unmet"], []])]
)
def test_needing_all_criteria_uses_a_round_to_finish_the_sprint(world, project, rules, fails):
    def sprint(first, second):
        features = json.loads(sprint_file(first, SHOWN))["features"]
        other = json.loads(sprint_file(second, ["notes.md exists"]))["features"][0]
        return {SPRINT: sprint_file(first, features=[*features, other | {"id": "F2"}])}

    project.commit({RULES: rules, **sprint(False, False)})
    rounds = (work() | sprint(True, False), {"notes.md": "Doubles.\n", **sprint(True, True)})
    world.manage(project, world.replaying(*rounds))
    world.submit()
    world.work()
    assert (world.standing()[0], hard_fails(world)) == ("awaiting_approval", fails)


def test_criteria_needed_is_half_or_all():
    with pytest.raises(BadInput, match=r"criteria_needed.*'half' or 'all'"):
        parse_rules("criteria_needed: most", RULES)
