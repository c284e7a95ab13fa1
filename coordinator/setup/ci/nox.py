"""The commands and packages of nox's sessions. `noxfile.py` is parsed, and never run."""

import ast
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from coordinator.domain.errors import BadInput
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.setup.ci import programs, requirements
from coordinator.setup.ci.command import Command

# A placeholder for an argument that is only known by running the file.
_COMPUTED = "${computed}"


def commands(folder: ProjectFolder, call: Command, arguments: list[str]) -> Iterator[Command]:
    """Yield the commands that `nox ARGUMENTS` runs. Raises `BadInput`."""
    path = posixpath.join(folder.path, "noxfile.py")
    try:
        module = ast.parse(folder.text("noxfile.py"))
    except (SyntaxError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read: {error}.") from None
    constants = _assignments(module.body, {})
    sessions, default = {}, []
    for function in (node for node in module.body if isinstance(node, ast.FunctionDef)):
        decorators = " ".join(map(ast.unparse, function.decorator_list))
        if "session" in decorators:
            named = re.search(r"\bname='([^']+)'", decorators)
            sessions[name := named[1] if named else function.name] = function
            default += [] if "default=False" in decorators else [name]
    selected = re.search(r"(?:^| )(?:-[se]|--sessions?)[ =]((?:[^-\s]\S* ?)+)", " ".join(arguments))
    names = (selected[1] if selected else call.env.get("NOXSESSION", "")).split()
    if names and names[0].startswith("$"):
        names = []
    for given in names or constants.get("nox.options.sessions", default):
        name = given if given in sessions else re.split(r"-(?=\d|pypy|\$)|\(", given)[0]
        if name in sessions:
            origin = f"{path}, session {name}"
            yield from _session(sessions[name], constants, replace(call, origin=origin))


def _session(
    function: ast.FunctionDef, constants: dict[str, list[str]], call: Command
) -> Iterator[Command]:
    nodes = sorted(ast.walk(function), key=lambda node: getattr(node, "lineno", 0))
    known, packages = _assignments(nodes, constants), list[str]()
    for node in nodes:
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)):
            continue
        words = [word for argument in node.args for word in _words(argument, known)]
        if node.func.attr == "install":
            packages += requirements.of_arguments(words)
        elif node.func.attr in ("run_install", "run_always"):
            packages += requirements.of_program(programs.program(call.folder, words))
        elif node.func.attr == "run" and words:
            computed = "only nox knows its arguments" if _COMPUTED in " ".join(words) else None
            obstacle = call.obstacle or computed
            yield replace(call, text=shlex.join(words), packages=tuple(packages), obstacle=obstacle)


def _assignments(
    nodes: list[ast.AST] | list[ast.stmt], outer: dict[str, list[str]]
) -> dict[str, list[str]]:
    known = dict(outer)
    for node in nodes:
        if isinstance(node, ast.Assign):
            known[ast.unparse(node.targets[0])] = _words(node.value, known)[:200]
    return known


def _words(node: ast.expr, known: dict[str, list[str]]) -> list[str]:
    match node:
        case ast.Constant(value=str(text)):
            return [text]
        case ast.Starred(value=inner) | ast.IfExp(orelse=inner):
            return _words(inner, known)
        case ast.BoolOp(values=options):
            return _words(options[-1], known)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return [word for item in items for word in _words(item, known)]
        case ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups]):
            return [f"--group={word}" for group in groups for word in _words(group, known)]
        case ast.Name(id="posargs") | ast.Attribute(attr="posargs"):
            return []
        case ast.Name(id=name) if name in known:
            return known[name]
    return [_COMPUTED]
