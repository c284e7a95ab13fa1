from prometheus_client.parser import text_string_to_metric_families

from coordinator.domain.spending import Usage
from coordinator.queue import job_queue
from coordinator.queue.job_table import JobFilter
from coordinator.service import views
from coordinator.store import pull_records, spending
from tests.support.world import EXECUTOR, script


def scrape(world):
    headers = {"Authorization": f"Bearer {world.state.admin_token()}"}
    status, body = world.transport("GET", "/metrics", headers, b"")
    assert status == 200
    return {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(body.decode())
        for sample in family.samples
    }


def test_only_a_person_reads_the_metrics(world):
    assert world.get("/metrics", token="").status == 401
    assert world.get("/metrics", token=world.token(EXECUTOR)).status == 403


def test_sprints_jobs_and_spend(world, project):
    world.manage(project, script("true"))
    world.submit()
    world.skip(100)
    now = scrape(world)
    assert (now["ailang_sprints implementing"], now["ailang_sprints merged"]) == (1, 0)
    assert (now["ailang_jobs waiting"], now["ailang_jobs running"]) == (1, 0)
    assert now["ailang_oldest_due_job_age_seconds"] >= 100
    with world.ctx.db.write() as tx:
        job_queue.claim(tx, JobFilter(), "worker", 60)
        spending.record(tx, spending.open_row(tx, "M-1", "run", EXECUTOR), Usage(cost_usd=1.5))
    now = scrape(world)
    assert (now["ailang_jobs waiting"], now["ailang_jobs running"]) == (0, 1)
    assert now["ailang_oldest_due_job_age_seconds"] == 0
    assert now["ailang_spend_today_usd"] == 1.5


def test_pull_requests_that_are_behind(world, project):
    world.complete()
    forge = {"type": "gitea", "url": "http://127.0.0.1:1", "repo": "a/b", "approvers": ["ann"]}
    world.manage(project, forge=forge)
    assert scrape(world)["ailang_pull_requests_behind"] == 0
    with world.ctx.db.write() as tx:
        pull_records.mark(tx, "M-1", *world.ctx.settings.forges)
    assert scrape(world)["ailang_pull_requests_behind"] == 1


def test_made_up_inboxes_share_one_series(world):
    for inbox in ("user", "one", "another"):
        world.send(inbox, "Hello")
    unread = {name: n for name, n in scrape(world).items() if "unread" in name and n}
    assert unread == {"ailang_unread_messages user": 1, "ailang_unread_messages (other)": 2}


def test_every_reply_is_counted_by_its_status(world, monkeypatch):
    monkeypatch.setattr(views, "status", lambda *_: 1 / 0)
    world.send("user", "a")
    world.send("user", "b")
    world.get("/nowhere")
    world.get("/status", token="wrong")
    world.get("/status")
    counts = {name[-3:]: n for name, n in scrape(world).items() if "requests_total" in name}
    assert counts == {"201": 2, "401": 1, "404": 1, "500": 1}
