"""The one tool loop, for the built-in agent, the judge and their evals. It runs on pydantic-ai."""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pydantic_ai
from pydantic_ai import messages as parts
from pydantic_ai.exceptions import AgentRunError, ModelAPIError, ModelHTTPError
from pydantic_ai.models import Model

from coordinator.config.schema import Agent
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.domain.spending import NOTHING, Usage
from coordinator.domain.times import format_duration
from coordinator.domain.transcript import ModelText, Step, ToolCall, ToolResult
from coordinator.runners.model.connection import connect
from coordinator.runners.model.tools import Tool
from coordinator.runners.model.workspace import Refusal
from coordinator.runners.providers.failures import ProviderUnavailable, http_failure, prefixed
from coordinator.runners.recorder import Recorder
from coordinator.runners.usage_meter import UsageMeter

T = TypeVar("T")

# How many times the model is told what is wrong with its answer, and asked again.
CORRECTIONS = 2
# Past this many characters of tool output, the oldest is dropped from the conversation.
_MAX_TOOL_OUTPUT = 300_000
_DROPPED = "[Dropped to make room. Ask again if you need it.]"
_REFUSED = "Error: "


@dataclass
class Conversation:
    """A conversation with a model that can call tools."""

    agent: Agent
    recorder: Recorder
    instructions: str
    tools: Sequence[Tool]
    timeout: float
    stop: threading.Event = field(default_factory=threading.Event)
    meter: UsageMeter = field(default_factory=UsageMeter)
    most_requests: int = 500
    # The HTTP client's own quick retries. The coordinator also retries the whole run.
    retries: int = 0
    # Used instead of the model that `agent` names.
    model: Model | None = None
    history: list[parts.ModelMessage] = field(default_factory=list)
    usage: Usage = NOTHING

    def ask(
        self, prompt: str, output: type[T], objections: Callable[[T], list[str]] = lambda _: []
    ) -> T:
        """Return the model's answer, asking again if it has `objections`.

        Raises `CouldNotRun` if no answer comes.
        """
        pydantic_ai.BANNER_ENABLED = False
        self._add_usage(NOTHING)
        try:
            return asyncio.run(self._until_stopped(prompt, output, objections))
        except ModelHTTPError as error:
            problem = http_failure(error.status_code, str(error.body), error.headers)
            # The same request would be refused again.
            problem.permanent |= error.status_code in (400, 422)
            raise prefixed(self.agent.id, problem) from None
        except AgentRunError as error:
            message = shorten(error.message, 300)
            kind = ProviderUnavailable if isinstance(error, ModelAPIError) else CouldNotRun
            raise kind(f"{self.agent.id} gave no answer: {message}") from None

    async def _until_stopped(
        self, prompt: str, output: type[T], objections: Callable[[T], list[str]]
    ) -> T:
        task = asyncio.ensure_future(self._run(prompt, output, objections))
        deadline = time.monotonic() + self.timeout
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            if self.stop.is_set():
                raise Interrupted
            if time.monotonic() > deadline:
                raise CouldNotRun(
                    f"{self.agent.id} did not finish within its timeout of "
                    f"{format_duration(self.timeout)}."
                )
        return task.result()

    async def _run(self, prompt: str, output: type[T], objections: Callable[[T], list[str]]) -> T:
        model, corrections = self.model or connect(self.agent, self.retries), 0
        loop = pydantic_ai.Agent(
            model,
            output_type=output,
            instructions=self.instructions,
            # One at a time: an edit and the command that tests it may come in one answer.
            tools=[
                pydantic_ai.Tool(_returning_refusals(t), takes_ctx=False, sequential=True)
                for t in self.tools
            ],
            retries=2 * CORRECTIONS,
        )

        @loop.output_validator
        def validate(answer: T) -> T:
            nonlocal corrections
            if (found := objections(answer)) and corrections < CORRECTIONS:
                corrections += 1
                raise pydantic_ai.ModelRetry(" ".join(found))
            return answer

        limits = pydantic_ai.UsageLimits(request_limit=self.most_requests)
        try:
            async with loop.iter(prompt, message_history=self.history, usage_limits=limits) as run:
                async for node in run:
                    if loop.is_model_request_node(node):
                        self.recorder.add(*_steps(node.request))
                        self.meter.check()
                        _drop_old_output(run.all_messages())
                    elif loop.is_call_tools_node(node):
                        self.recorder.add(*_steps(node.model_response))
                        self._add_usage(_usage(node.model_response))
        finally:
            if client := getattr(model, "client", None):
                await client.close()
        assert run.result
        self.history = run.result.all_messages()
        return run.result.output

    def _add_usage(self, more: Usage) -> None:
        self.usage += more
        self.meter.report(self.usage)


def _returning_refusals(tool: Tool) -> Tool:
    """Wrap a tool so that a `Refusal` reaches the model as an error message."""

    @functools.wraps(tool)
    def call(*args: Any, **kwargs: Any) -> str:
        try:
            return tool(*args, **kwargs).encode("utf-8", "replace").decode()
        except Refusal as refusal:
            return f"{_REFUSED}{refusal}"

    return call


def _steps(message: parts.ModelMessage) -> Iterator[Step]:
    for part in message.parts:
        if isinstance(part, parts.TextPart) and part.content.strip():
            yield ModelText(part.content)
        elif isinstance(part, parts.ToolCallPart):
            yield ToolCall(part.tool_name, part.args_as_dict())
        elif isinstance(part, parts.ToolReturnPart):
            output = part.model_response_str()
            yield ToolResult(
                output, failed=output.startswith(_REFUSED) or part.outcome != "success"
            )
        elif isinstance(part, parts.RetryPromptPart):
            yield ToolResult(part.model_response(), failed=True)


def _usage(response: parts.ModelResponse) -> Usage:
    counted = response.usage
    if not (counted.input_tokens or counted.output_tokens):
        return Usage()
    usage = Usage(counted.input_tokens, counted.output_tokens, counted.cache_read_tokens)
    with suppress(LookupError, AssertionError, ValueError):
        return replace(usage, cost_usd=float(response.cost().total_price))
    return usage


def _drop_old_output(history: list[parts.ModelMessage]) -> None:
    """Drop the oldest tool output, half at once, so that the prompt cache is seldom invalidated."""
    results = [
        p for message in history for p in message.parts if isinstance(p, parts.ToolReturnPart)
    ]
    size = sum(len(str(result.content)) for result in results)
    if size > _MAX_TOOL_OUTPUT:
        for result in results:
            if size > _MAX_TOOL_OUTPUT // 2:
                size -= len(str(result.content))
                result.content = _DROPPED
