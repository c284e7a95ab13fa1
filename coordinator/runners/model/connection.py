"""Connects to Anthropic, or to any server with OpenAI's chat API."""

import os

from pydantic_ai.models import Model

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun

# Enough to write a whole file in one answer.
_MAX_OUTPUT_TOKENS = 16_000


def connect(agent: Agent, retries: int) -> Model:
    name = agent.model or ""
    api, _, rest = name.partition(":")
    if api in ("anthropic", "openai") and rest:
        name = rest
    else:
        api = "anthropic" if name.startswith("claude") else "openai"
    url = agent.base_url or os.environ.get(f"{api.upper()}_BASE_URL")
    variable = agent.api_key_env or f"{api.upper()}_API_KEY"
    # A local server needs no key, but the client libraries insist on one.
    key = os.environ.get(variable, "").strip() or (
        "none" if url and not agent.api_key_env else None
    )
    if key is None:
        raise CouldNotRun(f"{agent.id} needs its key in {variable}.", permanent=True)
    if api == "anthropic":
        from anthropic import AsyncAnthropic
        from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
        from pydantic_ai.providers.anthropic import AnthropicProvider

        anthropic = AsyncAnthropic(api_key=key, base_url=url, max_retries=retries)
        return AnthropicModel(
            name,
            provider=AnthropicProvider(anthropic_client=anthropic),
            settings=AnthropicModelSettings(
                max_tokens=_MAX_OUTPUT_TOKENS, anthropic_cache_messages=True
            ),
        )
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    openai = AsyncOpenAI(api_key=key, base_url=url, max_retries=retries)
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=openai))
