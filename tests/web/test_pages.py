import html
import re
import tracemalloc

import pytest
from sqlalchemy import event, insert, select

from coordinator.store import sprints as stored_sprints
from coordinator.store.tables import sprints
from tests.support.model import answer, scripted_model
from tests.support.project import BAD, sprint_file, work
from tests.web.site import PAGE, form, managed, part, relayed


def test_each_decision_is_refused_once_the_sprint_has_moved_on(world, serve):
    client = serve().signed_in()
    # With no commit, only the step tells the two passes apart.
    relayed(world)
    stale = [form(client, name, feedback="Too slow.") for name in ("reject", "cancel")]
    stale += [stale[0] | {"decision": "retry"}, form(client, "approve")]
    world.decide("reject", feedback="Again.")
    relayed(world, round=2)
    for fields in stale:
        reply = client.post(PAGE, data=fields)
        assert reply.status_code == 409
        assert "moved on since you opened it" in reply.text
        assert ("Too slow.</textarea>" in reply.text) == ("feedback" in fields)
    assert world.standing() == ("awaiting_approval", 2)


def test_a_push_that_the_daemon_has_not_seen_yet_is_not_approved(world, project, serve):
    client = managed(world, project, serve).signed_in()
    fields, base = form(client, "approve"), project.head()
    pushed = project.push({"extra.py": "x = 1\n"})
    reply = client.post(PAGE, data=fields)
    assert (reply.status_code, pushed[:12] in reply.text) == (409, True)
    assert client.get(f"{PAGE}/diff?commit={fields['commit']}").status_code == 409
    world.work()
    assert project.head() == base


def test_bad_fields_decide_nothing(world, serve):
    client = serve().signed_in()
    relayed(world)
    for fields in (
        form(client, "reject", feedback=" \r\n"),
        form(client, "reject", feedback="No.", rounds="0"),
        form(client, "reject", feedback="No.", rounds="101"),
        form(client, "approve", step=""),
        form(client, "approve") | {"decision": "merge"},
    ):
        assert client.post(PAGE, data=fields).status_code == 400
    assert world.standing() == ("awaiting_approval", 1)


def test_work_that_was_never_judged_offers_no_approval(world, project, serve):
    client = managed(world, project, serve, {}, then="echo 'BLOCKED: Which rounding?'").signed_in()
    page = client.get(PAGE).text
    assert "Which rounding?" in page and 'value="approve"' not in page
    client.post(PAGE, data=form(client, "retry", rounds="5"))
    assert (world.standing()[0], world.sprint()["max_rounds"]) == ("implementing", 5)


def test_a_relayed_sprint_has_no_diff_no_log_and_an_unknown_cost(world, serve):
    client = serve().signed_in()
    relayed(world, "fail", 40, issues=["Off by one", "No docs"])
    relayed(world, "fail", 60, round=2, issues=["No docs"])
    page = client.get(PAGE).text
    for words in ("no copy of its code", "keep their own logs", "1 open, 1 fixed", "Since round 1"):
        assert words in page
    assert "<dd>unknown</dd>" in page
    front = client.get("/").text
    assert "Waiting for sprint-executor to claim" in front and "$" not in front


def test_a_sprint_that_waits_for_another_is_running_and_links_to_it(world, project, serve):
    world.manage(project)
    client = serve().signed_in()
    world.submit()
    later = sprint_file(False, sprint_id="M-2", depends_on=["M-1"], design_doc=None)
    assert world.submit("M-2", sprint=later)["state"] == "waiting"
    running = client.get("/").text.partition('id="running"')[2].partition('id="closed"')[0]
    assert "Waiting for the merge of M-1" in running
    page = client.get("/sprints/M-2").text
    assert f'<a href="{PAGE}">M-1</a>' in page and 'id="send-back"' not in page


