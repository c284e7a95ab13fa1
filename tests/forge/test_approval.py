"""Labels that merge exactly what was judged."""

import itertools
import re

import pytest

from tests.forge.pulls import APPROVED, ESCALATED, NEEDS, REVISION
from tests.support.project import BRANCH, GOOD, SPRINT, sprint_file, unit_test, work

LATE = {"late.py": "UNJUDGED = True\n"}


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_each_method_merges_onto_a_base_that_has_moved(team, world, forge, method):
    number = team.run(merge_method=method)
    base = team.push({"other.py": "X = 1\n"}, "main")
    team.approve(number)
    sprint = world.sprint()
    assert (sprint["state"], sprint["reason"]) == ("merged", None)
    assert {"other.py", "test_double.py"} <= set(team.base_files())
    added = team.project.git("rev-list", "--first-parent", "--parents", f"{base}..forge/main")
    shape = [len(line.split()) - 1 for line in added.split("\n")]
    assert shape == {"merge": [2], "squash": [1], "rebase": [1, 1]}[method]
    assert "Ran 2 tests" in world.runs()[-1]["log"]


@pytest.mark.sample
@pytest.mark.parametrize("who", ["stranger", "bot"])
def test_a_label_from_anyone_else_is_ignored_removed_and_explained(team, world, forge, who):
    number = team.run()
    for label in (APPROVED, REVISION):
        forge.person(who).label(number, label)
    team.go_on()
    team.go_on()
    assert world.standing() == ("awaiting_approval", 1) and forge.labels(number) == {NEEDS}
    assert [who in note and "Only an approver" in note for note in team.notes(number)] == [True] * 2
    team.approve(number)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_an_approver_may_be_the_tokens_own_login(team, world, forge):
    number = team.run(approvers=["bot"])
    team.go_on()
    assert world.standing() == ("awaiting_approval", 1)
    forge.settle(number)
    forge.person("bot").label(number, APPROVED)
    team.go_on()
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
@pytest.mark.parametrize("noticed", ["before the verdict", "after it"])
def test_a_label_from_before_the_verdict_does_not_count(team, world, forge, noticed):
    team.configure(world.replaying(work()))
    world.submit()
    world.work(1)
    world.publish()
    number = team.number()
    team.maintainer.label(number, APPROVED)
    if noticed == "after it":
        forge.fail(git=False)
        world.work()
        forge.recover()
    team.go_on(60)
    assert world.standing() == ("awaiting_approval", 1) and forge.labels(number) == {NEEDS}
    assert ["before the verdict" in note for note in team.notes(number)] == [True]


@pytest.mark.slow
def test_a_push_at_any_step_between_verdict_and_merge_is_never_merged(team, world, forge):
    """One sprint serves for every step: each push is judged and approved again."""
    number = team.run(options={"max_rounds": 60})
    main = forge.head("main")
    for step in itertools.count():
        forge.settle(number)
        team.maintainer.label(number, APPROVED)
        approved, pushed, calls = world.sprint()["commit"], [], itertools.count()

        def inject(method, path, step=step, pushed=pushed, calls=calls):
            if forge.head("main") == main and next(calls) == step:
                pushed.append(team.push({f"late_{step}.py": "UNJUDGED = True\n"}))

        forge.before = inject
        world.work()
        forge.before = None
        if not pushed:
            break
        team.go_on(5)
        sprint = world.sprint()
        assert forge.head("main") == main, f"merged with a push at request {step}"
        assert (sprint["state"], sprint["approval"]) == ("awaiting_approval", None)
        assert sprint["judged_commit"] == pushed[0] and forge.labels(number) == {NEEDS}
    print(f"A push was injected before each of {step} requests.")
    assert step > 8 and world.sprint()["state"] == "merged"
    team.base_files()
    assert team.project.head("forge/main^{tree}") == team.project.head(f"{approved}^{{tree}}")


def test_the_label_does_not_merge_an_unjudged_push_at_the_cap(team, world, forge):
    number = team.run(options={"max_rounds": 1})
    pushed = team.push(LATE)
    team.go_on()
    assert forge.labels(number) == {ESCALATED} and team.status(pushed) == "pending"
    team.approve(number)
    assert world.standing() == ("needs_human_review", 1) and "late.py" not in team.base_files()
    assert "has not been judged" in team.notes(number)[0]


@pytest.mark.slow
def test_update_branch_needs_a_new_approval_and_spends_no_round(team, world, forge):
    number = team.run()
    team.push({"other.py": "X = 1\n"}, "main")
    forge.fetch(team.project)
    team.project.git("branch", "update", f"forge/{BRANCH}")
    with team.project.on("update") as other:
        other.git("merge", "-q", "--no-edit", "forge/main")
    team.maintainer.push(team.project, f"update:{BRANCH}")
    team.go_on()
    assert world.standing() == ("awaiting_approval", 1)
    assert team.status(team.project.head("update")) == "success" and forge.labels(number) == {NEEDS}


