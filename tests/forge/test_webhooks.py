"""Signatures and hints, from both rigs and from GitHub's published example payloads."""

import hmac
import json
from contextlib import closing

import pytest

from coordinator.domain.errors import BadInput
from coordinator.forge.registry import FORGES
from coordinator.forge.webhooks import Hint
from tests.support.forges import installed
from tests.support.forges.proxy import ForgeProxy, Response, wait_for
from tests.support.project import BRANCH, work

SECRET = "sécret"


def test_deliveries_are_signed_and_say_what_to_read_again(forge, project):
    head = project.push(work())
    forge.seed(project)
    deliveries, person = [], forge.person("maintainer")

    def receive(request):
        deliveries.append(request)
        return Response(204)

    def hints(path, word):
        chosen = [d for d in deliveries if d.path == path and word.encode() in d.body]
        return [hint for d in chosen if (hint := FORGES[forge.type].read_hint(d.headers, d.body))]

    def expect(word, part, value):
        for path in ("/json", "/form"):
            wait_for(
                lambda path=path: any(value in getattr(hint, part) for hint in hints(path, word)),
                f"{word} at {path}",
            )

    with closing(ForgeProxy(receive)) as receiver:
        forge.add_webhook(f"{receiver.url}/json", SECRET)
        forge.add_webhook(f"{receiver.url}/form", SECRET, form=True)
        person.push(project, BRANCH)
        expect("before", "branches", BRANCH)
        number = forge.person("bot").open_pull(BRANCH)
        person.label(number, "go-ahead")
        expect("go-ahead", "numbers", number)
        person.comment(number, "Remark é & more")
        expect("Remark", "numbers", number)
        person.review(number, "Fine", "approve")
        expect("Fine", "numbers", number)
        person.report_check(head, "nightly", "success")
        expect("nightly", "commits", head)
        issue = person.open_issue("A wish")
        person.label(issue, "agent-ready")
        expect("agent-ready", "issues", issue)
        person.comment(issue, "An afterthought")
        expect("afterthought", "issues", issue)

    assert {hint.repo for hint in hints("/json", "")} == {forge.repo}
    for _, _, headers, body in deliveries:
        assert FORGES[forge.type].is_signed(SECRET, headers, body)
        assert not FORGES[forge.type].is_signed("other", headers, body)
        assert not FORGES[forge.type].is_signed(SECRET, headers, body + b"x")


def test_githubs_published_examples():
    events = json.loads(installed.need("webhooks-examples.json").read_bytes())
    hinted = set()
    for event, payload in ((e["name"], example) for e in events for example in e["examples"]):
        hint = FORGES["github"].read_hint({"x-github-event": event}, json.dumps(payload).encode())
        if event.startswith("pull_request"):
            pull = payload["pull_request"]
            parts = ({pull["number"]}, {pull["head"]["ref"]}, {pull["head"]["sha"]})
            assert hint == Hint(payload["repository"]["full_name"], *parts)
        elif event in ("check_run", "check_suite"):
            assert hint.commits == {payload[event]["head_sha"]}
            assert hint.numbers == {pull["number"] for pull in payload[event]["pull_requests"]}
        elif event == "status":
            assert hint.commits == {payload["sha"]}
        elif event == "push" and payload["ref"].startswith("refs/heads/"):
            assert hint.branches == {payload["ref"].removeprefix("refs/heads/")}
        elif event == "issues" and "pull_request" not in payload["issue"]:
            assert (hint.issues, hint.numbers) == ({payload["issue"]["number"]}, set())
        elif event in ("ping", "star"):
            assert hint is None
        if hint:
            hinted.add(event)
    assert {"pull_request", "pull_request_review", "check_run", "status", "push"} <= hinted


@pytest.mark.parametrize(
    ("type", "header", "prefix"),
    [("github", "x-hub-signature-256", "sha256="), ("gitea", "x-gitea-signature", "")],
)
def test_only_the_right_signature_of_a_real_secret_is_valid(type, header, prefix):
    def signed(secret):
        return {header: prefix + hmac.new(secret.encode(), b"{}", "sha256").hexdigest()}

    assert FORGES[type].is_signed(SECRET, signed(SECRET), b"{}")
    assert not FORGES[type].is_signed("", signed(""), b"{}")
    for headers in ({}, {header: ""}, {header: prefix}, {header: "é\udcff"}):
        assert not FORGES[type].is_signed(SECRET, headers, b"{}")


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff", b"[]", b"{}", b"payload=", b"payload=%7B", b'{"repository": 1}', b"[" * 9999],
    ids=lambda body: repr(body[:20]),
)
def test_a_malformed_body_is_bad_input(body):
    with pytest.raises(BadInput):
        FORGES["gitea"].read_hint({"x-gitea-event": "push"}, body)


def test_fields_of_the_wrong_type_hint_at_nothing():
    pull = {"number": "1", "head": {"ref": 5, "sha": None}}
    body = json.dumps({"repository": {"full_name": "a/b"}, "pull_request": pull}).encode()
    assert FORGES["github"].read_hint({"x-github-event": "pull_request"}, body) is None
    with pytest.raises(BadInput, match="header"):
        FORGES["github"].read_hint({}, body)
