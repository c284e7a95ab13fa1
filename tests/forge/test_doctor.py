"""What `doctor` finds out about a forge."""

import pytest

from coordinator.forge.interface import MergeRules
from tests.support.forges.github_state import Refusal
from tests.support.project import work


def problems(world):
    checks = world.cli("coordinator", "doctor", "--quick", "--json").json["checks"]
    return {check["name"]: check["detail"] for check in checks if check["status"] == "problem"}


def test_the_token_and_the_approvers_are_tried(team, world, forge, monkeypatch):
    team.configure(world.replaying(work()))
    assert problems(world) == {} and forge.head("coordinator/doctor") is None
    team.configure(world.replaying(work()), approvers=["maintainr"])
    assert "maintainr" in problems(world)["approval"]
    monkeypatch.setenv("FORGE_KEY", forge.token_of("reader"))
    assert "read and write" in problems(world)["forge token"]


@pytest.mark.slow
def test_a_squash_only_repository_is_named(team, world, forge):
    forge.allow_only("squash")
    team.configure(world.replaying(work()))
    assert problems(world) == {
        "merge method": "The repository allows squash, but not merge. Set `merge_method: squash`."
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "method", "expected"),
    [
        ("required_linear_history", "merge", {"linear history": "problem"}),
        ("required_linear_history", "rebase", {}),
        ("required_signatures", "merge", {"signatures": "problem"}),
        ("required_signatures", "squash", {"signatures": "warning"}),
    ],
)
def test_a_rule_that_bars_the_merge_is_named(github_team, world, github, rule, method, expected):
    github_team.configure(world.replaying(work()), merge_method=method)
    github.protect("main", ruleset=True, rules=[rule])
    checks = world.cli("coordinator", "doctor", "--quick", "--json").json["checks"]
    names = ("merge method", "linear history", "signatures")
    found = {c["name"]: c["status"] for c in checks if c["name"] in names and c["status"] != "ok"}
    assert found == expected


@pytest.mark.parametrize(("signed", "methods"), [(True, ["merge", "squash"]), (False, ["squash"])])
def test_which_methods_leave_only_signed_commits(signed, methods):
    rules = MergeRules(("merge", "squash", "rebase"), signatures=True)
    assert rules.working_methods(signed=signed) == methods


@pytest.mark.slow
def test_a_token_that_may_not_write_statuses_is_named(github_team, world, github):
    github_team.configure(world.replaying(work()))
    github.server.refusals["repos/create-commit-status"] = Refusal(403, "Resource not accessible")
    assert "Commit statuses: write" in problems(world)["forge token"]
