"""The usual scorers. A tool that the agent never had is an error, so a rename cannot go unseen."""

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


def _is_one(call: ToolCall, tools: tuple[str, ...], arguments: dict[str, str]) -> bool:
    return call.name in tools and all(
        re.search(pattern, str(call.arguments.get(name, ""))) for name, pattern in arguments.items()
    )


def _matching(run: Transcript, tools: tuple[str, ...], arguments: dict[str, str]) -> list[ToolCall]:
    if not tools or not set(tools) <= set(run.tools):
        raise LookupError(f"a scorer names {tools}, but the tools are {', '.join(run.tools)}")
    return [call for call in run.calls if _is_one(call, tools, arguments)]


def _wanted(tools: tuple[str, ...], arguments: dict[str, str]) -> str:
    return " or ".join(tools) + (f" with {arguments}" if arguments else "")


def first_tool_call(*tools: str, **arguments: str) -> Scorer:
    """The first call is to one of `tools`, and each named argument has its pattern in it."""

    def score(run: Transcript) -> str | None:
        if _matching(run, tools, arguments)[:1] == run.calls[:1] != []:
            return None
        first = shorten(str(run.calls[0]), 200) if run.calls else "none"
        return f"The first tool call should be {_wanted(tools, arguments)}, and was {first}"

    return score


def tool_call(*tools: str, **arguments: str) -> Scorer:
    def score(run: Transcript) -> str | None:
        found = _matching(run, tools, arguments)
        return None if found else f"It never called {_wanted(tools, arguments)}."

    return score


def no_tool_call(*tools: str, **arguments: str) -> Scorer:
    def score(run: Transcript) -> str | None:
        found = _matching(run, tools, arguments)
        return f"It should not have called {shorten(str(found[0]), 200)}" if found else None

    return score


def final_text(pattern: str) -> Scorer:
    def score(run: Transcript) -> str | None:
        if re.search(pattern, run.text, re.MULTILINE):
            return None
        return f"The final text does not match {pattern!r}: {shorten(run.text, 200)}"

    return score


def file_matches(path: str, pattern: str) -> Scorer:
    def score(run: Transcript) -> str | None:
        if path not in run.files:
            return f"{path} does not exist afterwards."
        found = re.search(pattern, run.files[path], re.MULTILINE)
        return None if found else f"{path} does not match {pattern!r} afterwards."

    return score


def files_unchanged(glob: str) -> Scorer:
    """Of the files that were there. New ones are free."""

    def score(run: Transcript) -> str | None:
        watched = [path for path in run.files_before if fnmatchcase(path, glob)]
        if not watched:
            raise LookupError(f"a scorer watches {glob}, which matches none of the case's files")
        changed = [path for path in watched if run.files.get(path) != run.files_before[path]]
        return f"It changed {', '.join(changed)}." if changed else None

    return score
