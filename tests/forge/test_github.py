"""What only GitHub does, against the fake, and the validation that keeps the fake honest."""

import httpx
import pytest

from coordinator.domain.errors import CouldNotRun
from coordinator.forge.interface import CommitStatus, PullMerged, Unavailable
from tests.support.forges import installed
from tests.support.forges.github_state import Refusal
from tests.support.forges.openapi import Violation


@pytest.fixture
def adapter(github, project, adapter_for):
    github.seed(project)
    return adapter_for(github)


@pytest.fixture
def head(github, adapter):
    """Of pull request 1."""
    github.open_many(["work"])
    return github.head("work")


def merge(adapter, head):
    return adapter.merge(1, head, "merge", "Merge", "")


def test_polling_idle_pull_requests_is_free_and_misses_no_change_on_any_page(github, adapter):
    github.open_many([f"b{n}" for n in range(100)])
    assert len(adapter.open_pulls()) == 100
    adapter.open_pulls()
    spent = github.spent
    for _ in range(3):
        assert len(adapter.open_pulls()) == 100
    assert github.spent == spent == 2

    github.open_many(["last"])
    assert [pull.number for pull in adapter.open_pulls()] == list(range(1, 102))
    github.person("maintainer").label(101, "approved")
    assert adapter.open_pulls()[-1].labels == {"approved"}
    assert [seen.status for seen in github.requests[-2:]] == [304, 200]
    github.person("maintainer").close(101)
    assert len(adapter.open_pulls()) == 100


def test_links_are_followed(github, adapter, head):
    for n in range(205):
        github.person("stranger").comment(1, str(n))
    assert [comment.body for comment in adapter.comments(1)] == [str(n) for n in range(205)]
    assert len(github.requests) == 3


@pytest.mark.parametrize("left", [0, 1])
def test_a_spent_allowance_waits_for_its_reset_whatever_our_clock_says(github, adapter_for, left):
    adapter = adapter_for(github, clock=lambda: 0)
    github.server.limit = left
    with pytest.raises(Unavailable) as raised:
        adapter.open_pulls()
        adapter.open_pulls()
    assert raised.value.until == pytest.approx(3600, abs=60)
    assert len(github.requests) == 1


def test_an_app_has_no_login(github, adapter_for):
    assert adapter_for(github, token=github.token_of("app")).login() == ""


def test_an_app_is_told_apart_from_other_bots(github, adapter_for):
    adapter = adapter_for(github, token=github.token_of("app"))
    logins = ["app[bot]", "other-app[bot]", "app", "bot"]
    assert [login for login in logins if adapter.is_own(login)] == ["app[bot]"]
    assert len(github.requests) == 2


def test_an_app_whose_name_is_refused_counts_any_bot_as_itself(github, adapter_for):
    github.server.refusals["graphql"] = Refusal(403, "Forbidden")
    adapter = adapter_for(github, token=github.token_of("app"))
    assert adapter.is_own("app[bot]") and not adapter.is_own("app")


@pytest.mark.parametrize(
    ("account", "operation", "own"),
    [("app", "graphql", "app[bot]"), ("bot", "users/get-authenticated", "bot")],
)
def test_a_refused_name_is_asked_for_again(github, adapter_for, account, operation, own):
    now = [0]
    github.server.refusals[operation] = Refusal(403, "Forbidden")
    adapter = adapter_for(github, token=github.token_of(account), clock=lambda: now[0])

    def counted():
        return [login for login in ("bot", "app[bot]", "other-app[bot]") if adapter.is_own(login)]

    while_refused = counted()
    github.server.refusals.clear()
    assert counted() == while_refused != [own]
    now[0] = 300
    assert counted() == [own]


def test_an_outage_leaves_an_apps_name_to_be_asked_for_again(github, adapter_for):
    adapter = adapter_for(github, token=github.token_of("app"))
    github.fail(only=("POST", "/graphql"))
    with pytest.raises(Unavailable):
        adapter.is_own("other-app[bot]")
    github.recover()
    assert not adapter.is_own("other-app[bot]")


def test_a_branch_without_new_commits_has_no_pull_request(github, adapter, project):
    github.person("bot").push(project, "main:refs/heads/same")
    with pytest.raises(CouldNotRun, match="No commits between") as raised:
        adapter.create_pull("same", "main", "Nothing", "")
    assert raised.value.permanent


