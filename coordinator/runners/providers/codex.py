"""The provider for OpenAI's Codex CLI."""

import glob
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from coordinator.config.schema import Agent
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.spending import NOTHING, Usage
from coordinator.domain.transcript import ModelText, Notice, Step, ToolCall, ToolResult
from coordinator.runners.agent_input import Session
from coordinator.runners.caches import package_caches
from coordinator.runners.process import Finished
from coordinator.runners.providers.accounts import Account, json_value, key_accounts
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
from coordinator.runners.providers.untrusted import read_end

_KEY = "CODEX_API_KEY"
TESTED = "0.177.3"
REPORTS_COST = False
VARIABLES = (_KEY, "OPENAI_API_KEY", "OPENAI_BASE_URL", "CODEX_HOME")
INSTRUCTION_FILES = (".codex", ".agents", "AGENTS.md", "AGENTS.override.md", *SEARCH_FILTERS)

_SETTINGS = (
    *("config.toml", "AGENTS.md", "AGENTS.override.md", "hooks.json"),
    *("rules", "skills", "prompts", "agents", "plugins"),
)
_SIGN_IN = "Sign in with `codex login`, or give a valid key through `api_key_env`."
_ALWAYS: dict[str, object] = {
    "approval_policy": "never",
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
    "features.unbounded_connection_retries": False,
    # A login shell, or a snapshot of one, sets PATH anew and so loses `ailang` and the toolchain.
    "allow_login_shell": False,
    "features.shell_snapshot": False,
    "shell_environment_policy.inherit": "all",
    "shell_environment_policy.ignore_default_excludes": True,
}
_JUDGE: dict[str, object] = {
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "web_search": "disabled",
    **{f"features.{name}": False for name in ("hooks", "plugins", "apps", "memories")},
}
_NO_SANDBOX = "danger-full-access"
_CHOOSES_SANDBOX = re.compile(r"-s|--sandbox|--dangerously-bypass-approvals|sandbox_mode")
_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})\b")
_BAD_SETTINGS = re.compile(r"(?m)^Error:? (loading config|parsing -c).*\n?.*")
_COUNTS = ("input_tokens", "output_tokens", "cached_input_tokens")


def home(env: Mapping[str, str]) -> Home:
    folder = user_folder(env, "CODEX_HOME", ".codex")
    return Home(
        (folder,),
        (folder / "auth.json", folder / ".credentials.json", folder / ".env"),
        (*(folder / name for name in _SETTINGS), *sorted(folder.glob("*.config.toml"))),
    )


def accounts(agent: Agent, env: Mapping[str, str]) -> list[Account]:
    login, found = home(env).logins[0], key_accounts(env, _KEY)
    if agent.base_url:
        # The server that we configure gets this key, and no login.
        return found
    if json_value(login, "tokens") and json_value(login, "auth_mode") != "apikey":
        found.append(Account(f"the ChatGPT subscription that is signed in, in {login}", True))
    elif json_value(login, "OPENAI_API_KEY"):
        found.append(Account(f"the key that is stored in {login}"))
    return found + key_accounts(env, "OPENAI_API_KEY")


