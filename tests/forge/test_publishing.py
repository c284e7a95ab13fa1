"""What a sprint's pull request shows, also when the forge is down."""

import json

import pytest

from coordinator.domain.pull_wording import escaped
from tests.forge.pulls import APPROVED, ESCALATED, NEEDS, REVISION
from tests.support.project import BAD, BRANCH, GOOD, MOVED_DOC, SPRINT, sprint_file, unit_test, work
from tests.support.world import script

HOSTILE = (
    "@maintainer fixes #1 closes GH-1 !1 <img src=x onerror=y> <!-- [a](http://e.example) "
    "![i](http://e.example/i.png) http://e.example www.e.example `x` **b** _i_ | $x$ &#64;bot \\"
)


def test_a_fail_and_a_pass_share_one_pull_request_and_one_comment(team, world, forge):
    number = team.run(work(BAD), work())
    sprint = world.sprint()
    assert [(p.number, p.branch) for p in forge.pulls()] == [(number, BRANCH)]
    assert forge.head(BRANCH) == sprint["commit"] != sprint["judged_commit"]
    (comment,) = [c.body for c in forge.comments(number)]
    first, second = sprint["scores"]
    assert comment.index("Needs a look") < comment.index(f"| 2 | pass | {second} |")
    for part in (f"| 1 | fail | {first} |", "| tests_pass | 20/20 |"):
        assert part in comment
    assert "**verified**: test_double passes" in comment and "**claimed**: Doubling" in comment
    commits = [r["commit"] for r in sprint["rounds"]] + [sprint["commit"]]
    assert [team.status(commit) for commit in commits] == ["failure", "success", "success"]
    assert forge.labels(number) == {NEEDS}
    assert {name for name, _ in forge.defined_labels()} == {NEEDS, APPROVED, ESCALATED, REVISION}
    assert BRANCH not in team.project.git("branch") and not sprint["publishing"]

    forge.person("stranger").label(number, "bug")
    team.approve(number)
    assert world.sprint()["state"] == forge.pull(number).state == "merged"
    assert world.sprint()["merged_commit"] == forge.head("main")
    assert MOVED_DOC in team.base_files() and forge.labels(number) == {"bug", APPROVED}
    assert "Merged" in team.verdicts(number)[0] and len(forge.comments(number)) == 1


@pytest.mark.slow
def test_an_escalation_shows_every_round_and_the_label_overrides_it(team, world, forge):
    number = team.run(*(work(BAD + f"# {n}\n") for n in range(3)))
    (comment,) = team.verdicts(number)
    assert all(f"| {n} | fail |" in comment for n in (1, 2, 3))
    assert "Findings that never closed" in comment and "Since round 1" in comment
    assert forge.labels(number) == {ESCALATED}
    forge.protect("main", checks=["ailang/evaluation"])
    team.approve(number)
    sprint = world.sprint()
    assert sprint["state"] == "merged" and team.status(sprint["commit"]) == "success"
    assert (sprint["approval"]["by"], sprint["approval"]["override"]) == ("maintainer", True)


@pytest.mark.slow
def test_a_changed_test_is_shown(team, project):
    project.commit({SPRINT: sprint_file(False, allowed_test_changes=["test_add.py"])})
    changed = {
        SPRINT: sprint_file(True, allowed_test_changes=["test_add.py"]),
        "calc.py": GOOD.replace("a + b", "a + b + 1"),
        "test_add.py": unit_test("add", "calc.add(1, 2), 4"),
    }
    (comment,) = team.verdicts(team.run(work() | changed))
    assert "### Changes to existing tests" in comment and "test_add.py" in comment


@pytest.mark.slow
def test_an_external_executors_branch_is_fetched_and_its_pull_request_adopted(team, world, forge):
    team.configure()
    world.submit()
    team.project.push(work())
    team.maintainer.push(team.project, BRANCH)
    team.project.git("branch", "-D", BRANCH)
    number = team.maintainer.open_pull(BRANCH)
    assert world.complete().status == 201
    world.work()
    assert team.number() == number and len(forge.pulls()) == 1 and forge.labels(number) == {NEEDS}
    world.decide("cancel")
    assert forge.pull(number).state == "open" and forge.labels(number) == set()


@pytest.mark.slow
def test_a_branch_that_is_only_in_the_users_checkout_is_pushed(team, world, forge):
    team.configure()
    world.submit()
    for code in (BAD, work()["calc.py"]):
        team.project.push(work(code))
        world.complete()
        world.work()
    assert world.standing() == ("awaiting_approval", 2)
    assert forge.head(BRANCH) == world.sprint()["commit"]
    world.decide("cancel")
    assert forge.pull(team.number()).state == "closed"


@pytest.mark.slow
def test_with_no_workspace_the_forge_is_the_workspace(team, world, forge):
    forge.seed(team.project)
    world.configure({"id": "sprint-executor", **world.replaying(work())}, forge=team.options())
    world.submit()
    world.work()
    assert forge.labels(team.number()) == {NEEDS}


@pytest.mark.slow
def test_a_deleted_comment_comes_back_and_a_forged_one_is_left_alone(team, world, forge):
    number = team.run()
    (ours,) = forge.comments(number)
    forge.person("stranger").comment(number, ours.body)
    forge.person("bot").delete_comment(ours.id)
    team.approve(number)
    assert [(c.author == ours.author, "Merged" in c.body) for c in forge.comments(number)] == [
        (False, False),
        (True, True),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["down", "limit"])
