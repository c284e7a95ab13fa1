"""The built-in scorers. Naming a tool that the agent never had is an error, to catch renames."""

import re
from fnmatch import fnmatchcase

from coordinator.domain.documents import shorten
from coordinator.domain.transcript import ToolCall
from coordinator.evals.suite import Scorer, Transcript

__all__ = [
    "file_matches",
    "files_unchanged",
    "final_text",
    "first_tool_call",
    "no_tool_call",
    "tool_call",
]


def _call_matches(call: ToolCall, tools: tuple[str, ...], arguments: dict[str, str]) -> bool:
    return call.name in tools and all(
        re.search(pattern, str(call.arguments.get(name, ""))) for name, pattern in arguments.items()
    )


def _matching(run: Transcript, tools: tuple[str, ...], arguments: dict[str, str]) -> list[ToolCall]:
    if not tools or not set(tools) <= set(run.tools):
        raise LookupError(f"a scorer names {tools}, but the tools are {', '.join(run.tools)}")
    return [call for call in run.calls if _call_matches(call, tools, arguments)]


def _describe(tools: tuple[str, ...], arguments: dict[str, str]) -> str:
    return " or ".join(tools) + (f" with {arguments}" if arguments else "")


def first_tool_call(*tools: str, **arguments: str) -> Scorer:
    """Require the first call to be to one of `tools`, with arguments that match the patterns."""

    def score(run: Transcript) -> str | None:
        if _matching(run, tools, arguments)[:1] == run.calls[:1] != []:
            return None
        first = shorten(str(run.calls[0]), 200) if run.calls else "none"
        return f"The first tool call should be {_describe(tools, arguments)}, and was {first}"

    return score


def tool_call(*tools: str, **arguments: str) -> Scorer:
    """Require some call to one of `tools`, with arguments that match the patterns."""

    def score(run: Transcript) -> str | None:
        found = _matching(run, tools, arguments)
        return None if found else f"It never called {_describe(tools, arguments)}."

    return score


def no_tool_call(*tools: str, **arguments: str) -> Scorer:
    """Forbid any call to one of `tools` with arguments that match the patterns."""

    def score(run: Transcript) -> str | None:
        found = _matching(run, tools, arguments)
        return f"It should not have called {shorten(str(found[0]), 200)}" if found else None

    return score


def final_text(pattern: str) -> Scorer:
    """Require the final answer to match `pattern`."""

    def score(run: Transcript) -> str | None:
        if re.search(pattern, run.text, re.MULTILINE):
            return None
        return f"The final text does not match {pattern!r}: {shorten(run.text, 200)}"

    return score


def file_matches(path: str, pattern: str) -> Scorer:
    """Require the file to exist afterwards and to match `pattern`."""

    def score(run: Transcript) -> str | None:
        if path not in run.files:
            return f"{path} does not exist afterwards."
        found = re.search(pattern, run.files[path], re.MULTILINE)
        return None if found else f"{path} does not match {pattern!r} afterwards."

    return score


def files_unchanged(glob: str) -> Scorer:
    """Require the existing files that match `glob` to be unchanged. New files are allowed."""

    def score(run: Transcript) -> str | None:
        watched = [path for path in run.files_before if fnmatchcase(path, glob)]
        if not watched:
            raise LookupError(f"a scorer watches {glob}, which matches none of the case's files")
        changed = [path for path in watched if run.files.get(path) != run.files_before[path]]
        return f"It changed {', '.join(changed)}." if changed else None

    return score