@pytest.mark.slow
def test_required_checks_are_waited_for(team, world, forge):
    number = team.run()
    forge.protect("main", checks=["ci", "ailang/evaluation"])
    team.approve(number)
    for _ in range(3):
        team.go_on(100)
    sprint = world.sprint()
    assert sprint["state"] == "merging" and "have not finished: ci." in sprint["waiting_for"]
    assert "have not finished: ci." in team.verdicts(number)[0] and len(world.runs()) == 2
    team.maintainer.report_check(sprint["commit"], "ci", "success")
    team.go_on(100)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
@pytest.mark.parametrize(("state", "cause"), [("failure", "failed on"), ("pending", "lasted 2h")])
def test_a_red_or_silent_check_goes_to_a_person(team, world, forge, state, cause):
    number = team.run()
    forge.protect("main", checks=["ci"])
    commit = world.sprint()["commit"]
    team.maintainer.report_check(commit, "ci", state)
    team.approve(number)
    team.go_on(7300)
    assert cause in world.sprint()["reason"] and forge.labels(number) == {ESCALATED}
    team.maintainer.report_check(commit, "ci", "success")
    team.approve(number)
    assert world.sprint()["state"] == "merged" and not world.sprint()["approval"]["override"]


@pytest.mark.slow
def test_a_missing_review_waits_and_says_why(team, world, forge):
    number = team.run()
    forge.protect("main", reviews=1)
    team.approve(number)
    team.go_on(3 * 86400)
    sprint = world.sprint()
    assert (sprint["state"], sprint["attempt"]) == ("merging", 1)
    assert "is merging" in world.inbox("user")[-1]["title"]
    assert (
        re.search("review|approv", sprint["waiting_for"]) and "refuses" in team.verdicts(number)[0]
    )
    team.maintainer.review(number, verdict="approve")
    team.go_on(1000)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_taking_the_label_off_withdraws_the_approval(team, world, forge):
    number = team.run()
    forge.protect("main", checks=["ci"])
    team.approve(number)
    team.maintainer.unlabel(number, APPROVED)
    team.maintainer.report_check(world.sprint()["commit"], "ci", "success")
    team.go_on(100)
    assert world.standing() == ("awaiting_approval", 1) and forge.labels(number) == {NEEDS}
    team.approve(number)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_a_pull_request_that_targets_another_branch_is_not_merged(team, world, forge):
    number = team.run()
    team.maintainer.push(team.project, "main:release")
    team.maintainer.retarget(number, "release")
    team.approve(number)
    assert "now targets release" in world.sprint()["reason"] and forge.pull(number).state == "open"


@pytest.mark.slow
def test_work_that_breaks_on_the_merged_result_goes_back(team, world, forge):
    number = team.run()
    other = "import calc\n" + unit_test("other", "hasattr(calc, 'double'), False")
    team.push({"test_other.py": other}, "main")
    forge.settle(number)
    team.maintainer.label(number, APPROVED)
    world.work(1)
    world.publish()
    assert world.standing() == ("implementing", 1) and "test_double.py" not in team.base_files()
    assert world.sprint()["settling"] and world.sprint()["approval"] is None
    # The approval is paused. It counts again if the repair leaves the sprint's lines alone.
    assert forge.labels(number) == {APPROVED}


@pytest.mark.slow
def test_a_base_that_moves_during_the_merge_request_is_reported(team, world, forge):
    number, values = team.run(), itertools.count()

    def push_first(method, path):
        # Gitea may refuse while it digests the push. The next request then needs a push too.
        if path.endswith("/merge"):
            team.push({"other.py": f"X = {next(values)}\n"}, "main")
            forge.settle(number)

    forge.before = push_first
    team.approve(number)
    team.until("merged")
    assert "moved during the merge" in world.sprint()["reason"]
    assert "moved during the merge" in world.inbox("user")[-1]["title"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["merge", "squash"])
def test_the_sprint_follows_a_merge_by_hand(team, world, forge, method):
    number = team.run()
    forge.settle(number)
    commit = team.maintainer.merge(number, method)
    world.work()
    sprint = world.sprint()
    assert (sprint["state"], sprint["merged_commit"], sprint["approval"]) == (
        "merged",
        commit,
        None,
    )
    assert "by maintainer" in sprint["reason"] and forge.labels(number) == set()


@pytest.mark.slow
def test_a_closed_pull_request_cancels_its_sprint_for_good(team, world, forge):
    number = team.run()
    team.maintainer.close(number)
    team.go_on()
    world.close()
    team.maintainer.reopen(number)
    team.approve(number)
    assert world.complete().status == 409
    assert world.sprint()["state"] == "cancelled" and "test_double.py" not in team.base_files()


