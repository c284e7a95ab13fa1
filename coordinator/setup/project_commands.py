"""Rewrites CI's steps as one project's checks, to run in a clean checkout on this machine."""

import re
import shlex
from dataclasses import dataclass, field, replace
from functools import cached_property

from coordinator.evaluation.languages import javascript
from coordinator.evaluation.parsing.project_folder import ProjectFolder
from coordinator.evaluation.rules import CheckCommands
from coordinator.setup.ci import programs, shell, wrappers
from coordinator.setup.ci.programs import Program
from coordinator.setup.ci.reader import CHECKS, Step
from coordinator.setup.ci.requirements import name_of
from coordinator.setup.python_environment import TOOLS, PythonEnvironment

# Variables that control CI, colour or reports, or that may contain a credential.
_CI_VARIABLE = re.compile(
    r"^(CI|PATH|HOME|OS|PYTHON|SKIP|TERM|GO111MODULE|GOPATH|GOPROXY|CARGO_INCREMENTAL)$"
    r"|^(CI|GITHUB|PIP|UV|POETRY|PDM|HATCH|NPM|YARN|PNPM|COREPACK|COVERALLS|RUFF)_"
    r"|^(TOX|NOX)|COLOR|COVERAGE|VIRTUALENV|VERSION|CACHE|TOKEN|_HOME$|_PYTHON$|^PYTHON_LATEST",
    re.IGNORECASE,
)
# Options that write reports. The evaluator asks for its own.
_REPORTS = re.compile(
    r" (--junit-?xml|--cov-report|-coverprofile|-covermode|-coverpkg|--out-format|--output-format"
    r"|--colou?r)(=\S+| [^-\s]\S*)"
)
_COVERAGE = re.compile(r" --cov(-config|-context)?(=\S*| (?!-)\S+|(?= |$))| --cov-(branch|append)")
_PYTHON_LAUNCHER = re.compile(r"(\S*/)?(uv|poetry|pdm|pipenv|rye|coverage|python[\d.]*)$")
# No package that a set-up could install into the checkout provides these programs.
_SEPARATE_PROGRAMS = re.compile(
    r"golangci-lint|staticcheck|gofumpt|goimports|golint|revive|gotestsum|shellcheck|deno"
    r"|cargo-(clippy|fmt|nextest)|dotnet|mvn|gradle|mix|swift|bundle|composer"
)
# These read the source without importing it, so they need none of the project's packages.
_IMPORT_NOTHING = ("ruff check", "ruff format", "black", "isort", "flake8", "pycodestyle")
_EXECUTORS = {"npm": "npx", "pnpm": "{} exec", "bun": "{} x"}


