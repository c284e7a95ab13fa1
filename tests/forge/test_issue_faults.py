"""Each issue is taken once, whatever fails, and waiting issues cost little."""

import hmac
import json
from contextlib import closing

import pytest

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.issue_wording import STARTED_MARK
from coordinator.jobs.issues import sync_state
from coordinator.jobs.issues.watcher import IssueWatcher
from coordinator.service import submitting
from coordinator.service.context import Context
from coordinator.store import plans
from tests.forge.issues import APPROVED, READY, REVISION, WAITS
from tests.forge.pulls import SECRET
from tests.support import planning
from tests.support.project import GOOD, unit_test

slow = pytest.mark.slow


class Crash(BaseException):
    """Ends a sync as the death of its process would, with nothing cleaned up."""


@slow
def test_a_lost_reply_to_the_comment_doubles_nothing_and_an_approval_still_counts(issues, forge):
    issues.configure()
    number = issues.labelled()
    issues.stranger.comment(number, "<!-- ailang-coordinator issue -->\nA copy of the mark.")
    forge.fail("drop", only=("POST", "/comments"), times=1)
    issues.go_on()
    assert "## 📋 Plan" in issues.comment(number) and forge.labels(number) == {READY}
    issues.maintainer.label(number, APPROVED)
    issues.world.close()
    issues.poll(10)
    assert issues.sprint_count() == 1 and "Started" in issues.comment(number)
    assert forge.comments(number)[0].body.endswith("A copy of the mark.")


@slow
def test_an_app_does_not_take_another_bots_comment_for_its_own(github_issues, github, monkeypatch):
    issues = github_issues
    monkeypatch.setenv("FORGE_KEY", github.token_of("app"))
    issues.configure()
    number = issues.labelled()
    github.person("other-app").comment(number, STARTED_MARK)
    issues.go_on()
    copy, own = github.comments(number)
    assert (copy.author, copy.body) == ("other-app[bot]", STARTED_MARK)
    assert own.author == "app[bot]" and "## 📋 Plan" in own.body

    issues.maintainer.label(number, APPROVED)
    issues.go_on()
    issues.merge()
    assert len(github.comments(number)) == 2 and "merged" in github.comments(number)[1].body


@slow
def test_a_crash_at_each_write_doubles_nothing(github_issues, github, world, monkeypatch):
    issues, store, crashed = github_issues, sync_state.IssueSync._store, []

    def crash_the_first_time(self, tx, record):
        if (write := record.but(seen_since=0)) not in crashed:
            crashed.append(write)
            raise Crash
        store(self, tx, record)

    def keep_crashing():
        for _ in range(40):
            try:
                return issues.go_on()
            except Crash:
                world.close()
        raise AssertionError("The sync makes no progress.")

    monkeypatch.setattr(sync_state.IssueSync, "_store", crash_the_first_time)
    issues.configure()
    number = issues.labelled()
    keep_crashing()
    issues.maintainer.comment(number, "Cover zero.")
    issues.maintainer.label(number, REVISION)
    keep_crashing()
    assert (issues.plan().revision, len(issues.plan().feedback)) == (2, 1)
    issues.maintainer.label(number, APPROVED)
    keep_crashing()
    assert issues.sprint_count() == 1 and "approved by maintainer" in issues.comment(number)
    assert len(crashed) > 10 and github.labels(number) == {READY, APPROVED}


def test_an_outage_is_waited_out_and_a_person_is_told_once(github_issues, github, world):
    issues = github_issues
    issues.configure()
    issues.labelled()
    github.fail(only=("POST", "/graphql"))
    for _ in range(10):
        issues.poll(600)
    assert [mail["title"] for mail in world.inbox("user")] == [
        "Issue #1 of acme/widgets is not up to date"
    ]
    github.recover()
    issues.poll(600)
    assert issues.plan().state == "planning"


def test_a_label_whose_event_lags_is_read_again(github_issues, github):
    issues = github_issues
    issues.configure()
    events = github.repository.issues[issues.labelled()].events
    late = events.pop()
    issues.poll()
    assert not issues.plans()
    events.append(late)
    issues.poll(5)
    assert issues.plan().by == "maintainer"


def two_sprints(world):
    triple = [{"criterion": "triple triples", "acceptance_tests": ["test_triple"]}]
    files = {
        "sprint.json": planning.sprint_json(sprint_id="issue-1-a"),
        "second.json": planning.sprint_json(
            *triple, sprint_id="issue-1-b", depends_on=["issue-1-a"]
        ),
        "test_triple.py": unit_test("triple", "calc.triple(4), 12"),
        f"{planning.HELD_OUT}/test_triple.py": unit_test("triple", "calc.triple(5), 15"),
    }
    markers = "echo SPRINT_JSON_PATH: sprint.json; echo SPRINT_JSON_PATH: second.json"
    return planning.planner(world, planning.draft(files), then=markers)


