"""Runs the built-in agent: the tool loop over a workspace."""

from contextlib import suppress

from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models import Model

from coordinator.config.paths import write_atomically
from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.agent_input import AgentInput, Answer
from coordinator.runners.model.loop import Conversation
from coordinator.runners.model.tools import Tools
from coordinator.runners.model.workspace import AgentFiles, Folder
from coordinator.runners.process import Shell
from coordinator.runners.recorder import Recorder
from coordinator.runners.script import shell_with_input

_HISTORY = "conversation.json"


def run_model(
    shell: Shell,
    agent: Agent,
    agent_input: AgentInput,
    workspace: AgentFiles | None = None,
    model: Model | None = None,
) -> Answer:
    """Run the built-in agent. `workspace` and `model` replace its folder and its server."""
    tools = Tools(
        workspace
        or Folder(shell_with_input(shell, agent_input), agent_input.folder, agent_input.timeout)
    )
    available = tools.reading if agent_input.read_only else tools.all
    names = {tool.__name__: tool.__name__ for tool in available}
    conversation = Conversation(
        agent,
        Recorder(shell.log),
        agent_input.prompts.render("model", tools=names, read_only=agent_input.read_only),
        available,
        agent_input.timeout,
        shell.stop,
        agent_input.meter,
        retries=2,
        model=model,
    )
    file = agent_input.memory and agent_input.memory / _HISTORY
    if file and agent_input.session:
        with suppress(OSError, ValueError):
            conversation.history = ModelMessagesTypeAdapter.validate_json(file.read_bytes())
    shell.log.line(f"Asking {agent.model}.")
    try:
        text = conversation.ask(agent_input.prompt, str)
    except CouldNotRun as failure:
        return Answer("", failure, conversation.recorder.steps)
    if file:
        history = ModelMessagesTypeAdapter.dump_json(conversation.history).decode()
        write_atomically(file, history, 0o600)
        agent_input.report_usage(conversation.usage, {"history": _HISTORY})
    return Answer(shell.log.secrets.mask_keys(text), None, conversation.recorder.steps)
