"""Serves a world's API on a loopback port, with no workers, and opens raw connections to it."""

import http.client
import json
import socket
import threading
from contextlib import ExitStack, contextmanager

from coordinator.api.host import Host
from coordinator.api.limits import Limits
from coordinator.cli.client import to_own_daemon
from coordinator.daemon.http import listen, serving
from tests.support.world import ApiClient, Reply


class Served(ApiClient):
    """A client for the served API that can also send raw bytes."""

    def __init__(self, host, address, stack):
        self.host, self.state = host, host.ctx.state
        self.url = "http://{}:{}".format(*address)
        self.transport = to_own_daemon(self.url)
        self._address, self._stack = address, stack

    def open(self, data=b""):
        connection = self._stack.enter_context(socket.create_connection(self._address, 60))
        connection.sendall(data)
        return connection

    def head(self, method, target, *headers):
        """Return the request line and the headers of a request with the admin token."""
        token = f"Authorization: Bearer {self.state.admin_token()}"
        lines = [f"{method} {target} HTTP/1.1", "Host: test", token, *headers, "", ""]
        return "\r\n".join(lines).encode()


def reply_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return Reply(response.status, json.loads(response.read() or "null"))


@contextmanager
def served(world, **limits):
    host = Host(world.ctx, limits=Limits(**limits))
    with ExitStack() as stack:
        listener = stack.enter_context(listen("127.0.0.1", 0))
        stack.enter_context(serving(host, listener, threading.Event()))
        yield Served(host, listener.getsockname(), stack)
