"""Slow, huge and too many requests, over real connections."""

import select
import socket
import threading

import pytest

from coordinator.api.limits import MAX_HEADERS, MAX_URL
from coordinator.cli.client import Unreachable, to_own_daemon
from coordinator.daemon.http import listen
from coordinator.domain.documents import MAX_BYTES
from coordinator.runners.output import Log, read_live_log
from coordinator.service import mailboxes
from tests.support.daemon import eventually
from tests.support.serving import reply_on, served

CLAIM = "/api/inboxes/nobody/claim?wait=600"


def trickle(connection):
    """Keep sending, a byte at a time, until there is a reply."""
    for _ in range(2000):
        if select.select([connection], [], [], 0.02)[0]:
            return reply_on(connection)
        connection.sendall(b" ")
    raise AssertionError("the trickle was never refused")


def test_a_silent_connection_is_refused(world):
    with served(world, head_seconds=0.1) as api:
        connection = api.open()
        assert reply_on(connection).status == 408
        assert connection.recv(1) == b""


@pytest.mark.parametrize("reused", [False, True])
def test_a_trickle_of_headers_does_not_extend_their_deadline(world, reused):
    with served(world, head_seconds=0.5) as api:
        connection = api.open(api.head("GET", "/health") if reused else b"")
        if reused:
            assert reply_on(connection).status == 200
        connection.sendall(b"GET /health HTTP/1.1\r\nSlow: ")
        reply = trickle(connection)
        assert reply.status == 408
        assert reply.error == "The request's headers did not arrive within 0.5 seconds."


@pytest.mark.parametrize("pipelined", [False, True])
def test_a_slow_body_is_refused(world, pipelined):
    with served(world, body_seconds=0.2) as api:
        slow = api.head("POST", "/api/messages", "Content-Length: 5000")
        if pipelined:
            everything = api.open(api.head("GET", "/health") + slow).makefile("rb").read()
            assert everything.startswith(b"HTTP/1.1 200") and b"HTTP/1.1 408" in everything
        else:
            assert "body did not arrive within 0.2 seconds" in trickle(api.open(slow)).error


def test_a_request_that_is_cut_off_does_nothing(world):
    world.send("user", "Keep me unread")
    with served(world) as api:
        connection = api.open(api.head("POST", "/api/messages/ack", "Content-Length: 30"))
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(1) == b""
    # The server has stopped, so the request has ended too.
    assert [message["status"] for message in world.inbox("user")] == ["unread"]


def test_a_long_poll_outlasts_both_deadlines(world):
    with served(world, head_seconds=0.5, body_seconds=0.5) as api:
        assert api.claim("nobody", wait=1).status == 204


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (b"GET /" + b"a" * MAX_URL + b" HTTP/1.1\r\nHost: test\r\n\r\n", 414),
        (b"GET /" + b"a" * 2_000_000, 414),
        (b"GET /health HTTP/1.1\r\nHost: test\r\nBig: " + b"a" * MAX_HEADERS + b"\r\n\r\n", 431),
        (b"GET /health HTTP/1.1\r\n" + b"Many: a\r\n" * 200_000, 431),
        (b"Hello there\r\n\r\n", 400),
    ],
    ids=["url", "endless url", "header", "endless headers", "not http"],
)
def test_a_huge_or_broken_head_is_refused(world, start, status):
    with served(world) as api:
        reply = reply_on(api.open(start))
        assert (reply.status, list(reply.json)) == (status, ["error"])


def test_a_head_just_within_the_limits_is_served(world):
    with served(world) as api:
        target = "/health?" + "a" * (MAX_URL - len("/health?"))
        head = api.head("GET", target, "Big: " + "a" * (MAX_HEADERS - 200))
        assert reply_on(api.open(head)).status == 200


def test_a_huge_body_is_refused_before_it_ends(world):
    chunk = b"%x\r\n%s\r\n" % (MAX_BYTES + 1, b" " * (MAX_BYTES + 1))
    with served(world) as api:
        declared = api.head("POST", "/api/messages", f"Content-Length: {10**12}")
        chunked = api.head("POST", "/api/sprints", "Transfer-Encoding: chunked") + chunk
        assert [reply_on(api.open(start)).status for start in (declared, chunked)] == [413, 413]
        assert api.send("user", "a" * 8 * MAX_BYTES).status == 413


def test_a_connection_over_the_limit_is_refused_until_one_closes(world):
    with served(world, connections=3, head_seconds=600) as api:
        held = [api.open() for _ in range(3)]
        refused = api.get("/health")
        assert refused.status == 503 and "limit of 3 connections" in refused.error
        held[0].close()
        eventually(lambda: api.get("/health").status == 200)


def test_waiters_over_the_limit_are_refused_and_all_else_is_served(world):
    with served(world, waiters=2) as api:
        stream = api.open(api.head("GET", "/api/events"))
        claimant = api.open(api.head("POST", CLAIM))
        eventually(lambda: api.host.waiters == 2)
        assert "limit of 2 waiting requests" in api.claim("nobody", wait=600).error
        assert b"retry-after: 1" in api.open(api.head("GET", "/api/events")).recv(4096)
        api.send("user", "No need to wait")
        assert api.claim("user", wait=600)["payload"] == "No need to wait"
        api.send("nobody", "Wake up")
        assert reply_on(claimant)["payload"] == "Wake up"
        stream.close()
        eventually(lambda: api.host.waiters == 0)


def test_waiters_that_all_wake_hold_up_no_other_request(world, monkeypatch):
    entered, go_on = threading.Event(), threading.Event()

    def stuck(*_):
        entered.set()
        go_on.wait()

    with served(world) as api:
        # More than the threads that requests share.
        for _ in range(60):
            api.open(api.head("POST", CLAIM))
        eventually(lambda: api.host.waiters == 60)
        monkeypatch.setattr(mailboxes, "claim", stuck)
        try:
            assert api.send("nobody", "Wake up").status == 201
            assert entered.wait(60)
            assert reply_on(api.open(api.head("GET", "/status")))["unread"] == {"nobody": 1}
        finally:
            go_on.set()


@pytest.mark.parametrize(
    "reply",
    [b"", b"HTTP/1.1 201 Created\r\n", b"HTTP/1.1 201 Created\r\ncontent-length: 9\r\n\r\n{}"],
)
def test_half_a_reply_is_no_acknowledgement(reply):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(reply)

    with listen("127.0.0.1", 0) as listener:
        threading.Thread(target=answer).start()
        transport = to_own_daemon(f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(Unreachable, match="before it had answered"):
            transport("POST", "/api/messages", {}, b"{}")


def test_a_path_that_no_file_system_takes_is_refused(world, project):
    world.manage(project)
    plan = {"type": "plan_ready", "sprint_id": "M-1", "sprint_json_path": "a/" * 3000 + "b"}
    reply = world.send("sprint-executor", plan)
    assert reply.status == 400 and "not a valid file path" in reply.error


def test_an_offset_far_past_the_end_of_a_live_log_finds_nothing(tmp_path):
    Log(tmp_path).line("Working")
    assert read_live_log(tmp_path, 2**63 - 1) == ("", 2**63 - 1)
