"""The built-in agent: the tool loop over a workspace."""

from contextlib import suppress

from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models import Model

from coordinator.config.places import write_atomically
from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.runners.briefing import Answer, Briefing
from coordinator.runners.model.loop import Conversation
from coordinator.runners.model.tools import Tools
from coordinator.runners.model.workspace import Folder, Workspace
from coordinator.runners.process import Shell
from coordinator.runners.recorder import Recorder
from coordinator.runners.script import briefed

_HISTORY = "conversation.json"


def run_model(
    shell: Shell,
    agent: Agent,
    briefing: Briefing,
    workspace: Workspace | None = None,
    model: Model | None = None,
) -> Answer:
    """`workspace` and `model` stand in for the briefing's folder and the agent's server."""
    tools = Tools(workspace or Folder(briefed(shell, briefing), briefing.folder, briefing.timeout))
    given = tools.reading if briefing.read_only else tools.all
    names = {tool.__name__: tool.__name__ for tool in given}
    conversation = Conversation(
        agent,
        Recorder(shell.log),
        briefing.prompts.render("model", tools=names, read_only=briefing.read_only),
        given,
        briefing.timeout,
        shell.stop,
        briefing.tab,
        retries=2,
        model=model,
    )
    file = briefing.memory and briefing.memory / _HISTORY
    if file and briefing.session:
        with suppress(OSError, ValueError):
            conversation.history = ModelMessagesTypeAdapter.validate_json(file.read_bytes())
    shell.log.line(f"Asking {agent.model}.")
    try:
        text = conversation.ask(briefing.prompt, str)
    except CouldNotRun as failure:
        return Answer("", failure, conversation.recorder.steps)
    if file:
        history = ModelMessagesTypeAdapter.dump_json(conversation.history).decode()
        write_atomically(file, history, 0o600)
        briefing.meter(conversation.usage, {"history": _HISTORY})
    return Answer(shell.log.secrets.mask_keys(text), None, conversation.recorder.steps)
