"""The commands and packages of tox's environments, so that they can run without tox."""

import configparser
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from coordinator.domain.errors import BadInput
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import requirements, shell
from coordinator.setup.ci.ci_yaml import as_list
from coordinator.setup.ci.command import Command

_INTERPRETER = re.compile(r"(py|pypy)?\d[\d.]*t?|py|pypy")
_THIS_PYTHON = (f"py3{sys.version_info.minor}", f"3.{sys.version_info.minor}")
_CONDITION = re.compile(r"([\w!{},.-]+):(?:\s+(.*))?")
# The same key has two spellings.
_ALIASES = {"env_list": "envlist", "set_env": "setenv", "change_dir": "changedir"}
_TEMPORARY = re.compile(r"\{|(^|/)\.tox\b")
_MAX_NAMES = 500


def commands(folder: ProjectFolder, call: Command, arguments: list[str]) -> Iterator[Command]:
    """Yield the commands that `tox ARGUMENTS` runs with one interpreter. Raises `BadInput`."""
    file, sections = _configuration(folder)
    if "--notest" in arguments or not sections:
        return
    own, _, positional = shlex.join(arguments).partition(" -- ")
    for name in _environments(sections, shlex.split(own), call.env.get("TOXENV", "")):
        environment = _Environment(
            sections, name, positional, "src" if folder.has("src/*", "src/*/*") else "."
        )
        origin = f"{posixpath.join(folder.path, file)}, environment {name}"
        yield from environment.commands(replace(call, origin=origin))


def _configuration(folder: ProjectFolder) -> tuple[str, dict[str, dict[str, str]]]:
    """Return the name of tox's file, and its sections in the form of `tox.ini`."""
    table = mapping(folder.pyproject, "tool", "tox")
    for file, text in (
        ("tox.ini", folder.text("tox.ini")),
        ("setup.cfg", folder.text("setup.cfg").replace("[tox:tox]", "[tox]")),
        ("pyproject.toml", str(table.get("legacy_tox_ini", ""))),
    ):
        if re.search(r"^\s*\[(tox\]|testenv)", text, re.MULTILINE):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            try:
                parser.read_string(text)
            except configparser.Error as error:
                raise BadInput(f"{file} cannot be read: {' '.join(str(error).split())}") from None
            return file, {
                name: {_ALIASES.get(key, key): value for key, value in parser[name].items()}
                for name in parser.sections()
            }
    file, table = ("pyproject.toml", table) if table else ("tox.toml", folder.toml("tox.toml"))
    tables = {"tox": table, "testenv": mapping(table, "env_run_base")}
    tables |= {f"testenv:{name}": mapping(env) for name, env in mapping(table, "env").items()}
    return file, {
        name: {_ALIASES.get(key, key): _as_ini(key, value) for key, value in values.items()}
        for name, values in tables.items()
        if values
    }


def _as_ini(key: str, value: Any) -> str:
    def word(part: object) -> str:
        if mapping(part).get("replace") == "posargs":
            return f"{{posargs:{' '.join(map(word, as_list(mapping(part).get('default'))))}}}"
        return (part if "{" in part else shlex.quote(part)) if isinstance(part, str) else "{?}"

    if key.startswith("commands"):
        return "\n".join(" ".join(map(word, as_list(line))) for line in as_list(value))
    if isinstance(value, dict):
        return "\n".join(f"{name} = {v}" for name, v in value.items() if isinstance(v, str))
    return "\n".join(strings(value)) if isinstance(value, list) else str(value)


def _expand_names(text: str) -> list[str]:
    """Expand a list such as `py{310,311}-a, lint` into names."""
    pending = re.findall(r"(?:\{[^{}]*\}|[^\s,{}])+", re.sub(r"#.*", "", text))[::-1]
    found: list[str] = []
    while pending and len(found) < _MAX_NAMES:
        if not (group := re.search(r"\{([^{}]*)\}", name := pending.pop())):
            found.append(name)
            continue
        options: list[str] = []
        for option in re.sub(r"\s", "", group[1]).split(","):
            span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", option)
            options += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [option]
        pending += [name.replace(group[0], option, 1) for option in reversed(options)]
    return found


def _environments(sections: dict[str, dict[str, str]], words: list[str], chosen: str) -> list[str]:
    line = " ".join(words)
    default = _expand_names(sections.get("tox", {}).get("envlist", "")) or ["py"]
    chosen = ",".join(re.findall(r"(?:^| )-e[ =]?(\S+)", line)) or chosen
    mapped = (sections.get("gh-actions") or sections.get("gh") or {}).get("python", "")
    if chosen and chosen != "ALL":
        computed = ["py"] if re.search(r"(^|\W)py|python", chosen) else default
        names = computed if "$" in chosen else _expand_names(chosen)
    elif label := re.search(r"(?:^| )-m (\S+)", line):
        given = re.search(
            rf"{re.escape(label[1])}\s*=(.*)", sections.get("tox", {}).get("labels", "")
        )
        names = _expand_names(given[1]) if given else []
        names += [
            n[8:] for n, s in sections.items() if label[1] in _expand_names(s.get("labels", ""))
        ]
    elif factor := re.search(r"(?:^| )-f (\S+)", line):
        wanted = factor[1] if not _INTERPRETER.fullmatch(factor[1]) and "$" not in line else None
        names = [n for n in default if (wanted in n.split("-") if wanted else _runs_python(n))]
    elif factors := set(_expand_names(re.sub(r"(?m)^[^:=\n]*[:=]", "", mapped))):
        names = [n for n in default if n in factors or factors & set(n.split("-"))] or default
    else:
        names = default
    # Only one interpreter is available, so only the closest interpreter's environment is used.
    tests = sorted(
        filter(_runs_python, names),
        key=lambda name: (not set(_THIS_PYTHON) & set(name.split("-")), "pypy" in name),
    )
    checks = [name for name in tests[1:] if re.search(r"lint|mypy|typ|flake|style", name)]
    return [*tests[:1], *checks[:2], *(name for name in names if not _runs_python(name))]


