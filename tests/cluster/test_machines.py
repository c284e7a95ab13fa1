"""Several daemons and workers on one PostgreSQL."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.cluster.cluster import events, query, reaches
from tests.crash import plans
from tests.forge.pulls import APPROVED, NEEDS
from tests.support.daemon import AILANG, eventually, is_running
from tests.support.forges.github_rig import GitHubRig

pytestmark = pytest.mark.postgres


def test_a_sprint_moves_between_workers_and_stopping_one_spends_no_attempt(cluster):
    failing, passing = cluster.gate("failing"), cluster.gate("passing")
    check = (
        f"if grep -rq 'bad 1' work; then {failing.script}; fi; "
        f"if grep -rq 'good 2' work; then {passing.script}; fi; {plans.CHECK}"
    )
    # A start that counted would be the last.
    cluster.configure(test=check, max_attempts=1)
    east, west, first = cluster.api("east"), cluster.api("west"), cluster.worker("one")
    east.submit(**plans.submission("S1-FP"))
    interrupted = failing.reached()
    second = cluster.worker("two")
    first.stop()
    assert first.jobs() == ["execute: done", "evaluate: interrupted"]
    assert not is_running(interrupted)

    passing.reached()
    first = cluster.worker("one")
    second.stop()
    assert second.jobs() == ["evaluate: done", "execute: done", "evaluate: interrupted"]

    sprint = reaches(west, "awaiting_approval", "S1-FP")
    first.stop()
    second = cluster.worker("two")
    cluster.project.commit({"meanwhile.txt": "The base moves."})
    cluster.project.git("push", "-q", cluster.origin.path, "main")
    assert west.decide("approve", "S1-FP", commit=sprint["commit"]).status == 200
    merged = reaches(east, "merged", "S1-FP")
    assert eventually(second.jobs) == ["merge: done"] and first.jobs() == ["evaluate: done"]
    assert [each["result"] for each in merged["rounds"]] == ["fail", "pass"]
    assert merged["merged_commit"] == cluster.origin.head()
    assert {"meanwhile.txt", "design_docs/implemented/S1.md"} < set(cluster.origin.files("main"))
    assert east.report(1, "S1-FP") == west.report(1, "S1-FP")
    assert "could_not_run" not in events(east, "S1-FP")
    eventually(lambda: not query("SELECT id FROM procrastinate_jobs"))


@pytest.mark.slow
def test_mail_and_logs_are_followed_from_another_machine(cluster):
    gate = cluster.gate("run")
    cluster.configure(f"{gate.script}; echo through; {plans.WORK}")
    east, west, _ = cluster.api("east"), cluster.api("west"), cluster.worker("one")
    with ThreadPoolExecutor(1) as pool:
        claim = pool.submit(west.ready().claim, "reader", wait=60)
        east.submit(**plans.submission("S1-P"))
        gate.reached()
        sent = east.send("reader", "Hello")
        assert claim.result()["id"] == sent["id"]
    command = [AILANG, "coordinator", "logs", "-f", "S1-P"]
    with subprocess.Popen(command, env=west.env, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert "at the gate\n" in follower.stdout
            gate.open()
            rest = follower.stdout.read().split("\n")
            assert follower.wait(60) == 0
        finally:
            follower.kill()
    assert (rest.count("at the gate"), rest.count("through")) == (0, 1)
    assert west.standing("S1-P") == ("awaiting_approval", 1)


@pytest.mark.slow
def test_two_workers_take_a_sprint_through_one_pull_request(cluster, world, monkeypatch):
    with closing(GitHubRig(cluster.folder / "github")) as forge:
        monkeypatch.setenv("GITHUB_TOKEN", forge.token)
        place = {"type": "github", "url": forge.url, "repo": forge.repo, "poll_interval": 1}
        world.config = cluster.configure(forge=place | {"approvers": ["maintainer"]})
        forge.seed(cluster.project)
        workers = [cluster.worker("one"), cluster.worker("two")]
        for worker in workers:
            worker.ready()
        world.submit(**plans.submission("S1-FP"))
        eventually(lambda: forge.pulls() and forge.labels(1) == {NEEDS})
        forge.person("maintainer").label(1, APPROVED)
        merged = reaches(world, "merged", "S1-FP")
        eventually(lambda: not world.sprint("S1-FP")["publishing"])
        for worker in workers:
            worker.stop()
        assert [pull.merge_commit for pull in forge.pulls()] == [merged["merged_commit"]]
        assert len(forge.comments(1)) == 1 and "could_not_run" not in events(world, "S1-FP")
