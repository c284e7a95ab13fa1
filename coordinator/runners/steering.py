"""The files by which a tree steers a coding program that is started in it."""

from coordinator.runners.providers.registry import STEERING

_FOLDED = {name.casefold() for name in STEERING}


def steers(name: str) -> bool:
    """Whether a file or folder of this name does, at any depth. Some disks ignore case."""
    return name.casefold() in _FOLDED
