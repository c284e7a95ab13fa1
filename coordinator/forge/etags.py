"""Replies kept for conditional requests. One is only used after the forge said it still holds."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

import httpx

# Roughly what the key and the headers take, so that many empty replies are bounded too.
_OVERHEAD = 2048


@dataclass(frozen=True)
class _CachedResponse:
    etag: str
    response: httpx.Response

    @property
    def size(self) -> int:
        return len(self.response.content) + _OVERHEAD


class ETagCache:
    """Forgets the least recently used beyond `capacity` bytes."""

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
