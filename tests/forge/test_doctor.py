"""What `doctor` finds out about a forge."""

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
