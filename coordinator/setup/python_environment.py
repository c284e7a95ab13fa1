"""Builds the set-up command that installs a Python project's packages inside the checkout."""

import os
import re
import shlex
import sys
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coordinator.evaluation.languages import python_projects
from coordinator.evaluation.parsing.project_folder import ProjectFolder, mapping, strings
from coordinator.setup.ci import requirements, shell
from coordinator.setup.ci.ci_yaml import as_list
from coordinator.setup.ci.requirements import name_of

# Tools that CI installs apart from the project go here, so that their pins cannot conflict.
TOOLS = ".venv/tools"
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_TEST_LISTS = (
    r"(tests?|testing)[-_/]requirements\.txt|requirements[-_./](tests?|testing)\.txt",
    r"dev[-_]requirements\.txt|requirements[-_./]dev(elopment)?\.txt",
)
_MANAGERS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}


@dataclass
class PythonEnvironment:
    """The packages that a Python project's checks need, and how to install them."""

    folder: ProjectFolder
    # What each command needs, in the form of `Command.packages`. The tests' come first.
    needs: list[tuple[str, ...]] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)

    @cached_property
    def manager(self) -> str:
        """The package manager: uv, poetry, pdm, pipenv or pip."""
        folder = python_projects.uv_workspace(self.folder) or self.folder
        if locked := [name for lock, name in _MANAGERS.items() if folder.has(lock)]:
            return locked[0]
        if {"sources", "workspace"} & mapping(folder.pyproject, "tool", "uv").keys():
            return "uv"
        poetry = mapping(folder.pyproject, "tool", "poetry")
        own_lists = {"group", "dev-dependencies"} & poetry.keys()
        return "poetry" if own_lists and folder.installed("poetry") else "pip"

    @property
    def runner(self) -> str:
        """The prefix that runs a program of this environment."""
        prefixes = {"pip": ".venv/bin/", "uv": "uv run --no-sync "}
        return prefixes.get(self.manager, f"{self.manager} run ")

    def usual_packages(self) -> list[str]:
        """Return what the tests need by default: the project and its test requirements."""
        folder = self.folder
        found = ["."] * self._installable
        found += [f".[{name}]" for name in _TEST_GROUPS if name in self._extras][:1]
        found += [f"--group {name}" for name in _TEST_GROUPS if name in self._groups][:1]
        if self.manager != "pip":
            return found or ["."]
        lists = ([name for name in folder.files if re.fullmatch(p, name)] for p in _TEST_LISTS)
        names = [*folder.matching("requirements.txt"), *next(filter(None, lists), [])]
        return [*found, *(f"-r {name}" for name in names)]

    def source_of(self, tool: str) -> str:
        """Return the group or extra in which the project pins a tool, or else the tool's name."""
        if self.manager == "pip":
            pins = (p for group in (*self._groups.values(), *self._extras.values()) for p in group)
            lists = self.folder.text("*requirements*.txt", "requirements/*.txt")
            pinned = re.findall(rf"(?mi)^{re.escape(tool)}==[\w.]+", lists)
            return next((pin for pin in (*pins, *pinned) if name_of(pin) == tool), tool)
        groups = sorted(self._groups.items(), key=lambda group: group[0] != "dev")
        places = [(f"--group {name}", pins) for name, pins in groups]
        places += [(f".[{name}]", pins) for name, pins in self._extras.items()]
        return next((place for place, pins in places if tool in map(name_of, pins)), tool)

    def setup(self) -> list[str]:
        commands = self._with_pip() if self.manager == "pip" else self._with_manager()
        named = _one_of_each([*filter(name_of, self.tools)])
        return commands + self._virtual_environment(
            TOOLS, [self._requirement_files(tuple(self.tools)), named]
        )

    def _virtual_environment(self, path: str, installs: list[list[str]]) -> list[str]:
        """Return the commands that create an environment at `path` and run each pip install."""
        create, install = f"{self._python} -m venv {path}", f"{path}/bin/pip install -q"
        if self.manager == "uv" or (self.folder.installed("uv") and not _pip_has_own_index()):
            # uv takes seconds where pip takes a minute. A recipe that calls pip must find one.
            seed = " --seed" * (path != TOOLS)
            python = f" -p {self._python}" * (self.manager != "uv")
            create = f"uv venv -q --allow-existing{seed}{python} {path}"
            install = f"uv pip install -q -p {path}"
        lines = [f"{install} {shlex.join(arguments)}" for arguments in installs if arguments]
        return [create, *lines] if lines else []

    @cached_property
    def _extras(self) -> dict[str, list[str]]:
        table = mapping(self.folder.pyproject, "project", "optional-dependencies")
        found = {name: strings(pins) for name, pins in table.items()}
        old = self.folder.text("setup.py", "setup.cfg").partition("extras_require")[2]
        names = re.findall(r"""(?m)(?:["'](\w+)["']\s*:|^(\w+)\s*=)""", old)
        return {"".join(name): [] for name in names if "".join(name) in _TEST_GROUPS} | found

    @cached_property
    def _groups(self) -> dict[str, list[str]]:
        manifest = self.folder.pyproject
        table = mapping(manifest, "dependency-groups")

        def members(name: str, seen: tuple[str, ...]) -> list[str]:
            items = [] if name in seen else as_list(table.get(name))
            included = strings([mapping(item).get("include-group") for item in items])
            return [*strings(items), *(p for i in included for p in members(i, (*seen, name)))]

        found = {name: members(name, ()) for name in table}
        for name, pins in mapping(manifest, "tool", "pdm", "dev-dependencies").items():
            found[name] = strings(pins)
        for name, group in mapping(manifest, "tool", "poetry", "group").items():
            found[name] = list(mapping(group, "dependencies"))
        older = strings(mapping(manifest, "tool", "uv").get("dev-dependencies"))
        older += list(mapping(manifest, "tool", "poetry", "dev-dependencies"))
        return found | ({"dev": [*found.get("dev", []), *older]} if older else {})

    @property
    def _installable(self) -> bool:
        declared = {"project", "build-system"} & self.folder.pyproject.keys()
        return bool(declared) or self.folder.has("setup.py")

    @property
    def _python(self) -> str:
        """`python3`, unless the project needs a newer one and that is installed."""
        wanted = str(mapping(self.folder.pyproject, "project").get("requires-python"))
        lowest = re.search(r"[>~=]=\s*3\.(\d\d?)", wanted)
        if not lowest or int(lowest[1]) <= sys.version_info.minor:
            return "python3"
        names = (f"python3.{minor}" for minor in range(int(lowest[1]), int(lowest[1]) + 5))
        return next(filter(self.folder.installed, names), "python3")

    def _requested(self) -> tuple[list[str], list[str], list[str]]:
        """Return all the requested packages, and the project's extras and groups among them."""
        requested = list(dict.fromkeys(package for need in self.needs for package in need))
        extras = [n.strip() for p in requested if p.startswith(".[") for n in p[2:-1].split(",")]
        groups = [p.split()[1] for p in requested if p.startswith("--group ") and p.split()[1:]]
        groups = list(self._groups) if "--all-groups" in requested else groups
        extras = list(self._extras) if "--all-extras" in requested else extras
        return requested, list(dict.fromkeys(extras)), [g for g in groups if g in self._groups]

    def _requirement_files(self, need: tuple[str, ...]) -> list[str]:
        """Return pip's arguments for the requirement files in `need` that the repository has."""
        given = (
            package.split(" ", 1)
            for package in dict.fromkeys(need)
            if package[:3] in ("-r ", "-c ")
        )
        root = self.folder.at("")
        found = [(f, p) for f, p in given if root.has(shell.joined(self.folder.path, p))]
        return [word for pair in found for word in pair] * any(f == "-r" for f, _ in found)

    def _with_pip(self) -> list[str]:
        requested, extras, groups = self._requested()
        manifest, last = self.folder.pyproject, list[str]()
        named = [
            *filter(name_of, requested),
            *(pin for group in groups for pin in self._groups[group]),
        ]
        if self._installable and any(p == "." or p.startswith(".[") for p in requested):
            unpackaged = mapping(manifest, "tool", "uv").get("package") is False
            if unpackaged or mapping(manifest, "tool", "poetry").get("package-mode") is False:
                named += strings(mapping(manifest, "project").get("dependencies"))
                named += [pin for extra in extras for pin in self._extras.get(extra, [])]
            else:
                last = ["-e", f".[{','.join(extras)}]" if extras else "."]
        for path in (p for p in requested if re.match(r"(\.\.?|[\w-]+)/|\.\.$", p)):
            if self.folder.at(shell.joined(self.folder.path, path.partition("[")[0])).files:
                last += ["-e", path]
        named = [p for pin in named for p in requirements.of_arguments([pin])]
        # Each list is installed separately, since CI's lists may disagree. The tests' list goes
        # last, and so wins.
        calls = [self._requirement_files(need) for need in reversed(self.needs)]
        calls = [call for at, call in enumerate(calls) if call not in calls[at + 1 :]]
        calls.append([*last, *_one_of_each(named)])
        return self._virtual_environment(".venv", calls)

    def _with_manager(self) -> list[str]:
        requested, extras, groups = self._requested()
        if not (requested or self.tools) or python_projects.uv_workspace(self.folder):
            return []
        folder, uv = self.folder, mapping(self.folder.pyproject, "tool", "uv")
        pip = f"{self.runner}python -m pip install -q"
        if self.manager == "uv":
            words = ["uv", "sync", *["--frozen"] * folder.has("uv.lock")]
            words += ["--all-packages"] * ("workspace" in uv)
            groups = [g for g in groups if g not in strings(uv.get("default-groups", "dev"))]
            flags, pip = ("--extra", "--group"), "uv pip install -q"
        elif self.manager == "poetry":
            words = ["POETRY_VIRTUALENVS_IN_PROJECT=true", "poetry", "install", "--no-interaction"]
            table = mapping(folder.pyproject, "tool", "poetry", "group")
            groups = [g for g in groups if mapping(table, g).get("optional")]
            flags = ("--extras", "--with")
        elif self.manager == "pdm":
            words, flags = ["pdm", "sync"], ("-G", "-G")
            pip = f"pdm run python -m ensurepip && {pip}"
        else:
            words = ["PIPENV_VENV_IN_PROJECT=1", "pipenv", "sync", "--dev"]
            extras, groups, flags = [], [], ("", "")
        if "--all-extras" in requested and self.manager in ("uv", "poetry"):
            words, extras = [*words, "--all-extras"], []
        words += [word for extra in extras for word in (flags[0], extra)]
        words += [word for group in groups for word in (flags[1], group)]
        # A package in the lock file keeps its locked version.
        locked = folder.text(*_MANAGERS, "pyproject.toml").lower()
        named = [
            p for p in _one_of_each(requested) if name_of(p) and f'"{name_of(p)}"' not in locked
        ]
        # In a project with a lock file, requirement files are mostly exports of its groups.
        more = [*named, *([] if groups or extras else self._requirement_files(tuple(requested)))]
        return [shlex.join(words), *([f"{pip} {shlex.join(more)}"] if more else [])]


def _pip_has_own_index() -> bool:
    """Return whether pip is set to use a mirror or a private index, which uv would not use."""
    names = ("/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")
    files = (Path(name).expanduser() for name in (*names, os.environ.get("PIP_CONFIG_FILE", "")))
    settings = b"".join(f.read_bytes() for f in files if f.is_file() and os.access(f, os.R_OK))
    variables = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS")
    return b"index-url" in settings.replace(b"_", b"-") or any(map(os.environ.get, variables))


def _one_of_each(packages: list[str]) -> list[str]:
    """Return one requirement for each package: the first that has more than a name."""
    chosen: dict[tuple[str, str], str] = {}
    for package in packages:
        key = (name_of(package) or package, package.partition(";")[2])
        if key not in chosen or re.fullmatch(r"[\w.-]+", chosen[key]):
            chosen[key] = package
    return list(chosen.values())
