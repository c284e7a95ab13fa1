"""A token that comes from a command, and expires."""

import pytest

from coordinator.config.schema import ForgeConfig
from coordinator.domain.errors import CouldNotRun
from coordinator.service.forge_tokens import ForgeToken
from tests.support.project import work


def source(command):
    options = ForgeConfig(type="github", repo="a/b", approvers=["me"], token_command=command)
    return ForgeToken(lambda: options)


@pytest.mark.slow
def test_an_expired_token_is_renewed_for_git_and_for_the_api(team, world, forge, monkeypatch):
    monkeypatch.delenv("FORGE_KEY")
    file, runs, tokens = world.folder / "token", world.folder / "runs", []

    def rotate():
        if tokens:
            forge.expire(tokens[-1])
        tokens.append(forge.issue_token())
        file.write_text(f"{tokens[-1]}\n")
        del forge.requests[:]

    def refused():
        return [".git/" in request.path for request in forge.requests if request.status == 401]

    rotate()
    command = f"echo >> '{runs}'; cat '{file}'"
    team.configure(world.replaying(work(), then=f"env; cat '{file}'"), token_command=command)
    world.publish()
    rotate()
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1) and refused() == [True]
    assert "[masked]" in world.runs()[0]["log"]
    assert not any(token in str(world.runs()) for token in tokens)
    rotate()
    world.publish()
    assert refused() == [False]
    team.approve(team.number())
    assert world.sprint()["state"] == "merged"
    assert runs.read_text() == "\n" * 3


def test_a_token_that_stays_refused_is_sent_once(github, adapter_for):
    with pytest.raises(CouldNotRun, match="revoked or expired") as raised:
        adapter_for(github, token=source("echo wrong")).open_pulls()
    assert raised.value.permanent and len(github.requests) == 1


def test_threads_that_were_refused_one_token_share_its_replacement():
    token = source("echo token-$$")
    first = token.current()
    assert token.renew(first) and token.renew(first)
    assert token.printed == [first, token.current()]


@pytest.mark.parametrize(
    ("command", "cause", "permanent"),
    [
        ("echo half-a-token; echo No route for half-a-token >&2; exit 3", "3. No route for", False),
        ("absent-program", "status 127", True),
        ("true", "must print the token", True),
        ("echo Your token: half-a-token", "must print the token", True),
    ],
)
def test_a_command_that_gives_no_token_is_named(command, cause, permanent):
    with pytest.raises(CouldNotRun, match=f"`token_command`.*{cause}") as raised:
        source(command).current()
    assert raised.value.permanent is permanent and "half-a-token" not in str(raised.value)
