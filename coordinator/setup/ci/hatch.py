"""The commands and packages of Hatch's environments, so that they can run without Hatch."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import requirements
from coordinator.setup.ci.command import Command

# What `hatch test` installs that a project's settings commonly rely on.
_TEST_PACKAGES = ["pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist"]


def commands(folder: ProjectFolder, call: Command, arguments: list[str]) -> Iterator[Command]:
    """Yield the commands that `hatch ARGUMENTS` runs."""
    environments = mapping(folder.toml("hatch.toml"), "envs")
    environments = mapping(folder.pyproject, "tool", "hatch", "envs") | environments
    name, words = call.env.get("HATCH_ENV", "default"), [a for a in arguments if a[:1] != "+"]
    if words[:1] in (["-e"], ["--env"]) and words[1:]:
        name, words = words[1], words[2:]
    match words:
        case ["test", *_]:
            name, table = "hatch-test", mapping(environments, "hatch-test")
            table = {"dependencies": _TEST_PACKAGES} | table
            paths = strings(table.get("default-args")) or ["tests"] * folder.has("tests/*")
            lines = [shlex.join(["pytest", *strings(table.get("extra-args")), *paths])]
        case ["fmt", *_]:
            # Hatch's own rules for ruff are not in the repository, so only the project's apply.
            name, table = "hatch-static-analysis", {"detached": True, "dependencies": ["ruff"]}
            table |= mapping(environments, name)
            lines = ["ruff check ."] * ("--formatter" not in words)
            lines += ["ruff format --check ."] * ("--linter" not in words)
        case ["run", script, *rest]:
            prefix, _, script = script.rpartition(":")
            name = prefix.partition(".")[0] or name
            table = _inherited(environments, name, 5)
            lines = _script(mapping(table, "scripts"), shlex.join([script, *rest]), 5)
        case _:
            yield replace(call, kind="noise" if "env" in words else "other")
            return
    dependencies = [*strings(table.get("dependencies")), *strings(table.get("extra-dependencies"))]
    packages = [package for line in dependencies for package in requirements.of_line(line)]
    packages += [f"--group {group}" for group in strings(table.get("dependency-groups"))]
    if not (table.get("detached") or table.get("skip-install")):
        features = ",".join(strings(table.get("features")))
        packages.append(f".[{features}]" if features else ".")
    env = {
        k: v for k, v in mapping(table, "env-vars").items() if isinstance(v, str) and "{" not in v
    }
    origin = f"Hatch environment {name}"
    for line in lines:
        yield replace(
            call, text=line, origin=origin, env={**call.env, **env}, packages=tuple(packages)
        )


def _inherited(environments: dict[str, Any], name: str, depth: int) -> dict[str, Any]:
    own = mapping(environments, name)
    template = name if own.get("detached") else str(own.get("template", "default"))
    parent = _inherited(environments, template, depth - 1) if depth and template != name else {}
    return parent | own | {"scripts": mapping(parent, "scripts") | mapping(own, "scripts")}


def _script(scripts: dict[str, Any], line: str, depth: int) -> list[str]:
    name, _, arguments = line.partition(" ")
    if name not in scripts or not depth:
        return [line]
    others = {key: value for key, value in scripts.items() if key != name}
    lines = (
        re.sub(
            r"\{args:?([^{}]*)\}", lambda m: arguments or m[1], re.sub(r"\{root\S*?\}", ".", text)
        )
        for text in strings(scripts[name])
        if not text.startswith("- ")
    )
    return [found for text in lines for found in _script(others, text.strip(), depth - 1)]
