"""The provider for Google's Gemini CLI."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import NOTHING, Usage
from coordinator.domain.transcript import ModelText, Notice, Step, ToolCall, ToolResult
from coordinator.runners.agent_input import Session
from coordinator.runners.process import Finished
from coordinator.runners.providers.accounts import Account, cloud_accounts, json_value, key_accounts
from coordinator.runners.providers.failures import bad_arguments, http_failure, unfinished
from coordinator.runners.providers.instruction_files import (
    SEARCH_FILTERS,
    without_instruction_files,
)
from coordinator.runners.providers.interface import (
    EXIT_GRACE,
    Home,
    Launch,
    LaunchRequest,
    user_folder,
)

TESTED = "0.72.0"
REPORTS_COST = False
VARIABLES = (
    *("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"),
    *("GEMINI_CLI_HOME", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"),
)
# Users often configure Gemini to read the other programs' instruction files as well.
INSTRUCTION_FILES = (
    *(".gemini", ".agents", ".env", ".geminiignore", "GEMINI.md", "AGENTS.md", "CLAUDE.md"),
    *SEARCH_FILTERS,
)

_LOGINS = ("oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", ".env")
_SETTINGS = (
    *("settings.json", "GEMINI.md", "trustedFolders.json"),
    *("skills", "commands", "agents", "hooks", "extensions", "policies"),
)
_SIGN_IN = "Sign in by running `gemini`, or give a valid key through `api_key_env`."
# Gemini's default mode would still allow whatever the user's own settings and policies do.
_JUDGE_POLICY = """\
[[rule]]
toolName = ["read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999

[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"""
_EXIT_NO_LOGIN, _EXIT_BAD_SETTINGS = 41, 52
_STATUS = re.compile(r'"code\\*": ?([45]\d\d)\b')
# Gemini exits with the HTTP status, of which the system keeps only the low byte.
_STATUS_OF_EXIT = {status % 256: status for status in (400, 401, 402, 403, 404, 429, 500, 503)}


def home(env: Mapping[str, str]) -> Home:
    folder = user_folder(env, "GEMINI_CLI_HOME") / ".gemini"
    return Home(
        (folder,),
        tuple(folder / name for name in _LOGINS),
        tuple(folder / name for name in _SETTINGS),
        (folder / "google_accounts.json",),
    )


def accounts(agent: Agent, env: Mapping[str, str]) -> list[Account]:
    (folder,), keys = home(env).folders, key_accounts(env, "GEMINI_API_KEY")
    signed_in = any((folder / name).is_file() for name in _LOGINS[:2])
    login = [Account(f"the account that is signed in, in {folder}", True)] * signed_in
    cloud = cloud_accounts(env, {"GOOGLE_GENAI_USE_VERTEXAI": "Google Vertex AI"})
    # The method that was chosen at sign-in wins over the variables.
    chosen = json_value(folder / "settings.json", "security", "auth", "selectedType")
    if agent.base_url or env.get("GOOGLE_GEMINI_BASE_URL") or chosen == "gemini-api-key":
        return keys
    if chosen == "vertex-ai":
        return [Account(f"your Google Vertex AI account, as {folder / 'settings.json'} says")]
    if chosen == "oauth-personal" or env.get("GOOGLE_GENAI_USE_GCA") == "true":
        return login
    return cloud + keys + login


def launch(request: LaunchRequest) -> Launch:
    agent, agent_input = request.agent, request.agent_input
    arguments = ["--output-format", "stream-json"]
    # Unlike `--skip-trust`, this applies before Gemini reads its settings and the user's `.env`.
    env = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_TELEMETRY_ENABLED": "false"}
    if agent_input.read_only:
        policy = request.input_folder / "judge.toml"
        policy.write_text(_JUDGE_POLICY, encoding="utf-8")
        arguments += ["--approval-mode", "default", "--policy", str(policy)]
        arguments += ["--extensions", "none", "--allowed-mcp-server-names", "none"]
    else:
        arguments += ["--approval-mode", "yolo"]
    if agent_input.session:
        arguments += ["--resume", agent_input.session["id"]]
    if agent.model:
        arguments += ["--model", agent.model]
    if request.sandboxed:
        env["GEMINI_SANDBOX"] = "false"
    if agent.base_url:
        env["GOOGLE_GEMINI_BASE_URL"] = agent.base_url.rstrip("/").removesuffix("/v1beta")
    if request.key:
        env["GEMINI_API_KEY"] = request.key
    if request.key or "GOOGLE_GEMINI_BASE_URL" in {**request.env, **env}:
        # Else a stored login wins over the key, and a base URL picks a method that it then refuses.
        env["GEMINI_CLI_AUTH_OVERRIDE"] = "gemini-api-key"
    # Gemini does not run headless in an untrusted folder, and obeys the files of a trusted one.
    folder = (
        without_instruction_files(request, INSTRUCTION_FILES) if agent_input.read_only else None
    )
    return Launch([*arguments, *agent.args], env, folder)


def stream(_request: LaunchRequest) -> "_GeminiStream":
    return _GeminiStream()


class _GeminiStream:
    def __init__(self) -> None:
        self.text = ""
        self.usage = Usage()
        self.session: Session | None = None
        self.exit_grace: float | None = None
        self._pieces: list[str] = []
        self._result: dict[str, Any] | None = None
        self._error: str | None = None

    def feed(self, event: dict[str, Any]) -> Iterator[Step]:
        if event["type"] == "message" and event["role"] == "assistant":
            self._pieces.append(str(event["content"]))
            return
        if self._pieces:
            self.text = "".join(self._pieces)
            self._pieces.clear()
            yield ModelText(self.text)
        match event:
            case {"type": "init", "session_id": str(name)}:
                self.session = {"id": name}
            case {"type": "tool_use"}:
                self.text = ""
                yield ToolCall(event["tool_name"], dict(event["parameters"]))
            case {"type": "tool_result"}:
                output = event.get("output") or event.get("error", {}).get("message", "")
                yield ToolResult(str(output), event["status"] != "success")
            case {"type": "error", "message": str(message)}:
                if event.get("severity") == "error":
                    self._error = message
                yield Notice(message)
            case {"type": "result"}:
                self._result, self.exit_grace = event, EXIT_GRACE
                if "error" in event:
                    self._error = str(event["error"]["message"])
                self._count(event["stats"])

    def _count(self, stats: dict[str, int]) -> None:
        read = stats["input_tokens"]
        if stats["total_tokens"]:
            # Thinking is billed as output, and is only in the total.
            written = max(stats["output_tokens"], stats["total_tokens"] - read)
            self.usage = Usage(read, written, stats.get("cached"))
        elif self._error and not stats.get("tool_calls"):
            self.usage = NOTHING

    def failure(self, finished: Finished) -> CouldNotRun | None:
        if self._error is not None:
            stated = _STATUS.search(self._error)
            status = int(stated[1]) if stated else _STATUS_OF_EXIT.get(finished.exit_code or 0)
            return http_failure(status, self._error, sign_in=_SIGN_IN)
        if self._result:
            succeeded = self._result.get("status") == "success"
            return None if succeeded else CouldNotRun("it failed and gave no reason.")
        if finished.exit_code == _EXIT_NO_LOGIN:
            return CouldNotRun(f"{finished.tail(1).rstrip('.')}. {_SIGN_IN}", permanent=True)
        if finished.exit_code == _EXIT_BAD_SETTINGS:
            return bad_arguments(finished.tail(3))
        return unfinished(finished, self.session is not None, _SIGN_IN)
