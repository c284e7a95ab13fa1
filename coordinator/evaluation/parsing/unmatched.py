"""Tells what is new from what was there before, where the same thing may occur several times."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def unmatched(
    items: Iterable[Item], known: Iterable[Hashable], key: Callable[[Item], Hashable]
) -> list[Item]:
    """Return the items that are left when each `known` key has taken the first one that has it."""
    spare, found = Counter(known), []
    for item in items:
        spare[key(item)] -= 1
        if spare[key(item)] < 0:
            found.append(item)
    return found
