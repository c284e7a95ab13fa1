"""The module of each coding program that `config.providers` names."""

from importlib import import_module
from typing import cast

from coordinator.config.providers import PROGRAM_NAMES
from coordinator.runners.providers.interface import Provider

PROGRAMS = {name: cast(Provider, import_module(f"{__package__}.{name}")) for name in PROGRAM_NAMES}
INSTRUCTION_FILES = frozenset(
    name for program in PROGRAMS.values() for name in program.INSTRUCTION_FILES
)