@pytest.mark.slow
def test_all_of_a_huge_diff_and_log_is_within_reach_in_small_pages(world, project, serve):
    files = work(BAD) | {f"data/{number:03}.txt": f"file {number}\n" for number in range(160)}
    files["big.txt"] = "".join(f"line {number}\n" for number in range(5000))
    site = managed(world, project, serve, files, then="seq -f 'log %g' 50000", max_rounds=1)
    client, queue, read = site.signed_in(), [PAGE], {}
    while queue:
        if (path := queue.pop()) not in read:
            read[path] = client.get(path).raise_for_status().text
            # Without the file list, whose links lead to the same rows again.
            text = re.sub(r'(?s)<nav aria-label="Files">.*?</nav>', "", read[path])
            links = re.findall(r'href="([^"#]*(?:/diff\?|/logs/|\?page=)[^"#]*)', text)
            here = path.partition("?")[0]
            queue += [html.unescape(here * link.startswith("?") + link) for link in links]
    assert max(map(len, read.values())) < 400_000
    everything = "".join(read.values())
    assert len(set(re.findall(r"<td>line (\d+)<", everything))) == 5000
    assert len(set(re.findall(r"<td>file (\d+)<", everything))) == 160
    assert "\nlog 25000\n" in everything and "\nlog 50000\n" in read[PAGE]


@pytest.mark.slow
def test_the_first_page_does_no_more_work_with_ten_thousand_finished_sprints(world, serve):
    client = serve().signed_in()
    relayed(world)
    world.decide("approve")

    def cost_with(numbers):
        with world.ctx.db.write() as tx:
            row = dict(tx.db.execute(select(sprints).limit(1)).mappings().one(), state="merged")
            data = row["data"] | {"state": "merged"}
            copies = [
                row | {"sprint_id": f"S-{n}", "data": data | {"sprint_id": f"S-{n}"}}
                for n in numbers
            ]
            tx.db.execute(insert(sprints), copies)
        statements.clear()
        page = client.get("/").text
        return len(statements), page.count('class="row"')

    statements = []
    event.listen(world.ctx.db.backend.engine, "before_execute", lambda *_: statements.append(1))
    assert cost_with(range(20)) == cost_with(range(20, 10_000))
    # Unlike time, memory tells on a busy machine too whether every sprint was loaded.
    tracemalloc.start()
    reply = client.get("/")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "10,000 merged" in reply.text and peak < 5_000_000
    assert client.get("/", headers={"If-None-Match": reply.headers["etag"]}).status_code == 304


@pytest.mark.slow
def test_attention_and_the_executors_message_are_shown_as_text(world, project, serve):
    then = "echo 'I hard-coded <script>x()</script> there.'"
    page = managed(world, project, serve, then=then).signed_in().get(PAGE).text
    assert "It is not proven" in page and "<script>x()" not in page
    for section in ("attention", "executor-summary"):
        assert "<script>x()" in part(page, section)


@pytest.mark.slow
def test_a_disputed_finding_is_overruled_from_the_page(world, project, serve):
    with scripted_model() as model:
        rulings = [{"number": n, "met": False, "reason": "No."} for n in (1, 2)]
        model.steps = [answer(design_fidelity=0, criteria=rulings)]
        judge = {"provider": "model", "model": "local", "base_url": f"{model.url}/v1"}
        then = "[ $AILANG_ROUND = 1 ] || echo 'DISPUTE: it is general'"
        client = managed(world, project, serve, then=then, evaluator=judge).signed_in()
        page = client.get(PAGE).text
        assert "it is general" in page and "Overrule judge rejected" in page
        client.post(PAGE, data=form(client, "retry", rounds="1", overrule="on"))
        world.work()
    assert world.standing() == ("awaiting_approval", 2)


def test_what_changed_since_an_approval_hides_no_character(world, serve):
    client = serve().signed_in()
    relayed(world)
    with world.ctx.db.write() as tx:
        before = stored_sprints.get(tx, "M-1").sprint
        patch = "+allowed = False  # \u202e<b>"
        after = before.but(approved_before="a" * 40, changed_since_approval=patch)
        stored_sprints.save(tx, before, after)
    assert "+allowed = False # [U+202E]<b>" in part(client.get(PAGE).text, "decision")
