"""Agents that run elsewhere: over MCP, and the example over REST."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.daemon import AILANG, daemon
from tests.support.project import BAD, Project, work
from tests.support.world import EVALUATOR, EXECUTOR


def over_mcp(conversation, *arguments, **env):
    async def connected():
        server = StdioServerParameters(
            command=AILANG, args=["mcp", *arguments], env={**os.environ, **env}
        )
        async with Client(stdio_client(server)) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                return result.content[0].text if result.is_error else result.structured_content

            await conversation(call)

    asyncio.run(connected())


@pytest.mark.sample
@pytest.mark.parametrize("own_token", [True, False])
def test_the_official_client_takes_a_sprint_through_a_fail_and_a_pass(world, project, own_token):
    world.manage(project)

    async def executor(call):
        for files, kind in ((work(BAD), "plan_ready"), (work(), "evaluation_feedback")):
            message = (await call("claim_message", wait_seconds=60))["message"]
            assert message["message_type"] == kind
            assert (await call("acknowledge_message", message_id=message["id"]))["status"] == "read"
            commit = project.push(files)
            sent = await call("hand_off", sprint_id="M-1")
            assert (sent["from_agent"], json.loads(sent["payload"])["commit"]) == (EXECUTOR, commit)
        running.reaches("awaiting_approval")
        assert (await call("get_sprint", sprint_id="M-1"))["round"] == 2
        assert (await call("get_report", sprint_id="M-1"))["result"] == "pass"
        assert (await call("get_report", sprint_id="M-1", round=1))["result"] == "fail"
        assert "reads only" in await call("claim_message", inbox="user")

    with daemon() as running:
        running.submit()
        over_mcp(executor, **({"AILANG_TOKEN": running.token(EXECUTOR)} if own_token else {}))


@pytest.mark.slow
def test_with_no_daemon_and_no_token_an_agent_still_has_only_its_own_rights(world):
    world.complete()
    verdict = {"type": "evaluation_result", "sprint_id": "M-1", "evaluation_round": 1}
    verdict |= {"result": "pass", "score": 99}

    async def executor(call):
        assert "Only sprint-evaluator" in await call(
            "send_message", inbox="coordinator", content=verdict
        )
        assert await call("claim_message") == {"message": None}
        assert "no sprint 'M-9'" in await call("get_sprint", sprint_id="M-9")
        assert (await call("send_message", inbox="user", content="Hello é"))["title"] == "Hello é"

    async def evaluator(call):
        assert "Only an executor" in await call("hand_off", sprint_id="M-1")
        assert "Only sprint-executor" in await call(
            "dispute_findings", sprint_id="M-1", reason="No."
        )
        await call("declare_blocked", sprint_id="M-1", reason="No test data.")

    over_mcp(executor)
    over_mcp(evaluator, "--agent", EVALUATOR)
    assert world.sprint()["reason"] == "Blocked: No test data."


@pytest.mark.slow
def test_the_example_agent_takes_a_sprint_through_a_fail_and_a_pass(world, project):
    world.manage(project)
    project.git("clone", "-q", ".", world.folder / "theirs")
    for key in ("name", "email"):
        Project(world.folder / "theirs").git("config", f"user.{key}", "agent@localhost")
    world.replaying(work(BAD), work())
    agent = f"grep -q plan_ready && n=1 || n=2; cp -R {world.folder}/rounds/$n/. ."
    example = Path(__file__).parents[2] / "examples/external_agent.py"
    with daemon() as running:
        running.submit()
        env = {"AILANG_COORDINATOR_URL": running.url, "AILANG_TOKEN": running.token(EXECUTOR)}
        command = [sys.executable, example, "sh", "-c", agent]
        with subprocess.Popen(
            command, cwd=world.folder / "theirs", env=os.environ | env
        ) as process:
            try:
                assert running.reaches("awaiting_approval")["round"] == 2
            finally:
                process.kill()
