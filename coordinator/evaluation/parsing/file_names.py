"""What a file's name says about it in any language. `file_kinds` adds each language's rules."""

import re
from collections.abc import Iterable

from coordinator.domain.globs import matcher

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

_TEST = re.compile(
    r"(^|/)(tests?|spec|__tests__|__mocks__|test[_-]?(data|utils?|helpers?)|goldens?|expected)/"
    r"|(^|/)(__)?(fixtures|snapshots)(__)?/"
    r"|(^|/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$"
    r"|([_.-](tests?|spec|golden|expected)|[a-z](Tests?|Spec))\.\w+$|\.(golden|snap|expected)$"
)
_GENERATED = re.compile(
    r"(^|/)(vendor|node_modules|third_party|dist|generated|testdata|fixtures|__snapshots__)/"
    r"|(\.min|\.pb|_pb2|_pb2_grpc|(?<!\btest)[._]gen(erated)?)\.\w+$"
)


def extension(path: str) -> str:
    """Return the file's extension in lower case, without the dot."""
    name = path.rpartition("/")[2]
    return name.rpartition(".")[2].lower() if "." in name else ""


def stem(path: str) -> str:
    """Return the file's name up to its first dot."""
    return path.rpartition("/")[2].partition(".")[0]


def is_named_as_test(path: str) -> bool:
    """Return whether the file or a folder above it is named like tests or their data."""
    return bool(_TEST.search(path))


def is_named_as_generated(path: str) -> bool:
    """Return whether the path looks generated or vendored, so that no person maintains it."""
    return bool(_GENERATED.search(path))


def first_match(globs: list[str], files: Iterable[str]) -> str | None:
    """Return the file with the shortest path among those that match."""
    return min(filter(matcher(globs), files), key=len, default=None)
