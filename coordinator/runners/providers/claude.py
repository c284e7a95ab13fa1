"""The provider for Claude Code."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import NOTHING, Usage
from coordinator.domain.transcript import ModelText, Notice, Step, ToolCall, ToolResult
from coordinator.runners.agent_input import Session
from coordinator.runners.process import Finished
from coordinator.runners.providers.accounts import Account, cloud_accounts, json_value, key_accounts
from coordinator.runners.providers.failures import ProviderUnavailable, http_failure, unfinished
from coordinator.runners.providers.instruction_files import SEARCH_FILTERS
from coordinator.runners.providers.interface import (
    EXIT_GRACE,
    Home,
    Launch,
    LaunchRequest,
    user_folder,
)
from coordinator.runners.providers.rate_limits import is_ahead

# Each of these would be used in place of a key that the agent's entry names.
_OTHER_LOGINS = (
    *("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"),
)
TESTED = "2.1.358"
REPORTS_COST = True
VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "CLAUDE_CONFIG_DIR", *_OTHER_LOGINS),
    *("ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"),
    *("ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION"),
    *("ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_API_KEY"),
)
INSTRUCTION_FILES = (
    ".claude",
    ".mcp.json",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "AGENTS.md",
    *SEARCH_FILTERS,
)

_SETTINGS = (
    *("settings.json", "CLAUDE.md", "rules", "skills", "commands", "agents", "hooks", "plugins"),
    "output-styles",
)
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_VERTEX": "Google Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
_SIGN_IN = "Sign in with `claude auth login`, or give a valid key through `api_key_env`."
# Claude Code refuses to skip permissions as root, so the tools are allowed by name.
_EXECUTOR = (
    *("--permission-mode", "acceptEdits"),
    "--allowedTools=Bash,Read,Edit,Write,NotebookEdit,Skill,WebFetch,WebSearch",
)
# `--restricted` would also drop the user's settings, and a login may be kept there.
_JUDGE = (
    *("--tools=Read,Grep,Glob", "--permission-mode", "dontAsk", "--no-session-persistence"),
    *("--safe-mode", "--setting-sources", "user", "--strict-mcp-config"),
    "--disable-slash-commands",
)
# Claude Code names the kind of an error even when there was no HTTP reply.
_STATUS_OF = {"authentication_failed": 401, "billing_error": 402, "rate_limit": 429}


def home(env: Mapping[str, str]) -> Home:
    folder = user_folder(env, "CLAUDE_CONFIG_DIR", ".claude")
    return Home(
        (folder,),
        (folder / ".credentials.json",),
        tuple(folder / name for name in _SETTINGS),
        (user_folder(env, "CLAUDE_CONFIG_DIR") / ".claude.json",),
    )


def accounts(agent: Agent, env: Mapping[str, str]) -> list[Account]:
    (login,) = home(env).logins
    settings, token = login.with_name("settings.json"), "CLAUDE_CODE_OAUTH_TOKEN"
    found = cloud_accounts(env, _CLOUDS) + key_accounts(
        env, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"
    )
    if json_value(settings, "apiKeyHelper") or json_value(settings, "env", "ANTHROPIC_API_KEY"):
        found.append(Account(f"the key that {settings} gives it"))
    if env.get(token):
        found.append(Account(f"the Claude subscription of {token}", True, token))
    if json_value(login, "claudeAiOauth"):
        found.append(Account(f"the Claude subscription that is signed in, in {login}", True))
    return found


def launch(request: LaunchRequest) -> Launch:
    agent, agent_input = request.agent, request.agent_input
    # Only the partial messages say how many tokens a reply had before the run ends.
    arguments = ["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]
    arguments += _JUDGE if agent_input.read_only else _EXECUTOR
    if request.sandboxed:
        arguments += ["--settings", json.dumps({"sandbox": {"enabled": False}})]
    if agent_input.session:
        arguments += ["--resume", agent_input.session["id"]]
    if agent.model:
        arguments += ["--model", agent.model]
    if agent_input.allowance_usd is not None:
        # Claude Code refuses a limit of zero.
        arguments += ["--max-budget-usd", f"{max(agent_input.allowance_usd, 0.0001):.4f}"]
    defaults = {
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "CLAUDE_CODE_MAX_RETRIES": "4",
        "BASH_MAX_TIMEOUT_MS": str(int(agent_input.timeout * 1000)),
    }
    env = {name: request.env.get(name, value) for name, value in defaults.items()}
    if agent.base_url:
        env["ANTHROPIC_BASE_URL"] = agent.base_url.rstrip("/").removesuffix("/v1")
    if request.key:
        env |= {name: "" for name in _OTHER_LOGINS if name in request.env}
        env["ANTHROPIC_API_KEY"] = request.key
    return Launch([*arguments, *agent.args], env)


def stream(request: LaunchRequest) -> "_ClaudeStream":
    return _ClaudeStream((request.agent_input.session or {}).get("cost_usd", 0.0))


class _ClaudeStream:
    def __init__(self, cost_before: float) -> None:
        self.text = ""
        self.usage = Usage()
        self.session: Session | None = None
        self.exit_grace: float | None = None
        self._subagents: set[str] = set()
        self._cost_before = cost_before
        self._replies: dict[str, dict[str, Any]] = {}
        self._current_reply = self._model = ""
        self._results: list[dict[str, Any]] = []
        self._error_kind = ""
        self._resets_at = 0.0

    def feed(self, event: dict[str, Any]) -> Iterator[Step]:
        self._follow_progress(event)
        match event:
            case {"type": "system", "subtype": "init", "session_id": str(name)}:
                self.session = self.session or {"id": name, "cost_usd": self._cost_before}
            case {"type": "system", "subtype": "api_retry"}:
                yield Notice(f"retry {event['attempt']}: {event['error_status'] or event['error']}")
            case {"type": "stream_event", "event": {"type": "message_start", "message": message}}:
                self._current_reply = message["id"]
                self._model = message.get("model") or self._model
            case {"type": "stream_event", "event": {"type": "message_delta", "usage": used}}:
                self._count(self._current_reply, used)
            case {"type": "assistant", "error": str(kind), "message": message}:
                self._error_kind = kind
                yield Notice(_text(message["content"]))
            case {"type": "assistant", "message": message}:
                self._count(message["id"], message.get("usage") or {})
                yield from _steps(message["content"])
            case {"type": "user", "message": {"content": list(blocks)}}:
                yield from _steps(block for block in blocks if block["type"] == "tool_result")
            case {"type": "rate_limit_event", "rate_limit_info": limit}:
                rejected = limit["status"] == "rejected"
                self._resets_at = float(limit.get("resetsAt") or 0) if rejected else 0
            case {"type": "result"}:
                self._finish(event)

    def _follow_progress(self, event: dict[str, Any]) -> None:
        """Set `exit_grace`. A result is not the last while a subagent works in the background."""
        match event:
            case {"subtype": "task_started", "task_type": str(kind), "task_id": str(task)}:
                if kind != "local_bash":
                    self._subagents.add(task)
            case {"subtype": "task_notification", "task_id": str(task)}:
                self._subagents.discard(task)
            case {"type": "result"}:
                self.exit_grace = None if self._subagents else EXIT_GRACE
            case {"type": "assistant" | "user" | "stream_event"} | {"subtype": "init"}:
                self.exit_grace = None

    def _count(self, reply: str, used: dict[str, Any]) -> None:
        """Record a reply's tokens. Each block repeats them, sometimes with an earlier value."""
        known = self._replies.setdefault(reply, {})
        known |= {k: max(v, known.get(k, 0)) for k, v in used.items() if isinstance(v, int)}
        if (counted := _tokens(self._replies.values())).input_tokens:
            self.usage = replace(counted, cost_usd=_estimate(counted, self._model))

    def _finish(self, result: dict[str, Any]) -> None:
        self._results.append(result)
        self.text = "" if result["is_error"] else result.get("result") or self.text
        total = result["total_cost_usd"]
        if self.session:
            self.session = {**self.session, "cost_usd": total}
        # Only these include what subagents and side requests used.
        models = [
            model
            for each in self._results
            for model in each.get("model_usage_since_last_result", {}).values()
        ]
        if (counted := _tokens(models)).input_tokens:
            self.usage = counted
            cost = sum(model["costUSD"] for model in models)
        else:
            # A total below the last one has started again from zero.
            cost = total - self._cost_before if total >= self._cost_before else total
        # For a model with no known price, Claude Code reports another model's cost.
        guessed = any(model.get("costBasis") == "unknown" for model in models)
        if self.usage.input_tokens:
            self.usage = replace(self.usage, cost_usd=None if guessed else round(cost, 6) or None)
        elif result["is_error"]:
            self.usage = NOTHING

    def failure(self, finished: Finished) -> CouldNotRun | None:
        if not self._results:
            return unfinished(finished, self.session is not None, _SIGN_IN)
        result = self._results[-1]
        if not result.get("is_error"):
            return None
        error_text = str(result.get("result") or " ".join(map(str, result.get("errors") or ())))
        status = result.get("api_error_status") or _STATUS_OF.get(self._error_kind)
        if status == 429 and is_ahead(self._resets_at, time.time()):
            return ProviderUnavailable(f"{error_text}.", until=self._resets_at)
        if status is None and result.get("subtype") == "success" and not self._error_kind:
            # Without an API error, `result` may be text that the model wrote.
            return CouldNotRun(f"it stopped early ({result.get('terminal_reason')}).")
        return http_failure(status, error_text or str(result.get("subtype")), sign_in=_SIGN_IN)


