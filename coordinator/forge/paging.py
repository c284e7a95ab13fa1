"""Reads every page of a list, by each forge's rules for paging."""

from collections.abc import Callable, Iterator
from typing import TypeVar

import httpx

from coordinator.forge.interface import Unavailable
from coordinator.forge.json_models import Identified
from coordinator.forge.transport import ForgeReply, Transport

T = TypeVar("T")
Item = TypeVar("Item", bound=Identified)

PAGE_SIZE = 100
_MOST_PAGES = 1000


def list_by_links(
    transport: Transport, url: httpx.URL, permission: str, read: Callable[[ForgeReply], list[T]]
) -> Iterator[T]:
    """Yield the items of each page, following the `Link` header as GitHub sends it."""
    url = url.copy_set_param("per_page", PAGE_SIZE)
    for page in range(1, _MOST_PAGES):
        reply = transport.send("GET", url, permission)
        items = read(reply)
        yield from items
        if link := reply.response.links.get("next"):
            url = transport.follow(url, link["url"])
        elif reply.unchanged and len(items) >= PAGE_SIZE:
            # An ETag covers the body alone, so a full last page keeps it when another follows.
            url = url.copy_set_param("page", page + 1)
        else:
            return
    raise Unavailable(f"The list at {url.path} has no end.")


def without_duplicates(items: Iterator[Item]) -> list[Item]:
    """Return each item once. One that moves to the next page meanwhile is listed twice."""
    return list({item.id: item for item in items}.values())


def list_by_count(
    transport: Transport, url: httpx.URL, permission: str, shape: type[list[Item]]
) -> Iterator[Item]:
    """Yield each item once, until Gitea's total count is reached or a page has nothing new.

    A short page is not the end, since the server caps `limit` as it likes.
    """
    seen: set[int] = set()
    for page in range(1, _MOST_PAGES):
        reply = transport.send(
            "GET", url.copy_merge_params({"limit": PAGE_SIZE, "page": page}), permission
        )
        new = [item for item in reply.read(shape) if item.id not in seen]
        seen.update(item.id for item in new)
        yield from new
        total = "" if reply.unchanged else reply.response.headers.get("x-total-count", "")
        if not new or (total.isdecimal() and len(seen) >= int(total)):
            return
    raise Unavailable(f"The list at {url.path} has no end.")


def list_uncounted(
    transport: Transport, url: httpx.URL, permission: str, read: Callable[[ForgeReply], list[Item]]
) -> Iterator[Item]:
    """Yield each item of Gitea's timeline, whose count is only that of the page.

    Comments on lines are dropped after paging, so even an empty page is not the end. Asked for no
    page, Gitea gives everything. The further pages are for a server that gives the first instead.
    """
    seen: set[int] = set()
    for page in range(1, _MOST_PAGES):
        reply = transport.send("GET", url.copy_set_param("page", page) if seen else url, permission)
        new = [item for item in read(reply) if item.id not in seen]
        if not new:
            return
        seen.update(item.id for item in new)
        yield from new
    raise Unavailable(f"The list at {url.path} has no end.")
