"""Reads the end of a CI log, which may be huge and may be stored at another origin."""

import time
from collections.abc import Mapping

import httpx

_KEPT_BYTES = 2**20
_MOST_BYTES = 256 * 2**20
_MOST_SECONDS = 30
_REDIRECTS = 5


def read_tail(url: httpx.URL, headers: Mapping[str, str]) -> str:
    """Return the last whole lines at `url`, or nothing if they cannot be had.

    `headers` are sent only until a redirect leaves the origin. No error is raised, because it would
    repeat a signed address.
    """
    origin = url
    try:
        with httpx.Client(timeout=_MOST_SECONDS) as client:
            for _ in range(_REDIRECTS):
                with client.stream("GET", url, headers=headers) as response:
                    if not response.has_redirect_location:
                        return _tail(response) if response.is_success else ""
                    url = url.join(response.headers["location"])
                if url.scheme not in ("https", origin.scheme):
                    break
                if (url.scheme, url.netloc) != (origin.scheme, origin.netloc):
                    headers = {}
                    client.cookies.clear()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        pass
    return ""


def _tail(response: httpx.Response) -> str:
    kept, size, deadline = bytearray(), 0, time.monotonic() + _MOST_SECONDS
    for chunk in response.iter_bytes():
        kept += chunk
        del kept[:-_KEPT_BYTES]
        size += len(chunk)
        if size > _MOST_BYTES or time.monotonic() > deadline:
            kept = kept.rpartition(b"\n")[0]
            break
    # A line that was cut may hold part of a secret, which masking would not recognise.
    whole = kept.partition(b"\n")[2] if size > _KEPT_BYTES else kept
    return whole.decode("utf-8-sig", "replace")