def _runs_python(name: str) -> bool:
    return any(_INTERPRETER.fullmatch(factor) for factor in name.split("-"))


class _Environment:
    """One tox environment, with its conditions and substitutions resolved."""

    def __init__(
        self, sections: dict[str, dict[str, str]], name: str, positional: str, source: str
    ) -> None:
        """`source` is the folder to use where tox would use its own installation."""
        self._source = source
        self._sections, self._name, self._positional = sections, name, positional
        self._factors = {*name.split("-"), "linux"}
        own = (
            s
            for title, s in sections.items()
            if title[:8] == "testenv:" and name in _expand_names(title[8:])
        )
        self._values = sections.get("testenv", {}) | next(own, {})

    def commands(self, call: Command) -> Iterator[Command]:
        packages = [p for line in self._get("deps") for p in requirements.of_line(line)]
        packages += [
            f"--group {g}" for g in _expand_names("\n".join(self._get("dependency_groups")))
        ]
        skipped = self._get("skip_install") or [self._sections.get("tox", {}).get("skipsdist", "")]
        develops = self._get("usedevelop") or self._get("use_develop")
        if (skipped[0].lower() != "true" or develops) and self._get("package") != ["skip"]:
            extras = ",".join(_expand_names("\n".join(self._get("extras"))))
            packages.append(f".[{extras}]" if extras else ".")
        pairs = (line.partition("=") for line in self._get("setenv"))
        env = {
            name.strip(): value.strip() for name, _, value in pairs if value and "{" not in value
        }
        # Tox runs tests in a temporary folder only so that they import the installed package.
        place = next((line for line in self._get("changedir") if not _TEMPORARY.search(line)), ".")
        for line in (*self._get("commands_pre"), *self._get("commands")):
            if not line.startswith("-"):
                text = re.sub(r" --?[\w-]+[= ]\S*\{env_?(tmp|log)_?dir\}\S*", "", line)
                unknown = re.search(r"(?<!\$)\{[\w?:\[].*\}", text)
                yield replace(
                    call,
                    text=text,
                    folder=shell.joined(call.folder, place),
                    env={**call.env, **env},
                    packages=tuple(packages),
                    obstacle=f"only tox knows {unknown[0]}" if unknown else call.obstacle,
                )

    def _get(self, key: str) -> list[str]:
        return self._lines(self._values.get(key, ""), 8)

    def _lines(self, value: str, depth: int) -> list[str]:
        lines = []
        for line in re.sub(r"\s*\\\n\s*", " ", value).split("\n"):
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if condition := _CONDITION.fullmatch(line):
                line = (
                    (condition[2] or "")
                    if any(map(self._matches_factors, _expand_names(condition[1])))
                    else ""
                )
            for _ in range(3):
                line = re.sub(r"\{([^{}]*)\}", lambda m: self._substitute(m, depth), line)
            lines += [part.strip() for part in line.split("\n") if part.strip()]
        return lines

    def _matches_factors(self, condition: str) -> bool:
        factors = condition.split("-")
        return all((f.lstrip("!") in self._factors) != f.startswith("!") for f in factors)

    def _substitute(self, match: re.Match[str], depth: int) -> str:
        key, colon, rest = match[1].partition(":")
        if (reference := re.fullmatch(r"\[(.+)\](\w+)", match[1])) and depth:
            section = self._sections.get(reference[1], {})
            value = section.get(_ALIASES.get(reference[2], reference[2]), "")
            return "\n".join(self._lines(value, depth - 1))
        if key == "env":
            name, _, default = rest.partition(":")
            own = re.search(
                rf"(?m)^{re.escape(name)}\s*=\s*([^{{\n]*)$", self._values.get("setenv", "")
            )
            return own[1] if own else default
        known = {
            **dict.fromkeys(("toxinidir", "toxroot"), "."),
            **dict.fromkeys(("envpython", "basepython"), "python"),
            "posargs": self._positional or rest,
            "tty": rest.partition(":")[2],
            "/": "/",
            "envname": self._name,
            "envsitepackagesdir": self._source,
            "envbindir": ".venv/bin",
            "": colon,
        }
        return known.get(key.replace("_", ""), match[0])
