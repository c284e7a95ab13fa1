"""`ailang sprint plan` and the commands around it, with script planners and no daemon."""

import json

import pytest

from tests.support.planning import ACCEPTANCE, CLAIM, HELD_OUT, PLANNER, draft, planner, sprint_json
from tests.support.project import GOOD, unit_test
from tests.support.world import script

SPRINT = ".ailang/state/sprints/sprint_M-1.json"


def plan(world, *words):
    return world.cli("sprint", "plan", *(words or ["Add double"]), "--id", "M-1")


def prompt(world, draft=1):
    return (world.folder / f"prompts/M-1-{draft}").read_text()


def test_a_sentence_becomes_a_plan_that_starts_only_when_it_is_submitted(world, project):
    world.manage(project, world.replaying({"calc.py": GOOD}, then=CLAIM), planner=planner(world))
    refs = project.git("for-each-ref")
    shown = plan(world)
    assert shown.code == 0, shown
    assert "1. double doubles" in shown.out and "No existing test may change" in shown.out
    assert f"Shown by test_double ({ACCEPTANCE}:7), and a held-out variant." in shown.out
    assert "> Add double" in prompt(world) and "`make test`" in prompt(world)
    world.work()
    assert project.git("for-each-ref") == refs and world.get("/api/sprints")["count"] == 0
    assert project.git("status", "--porcelain", "-uall") == f"?? {SPRINT}"
    assert world.cli("sprint", "check", "M-1").code == 0

    assert world.cli("sprint", "submit", "M-1").code == 0
    world.work()
    assert world.sprint()["proven"], world.report(1)
    assert world.report(1)["automated_checks"]["held_out_variants"] == "passed"
    assert world.decide("approve")["state"] == "merged"
    assert project.show("main", ACCEPTANCE) == draft()[ACCEPTANCE].strip()
    assert world.get("/api/plans/M-1")["state"] == "submitted"
    assert list(world.state.runs.glob("plan-*")) == []


def test_a_file_outside_the_repository_with_no_criteria_is_planned(world, project):
    world.manage(project, planner=planner(world))
    wish = world.folder / "my wish.md"
    wish.write_bytes("\ufeff# Doubling\r\n\r\nCafé owners want it.\r\n".encode())
    assert world.cli("sprint", "submit", wish).code == 1
    planned = world.cli("sprint", "plan", wish, "--json")
    assert planned.json["state"] == "ready"
    assert planned.json["request"] == "# Doubling\n\nCafé owners want it."
    missing = world.cli("sprint", "plan", "notes/wish.md")
    assert missing.code == 1 and "notes/wish.md does not exist" in missing.err


def test_submit_starts_it_at_once(world, project):
    world.manage(project, planner=planner(world))
    done = world.cli("sprint", "plan", "Add double to the calculator", "--submit", "--json")
    assert (done.json["plan_id"], done.json["state"]) == ("add-double-calculator", "submitted")
    [task] = world.payloads("sprint-executor")
    assert task["acceptance_tests"] == {ACCEPTANCE: draft()[ACCEPTANCE]}
    assert task["sprint"]["sprint_id"] == "add-double-calculator" and task["may_dispute"]


def test_a_question_is_answered_with_a_revision(world, project):
    ask = f"grep -q 'By two' {world.folder}/prompts/M-1-1 || echo 'BLOCKED: By how much?'"
    world.manage(project, planner=planner(world, then=f"{ask}; echo SPRINT_JSON_PATH: sprint.json"))
    asked = plan(world, "Scale it")
    assert asked.code == 1 and "needs an answer" in asked.out and "By how much?" in asked.out
    assert "needs an answer" in world.cli("sprint", "submit", "M-1").err
    assert world.cli("sprint", "plan", "--revise", "M-1").code == 1
    assert world.cli("sprint", "plan", "--revise", "M-1", "By two", "--by", "ada").code == 0
    assert "You asked: By how much?\n- ada said: By two" in prompt(world)


def test_a_revision_starts_from_the_plan_as_the_user_has_edited_it(world, project):
    world.manage(project, planner=planner(world))
    plan(world)
    file = project.path / SPRINT
    file.write_text(file.read_text().replace("Add double", "Add doubling, by hand"))
    keep = f"test -f {HELD_OUT}/{ACCEPTANCE} && sed -i 's/by hand/by both/' {SPRINT}"
    world.manage(project, planner={"id": PLANNER, **script(keep)})
    revised = world.cli("sprint", "plan", "--revise", "M-1", "Reword it", "--json").json
    assert revised["revision"] == 2 and revised["sprints"][0]["held_out_tests"] == 1
    assert json.loads(file.read_text())["description"] == "Add doubling, by both"
    assert world.post("/api/plans/M-1/submit", revision=1).status == 409


def test_an_edit_of_the_sprint_file_counts_and_a_deleted_one_is_not_needed(world, project):
    world.manage(project, planner=planner(world))
    plan(world)
    file = project.path / SPRINT
    file.write_text(file.read_text().replace("double doubles", "double is exact"))
    world.cli("sprint", "submit", "M-1")
    world.cli("sprint", "plan", "Again", "--id", "M-2")
    (project.path / SPRINT.replace("M-1", "M-2")).unlink()
    world.cli("sprint", "submit", "M-2")
    first, second = (json.dumps(task["sprint"]) for task in world.payloads("sprint-executor"))
    assert "double is exact" in first and "double doubles" in second


