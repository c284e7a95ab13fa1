"""Replies kept for conditional requests. One is only used after the forge said it still holds."""

import threading
from collections import OrderedDict
from dataclasses import dataclass

import httpx

# Roughly what the key and the headers take, so that many empty replies are bounded too.
_OVERHEAD = 2048


@dataclass(frozen=True)
class Kept:
    etag: str
    response: httpx.Response

    @property
    def size(self) -> int:
        return len(self.response.content) + _OVERHEAD


class ETags:
    """Forgets the least recently used beyond `capacity` bytes."""

    def __init__(self, capacity: int = 32 * 2**20) -> None:
        self._free = capacity
        self._kept: OrderedDict[str, Kept] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, url: str) -> Kept | None:
        with self._lock:
            if url in self._kept:
                self._kept.move_to_end(url)
            return self._kept.get(url)

    def keep(self, url: str, response: httpx.Response) -> None:
        with self._lock:
            if older := self._kept.pop(url, None):
                self._free += older.size
            if response.status_code == 200 and (etag := response.headers.get("etag")):
                self._kept[url] = Kept(etag, response)
                self._free -= self._kept[url].size
            while self._free < 0:
                self._free += self._kept.popitem(last=False)[1].size
