"""Splits shell scripts into statements and words, keeping the text as it was written."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from coordinator.setup.ci.command import Command

_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|\$\{\{.*?\}\}"""
_WORD = re.compile(rf"""(?:{_QUOTED}|\$\([^()]*\)|\S)+""", re.DOTALL)
_TOKEN = re.compile(
    r"(?P<heredoc><<-?\s*['\"]?(?P<end>[A-Za-z_]+)['\"]?.*?\n\s*(?P=end)\b)"
    r"|(?P<comment>(?<!\S)#[^\n]*)|(?P<space>[ \t]+)|(?P<operator>&&|\|\||[;\n|()])"
    rf"|(?:{_QUOTED}|[^\s;|()&]|&(?!&))+|.",
    re.DOTALL,
)
_OPENS, _CLOSES = {"if", "for", "while", "until", "case", "{"}, {"fi", "done", "esac", "}"}
_KEYWORDS = {"if", "then", "else", "elif", "while", "until", "do", "!", "{", *_CLOSES}
_VARIABLE = re.compile(r"'[^']*'|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?::?-([^{}$]*))?\}")
ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)


def words(text: str) -> list[str]:
    """Return the words of a command, with their quotes."""
    return _WORD.findall(text)


def unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word


def statements(script: str) -> list[str]:
    """Split a script at line ends, `;` and `&&`. A block such as `if ... fi` stays whole."""
    found, current, blocks, parentheses, at_start = [], "", 0, 0, True
    for token in _TOKEN.finditer(re.sub(r"[ \t]*\\\n\s*", " ", script)):
        text = token[0]
        if token["comment"]:
            continue
        if token["operator"]:
            parentheses = max(parentheses + (text == "(") - (text == ")"), 0)
            at_start = True
            ends = text in ("&&", ";", "\n") and not current.rstrip().endswith("|")
            if ends and not blocks and not parentheses:
                found.append(current.strip())
                current = ""
                continue
        elif not token["space"]:
            if at_start:
                blocks = max(blocks + (text in _OPENS) - (text in _CLOSES), 0)
            at_start = at_start and text in _KEYWORDS
        current += text
    return [statement for statement in (*found, current.strip()) if statement]


def simple_commands(statement: str) -> list[list[str]]:
    """Return the unquoted words of each command, including those in pipes, blocks and `$(...)`."""
    found: list[list[str]] = [[]]
    inner: list[list[str]] = []
    for token in _TOKEN.finditer(statement):
        if token["operator"]:
            found.append([])
        elif not (token["space"] or token["comment"] or token["heredoc"]):
            if found[-1] or token[0] not in _KEYWORDS:
                found[-1].append(unquoted(token[0]))
            for parts in re.findall(r"\$\(([^()]*)\)|`([^`]*)`", token[0]):
                inner += simple_commands("".join(parts))
    return [command for command in (*found, *inner) if command]


def is_block(statement: str) -> bool:
    return statement.split()[0] in _OPENS


def substituted(text: str, variables: Mapping[str, str]) -> str:
    """Replace the known variables in `text`, unless a shell would read the value as code."""

    def value(match: re.Match[str]) -> str:
        found = variables.get(match[1] or match[2] or "", match[3])
        return found if found is not None and re.fullmatch(r"[\w./:=,@+ -]*", found) else match[0]

    return _VARIABLE.sub(value, text)


def unknown_variables(text: str, known: Mapping[str, str]) -> list[str]:
    used = [match[1] or match[2] for match in _VARIABLE.finditer(text) if match[1] or match[2]]
    own = re.findall(r"\b(\w+)=|\b(?:for|read(?: -r)?) (\w+)", text)
    given = {*known, *map("".join, own), "PWD", "HOME", "PATH", "PYTHONPATH", "CI"}
    return [name for name in used if name not in given]


def joined(folder: str, path: str) -> str:
    """Return the folder that `cd path` leads to from `folder`. The root is the empty string."""
    result = posixpath.normpath(posixpath.join(folder, path))
    return "" if result == "." else result


def split(script: Command) -> Iterator[Command]:
    """Yield the script's statements, each with the folder and the variables that it runs with."""
    folder, env, local, stack = script.folder, dict(script.env), dict[str, str](), list[str]()
    for statement in statements(script.text):
        root = posixpath.relpath("/", f"/{folder}")
        places = {"GITHUB_WORKSPACE": root, "CI_PROJECT_DIR": root}
        text = substituted(statement, {**env, **local, **places})
        program, *rest = words(text) or [""]
        assigned = [ASSIGNMENT.fullmatch(w) for w in (rest if program == "export" else words(text))]
        if program in ("cd", "pushd") and rest:
            stack.append(folder)
            folder = stack[-2] if rest == ["-"] and stack[1:] else joined(folder, unquoted(rest[0]))
        elif program == "popd":
            folder = stack.pop() if stack else folder
        elif all(assigned) and not re.search(r"\$\(|`", text):
            given = {match[1]: unquoted(match[2]) for match in assigned if match}
            local.update(given)
            env.update(given if program == "export" else {})
        elif text.startswith("(") and text.endswith(")"):
            yield from split(replace(script, text=text[1:-1], folder=folder, env=dict(env)))
        else:
            yield replace(script, text=text, folder=folder, env=dict(env))
