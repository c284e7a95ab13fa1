"""Finds the folders that hold a project of their own, which no command above them tests."""

import fnmatch
import posixpath
import re
from collections.abc import Callable

from coordinator.domain.errors import BadInput
from coordinator.domain.yaml_documents import parse_yaml
from coordinator.evaluation.file_kinds import holds_tests, is_test
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside, mapping, strings

PYTHON_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock")
PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt")
NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
# A build of these tools includes the like projects below it.
_RECURSIVE = ("gradlew", "pom.xml", "mix.exs", "Package.swift", ".rspec")
_MANIFESTS = {*PYTHON_MANIFESTS, *_RECURSIVE, "package.json", "go.mod", "Cargo.toml"}
_NOT_A_PROJECT = re.compile(
    r"(^|/)([._][^/]*|[^/]*\{\{[^/]*|([^/]*[-_.])?(examples?|samples?|demos?|fixtures?|templates?)"
    r"|(example|sample|demo|template|fixture)s?[-_][^/]*|docs?|documentation|website|docs?[-_]site"
    r"|vendor(ed)?|third[-_]?party|external|deps|node_modules|site-packages|dist|build|test[-_]?data"
    r"|tests?|e2e|playgrounds?|sandbox|bench(es|marks?)?|fuzz|starters?|tutorials?)(/|$)",
    re.IGNORECASE,
)


def candidates(root: ProjectFolder) -> list[ProjectFolder]:
    """The folders with a manifest, without examples, fixtures and the like. Parents come first."""
    names = (posixpath.split(name) for name in root.files)
    folders = {folder for folder, name in names if folder and name in _MANIFESTS}
    return [root.at(path) for path in sorted(folders) if not _NOT_A_PROJECT.search(path)]


def find(root: ProjectFolder) -> list[ProjectFolder]:
    """The sub-projects whose tests no command above them runs, and the workspaces they are in."""
    folders = candidates(root)
    found: list[ProjectFolder] = []
    for folder in folders:
        above = [root, *(other for other in found if is_inside(folder.path, other.path))]
        inner = [f.path for f in folders if f != folder and is_inside(f.path, folder.path)]
        if not any(_delegates(parent, folder) for parent in above) and (
            _python_untested(folder, above, inner)
            or _node_untested(folder, above)
            or _go_untested(folder, inner)
            or _rust_untested(folder, above)
            or any(folder.has(m) and not any(p.has(m) for p in above) for m in _RECURSIVE)
        ):
            found.append(folder)
    # A member's packages are installed at the top of its workspace.
    tops = {top.path for f in found for top in (node_workspace(f), uv_workspace(f)) if top}
    return [root.at(path) for path in sorted({*(f.path for f in found), *tops} - {""})]


def python_tests(folder: ProjectFolder, without: list[str]) -> list[str]:
    """The Python test files of a folder, except for those in the folders `without`."""
    return [
        name
        for name in folder.files
        if re.search(r"(^|/)(tests?(_\w*)?|\w+_test)\.py$", name)
        and is_test(name)
        and not any(is_inside(posixpath.join(folder.path, name), other) for other in without)
    ]


def pytest_paths(folder: ProjectFolder) -> list[str]:
    """pytest's `testpaths`, if the project sets them."""
    table = mapping(folder.pyproject, "tool", "pytest")
    given = strings(mapping(table, "ini_options").get("testpaths") or table.get("testpaths"))
    ini = folder.text("pytest.ini", "tox.ini", "setup.cfg")
    given += re.findall(r"^testpaths\s*=(.*(?:\n[ \t]+\S.*)*)", ini, re.MULTILINE)
    return [posixpath.normpath(word) for text in given for word in text.split()]


def node_workspace(folder: ProjectFolder) -> ProjectFolder | None:
    """The top of the npm, pnpm, Yarn or Bun workspace that the folder is a member of."""

    def members(top: ProjectFolder) -> list[str]:
        listed = top.package.get("workspaces")
        try:
            pnpm = mapping(parse_yaml(top.text("pnpm-workspace.yaml"), "pnpm-workspace.yaml"))
        except BadInput:
            pnpm = {}
        return strings(pnpm.get("packages") or mapping(listed).get("packages") or listed)

    return _workspace(folder, members) if folder.has("package.json") else None


def uv_workspace(folder: ProjectFolder) -> ProjectFolder | None:
    """The top of the uv workspace that the folder is a member of."""

    def members(top: ProjectFolder) -> list[str]:
        table = mapping(top.pyproject, "tool", "uv", "workspace")
        return [*strings(table.get("members")), *(f"!{g}" for g in strings(table.get("exclude")))]

    return _workspace(folder, members) if folder.has("pyproject.toml") else None


def _workspace(
    folder: ProjectFolder, members: Callable[[ProjectFolder], list[str]]
) -> ProjectFolder | None:
    for top in folder.parents():
        path = top.relative(folder.path)
        hits = [glob for glob in members(top) if _matches(path, glob.removeprefix("!"))]
        if hits and not any(glob.startswith("!") for glob in hits):
            return top
    return None


