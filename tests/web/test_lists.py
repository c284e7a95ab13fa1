"""The front page, approving several, the merge queue and the search."""

import html
import re
from datetime import UTC, datetime

import pytest
from sqlalchemy import event, insert, select

from coordinator.domain.sprint import Sprint, WaitingGroup
from coordinator.store.tables import sprints
from tests.support.night import Night
from tests.support.project import Project, sprint_file
from tests.support.world import EVALUATOR, EXECUTOR
from tests.web.site import PAGE, form, listed, managed, part, relayed


def ticked(client, page="/"):
    """What the list's form would send with every box ticked."""
    text = client.get(page).text
    boxes = re.findall(r'type="checkbox" name="sprint" value="([^"]*)"', text)
    return {"form_token": re.search(r'"form_token" value="(\w+)"', text)[1], "sprint": boxes}


def found(client, **query):
    return sorted(listed(client.get("/search", params=query).raise_for_status().text))


def test_the_evidence_comes_first_in_the_words_of_the_digest(world, project, serve):
    client = managed(world, project, serve, then="echo 'I added double.'").signed_in()
    evidence, digest = world.sprint()["evidence"], world.cli("coordinator", "digest").out
    front, page = client.get("/").text, client.get(PAGE).text
    assert "Needs a look" in part(front, "look") and "Needs a look" in part(page, "heading")
    for words in (evidence["verdict"], "Only claimed", "Doubling is fast", evidence["size"]):
        assert words in " ".join(digest.split())
        for shown in (part(front, "look"), part(page, "attention")):
            assert shown.index(words) < shown.index("Score") > shown.index("I added double.")


def test_a_daemon_with_no_job_slots_says_so_unless_it_only_relays(world, project, serve):
    assert 'id="idle"' not in serve().signed_in().get("/").text
    world.manage(project, world.replaying())
    idle, working = serve().signed_in(), serve(job_slots=1).signed_in()
    world.submit()
    world.skip(61)
    for path in ("/", PAGE, "/queue", "/plans"):
        assert "Nothing is doing the work" in part(idle.get(path).text, "idle")
        assert 'id="idle"' not in working.get(path).text


def test_each_of_several_is_approved_only_for_the_commit_that_was_shown(world, serve):
    client = serve().signed_in()
    for name in "ABC":
        relayed(world, sprint_id=name, commit="a" * 40)
    fields = ticked(client)
    world.decide("reject", "B", feedback="Again.")
    relayed(world, sprint_id="B", round=2, commit="b" * 40)
    relayed(world, sprint_id="D")
    reply = client.post("/approve", data=fields)
    assert reply.status_code == 409 and "2 sprints approved, 1 refused" in reply.text
    assert "moved on" in part(reply.text, "approvals")
    waiting = "awaiting_approval"
    assert [world.standing(n)[0] for n in "ABCD"] == ["approved", waiting, "approved", waiting]
    for bad in ([], ["B"], ["B x"]):
        assert client.post("/approve", data=fields | {"sprint": bad}).status_code == 400
    assert client.post("/approve", data=ticked(client)).status_code == 200
    assert world.sprint("D")["approval"]["by"] == "reviewer"


def test_the_front_page_costs_the_same_with_500_waiting_as_with_50(world, serve, monkeypatch):
    client = serve().signed_in()
    relayed(world)
    groups, statements, loaded, load = list(WaitingGroup), [], [], Sprint.model_validate
    event.listen(world.ctx.db.backend.engine, "before_execute", lambda *_: statements.append(1))
    monkeypatch.setattr(Sprint, "model_validate", lambda data: loaded.append(1) or load(data))

    def cost_with(numbers):
        with world.ctx.db.write() as tx:
            row = dict(tx.db.execute(select(sprints).limit(1)).mappings().one())
            copies = [
                row
                | {"sprint_id": f"S-{n}", "waiting_group": groups[n % 3]}
                | {"data": row["data"] | {"sprint_id": f"S-{n}"}}
                for n in numbers
            ]
            tx.db.execute(insert(sprints), copies)
        statements.clear()
        loaded.clear()
        return len(listed(client.get("/").text)), len(statements), len(loaded)

    few = cost_with(range(49))
    assert few == cost_with(range(49, 499)) and few[0] == few[2] == 24
    assert "500 sprints need you" in client.get("/").text
    pages = [client.get(f"/waiting/proven?page={page}").text for page in range(4)]
    assert sorted(n for page in pages for n in listed(page)) == sorted(
        f"S-{n}" for n in range(0, 499, 3)
    )
    assert client.get("/waiting/other").status_code == 404


