"""What a lead decides on a sprint's page, and what becomes of the text that they type."""

import json
import re

import pytest

from coordinator.service.sign_in import LIFETIME
from tests.planning.test_acceptance_tests import DISPUTE, WRONG
from tests.support.planning import ACCEPTANCE, CLAIM, HELD_OUT, draft, planner
from tests.support.project import BAD, GOOD, unit_test, work
from tests.support.world import EXECUTOR
from tests.web.site import PAGE, form, managed, part, relayed

CHANGED_TEST = work(GOOD.replace("a + b", "a - b")) | {
    "test_add.py": unit_test("add", "calc.add(1, 2), -1")
}
RESTORED_TEST = work() | {"test_add.py": unit_test("add", "calc.add(1, 2), 3")}


def told(world):
    """The issues in the executor's last assignment."""
    return [issue["issue"] for issue in world.payloads(EXECUTOR)[-1]["issues"]]


def next_of(client, page):
    return re.search(r'href="/sprints/([^"]+)"[^>]*>Next: ', client.get(page).text)[1]


def test_a_running_a_passed_and_an_escalated_sprint_are_cancelled(world, serve):
    world.configure({"id": EXECUTOR}, {"id": "sprint-evaluator"}, max_rounds=1)
    client = serve().signed_in()
    world.complete("running")
    relayed(world, sprint_id="passed")
    relayed(world, "fail", 40, sprint_id="escalated")
    for name, decision in (("running", "stop"), ("passed", "cancel"), ("escalated", "cancel")):
        page = f"/sprints/{name}"
        reply = client.post(page, data=form(client, decision, page), follow_redirects=True)
        assert "Cancelled by reviewer" in part(reply.text, "decided")
        assert world.standing(name)[0] == "cancelled" and "data-decision" not in reply.text


def test_a_passed_sprint_offers_no_bare_retry(world, serve):
    client = serve().signed_in()
    relayed(world)
    assert "Retry" not in part(client.get(PAGE).text, "decision")


def test_typed_text_is_sent_by_retry_recorded_by_cancel_and_stops_an_approval(world, serve):
    world.configure({"id": EXECUTOR}, {"id": "sprint-evaluator"}, max_rounds=1)
    client = serve().signed_in()
    relayed(world, "fail", 40)
    client.post(PAGE, data=form(client, "retry", feedback="Use the\r\ncache."))
    assert "Use the\ncache." in told(world)
    relayed(world, round=2)
    comment = {"comment-1-text": "Why?", "comment-1-file": "calc.py", "comment-1-line": "2"}
    assert client.post(PAGE, data=form(client, "approve") | comment).status_code == 400
    reply = client.post(PAGE, data=form(client, "approve", feedback="Not yet."))
    assert reply.status_code == 400 and "Not yet." in part(reply.text, "feedback")
    client.post(PAGE, data=form(client, "cancel", feedback="Nobody needs it."))
    assert "Nobody needs it." in part(client.get(PAGE).text, "history")


def test_text_comes_back_from_every_page_that_refuses_it(world, serve):
    client = serve().signed_in()
    relayed(world)
    comment = {"comment-1-text": "And <here>.", "comment-1-file": "a.py", "comment-1-line": "2"}
    fields = form(client, "reject", feedback="Too <slow>.") | comment
    wrong_token = client.post(PAGE, data=fields | {"form_token": "of another session"})
    world.decide("approve")
    decided = client.post(PAGE, data=fields)
    world.skip(LIFETIME + 1)
    expired = client.post(PAGE, data=fields)
    for reply, status in ((wrong_token, 403), (decided, 409), (expired, 401)):
        assert reply.status_code == status and "Too <slow>." in part(reply.text, "unsent-1")
        assert "And &lt;here&gt;.</textarea>" in reply.text


def test_a_copied_cookie_ends_at_sign_out(world, serve):
    site = serve()
    relayed(world)
    client, other = site.signed_in(), site.signed_in()
    copy = site.client(cookies=dict(client.cookies))
    fields = form(copy, "approve")
    client.post("/sign-out", data=fields)
    assert (copy.get("/").status_code, copy.post(PAGE, data=fields).status_code) == (401, 401)
    assert "data-signed-out" in copy.post("/sign-out", data=fields).text
    other.post("/sign-out", data=form(other, "approve"))
    assert copy.get("/").status_code == 401 and world.standing()[0] == "awaiting_approval"


def test_an_override_needs_its_box(world, serve):
    world.configure({"id": EXECUTOR}, {"id": "sprint-evaluator"}, max_rounds=1)
    client = serve().signed_in()
    relayed(world, "fail", 40)
    assert client.post(PAGE, data=form(client, "override")).status_code == 400
    client.post(PAGE, data=form(client, "override", confirmed="on"))
    assert world.sprint()["approval"]["override"]


def test_next_goes_through_the_queue_and_keeps_its_place_after_a_decision(world, serve):
    world.configure({"id": EXECUTOR}, {"id": "sprint-evaluator"}, max_rounds=1)
    client = serve().signed_in()
    relayed(world, "fail", 40, sprint_id="D")
    for name in "ABC":
        relayed(world, sprint_id=name)
    assert [next_of(client, f"/sprints/{name}") for name in "ABCD"] == list("BCDA")
    reply = client.post("/sprints/B", data=form(client, "approve", "/sprints/B"))
    assert next_of(client, reply.headers["location"]) == "C"


