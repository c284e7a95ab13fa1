"""Finds the Python packages that a command installs, in the form of `Command.packages`."""

import re

from coordinator.setup.ci import shell
from coordinator.setup.ci.programs import Program

# CI needs these to install, to start other tools or to report, and our commands do not.
_NOT_NEEDED = re.compile(
    r"pip|wheel|uv|tox.*|nox|hatch|poetry(-plugin.*)?|pdm|pipenv|pipx|pre-commit(-uv)?|prek|twine"
    r"|virtualenv|codecov|coveralls|python-coveralls|pytest-github-actions.*"
)
_WITH_A_VALUE = re.compile(
    r"-[ifp]|--(python|(extra-)?index-url|find-links|(only|no)-binary|upgrade-strategy|resolution"
    r"|cache-dir|progress-bar|timeout|target|config-settings)"
)


def name_of(requirement: str) -> str:
    """Return the normalised name in a requirement such as `Flake8_Bugbear>=24`, or an empty one."""
    found = re.match(r"[A-Za-z0-9][\w.-]*(?=\s*($|[\[<>=!~;@(]))", requirement)
    return re.sub(r"[-_.]+", "-", found[0]).lower() if found else ""


def of_line(line: str) -> list[str]:
    """Return the packages on one line of a requirements file."""
    return of_arguments(line.split() if line.startswith("-") else [line])


def of_arguments(arguments: list[str]) -> list[str]:
    """Return the packages among the arguments of `pip install`."""
    found, pending = [], list(arguments)
    while pending:
        word = pending.pop(0)
        if flag := re.fullmatch(r"(--requirement|--constraint|--group|-r|-c)=?(.*)", word):
            value = flag[2] or (pending.pop(0) if pending else "")
            name = {"--requirement": "-r", "--constraint": "-c"}.get(flag[1], flag[1])
            found.append(f"{name} {shell.joined('', value)}")
        elif _WITH_A_VALUE.fullmatch(word):
            del pending[:1]
        elif word == "--all-extras":
            found.append(word)
        elif re.search(r"\.whl|\.tar\.gz|^dist/", word):
            found.append("." + "".join(re.findall(r"\[[\w,-]+\]", word)))
        elif re.search(r"[$`{]|://|^\d?[<>]", word):
            continue
        elif (word := word.removeprefix("-e")).startswith(".") or "/" in word:
            found.append(re.sub(r"^\./(?=\[|$)", ".", word))
        elif name_of(word) and not _NOT_NEEDED.fullmatch(name_of(word)):
            found.append(word)
    return found


def of_program(program: Program) -> list[str]:
    """Return what an installer installs, or what a launcher such as `uv run` provides."""
    line = " ".join((*program.launcher, *program.words[:1]))
    if found := re.match(r"(uv )?pip (-\S+ )*(install|sync)\b", program.line):
        arguments = list(program.words[len(found[0].split()) :])
        return of_arguments([f"-r{a}" for a in arguments] if found[3] == "sync" else arguments)
    if re.match(r"(pipx|uv tool) install", program.line):
        return of_arguments([w for w in program.words[2:] if w != "install"])
    if re.match(r"(uv|poetry|pdm) (sync|install)", program.line):
        return _project_options(list(program.words))
    if re.search(r"\buv run\b", line):
        return _project_options(list(program.launcher))
    return []


def _project_options(words: list[str]) -> list[str]:
    """Return the extras and groups that uv, Poetry or PDM is told to install."""
    found = [".", *(["--group dev"] if "--no-dev" not in words else [])]
    flat = [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]
    for flag, value in zip(flat, [*flat[1:], ""], strict=True):
        names = value.replace(",", " ").split()
        if flag in ("--all-extras", "--all-groups"):
            found.append(flag)
        elif flag in ("--extra", "--extras", "-E"):
            found.append(f".[{','.join(names)}]")
        elif flag == "--with" and "uv" in words:
            found += of_arguments([value])
        elif flag == "--with-requirements":
            found.append(f"-r {value}")
        elif flag in ("--group", "--only-group", "--with", "--only", "-G", "-dG"):
            found += ["--all-groups" if name == ":all" else f"--group {name}" for name in names]
    return found
