"""A loopback proxy between the product and a forge. It records requests and injects faults."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_PER_CONNECTION = {"connection", "content-length", "transfer-encoding", "date", "server"}


class RecordedRequest(NamedTuple):
    """A request that the proxy received, with the status of its reply."""

    method: str
    # With its query.
    path: str
    # None if the reply was dropped.
    status: int | None


class Request(NamedTuple):
    """An HTTP request to a forge."""

    method: str
    path: str
    # Names are in lower case.
    headers: dict
    body: bytes


@dataclass
class Response:
    """An HTTP reply from a forge."""

    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)

    @classmethod
    def json(cls, status, value, headers=None):
        kind = {"content-type": "application/json; charset=utf-8"}
        return cls(status, json.dumps(value).encode(), kind | (headers or {}))


@dataclass
class _Fault:
    how: str
    api: bool
    git: bool
    only: tuple | None
    times: float
    retry_after: int

    def matches(self, request):
        method, part = self.only or (request.method, "")
        chosen = self.git if ".git/" in request.path else self.api
        return chosen and self.times > 0 and request.method == method and part in request.path


def wait_for(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.02)
    return result


class ForgeProxy:
    """Passes each request to `backend`, unless an injected fault matches it."""

    def __init__(self, backend):
        self.backend = backend
        self.requests = []
        self.before = None
        # What went wrong in a server thread. `close` fails the test with it.
        self.errors = []
        self._faults = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def fail(self, how="down", *, api=True, git=True, only=None, times=None, retry_after=60):
        """Inject a fault into the following requests.

        `down` answers 503, `limit` 429, and `drop` performs the request but then hangs up.
        `only` is a method and a part of a path. Without `times`, it lasts until `recover`.
        """
        assert how in ("down", "limit", "drop")
        self._faults.append(_Fault(how, api, git, only, times or float("inf"), retry_after))

    def recover(self):
        self._faults.clear()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        if self.errors:
            raise self.errors[0]

    def answer(self, request):
        try:
            response = self._answer(request)
        except Exception as error:
            self.errors.append(error)
            response = Response(500)
        self.requests.append(
            RecordedRequest(request.method, request.path, response and response.status)
        )
        return response

    def _answer(self, request):
        if before := self.before:
            before(request.method, request.path)
        with self._lock:
            fault = next((fault for fault in self._faults if fault.matches(request)), None)
            if fault:
                fault.times -= 1
        if fault is None:
            return self.backend(request)
        if fault.how == "down":
            return Response(503, b"<h1>Service Unavailable</h1>", {"content-type": "text/html"})
        if fault.how == "limit":
            message = {"message": "You have exceeded a secondary rate limit."}
            return Response.json(429, message, {"retry-after": str(fault.retry_after)})
        self.backend(request)
        return None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.proxy.answer(Request(self.command, self.path, headers, self._body()))
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in response.headers.items():
            if name.lower() not in _PER_CONNECTION:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self._read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self._read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _read(self, size):
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionAbortedError("The client died in the middle of its request.")
        return data

    def handle(self):
        # A client that was killed or gave up is no error of the server's.
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass
