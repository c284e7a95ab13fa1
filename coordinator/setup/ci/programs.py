"""Identifies the program that a command starts, and the kind of step that it is."""

import re
from dataclasses import dataclass

from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside
from coordinator.setup.ci.shell import ASSIGNMENT, joined

# Each is also the name of its package, unless `PACKAGE_OF` says otherwise.
PYTHON_TOOLS = {
    **dict.fromkeys(("pytest", "nose2", "trial", "green", "stestr"), "test"),
    **dict.fromkeys(("ruff", "black", "isort", "flake8", "pylint", "pycodestyle"), "lint"),
    **dict.fromkeys(("pyflakes", "pydocstyle", "bandit", "codespell", "yapf", "vulture"), "lint"),
    **dict.fromkeys(("lint-imports", "deptry", "yamllint", "ufmt", "interrogate"), "lint"),
    **dict.fromkeys(("mypy", "pyright", "basedpyright", "ty", "pyrefly", "stubtest"), "types"),
}
PACKAGE_OF = {"stubtest": "mypy", "lint-imports": "import-linter", "trial": "twisted"}
NODE_TOOLS = {
    **dict.fromkeys(("jest", "vitest", "mocha", "ava", "tap", "tape", "uvu", "jasmine"), "test"),
    **dict.fromkeys(("borp", "bnt", "qunit", "lab"), "test"),
    **dict.fromkeys(("eslint", "prettier", "biome", "oxlint", "oxfmt", "xo", "standard"), "lint"),
    **dict.fromkeys(("stylelint", "tslint", "dprint", "knip", "jshint", "markdownlint"), "lint"),
    **dict.fromkeys(("tsc", "tsgo", "vue-tsc", "tsd", "tstyche", "svelte-check", "flow"), "types"),
}
_KINDS = {
    **PYTHON_TOOLS,
    **NODE_TOOLS,
    **dict.fromkeys(("unittest", "doctest", "django test", "go test", "gotestsum"), "test"),
    **dict.fromkeys(("cargo test", "cargo nextest", "node --test", "bun test"), "test"),
    **dict.fromkeys(("deno test", "mix test", "dotnet test", "swift test", "rspec"), "test"),
    "phpunit": "test",
    **dict.fromkeys(("go vet", "go fmt", "gofmt", "gofumpt", "goimports", "staticcheck"), "lint"),
    **dict.fromkeys(("golangci-lint", "golint", "revive", "cargo clippy", "cargo fmt"), "lint"),
    **dict.fromkeys(("ruff check", "ruff format", "shellcheck", "deno lint", "deno fmt"), "lint"),
    **dict.fromkeys(("cargo check", "deno check"), "types"),
    **dict.fromkeys(("uv lock", "poetry check", "pdm lock", "go mod tidy"), "lock"),
}
_WITH_SUBCOMMAND = ("go", "cargo", "uv", "poetry", "pdm", "deno", "mix", "dotnet", "swift")
_INSTALL = re.compile(
    r"((uv )?pip|pipx|poetry|pdm|pipenv|npm|pnpm|yarn|bun|bundle|composer|go|cargo|apt(-get)?|apk"
    r"|brew|conda|uv( tool| python)?)( -\S+)* (install|i|ci|sync|add|get|update|venv|mod|fetch)\b"
    r"|yarn( -\S+)*$|(venv|virtualenv|ensurepip|corepack|rustup|playwright install)\b"
)
_NOISE = re.compile(
    r"(echo|printf|ls|cat|pwd|set|env|which|source|\.|export|exit|true|false|:|\[\[?|test|mkdir|rm"
    r"|cp|mv|ln|chmod|touch|tee|sed|awk|grep|jq|find|sort|head|tail|wc|tr|cut|xargs|for|cd|date"
    r"|[<>]|command|type|sleep|uname|unset|trap|diff|tar|unzip|rimraf|git|pip|coveralls|codecov"
    r"|coverage(?!.*fail-under)|go (env|version|tool cover|list|clean)|\S+ (config|env|cache|self)"
    r"|\S+ (--version|-V+|-v|version)$|pre-commit install)( |$)"
)
PUBLISHES = "it publishes or deploys"
_OBSTACLES = (
    (r"^sudo\b", "it uses sudo"),
    (
        r"\b(publish|deploy|upload|semantic-release|goreleaser|gh-deploy)( |$)"
        r"|^(git push|gh |aws |gcloud |kubectl |helm |terraform |ssh |scp |vercel|netlify)",
        PUBLISHES,
    ),
    (r"^(docker|podman)", "it needs containers"),
    (r"^(playwright|cypress|karma|wdio|testcafe)\b|^vitest .*--browser", "it needs a browser"),
    (r"^(curl|wget|git clone|codecov|coveralls)\b", "it reaches for the network"),
    (
        r"^((go|cargo|pipx|brew|apt(-get)?|uv tool) install|(npm|pnpm|yarn) .*(-g|--global)\b)",
        "it installs a program for the whole machine",
    ),
    (r"^cargo .*(\+nightly|-Z|--target[ =])", "it needs another Rust toolchain"),
)
_LAUNCHERS = re.compile(
    r"((uv( tool)?|poetry|pdm|pipenv|pipx|rye|coverage) run|(npm|pnpm|yarn|bundle) (exec|dlx)"
    r"|uvx|npx|pnpx|bunx|xargs|cross-env|env|time|exec|xvfb-run|c8|nyc|timeout \S+) "
)
_TAKES_A_VALUE = {
    *("--with", "--from", "--spec", "--python", "--group", "--only-group", "--no-group", "--extra"),
    *("--package", "--project", "--directory", "--with-requirements", "--resolution", "--env-file"),
    *("--source", "--rcfile", "--include", "--omit", "--reporter", "--exclude", "--lines", "-W"),
    "-X",
}
_FORMATTERS = ("black", "isort", "ruff format", "cargo fmt", "prettier", "go fmt", "yapf")
_BY_NAME = (
    (r"e2e|browser|bench|perf|size|fuzz|smoke|mutation|docs?\b|example|release|watch", "other"),
    (r"type(s|check|-check|-?tests?)?\b|typing|mypy|tsc\b", "types"),
    (r"lint|format|fmt|style|prettier", "lint"),
    (r"^(tests?|unit|spec)\b", "test"),
)


