"""Changing a pull request's base, and protection that wants a branch to be up to date."""

import pytest

from coordinator.domain.errors import CouldNotRun
from tests.support.project import BRANCH, work


@pytest.fixture
def opened(project):
    """Opens a pull request that passes `ci`, and returns its number and its head."""

    def open_pull(forge):
        commit = project.push(work())
        forge.seed(project, BRANCH)
        forge.person("maintainer").push(project, "main:refs/heads/parent")
        forge.person("maintainer").report_check(commit, "ci", "success")
        return forge.person("bot").open_pull(BRANCH), commit

    return open_pull


def move_main(forge, project):
    project.commit({"other.py": "X = 1\n"})
    forge.person("maintainer").push(project, "main")


def test_a_pull_request_is_retargeted(forge, opened, adapter_for):
    number, _ = opened(forge)
    adapter_for(forge).retarget(number, "parent")
    assert forge.pull(number).base == "parent"
    with pytest.raises(CouldNotRun) as refused:
        adapter_for(forge).retarget(number, "missing")
    assert refused.value.permanent and forge.pull(number).base == "parent"


def test_a_merge_that_is_refused_as_behind_says_so(forge, project, opened, adapter_for):
    number, commit = opened(forge)
    move_main(forge, project)
    forge.protect("main", ["ci"], strict=True)
    forge.settle(number)
    outcome = adapter_for(forge).merge(number, commit, "merge", "Title", "")
    assert outcome.behind and not outcome.permanent


@pytest.mark.parametrize(
    ("protection", "expected"),
    [
        ({}, None),
        ({"strict": True}, True),
        ({"strict": True, "reviews": 1}, None),
        ({"strict": True, "reviews": 1, "ruleset": True}, True),
        ({"strict": True, "ruleset": True, "merge_queue": True}, False),
    ],
)
def test_what_github_shows_of_the_rule(github, project, opened, adapter_for, protection, expected):
    number, _ = opened(github)
    move_main(github, project)
    github.protect("main", ["ci"], **protection)
    assert adapter_for(github).requires_up_to_date(number) is expected
