"""A worker that dies or freezes, and a database that drops its connections."""

import os

import psycopg
import pytest

from coordinator.store.postgres import WRITER_LOCK
from tests.cluster.cluster import events, query, reaches
from tests.crash import plans
from tests.support.daemon import eventually, is_running

pytestmark = pytest.mark.postgres

_LOCKS = """
SELECT granted FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND application_name = %s AND datname = current_database()
"""


@pytest.fixture
def gate(cluster, world):
    """The first run waits there, and then does work that no other run does."""
    gate = cluster.gate("run")
    chatter = "(while sleep 0.2; do echo working; done) & chatter=$!"
    late = '[ -z "$held" ] || echo late > late.txt'
    command = f"{chatter}; {gate.script}; kill $chatter; {late}; {plans.WORK}"
    world.config = cluster.configure(command, lease=2)
    world.submit(**plans.submission("S1-P"))
    return gate


def freeze_between_transactions(worker):
    worker.freeze()
    while query(_LOCKS, worker.name):
        worker.thaw()
        eventually(lambda: not query(_LOCKS, worker.name))
        worker.freeze()


def freeze_in_a_transaction(worker):
    """It queues for the writers' lock to share its log, and gets that once it is frozen."""
    with psycopg.connect(os.environ["AILANG_DATABASE_URL"]) as rival:
        rival.execute("SELECT pg_advisory_xact_lock(%s)", [WRITER_LOCK])
        eventually(lambda: query(_LOCKS, worker.name) == [(False,)])
        worker.freeze()
    eventually(lambda: query(_LOCKS, worker.name) == [(True,)])


@pytest.mark.slow
def test_a_killed_workers_job_is_taken_over(cluster, world, gate):
    first = cluster.worker("one")
    agent = gate.reached()
    first.close()
    cluster.worker("two")
    reaches(world, "awaiting_approval", "S1-P")
    assert events(world, "S1-P") == ["submit", "implementation_complete", "evaluated"]
    assert world.runs("S1-P")[0]["outcome"] == "lost with its worker" and not is_running(agent)
    eventually(lambda: not query("SELECT id FROM procrastinate_jobs"))


@pytest.mark.slow
@pytest.mark.parametrize("freeze", [freeze_between_transactions, freeze_in_a_transaction])
def test_a_frozen_workers_job_is_taken_over_and_its_late_result_is_refused(
    cluster, world, gate, freeze
):
    first = cluster.worker("one")
    agent = gate.reached()
    freeze(first)
    gate.open()
    eventually(lambda: not is_running(agent))
    second = cluster.worker("two")
    before = reaches(world, "awaiting_approval", "S1-P")
    first.thaw()
    assert eventually(first.jobs) == ["execute: interrupted"]

    second.stop()
    world.submit(**plans.submission("S2-P"))
    reaches(world, "awaiting_approval", "S2-P")
    assert world.sprint("S1-P") == before
    assert cluster.origin.head(before["branch"]) == before["commit"]
    assert "late.txt" not in cluster.origin.files(before["commit"])
    assert [run["outcome"] for run in world.runs("S1-P")] == [
        "lost with its worker",
        "done",
        "done",
    ]


@pytest.mark.slow
def test_lost_connections_cost_a_worker_neither_its_run_nor_its_other_slots(cluster, world):
    gate = cluster.gate("run")
    world.config = cluster.configure(f"{gate.script}; {plans.WORK}")
    worker = cluster.worker("one", slots=2)
    world.submit(**plans.submission("S1-P"))
    gate.reached()
    # Even the loss of its heartbeat row must not cost a live worker its run.
    query("DELETE FROM procrastinate_workers RETURNING id")
    ended = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s"
    query(f"{ended} AND datname = current_database()", worker.name)
    world.submit(**plans.submission("S2-P"))
    reaches(world, "awaiting_approval", "S2-P")
    gate.open()
    reaches(world, "awaiting_approval", "S1-P")
    assert world.runs("S1-P")[0]["outcome"] == "done"
