"""Turns pre-commit's hooks into direct commands, since pre-commit would clone each hook."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import ci_yaml, requirements
from coordinator.setup.ci.ci_yaml import as_list
from coordinator.setup.ci.command import Command
from coordinator.setup.ci.expressions import as_text

FILE = ".pre-commit-config.yaml"
_PYTHON = ("*.py", "*.pyi")
# For each hook: its package, its command, and the patterns of its files. No pattern means all text
# files.
_HOOKS = {
    "ruff": ("ruff", "ruff check --force-exclude", _PYTHON),
    "ruff-check": ("ruff", "ruff check --force-exclude", _PYTHON),
    "ruff-format": ("ruff", "ruff format --check --force-exclude", _PYTHON),
    "black": ("black", "black --check", _PYTHON),
    "black-jupyter": ("black", "black --check", _PYTHON),
    "isort": ("isort", "isort --check-only --filter-files", _PYTHON),
    "flake8": ("flake8", "flake8", ("*.py",)),
    "mypy": ("mypy", "mypy", _PYTHON),
    "pyupgrade": ("pyupgrade", "pyupgrade", ("*.py",)),
    "codespell": ("codespell", "codespell", ()),
    "trailing-whitespace": ("pre-commit-hooks", "trailing-whitespace-fixer", ()),
    "end-of-file-fixer": ("pre-commit-hooks", "end-of-file-fixer", ()),
}
_MYPY_DEFAULTS = ["--ignore-missing-imports", "--scripts-are-modules"]
_TYPES = {
    "python": ("*.py",),
    "pyi": ("*.pyi",),
    "go": ("*.go",),
    "rust": ("*.rs",),
    "javascript": ("*.js", "*.mjs", "*.cjs"),
    "ts": ("*.ts",),
    "tsx": ("*.tsx",),
    "jsx": ("*.jsx",),
    "shell": ("*.sh",),
    "markdown": ("*.md",),
    "toml": ("*.toml",),
    "yaml": ("*.yml", "*.yaml"),
    "json": ("*.json",),
    "css": ("*.css",),
    "rst": ("*.rst",),
}


def commands(root: ProjectFolder, call: Command, arguments: list[str]) -> Iterator[Command]:
    """Yield the commands that `pre-commit ARGUMENTS` runs. Raises `BadInput`."""
    if arguments[:1] != ["run"] and arguments and not arguments[0].startswith("-"):
        return
    # The text is kept for its comments, which have the versions of frozen hooks.
    config = ci_yaml.read(root, FILE) | {"text": root.text(FILE)}
    hooks = [
        (mapping(repo), mapping(hook))
        for repo in as_list(config.get("repos"))
        for hook in as_list(mapping(repo).get("hooks"))
        if mapping(repo).get("repo") != "meta"
    ]
    named = [(repo, hook) for repo, hook in hooks if hook.get("id") in arguments]
    stages = {"commit", "pre-commit", *(["manual"] if "manual" in " ".join(arguments) else [])}
    for repo, hook in named or hooks:
        name = as_text(hook.get("id"))
        own_stages = strings(hook.get("stages") or config.get("default_stages")) or ["commit"]
        if stages & set(own_stages) and name not in call.env.get("SKIP", "").split(","):
            base = Command(name, "", f"{FILE}, hook {name}", obstacle=call.obstacle)
            local = replace(base, packages=call.packages) if repo.get("repo") == "local" else None
            found = (
                _local_hook(local, config, hook) if local else _known_hook(base, config, repo, hook)
            )
            yield found or replace(base, obstacle="only pre-commit can run it", kind="other")


def _known_hook(
    base: Command, config: dict[str, Any], repo: dict[str, Any], hook: dict[str, Any]
) -> Command | None:
    if base.text not in _HOOKS:
        return None
    package, entry, globs = _HOOKS[base.text]
    arguments = [
        as_text(a) for a in as_list(hook.get("args", _MYPY_DEFAULTS * (package == "mypy")))
    ]
    arguments = [
        a for a in arguments if not re.match(r"--(fix|unsafe-fix|show-fix|exit-non)|-w$", a)
    ]
    entry = as_text(hook.get("entry") or entry)
    files = _file_pipe(config, hook, globs)
    if files is None:
        return None
    version = re.fullmatch(r"v?(\d+(\.\d+)+([ab]\d+)?)", as_text(repo.get("rev")))
    pin = version[1] if version else _frozen_version(config, repo)
    extra = requirements.of_arguments(strings(hook.get("additional_dependencies")))
    text = " ".join([entry, *map(shlex.quote, arguments)])
    whole = package == "ruff" and "grep" not in files and hook.get("pass_filenames") is not False
    return replace(
        base,
        text=f"{text} ." if whole else files + text,
        packages=(f"{package}=={pin}" if pin else package, *extra),
        isolated=True,
        kind="types" if package == "mypy" else "lint",
    )


def _frozen_version(config: dict[str, Any], repo: dict[str, Any]) -> str | None:
    """Return the version in the comment that `pre-commit autoupdate --freeze` writes."""
    revision = re.escape(as_text(repo.get("rev")))
    found = re.search(rf"{revision}['\"]?\s+#\s*(?:frozen:\s*)?v?(\d+(\.\d+)+)", config["text"])
    return found[1] if found else None


def _local_hook(base: Command, config: dict[str, Any], hook: dict[str, Any]) -> Command | None:
    files = _file_pipe(config, hook, ())
    language = hook.get("language")
    if files is None or language not in ("system", "script", "python", "unsupported"):
        return None
    entry = as_text(hook.get("entry")).strip()
    entry = f"./{entry}" if language == "script" and "/" not in entry.split(" ")[0] else entry
    text = " ".join([entry, *(shlex.quote(as_text(a)) for a in as_list(hook.get("args")))])
    extra = requirements.of_arguments(strings(hook.get("additional_dependencies")))
    return replace(base, text=files + text, packages=(*base.packages, *extra))


def _file_pipe(config: dict[str, Any], hook: dict[str, Any], globs: tuple[str, ...]) -> str | None:
    """Return the start of a pipe that passes the hook its files, or None if grep cannot."""
    if hook.get("pass_filenames") is False:
        return ""
    types = strings(hook.get("types_or") or hook.get("types"))
    globs = tuple(glob for name in types for glob in _TYPES.get(name, ())) or globs
    if not globs and set(types) - {"text", "file"}:
        return None
    parts = [f"git ls-files -z {shlex.join(globs)}" if globs else "git grep -zIl ''"]
    for key, flags in (("files", "-zE"), ("exclude", "-zvE")):
        for pattern in strings([config.get(key), hook.get(key)]):
            if pattern.lstrip().startswith("(?x)"):
                pattern = re.sub(r"\(\?x\)|\s#.*|\s", "", pattern)
            pattern = pattern.strip().replace("(?:", "(").replace(r"\d", "[0-9]")
            if "(?" in pattern:
                return None
            parts += [f"grep {flags} {shlex.quote(pattern)}"] if pattern else []
    return " | ".join([*parts, "xargs -0r "])