@dataclass
class ProjectCommands:
    """The checks that are chosen for one project, and what their set-up must install."""

    place: ProjectFolder
    checks: CheckCommands = field(default_factory=CheckCommands)
    # Where each command came from.
    origins: dict[str, str] = field(default_factory=dict)
    uses_node: bool = False

    @property
    def folder(self) -> str:
        return self.place.path

    @cached_property
    def python(self) -> PythonEnvironment:
        return PythonEnvironment(self.place)

    def adopt(self, step: Step) -> str:
        """Return the step as a command of this project, and record what it needs for the set-up."""
        if self._needs_own_environment(step):
            own = replace(step.command, packages=self._packages(step), isolated=True)
            step = replace(step, command=own)
        command = step.command
        in_python = bool(command.packages) or any(p.language == "python" for p in step.programs)
        self.uses_node |= any(p.language == "node" for p in step.programs) or bool(
            re.match(r"(\w+=\S* )*(np[mx]|pnp[mx]|yarn|bunx?)\b", command.text)
        )
        if command.isolated:
            self.python.tools += command.packages
        elif in_python:
            self.python.needs.append(self._packages(step))
        text = self._text(step, in_python)
        env = {n: v for n, v in command.env.items() if "$" not in v and not _CI_VARIABLE.search(n)}
        env = {name: value for name, value in env.items() if re.fullmatch(r"[A-Za-z_]\w*", name)}
        if not text.startswith("uv ") and any("uv" in p.launcher for p in step.programs):
            # Otherwise `uv run` would bring a stale lock file up to date before it is checked.
            env |= (
                {"UV_NO_SYNC": "1"} if self.python.manager == "uv" and "uv run" not in text else {}
            )
        text = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in env.items()), text])
        if command.folder != self.folder:
            text = f"(cd {shlex.quote(self.place.relative(command.folder))} && {text})"
        self.origins.setdefault(text, command.origin)
        return text

    def _needs_own_environment(self, step: Step) -> bool:
        """Return whether the step is a linter whose requirements could break those of the tests."""
        test_packages = self.python.needs[0] if self.python.needs else step.command.packages
        lists = [p for p in step.command.packages if p.startswith("-r ") and p not in test_packages]
        direct = len(step.programs) == 1 and step.programs[0].name in _IMPORT_NOTHING
        return bool(lists) and direct and self.python.manager == "pip"

    def _packages(self, step: Step) -> tuple[str, ...]:
        place = self.place
        found = [
            wrappers.relative_package(place, step.command.folder, p) for p in step.command.packages
        ]
        if step.kind in ("test", "types") and not found:
            found = self.python.usual_packages()
        named = set(map(name_of, found))
        for program in step.tools:
            tool = program.words[0]
            if tool in programs.PYTHON_TOOLS:
                package = programs.PACKAGE_OF.get(tool, tool)
                listed = any(package in place.text(p[3:]) for p in found if p[:3] == "-r ")
                pip = self.python.manager == "pip"
                if not pip or not (package in named or listed):
                    found.append(self.python.source_of(package))
            if "coverage" in program.launcher and step.command.text.split()[0] != "coverage":
                found.append(self.python.source_of("coverage"))
        return tuple(dict.fromkeys(found))

    def _text(self, step: Step, in_python: bool) -> str:
        text = step.command.text
        if [tool.name for tool in step.tools] == ["gofmt"] and not step.task and "gofmt" in text:
            # This form names the files, so that new findings can be told from the base's.
            return f"! gofmt{' -s' * ('-s' in step.tools[0].words)} -l . | grep -v ^vendor/"
        if shell.is_block(text) or re.search(r"<\(|\[\[ ", text):
            return f"bash -ec {shlex.quote(text)}"
        feed, separator, text = text.rpartition("| xargs -0r ")
        # Without `pipefail`, a pipe into a formatter of results would hide the exit code.
        words = shell.words(text)
        if step.kind == "test" or "tee" in words:
            words = words[: next((i for i, w in enumerate(words) if w in ("|", "2>&1")), None)]
        at = programs.launcher_length([shell.unquoted(word) for word in words])
        own = programs.program(step.command.folder, [shell.unquoted(word) for word in words])
        settings = [word for word in words[:at] if shell.ASSIGNMENT.fullmatch(word)]
        launched = any(map(_PYTHON_LAUNCHER.match, own.launcher))
        if (
            in_python
            and own.words
            and (launched or own.language == "python" or step.command.isolated)
        ):
            words = [*settings, self._python_line(step, own, words[at:])]
        else:
            words = self._other_line(own, words)
        return feed + separator + _REPORTS.sub("", " ".join(words))

    def _python_line(self, step: Step, own: Program, words: list[str]) -> str:
        name, arguments = own.words[0], " ".join(["", *words[1:]])
        if name == "ruff" and own.name == "ruff check":
            arguments = re.sub(
                r" (check|--fix|--no-fix|--exit-non-zero-on-fix)(?= |$)", "", arguments
            )
            arguments = f" check --no-fix{arguments}"
        elif name == "flake8" and "xargs" not in step.command.text:
            config = self.place.text(".flake8", "setup.cfg", "tox.ini") + arguments
            if not own.paths(self.place.at("")) and not re.search(r"\.venv|extend.exclude", config):
                arguments += " --extend-exclude=.venv"
        elif name == "pytest":
            config = self.place.text("pyproject.toml", "setup.cfg", ".coveragerc") + arguments
            if not re.search(r"fail.under", config):
                arguments = _COVERAGE.sub("", _REPORTS.sub("", arguments))
        runner = f"{TOOLS}/bin/" if step.command.isolated else self.python.runner
        if runner.startswith(".venv") and step.command.folder != self.folder:
            runner = f"{self.place.at(step.command.folder).relative(self.folder)}/{runner}"
        interpreter = f"{runner}python"
        if not step.command.isolated and self.python.manager == "pip" and not self.python.setup():
            interpreter = "python3"
        if name == "pytest" or ("-m" in own.launcher and name not in programs.PYTHON_TOOLS):
            return f"{interpreter} -m {'pytest' if name == 'pytest' else words[0]}{arguments}"
        if words[0].endswith(".py"):
            return f"{interpreter} {words[0]}{arguments}"
        if name in programs.PYTHON_TOOLS or step.command.isolated:
            return f"{runner}{name}{arguments}"
        # The environment is first on PATH, which is how `make` and scripts find its programs.
        return f"{'' if runner.endswith('/') else runner}{words[0]}{arguments}"

    def _other_line(self, own: Program, words: list[str]) -> list[str]:
        at = next((i for i, word in enumerate(words) if not shell.ASSIGNMENT.fullmatch(word)), 0)
        if words[at] in (*wrappers.NODE_MANAGERS, *programs.NODE_TOOLS):
            kind, tool = javascript.package_manager(self.place.at(own.folder))
            if words[at] in programs.NODE_TOOLS:
                words[at] = f"{_EXECUTORS.get(kind, '{}').format(tool)} {words[at]}"
            elif words[at] == ("yarn" if kind == "berry" else kind):
                words[at] = tool
        elif own.name == "go test":
            # The race detector needs a C compiler, which CI has and this machine may lack.
            race = '$(test "$(go env CGO_ENABLED)" = 1 && echo -race)'
            words = [race if word == "-race" else word for word in words]
        elif own.name.startswith("cargo"):
            words = [word for word in words if word not in ("+stable", "--verbose", "-v")]
        return words


def missing_program(step: Step, root: ProjectFolder) -> str | None:
    """Return a program of the step that is not installed and that no set-up would install."""
    for program in step.programs:
        name = "-".join(program.name.split()) if program.language == "cargo" else program.name
        name = name.partition(" ")[0]
        folder = root.at(program.folder)
        from_packages = step.command.packages or program.launcher or folder.package
        unknown = program.kind == "other" and not from_packages and step.kind in CHECKS
        unknown = unknown and not any(f.rpartition("/")[2] == name for f in root.files)
        if (_SEPARATE_PROGRAMS.fullmatch(name) or unknown) and not root.installed(name):
            return name
    return None
