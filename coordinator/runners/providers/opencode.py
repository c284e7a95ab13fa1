"""The provider for opencode."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import NOTHING, Usage
from coordinator.domain.transcript import ModelText, Notice, Step, ToolCall, ToolResult
from coordinator.runners.agent_input import Session
from coordinator.runners.process import Finished
from coordinator.runners.providers.accounts import Account, json_value, key_accounts
from coordinator.runners.providers.failures import bad_arguments, http_failure, unfinished
from coordinator.runners.providers.instruction_files import (
    SEARCH_FILTERS,
    without_instruction_files,
)
from coordinator.runners.providers.interface import Home, Launch, LaunchRequest, user_folder

TESTED = "1.19.5"
# opencode prints no final event. After a step that compacts its context it goes on, as soon as the
# model answers.
_EXIT_GRACE = 120.0
REPORTS_COST = True
_KEYS = {
    "opencode": "OPENCODE_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "openrouter": "OPENROUTER_API_KEY",
    "google": "GOOGLE_GENERATIVE_AI_API_KEY",
}
VARIABLES = (*_KEYS.values(), "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "XDG_STATE_HOME")
INSTRUCTION_FILES = (
    *(".opencode", "opencode.json", "opencode.jsonc", ".claude", ".agents", ".env"),
    *("AGENTS.md", "CLAUDE.md", "CONTEXT.md", *SEARCH_FILTERS),
)

_SETTINGS = (
    *("opencode.json", "opencode.jsonc", "config.json", "AGENTS.md"),
    *(kind + s for kind in ("agent", "command", "skill", "plugin", "tool") for s in ("", "s")),
)
_SIGN_IN = "Sign in with `opencode auth login`, or give a valid key through `api_key_env`."
_KEY = "MODEL_API_KEY"
_SERVER = "ailang"
# An agent's own rules come last, so nothing in the user's settings widens them.
_JUDGE = {
    "mode": "primary",
    "permission": {"*": "deny", **dict.fromkeys(("read", "grep", "glob", "list"), "allow")},
}
_NO_MODEL = re.compile(r"ProviderModelNotFoundError[^\"\\\n]*")
_BAD_SETTINGS = re.compile(r"(?m)Configuration is invalid.*|Config file at .*|^opencode run \[")


def home(env: Mapping[str, str]) -> Home:
    data, state, config, cache = folders = (
        user_folder(env, "XDG_DATA_HOME", ".local/share") / "opencode",
        user_folder(env, "XDG_STATE_HOME", ".local/state") / "opencode",
        user_folder(env, "XDG_CONFIG_HOME", ".config") / "opencode",
        user_folder(env, "XDG_CACHE_HOME", ".cache") / "opencode",
    )
    return Home(
        folders,
        (data / "auth.json", data / "mcp-auth.json"),
        (*(config / name for name in _SETTINGS), cache / "bin" / "rg"),
        (state / "model.json", cache / "models.json", config / "package.json"),
    )


def accounts(agent: Agent, env: Mapping[str, str]) -> list[Account]:
    login = home(env).logins[0]
    entries = json_value(login)
    entries = entries if isinstance(entries, dict) else {}
    vendor, slash, _ = (agent.model or "").partition("/")
    if agent.base_url:
        return []
    found = []
    for name in [vendor] if slash else dict.fromkeys([*entries, *_KEYS]):
        # A stored login wins over the variable.
        if name in entries:
            subscription = json_value(login, name, "type") == "oauth"
            what = (
                f"{name} subscription that is signed in,"
                if subscription
                else f"{name} key that is stored"
            )
            found.append(Account(f"the {what} in {login}", subscription))
        else:
            found += key_accounts(env, _KEYS.get(name, ""))
    if len(found) > 1:
        each = " or ".join(account.description for account in found)
        return [Account(f"{each}, by the model that opencode picks. `model` settles it")]
    return found


def launch(request: LaunchRequest) -> Launch:
    agent, agent_input = request.agent, request.agent_input
    # A title of ours saves a request. Some errors have their cause only in the log.
    arguments = ["run", "--format", "json", "--title", agent.id]
    arguments += ["--print-logs", "--log-level", "ERROR"]
    settings: dict[str, object] = {"share": "disabled", **_server_settings(request)}
    env = {"OPENCODE_DISABLE_AUTOUPDATE": "1", **({_KEY: request.key} if request.key else {})}
    if agent_input.read_only:
        arguments += ["--agent", "ailang-judge"]
        settings |= {"agent": {"ailang-judge": _JUDGE}, "lsp": False, "formatter": False}
        env |= {"OPENCODE_DISABLE_PROJECT_CONFIG": "1", "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1"}
    else:
        arguments.append("--auto")
    if agent_input.session:
        arguments += ["--session", agent_input.session["id"]]
    if agent.model:
        arguments += ["--model", f"{_SERVER}/{agent.model}" if agent.base_url else agent.model]
    env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings)
    # Whatever the settings, opencode loads the instruction files beside any file that it reads.
    folder = (
        without_instruction_files(request, INSTRUCTION_FILES) if agent_input.read_only else None
    )
    return Launch([*arguments, *agent.args], env, folder)


def _server_settings(request: LaunchRequest) -> dict[str, object]:
    agent, model = request.agent, request.agent.model or ""
    options = {"apiKey": f"{{env:{_KEY}}}"} if request.key else {}
    if agent.base_url and model:
        entry = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {**options, "baseURL": agent.base_url},
            "models": {model: {}},
        }
        return {"provider": {_SERVER: entry}}
    if agent.base_url or (options and "/" not in model):
        wanted = "as its server names it" if agent.base_url else "as provider/model"
        raise CouldNotRun(f"{agent.id} needs a `model`, {wanted}.", permanent=True)
    return {"provider": {model.partition("/")[0]: {"options": options}}} if options else {}


def stream(_request: LaunchRequest) -> "_OpencodeStream":
    return _OpencodeStream()


class _OpencodeStream:
    def __init__(self) -> None:
        self.text = ""
        self.usage = Usage()
        self.session: Session | None = None
        self.exit_grace: float | None = None
        self._answered = False
        self._priced = True
        self._completed = False
        self._error: dict[str, Any] | None = None

    def feed(self, event: dict[str, Any]) -> Iterator[Step]:
        self.session = self.session or {"id": event["sessionID"]}
        match event:
            case {"type": "step_start"}:
                self.text, self._answered, self._completed = "", True, False
                self.exit_grace = None
            case {"type": "text", "part": {"text": str(message)}}:
                self.text = f"{self.text}\n{message}" if self.text else message
                yield ModelText(message)
            case {"type": "tool_use", "part": {"tool": str(tool), "state": state}}:
                yield ToolCall(tool, dict(state["input"]))
                failed = state["status"] == "error" or bool(state.get("metadata", {}).get("exit"))
                yield ToolResult(str(state.get("output") or state.get("error") or ""), failed)
            case {"type": "step_finish", "part": part}:
                self._completed = part["reason"] != "tool-calls"
                self.exit_grace = _EXIT_GRACE if self._completed else None
                if self._completed:
                    # opencode reports an overflowing context as an error, then compacts and goes
                    # on.
                    overflowed = self._error and self._error["name"] == "ContextOverflowError"
                    self._error = None if overflowed else self._error
                self._count(part["tokens"], part["cost"])
            case {"type": "error", "error": error}:
                self._error = {"name": error["name"], "message": "", **error.get("data", {})}
                if not self._answered:
                    self.usage = NOTHING
                yield Notice(f"{error['name']}: {self._error['message']}")

    def _count(self, tokens: dict[str, Any], cost: float) -> None:
        cached, so_far = tokens["cache"]["read"], self.usage
        read = tokens["input"] + tokens["cache"]["write"] + cached
        written = tokens["output"] + tokens["reasoning"]
        if not (read or written):
            return
        # opencode reports a cost of zero for a model whose price it does not know.
        self._priced = self._priced and cost > 0
        self.usage = Usage(
            (so_far.input_tokens or 0) + read,
            (so_far.output_tokens or 0) + written,
            (so_far.cached_tokens or 0) + cached,
            round((so_far.cost_usd or 0) + cost, 9) if self._priced else None,
        )

    def failure(self, finished: Finished) -> CouldNotRun | None:
        if error := self._error:
            message = str(error["message"] or error["name"])
            if not self._answered and (missing := _NO_MODEL.search(finished.output)):
                # opencode knows the models only of the providers that it has a login for.
                fix = f"Check the agent's `model`. If it is right: {_SIGN_IN}"
                return CouldNotRun(f"{missing[0].rstrip('.?')}. {fix}", permanent=True)
            if "insufficient_quota" in str(error.get("responseBody")):
                message += " (insufficient_quota)"
            status = 401 if error["name"] == "ProviderAuthError" else error.get("statusCode")
            return http_failure(status, message, error.get("responseHeaders"), sign_in=_SIGN_IN)
        if self._completed:
            return None
        if not self.session and (refused := _BAD_SETTINGS.search(finished.output)):
            # For an unknown flag, opencode prints its usage and no error.
            usage = refused[0].startswith("opencode run")
            return bad_arguments("it refused its arguments" if usage else refused[0])
        return unfinished(finished, self.session is not None, _SIGN_IN)