def test_a_question_is_answered(world, project, serve):
    client = managed(world, project, serve, {}, then="echo 'BLOCKED: Which rounding?'").signed_in()
    page = client.get(PAGE).text
    assert "Which rounding?" in part(page, "verdict")
    assert ">Answer</button>" in page and "Reject" not in part(page, "decision")
    reply = client.post(PAGE, data=form(client, "reject", feedback="Up."), follow_redirects=True)
    assert "Answered by reviewer" in part(reply.text, "decided") and "Up." in told(world)


def test_tests_that_the_executor_only_asks_about_are_allowed(world, project, serve):
    client = managed(
        world, project, serve, {}, then="echo 'BLOCKED: May I edit tests?'"
    ).signed_in()
    assert re.search(r'<details id="options"[^>]* open>', client.get(PAGE).text)
    said = form(client, "reject", feedback="Yes.", allow_typed="test_add.py\r\n\r\n old/*.py ")
    history = part(client.post(PAGE, data=said, follow_redirects=True).text, "history")
    assert "Allowed changes to test_add.py. Allowed changes to old/*.py. Yes." in history
    assert "reviewer now allows changes to old/*.py." in told(world)


@pytest.mark.slow
def test_the_test_change_of_an_earlier_round_is_allowed_with_instructions(world, project, serve):
    client = managed(world, project, serve, CHANGED_TEST, RESTORED_TEST, CHANGED_TEST).signed_in()
    assert world.standing() == ("awaiting_approval", 2)
    offer = "Allow changes to test_add.py (refused in round 1)"
    assert offer in part(client.get(PAGE).text, "decision")
    client.post(PAGE, data=form(client, "reject", allow="test_add.py", feedback="As in round 1."))
    assert "As in round 1." in told(world)
    world.work()
    page = client.get(PAGE).text
    assert world.standing() == ("awaiting_approval", 3) and offer not in part(page, "decision")
    assert "by reviewer Allowed changes to /test_add.py. As in round 1." in part(page, "history")


@pytest.mark.slow
def test_a_finding_is_fixed_only_when_a_round_could_check_it(world, project, serve):
    rounds = (work(BAD), work("def double(x:\n"), work())
    client = managed(world, project, serve, *rounds, max_rounds=2).signed_in()
    findings = part(client.get(PAGE).text, "findings")
    assert "Found in round 1. No later round could check it." in findings
    assert "0 fixed" in findings and "Fixed" not in findings
    client.post(PAGE, data=form(client, "retry"))
    world.work()
    findings = part(client.get(PAGE).text, "findings")
    assert "Gone in round 3" in findings and "Gone in round 2" not in findings
    assert "No later round" not in findings


@pytest.mark.slow
def test_a_merge_that_fails_replaces_the_banner_with_its_reason(world, project, serve):
    client = managed(world, project, serve).signed_in()
    project.write({"calc.py": "# Not committed.\n"})
    landing = client.post(PAGE, data=form(client, "approve")).headers["location"]
    assert "Approved by reviewer" in part(client.get(landing).text, "decided")
    world.work()
    page = client.get(landing).text
    assert "calc.py" in part(page, "merge-problem") and 'id="decided"' not in page

    project.git("checkout", "calc.py")
    project.commit({"calc.py": "def add(a, b):\n    return a + b\n\n\nTWICE = 2\n"})
    client.post(PAGE, data=form(client, "retry"))
    world.work(1)
    page = client.get(landing).text
    assert "conflicts" in part(page, "merge-problem") and 'id="decided"' not in page


@pytest.mark.slow
def test_both_sides_of_a_dispute_are_shown_and_its_test_is_corrected(world, project, serve):
    project.commit({".ailang/state/sprints/sprint_M-1.json": None})
    executor = world.replaying({"calc.py": GOOD}, then=f"{DISPUTE}; {CLAIM}")
    world.manage(project, executor, planner=planner(world, draft(WRONG)))
    client = serve().signed_in()
    world.post("/api/plans", request="Add double", plan_id="P-1")
    world.work()
    world.post("/api/plans/P-1/submit")
    world.work()
    page = "/sprints/P-1"
    sides = part(client.get(page).text, "dispute")
    assert all(side in sides for side in ("2 * 4 is 8", "double doubles", "calc.double(4), 9"))
    held_out = draft()[f"{HELD_OUT}/{ACCEPTANCE}"]

    def corrected(test, variant=held_out):
        typed = {f"test:{ACCEPTANCE}": test, f"variant:{ACCEPTANCE}": variant}
        typed = {name: text.replace("\n", "\r\n") for name, text in typed.items()}
        return client.post(page, data=form(client, "retry", page) | typed)

    refused = corrected("def test_double(:\n")
    assert "syntax error" in part(refused.text, "refusal")
    assert part(refused.text, f"test:{ACCEPTANCE}") == "def test_double(:"
    assert "1234" in part(refused.text, f"variant:{ACCEPTANCE}")
    dropped = corrected("def test_double(:\n", variant="")
    assert part(dropped.text, f"variant:{ACCEPTANCE}") == ""
    assert corrected("").status_code == 400
    assert corrected(draft()[ACCEPTANCE]).status_code == 303
    world.work()
    sprint = world.sprint("P-1")
    assert (sprint["round"], sprint["proven"]) == (1, True), json.dumps(sprint["attention"])
    assert world.report(1, "P-1")["automated_checks"]["held_out_variants"] == "passed"
    assert project.show(sprint["commit"], ACCEPTANCE) == draft()[ACCEPTANCE].strip()