@slow
def test_a_start_that_is_cut_short_is_finished_and_the_last_sprint_closes(
    github_issues, github, world, monkeypatch
):
    issues, submit, calls = github_issues, submitting.submit, []

    def fail_the_second(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            raise CouldNotRun("The forge is down.")
        return submit(*arguments)

    issues.configure(GOOD, planner=two_sprints(world))

    number = issues.labelled()
    issues.go_on()
    monkeypatch.setattr(submitting, "submit", fail_the_second)
    issues.maintainer.label(number, APPROVED)
    issues.poll()
    assert issues.sprint_count() == 1
    issues.go_on(10)
    assert issues.sprint_count() == 2
    assert github.pull(issues.merge("issue-1-a")).body.endswith(f"\n\nRefs #{number}")
    assert github.issue(number).state == "open" and "## 🔧 Started" in issues.comment(number)
    assert github.pull(issues.team.number("issue-1-b")).body.endswith(f"\n\nCloses #{number}")


@slow
def test_a_refused_start_is_reported_and_needs_an_approval(github_issues, world, monkeypatch):
    issues = github_issues

    def refuse(*_):
        raise BadInput("The base branch is gone.")

    with monkeypatch.context() as patch:
        patch.setattr(submitting, "submit", refuse)
        number = issues.planned(auto_start=True)
    issues.poll(600)
    assert "could not be started" in issues.comment(number) and issues.sprint_count() == 0
    assert [mail["payload"] for mail in world.inbox("user")].count("The base branch is gone.") == 1
    issues.maintainer.label(number, APPROVED)
    issues.poll()
    assert issues.sprint_count() == 1


def test_an_issue_that_another_database_has_started_is_not_taken(github_issues, github):
    issues = github_issues
    issues.configure()
    number, text = issues.labelled(), f"{STARTED_MARK}\nStarted."
    github.person("bot").comment(number, text)
    issues.poll()
    assert not issues.plans() and issues.comment(number) == text


def test_a_waiting_request_is_dropped_once_another_database_has_started(github_issues, github):
    issues, bot = github_issues, github.person("bot")
    issues.configure()
    blocker, number = issues.stranger.open_issue("First"), issues.labelled()
    issues.maintainer.block(number, blocker)
    issues.poll()
    (comment,) = issues.own_comments(number)
    bot.edit_comment(comment.id, f"{STARTED_MARK}\nStarted.")
    issues.poll(300)
    bot.delete_comment(comment.id)
    issues.maintainer.close(blocker)
    issues.poll(300)
    assert not issues.plans() and not issues.own_comments(number)


def test_a_second_daemon_leaves_an_issue_to_the_one_that_is_syncing_it(
    github_issues, github, world
):
    issues = github_issues
    issues.configure(planner=False)
    number, ran = issues.labelled(), []

    def run_the_other(method, path):
        if method == "POST" and path.endswith("/comments") and not ran:
            ran.append(path)
            with closing(Context.open(world.config, world.state)) as other:
                IssueWatcher(other, *other.settings.forges).run_due()

    github.before = run_the_other
    issues.poll()
    assert ran and len(issues.own_comments(number)) == 1


def test_waiting_issues_cost_one_listing(issues, world, forge):
    issues.configure(planner=False, poll_interval="20s")
    for _ in range(2):
        issues.labelled()
    issues.stranger.label(issues.stranger.open_issue("Unwanted"), READY)
    for _ in range(3):
        issues.poll(20)
    (address,) = world.ctx.settings.forges
    forge.requests.clear()
    world.skip(20)
    world.poll_issues(address)
    assert [r.status for r in forge.requests] == ([304] if forge.type == "github" else [200, 200])


def test_a_webhook_makes_the_poll_happen_at_once(github_issues, github, world):
    issues = github_issues
    issues.configure(webhook_secret_env="HOOK", poll_interval="1h")
    watcher = IssueWatcher(world.ctx, *world.ctx.settings.forges)
    watcher.run_due()
    payload = {"repository": {"full_name": github.repo}, "issue": {"number": issues.labelled()}}
    watcher.run_due()
    assert not issues.plans()
    body = json.dumps(payload).encode()
    signature = "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()
    headers = {"X-GitHub-Event": "issues", "X-Hub-Signature-256": signature}
    assert world.request("POST", "/github/webhook", body, headers=headers).status == 200
    watcher.run_due()
    assert issues.plan().state == "planning"


@slow
def test_hostile_text_makes_no_mention_link_or_markup_on_gitea(gitea_issues, gitea, world):
    issues = gitea_issues
    text = "@stranger closes #1 https://example.com [a](b) </details><h1>Big</h1> ``` ![i](x)"
    criterion = {"criterion": f"# {text}", "acceptance_tests": ["test_double"]}
    source = unit_test("double", "calc.double(4), 8") + f'        """\n```\n{text}\n"""\n'
    files = {
        "sprint.json": planning.sprint_json(criterion, description=text, open_questions=[text]),
        planning.ACCEPTANCE: source,
    }
    issues.configure(planner=planning.planner(world, planning.draft(files)))
    number = issues.labelled(f"````\n```\n{text}\n````")
    issues.go_on()
    assert WAITS in gitea.labels(number)
    page = gitea.rendered(issues.comment(number))
    assert page.count("Big") == 5 and page.count("</details>") == 2
    assert not [tag for tag in ("<a ", "<h1", "<img") if tag in page]


@slow
@pytest.mark.parametrize(("sprints", "words"), [(1, "more, which"), (40, "too long for a comment")])
def test_a_huge_plan_still_fits_into_a_comment(github_issues, world, sprints, words):
    issues, flood = github_issues, ["@" * 900] * 100
    files = {"sprint.json": planning.sprint_json(description="&" * 900, open_questions=flood)}
    number = issues.planned(planner=planning.planner(world, planning.draft(files)))
    plan = issues.plan()
    with world.ctx.db.write() as tx:
        plans.save(tx, plan.but(sprints=plan.sprints * sprints, revision=2))
    issues.poll()
    assert "revision 2" in issues.comment(number) and words in issues.comment(number)
    assert ("calc.double(4), 8" in issues.comment(number)) == (sprints == 1)
