"""Reads every command of a project's CI, with its kind and any reason that it cannot run."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

from coordinator.domain.errors import BadInput
from coordinator.evaluation.parsing.makefile import make_goals
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.rules import STATIC_CHECKS
from coordinator.setup.ci import (
    gitlab,
    hatch,
    nox,
    pre_commit,
    programs,
    requirements,
    shell,
    tox,
    workflows,
    wrappers,
)
from coordinator.setup.ci.command import CiJob, Command
from coordinator.setup.ci.programs import Program

CHECKS = ("test", *STATIC_CHECKS)
_RUNNERS = {"tox": tox.commands, "nox": nox.commands, "hatch": hatch.commands}
_BUILD = re.compile(r"(build|compile|bundle|generate|codegen|prepack)\b(?!.*(doc|site|example))")
_MAX_DEPTH = 6
T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """A command of CI after task runners have been expanded, with the programs that it starts."""

    command: Command
    # One of `CHECKS`, or else build, install, noise or other.
    kind: str
    programs: list[Program]
    # The name of the package script or `make` target that it calls.
    task: str = ""

    @property
    def tools(self) -> list[Program]:
        """The step's known check programs or, if it has none, its unknown programs."""
        known = [program for program in self.programs if program.kind in CHECKS]
        return known or [program for program in self.programs if program.kind == "other"]


@dataclass
class CiReader:
    """Reads a repository's CI files into steps, and records the files that it cannot read."""

    root: ProjectFolder
    # A sentence for each file that could not be read.
    problems: list[str] = field(default_factory=list)
    _programs_cache: dict[tuple[str, str], list[Program]] = field(default_factory=dict)

    def ci_jobs(self, branch: str | None) -> list[tuple[str, list[Step]]]:
        """Return the name and the steps of each job that must pass for a change to `branch`."""
        sources: list[Callable[[], Iterable[CiJob]]] = [
            *(partial(workflows.jobs, self.root, f, branch) for f in workflows.files(self.root)),
            partial(gitlab.jobs, self.root),
        ]
        jobs = [job for source in sources for job in self._attempt(source)]
        return [(job.name, self.steps(job.commands)) for job in jobs]

    def _attempt(self, read: Callable[[], Iterable[T]]) -> list[T]:
        try:
            return list(read())
        except BadInput as error:
            self.problems += [] if str(error) in self.problems else [str(error)]
            return []

    def steps(self, scripts: list[Command]) -> list[Step]:
        """Return the steps of one job. Each has the packages that the steps before it installed."""
        found: list[Step] = []
        installed: dict[str, tuple[str, ...]] = {}
        for script in scripts:
            for command in self._expanded(script, _MAX_DEPTH):
                step = self._step(command)
                own = [(p.folder, requirements.of_program(p)) for p in step.programs]
                for folder, packages in own if step.kind in ("install", "noise") else ():
                    installed[folder] = (*installed.get(folder, ()), *packages)
                earlier = [
                    wrappers.relative_package(self.root.at(command.folder), folder, package)
                    for folder, packages in (*installed.items(), *own)
                    for package in packages
                ]
                packages = [*([] if step.command.isolated else earlier), *step.command.packages]
                command = replace(step.command, packages=tuple(dict.fromkeys(packages)))
                found.append(replace(step, command=command))
        if not any(
            p.line.startswith(("git diff", "git status")) for s in found for p in s.programs
        ):
            found = [replace(s, kind="noise") if _only_rewrites(s) else s for s in found]
        return found

    def programs(self, command: Command) -> list[Program]:
        key = (command.folder, command.text)
        if key not in self._programs_cache:
            self._programs_cache[key] = wrappers.started(self.root, command)
        return self._programs_cache[key]

    def _expanded(self, script: Command, depth: int) -> Iterator[Command]:
        """Yield the script's commands, with each task runner replaced by what it would run."""
        if script.kind:
            yield script
            return
        for command in map(wrappers.in_its_folder, shell.split(script)):
            if re.search(r"\|\|\s*(true|:|exit 0|echo\b[^;&]*)\s*$", command.text):
                continue
            command = replace(command, text=wrappers.without_alias(self.root, command))
            inner = self._inner_commands(command) if depth else None
            if inner is None:
                yield command
            for one in inner or ():
                yield from self._expanded(one, depth - 1)

    def _inner_commands(self, command: Command) -> list[Command] | None:
        """Return the commands that a task runner or wrapper runs, or None to keep `command`."""
        folder = self.root.at(command.folder)
        parts = shell.simple_commands(command.text)
        for words in parts:
            own = programs.program(command.folder, words)
            name, *arguments = own.words or ("",)
            call = replace(command, packages=(*command.packages, *requirements.of_program(own)))
            if own.kind == "noise":
                continue
            if name in _RUNNERS:
                return self._attempt(partial(_RUNNERS[name], folder, command, arguments))
            if name == "pre-commit":
                return self._attempt(partial(pre_commit.commands, self.root, call, arguments))
            if lines := wrappers.python_task(folder, own):
                return [replace(call, text=line) for line in lines]
        if len(parts) != 1:
            return None
        own = programs.program(command.folder, parts[0])
        call = replace(command, packages=(*command.packages, *requirements.of_program(own)))
        if own.name == "make" and len(goals := make_goals(folder.makefile, [*own.words[1:]])) > 1:
            settings = [word for word in own.words[1:] if "=" in word]
            return [replace(call, text=shlex.join(["make", goal, *settings])) for goal in goals]
        started = self.programs(command)
        hides_runner = any(
            p.name in (*_RUNNERS, "pre-commit") and p.kind != "noise" for p in started
        )
        kinds = {program.kind for program in started}
        # `make all` is split up, so that its lint findings do not count as failed tests.
        mixed = "test" in kinds and kinds & set(STATIC_CHECKS) and _task(folder, own) != "test"
        if hides_runner or (mixed and own.name == "make"):
            return wrappers.wrapped_scripts(self.root, call, parts[0])
        if mixed and own.name in wrappers.NODE_MANAGERS:
            inner = wrappers.wrapped_scripts(self.root, call, parts[0]) or []
            calls = [text for one in inner for text in shell.statements(one.text)]
            same_folder = all(one.folder == command.folder for one in inner)
            if same_folder and all(text.startswith(wrappers.NODE_MANAGERS) for text in calls):
                return inner
        return None

    def _step(self, command: Command) -> Step:
        if command.kind and command.obstacle:
            return Step(command, command.kind, [Program(command.folder, (command.text,))])
        started = self.programs(command)
        parts = shell.simple_commands(command.text) or [[]]
        task = _task(self.root.at(command.folder), programs.program(command.folder, parts[0]))
        kind = command.kind or _kind(task, {program.kind for program in started})
        if task and all(program.kind == "noise" for program in started):
            # A task that has only plain shell commands is identified by its name.
            started = [*started, Program(command.folder, (f"{parts[0][0]} {task}",))]
        elif kind == "other" and command.text.startswith(("echo ", "export ", "rm ")):
            kind = "noise"
        obstacle = command.obstacle or self._obstacle(command, started)
        return Step(
            replace(_as_isolated_tool(command, parts[0]), obstacle=obstacle), kind, started, task
        )

    def _obstacle(self, command: Command, started: list[Program]) -> str | None:
        if refused := next((p.obstacle for p in started if p.obstacle), None):
            return refused
        if "secrets." in command.text:
            return "it needs a secret"
        if "${{" in command.text + command.folder:
            return "only CI knows one of its values"
        known = {name: value for name, value in command.env.items() if "$" not in value}
        if unknown := shell.unknown_variables(command.text, known):
            return f"only CI knows ${unknown[0]}"
        if not self.root.at(command.folder).files:
            return f"the repository has no folder {command.folder}"
        return None