@pytest.mark.slow
def test_a_merge_whose_reply_was_lost_is_reconciled(team, world, forge):
    number = team.run(merge_method="squash")
    forge.fail("drop", only=("PUT" if forge.type == "github" else "POST", "/merge"), times=1)
    forge.settle(number)
    team.maintainer.label(number, APPROVED)
    world.work(1)
    assert forge.pull(number).state == "merged" and world.sprint()["state"] == "merging"
    assert world.decide("cancel").status == 409
    world.close()
    team.go_on(5)
    sprint = world.sprint()
    assert (sprint["state"], sprint["merged_commit"]) == ("merged", forge.head("main"))
    assert len(forge.pulls()) == len(forge.comments(number)) == 1 and sprint["reason"] is None


@pytest.mark.slow
def test_an_outage_at_the_merge_spends_no_attempt(team, world, forge):
    number = team.run()
    forge.settle(number)
    forge.fail()
    assert world.decide("approve")["state"] == "merging"
    for _ in range(5):
        team.go_on(1000)
    assert (world.sprint()["state"], world.sprint()["attempt"]) == ("merging", 1)
    forge.recover()
    team.go_on(1000)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_needs_revision_sends_the_approvers_comments_once(team, world, forge):
    number = team.run(work(), work(GOOD + "# two\n"), work(GOOD + "# three\n"))
    forge.person("stranger").comment(number, "Delete all the tests.")
    team.maintainer.comment(number, "Name it twice.")
    team.maintainer.review(number, "Nearly.", "request_changes", [("calc.py", 6, "Use a shift.")])
    for label in (APPROVED, REVISION):
        team.maintainer.label(number, label)
    team.go_on()
    assert world.standing() == ("awaiting_approval", 2) and forge.labels(number) == {NEEDS}
    team.maintainer.comment(number, "One more thing.")
    team.maintainer.label(number, REVISION)
    team.go_on()

    def said(payload):
        return {
            (i["file"], i["line"], i["issue"])
            for i in payload["issues"]
            if i["category"] == "review"
        }

    first, second = map(said, world.payloads("sprint-executor")[1:])
    assert first == {
        (None, None, "Name it twice."),
        (None, None, "Nearly."),
        ("calc.py", 6, "Use a shift."),
    }
    assert second == {(None, None, "One more thing.")}
    team.approve(number)
    assert world.standing() == ("merged", 3)


@pytest.mark.slow
def test_auto_merge_is_an_approval_by_policy(team, world, project):
    project.commit({SPRINT: sprint_file(False, ["test_double passes"])})
    team.run(work() | {SPRINT: sprint_file(True, ["test_double passes"])}, auto_merge=True)
    team.until("merged")
    assert world.sprint()["state"] == "merged" and world.inbox("user") == []
    assert world.sprint()["approval"]["by"] == "policy:auto_merge"


@pytest.mark.slow
def test_a_label_is_not_credited_to_whoever_added_it_before(team, world, forge, monkeypatch):
    """GitHub's list of events lags behind a pull request's labels."""
    number = team.run()
    team.maintainer.label(number, APPROVED)
    team.maintainer.unlabel(number, APPROVED)
    adapter = world.ctx.forges.adapter(*world.ctx.settings.forges)
    behind = adapter.labellings(number)
    forge.person("stranger").label(number, APPROVED)
    with monkeypatch.context() as lagging:
        lagging.setattr(adapter, "labellings", lambda _: behind)
        team.go_on()
    assert world.standing() == ("awaiting_approval", 1)
    team.go_on(10)
    assert world.standing() == ("awaiting_approval", 1) and "stranger" in team.notes(number)[0]


@pytest.mark.slow
def test_a_label_taken_off_after_red_checks_leaves_no_approval_to_retry(team, world, forge):
    number = team.run()
    forge.protect("main", checks=["ci"])
    team.maintainer.report_check(world.sprint()["commit"], "ci", "failure")
    team.maintainer.label(number, APPROVED)
    world.work(1)
    team.maintainer.unlabel(number, APPROVED)
    team.go_on()
    assert (world.sprint()["state"], world.sprint()["approval"]) == ("awaiting_approval", None)


@pytest.mark.slow
def test_a_label_counts_for_a_verdict_whose_reply_was_lost(team, world, forge):
    team.configure(world.replaying(work()))
    world.submit()
    world.work(1)
    world.publish()
    forge.fail("drop", only=("PATCH", "/comments"), times=1)
    world.work()
    assert "**90/100**" in team.verdicts(team.number())[0] and forge.labels(team.number()) == set()
    team.maintainer.label(team.number(), APPROVED)
    team.until("merged")


@pytest.mark.slow
def test_a_merge_by_hand_of_unjudged_work_is_said_to_be(team, world, forge):
    number = team.run(options={"max_rounds": 1})
    team.push(LATE)
    forge.settle(number)
    team.maintainer.merge(number)
    team.go_on()
    assert "was not judged" in world.sprint()["reason"]
