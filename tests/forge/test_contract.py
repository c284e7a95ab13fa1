"""What both adapters promise. A push to Gitea is slow, so a test tells a story of several steps."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from coordinator.domain.errors import CouldNotRun
from coordinator.forge.interface import CommitStatus, Label, PullMerged, PullNotMerged, Unavailable
from coordinator.forge.registry import FORGES
from tests.support.forges.proxy import wait_for
from tests.support.project import BRANCH, GOOD, work

WAITING = Label("needs review/by a person?", "fbca04", "Waits. " * 50)


@pytest.fixture
def adapter(forge, adapter_for):
    return adapter_for(forge)


@pytest.fixture
def maintainer(forge):
    return forge.person("maintainer")


@pytest.fixture
def head(forge, project):
    commit = project.push(work())
    project.git("branch", "release/1", "main")
    forge.seed(project, BRANCH, "release/1")
    return commit


@pytest.fixture
def number(adapter, head):
    return adapter.create_pull(BRANCH, "main", "Doubling", "Adds `double`.").number


def merge(adapter, number, commit, method="merge"):
    """Once the forge has finished looking for conflicts."""

    def outcome():
        result = adapter.merge(number, commit, method, "Merge M-1", "Judged.")
        return None if "still checking" in getattr(result, "reason", "") else result

    return wait_for(outcome, "the forge's check")


def test_a_pull_request_is_created_once_and_followed_to_its_end(
    forge, adapter, maintainer, project, head
):
    assert adapter.login() == "bot"
    assert adapter.latest_pull(BRANCH, "main") is None
    pull = adapter.create_pull(BRANCH, "main", "Doubling " * 40, "Body é")
    assert (pull.state, pull.branch, pull.head, pull.base) == ("open", BRANCH, head, "main")
    assert (pull.from_fork, pull.merge_commit, pull.merged_by) == (False, None, None)
    assert forge.repo in pull.url and abs(pull.updated_at - time.time()) < 60
    assert forge.pull(pull.number).body == "Body é"
    assert adapter.create_pull(BRANCH, "main", "Again", "").number == pull.number
    assert adapter.latest_pull(BRANCH, "release/1") is None

    pushed = project.push({"more": "1"})
    maintainer.push(project, BRANCH)
    assert adapter.pull(pull.number).head == pushed
    assert [(p.number, p.head) for p in adapter.open_pulls()] == [(pull.number, pushed)]

    adapter.close_pull(pull.number)
    adapter.close_pull(pull.number)
    assert adapter.open_pulls() == []
    second = maintainer.open_pull(BRANCH)
    maintainer.close(second)
    assert (adapter.latest_pull(BRANCH, "main").number, forge.pull(second).state) == (
        second,
        "closed",
    )
    maintainer.reopen(pull.number)
    assert adapter.latest_pull(BRANCH, "main").number == pull.number
    maintainer.retarget(pull.number, "release/1")
    maintainer.close(pull.number)
    assert adapter.latest_pull(BRANCH, "release/1").number == pull.number


def test_a_fork_with_our_branch_name_is_not_ours(forge, adapter, head):
    theirs = forge.person("stranger").open_pull_from_fork(BRANCH)
    assert [(p.number, p.from_fork) for p in adapter.open_pulls()] == [(theirs, True)]
    assert adapter.latest_pull(BRANCH, "main") is None
    assert adapter.create_pull(BRANCH, "main", "Ours", "").number != theirs


def test_a_merged_pull_request_keeps_its_head_whatever_becomes_of_the_branch(
    forge, adapter, maintainer, project, number
):
    head = project.push({"last minute": "1"})
    maintainer.push(project, BRANCH)
    commit = maintainer.merge(number)
    project.push({"later": "1"})
    for refspec in (BRANCH, f":{BRANCH}"):
        maintainer.push(project, refspec)
        for pull in (adapter.pull(number), adapter.latest_pull(BRANCH, "main")):
            assert (pull.state, pull.branch, pull.head) == ("merged", BRANCH, head)
            assert (pull.merge_commit, pull.merged_by) == (commit, "maintainer")
    adapter.close_pull(number)
    assert forge.pull(number).state == "merged"


def test_comments_and_reviews(forge, adapter, maintainer, number):
    ours = adapter.add_comment(number, "Round 1")
    for n in range(6):
        maintainer.comment(number, f"Note {n}")
    assert adapter.edit_comment(ours.id, "Round 2").body == "Round 2"
    expected = [("bot", "Round 2"), *(("maintainer", f"Note {n}") for n in range(6))]
    assert [(c.author, c.body) for c in adapter.comments(number)] == expected
    assert forge.comments(number)[0] == (ours.id, "bot", "Round 2")
    maintainer.delete_comment(ours.id)
    assert adapter.edit_comment(ours.id, "Round 3") is None

    forge.person("bot").review(number, "Our draft", "pending", [("calc.py", 5, "Unsent")])
    forge.person("stranger").review(number, verdict="approve")
    maintainer.review(number, "Not yet", "request_changes", [("calc.py", 6, "Use a shift")])
    assert {(c.author, c.body, c.file, c.line) for c in adapter.review_comments(number)} == {
        ("maintainer", "Not yet", None, None),
        ("maintainer", "Use a shift", "calc.py", 6),
    }
    assert len(adapter.comments(number)) == 6


def test_labels_are_created_once_and_others_are_left_alone(forge, adapter, maintainer, number):
    maintainer.label(number, "Bug")
    wanted = [Label(f"l{n}", "0e8a16", "") for n in range(7)]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(adapter.ensure_labels, [[Label("bug", "000000", ""), *wanted]] * 2))
    assert forge.defined_labels() == [("Bug", "ededed"), *((x.name, x.colour) for x in wanted)]

    adapter.add_label(number, WAITING)
    adapter.add_label(number, WAITING)
    assert forge.labels(number) == adapter.pull(number).labels == {"Bug", WAITING.name}
    assert forge.defined_labels().count((WAITING.name, WAITING.colour)) == 1
    for name in (WAITING.name.upper(), WAITING.name, "unheard of", ".."):
        adapter.remove_label(number, name)
    assert forge.labels(number) == {"Bug"}

    maintainer.delete_label(WAITING.name)
    adapter.add_label(number, WAITING)
    assert adapter.open_pulls()[0].labels == {"Bug", WAITING.name}


def test_labellings_are_additions_by_their_true_actor(forge, adapter, maintainer, number):
    stranger = forge.person("stranger")
    assert adapter.labellings(number) == []
    # These fill whole pages of Gitea's timeline with nothing.
    maintainer.review(number, "Hm", inline=[("calc.py", 6, f"Point {n}") for n in range(11)])
    for person in (maintainer, maintainer, stranger):
        person.label(number, "approved")
        person.unlabel(number, "approved")
    adapter.add_label(number, Label("approved", "0e8a16", ""))
    maintainer.label(number, "approved")
    found = adapter.labellings(number)
    assert [x.actor for x in found] == ["maintainer", "maintainer", "stranger", "bot"]
    assert [x.id for x in found] == sorted({x.id for x in found})
    assert all(x.label == "approved" and abs(x.at - time.time()) < 60 for x in found)

    maintainer.delete_label("approved")
    stranger.label(number, "approved")
    last = adapter.labellings(number)[-1]
    assert last.actor == "stranger" and last.id > found[-1].id


def test_a_merge_waits_for_checks_and_reviews_even_for_an_admin(
    forge, adapter, adapter_for, maintainer, number, head
):
    assert adapter.required_checks(head, "main") == {}
    forge.protect("release/1", checks=["other"])
    assert adapter.required_checks(head, "release/1") == {"other": "pending"}
    forge.protect("main", checks=["ci / test", "verdict"], reviews=1)
    maintainer.report_check(head, "optional", "failure")
    adapter.set_status(
        head, CommitStatus("verdict", "success", "🎉 long " * 99, "http://localhost/r")
    )
    shown = forge.statuses(head)["verdict"]
    assert (shown.state, shown.url, shown.description[-1]) == ("success", "http://localhost/r", "…")
    for state in ("pending", "failure", "success", "pending", "failure"):
        maintainer.report_check(head, "ci / test", state)
        assert adapter.required_checks(head, "main") == {"ci / test": state, "verdict": "success"}

    admin = adapter_for(forge, token=forge.token_of("owner"))
    before = forge.head("main")
    for each in (adapter, admin):
        refusal = merge(each, number, head)
        assert "checks" in refusal.reason and not refusal.permanent
    maintainer.report_check(head, "ci / test", "skipped")
    assert set(adapter.required_checks(head, "main").values()) == {"success"}
    for each in (adapter, admin):
        refusal = merge(each, number, head)
        assert "review" in refusal.reason or "approvals" in refusal.reason
        assert not refusal.permanent
    assert forge.head("main") == before
    maintainer.review(number, verdict="approve")
    assert merge(adapter, number, head) == PullMerged(forge.head("main"))


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_each_method_gives_the_new_commit_on_a_base_that_moved(forge, adapter, project, method):
    head = project.push(work())
    base = project.commit({"elsewhere": "1"})
    forge.seed(project, BRANCH)
    number = adapter.create_pull(BRANCH, "main", "Doubling", "").number
    result = merge(adapter, number, head, method)
    forge.fetch(project)
    assert result == PullMerged(project.head("forge/main"))
    parents = project.git("log", "-1", "--format=%P", result.commit).split()
    assert parents == ([base, head] if method == "merge" else [base])
    message = project.git("log", "-1", "--format=%B", result.commit)
    assert message.startswith("Change" if method == "rebase" else "Merge M-1\n\nJudged.")
    assert project.show(result.commit, "calc.py") == GOOD.strip()
    pull = adapter.pull(number)
    assert (pull.state, pull.merge_commit, pull.merged_by) == ("merged", result.commit, "bot")
    assert merge(adapter, number, head, method) == PullNotMerged(
        "The pull request is already merged."
    )


def test_a_push_just_before_the_merge_request_stops_it(
    forge, adapter, maintainer, project, number, head
):
    def push(method, path):
        if path.endswith("/merge") and forge.head(BRANCH) == head:
            project.push({"unjudged": "1"})
            maintainer.push(project, BRANCH)
            forge.settle(number)

    forge.settle(number)
    forge.before = push
    result = adapter.merge(number, head, "merge", "Merge", "")
    assert isinstance(result, PullNotMerged) and not result.permanent
    assert forge.requests[-1].status == 409 and forge.head(BRANCH) != head
    assert head[:12] in merge(adapter, number, head).reason
    assert forge.head("main") == project.head("main")


def test_refusals_say_whether_waiting_can_help(
    forge, adapter, adapter_for, maintainer, project, number, head
):
    reader = adapter_for(forge, token=forge.token_of("reader"))
    assert merge(reader, number, head).permanent
    with pytest.raises(CouldNotRun, match="write") as raised:
        reader.set_status(head, CommitStatus("verdict", "success", ""))
    assert raised.value.permanent
    forge.allow_only("squash")
    assert merge(adapter, number, head, "rebase").permanent

    project.commit({"calc.py": "conflicting"})
    maintainer.push(project, "main")
    forge.settle(number, conflict=True)
    refusal = adapter.merge(number, head, "squash", "Merge", "")
    assert "conflict" in refusal.reason and not refusal.permanent
    maintainer.close(number)
    assert merge(adapter, number, head) == PullNotMerged("The pull request is already closed.")


def test_a_lost_reply_is_unavailable_and_what_happened_can_be_read(forge, adapter, head):
    forge.fail("drop", only=("POST", "/pulls"), times=1)
    with pytest.raises(Unavailable):
        adapter.create_pull(BRANCH, "main", "Doubling", "")
    number = adapter.create_pull(BRANCH, "main", "Doubling", "").number
    assert [pull.number for pull in forge.pulls()] == [number]

    forge.settle(number)
    forge.fail("drop", only=("PUT" if forge.type == "github" else "POST", "/merge"))
    with pytest.raises(Unavailable):
        merge(adapter, number, head)
    assert adapter.pull(number).merge_commit == forge.head("main")


def test_an_outage_and_a_limit_pass(forge, adapter_for):
    now = [1000.0]
    adapter = adapter_for(forge, clock=lambda: now[0])
    forge.fail("down")
    with pytest.raises(Unavailable) as raised:
        adapter.login()
    assert (raised.value.permanent, raised.value.until) == (False, None)
    forge.recover()
    forge.fail("limit", retry_after=90, times=1)
    for now[0] in (1000, 1089):
        with pytest.raises(Unavailable) as raised:
            adapter.login()
        assert raised.value.until == 1090
    now[0] = 1090
    assert adapter.login() == "bot"
    assert [seen.status for seen in forge.requests] == [503, 429, 200]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"token": "not-the-token"}, "401.*wrong"), ({"repo": "acme/absent"}, "404.*does not exist")],
)
def test_a_wrong_token_or_repository_is_permanent(forge, adapter_for, change, cause):
    with pytest.raises(CouldNotRun, match=cause) as raised:
        adapter_for(forge, **change).open_pulls()
    assert raised.value.permanent
    assert change.get("token", forge.token) not in str(raised.value)


def test_a_renamed_repository_is_read_and_written(forge, adapter, number):
    forge.settle(number)
    forge.rename("gadgets")
    adapter.add_comment(number, "Still here")
    assert [comment.body for comment in forge.comments(number)] == ["Still here"]
    assert adapter.latest_pull(BRANCH, "main").number == number


def test_git_needs_the_header_and_goes_through_the_front(forge, project):
    url = FORGES[forge.type].git_url(forge.url, forge.repo)
    header = ["-c", f"http.extraHeader=Authorization: {FORGES[forge.type].git_header(forge.token)}"]

    def can_list(*options):
        command = ["env", "GIT_TERMINAL_PROMPT=0", "git", *options, "ls-remote", url]
        return subprocess.run(command, capture_output=True).returncode == 0

    project.git(*header, "push", "-q", url, "main")
    assert forge.head("main") == project.head() and forge.head("absent") is None
    assert can_list(*header) and not can_list()
    forge.fail("down", api=False)
    assert not can_list(*header)
