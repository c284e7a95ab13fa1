"""The rules of the job queue, on both back ends, and what Procrastinate does on PostgreSQL."""

from contextlib import contextmanager
from typing import get_args

import pytest
from sqlalchemy import event, text

from coordinator.domain.effects import JobKind
from coordinator.domain.sprint import State
from coordinator.jobs import recovery
from coordinator.jobs.run import Run
from coordinator.queue import job_queue, job_table
from coordinator.queue.job_table import JobFilter, Lane
from coordinator.queue.kinds import KINDS
from coordinator.store import runs, sprints
from tests.crash import plans
from tests.support.world import script

LEASE = 60
on_both_databases = pytest.mark.parametrize(
    "database",
    [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("sqlite", "postgres")],
)


class Queue:
    """Adds jobs for copies of one sprint, and claims them as a worker of another machine."""

    def __init__(self, world):
        self.world, self._claims = world, 0
        world.submit()
        with world.ctx.db.read() as tx:
            self._template = sprints.get(tx, "M-1").sprint

    def call(self, operation, *arguments, **options):
        with self.world.ctx.db.write() as tx:
            return operation(tx, *arguments, **options)

    def add(self, sprint_id, kind="execute", lane=(), delay=0, step=1, workspace="/here"):
        route = self._template.route.model_copy(update={"workspace": workspace})
        sprint = self._template.but(sprint_id=sprint_id, branch=sprint_id, step=step, route=route)
        with self.world.ctx.db.write() as tx:
            if not sprints.find(tx, sprint_id):
                sprints.save(tx, sprint.but(state=State.NEW, step=0), sprint)
                sprints.save_contract(tx, sprint_id, *sprints.contract(tx, "M-1"))
            job_queue.enqueue(tx, kind, sprint, delay, Lane(*lane))

    def claim(self, **only):
        self._claims += 1
        return self.call(job_queue.claim, JobFilter(**only), f"1:1:{self._claims}:far", LEASE)

    def claim_all(self, **only):
        return [job.sprint_id for job in iter(lambda: self.claim(**only), None)]

    def release_lost(self):
        job_queue.release_lost(self.world.ctx.db, LEASE)

    def sql(self, statement):
        with self.world.ctx.db.write() as tx:
            result = tx.db.execute(text(statement))
            return result.all() if result.returns_rows else None


@pytest.fixture
def queue(world, project):
    # Only a managed sprint has a contract. Its executor is external, so it adds no job itself.
    world.manage(project)
    return Queue(world)


def test_every_kind_has_one_row_and_a_priority_of_its_own():
    assert set(KINDS) == set(get_args(JobKind))
    assert len({spec.priority for spec in KINDS.values()}) == len(KINDS)