def _matches(path: str, glob: str) -> bool:
    glob = posixpath.normpath(glob)
    if "**" in glob:
        return any(fnmatch.fnmatchcase(path, g) for g in (glob, glob.replace("**/", "")))
    return path.count("/") == glob.count("/") and fnmatch.fnmatchcase(path, glob)


def recipe(folder: ProjectFolder, target: str) -> str:
    """What `make target` is written as, with the targets and variables that it refers to."""
    text, pending, seen, parts = folder.makefile, [target], set(), []
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        word = re.escape(name)
        rule = rf"^(?:[\w./%-]+ +)*{word}(?: +[\w./%-]+)* *::?(?![:=])(.*(?:\n+\t.*|(?<=\\)\n.*)*)"
        for body in re.findall(rule, text, re.MULTILINE):
            parts.append(body)
            pending += body.partition("\n")[0].partition("#")[0].split()
            pending += " ".join(re.findall(r"(?:\bmake|MAKE[)}]) +([\w ./-]+)", body)).split()
            pending += re.findall(r"\$[({](\w+)[)}]", body)
        parts += re.findall(rf"^{word} *[:?+]?=(.*(?:(?<=\\)\n.*)*)", text, re.MULTILINE)
    return "\n".join(parts)


def names_folder(command: str, path: str) -> bool:
    """Whether a command mentions a folder, as `cd web` and `--prefix ./web` do."""
    return bool(re.search(rf"(?<![\w.-]){re.escape(path)}(?![\w.-])", command))


def _delegates(parent: ProjectFolder, folder: ProjectFolder) -> bool:
    """Whether the parent's `make test` or test script goes into the folder."""
    if "test" in parent.make_targets:
        command = recipe(parent, "test")
        if folder.has("go.mod") and re.search(r"find\b.*go\.mod", command):
            return True
    else:
        command = " ".join(s for name, s in parent.scripts.items() if re.match(r"test\b", name))
        command *= "test" in parent.scripts
    return names_folder(command, parent.relative(folder.path))


def _python_untested(folder: ProjectFolder, above: list[ProjectFolder], inner: list[str]) -> bool:
    workspace = mapping(folder.pyproject, "tool", "uv", "workspace")
    if not folder.has(*PYTHON_MANIFESTS) or not python_tests(folder, [] if workspace else inner):
        return False
    parent = next((p for p in reversed(above) if p.has(*PYTHON_MANIFESTS)), None)
    if parent is None:
        # A list of requirements alone does not take tests away from a root that has some too.
        return folder.has("pyproject.toml", "setup.py") or not _has_own_tests(above[0])
    if folder.has(*PYTHON_LOCKS):
        return True
    path = parent.relative(folder.path)
    if paths := pytest_paths(parent):
        depth = path.count("/") + 1
        heads = ("/".join(p.split("/")[:depth]) for p in paths)
        return not any(h == "." or is_inside(path, h) or _matches(path, h) for h in heads)
    packaged = {"project", "build-system"} & folder.pyproject.keys() or folder.has("setup.py")
    installs = parent.has(*PYTHON_LOCKS, "requirements*.txt") or _has_own_tests(parent)
    return bool(packaged) and not uv_workspace(folder) and not installs


def _has_own_tests(folder: ProjectFolder) -> bool:
    inner = (f.path for f in candidates(folder.at("")) if f != folder)
    return bool(python_tests(folder, [path for path in inner if is_inside(path, folder.path)]))


def _node_untested(folder: ProjectFolder, above: list[ProjectFolder]) -> bool:
    if "test" not in folder.scripts:
        return False
    if top := node_workspace(folder):
        return "test" not in top.scripts and "test" not in top.make_targets
    installs = folder.has(*NODE_LOCKS) or bool(mapping(folder.package, "devDependencies"))
    return installs or not any("test" in parent.scripts for parent in above)


def _go_untested(folder: ProjectFolder, inner: list[str]) -> bool:
    """`go test ./...` stops at the edge of a module."""
    modules = [folder.relative(path) for path in inner if folder.at(path).has("go.mod")]
    return folder.has("go.mod") and any(
        name.endswith(".go") and holds_tests(name) and not any(is_inside(name, m) for m in modules)
        for name in folder.files
    )


def _rust_untested(folder: ProjectFolder, above: list[ProjectFolder]) -> bool:
    if not folder.has("Cargo.toml"):
        return False
    if "workspace" in folder.toml("Cargo.toml"):
        return True
    for parent in reversed(above):
        if "workspace" in (manifest := parent.toml("Cargo.toml")):
            excluded = strings(mapping(manifest, "workspace").get("exclude"))
            return any(is_inside(parent.relative(folder.path), e.rstrip("/")) for e in excluded)
    return True
