"""schemathesis finds no 5xx. For a longer run: FUZZ_EXAMPLES=500, and FUZZ_SEED for other cases."""

import os
from contextlib import suppress

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from coordinator.domain.messages import TYPES
from tests.support.documents import values
from tests.support.project import work
from tests.support.serving import served
from tests.support.world import EVALUATOR, EXECUTOR

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 8))
SEED = int(os.environ.get("FUZZ_SEED", 0))
RECIPIENTS = {"coordinator": "coordinator", "executor": EXECUTOR, "evaluator": EVALUATOR}
INBOXES = st.sampled_from(["user", *RECIPIENTS.values()])
# In this order, so that a sprint is read before a decision ends it.
METHODS = ("GET", "POST")


def relayed(world, _project):
    for sprint_id in ("M-1", "M-2", "M-3", "M-4"):
        assert world.complete(sprint_id).status == 201
    world.verdict(1, "pass", 90, "M-1")
    world.feedback(1, sprint_id="M-2")
    world.send("coordinator", {"type": "blocked", "sprint_id": "M-3", "reason": "Stuck"})
    return ["M-1", "M-2", "M-3", "M-4"]


def managed(world, project):
    world.manage(project, world.replaying(work()))
    world.submit()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    return ["M-1"]


def typed_payloads(sprint_ids):
    """The description says only that `content` is JSON, so it would never lead to these."""
    names = sorted({name for kind in TYPES.values() for name in kind.model_fields} - {"sprint_id"})
    sound = {"evaluation_round": 1, "score": 50, "result": "fail", "reason": "Stuck"}
    head = {"type": st.sampled_from(list(TYPES)), "sprint_id": st.sampled_from([*sprint_ids, "N"])}
    odd = st.dictionaries(st.sampled_from(names), values(names), max_size=2)
    return st.builds(lambda a, b: sound | a | b, st.fixed_dictionaries(head), odd)


def aim(case, draw, sprint_ids, message_ids):
    """Point a generated request at things that exist."""
    ids = st.sampled_from(sprint_ids if "sprints" in case.path else message_ids)
    for name, real in (("id", ids), ("inbox", INBOXES), ("round", st.just(1))):
        if name in (case.path_parameters or {}):
            case.path_parameters[name] = draw(real)
    if case.path == "/api/messages" and isinstance(case.body, dict) and draw(st.booleans()):
        content = draw(typed_payloads(sprint_ids))
        inbox = RECIPIENTS[TYPES[content["type"]].recipient]
        case.body = {"inbox": inbox, "content": content}


def shorten_wait(case):
    waits = (case.query or {}).get("wait", [])
    for wait in waits if isinstance(waits, list) else [waits]:
        with suppress(TypeError, ValueError, OverflowError):
            if 0 < float(wait) <= 3600:
                case.query["wait"] = 0.001


@pytest.mark.slow
@pytest.mark.parametrize("populate", [relayed, managed])
def test_no_request_gets_a_server_error(world, project, populate):
    sprint_ids = populate(world, project)
    world.send("user", "Hello")
    message_ids = [message["id"] for message in world.inbox("")]
    tokens = st.sampled_from([world.state.admin_token()] * 4 + [world.token(EVALUATOR)])
    succeeded = set()

    def fuzz(operation):
        modes = [operation.as_strategy(generation_mode=mode) for mode in GenerationMode]
        weight = 8 if operation.label == "POST /api/messages" else 1

        @seed(SEED)
        # Each request changes the data, so a failure would not replay well enough to shrink.
        @settings(max_examples=EXAMPLES * weight, phases=[Phase.generate])
        @given(st.one_of(modes), tokens, st.data())
        def run(case, token, data):
            if data.draw(st.integers(0, 3)) < 3:
                aim(case, data.draw, sprint_ids, message_ids)
            shorten_wait(case)
            response = case.call(session=session, headers={"Authorization": f"Bearer {token}"})
            if response.status_code >= 500:
                failures.append((response.request.url, response.request.body, response.text))
            elif response.status_code < 300:
                succeeded.add(operation.label)

        run()

    failures = []
    with served(world) as api, requests.Session() as session:
        # An event stream then ends after its first line.
        api.host.closing.set()
        schema = schemathesis.openapi.from_url(f"{api.url}/openapi.json")
        operations = [result.ok() for result in schema.get_all_operations()]
        for operation in sorted(operations, key=lambda each: METHODS.index(each.method.upper())):
            fuzz(operation)
    assert failures == []
    assert {
        "GET /api/sprints/{id}/reports/{round}",
        "POST /api/messages",
        "POST /api/messages/{id}/ack",
        "POST /api/sprints/{id}/approve",
    } <= succeeded