def _estimate(usage: Usage, model: str) -> float | None:
    """Estimate the cost of `usage`.

    Claude Code reports the cost only at the end, and an interrupted run must count for the budgets.
    """
    import genai_prices

    used = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        cache_read_tokens=usage.cached_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        return float(genai_prices.calc_price(used, model, provider_id="anthropic").total_price)
    except (LookupError, ValueError):
        return None


def _tokens(records: Iterable[dict[str, Any]]) -> Usage:
    """Sum the tokens of replies or results, which name the same fields differently."""
    found = list(records)

    def total(*names: str) -> int:
        return sum(record.get(name, 0) for record in found for name in names)

    cached = total("cache_read_input_tokens", "cacheReadInputTokens")
    fresh = total("input_tokens", "inputTokens")
    cache_writes = total("cache_creation_input_tokens", "cacheCreationInputTokens")
    return Usage(fresh + cache_writes + cached, total("output_tokens", "outputTokens"), cached)


def _steps(blocks: Iterable[dict[str, Any]]) -> Iterator[Step]:
    for block in blocks:
        if block["type"] == "text":
            yield ModelText(block["text"])
        elif block["type"] == "tool_use":
            yield ToolCall(block["name"], dict(block["input"]))
        elif block["type"] == "tool_result":
            yield ToolResult(_text(block.get("content") or ""), bool(block.get("is_error")))


def _text(content: str | list[dict[str, Any]]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text") or f"[{block['type']}]" for block in content)
