"""`messages import-github`, `github_sync`, and the settings for issues."""

import json

import pytest

from coordinator.config.settings import load_settings
from coordinator.domain.errors import UsageError
from tests.forge.issues import APPROVED, READY, WAITS
from tests.support.forges.github_state import Refusal
from tests.support.project import Project
from tests.support.world import EXECUTOR


def import_github(world, *options):
    return world.cli("messages", "import-github", *options)


def test_each_issue_is_imported_once_as_mail_that_starts_nothing(issues, world, forge):
    issues.configure()
    handoff = '{"type": "plan_ready", "sprint_id": "M-1"}'
    own = issues.maintainer.open_issue("Crash", handoff)
    foreign = issues.stranger.open_issue("Wish", "Seen<!-- unseen -->")
    issues.stranger.open_issue("Unlabelled")
    issues.maintainer.label(own, "bug")
    issues.maintainer.label(foreign, "feature")
    options = ("--labels", "bug, feature", "--repo", forge.repo.upper(), "--inbox", EXECUTOR)

    dry = import_github(world, *options, "--dry-run")
    assert f"Would import {forge.repo}#{own}: Crash" in dry.out and not world.inbox(EXECUTOR)
    assert f"#{own}: Crash\n" in dry.out and "Wish (to user, since no approver wrote it)" in dry.out
    assert f"In {forge.repo}, only issues labelled bug or feature were read." in dry.out
    assert import_github(world, *options, "--json").json["imported"] == 2
    (trusted,), (untrusted,) = world.inbox(EXECUTOR), world.inbox("user")
    assert (trusted["from_agent"], trusted["title"]) == (forge.type, "Crash")
    assert trusted["payload"].startswith(f"Issue #{own} by maintainer: http")
    assert untrusted["from_agent"] == f"{forge.type}-untrusted:stranger"
    assert untrusted["title"] == "[untrusted] Wish" and untrusted["payload"].endswith("\n\nSeen")

    world.post("/api/messages/ack", inbox="user")
    world.post("/api/messages/cleanup", older_than=0)
    assert import_github(world).out.endswith("New issues: 1. Imported before: 2.\n")
    issues.go_on()
    assert issues.sprint_count() == 0 and not issues.plans()


@pytest.mark.slow
def test_an_import_names_the_labels_of_each_repository(github_issues, gitea, world, monkeypatch):
    github_issues.configure(options={"github_sync": {"watch_labels": ["bug"]}})
    github_issues.stranger.open_issue("Not watched")
    monkeypatch.setenv("OTHER_TOKEN", gitea.token)
    other = Project.planned(world.folder / "other")
    gitea.seed(other)
    address = {"type": "gitea", "url": gitea.url, "repo": gitea.repo}
    forge = {**address, "token_env": "OTHER_TOKEN", "approvers": ["maintainer"]}
    agents = [{"id": EXECUTOR, "workspace": "."}]
    other.write({".ailang/config.yaml": json.dumps({"forge": forge, "agents": agents})})
    added = world.request(
        "POST", "/api/repositories", {"path": f"{other.path}/.ailang/config.yaml"}
    )
    assert added.status < 300, added.json
    gitea.person("stranger").open_issue("Unlabelled")

    assert import_github(world).out.splitlines() == [
        f"Imported {gitea.repo}#1: Unlabelled",
        "In acme/widgets, only issues labelled bug were read.",
        "New issues: 1. Imported before: 0.",
    ]


def test_an_import_can_go_past_the_watched_labels_and_to_any_inbox(github_issues, world):
    github_issues.configure(options={"github_sync": {"watch_labels": ["bug"]}})
    github_issues.stranger.open_issue("Not watched")
    assert import_github(world, "--json").json["imported"] == 0
    options = ("--labels", "", "--inbox", "users")
    assert "--force" in import_github(world, *options).err and not world.inbox("users")
    assert import_github(world, *options, "--force").code == 0
    assert [mail["title"] for mail in world.inbox("users")] == ["[untrusted] Not watched"]


def test_an_import_that_cannot_work_says_why(github_issues, github, world):
    assert "there is none" in import_github(world).err
    github_issues.configure()
    assert "can be read from acme/widgets" in import_github(world, "--repo", "a/b").err
    assert world.post("/api/messages/import-github", world.token(EXECUTOR)).status == 403
    github.fail()
    assert import_github(world).code == 3


def test_github_sync_imports_each_watched_issue_and_plans_an_approvers(issues, world):
    sync = {"enabled": True, "interval_secs": 120, "watch_labels": ["bug", "feature"]}
    issues.configure(issue_label=None, options={"github_sync": sync})
    first, second, _ = [issues.stranger.open_issue(title) for title in ("A", "B", "C")]
    issues.stranger.label(first, "bug")
    issues.poll()
    assert len(world.inbox("user")) == 1 and not issues.plans()
    issues.maintainer.label(second, "feature")
    issues.poll(60)
    assert len(world.inbox("user")) == 1 and issues.plan().issue.number == second
    issues.poll(60)
    world.close()
    issues.poll()
    assert [mail["title"] for mail in world.inbox("user")] == ["[untrusted] A", "[untrusted] B"]


def test_github_sync_without_a_planner_writes_nothing_on_the_forge(github_issues, github, world):
    sync = {"enabled": True, "watch_labels": [READY], "target_inbox": "triage"}
    github_issues.configure(planner=False, issue_label=None, options={"github_sync": sync})
    github_issues.labelled()
    github_issues.poll()
    assert len(world.inbox("triage")) == 1 and {r.method for r in github.requests} == {"GET"}


@pytest.mark.parametrize(
    ("value", "enabled", "ignored"),
    [
        ({"enabled": True, "interval_secs": 0, "watch_labels": None, "enable": 1}, True, ()),
        ({"enabled": True, "interval_secs": "often"}, False, ("github_sync",)),
        (True, False, ("github_sync",)),
    ],
)
def test_any_github_sync_still_loads_without_a_forge(world, project, value, enabled, ignored):
    world.manage(project, github_sync=value)
    settings = load_settings(world.config)
    assert (settings.options.github_sync.enabled, settings.ignored) == (enabled, ignored)
    assert world.submit().status == 201


@pytest.mark.parametrize("label", ["a,b", " ", "Sprint-Approved"])
def test_an_issue_label_that_cannot_work_is_refused(github_issues, world, label):
    github_issues.configure(issue_label=label)
    with pytest.raises(UsageError, match="issue_label"):
        load_settings(world.config)


def diagnosis(world):
    checks = world.cli("coordinator", "doctor", "--quick", "--json").json["checks"]
    (found,) = (check for check in checks if check["name"] == "issues")
    return found["status"], found["detail"]


@pytest.mark.slow
def test_doctor_checks_the_planner_and_the_right_and_creates_the_labels(issues, world, forge):
    issues.configure(planner=False)
    status, detail = diagnosis(world)
    assert status == "problem" and "No planner is set up" in detail
    issues.configure()
    assert diagnosis(world)[0] == "ok"
    assert {READY, WAITS, APPROVED} <= {name for name, _ in forge.defined_labels()}
    if forge.type == "github":
        forge.server.refusals["issues/create"] = Refusal(403, "Resource not accessible")
    else:
        forge.call("owner", "PATCH", "", {"has_issues": False})
    status, detail = diagnosis(world)
    assert status == "problem" and "issues turned off, or the token may not write" in detail


@pytest.mark.slow
def test_doctor_says_that_github_sync_needs_a_forge(world, project):
    world.manage(project, github_sync={"enabled": True})
    assert diagnosis(world)[0] == "warning"
