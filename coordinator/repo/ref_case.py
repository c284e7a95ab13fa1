"""Finds refs whose names differ only in case, which a disk such as macOS's cannot keep apart."""

from collections.abc import Iterable


def clashing(refs: Iterable[str], preferred: Iterable[str] = ()) -> list[str]:
    """Return the refs to drop, so that no folder or file has two spellings.

    The earliest of `preferred` wins a clash, and otherwise the name in lower case.
    """
    rank = {ref: index for index, ref in reversed(list(enumerate(preferred)))}
    spellings: dict[str, str] = {}
    losers = []
    for ref in sorted(refs, key=lambda ref: (ref not in rank, rank.get(ref), ref.swapcase())):
        parts = ref.split("/")
        paths = ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
        if any(spellings.get(path.casefold(), path) != path for path in paths):
            losers.append(ref)
        else:
            spellings |= {path.casefold(): path for path in paths}
    return losers
