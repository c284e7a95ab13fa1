"""The files of the repository that a command runs, and which of them decide its verdict."""

import fnmatch
import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from coordinator.domain.documents import MAX_BYTES
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.makefile import make_goals, make_recipe, make_targets
from coordinator.repo.junk import folders_of
from coordinator.repo.repository import Repository

_INTERPRETER = re.compile(
    r"(.*/)?((ba|z|da|k)?sh|python[\d.]*|pypy3?|node|tsx|ts-node|deno|bun|ruby|perl|php|lua"
    r"|Rscript|bats|source|\.|go)"
)
# Words that stand before the program that a command runs, with their own options and numbers.
_PREFIX = re.compile(
    r"\w+=.*|-.*|\d+\w?|[@!{]|env|exec|time|timeout|nice|command|xargs|if|then|else|do|while|npx"
    r"|uv|poetry|pdm|pipenv|hatch|run"
)
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_MAKEFILE_OPTIONS = ("-f", "--file", "--makefile")
# An interpreter's options that take the next word, such as `-euo pipefail` and `-W error`.
_TAKES_A_WORD = re.compile(r"-[a-z]*o|-[WXr]|--(require|import|loader)")
_NAMED_AS_A_CHECK = re.compile(
    r"(?i)(^|[/_.-])(tests?|checks?|accept\w*|verify|assert\w*|smoke|e2e|ci|lint|grade\w*|qa|gate)"
    r"([/_.-]|$)"
)
_SCRIPT_FOLDER = re.compile(r"(^|/)(scripts?|tools|hack)/[^/]+$")
_DISCARDED_OUTPUT = re.compile(r"(?<!\S)[\d&]?>>?\s*(/dev/null|&\d)|(?<=\S)>\s*/dev/null")
# Stand-ins for what a command's folder or a script's own folder is called in shell.
_FOLDER_VARIABLE = re.compile(r"^(\$\{?\w+\}?|\$\(.*\))/")


@dataclass(frozen=True)
class _Call:
    """One simple command: its words from the program on, and the folder that it runs in."""

    folder: str
    words: list[str]
    # Something reads its output, so its exit code is not the whole verdict.
    piped: bool


@dataclass(frozen=True)
class _Step:
    """A file that decides a verdict, the commands that it runs for that, and their folder."""

    path: str
    commands: str
    folder: str


