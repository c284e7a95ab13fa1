"""A pytest plugin: the project's own pinned coding programs, which `.ci/agents` installs.

It may be imported before it is registered, hence PYTEST_DONT_REWRITE.
"""

import os
from pathlib import Path

from tests.support.network import assert_only_loopback
from tests.support.toolchains import unavailable

pytest_plugins = ["tests.support.network"]

KEY_VARIABLE, KEY = "SCRIPTED_MODEL_KEY", "dummy-key-for-the-scripted-model"
_INSTALLED = Path(__file__).parents[2] / ".tools" / "agents"
# Their install scripts are not run, so these are the binaries that the scripts would have linked.
_PATTERNS = {
    "claude": "claude-code/node_modules/@anthropic-ai/claude-code-*/claude",
    "codex": "codex/node_modules/@openai/codex-*/vendor/*/bin/codex",
    "gemini": "gemini-cli/node_modules/@google/gemini-cli/bundle/gemini.js",
    "opencode": "opencode-ai/node_modules/opencode-*-*/bin/opencode",
}
_ALL = bool(os.environ.get("ALL_PROGRAMS"))


def program_path(name):
    """Return the path of a pinned program. The test must be in a loopback-only network."""
    found = sorted(_INSTALLED.glob(_PATTERNS[name]), key=lambda path: len(str(path)))
    if not found:
        command = ".ci/agents" if name in ("claude", "codex") else ".ci/agents all"
        unavailable(f"{name} is not installed; {command} installs it")
    assert_only_loopback()
    return str(found[0])


def scripted_agent(name, model, monkeypatch):
    """Return the keys of an agent's entry that run a pinned program on a `scripted_model`."""
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    return {
        "provider": name,
        "program": program_path(name),
        "base_url": model.url,
        "api_key_env": KEY_VARIABLE,
        **({"model": "scripted"} if name == "opencode" else {}),
    }


def pytest_configure(config):
    config.addinivalue_line("markers", "all_programs: deselected unless ALL_PROGRAMS is set")


def pytest_collection_modifyitems(config, items):
    if not _ALL and (left := [item for item in items if item.get_closest_marker("all_programs")]):
        config.hook.pytest_deselected(items=left)
        items[:] = [item for item in items if not item.get_closest_marker("all_programs")]
