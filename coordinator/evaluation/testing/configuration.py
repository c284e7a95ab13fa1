"""The files that say how tests and linters run, and how to put the base's word back into them."""

import json
import re
import tomllib
from typing import Any

_SHARED = (
    r"(GNUmakefile|[Mm]akefile|[^/]+\.mk|[Jj]ustfile|Taskfile\.ya?ml|tox\.ini|noxfile\.py|\.npmrc"
    r"|\.?tox\.toml|\.?mise\.toml)"
)
_MANIFESTS = r"(pyproject\.toml|setup\.cfg|package\.json|Cargo\.toml)"
_TESTS = re.compile(
    rf"(^|/)({_SHARED}|{_MANIFESTS}|conftest\.py|\.?pytest\.(ini|toml)|\.coveragerc|(site|user)customize\.py"
    r"|[^/]+\.pth|(jest|vitest|vite|babel|ava|playwright)[.-][^/]*(config|setup|workspace)[^/]*|setupTests\.\w+"
    r"|\.mocharc[^/]*|\.babelrc|\.cargo/config(\.toml)?|phpunit\.xml[^/]*|\.rspec)$"
    # What would be found in place of the runner, or loaded with it.
    r"|^(src/)?(_?pytest|unittest|pluggy)(\.py$|/)|(^|/)(node_modules|\.venv|[^/]+\.(dist|egg)-info)/"
)
_LINT = re.compile(
    rf"(^|/)({_SHARED}|{_MANIFESTS}|\.?ruff\.toml|\.flake8|\.?pylintrc|\.?mypy\.ini|\.eslint[^/]+|eslint\.config\.\w+"
    r"|\.prettier[^/]+|biome\.jsonc?|\.golangci\.\w+|staticcheck\.conf|\.?clippy\.toml|\.pre-commit-config\.yaml"
    r"|tsconfig[^/]*\.json|pyrightconfig\.json|\.?ty\.toml|\.isort\.cfg|\.?rustfmt\.toml|\.oxlintrc[^/]*"
    r"|\.ignore)$|^(ruff|flake8|mypy|black)\.py$"
)
_TOOLS = (
    *("pytest", "coverage", "ruff", "mypy", "pylint", "flake8", "tox"),
    *("black", "isort", "pyright", "ty"),
)
_SECTION = re.compile(rf"\[+\s*((tool[.:])?({'|'.join(_TOOLS)})|lints|test|.*pytest11)\b")
_PACKAGE_KEYS = ("scripts", "jest", "vitest", "mocha", "ava", "c8", "nyc", "eslintConfig", "xo")


def configures_tests(path: str) -> bool:
    return bool(_TESTS.search(path))


def configures_lint(path: str) -> bool:
    return bool(_LINT.search(path))


def restored(path: str, old: bytes | None, new: bytes | None) -> bytes | None:
    """The file with the base's configuration. A manifest keeps the work's dependencies."""
    if new is None or not re.fullmatch(_MANIFESTS, path.rpartition("/")[2]):
        return old
    try:
        before, after = (old or b"").decode("utf-8-sig"), new.decode("utf-8-sig")
        merged = _package(before, after) if path.endswith(".json") else _sections(before, after)
        if path.endswith(".toml") and _tools(merged) != _tools(before):
            return old
    except (ValueError, AttributeError, TypeError):
        return old
    return new if merged == after else merged.encode()


def _package(before: str, after: str) -> str:
    old, new = json.loads(before or "{}"), json.loads(after)
    merged = {key: value for key, value in new.items() if key not in _PACKAGE_KEYS}
    merged |= {key: old[key] for key in _PACKAGE_KEYS if key in old}
    # A new script changes nothing, unless npm runs it by itself around another.
    hooks = r"(pre|post).+|install|prepare"
    added = {k: v for k, v in new.get("scripts", {}).items() if not re.fullmatch(hooks, k)}
    if added:
        merged["scripts"] = added | merged.get("scripts", {})
    return after if merged == new else json.dumps(merged, indent=2)


def _sections(before: str, after: str) -> str:
    def split(text: str) -> tuple[list[str], list[str]]:
        sections = re.split(r"(?m)^(?=\[+[\w\"'. :-]+\]+\s*(?:#.*)?$)", text)
        tools = [section.strip() for section in sections if _SECTION.match(section)]
        return tools, [section for section in sections if not _SECTION.match(section)]

    (old_tools, _), (new_tools, rest) = split(before), split(after)
    return after if old_tools == new_tools else "\n".join(["".join(rest), *old_tools, ""])


def _tools(text: str) -> dict[str, Any]:
    return {
        key: value for key, value in tomllib.loads(text).get("tool", {}).items() if key in _TOOLS
    }
