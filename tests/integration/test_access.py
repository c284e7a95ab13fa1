import stat

import pytest

from tests.support.world import EVALUATOR, EXECUTOR


def test_every_route_but_health_needs_a_token(world):
    paths = world.get("/openapi.json", token="")["paths"]
    assert world.get("/health", token="").status == 200
    assert len(paths) > 20
    for path, methods in paths.items():
        for method in methods if path != "/health" else ():
            for token in ("", "wrong"):
                assert world.request(method.upper(), path, token=token).status == (
                    403 if path.endswith("/webhook") else 401
                ), path


def test_the_admin_token_is_private_or_comes_from_the_environment(world, monkeypatch):
    generated = world.state.admin_token()
    assert stat.S_IMODE(world.state.token_file.stat().st_mode) == 0o600
    monkeypatch.setenv("COORDINATOR_API_KEY", "given")
    assert (world.get("/status", "given").status, world.get("/status", generated).status) == (
        200,
        401,
    )


def test_an_agents_token_is_that_agent_alone(world):
    token = world.cli("coordinator", "token", EXECUTOR).out.strip()
    private = world.send("user", "private")
    world.send(EXECUTOR, "yours")
    assert world.send("user", "hi", token)["from_agent"] == EXECUTOR
    assert [m["payload"] for m in world.get("/api/messages", token)["messages"]] == ["yours"]
    world.complete(token=token)
    for refused in (
        world.send("user", "hi", token, **{"from": EVALUATOR}),
        world.get("/api/messages", token, inbox="user"),
        world.get(f"/api/messages/{private['id']}", token),
        world.post(f"/api/messages/{private['id']}/ack", token),
        world.claim(EVALUATOR, token),
        world.verdict(1, "pass", 100, token=token),
        world.feedback(1, token=token),
        world.post("/api/sprints", token, sprint_id="M-2"),
        world.post("/api/tokens", token, name=EVALUATOR),
        world.post("/api/messages/cleanup", token, older_than=0),
        world.post("/api/stop", token),
        world.get("/api/events", token),
        *(
            world.decide(a, token=token, feedback="x")
            for a in ("approve", "reject", "retry", "cancel")
        ),
    ):
        assert refused.status == 403, refused
    assert world.verdict(1, "pass", 100, token=world.token(EVALUATOR)).status == 201


@pytest.mark.parametrize(("name", "kind"), [(EVALUATOR, "agent"), (EXECUTOR, "approver")])
def test_only_the_executor_hands_off(world, name, kind):
    assert world.complete(token=world.token(name, kind)).status == 403


def test_an_executor_cannot_name_anothers_sprint(world):
    world.configure({"id": EXECUTOR}, {"id": "second", "role": "executor"})
    world.submit(agent=EXECUTOR)
    token = world.token("second")
    assert world.complete(token=token).status == world.get("/api/sprints/M-1", token).status == 403
    assert world.get("/api/sprints", token)["sprints"] == []


def test_with_a_token_set_the_cli_is_its_holder_and_nothing_more(world, monkeypatch):
    world.complete()
    token = world.token(EXECUTOR)
    monkeypatch.setenv("AILANG_TOKEN", token)
    refused = world.cli("coordinator", "cancel", "M-1")
    assert refused.code == 1 and "Only a person" in refused.err
    monkeypatch.delenv("AILANG_TOKEN")
    assert world.cli("coordinator", "token", EXECUTOR, "--revoke").code == 0
    assert world.get("/status", token).status == 401


def test_tokens_are_not_stored(world):
    token = world.token(EXECUTOR)
    world.close()
    assert token.encode() not in b"".join(file.read_bytes() for file in world.state.path.iterdir())
