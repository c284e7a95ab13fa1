"""Translates well-known GitHub actions into the commands that they run."""

import re
from collections.abc import Iterator
from dataclasses import replace

from coordinator.setup.ci import shell
from coordinator.setup.ci.command import Command

# These actions prepare the machine or report results, and check nothing.
_NOISE = re.compile(
    r"checkout|setup|cache|install|toolchain|artifact|upload|codecov|coveralls|alls-green|label"
    r"|paths-filter|changed-files|harden-runner|comment|report|summary|github-script|cancel|skip"
    r"|login|tmate|publish|deploy|release|pages|notify|slack|actions-poetry|^wntrblm/nox"
)


def commands(step: Command, uses: str, inputs: dict[str, str]) -> Iterator[Command]:
    """Yield the command that the action `uses` runs with these inputs, if it checks anything."""
    name, _, revision = re.sub(r"^https://[^/]+/", "", uses).lower().partition("@")
    folder = inputs.get("working-directory") or inputs.get("workdir") or ""
    step = replace(step, folder=shell.joined("", folder))

    def python_tool(tool: str, arguments: str, version: str = "") -> Command:
        version = inputs.get("version", version).removeprefix("v").replace(" ", "")
        pin = f"=={version}" if version[:1].isdigit() else version * (version[:1] in "~=<>")
        return replace(step, text=f"{tool} {arguments}", packages=(tool + pin,), isolated=bool(pin))

    match name:
        case "astral-sh/ruff-action" | "chartboost/ruff-action":
            arguments = inputs.get("args", "check")
            if arguments != "--version":
                yield python_tool("ruff", f"{arguments} {inputs.get('src', '.')}")
        case "psf/black":
            arguments = f"{inputs.get('options', '--check --diff')} {inputs.get('src', '.')}"
            yield python_tool("black", arguments, revision * (revision.count(".") == 2))
        case "isort/isort-action":
            arguments = inputs.get("configuration", "--check-only --diff")
            yield python_tool("isort", f"{arguments} {inputs.get('sort-paths', '.')}")
        case "py-actions/flake8":
            yield python_tool("flake8", f"{inputs.get('args', '')} {inputs.get('path', '.')}")
        case "jakebailey/pyright-action":
            yield replace(python_tool("pyright", inputs.get("extra-args", "")), isolated=False)
        case "pre-commit/action" | "j178/prek-action" | "tox-dev/action-pre-commit-uv":
            arguments = inputs.get("extra_args") or inputs.get("extra-args") or "--all-files"
            yield replace(step, text=f"pre-commit run {arguments}")
        case "golangci/golangci-lint-action":
            yield replace(step, text=f"golangci-lint run {inputs.get('args', '')}".strip())
        case "dominikh/staticcheck-action":
            yield replace(step, text="staticcheck ./...")
        case "actions-rs/cargo" | "actions-rs/clippy-check":
            tool = f"cargo {inputs.get('command', 'clippy')}"
            yield replace(step, text=f"{tool} {inputs.get('args', '')}".strip())
        case "actions-rust-lang/rustfmt":
            yield replace(step, text="cargo fmt --all --check")
        case "nick-fields/retry" | "nick-invision/retry" | "coactions/setup-xvfb":
            yield replace(step, text=inputs.get("command") or inputs.get("run", ""))
        case _ if not _NOISE.search(name) or "/workflows/" in name:
            what = "a workflow of another repository" if "/workflows/" in name else "an action"
            kind = "lint" if "lint" in name else "other"
            yield replace(step, text=name, obstacle=f"it is {what}", kind=kind)
