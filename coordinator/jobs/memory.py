"""Stores an executor's conversation between the runs of a sprint, for `session_continuity`."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coordinator.config.paths import StateFolder, write_atomically
from coordinator.config.schema import Agent
from coordinator.repo.checkout import remove_tree
from coordinator.runners.agent_input import Session


@dataclass(frozen=True)
class Memory:
    """The stored conversation of one sprint's executor."""

    folder: Path
    agent: Agent
    # The position in `fallback`, or 0. One server may refuse another's conversation.
    fallback: int = 0

    @classmethod
    def of(cls, state: StateFolder, sprint_id: str, agent: Agent) -> "Memory | None":
        kept = agent.session_continuity and agent.provider
        return cls(state.memories / sprint_id, agent) if kept else None

    @property
    def files(self) -> Path:
        """The folder for the provider's own files."""
        provider = self.agent.provider or ""
        return self.folder / (f"{provider}-{self.fallback}" if self.fallback else provider)

    @property
    def _session_file(self) -> Path:
        return self.files.with_suffix(".json")

    def place_for_clone(self) -> Path:
        """Return a cleared path for the clone. It never varies, since the conversation cites it."""
        clone = self.folder / "work"
        remove_tree(clone)
        return clone

    def recall(self) -> Session | None:
        with suppress(OSError, ValueError):
            session: Session = json.loads(self._session_file.read_text("utf-8"))
            return session
        return None

    def remember(self, session: Session) -> None:
        write_atomically(self._session_file, json.dumps(session), 0o600)

    def forget(self) -> None:
        self._session_file.unlink(missing_ok=True)