@on_both_databases
class TestOnBothDatabases:
    def test_what_is_nearest_to_done_goes_first_and_then_the_oldest(self, queue, database):
        order = ["restore_doc", "merge", "recheck", "evaluate", "ask_evaluator", "execute"]
        for kind in reversed(order):
            queue.add(kind, kind)
        queue.add("later")
        assert queue.claim_all() == [*order, "later"]

    def test_a_sprints_next_job_waits_until_the_last_has_stopped(self, queue, database):
        queue.add("A", "evaluate")
        running = queue.claim()
        queue.add("A", "merge", step=2)
        assert queue.claim() is queue.claim(sprint_ids=["A"]) is None
        queue.call(job_queue.finish, running)
        assert queue.claim().kind == "merge"

    def test_a_lane_admits_its_width_across_kinds_and_workspaces(self, queue, database):
        queue.add("A", "evaluate", ("agent a", 2))
        queue.add("B", "execute", ("agent a", 2), workspace="/there")
        queue.add("C", "execute", ("agent a", 2))
        queue.add("D", "execute", ("agent b", 1))
        first = queue.claim()
        assert queue.claim_all() == ["B", "D"] and queue.claim(sprint_ids=["C"]) is None
        queue.call(job_queue.finish, first)
        assert queue.claim_all() == ["C"]

    def test_a_merge_that_waits_delays_no_other_of_its_base(self, queue, world, database):
        for name in "ABC":
            queue.add(name, "merge", ("merge main", 1))
        waiting = queue.claim()
        assert queue.claim() is None
        queue.call(job_queue.release, waiting, counted=False, run_at=waiting.run_at + 600)
        chosen = queue.claim(sprint_ids=["C"])
        queue.call(job_queue.finish, chosen)
        other = queue.claim()
        queue.call(job_queue.finish, other)
        assert (chosen.sprint_id, other.sprint_id, queue.claim()) == ("C", "B", None)
        queue.call(job_queue.make_due, "A")
        assert queue.claim().starts == 1

    def test_a_job_starts_only_when_it_is_due_and_where_it_is_served(self, queue, world, database):
        queue.add("A", delay=600)
        assert queue.claim() is None
        world.skip(601)
        assert queue.claim(workspaces=["/there"]) is queue.claim(kinds=["merge"]) is None
        running = queue.claim(workspaces=["/here"])
        queue.call(job_queue.move, running, "/there", Lane())
        queue.call(job_queue.release, running, counted=False)
        assert queue.claim(workspaces=["/here"]) is None
        assert queue.claim_all(workspaces=["/there"]) == ["A"]

    def test_a_stalled_job_is_taken_over_and_its_first_worker_changes_nothing(
        self, queue, world, database
    ):
        queue.add("A")
        first = queue.claim()
        for _ in range(2):
            world.skip(LEASE * 0.75)
            job_queue.heartbeat(world.ctx.db, first, LEASE)
            queue.release_lost()
            assert queue.claim() is None
        world.skip(LEASE + 1)
        queue.release_lost()
        second = queue.claim()
        assert (second.id, second.starts) == (first.id, 2)
        run = Run.begin(world.ctx, second, None, None)

        recovery.close_abandoned_runs(world.ctx, first)
        assert Run.begin(world.ctx, first, None, None) is None
        queue.call(job_queue.release, first, counted=False)
        queue.call(job_queue.finish, first)
        assert queue.call(job_table.running) == [second]
        assert [each.id for each in queue.call(runs.unfinished)] == [run.shell.task_id]
        world.skip(LEASE + 1)
        job_queue.heartbeat(world.ctx.db, first, LEASE)
        queue.release_lost()
        assert queue.claim().starts == 3

    def test_a_lost_job_gives_way_to_its_sprints_next(self, queue, world, database):
        queue.add("A", "merge")
        queue.claim()
        queue.add("A", "execute", step=2)
        world.skip(LEASE + 1)
        queue.release_lost()
        assert queue.claim().step == 2 and len(queue.call(job_table.of_sprint, "A")) == 1

    def test_the_rows_that_are_read_do_not_grow_with_the_queue(self, queue, world, database):
        def rows_read():
            with counting_rows(world.ctx.db) as counted:
                job = queue.claim()
                world.get("/status")
                headers = {"Authorization": f"Bearer {world.state.admin_token()}"}
                assert world.transport("GET", "/metrics", headers, b"")[0] == 200
                queue.release_lost()
                recovery.close_abandoned_runs(world.ctx)
                job_queue.prepare(world.ctx.db)
                queue.call(job_table.next_start_time, JobFilter())
                queue.call(job_queue.finish, job)
            return sum(counted)

        for number in range(3):
            queue.add(f"A{number}", lane=("agent a", 2))
        few = rows_read()
        for number in range(60):
            queue.add(f"B{number}", lane=("agent a", 2))
        assert 0 < rows_read() == few
        assert world.get("/status")["jobs"] == {"running": 0, "waiting": 61}


@contextmanager
def counting_rows(db):
    """Yield a list that gets the number of rows of each query on the table `jobs`."""
    counted = []

    def count(connection, cursor, statement, parameters, *_):
        if statement.startswith("SELECT") and "FROM jobs" in statement:
            again = connection.connection.driver_connection.execute(statement, parameters)
            counted.append(len(again.fetchall()))

    event.listen(db.backend.engine, "before_cursor_execute", count)
    try:
        yield counted
    finally:
        event.remove(db.backend.engine, "before_cursor_execute", count)


