"""Sends requests to a forge's API. The token goes to one origin only, and into no message."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, cast
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter, ValidationError

from coordinator.domain.errors import CouldNotRun
from coordinator.forge.downloads import read_tail
from coordinator.forge.interface import Unavailable
from coordinator.forge.rate_limit import RateLimit
from coordinator.forge.tokens import TokenSource

T = TypeVar("T")

TIMEOUT = httpx.Timeout(60, connect=10)
_REDIRECTS = 5
# Roughly what the key and the headers take, so that many empty replies are bounded too.
_OVERHEAD = 2048
_STATUS_HINTS = {
    401: "The token is wrong, revoked or expired; it needs {permission}.",
    403: "The token needs {permission}.",
    404: "Either that does not exist, or the token cannot see it and needs {permission}.",
}


def segment(name: str) -> str:
    """Return `name` quoted as one segment of a URL's path."""
    # Dots alone would be resolved as a relative path.
    return quote(name, safe="") if name.strip(".") else name.replace(".", "%2E")


@cache
def _reader(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@dataclass(frozen=True)
class ForgeReply:
    """A forge's reply to one request."""

    status: int
    # What the forge said went wrong, on one line.
    message: str
    # Such as "GitHub answered GET /user with 200".
    summary: str
    response: httpx.Response
    # The forge said that the body is the same as before. The headers are the earlier ones.
    unchanged: bool

    def read(self, shape: type[T]) -> T:
        """Return the body as `shape`. Raises `Unavailable` if it does not fit."""
        try:
            return cast(T, _reader(cast(Any, shape)).validate_json(self.response.content))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the body"
            raise Unavailable(
                f"{self.summary}, but not as its API does ({where}: {first['msg']})."
            ) from None

    def error(self, permission: str) -> CouldNotRun:
        """Return the error for this reply, naming the permission that the request needs."""
        said = f": {self.message.rstrip('.')}" if self.message else ""
        hint = _STATUS_HINTS.get(self.status, "").format(permission=permission)
        text = f"{self.summary}{said}. {hint}".strip()
        if self.status >= 500 or self.status == 408:
            return Unavailable(text)
        return ForgeRefused(text, self)


class ForgeRefused(CouldNotRun):
    """The forge refused a request. Only a conflict may succeed on another try."""

    def __init__(self, message: str, reply: ForgeReply) -> None:
        super().__init__(message, permanent=reply.status != 409)
        self.reply = reply


@dataclass(frozen=True)
class _CachedResponse:
    etag: str
    response: httpx.Response

    @property
    def size(self) -> int:
        return len(self.response.content) + _OVERHEAD


class ETagCache:
    """Replies kept for conditional requests, up to `capacity` bytes.

    A reply is only used after the forge has said that it is unchanged. The least recently used ones
    are dropped first.
    """

    def __init__(self, capacity: int = 32 * 2**20) -> None:
        self._free = capacity
        self._cached: OrderedDict[str, _CachedResponse] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, url: str) -> _CachedResponse | None:
        with self._lock:
            if url in self._cached:
                self._cached.move_to_end(url)
            return self._cached.get(url)

    def store(self, url: str, response: httpx.Response) -> None:
        with self._lock:
            if older := self._cached.pop(url, None):
                self._free += older.size
            if response.status_code == 200 and (etag := response.headers.get("etag")):
                self._cached[url] = _CachedResponse(etag, response)
                self._free -= self._cached[url].size
            while self._free < 0:
                self._free += self._cached.popitem(last=False)[1].size


