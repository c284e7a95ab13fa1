"""Protection that requires `ailang/evaluation`, people's own pull requests, and GitHub's queue."""

import pytest

from coordinator.jobs.pulls.watcher import PullWatcher
from tests.forge.pulls import APPROVED, ESCALATED, STATUS, Team
from tests.forge.test_watching import deliver
from tests.support.night import Night
from tests.support.project import BAD, BRANCH, work

pytestmark = pytest.mark.slow


def own_pull(team, branch="typo", start="main", fork=False):
    """Open a person's own pull request, and return its number and its head."""
    team.project.git("branch", branch, start)
    commit = team.project.push({f"{branch}.txt": "Fixed.\n"}, branch)
    team.maintainer.push(team.project, branch)
    opener = team.maintainer.open_pull_from_fork if fork else team.maintainer.open_pull
    number = opener(branch)
    if fork:
        team.forge.settle(number)
        team.maintainer.push(team.project, f":{branch}")
    return number, commit


@pytest.fixture
def queued(github_team, world, github):
    """The number of a sprint's pull request, which is approved and has asked to be queued."""
    number = github_team.run()
    github.protect("main", [STATUS], ruleset=True, merge_queue=True)
    github_team.approve(number)
    return number


@pytest.mark.parametrize("fork", [False, True])
def test_a_persons_own_pull_request_can_merge(team, world, forge, fork):
    team.configure()
    number, commit = own_pull(team, fork=fork)
    world.publish()
    assert forge.statuses(commit) == {}
    forge.protect("main", [STATUS])
    world.publish()
    assert "Not a sprint's work" in forge.statuses(commit)[STATUS].description
    assert team.maintainer.merge(number) == forge.head("main")


def test_failed_work_gets_no_green_status_through_another_pull_request(team, world, forge):
    team.run(work(BAD), options={"max_rounds": 1})
    forge.protect("main", [STATUS])
    forge.fetch(team.project)
    failed = world.sprint()["commit"]
    team.maintainer.push(team.project, f"{failed}:refs/heads/copy")
    team.maintainer.open_pull("copy")
    _, on_top = own_pull(team, start=f"forge/{BRANCH}")
    world.publish()
    assert (team.status(failed), team.status(on_top)) == ("failure", "pending")


def test_a_cancelled_sprints_failed_work_gets_no_green_status(github_team, world, github):
    team = github_team
    team.run(work(BAD), options={"max_rounds": 1})
    github.protect("main", [STATUS])
    github.fetch(team.project)
    _, on_top = own_pull(team, start=f"forge/{BRANCH}")
    world.decide("cancel")
    team.maintainer.push(team.project, f":{BRANCH}")
    world.publish()
    assert (world.sprint()["state"], team.status(on_top)) == ("cancelled", "pending")


def test_a_webhook_has_the_status_set_before_the_next_poll(github_team, world, github):
    github_team.configure(webhook_secret_env="HOOK", poll_interval="1h")
    github.protect("main", [STATUS])
    watcher = PullWatcher(world.ctx, *world.ctx.settings.forges)
    watcher.run_due()
    number, commit = own_pull(github_team)
    watcher.run_due()
    assert github.statuses(commit) == {}
    payload = {"pull_request": {"number": number}, "repository": {"full_name": github.repo}}
    deliver(world, "github", payload)
    watcher.run_due()
    assert github_team.status(commit) == "success"


def test_a_sprint_and_a_person_both_get_through_the_queue(github_team, world, github, queued):
    own, _ = own_pull(github_team)
    world.publish()
    github_team.maintainer.enqueue(own)
    commits = github.advance_queue()
    assert len(commits) == 2 and github.advance_queue() == commits
    github_team.go_on(60)
    assert "in the forge's merge queue" in world.sprint()["waiting_for"]
    assert world.decide("cancel").status == 409
    assert github.advance_queue() == [] and github.pull(own).state == "merged"
    github_team.go_on(60)
    sprint = world.sprint()
    assert (sprint["state"], sprint["merged_commit"]) == ("merged", commits[0])
    assert sprint["approval"]["by"] == "maintainer" and sprint["reason"] is None


def test_one_that_the_queue_drops_goes_to_a_person(github_team, world, github, queued):
    github.advance_queue()
    github.person("stranger").dequeue(queued)
    github_team.go_on(60)
    assert "stranger removed the pull request" in world.sprint()["reason"]
    assert github.labels(queued) == {ESCALATED} and github.advance_queue() == []
    github_team.approve(queued)
    assert len(github.advance_queue()) == 1
    github_team.go_on(60)
    assert world.sprint()["state"] == "merging"


@pytest.mark.parametrize("entered", [False, True])
def test_a_push_on_the_way_through_the_queue_is_judged(github_team, world, github, queued, entered):
    if entered:
        github.advance_queue()
    pushed = github_team.push({"late.py": "UNJUDGED = True\n"})
    assert github.advance_queue() == []
    github_team.go_on(60)
    sprint = world.sprint()
    assert (sprint["state"], sprint["judged_commit"]) == ("awaiting_approval", pushed)


def test_the_queue_is_asked_again_after_it_wanted_a_review(github_team, world, github, queued):
    github.protect("main", reviews=1, ruleset=True)
    assert github.advance_queue() == []
    github_team.go_on(60)
    assert "approving review is required" in world.sprint()["waiting_for"]
    github_team.maintainer.review(queued, verdict="approve")
    github_team.go_on(900)
    assert len(github.advance_queue()) == 1


def test_sprints_that_share_a_changelog_take_turns(world, github, tmp_path, monkeypatch):
    night = Night(tmp_path)
    team, names = Team(world, night.project, github, monkeypatch), ["one", "two"]
    team.configure(night.executor)
    github.protect("main", [STATUS], ruleset=True, merge_queue=True)
    for name in names:
        world.submit(night.plan(name))
    world.work()
    for name in names:
        team.maintainer.label(team.number(name), APPROVED)
    team.go_on()
    assert sorted(world.sprint(name)["reason"] for name in names) == [
        "The forge is adding it to its merge queue.",
        "one is in the merge queue first.",
    ]
    for _ in range(4):
        assert len(github.advance_queue()) <= 1
        team.go_on(60)
    assert [world.sprint(name)["state"] for name in names] == ["merged"] * 2
    github.fetch(night.project)
    assert night.logged("forge/main") == night.agent_runs == {"one": 1, "two": 1}
