"""What kind of file a path is."""

import re
from collections.abc import Callable, Iterable

from pathspec import GitIgnoreSpec

CODE = {
    *("ail", "bash", "c", "cc", "cjs", "clj", "cpp", "cs", "cts", "cxx", "dart", "el", "elm"),
    *("erl", "ex", "exs", "fs", "gd", "go", "groovy", "h", "hpp", "hs", "java", "jl", "js", "jsx"),
    *("kt", "kts", "lua", "m", "mjs", "ml", "mm", "mts", "nim", "php", "pl", "pm", "ps1", "py"),
    *("pyi", "r", "rb", "rs", "scala", "sh", "sol", "svelte", "swift", "t", "tf", "ts", "tsx"),
    *("vue", "zig", "zsh"),
}
PROSE = {"adoc", "markdown", "md", "mdx", "rst"}
DATA = {
    *("cfg", "css", "csv", "html", "ini", "json", "lock", "mk", "proto", "sql", "toml", "tsv"),
    *("txt", "xml", "yaml", "yml"),
}

_LANGUAGES = {
    "py": "python",
    "go": "go",
    "rs": "rust",
    **dict.fromkeys(("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"), "javascript"),
}
_TEST = re.compile(
    r"(^|/)(tests?|spec|__tests__|__mocks__|test[_-]?(data|utils?|helpers?)|goldens?|expected)/"
    r"|(^|/)(__)?(fixtures|snapshots)(__)?/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$"
    r"|([_.-](tests?|spec|golden|expected)|[a-z](Tests?|Spec))\.\w+$|\.(golden|snap|expected)$"
)
_HOLDS_TESTS = re.compile(
    r"(^|/)(tests?(_[^/]*)?|[^/]+_test)\.py$|_test\.go$|\.rs$"
    r"|([._-](test|spec)|(^|/)test(-[^/]*)?|(^|/)(test|__tests__)/[^/]+)\.[cm]?[jt]sx?$"
)
_GENERATED_PATH = re.compile(
    r"(^|/)(vendor|node_modules|third_party|dist|generated|testdata|fixtures|__snapshots__)/"
    r"|(\.min|\.pb|_pb2|_pb2_grpc|[._]gen|[._]generated)\.\w+$"
)
_GENERATED_HEADER = re.compile(
    rb"generated.{0,200}do not (edit|modify)|do not edit.{0,200}generated"
    rb"|@generated|auto-?generated",
    re.IGNORECASE | re.DOTALL,
)


def extension(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name else ""


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def language(path: str) -> str | None:
    """One of the languages that have a parser here. TypeScript counts as JavaScript."""
    return _LANGUAGES.get(extension(path))


def holds_tests(path: str) -> bool:
    """Whether a runner would look for tests in it. In Rust any file may have them."""
    return bool(_HOLDS_TESTS.search(path)) and not _GENERATED_PATH.search(path)


def is_code(path: str) -> bool:
    """Source that people maintain, as far as its name tells."""
    return extension(path) in CODE and not _GENERATED_PATH.search(path)


def is_generated(content: bytes) -> bool:
    return b"\0" in content[:8000] or bool(_GENERATED_HEADER.search(content[:600]))


def _is_pattern(glob: str) -> bool:
    """As for git, one that is malformed matches nothing."""
    try:
        GitIgnoreSpec.from_lines([glob])
    except (ValueError, re.error):
        return False
    return True


def matcher(globs: Iterable[str]) -> Callable[[str], bool]:
    """Matches as `.gitignore` does, but in any letter case."""
    spec = GitIgnoreSpec.from_lines(glob.lower() for glob in globs if _is_pattern(glob))
    return lambda path: spec.match_file(path.lower())
