"""Asking for a plan, reviewing it and starting it, in the pages."""

import re

import pytest

from tests.support.planning import draft, planner, sprint_json
from tests.web.site import form, part

ASKS_FIRST = (
    "grep -q 'Whole numbers' {}/prompts/* && echo SPRINT_JSON_PATH: sprint.json"
    " || echo 'BLOCKED: Floats too?'"
)


def ask(client, request):
    token = re.search(r'"form_token" value="(\w+)"', client.get("/plans").text)[1]
    return client.post("/plans", data={"form_token": token, "request": request})


@pytest.mark.slow
def test_a_plan_is_answered_reviewed_revised_and_started(world, project, serve):
    files = draft({"sprint.json": sprint_json(open_questions=["Is zero allowed?"])})
    then = ASKS_FIRST.format(world.folder)
    world.manage(project, world.replaying(), planner=planner(world, files, then=then))
    client = serve().signed_in()
    page = ask(client, "Add double").headers["location"].partition("?")[0]
    assert "It waits for the planner" in part(client.get(page).text, "plan-status")
    world.work()
    assert "Floats too?" in part(client.get("/").text, "plans")
    assert ">Answer</button>" in client.get(page).text
    client.post(page, data=form(client, "revise", page, feedback="Whole numbers."))
    world.work()
    text = client.get(page).text
    for words in ("Is zero allowed?", "double doubles", "calc.double(4), 8", "held-out variant"):
        assert words in part(text, "lead")
    assert "calc.double(617), 1234" in part(text, "files")

    stale = [form(client, name, page) for name in ("start", "discard")]
    stale += [form(client, "revise", page, feedback="My words.")]
    unsent = client.post(page, data=stale[0] | {"feedback": "But wait."})
    assert unsent.status_code == 400 and "But wait." in part(unsent.text, "feedback")
    client.post(page, data=form(client, "revise", page, feedback="Shorter."))
    world.work()
    replies = [client.post(page, data=fields) for fields in stale]
    assert [reply.status_code for reply in replies] == [409] * 3
    assert "My words." in part(replies[-1].text, "feedback")

    started = client.post(page, data=form(client, "start", page), follow_redirects=True)
    assert "add-double Implementing" in part(started.text, "status")
    assert world.get("/api/sprints/add-double/history")["events"][0]["by"] == "reviewer"


def test_a_refused_request_comes_back_and_a_plan_is_discarded(world, project, serve):
    world.manage(project, planner=planner(world))
    client = serve().signed_in()
    refused = ask(client, "#12")
    assert "no forge" in part(refused.text, "refusal") and part(refused.text, "request") == "#12"
    page = ask(client, "Add <b>double</b>").headers["location"].partition("?")[0]
    assert "<b>" not in client.get(page).text + client.get("/").text
    client.post(page, data=form(client, "discard", page))
    assert "was discarded" in client.get(page).text and not world.get("/api/plans")["plans"]
    assert client.get("/plans/none").status_code == 404


@pytest.mark.slow
def test_a_form_does_not_act_on_a_later_plan_of_the_same_id(world, project, serve):
    world.manage(project, planner=planner(world))
    client = serve().signed_in()

    def planned():
        page = ask(client, "Add double").headers["location"].partition("?")[0]
        world.work()
        return page, re.search(r'data-pin="([^"]+)"', client.get(page).text)[1]

    page, pin = planned()
    stale = [form(client, name, page) for name in ("start", "discard")]
    stale += [form(client, "revise", page, feedback="My words.")]
    client.post(page, data=stale[1])
    world.skip(60)
    same_page, later_pin = planned()
    replies = [client.post(page, data=fields) for fields in stale]
    assert [reply.status_code for reply in replies] == [409] * 3
    assert "My words." in part(replies[-1].text, "feedback")
    assert same_page == page and later_pin != pin
    assert world.get(f"/api{page}")["state"] == "ready"


def test_without_a_planner_the_page_says_how_work_starts(serve):
    assert "No planner is set up" in serve().signed_in().get("/plans").text