class CheckScripts:
    """Follows commands through the scripts of one commit.

    A program that is given input, or whose output is read, is under test and is no such script.
    """

    def __init__(self, repo: Repository, commit: str, *, with_helpers: bool = False) -> None:
        """`with_helpers` also counts a script of any name that a recipe runs with no arguments."""
        self._repo = repo
        self._commit = commit
        self._files = repo.files(commit)
        self._with_helpers = with_helpers

    def of(self, command: str, folder: str = "") -> set[str]:
        """Return the scripts, Makefiles and manifests that decide the verdict of `command`."""
        found: set[tuple[str, str]] = set()
        self._follow(command, folder, folder, found, top=True)
        return {path for path, _ in found}

    def named_by(self, command: str) -> set[str]:
        """Return every file that `command` names, itself or by its folder."""
        places = {
            posixpath.normpath(posixpath.join(call.folder, word.partition("::")[0]))
            for call in _calls(command, "")
            for word in call.words
        }
        folders = {f"{place}/" for place in places}
        return {p for p in self._files if p in places or folders.intersection(folders_of(p))}

    def _follow(
        self, text: str, folder: str, home: str, found: set[tuple[str, str]], *, top: bool
    ) -> None:
        """Add the scripts that `text` runs to `found`. `home` is the folder of its own script."""
        steps = [step for call in _calls(text, folder) for step in self._run_by(call, home, top)]
        # Shell has more ways to start a script than are read here.
        for word in re.findall(r"[\w./-]+\.(?:ba)?sh\b", text):
            path = self._script(word, folder, home, is_module=False)
            if path and _NAMED_AS_A_CHECK.search(path) and not _is_only_read(word, text):
                steps.append(_Step(path, self._text(path), folder))
        for step in steps:
            if (step.path, step.commands) not in found:
                found.add((step.path, step.commands))
                inner = posixpath.dirname(step.path)
                self._follow(step.commands, step.folder, inner, found, top=False)

    def _run_by(self, call: _Call, home: str, top: bool) -> Iterator[_Step]:
        program, *rest = call.words
        yield from self._build_files(call)
        if program == "make":
            yield from self._make(call)
        elif program in _PACKAGE_MANAGERS and (steps := list(self._package_script(call))):
            yield from steps
        elif program.endswith("sh") and rest[1:] and re.fullmatch(r"-\w*c", rest[0]):
            for inner in _calls(rest[1], call.folder):
                yield from self._run_by(inner, home, top)
        else:
            yield from self._program(call, home, top)

    def _build_files(self, call: _Call) -> Iterator[_Step]:
        """Yield the files that a build tool such as Maven runs as its script."""
        program = posixpath.basename(call.words[0])
        for kind in (kind for language in LANGUAGES for kind in language.build_files):
            if kind.run_by and re.fullmatch(kind.run_by, program):
                yield from (
                    _Step(path, "", call.folder) for path in filter(kind.matches, self._files)
                )

    def _make(self, call: _Call) -> Iterator[_Step]:
        inner, words = _option(call.words[1:], _FOLDER_OPTIONS)
        chosen, words = _option(words, _MAKEFILE_OPTIONS)
        folder = posixpath.join(call.folder, inner)
        paths = [
            p for name in ([chosen] if chosen else _MAKEFILES) if (p := self._find(name, folder))
        ]
        for path in paths:
            for line in re.findall(r"(?m)^-?include\s+(.+)", self._text(path)):
                globs = (posixpath.normpath(posixpath.join(folder, name)) for name in line.split())
                paths += [
                    p for g in globs for p in fnmatch.filter(self._files, g) if p not in paths
                ]
        text = "\n".join(map(self._text, paths))
        goals = make_targets(text).intersection(make_goals(text, words))
        lines = [line for goal in sorted(goals) for line in make_recipe(text, goal)]
        # A target that it depends on is in the same Makefile.
        again = f"make -f {shlex.quote(chosen)} " if chosen else "make "
        commands = "\n".join(re.sub(r"^make ", lambda _: again, line) for line in lines)
        yield from (_Step(path, commands, folder) for path in paths if goals)

    def _package_script(self, call: _Call) -> Iterator[_Step]:
        inner, words = _option(call.words[1:], _FOLDER_OPTIONS)
        folder = posixpath.join(call.folder, inner)
        names = [word for word in words if word[:1] != "-" and word not in ("run", "run-script")]
        if names and (path := self._find("package.json", folder)):
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                scripts = json.loads(self._text(path))["scripts"]
                around = (scripts.get(f"{when}{names[0]}", "") for when in ("pre", "post"))
                yield _Step(path, "\n".join([scripts[names[0]], *around]), folder)

    def _program(self, call: _Call, home: str, top: bool) -> Iterator[_Step]:
        program, *words = call.words
        is_module = False
        if _INTERPRETER.fullmatch(program):
            while words and (words[0][:1] == "-" or words[0] == "run"):
                is_module |= words[0] == "-m"
                words = words[2:] if _TAKES_A_WORD.fullmatch(words[0]) else words[1:]
        else:
            words = call.words
        path = self._script(words[0], call.folder, home, is_module=is_module) if words else None
        if path is None:
            return
        text = self._text(path)
        is_shell = path.endswith("sh") or bool(re.match(r"#!.*sh\b", text))
        # A package that is run is the product itself.
        alone = len(words) == 1 and not call.piped and not path.endswith("/__main__.py")
        helper = self._with_helpers and (is_shell or _SCRIPT_FOLDER.search(path))
        sourced = program in (".", "source") and posixpath.dirname(path) == home != ""
        if _NAMED_AS_A_CHECK.search(path) or (alone and (top or helper)) or sourced:
            yield _Step(path, text if is_shell else self._imports_beside(path, text), call.folder)

    def _imports_beside(self, path: str, text: str) -> str:
        """Return a command for each helper that a script in a folder of its own imports."""
        folder = posixpath.dirname(path)
        names = re.findall(r"""(?m)^\s*(?:from|import) \.?(\w+)|["']\./([\w.-]+)["']""", text)
        beside = [
            shlex.quote(file)
            for file in self._files
            if folder and posixpath.dirname(file) == folder
            if any(
                posixpath.basename(file).startswith(f"{a or b.split('.')[0]}.") for a, b in names
            )
        ]
        own_folder = _NAMED_AS_A_CHECK.search(folder) or _SCRIPT_FOLDER.search(path)
        return "\n".join(f". {file}" for file in beside if own_folder)

    def _script(self, word: str, folder: str, home: str, *, is_module: bool) -> str | None:
        if is_module:
            word = word.replace(".", "/")
            return self._find(f"{word}.py", folder) or self._find(f"{word}/__main__.py", folder)
        word = _FOLDER_VARIABLE.sub("", word)
        return self._find(word, folder) or self._find(word, home) or self._find(word, "")

    def _find(self, name: str, folder: str) -> str | None:
        path = posixpath.normpath(posixpath.join(folder, name))
        return path if path in self._files and self._files[path].mode != "160000" else None

    def _text(self, path: str) -> str:
        entry = self._files[path]
        readable = entry.is_file and entry.size <= MAX_BYTES
        return (self._repo.document(self._commit, path) or "") if readable else ""


def is_named_as_a_check(path: str) -> bool:
    return bool(_NAMED_AS_A_CHECK.search(path))


def is_expected_result(path: str) -> bool:
    """Return whether the file is test data, such as an output that a check compares with."""
    return file_kinds.is_test(path) and not file_kinds.is_code(path)


def _is_only_read(name: str, text: str) -> bool:
    """Return whether a command looks at the script's text, which is then the work under test."""
    readers = r"grep|rg|cat|diff|wc|ls|shellcheck|test -\w|\[ -\w"
    return bool(re.search(rf"(?<![\w/.-])({readers}) [^|;&\n]*{re.escape(name)}", text))


def _option(words: list[str], names: tuple[str, ...]) -> tuple[str, list[str]]:
    """Return the value of an option with one of these names, and the other words."""
    for at, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in names:
            given = value if equals else "".join(words[at + 1 : at + 2])
            return given, words[:at] + words[at + (1 if equals else 2) :]
    return "", words


def _calls(text: str, folder: str) -> Iterator[_Call]:
    for line in text.replace("\\\n", " ").split("\n"):
        line = re.sub(r"\$\(dirname [^)]*\)", "$HERE", line)
        line = _DISCARDED_OUTPUT.sub("", line)
        lexer = shlex.shlex(line, posix=True, punctuation_chars="|&;()<>")
        lexer.whitespace_split = True
        try:
            tokens = [*lexer, ";"]
        except ValueError:
            continue
        words: list[str] = []
        for token in tokens:
            if token.strip("|&;()<>") or not token:
                words += [token] if words or not _PREFIX.fullmatch(token) else []
                continue
            if words[:1] == ["cd"] and words[1:]:
                folder = posixpath.normpath(posixpath.join(folder, words[1]))
            elif words:
                yield _Call(folder, words, piped=token in ("|", ">", "<", ")"))
            words = []
