"""Replies that a healthy forge does not give, from a scripted server on loopback."""

import traceback
from contextlib import ExitStack, closing
from email.utils import formatdate
from threading import Event
from types import SimpleNamespace

import httpx
import pytest

from coordinator.domain.errors import CouldNotRun
from coordinator.forge import transport
from coordinator.forge.interface import Unavailable
from coordinator.forge.transport import ETagCache
from tests.support.forges.proxy import ForgeProxy, Response

TOKEN = "hush-hush"


@pytest.fixture
def scripted(adapter_for):
    with ExitStack() as stack:

        def start(*replies, type="github", under=""):
            script, now = iter(replies), [1000]
            front = stack.enter_context(closing(ForgeProxy(lambda _: next(script))))
            rig = SimpleNamespace(type=type, url=front.url + under, repo="a/b", token=TOKEN)
            return adapter_for(rig, clock=lambda: now[0]), front, now

        yield start


def failure(call, *args):
    with pytest.raises(CouldNotRun) as raised:
        call(*args)
    assert TOKEN not in "".join(traceback.format_exception(raised.value))
    return raised.value


@pytest.mark.parametrize("type", ["github", "gitea"])
@pytest.mark.parametrize(
    "reply",
    [
        Response(200, b"<html>Sign in</html>"),
        Response(200, b"\xff", {"content-encoding": "gzip"}),
        Response.json(200, {"message": TOKEN}),
        Response.json(200, [{"id": TOKEN}]),
        Response.json(502, {"message": f"Bad gateway for {TOKEN}"}),
    ],
)
def test_nonsense_is_unavailable(scripted, type, reply):
    adapter, _, _ = scripted(reply, type=type)
    error = failure(adapter.open_pulls)
    assert isinstance(error, Unavailable) and not error.permanent


def test_silence_and_a_closed_port_are_unavailable(scripted, monkeypatch):
    monkeypatch.setattr(transport, "TIMEOUT", httpx.Timeout(0.05))
    adapter, front, _ = scripted(Response(200))
    released = Event()
    front.before = lambda *_: released.wait(30)
    assert "timed out" in str(failure(adapter.login))
    released.set()
    front.close()
    assert isinstance(failure(adapter.login), Unavailable)


def test_a_missing_right_is_named_and_an_echoed_token_is_not(scripted):
    adapter, _, _ = scripted(Response.json(403, {"message": f"No entry for {TOKEN}"}))
    error = failure(adapter.add_comment, 1, "Hello")
    assert error.permanent and "No entry" in str(error) and "Pull requests: write" in str(error)


@pytest.mark.parametrize(("status", "header"), [(307, "location"), (200, "link")])
def test_the_token_does_not_follow_to_another_origin(scripted, status, header):
    _, other, _ = scripted()
    target = other.url if header == "location" else f'<{other.url}/2>; rel="next"'
    adapter, _, _ = scripted(Response.json(status, [], {header: target}))
    error = failure(adapter.open_pulls)
    assert error.permanent and other.url in str(error)
    assert other.requests == []


def test_a_redirect_loop_ends(scripted):
    adapter, _, _ = scripted(*[Response(301, headers={"location": "/again"})] * 9)
    assert "without end" in str(failure(adapter.login))


def test_gitea_may_live_under_a_path(scripted):
    adapter, front, _ = scripted(Response.json(200, {"login": "bot"}), type="gitea", under="/git/")
    assert adapter.login() == "bot"
    assert front.requests == [("GET", "/git/api/v1/user", 200)]


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (403, {"retry-after": "30"}, 30),
        (503, {"retry-after": "30"}, 30),
        (429, {}, 60),
        (429, {"retry-after": "soon"}, 60),
        (429, {"retry-after": "99999999999"}, 86400),
        (429, {"retry-after": formatdate(1, usegmt=True)}, 1),
        (403, {"x-ratelimit-remaining": "0"}, 60),
    ],
)
def test_nothing_is_sent_until_a_limit_ends(scripted, status, headers, wait):
    refusal = Response.json(status, {"message": "API rate limit exceeded"}, headers)
    adapter, front, now = scripted(refusal, Response.json(200, []))
    assert failure(adapter.login).until == 1000 + wait
    now[0] += wait - 1
    assert failure(adapter.add_comment, 1, "Hello").until == 1000 + wait
    assert len(front.requests) == 1
    now[0] += 1
    assert adapter.open_pulls() == []


def test_a_secondary_limit_that_persists_doubles_the_wait(scripted):
    refusal = Response.json(403, {"message": "You have exceeded a secondary rate limit."})
    adapter, _, now = scripted(refusal, refusal, refusal, Response.json(200, []), refusal)
    for wait in (60, 120, 240):
        assert failure(adapter.open_pulls).until == now[0] + wait
        now[0] += wait
    adapter.open_pulls()
    assert failure(adapter.open_pulls).until == now[0] + 60


def test_the_cache_forgets_the_least_recently_used():
    etags = ETagCache(capacity=250_000)
    reply = httpx.Response(200, content=b"x" * 100_000, headers={"etag": "1"})
    for url in "aab":
        etags.store(url, reply)
    etags.find("a")
    etags.store("c", reply)
    assert [url for url in "abc" if etags.find(url)] == ["a", "c"]