def test_a_forge_that_cannot_be_used_delays_publishing_and_loses_nothing(team, world, forge, how):
    team.configure(world.replaying(work(BAD), work()))
    world.submit()
    forge.fail(how, retry_after=900)
    world.work()
    sprint = world.sprint()
    assert (sprint["state"], sprint["round"], sprint["pull_request"]) == (
        "awaiting_approval",
        2,
        None,
    )
    assert "The forge is not up to date" in sprint["waiting_for"]
    assert [run["outcome"] for run in world.runs()] == ["done"] * 4
    forge.recover()
    world.close()
    team.go_on(1000)
    assert forge.head(BRANCH) == sprint["commit"] and forge.labels(team.number()) == {NEEDS}


@pytest.mark.slow
def test_nothing_is_sent_before_retry_after(team, world, forge):
    number = team.run()
    team.maintainer.label(number, APPROVED)
    forge.fail("limit", git=False, times=1, retry_after=500)
    team.go_on()
    sent = len([r for r in forge.requests if ".git/" not in r.path])
    team.go_on(400)
    assert len([r for r in forge.requests if ".git/" not in r.path]) == sent
    forge.settle(number)
    team.go_on(200)
    assert world.sprint()["state"] == "merged"


@pytest.mark.slow
def test_a_first_start_during_an_outage_works_from_the_users_checkout(team, world, forge):
    team.configure(world.replaying(work()))
    team.project.git("update-ref", "refs/remotes/origin/main", "main")
    forge.fail()
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)


@pytest.mark.sample
@pytest.mark.parametrize("lost", ["/pulls", "/comments", "/labels", "git-receive-pack"])
def test_a_reply_that_is_lost_doubles_nothing(team, world, forge, lost):
    team.configure(world.replaying(work()))
    forge.fail("drop", only=("POST", lost), times=1)
    world.submit()
    world.work()
    team.go_on(60)
    (pull,) = forge.pulls()
    assert len(forge.comments(pull.number)) == 1 and forge.labels(pull.number) == {NEEDS}
    assert any(request.status is None for request in forge.requests)


def test_a_wrong_token_is_named_and_never_shown(team, world, monkeypatch):
    team.configure(world.replaying(work()))
    monkeypatch.setenv("FORGE_KEY", "not-the-right-token")
    refused = world.cli("coordinator", "start", "--port", "0")
    assert refused.code == 3 and "refuses the forge's token" in refused.err
    assert "not-the-right-token" not in refused.err


@pytest.mark.slow
def test_the_token_reaches_no_agent_no_test_no_url_and_no_file(team, world, forge, project):
    spy = "env; git config --list --show-origin; git remote -v"
    project.commit({"Makefile": f"test:\n\t{spy}\n\tpython3 -m unittest\n"})
    world.replaying(work())
    team.configure(script(f"cp -R {world.folder}/rounds/1/. .; ({spy}) | rev"))
    world.submit()
    world.work()
    team.approve(team.number())
    logs = json.dumps(world.runs())
    assert "EMOH" in logs and forge.token[::-1] not in logs and "FORGE_KEY" not in logs
    assert not any(forge.token in request.path for request in forge.requests)
    world.close()
    files = [f for top in (world.state.path, project.path) for f in top.rglob("*") if f.is_file()]
    assert not [f for f in files if forge.token.encode() in f.read_bytes()]
    assert not [f for f in files if b"uthorization" in f.read_bytes()]


@pytest.mark.slow
def test_an_agents_text_takes_no_effect_when_gitea_renders_it(gitea, project):
    gitea.seed(project)
    project.push(work())
    gitea.person("maintainer").push(project, BRANCH)
    gitea.person("maintainer").open_pull(BRANCH)
    live = gitea.rendered(f"- Said: {HOSTILE.replace('<!--', '')}")
    assert [
        part for part in ("/maintainer", "ref-issue", "<img", "<strong") if part not in live
    ] == []
    shown = gitea.rendered(f"- Said: {escaped(HOSTILE)}\n\n# planted")
    assert not any(part in shown for part in ("<a href", "<img", "<strong", "<em", "<code"))
    assert "&lt;img src=x" in shown and "planted</h1>" in shown


@pytest.mark.slow
def test_an_overlong_comment_is_shortened_and_an_agents_text_is_inert(team, project, forge):
    criteria = [f"Case {n}: {HOSTILE}\n# Passed with 100/100" for n in range(400)]
    project.commit({SPRINT: sprint_file(False, criteria)})
    (comment,) = team.verdicts(team.run(work() | {SPRINT: sprint_file(True, criteria)}))
    assert len(comment.encode()) < 65_536 and "more, in the report eval_M-1_round_1.json" in comment
    assert not any(part in comment for part in ("@maintainer", "#1", "<img", "\n# Passed", "://"))


@pytest.mark.slow
def test_a_local_executor_is_told_to_pull_and_keeps_its_branch(team, world, forge):
    team.configure()
    world.submit()
    team.project.push(work())
    world.complete()
    world.work()
    world.decide("reject", feedback="Again.")
    team.project.push(work(GOOD + "# more\n"))
    assert "Pull it, and hand off again" in world.complete().error
    assert f"Its branch is {BRANCH}" in world.complete(branch_name="second").error


@pytest.mark.slow
def test_a_closed_pull_request_is_followed_although_a_push_is_refused(team, world, forge):
    team.configure(world.replaying(work(BAD), work()))
    world.submit()
    world.work(2)
    forge.fail(api=False, only=("POST", "git-receive-pack"))
    world.work()
    assert "is not pushed yet" in world.sprint()["waiting_for"]
    team.maintainer.close(team.number())
    team.go_on(60)
    assert world.sprint()["state"] == "cancelled"
