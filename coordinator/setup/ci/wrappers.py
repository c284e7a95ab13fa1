"""Expands `make`, package scripts and shell scripts into the programs that they start."""

import fnmatch
import re
import shlex
from dataclasses import replace

from coordinator.evaluation.languages import javascript
from coordinator.evaluation.parsing.makefile import make_goals, make_recipe
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import programs, shell
from coordinator.setup.ci.command import Command
from coordinator.setup.ci.programs import Program

NODE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_FLAGS_WITH_A_VALUE = ("--filter", "-F", "-w", "--workspace", "workspace", "--concurrency")
_DIRECTORY_FLAGS = {
    "make": ("-C", "--directory"),
    "npm": ("--prefix",),
    "pnpm": ("-C", "--dir"),
    "yarn": ("--cwd",),
    "bun": ("--cwd",),
    "go": ("-C",),
    "uv": ("--directory",),
    "poetry": ("-C", "--directory"),
}
_MAX_DEPTH = 8


def in_its_folder(command: Command) -> Command:
    """Rewrite `make -C web test` as `make test` in the folder `web`."""
    words = shell.words(command.text)
    for flag in _DIRECTORY_FLAGS.get(words[0], ()) if words else ():
        if found := re.search(rf" {flag}[ =](\S+)", command.text.partition(" -- ")[0]):
            folder = shell.joined(command.folder, shell.unquoted(found[1]))
            return replace(command, text=command.text.replace(found[0], "", 1), folder=folder)
    return command


def without_alias(root: ProjectFolder, command: Command) -> str:
    """Rewrite `nr test` and `node --run test` for the project's own package manager."""
    found = re.match(r"(nr|node --run|nci|ni)( |$)", command.text)
    if not found:
        return command.text
    manager = javascript.package_manager(root.at(command.folder))[0].replace("berry", "yarn")
    verb = "install" if found[1] in ("ni", "nci") else "run"
    return f"{manager} {verb}{command.text.removeprefix(found[1])}"


def started(root: ProjectFolder, command: Command) -> list[Program]:
    """Return every program that the command finally starts, in order."""
    found: list[Program] = []
    seen: set[tuple[str, str]] = set()

    def visit(script: Command, depth: int) -> None:
        for part in map(in_its_folder, shell.split(script)):
            if (part.folder, part.text) in seen:
                continue
            seen.add((part.folder, part.text))
            for words in shell.simple_commands(part.text):
                inner = wrapped_scripts(root, part, words) if depth else None
                own = programs.program(part.folder, words)
                # The launcher of a wrapper may name packages, so it is kept.
                found.append(own if inner is None else replace(own, words=()))
                for one in inner or ():
                    visit(one, depth - 1)

    visit(command, _MAX_DEPTH)
    return found


def wrapped_scripts(
    root: ProjectFolder, command: Command, words: list[str]
) -> list[Command] | None:
    """Return the scripts that a wrapper runs, or None if `words` is not a wrapper."""
    folder, own = root.at(command.folder), programs.program(command.folder, words)
    name, *arguments = own.words or ("",)
    scripts: list[str] | None = None
    if name == "make" and folder.make_targets:
        targets = make_goals(folder.makefile, arguments)
        scripts = [line for target in targets for line in make_recipe(folder.makefile, target)]
    elif name in NODE_MANAGERS and own.kind != "install" and own.name != "bun test":
        return _package_script(folder, command, name, arguments)
    elif name in ("run-s", "run-p", "npm-run-all", "concurrently"):
        globs = [re.sub(r"^(npm|pnpm|yarn):", "", a) for a in arguments if not a.startswith("-")]
        scripts = [
            folder.scripts[n] for glob in globs for n in fnmatch.filter(folder.scripts, glob)
        ]
        scripts += [glob for glob in globs if " " in glob]
    elif name in ("turbo", "lerna", "nx"):
        tasks = [a for a in arguments if a != "run" and not a.startswith("-")]
        return [one for task in tasks for one in _in_members(folder, command, task)] or None
    elif name in ("bash", "sh") and arguments[1:] and re.fullmatch(r"-\w*c", arguments[0]):
        scripts = [arguments[1]]
    elif name:
        given = [a for a in arguments if a[:1] != "-"] if name in ("bash", "sh") else None
        path = shell.joined(folder.path, (given or words[len(own.launcher) :])[0])
        text = root.text(path) if given or "/" in words[len(own.launcher)] else ""
        if text and (given or path.endswith(".sh") or re.match(r"#!.*\b(ba)?sh\b", text)):
            # Such a script often starts by going to the project's folder, by a computed path.
            scripts = [re.sub(r"(?m)^\s*cd .*[$`].*$", "", text)]
    return None if scripts is None else [replace(command, text=script) for script in scripts]


