"""Recognises the files through which a tree gives instructions to a coding program."""

from coordinator.runners.providers.registry import INSTRUCTION_FILES

_FOLDED = {name.casefold() for name in INSTRUCTION_FILES}


def is_instruction_file(name: str) -> bool:
    """Return whether this names an instruction file or folder. Some disks ignore case."""
    return name.casefold() in _FOLDED