@pytest.mark.slow
def test_the_merge_queue_is_in_order_and_a_stack_follows_its_parents(world, tmp_path, serve):
    night = Night(tmp_path)
    world.manage(night.project, night.executor, stack=True)
    client = serve().signed_in()
    for name in (*night.plan_chain(2), night.plan("alone")):
        world.submit(name)
    assert "link2 Waits for link1" in part(client.get("/queue").text, "stacks")
    world.work()
    for name in ("link2", "alone"):
        client.post(f"/sprints/{name}", data=form(client, "approve", f"/sprints/{name}"))
    page = client.get("/queue").text
    assert listed(page) == ["alone", "link2"] and "shop, into main" in part(page, "queues")
    stacks = part(page, "stacks")
    assert "link2 Stacked on link1" in stacks and "alone" not in stacks
    client.post("/approve", data=ticked(client))
    world.work()
    page = client.get("/queue").text
    assert "No approved sprint waits" in page and "No open sprint builds" in page


def test_a_sprint_is_found_by_words_state_repository_and_date(world, project, tmp_path, serve):
    other = Project.planned(tmp_path / "billing")
    world.configure(
        {"id": EXECUTOR, "workspace": str(project.path)},
        {"id": "second", "role": "executor", "workspace": str(other.path)},
        {"id": EVALUATOR},
    )
    client = serve().signed_in()

    def submit(name, agent, task):
        text = sprint_file(False, sprint_id=name, description=task, design_doc=None)
        assert world.submit(name, agent=agent, sprint=text).status < 300
        return datetime.fromtimestamp(world.ctx.db.clock(), UTC).date().isoformat()

    first_day = submit("A", EXECUTOR, "Größe der ÜBERSICHT, 100% done")
    world.skip(3 * 86400)
    submit("B", "second", "Исправить ОШИБКУ в кэше")
    last_day = submit("C", "second", "Cache the 請求書 at the café")
    for words, expected in (
        ("GRÖSSE übersicht", ["A"]),
        ("ошибку", ["B"]),
        ("請求 CAFE", ["C"]),
        ("%", ["A"]),
        ("cache ошибку", []),
        ("c_che", []),
        ("\0", []),
        ("doubling IS fast", ["A", "B", "C"]),
    ):
        assert found(client, words=words) == expected, words
    assert found(client, repository=str(other.path)) == ["B", "C"]
    assert "billing" in part(client.get("/search").text, "sprint-B")
    assert found(client, to=first_day) == ["A"]
    assert found(client, **{"from": last_day, "to": last_day}) == ["B", "C"]
    client.post("/sprints/C", data=form(client, "stop", "/sprints/C"))
    assert found(client, state="finished") == ["C"] and found(client, state="running") == ["A", "B"]
    for bad in ({"state": "x"}, {"from": "today"}, {"from": last_day, "to": first_day}):
        reply = client.get("/search", params=bad | {"words": "kept"})
        assert reply.status_code == 400 and 'value="kept"' in reply.text


def test_the_search_follows_a_change_and_keeps_its_words_across_pages(world, serve, monkeypatch):
    monkeypatch.setattr("coordinator.service.search.RESULTS_PER_PAGE", 2)
    client = serve().signed_in()
    for name in "ABCD":
        relayed(world, sprint_id=name)
    assert found(client, words="r&d") == []
    for name in "ABC":
        world.decide("reject", name, feedback="Ask R&D.")
    first = client.get("/search", params={"words": "r&d"}).text
    second = client.get(html.unescape(re.search(r'href="([^"]*)">Next<', first)[1])).text
    assert listed(first) + listed(second) == ["C", "B", "A"]
