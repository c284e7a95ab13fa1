"""What only Gitea does, against the real one."""

import pytest

from coordinator.forge.gitea_checks import matches
from coordinator.forge.interface import Label, PullMerged
from tests.support.forges.gitea_server import ORGANISATION, PAGE_CAP
from tests.support.project import BRANCH, work


@pytest.fixture
def head(gitea, project):
    """Of pull request 1."""
    commit = project.push(work())
    gitea.seed(project, BRANCH)
    gitea.person("bot").open_pull(BRANCH)
    return commit


def test_labels_of_the_organisation_and_labels_that_are_there_twice(gitea, adapter_for, head):
    adapter = adapter_for(gitea)
    fields = {"name": "Shared", "color": "#111111"}
    gitea.server.call("owner", "POST", f"/orgs/{ORGANISATION}/labels", fields)
    adapter.add_label(1, Label("shared", "222222", ""))
    assert (gitea.labels(1), gitea.defined_labels()) == ({"Shared"}, [])

    twin = gitea.call("stranger", "POST", "/labels", fields)
    gitea.call("stranger", "POST", "/issues/1/labels", {"labels": [twin["id"]]})
    assert [(x.label, x.actor) for x in adapter.labellings(1)] == [
        ("Shared", "bot"),
        ("Shared", "stranger"),
    ]
    adapter.remove_label(1, "shared")
    assert gitea.labels(1) == set()


def test_patterns_mean_what_they_mean_to_gitea(gitea, adapter_for, head):
    adapter, person = adapter_for(gitea), gitea.person("stranger")
    gitea.protect("ma*", checks=["ci*", "{lint,vet}-[0-9]"])
    names = [f"ci / test/{n} (push)" for n in range(PAGE_CAP + 1)]
    for name in [*names, "lint-x"]:
        person.report_check(head, name, "success")
    passed = dict.fromkeys(names, "success")
    assert adapter.required_checks(head, "main") == passed | {"{lint,vet}-[0-9]": "pending"}
    gitea.settle(1)
    for state in ("warning", "error"):
        person.report_check(head, "vet-1", state)
        assert adapter.required_checks(head, "main") == passed | {"vet-1": "failure"}
    assert "status checks" in adapter.merge(1, head, "merge", "Merge", "").reason
    person.report_check(head, "vet-1", "success")
    assert adapter.merge(1, head, "merge", "Merge", "") == PullMerged(gitea.head("main"))


@pytest.mark.parametrize(
    ("pattern", "match", "miss"),
    [
        ("a.?", "a.b", "axb"),
        ("[!a-c]", "d", "b"),
        (r"a\*", "a*", "ab"),
        ("a,b", "a,b", "a"),
        ("{a", "{a", "a"),
    ],
)
def test_globs(pattern, match, miss):
    assert matches(pattern, match) and not matches(pattern, miss)


def test_the_rig_renders_in_the_context_of_the_repository(gitea, head):
    html = gitea.rendered("@maintainer closes #1")
    assert '/maintainer"' in html and f"/{gitea.repo}/issues/1" in html
    assert "href" not in gitea.rendered("`@maintainer closes #1`")