@dataclass(frozen=True)
class Program:
    """A program with its arguments, and the launcher that starts it."""

    folder: str
    # The words after the launcher, which is a prefix such as `uv run` or `python -m`.
    words: tuple[str, ...]
    launcher: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        return " ".join(self.words)

    @property
    def name(self) -> str:
        """The tool's name, with the subcommand if that decides what it does."""
        first, *rest = [word for word in self.words if not word.startswith("+")] or [""]
        if first == "ruff":
            return "ruff format" if "format" in rest[:2] else "ruff check"
        if first in ("node", "tsx") and "--test" in rest:
            return "node --test"
        if first in ("manage.py", "django", "django-admin") and rest[:1] == ["test"]:
            return "django test"
        if re.match(r"go mod tidy|bun test", self.line):
            return " ".join(self.words[: 3 if first == "go" else 2])
        return " ".join([first, *rest[:1]]) if first in _WITH_SUBCOMMAND else first

    @property
    def kind(self) -> str:
        """One of test, lint, types and lock for a check, or else install, noise or other."""
        if re.search(r" (--version|--exit-zero|--help)\b", self.line):
            return "noise"
        if re.match(r"go test .*-(bench|fuzz)|cargo test .*--no-run|vitest bench", self.line):
            return "other"
        if self.name in _KINDS:
            return _KINDS[self.name]
        if _INSTALL.match(self.line):
            return "install"
        return "noise" if _NOISE.match(self.line) or not self.words else "other"

    @property
    def obstacle(self) -> str | None:
        """Why the coordinator must not or cannot run the program, or None."""
        if self.words[:1] in (("echo",), ("printf",)):
            return None
        return next((why for pattern, why in _OBSTACLES if re.search(pattern, self.line)), None)

    @property
    def only_rewrites(self) -> bool:
        """Whether it is a formatter that succeeds whatever it finds."""
        checks = re.search(r" (--check|--diff|--list-different|--exit-non|-[cl]\b)", self.line)
        return self.name in _FORMATTERS and not checks

    @property
    def language(self) -> str:
        """One of python, node, go and cargo, or empty if the name does not tell."""
        if self.name in NODE_TOOLS or re.match(r"(node|tsx|npm|pnpm|yarn|bun)\b", self.name):
            return "node"
        by_python = re.search(r"\b(python[\d.]*|uv|poetry|pdm|coverage)\b", " ".join(self.launcher))
        if self.name in PYTHON_TOOLS or self.name.startswith(("ruff", "django")) or by_python:
            return "python"
        return next((name for name in ("go", "cargo") if self.name.startswith(name)), "")

    def paths(self, root: ProjectFolder) -> set[str]:
        """Return the files and folders of the repository that the arguments name."""
        given = (joined(self.folder, word) for word in self.words[1:] if word[:1] != "-")
        return {
            p for p in given if p != self.folder and ("*" in p or root.has(p) or root.at(p).files)
        }

    def covers(self, other: "Program", root: ProjectFolder) -> bool:
        """Return whether this is the same tool as `other`, run on at least the same files."""
        if self.name != other.name or not is_inside(other.folder, self.folder):
            return False
        paths, other_paths = self.paths(root), other.paths(root)
        if self.name == "tsc" or self.kind == "other":
            return (self.folder, paths) == (other.folder, other_paths)
        if self.folder != other.folder and self.language != "python":
            return False
        if paths and not other_paths:
            # With no paths a linter reads everything, while a test runner has its usual folders.
            return self.kind == "test"
        return not paths or all(any(is_inside(p, m) for m in paths) for p in other_paths)