@pytest.mark.postgres
def test_procrastinate_has_the_claim_the_lock_and_the_heartbeat(queue, world):
    queue.add("A")
    queue.sql("UPDATE procrastinate_jobs SET scheduled_at = now() + interval '1 hour'")
    assert queue.claim() is None
    queue.sql("UPDATE procrastinate_jobs SET scheduled_at = NULL")
    job = queue.claim()
    assert queue.sql("SELECT status, lock FROM procrastinate_jobs") == [("doing", "A")]
    queue.sql("UPDATE jobs SET leased_until = 0")
    queue.release_lost()
    assert queue.call(job_table.is_claimed, job)
    queue.sql("UPDATE procrastinate_workers SET last_heartbeat = now() - interval '1 hour'")
    queue.release_lost()
    queue.call(job_queue.finish, queue.claim())
    for name in ("jobs", "procrastinate_jobs", "procrastinate_workers", "procrastinate_events"):
        assert queue.sql(f"SELECT * FROM {name}") == []


@pytest.mark.postgres
def test_the_jobs_of_the_first_release_go_on_after_the_upgrade(world, tmp_path):
    """That release kept its leases in `jobs`, and gave Procrastinate only wake-ups."""
    world.manage(plans.create_project(tmp_path / "project"), script(plans.WORK))
    for name in ("S2-P", "S4-P"):
        world.submit(**plans.submission(name))
    with world.ctx.db.write() as tx:
        lease = {"holder": "1:1:released:far", "until": tx.now + LEASE}
        running = "SET holder = :holder, leased_until = :until, starts = 1 WHERE sprint_id = 'S2-P'"
        tx.db.execute(text(f"UPDATE jobs {running}"), lease)
        tx.db.exec_driver_sql(
            "DELETE FROM procrastinate_jobs; "
            "INSERT INTO procrastinate_jobs (queue_name, task_name, status) "
            "VALUES ('work-0', 'start_job', 'doing'), ('work-0', 'start_job', 'todo')"
        )
    world.close()
    assert world.get("/status")["jobs"] == {"running": 1, "waiting": 1}
    world.tick()
    world.work()
    assert world.standing("S2-P") == ("implementing", 1)
    assert world.standing("S4-P") == ("awaiting_approval", 1)
    world.tick(LEASE + 1)
    world.work()
    assert world.standing("S2-P") == ("awaiting_approval", 1)
    with world.ctx.db.read() as tx:
        assert tx.db.scalar(text("SELECT count(*) FROM procrastinate_jobs")) == 0


@pytest.mark.postgres
class TestWhileTheFirstReleaseStillRuns:
    """Its workers change `jobs` alone, also after a newer process has made the entries."""

    CLAIM = "UPDATE jobs SET holder = '1:1:released:far', leased_until = 0, starts = 1"
    RELEASE = "UPDATE jobs SET holder = NULL, leased_until = NULL, starts = 0"

    def test_a_job_that_it_gives_back_as_it_stops_is_claimed_again(self, queue, world):
        queue.add("A")
        queue.sql(self.CLAIM)
        queue.sql("DELETE FROM procrastinate_jobs")
        job_queue.prepare(world.ctx.db)
        queue.sql(self.RELEASE)
        job_queue.prepare(world.ctx.db)
        assert queue.claim_all() == ["A"]

    def test_a_job_that_it_claims_and_dies_with_is_taken_over(self, queue, world):
        queue.add("A")
        queue.sql(self.CLAIM)
        job_queue.prepare(world.ctx.db)
        world.skip(LEASE + 1)
        queue.release_lost()
        assert queue.claim().starts == 2

    def test_its_job_takes_the_sprints_lock_although_a_later_job_waits(self, queue, world):
        queue.add("A", "execute")
        queue.sql(self.CLAIM)
        queue.add("A", "merge", step=2)
        job_queue.prepare(world.ctx.db)
        assert queue.claim() is None
        world.skip(LEASE + 1)
        queue.release_lost()
        assert queue.claim().kind == "merge"


@pytest.mark.postgres
def test_a_backup_carries_waiting_and_running_jobs_both_ways(
    queue, world, monkeypatch, postgres_server
):
    queue.add("running")
    queue.claim()
    queue.add("waiting")
    queue.add("delayed", delay=600)
    for number, url in enumerate(("", postgres_server.create())):
        assert world.cli("coordinator", "backup", f"backup-{number}").code == 0
        world.close()
        monkeypatch.setenv("AILANG_DATABASE_URL", url)
        assert world.cli("coordinator", "restore", f"backup-{number}").code == 0
        assert queue.claim_all() == ["running", "waiting"]
    world.skip(601)
    assert queue.claim_all() == ["delayed"]