def test_discarding_frees_the_id_and_takes_the_files_away(world, project):
    world.manage(project, planner=planner(world))
    plan(world)
    assert "taken by the plan M-1" in plan(world, "Another").err
    assert "M-1" in world.cli("sprint", "plans").out
    assert world.cli("sprint", "discard", "M-1").code == 0
    assert project.git("status", "--porcelain", "-uall") == ""
    assert world.cli("sprint", "plans").out == "No plan is waiting.\n"
    assert plan(world, "Another").code == 0


def test_a_large_request_becomes_dependent_sprints(world, project):
    triple = {"criterion": "triple triples", "acceptance_tests": ["test_triple"]}
    files = {
        "second.json": sprint_json(triple, sprint_id="M-1-b", depends_on=["M-1-a"]),
        "sprint.json": sprint_json(sprint_id="M-1-a"),
        "test_triple.py": unit_test("triple", "calc.triple(2), 6"),
    }
    markers = "echo SPRINT_JSON_PATH: second.json; echo SPRINT_JSON_PATH: sprint.json"
    code = (
        "case $AILANG_SPRINT_ID in *a) n=2 f=double;; *) n=3 f=triple;; esac; "
        "printf '\\n\\ndef %s(x):\\n    return %s * x\\n' $f $n >> calc.py"
    )
    agent = planner(world, draft(files), then=markers)
    world.manage(project, script(f"{code}; {CLAIM}"), planner=agent, stack=True)
    assert "== M-1-b (after M-1-a)" in plan(world).out
    assert "M-1-a, M-1-b" in world.submit().error
    assert world.cli("sprint", "submit", "M-1").code == 0
    world.work()
    assert world.sprint("M-1-a")["proven"] and world.sprint("M-1-b")["proven"]
    assert "test_triple.py" not in project.files("coordinator/M-1-a")
    assert world.cli("coordinator", "approve", "--proven").code == 0
    assert {ACCEPTANCE, "test_triple.py"} <= set(project.files("main"))


def test_a_design_doc_travels_with_the_plan(world, project):
    doc = {"docs/doubling.md": "# Doubling\n\n**Status**: Planned\n"}
    markers = (
        "echo '**SPRINT_JSON_PATH**: `'$PWD'/sprint.json`'; echo DESIGN_DOC_PATH: docs/doubling.md"
    )
    world.manage(project, planner=planner(world, draft(doc), then=markers))
    assert plan(world, "Add double", "--submit").code == 0
    assert world.payloads("sprint-executor")[0]["design_doc_text"] == doc["docs/doubling.md"]


@pytest.mark.parametrize(
    "agent, code, said",
    [
        (None, 1, "No planner is set up"),
        ({"id": PLANNER}, 1, "Give sprint-planner a `provider`"),
        ({"id": "p", "role": "planner", "provider": "cloude"}, 1, "Did you mean 'claude'?"),
        (
            {"id": PLANNER, **script("echo Out of credit; exit 7")},
            3,
            "exited with 7: Out of credit",
        ),
    ],
)
def test_a_planner_that_cannot_work_is_named(world, project, agent, code, said):
    world.manage(project, planner=agent)
    refused = plan(world)
    assert refused.code == code and said in refused.out + refused.err


def test_a_used_up_budget_starts_no_planner(world, project):
    world.manage(project, planner=planner(world), budget={"day_usd": 0})
    refused = plan(world)
    assert refused.code == 3 and "`day_usd` is used up" in refused.out
    assert not (world.folder / "prompts/M-1-1").exists()
    world.manage(project, planner=planner(world))
    assert world.cli("sprint", "plan", "--revise", "M-1", "--json").json["spend"]["runs"] == 1


def test_a_secret_that_a_request_coaxes_out_of_the_planner_is_never_shown(
    world, project, monkeypatch
):
    monkeypatch.setenv("MODEL_API_KEY", "k3y-of-the-planner")
    leak = f'echo "# $MODEL_API_KEY" >> {ACCEPTANCE}; echo SPRINT_JSON_PATH: sprint.json'
    world.manage(project, planner={**planner(world, then=leak), "env": ["MODEL_API_KEY"]})
    refused = plan(world)
    assert refused.code == 3 and f"a secret of the coordinator's into {ACCEPTANCE}" in refused.out
    assert "k3y-of" not in json.dumps(world.get("/api/plans/M-1/tests").json)


def test_only_a_person_reaches_plans_and_no_handoff_starts_one(world, project):
    world.manage(project, planner=planner(world))
    plan(world)
    token = world.token("sprint-executor")
    for path in ("", "/M-1", "/M-1/tests", "/M-1/log"):
        assert world.get(f"/api/plans{path}", token).status == 403
    for path in ("", "/M-1/revise", "/M-1/submit", "/M-1/discard"):
        assert world.post(f"/api/plans{path}", token, request="More").status == 403
    project.push({"calc.py": GOOD})
    assert "has not submitted it" in world.complete(token=token).error
