"""A claim is for a client that is still there, and still has the right."""

import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from tests.support.daemon import daemon, eventually
from tests.support.world import EXECUTOR


def test_a_claim_that_reaches_nobody_is_given_back(world):
    with daemon() as running:
        running.send("x", "Hello")
        with socket.create_connection(("127.0.0.1", urlsplit(running.url).port)) as client:
            head = f"Host: x\r\nAuthorization: Bearer {running.state.admin_token()}"
            # The claim cannot be written until the client has left.
            with world.ctx.db.write():
                client.sendall(
                    f"POST /api/inboxes/x/claim?lease=3600 HTTP/1.1\r\n{head}\r\n\r\n".encode()
                )
                client.shutdown(socket.SHUT_WR)
                assert client.recv(1) == b""
        assert running.claim("x", wait=30)["deliveries"] == 1


def test_a_token_that_is_revoked_during_a_wait_gets_nothing(world):
    with daemon() as running, ThreadPoolExecutor() as pool:
        token = running.token(EXECUTOR)
        waiting = pool.submit(running.claim, EXECUTOR, token, wait=30)
        headers = {"Authorization": f"Bearer {running.state.admin_token()}"}
        eventually(
            lambda: b"waiting_requests 1" in running.transport("GET", "/metrics", headers, b"")[1]
        )
        running.post("/api/tokens/revoke", name=EXECUTOR, kind="agent")
        running.send(EXECUTOR, "Not for the old token")
        assert waiting.result().status == 401


def test_a_late_claimant_cannot_free_the_next_ones_claim(world):
    path = f"/api/messages/{world.send('x', 'Hello')['id']}"
    world.claim("x", lease=1)
    world.tick(2)
    world.claim("x", lease=3600)
    for action in ("extend", "unack"):
        assert world.request("POST", f"{path}/{action}", delivery=1).status == 409
    assert world.request("POST", f"{path}/unack", delivery=2).status == 200
