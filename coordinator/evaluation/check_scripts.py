"""The files of the repository that a command runs, and which of them decide its verdict."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from coordinator.domain.documents import MAX_BYTES
from coordinator.evaluation import kinds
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
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_NAMED_AS_A_CHECK = re.compile(
    r"(?i)(^|[/_.-])(tests?|check\w*|accept\w*|verif\w+|validat\w+|assert\w*|smoke|e2e|ci|lint"
    r"|grade\w*|qa|gate)([/_.-]|$)"
)
# Stand-ins for what a command's folder or a script's own folder is called in shell.
_FOLDER_VARIABLE = re.compile(r"^(\$\{?\w+\}?|\$\(.*\))/")


@dataclass(frozen=True)
class _Call:
    """One simple command: its words from the program on, and the folder that it runs in."""

    folder: str
    words: list[str]
    # Something reads its output, so its exit code is not the whole verdict.
    piped: bool


class CheckScripts:
    """Reads one commit. A program that is given input, or whose output is read, is under test."""

    def __init__(self, repo: Repository, commit: str) -> None:
        self._repo = repo
        self._commit = commit
        self._files = repo.files(commit)

    def of(self, command: str, folder: str = "") -> set[str]:
        """The scripts, Makefiles and manifests through which `command` reaches its verdict."""
        found: set[str] = set()
        self._follow(command, folder, folder, found, top=True)
        return found

    def named_by(self, command: str) -> set[str]:
        """Every file that `command` names, itself or by its folder."""
        places = {
            posixpath.normpath(posixpath.join(call.folder, word.partition("::")[0]))
            for call in _calls(command, "")
            for word in call.words
        }
        return {p for p in self._files if p in places or places & set(_folders_above(p))}

    def _follow(self, text: str, folder: str, home: str, found: set[str], *, top: bool) -> None:
        """`home` is the folder of the script that holds `text`."""
        for call in _calls(text, folder):
            for path, recipe in self._run_by(call, home, top=top):
                is_new = path not in found
                found.add(path)
                if is_new or (top and recipe):
                    inner = posixpath.dirname(path)
                    self._follow(recipe, call.folder, inner, found, top=False)

    def _run_by(self, call: _Call, home: str, *, top: bool) -> Iterator[tuple[str, str]]:
        """The files that decide the call's verdict, each with the commands that it holds."""
        program, *rest = call.words
        given = [word for word in rest if word[:1] != "-" and word != "run"]
        if program == "make":
            folder = rest[rest.index("-C") + 1] if "-C" in rest[:-1] else ""
            names = (self._find(posixpath.join(folder, name), call.folder) for name in _MAKEFILES)
            for makefile in filter(None, names):
                if (recipes := _recipes(self._text(makefile), given)) is not None:
                    yield makefile, recipes
        elif program in _PACKAGE_MANAGERS and (path := self._find("package.json", call.folder)):
            with suppress(ValueError, LookupError, TypeError):
                yield path, str(json.loads(self._text(path))["scripts"][given[0]])
        elif _INTERPRETER.fullmatch(program) and "-c" in rest[:1] and program.endswith("sh"):
            for inner in _calls(" ".join(rest[1:2]), call.folder):
                yield from self._run_by(inner, home, top=top)
        else:
            words = given if _INTERPRETER.fullmatch(program) else [program, *rest]
            path = self._script(words[0], call.folder, home, "-m" in rest[:1]) if words else None
            alone = len(words) == 1 and rest[-1:] in ([], words) and not call.piped
            sourced = program in (".", "source") and path and posixpath.dirname(path) == home != ""
            if path and (_NAMED_AS_A_CHECK.search(path) or (alone and top) or sourced):
                text = self._text(path)
                is_shell = path.endswith("sh") or re.match(r"#!.*sh\b", text)
                yield path, text if is_shell else self._imports_beside(path, text)

    def _imports_beside(self, path: str, text: str) -> str:
        """Commands that stand for the helpers which a script in a folder of its own imports."""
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
        own_folder = _NAMED_AS_A_CHECK.search(folder) or folder in ("scripts", "tools", "hack")
        return "\n".join(f". {file}" for file in beside if own_folder)

    def _script(self, word: str, folder: str, home: str, is_module: bool) -> str | None:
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


def is_expected_result(path: str) -> bool:
    """Whether the file is test data, such as an output that a check compares with."""
    return kinds.is_test(path) and not kinds.is_code(path)


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _recipes(makefile: str, targets: list[str]) -> str | None:
    """The commands of the targets, and of what they depend on. None if there is no such target."""
    rules = re.findall(r"(?m)^([^\s:=#][^:=\n]*)::?(?!=)(.*)\n((?:\t.*\n?)*)", makefile)
    wanted, recipes = list(targets) or [name for rule in rules for name in rule[0].split()], []
    for target in wanted:
        for names, needs, recipe in rules:
            if target in names.split():
                wanted += [name for name in needs.split() if name not in wanted]
                recipes.append(re.sub(r"(?m)^\t[@+-]*", "", recipe))
    return "\n".join(recipes) if recipes or re.search(r"(?m)^-?include ", makefile) else None


def _calls(text: str, folder: str) -> Iterator[_Call]:
    for line in text.replace("\\\n", " ").split("\n"):
        line = re.sub(r"\$\(dirname [^)]*\)", "$HERE", line)
        line = re.sub(r"\$\((MAKE|PYTHON)\)", lambda found: found[1].lower(), line)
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
