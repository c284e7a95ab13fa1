"""What PostgreSQL and Procrastinate must do for us, seen from one process."""

import os
import socket
import threading
from contextlib import closing

import pytest

from coordinator.queue import job_queue
from coordinator.store import signals
from coordinator.store.database import Database
from coordinator.store.postgres import Postgres
from tests.cluster.cluster import query
from tests.crash import plans
from tests.support.daemon import ailang

pytestmark = pytest.mark.postgres


def test_a_job_commits_with_its_change_of_state_or_not_at_all(cluster, world, monkeypatch):
    world.config = cluster.configure()
    enqueue, inside = job_queue.enqueue, []

    def enqueue_and_fail(tx, *arguments):
        enqueue(tx, *arguments)
        inside.extend(tx.db.exec_driver_sql("SELECT id FROM procrastinate_jobs"))
        raise RuntimeError("after the job was added")

    with monkeypatch.context() as patch:
        patch.setattr(job_queue, "enqueue", enqueue_and_fail)
        assert world.submit(**plans.submission("S1-P")).status == 500
    assert len(inside) == 1 and query("SELECT id FROM procrastinate_jobs") == []
    assert world.submit(**plans.submission("S1-P")).status == 201
    assert len(query("SELECT id FROM procrastinate_jobs")) == 1


def test_a_commit_wakes_waiters_of_another_process_with_no_polling(world):
    woken = threading.Event()
    with (
        closing(Database(Postgres(os.environ["AILANG_DATABASE_URL"]))) as other,
        other.signals.listening(signals.inbox("reader"), woken.set),
        other.backend.forwarding_notifications(other.signals),
    ):
        # Once when it begins to listen, for what it may have missed.
        assert woken.wait(60)
        woken.clear()
        world.send("reader", "Hello")
        assert woken.wait(60)


@pytest.mark.parametrize(
    ("command", "password", "code", "said"),
    [
        ("start", "marlinfish", 3, "cannot be used"),
        ("worker", "marlinfish", 3, "cannot be used"),
        ("start", "marlin/fish", 2, "Percent-encode"),
    ],
)
def test_a_database_out_of_reach_is_named_without_its_password(
    monkeypatch, command, password, code, said
):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        # `hostaddr` keeps even a misread URL on loopback.
        place = f"127.0.0.1:{closed.getsockname()[1]}/sprints?hostaddr=127.0.0.1"
        monkeypatch.setenv("AILANG_DATABASE_URL", f"postgresql://ailang:{password}@{place}")
        refused = ailang("coordinator", command)
    assert (refused.code, refused.out) == (code, "") and said in refused.err
    assert not any(part in refused.err for part in ("marlin", "fish", "Traceback"))
