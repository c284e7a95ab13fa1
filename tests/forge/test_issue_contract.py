"""What both adapters promise about issues."""

import pytest

from coordinator.forge.interface import Label, Unavailable
from tests.support.forges.github_state import Refusal
from tests.support.project import BRANCH, work

TRICKY = "One <b>two</b> & 'three' \"é\"\r\n\r\n<span class='gd'>&amp;</span>"


@pytest.fixture
def adapter(forge, adapter_for):
    return adapter_for(forge)


def numbers(issues):
    return [issue.number for issue in issues]


def test_issues_are_listed_by_label_and_without_pull_requests(forge, adapter, project):
    project.push(work())
    forge.seed(project, BRANCH)
    person = forge.person("maintainer")
    *ready, closed, other = [person.open_issue(f"Wish {n}") for n in range(8)]
    pull = person.open_pull(BRANCH)
    for number in (*ready, closed, pull):
        person.label(number, "Agent ready")
    person.close(closed)

    assert numbers(adapter.open_issues("Agent ready")) == ready
    assert numbers(adapter.open_issues("agent READY")) == ready
    assert numbers(adapter.open_issues()) == [*ready, other]
    assert adapter.open_issues("no such label") == []
    assert adapter.issue(pull).is_pull and adapter.issue(99) is None

    forge.next_second()
    person.edit_issue(other, body="Changed")
    assert numbers(adapter.open_issues(since=adapter.issue(other).updated_at)) == [other]


def test_an_issue_is_read_with_its_events_and_closed(forge, adapter):
    author, maintainer = forge.person("stranger"), forge.person("maintainer")
    number = author.open_issue("First", TRICKY)
    maintainer.label(number, "ready")
    author.edit_issue(number, title="Second")
    adapter.add_label(number, Label("waiting", "fbca04", "Waits"))
    adapter.add_comment(number, "Seen")
    for _ in range(2):
        adapter.remove_label(number, "waiting")

    issue = adapter.issue(number)
    assert (issue.title, issue.body, issue.author) == ("Second", TRICKY, "stranger")
    assert (issue.labels, issue.comment_count, issue.is_open) == ({"ready"}, 1, True)
    assert issue.url.endswith(f"/{forge.repo}/issues/{number}") and not issue.is_pull

    for _ in range(2):
        adapter.close_issue(number)
    assert forge.issue(number).state == "closed" and not adapter.issue(number).is_open
    events = [event for event in adapter.issue_events(number) if event.kind != "other"]
    assert [(e.kind, e.actor, e.label, e.old_title) for e in events] == [
        ("labeled", "maintainer", "ready", ""),
        ("renamed", "stranger", "", "First"),
        ("labeled", "bot", "waiting", ""),
        ("unlabeled", "bot", "waiting", ""),
        ("closed", "bot", "", ""),
    ]
    forge.person("owner").delete_issue(number)
    assert adapter.issue(number) is None


def test_each_version_of_a_public_description_is_read(forge, adapter):
    forge.make_public()
    author = forge.person("stranger")
    number = author.open_issue("Wish", "One")
    assert adapter.body_versions(number) == []
    author.edit_issue(number, body=TRICKY)
    forge.next_second()
    author.edit_issue(number, body="two and more")

    versions = adapter.body_versions(number)
    assert [version.text for version in versions] == ["One", TRICKY, "two and more"]
    assert versions[1].at < versions[2].at

    for count in range(100 if forge.type == "github" else 20):
        author.edit_issue(number, body=f"Flood {count}")
    assert {version.text for version in adapter.body_versions(number)} == {None}

    forge.fail()
    with pytest.raises(Unavailable):
        adapter.body_versions(number)


@pytest.mark.slow
def test_gitea_shows_no_history_of_a_private_issue(gitea, adapter_for):
    number = gitea.person("stranger").open_issue("Wish", "One")
    gitea.person("stranger").edit_issue(number, body="Two")
    assert adapter_for(gitea).body_versions(number) is None


def test_githubs_history_may_be_deleted_or_refused(github, adapter_for):
    adapter, author = adapter_for(github), github.person("stranger")
    number = author.open_issue("Wish", "One")
    author.edit_issue(number, body="Two")
    github.repository.issues[number].edits[-1].update(
        deletedAt=github.repository.now(), diff="deleted"
    )
    assert [version.text for version in adapter.body_versions(number)] == [None, "Two"]
    assert adapter.body_versions(99) is None
    github.server.refusals["graphql"] = Refusal(403, "Forbidden")
    assert adapter.body_versions(number) is None
    for kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
        github.server.refusals["graphql"] = Refusal(200, "", type=kind, message="Not this token")
        assert adapter.body_versions(number) is None
    github.server.refusals["graphql"] = Refusal(200, "", type="RATE_LIMITED", message="Slow down")
    with pytest.raises(Unavailable, match="Slow down"):
        adapter.body_versions(number)


def test_only_open_issues_block(forge, adapter):
    person = forge.person("maintainer")
    number, done, *open_ones = [person.open_issue(f"Wish {n}") for n in range(8)]
    assert adapter.blockers(number) == []
    for blocker in (done, *open_ones):
        person.block(number, blocker)
    person.close(done)
    assert sorted(adapter.blockers(number)) == open_ones


def test_the_right_to_write_issues_is_found_without_opening_one(forge, adapter, adapter_for):
    assert adapter.can_write_issues()
    assert not adapter_for(forge, token=forge.token_of("reader")).can_write_issues()
    assert adapter.open_issues() == []