def script_call(arguments: list[str]) -> tuple[str, list[str], bool]:
    """Return the script's name, its arguments, and whether it runs in workspace members."""
    at = 0
    skipped = ("run", "run-script", "workspaces", "foreach", "recursive", *_FLAGS_WITH_A_VALUE)
    while at < len(arguments) and (arguments[at].startswith("-") or arguments[at] in skipped):
        at += 2 if arguments[at] in _FLAGS_WITH_A_VALUE else 1
    name, *rest = arguments[at:] or [""]
    members = any(
        re.match(r"(--)?workspace|-(r|F|ws?)$|--(recursive|filter)", a) for a in arguments
    )
    return "test" if name == "t" else name, [word for word in rest if word != "--"], members


def _package_script(
    folder: ProjectFolder, command: Command, manager: str, arguments: list[str]
) -> list[Command] | None:
    name, rest, members = script_call(arguments)
    if members and (found := _in_members(folder, command, name)):
        return found
    if len(name) > 2 and name[0] == name[-1] == "/":
        names = [script for script in folder.scripts if name[1:-1].strip("^$.*") in script]
        return [replace(command, text=folder.scripts[script]) for script in names]
    if name in folder.scripts:
        own = f"{folder.scripts[name]} {shlex.join(rest)}"
        texts = (folder.scripts.get(f"pre{name}"), own, folder.scripts.get(f"post{name}"))
        return [replace(command, text=text) for text in texts if text]
    if manager != "npm" and (name in programs.NODE_TOOLS or name in dependencies(folder)):
        return [replace(command, text=shlex.join([name, *rest]))]
    return None


def _in_members(top: ProjectFolder, command: Command, script: str) -> list[Command]:
    paths = (
        name.removesuffix("/package.json") for name in top.files if name.endswith("/package.json")
    )
    members = (top.at(shell.joined(top.path, path)) for path in paths)
    return [
        replace(command, text=member.scripts[script], folder=member.path)
        for member in members
        if script in member.scripts and javascript.node_workspace(member) == top
    ]


def dependencies(folder: ProjectFolder) -> set[str]:
    """Return the packages that `package.json` names, here and in the folders above."""
    return {
        name
        for place in (folder, *folder.parents())
        for group in ("dependencies", "devDependencies")
        for name in mapping(place.package, group)
    }


def python_task(folder: ProjectFolder, own: Program) -> list[str] | None:
    """Return the lines of a task of poe, taskipy or PDM, or None if `own` runs no task."""
    name, *rest = own.words or ("",)
    tool = {"poe": ("poe", "tasks"), "task": ("taskipy", "tasks")}.get(name)
    if tool and rest:
        tasks, name, prefix = mapping(folder.pyproject, "tool", *tool), rest[0], f"{name} "
    elif "pdm" in own.launcher or (name == "pdm" and rest):
        tasks, prefix = mapping(folder.pyproject, "tool", "pdm", "scripts"), "pdm run "
        name = rest[0] if name == "pdm" else name
    else:
        return None
    lines = [re.sub(r"\{args:?([^}]*)\}", r"\1", line) for line in _task_lines(tasks.get(name))]
    return [prefix + line if line in tasks and line != name else line for line in lines] or None


def _task_lines(task: object) -> list[str]:
    """Return the lines of a task, which is a string, a table, or a list of either."""
    if isinstance(task, list):
        return [line for part in task for line in _task_lines(part)]
    if isinstance(task, dict):
        keys = ("cmd", "shell", "ref", "sequence", "parallel", "composite")
        return _task_lines(next((task[key] for key in keys if key in task), None))
    return strings(task)


def relative_package(folder: ProjectFolder, origin: str, package: str) -> str:
    """Rewrite a package's path from relative to `origin` to relative to `folder`."""
    found = re.fullmatch(r"(-[rc] |)([^\[]+)(.*)", package)
    if origin == folder.path or not found or not (found[1] or re.match(r"\.|[\w-]+/", package)):
        return package
    return found[1] + folder.relative(shell.joined(origin, found[2])) + found[3]
