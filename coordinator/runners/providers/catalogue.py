"""The coding programs, by the name that is both their `provider` and their command."""

from coordinator.runners.providers.interface import Program

PROGRAMS: dict[str, Program] = {}
