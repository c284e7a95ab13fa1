"""Periodic tasks: wake-ups are never lost, a task delays no other, and closing waits."""

import threading
from contextlib import closing
from queue import Queue

import pytest

from coordinator.jobs.scheduler import Scheduler
from tests.support.daemon import eventually

HOUR, PATIENCE = 3600, 60


@pytest.fixture
def scheduler():
    with closing(Scheduler()) as made:
        yield made


def test_a_wake_up_is_never_lost_whether_the_task_runs_or_has_just_ended(scheduler):
    wanted, seen = [0], Queue()
    task = scheduler.every(HOUR, "Test", lambda: seen.put(wanted[0]) or HOUR)
    for number in range(1, 300):
        wanted[0] = number
        task.wake()
        while seen.get(timeout=PATIENCE) != number:
            pass


def test_wake_ups_during_a_run_give_one_more_run_after_it(scheduler):
    log, proceed = Queue(), threading.Event()

    def function():
        log.put("start")
        proceed.wait(PATIENCE)
        log.put("end")

    task = scheduler.every(HOUR, "Test", function)
    assert log.get(timeout=PATIENCE) == "start"
    task.wake()
    task.wake()
    proceed.set()
    assert [log.get(timeout=PATIENCE) for _ in range(3)] == ["end", "start", "end"]


def test_a_task_chooses_its_next_run_and_outlives_an_error(scheduler, caplog):
    steps, done = iter([lambda: 0, lambda: 1 / 0]), threading.Event()
    task = scheduler.every(HOUR, "Counting", lambda: next(steps, done.set)())
    eventually(lambda: "Counting failed, and is tried again" in caplog.text)
    task.wake()
    assert done.wait(PATIENCE)


def test_tasks_that_hang_delay_no_other_and_closing_waits_for_them():
    started, proceed, ended = threading.Barrier(21), threading.Event(), []

    def hang():
        started.wait(PATIENCE)
        proceed.wait(PATIENCE)
        ended.append(True)
        return 0

    with closing(Scheduler()) as scheduler:
        tasks = [scheduler.every(HOUR, "Hanging", hang) for _ in range(20)]
        started.wait(PATIENCE)
        for task in tasks:
            task.cancel()
            task.wake()
        scheduler.every(HOUR, "Other", proceed.set)
        assert proceed.wait(PATIENCE)
    assert len(ended) == 20
