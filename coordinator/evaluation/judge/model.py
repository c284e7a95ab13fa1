"""`provider: model`: Anthropic, or any server with OpenAI's chat API, through pydantic-ai."""

import asyncio
import os
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coordinator.config.schema import Agent
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.domain.times import spoken
from coordinator.evaluation.judge.opinion import Judge, Opinion, Question
from coordinator.runners.process import Shell

if TYPE_CHECKING:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel

# How often the judge is told what is wrong with its answer, and asked again.
_CORRECTIONS = 2
_MOST_REQUESTS = 80
_PERMANENT = (400, 401, 403, 404)


def judge_of(agent: Agent | None, shell: Shell) -> Judge | None:
    """The judge that an evaluator's configuration names."""
    if agent is None or agent.provider != "model" or agent.invoke:
        return None
    return ModelJudge(agent, shell)


@dataclass(frozen=True)
class ModelJudge:
    agent: Agent
    shell: Shell

    def __call__(self, question: Question) -> Opinion:
        try:
            import pydantic_ai
            from pydantic_ai.exceptions import AgentRunError, ModelHTTPError

            model = self._model()
        except ImportError:
            raise CouldNotRun(
                "`provider: model` needs the extra `models`. Install ailang-coordinator[models].",
                permanent=True,
            ) from None
        pydantic_ai.BANNER_ENABLED = False
        self.shell.log.line(f"Asking the judge, {self.agent.model}.")
        try:
            opinion = asyncio.run(self._until_stopped(model, question))
        except ModelHTTPError as error:
            raise CouldNotRun(
                f"The judge's server answered HTTP {error.status_code}:"
                f" {shorten(str(error.body), 300)}",
                permanent=error.status_code in _PERMANENT,
            ) from None
        except AgentRunError as error:
            raise CouldNotRun(f"The judge gave no verdict: {shorten(error.message, 300)}") from None
        self.shell.log.line(opinion.model_dump_json(indent=2))
        return opinion

    def _model(self) -> "AnthropicModel | OpenAIChatModel":
        name = self.agent.model or ""
        api, _, rest = name.partition(":")
        if api in ("anthropic", "openai") and rest:
            name = rest
        else:
            api = "anthropic" if name.startswith("claude") else "openai"
        url = self.agent.base_url or os.environ.get(f"{api.upper()}_BASE_URL")
        variable = self.agent.api_key_env or f"{api.upper()}_API_KEY"
        # A local server needs no key, but the client libraries insist on one.
        key = os.environ.get(variable) or ("none" if url and not self.agent.api_key_env else None)
        if key is None:
            raise CouldNotRun(f"The judge needs its key in {variable}.", permanent=True)
        # The clients do not retry: the coordinator does, with its own back-off and bound.
        if api == "anthropic":
            from anthropic import AsyncAnthropic
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AsyncAnthropic(api_key=key, base_url=url, max_retries=0)
            return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=anthropic))
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = AsyncOpenAI(api_key=key, base_url=url, max_retries=0)
        return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=openai))

    async def _until_stopped(
        self, model: "AnthropicModel | OpenAIChatModel", question: Question
    ) -> Opinion:
        task = asyncio.ensure_future(_ask(model, question))
        until = time.monotonic() + self.agent.timeout
        while not (await asyncio.wait([task], timeout=0.1))[0]:
            if self.shell.stop.is_set():
                raise Interrupted
            if time.monotonic() > until:
                raise CouldNotRun(f"The judge did not answer within {spoken(self.agent.timeout)}.")
        return task.result()


async def _ask(model: "AnthropicModel | OpenAIChatModel", question: Question) -> Opinion:
    from pydantic_ai import Agent as Loop
    from pydantic_ai import ModelRetry, Tool, UsageLimits

    corrections = 0
    loop = Loop(
        model,
        output_type=Opinion,
        instructions=question.instructions,
        tools=[Tool(tool, takes_ctx=False) for tool in question.tools],
        retries=2 * _CORRECTIONS,
    )

    @loop.output_validator
    def object_to(opinion: Opinion) -> Opinion:
        nonlocal corrections
        if (objections := question.objections(opinion)) and corrections < _CORRECTIONS:
            corrections += 1
            raise ModelRetry(" ".join(objections))
        return opinion

    async with model.client:
        result = await loop.run(
            question.prompt, usage_limits=UsageLimits(request_limit=_MOST_REQUESTS)
        )
    return result.output