def launcher_length(words: list[str]) -> int:
    """Return how many words precede the program: variables, `uv run --frozen`, `python -m`."""
    at = 0
    while at < len(words):
        rest = " ".join([_program_name(words[at]), *words[at + 1 : at + 3], ""])
        if ASSIGNMENT.fullmatch(words[at]):
            at += 1
        elif found := _LAUNCHERS.match(rest) or re.match(r"python (?!-c |-V|--version)", rest):
            at += len(found[0].split())
            while at < len(words) and words[at].startswith("-"):
                short = words[at] == "-p" and not rest.startswith("coverage")
                at += 2 if words[at] in _TAKES_A_VALUE or short else 1
        else:
            break
    return min(at, len(words))


def program(folder: str, words: list[str]) -> Program:
    """Split a command's words into the launcher and the program."""
    at = launcher_length(words)
    own = [_program_name(words[at]), *words[at + 1 :]] if words[at:] else []
    return Program(folder, tuple(own), tuple(words[:at]))


def _program_name(word: str) -> str:
    """Reduce `.venv/bin/python3.12` and `$PYTHON` to `python`, and `ruff@0.9` to `ruff`."""
    name = re.split(r"(?<=.)@|==", word.rpartition("/")[2])[0]
    if variable := re.fullmatch(r"\$[{(]?(\w+)[})]?", name):
        name = variable[1].lower()
    name = re.sub(r"^\$\{\w+\}|(?<=^python)[\d.]+$|(?<=^pip)[\d.]+$", "", name)
    aliases = {"py.test": "pytest", "mypy.stubtest": "stubtest", "prek": "pre-commit"}
    return (aliases | {"pre_commit": "pre-commit", "_mocha": "mocha"}).get(name, name)


def kind_by_name(name: str) -> str | None:
    """Return the kind of step that the name of a script or a target suggests, or None."""
    return next((kind for pattern, kind in _BY_NAME if re.search(pattern, name)), None)
