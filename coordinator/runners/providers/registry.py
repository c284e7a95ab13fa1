"""The coding programs, by the name that is both their `provider` and their command."""

from coordinator.runners.providers import claude, codex, gemini, opencode
from coordinator.runners.providers.interface import Provider

PROGRAMS: dict[str, Provider] = {
    "claude": claude,
    "codex": codex,
    "gemini": gemini,
    "opencode": opencode,
}
INSTRUCTION_FILES = frozenset(
    name for program in PROGRAMS.values() for name in program.INSTRUCTION_FILES
)