def _task(folder: ProjectFolder, own: Program) -> str:
    if own.name == "make":
        return " ".join(make_goals(folder.makefile, list(own.words[1:])))
    if own.name in wrappers.NODE_MANAGERS and own.kind != "install":
        name, _, members = wrappers.script_call(list(own.words[1:]))
        return name if members or name in folder.scripts else ""
    return ""


def _kind(task: str, kinds: set[str]) -> str:
    named = programs.kind_by_name(task)
    if named == "other":
        return named
    if _BUILD.match(task) and "test" not in kinds:
        return "build"
    if named == "types" or (task == "test" and kinds - {"noise"}):
        return named or "test"
    if found := next((kind for kind in CHECKS if kind in kinds), None):
        return found
    if "other" in kinds:
        return named or ("install" if "install" in kinds else "other")
    return "install" if "install" in kinds else "noise"


def _only_rewrites(step: Step) -> bool:
    """Return whether the step only reformats files, and so cannot fail outside pre-commit."""
    hook = step.command.origin.startswith(pre_commit.FILE)
    return (
        step.kind == "lint"
        and not hook
        and bool(step.tools)
        and all(t.only_rewrites for t in step.tools)
    )


def _as_isolated_tool(command: Command, words: list[str]) -> Command:
    """Rewrite `uvx ruff@0.9 check` as `ruff check`, with its package installed separately."""
    at = programs.launcher_length(words)
    launcher = " ".join(words[:at])
    if not re.search(r"\b(uvx|uv tool run|pipx run)\b", launcher) or not words[at:]:
        return command
    started = programs.program("", words)
    if started.kind == "test" or re.search(r"\b(coverage|python)\b", launcher):
        # Tests need the project's own environment, and a module's name is not a package's.
        more = requirements.of_arguments(re.findall(r"--with[ =](\S+)", launcher))
        return replace(command, packages=(*command.packages, ".", *more))
    name = started.words[0]
    own = re.findall(r"--(?:from|spec)[ =](\S+)", launcher)
    own = own or [words[at].removesuffix("@latest").replace("@", "==")]
    packages = requirements.of_arguments([*own, *re.findall(r"--with[ =](\S+)", launcher)])
    text = " ".join([name, *shell.words(command.text)[at + 1 :]])
    return replace(command, text=text, packages=tuple(packages), isolated=True)