class Transport:
    """An HTTP client for one forge's API, which is safe to share between threads.

    It repeats a request only if its token was refused, since any other write may have taken effect.
    """

    def __init__(
        self,
        name: str,
        api: str,
        token: TokenSource,
        headers: Mapping[str, str],
        clock: Callable[[], float],
    ) -> None:
        self._name = name
        self._api = api
        self._token = token
        self.clock = clock
        self._limit = RateLimit(clock)
        self._etags = ETagCache()
        self._headers = {**headers, "User-Agent": "ailang-coordinator"}
        self._client = httpx.Client(headers=self._headers, timeout=TIMEOUT)

    def close(self) -> None:
        self._client.close()

    def url(self, path: str, **query: str | int) -> httpx.URL:
        """Return the URL of a path in the API."""
        return httpx.URL(self._api + path, params=query or None)

    def send(
        self,
        method: str,
        target: str | httpx.URL,
        permission: str,
        body: object = None,
        expect: Collection[int] = (),
    ) -> ForgeReply:
        """Send a request and return the reply.

        Any status but a success or one in `expect` raises an error that names `permission`.
        """
        url = self.url(target) if isinstance(target, str) else target
        for _ in range(_REDIRECTS):
            token = self._token.current()
            reply = self._exchange(method, url, body, token)
            if reply.status == 401 and self._token.renew(token):
                reply = self._exchange(method, url, body, self._token.current())
            if reply.status in (301, 302, 307, 308) and "location" in reply.response.headers:
                # The method stays: a write turned into a read would seem to have succeeded.
                url = self.follow(url, reply.response.headers["location"])
            elif reply.response.is_success or reply.status in expect:
                return reply
            else:
                raise reply.error(permission)
        raise Unavailable(f"{self._name} redirects {method} requests without end.")

    def read_log(self, path: str) -> str:
        """Return the end of the log at a path in the API, or nothing if it cannot be had."""
        authorization = {"Authorization": f"Bearer {self._token.current()}"}
        return read_tail(self.url(path), self._headers | authorization)

    def read_page(self, url: httpx.URL) -> bytes:
        """Return a page that anyone may read, or nothing if it is not one. No token is sent."""
        try:
            response = self._client.get(url)
        except (httpx.HTTPError, RuntimeError) as error:
            raise Unavailable(f"{self._name} did not answer GET {url.path}: {error}") from None
        if response.status_code >= 500 or response.status_code == 429:
            raise Unavailable(f"{self._name} answered GET {url.path} with {response.status_code}.")
        return response.content if response.status_code == 200 else b""

    def follow(self, origin: httpx.URL, link: str) -> httpx.URL:
        """Return the URL of a link or redirect. Raises if it leads to another origin."""
        try:
            url = origin.join(link)
        except (httpx.InvalidURL, ValueError):
            raise Unavailable(f"{self._name} sent a link that is not an address.") from None
        if (url.scheme, url.netloc, url.userinfo) != (origin.scheme, origin.netloc, b""):
            elsewhere = _clean(f"{url.scheme}://{url.netloc.decode()}", self._token.current())
            raise CouldNotRun(
                f"{self._name} at {self._api} points to {elsewhere}, where the token is not sent."
                " If the forge is there, change its url in the configuration.",
                permanent=True,
            )
        return url

    def _exchange(self, method: str, url: httpx.URL, body: object, token: str) -> ForgeReply:
        if until := self._limit.until():
            raise Unavailable(f"{self._name} has asked us to wait (rate limit).", until=until)
        if self._client.is_closed:
            raise Unavailable(f"The connection to {self._name} was closed.")
        cached = self._etags.find(str(url)) if method == "GET" else None
        headers = {"If-None-Match": cached.etag} if cached else {}
        headers["Authorization"] = f"Bearer {token}"
        request = _clean(f"{method} {url.path}", token)
        try:
            response = self._client.request(method, url, json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = _clean(str(error), token) or type(error).__name__
            raise Unavailable(
                f"{self._name} at {url.netloc.decode()} did not answer {request}: {cause}"
            ) from None
        summary = f"{self._name} answered {request} with {response.status_code}"
        if until := self._limit.observe(response):
            raise Unavailable(f"{summary} and asked us to wait (rate limit).", until=until)
        if cached and response.status_code == 304:
            return ForgeReply(200, "", summary, cached.response, unchanged=True)
        if method == "GET" and response.status_code < 500:
            self._etags.store(str(url), response)
        message = _clean(_error_message(response), token) if response.is_error else ""
        return ForgeReply(response.status_code, message, summary, response, unchanged=False)


def _clean(text: str, token: str) -> str:
    return " ".join(text.replace(token, "[token]").split())[:500]


def _error_message(response: httpx.Response) -> str:
    try:
        fields = response.json()
    except (ValueError, RecursionError):
        return ""
    if not isinstance(fields, dict):
        return ""
    parts = [fields.get("message")]
    if isinstance(errors := fields.get("errors"), list):
        parts += [e.get("message") or e.get("code") if isinstance(e, dict) else e for e in errors]
    return ": ".join(part for part in parts if part and isinstance(part, str))
