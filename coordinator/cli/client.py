"""The CLI's client of the REST API: over HTTP if a daemon runs, and otherwise in this process."""

import json
import os
import socket
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from coordinator.config.paths import StateFolder
from coordinator.domain.errors import CoordinatorError, CouldNotRun, UsageError

# Method, path with query, headers and body, to status and body.
Transport = Callable[[str, str, dict[str, str], bytes], tuple[int, bytes]]

# The longest wait that the API allows, and some time for its reply.
_TIMEOUT = 3700


class Unreachable(CouldNotRun):
    """The daemon could not be reached, or closed the connection."""

    def __init__(self, url: str, error: Exception) -> None:
        super().__init__(
            f"Cannot reach the coordinator at {url}: {error}. Check that it is running."
        )


class RequestRefused(CoordinatorError):
    """The API answered with an error. `status` is the HTTP status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status
        self.exit_code = 3 if status >= 500 else 1


class Client(NamedTuple):
    """Sends requests to the API with a token, and returns their JSON."""

    transport: Transport
    token: str
    # None if the app runs in this process.
    url: str | None
    # Whether the coordinator sees the same files as this command.
    local: bool = True
    # The agent whose rights the admin token is limited to.
    agent: str | None = None

    def acting_as(self, agent: str | None) -> "Client":
        """Return a client whose admin token has only the rights of `agent`."""
        return self._replace(agent=agent)

    def get(self, path: str, **query: object) -> Any:
        return self.request("GET", path, query)

    def pages(self, path: str, key: str, **query: object) -> Iterator[Any]:
        """Yield the items under `key` of every page. An older daemon may send all at once."""
        cursor = None
        while True:
            page = self.get(path, cursor=cursor, **query)
            yield from page[key]
            if (cursor := page.get("next_cursor")) is None:
                return

    def post(self, path: str, /, **body: object) -> Any:
        return self.request("POST", path, body=body)

    def request(
        self,
        method: str,
        path: str,
        query: dict[str, object] | None = None,
        body: dict[str, object] | None = None,
        headers: dict[str, str] | None = None,
    ) -> Any:
        """Return the reply's JSON, or None if it has no body. None values are not sent."""
        given = urlencode(
            {k: v for k, v in (query or {}).items() if v is not None}, doseq=True, errors="replace"
        )
        fields = {key: value for key, value in (body or {}).items() if value is not None}
        status, reply = self.transport(
            method,
            f"{path}?{given}" if given else path,
            {
                "Authorization": f"Bearer {self.token}",
                "Content-Type": "application/json",
                **({"Ailang-Agent": segment(self.agent)} if self.agent else {}),
                **(headers or {}),
            },
            json.dumps(fields).encode() if fields else b"",
        )
        try:
            value = json.loads(reply) if reply else None
            if status >= 300:
                raise RequestRefused(value["error"] if value else f"HTTP {status}", status)
        except (ValueError, KeyError, TypeError):
            raise CouldNotRun(
                f"{self.url} answered HTTP {status}, but not as a coordinator."
            ) from None
        return value


def segment(value: str) -> str:
    """Return `value` quoted as one segment of a URL's path."""
    if "/" in value or value in ("", ".", ".."):
        raise RequestRefused(f"{value!r} is not an id.", 400)
    return quote(value, safe="", errors="replace")


def sprint_path(sprint_id: str) -> str:
    """Return the path of a sprint in the API."""
    return f"/api/sprints/{segment(sprint_id)}"


def over_http(url: str) -> Transport:
    """Return a transport to any URL.

    It uses `http.client`, since loading httpx alone takes longer than a whole send.
    """
    import http.client

    try:
        parts = urlsplit(url)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https"):
        raise UsageError(f"AILANG_COORDINATOR_URL must look like http://host:8765, not {url!r}.")
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection

    def transport(
        method: str, path: str, headers: dict[str, str], body: bytes
    ) -> tuple[int, bytes]:
        connection = connect(host, port, timeout=_TIMEOUT)
        try:
            connection.request(method, parts.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(url, error) from None
        finally:
            connection.close()

    return transport


def to_own_daemon(url: str) -> Transport:
    """Return a transport to the daemon of this state folder, on a bare socket.

    Loading `http.client` would take a third of a send, and it is not needed here: there is no proxy
    in between, and the daemon states the length of each reply.
    """
    parts = urlsplit(url)
    # As bytes, the name needs no IDNA codec.
    address: Any = ((parts.hostname or "").encode(), parts.port)

    def transport(
        method: str, path: str, headers: dict[str, str], body: bytes
    ) -> tuple[int, bytes]:
        fields = {"Host": parts.netloc, "Content-Length": len(body), **headers}
        lines = [f"{method} {path} HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items())]
        if not all(line.isprintable() for line in lines):
            raise UsageError("A token or key holds characters that HTTP cannot carry.")
        try:
            with socket.create_connection(address, _TIMEOUT) as connection:
                connection.sendall("\r\n".join([*lines, "", ""]).encode("latin-1") + body)
                with connection.makefile("rb") as reply:
                    return _read_reply(reply)
        except (OSError, ValueError) as error:
            raise Unreachable(url, error) from None

    return transport


def _read_reply(reply: BinaryIO) -> tuple[int, bytes]:
    status, length = reply.readline()[len("HTTP/1.1 ") :][:3], 0
    while (line := reply.readline()).strip():
        name, _, value = line.partition(b":")
        if name.lower() == b"content-length":
            length = int(value)
    body = reply.read(length)
    if not line or len(body) < length:
        raise ConnectionError("it closed the connection before it had answered")
    return int(status), body


def connect(config: str | None, earlier: Client | None = None) -> Client:
    """Return a client for the remote coordinator, the local daemon, or an app in this process.

    `earlier` is used again if it runs the app in this process and there is still no daemon.
    """
    state = StateFolder.from_environment()
    token = os.environ.get("AILANG_TOKEN", "").strip()
    if not (token.isascii() and token.isprintable()):
        raise UsageError("AILANG_TOKEN holds characters that no token has.")
    if url := os.environ.get("AILANG_COORDINATOR_URL", "").strip():
        token = token or os.environ.get("COORDINATOR_API_KEY", "").strip()
        if not token:
            raise UsageError("AILANG_COORDINATOR_URL is set, so set AILANG_TOKEN too.")
        return Client(over_http(url), token, url, local=False)
    if daemon := state.daemon():
        return Client(to_own_daemon(daemon["url"]), token or state.admin_token(), daemon["url"])
    if earlier and earlier.url is None:
        return earlier
    from coordinator.cli.in_process import open_serving_context, serve_in_process

    return Client(
        serve_in_process(open_serving_context(config)), token or state.admin_token(), None
    )