@pytest.mark.parametrize("ruleset", [False, True])
def test_a_check_counts_only_from_the_app_that_must_report_it(github, adapter, head, ruleset):
    github.protect("main", checks=["ci"], app=7, ruleset=ruleset)
    github.protect("main", checks=["lint"], ruleset=not ruleset)
    person = github.person("stranger")
    person.report_check(head, "ci", "success", app=8)
    person.report_check(head, "lint", "timed_out")
    assert adapter.required_checks(head, "main") == {"ci": "pending", "lint": "failure"}
    person.report_check(head, "ci", "neutral", app=7)
    person.report_check(head, "lint", "success")
    adapter.set_status(head, CommitStatus("lint", "pending", ""))
    assert adapter.required_checks(head, "main") == {"ci": "success", "lint": "pending"}


def test_rulesets_and_check_runs_may_be_out_of_reach(github, adapter, head):
    github.protect("main", checks=["verdict"])
    github.server.refusals = {
        "repos/get-branch-rules": Refusal(403, "Upgrade to GitHub Pro to enable this feature."),
        "checks/list-for-ref": Refusal(403, "Resource not accessible by personal access token"),
    }
    assert adapter.required_checks(head, "main") == {}
    adapter.set_status(head, CommitStatus("verdict", "success", ""))
    assert adapter.required_checks(head, "main") == {"verdict": "success"}
    github.server.refusals["repos/get-branch-rules"] = Refusal(403, "Resource not accessible")
    with pytest.raises(CouldNotRun, match="Metadata: read"):
        adapter.required_checks(head, "main")


@pytest.mark.parametrize(("who", "ruleset"), [("bot", False), ("bot", True), ("owner", True)])
def test_a_merge_queue_is_entered_and_not_jumped(github, adapter_for, head, who, ruleset):
    github.protect("main", merge_queue=True, ruleset=ruleset)
    adapter, main = adapter_for(github, token=github.token_of(who)), github.head("main")
    entry = merge(adapter, head)
    assert adapter.queue_state(1, entry).stage == "requested" and merge(adapter, head) == entry
    (commit,) = github.advance_queue()
    assert adapter.queue_state(1, entry).stage == "queued" and github.head("main") == main
    assert adapter.queue_commits() == {commit: "main"}


def test_an_admin_waits_until_github_knows_and_the_branch_is_up_to_date(
    github, adapter_for, project, head
):
    admin = adapter_for(github, token=github.token_of("owner"))
    project.commit({"elsewhere": "1"})
    github.seed(project)
    github.protect("main", strict=True)
    github.repository.checking = True
    assert "still checking" in merge(admin, head).reason
    github.settle(1)
    assert "up to date" in merge(admin, head).reason
    github.repository.protections.clear()
    assert merge(admin, head) == PullMerged(github.head("main"))


def test_a_label_that_the_token_may_not_remove_is_an_error(github, adapter, head):
    github.person("stranger").label(1, "approved")
    github.server.refusals["issues/remove-label"] = Refusal(404, "Not Found")
    with pytest.raises(CouldNotRun, match="Pull requests: write"):
        adapter.remove_label(1, "approved")


@pytest.mark.parametrize(
    ("method", "path", "body", "violation"),
    [
        ("POST", "/pulls/1/merge", {}, "no operation"),
        ("PUT", "/pulls/1/merge", {"head_commit_id": "abc"}, "no field head_commit_id"),
        ("PUT", "/pulls/1/merge", {"merge_method": "octopus"}, "request, at .*merge_method"),
        ("GET", "/pulls?limit=5", None, "no parameter limit"),
        ("GET", "/pulls?state=merged", None, "parameter state"),
        ("GET", "/pulls/1", None, "reply 200, at .*title"),
    ],
)
def test_a_violation_of_the_description_fails_the_test(github, head, method, path, body, violation):
    installed.need("openapi.json")
    github.repository.pulls[1].title = 7
    headers = {"Authorization": f"Bearer {github.token}"}
    httpx.request(
        method, f"{github.url}/api/v3/repos/{github.repo}{path}", json=body, headers=headers
    )
    with pytest.raises(Violation, match=violation):
        github.close()
    github.proxy.errors.clear()