def launch(request: LaunchRequest) -> Launch:
    agent, agent_input = request.agent, request.agent_input
    arguments = ["exec", "--json", "--skip-git-repo-check"]
    mode, warnings = _sandbox_mode(request)
    settings = {**_ALWAYS, **_server_settings(request), "sandbox_mode": mode}
    if agent_input.read_only:
        arguments += ["--ephemeral", "--ignore-rules"]
        settings |= _JUDGE
    if mode == "workspace-write":
        # `ailang` talks to the daemon, and checks fetch packages.
        settings["sandbox_workspace_write.network_access"] = True
        arguments += [f"--add-dir={path}" for path in _also_writable(request)]
    if agent.model:
        arguments += ["--model", agent.model]
    for name, value in settings.items():
        arguments += ["-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]
    # `resume` knows fewer options than `exec`, so they all go before it.
    arguments += agent.args
    if agent_input.session:
        arguments += ["resume", agent_input.session["id"]]
    return Launch(
        [*arguments, "-"],
        {_KEY: request.key} if request.key else {},
        # Whatever the settings, codex loads any skill in the tree that the prompt names.
        without_instruction_files(request, INSTRUCTION_FILES) if agent_input.read_only else None,
        warnings,
    )


def _sandbox_mode(request: LaunchRequest) -> tuple[str, tuple[str, ...]]:
    """Return codex's sandbox mode, and a warning if the preferred mode is unavailable.

    Where codex's sandbox cannot start, every command fails but the run still reports success.
    """
    judging = request.agent_input.read_only
    preferred = "read-only" if judging else "workspace-write"
    if request.sandboxed and not judging:
        return _NO_SANDBOX, ()
    set_by_user = any(_CHOOSES_SANDBOX.match(argument) for argument in request.agent.args)
    if set_by_user or request.succeeds(["sandbox", "--", "/bin/sh", "-c", ":"]):
        return preferred, ()
    if judging and not request.sandboxed:
        raise CouldNotRun(
            f"{request.agent.id} cannot be kept from writing, since codex's sandbox does not start"
            " here and ours is not in use. Make bubblewrap work, or judge with another provider.",
            permanent=True,
        )
    extent = (
        "inside the coordinator's sandbox"
        if request.sandboxed
        else "to all your files. Make bubblewrap work, and set `sandbox: required`"
    )
    return _NO_SANDBOX, (
        f"codex's own sandbox does not start here, so it has full access {extent}.",
    )


def _also_writable(request: LaunchRequest) -> list[Path]:
    """Return the extra folders that codex may write.

    Codex keeps `.git` read-only unless it is listed, and then nothing can be committed.
    """
    named = (Path(path).expanduser() for path in request.agent.writable)
    wanted = (request.agent_input.folder / ".git", *package_caches(request.env), *named)
    # Listing a folder that cannot be written would make every command fail.
    return [path.resolve() for path in wanted if path.is_dir() and os.access(path, os.W_OK)]


def _server_settings(request: LaunchRequest) -> dict[str, object]:
    if not request.agent.base_url:
        return {}
    entry = {
        "name": "ailang",
        "base_url": request.agent.base_url,
        "request_max_retries": 1,
        "stream_max_retries": 3,
        **({"env_key": _KEY} if request.key or request.env.get(_KEY) else {}),
    }
    return {"model_provider": "ailang"} | {
        f"model_providers.ailang.{name}": value for name, value in entry.items()
    }


def stream(request: LaunchRequest) -> "_CodexStream":
    (folder,) = home(request.env).folders
    before = (request.agent_input.session or {}).get("tokens", [0] * len(_COUNTS))
    return _CodexStream(before, request.backing_folders.get(folder, folder) / "sessions")


class _CodexStream:
    def __init__(self, tokens_before: list[int], sessions: Path) -> None:
        self.text = ""
        self.usage = Usage()
        self.session: Session | None = None
        self.exit_grace: float | None = None
        self._tokens_before = tokens_before
        self._sessions = sessions
        self._session_file: Path | None = None
        self._started_items: set[str] = set()
        self._answered = False
        self._completed = False
        self._error: str | None = None

    def feed(self, event: dict[str, Any]) -> Iterator[Step]:
        if event["type"].startswith("turn."):
            self.exit_grace = None if event["type"] == "turn.started" else EXIT_GRACE
        match event:
            case {"type": "thread.started", "thread_id": str(name)}:
                self.session = {"id": name, "tokens": self._tokens_before}
            case {"type": "item.completed", "item": {"type": "error", "message": str(message)}}:
                yield Notice(message)
            case {"type": "item.started" | "item.completed" as kind, "item": item}:
                self._answered = True
                self._count_recorded()
                yield from self._item(item, kind == "item.completed")
            case {"type": "error", "message": str(message)}:
                # Codex reports retries this way too. A completed turn clears the error.
                self._error = message
                yield Notice(message)
            case {"type": "turn.failed"}:
                self._error, self._completed = str(event["error"]["message"]), False
                if not self._answered:
                    self.usage = NOTHING
                self._count_recorded()
            case {"type": "turn.completed"}:
                self._error, self._completed = None, True
                self._count([int(event["usage"][name]) for name in _COUNTS])

    def _item(self, item: dict[str, Any], completed: bool) -> Iterator[Step]:
        kind = item["type"]
        if kind == "agent_message" and completed:
            self.text = str(item["text"])
            yield ModelText(self.text)
        if kind in ("agent_message", "reasoning"):
            return
        if item["id"] not in self._started_items:
            self._started_items.add(item["id"])
            outcome = ("id", "type", "status", "aggregated_output", "exit_code", "result", "error")
            yield ToolCall(kind, {k: v for k, v in item.items() if k not in outcome})
        if completed and "status" in item:
            output = item.get("aggregated_output") or item.get("error") or item.get("result") or ""
            yield ToolResult(str(output), item["status"] != "completed")

    def _count_recorded(self) -> None:
        """Read the tokens from codex's session file. It prints them only after a good turn."""
        if self._session_file is None and self.session:
            pattern = f"*/*/*/rollout-*-{glob.escape(self.session['id'])}.jsonl"
            self._session_file = next(self._sessions.glob(pattern), None)
        record = read_end(self._session_file) if self._session_file else None
        for line in reversed((record or b"").splitlines()):
            if b'"token_count"' in line:
                with suppress(ValueError, LookupError, TypeError):
                    totals = json.loads(line)["payload"]["info"]["total_token_usage"]
                    self._count([int(totals[name]) for name in _COUNTS])
                    return

    def _count(self, totals: list[int]) -> None:
        own = [total - before for total, before in zip(totals, self._tokens_before, strict=True)]
        # Totals below the last ones have started again from zero.
        read, written, cached = own if min(own) >= 0 else totals
        if read or written:
            self.usage = Usage(read, written, cached)
        if self.session:
            self.session = {**self.session, "tokens": totals}

    def failure(self, finished: Finished) -> CouldNotRun | None:
        if self._error is not None:
            status = _STATUS.search(self._error)
            return http_failure(int(status[1]) if status else None, self._error, sign_in=_SIGN_IN)
        if self._completed:
            return None
        if not self.session and (refused := _BAD_SETTINGS.search(finished.output)):
            return bad_arguments(refused[0])
        return unfinished(finished, self.session is not None, _SIGN_IN)
