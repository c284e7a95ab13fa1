"""Runs the built-in agent's real prompt, tools and loop over in-memory files and commands."""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from coordinator.domain.documents import decode
from coordinator.evals.suite import Actor, Files, Transcript
from coordinator.runners.agent_input import AgentInput
from coordinator.runners.model.tools import Tools
from coordinator.runners.model.workspace import Refusal
from coordinator.runners.process import CANNOT_START, Finished

__all__ = ["Ask", "MemoryWorkspace", "Reply"]

# A command's exit code and output, or a function that computes them from the current files.
Reply = tuple[int, str] | Callable[[Files], tuple[int, str]]


class MemoryWorkspace:
    """A workspace whose files are in a dictionary and whose commands have prepared replies."""

    def __init__(self, files: Files, commands: Mapping[str, Reply]) -> None:
        self.contents = dict(files)
        self._commands = commands

    def files(self) -> list[str]:
        return sorted(self.contents)

    def _name(self, path: str) -> str:
        name = posixpath.normpath(path)
        if name.split("/")[0] in ("", ".", ".."):
            raise Refusal(f"{path} is outside the workspace.")
        return name

    def read(self, path: str) -> bytes:
        if (name := self._name(path)) not in self.contents:
            raise Refusal(f"{path}: No such file or directory.")
        return self.contents[name].encode()

    def write(self, path: str, data: bytes) -> None:
        self.contents[self._name(path)] = decode(data)

    def run(self, command: str) -> Finished:
        unknown = (CANNOT_START[1], "This command is not available here. Use the other tools.")
        known = (reply for pattern, reply in self._commands.items() if re.search(pattern, command))
        reply = next(known, unknown)
        code, output = reply(dict(self.contents)) if callable(reply) else reply
        return Finished(code, output, output)


@dataclass(frozen=True)
class Ask:
    """A task for the built-in agent."""

    prompt: str
    files: Files = field(default_factory=dict)
    # The reply for each pattern that a command may contain. Nothing is ever executed.
    commands: Mapping[str, Reply] = field(default_factory=dict)

    def perform(self, actor: Actor) -> Transcript:
        from coordinator.runners.model.agent import run_model

        workspace, agent = MemoryWorkspace(self.files, self.commands), actor.agent
        prompt = f"{agent.system_prompt.strip()}\n\n{self.prompt}".lstrip()
        agent_input = AgentInput(prompt, actor.shell.folder, agent.timeout, meter=actor.tab)
        answer = run_model(actor.shell, agent, agent_input, workspace, actor.model)
        if answer.failure:
            raise answer.failure
        tools = tuple(tool.__name__ for tool in Tools(workspace).all)
        return Transcript(answer.steps, answer.text, tools, self.files, workspace.contents)
