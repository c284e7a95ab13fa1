"""The built-in agent's tools. Their names and docstrings are what the model reads."""

from collections.abc import Callable
from contextlib import suppress

from coordinator.domain.documents import decode
from coordinator.runners.model.workspace import AgentFiles, Refusal

Tool = Callable[..., str]

_PAGE = 24_000


def page_of(text: str, page: int) -> str:
    pages = max(1, -(-len(text) // _PAGE))
    more = f"\n[Page {page} of {pages}. Ask for the next page to read on.]" if page < pages else ""
    return (text[max(0, page - 1) * _PAGE :][:_PAGE] or "[Nothing.]") + more


def numbered(lines: list[str]) -> str:
    return "\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1))


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")


class Tools:
    """The tools with which the built-in agent reads and changes a workspace."""

    def __init__(self, workspace: AgentFiles) -> None:
        self._workspace = workspace

    @property
    def reading(self) -> list[Tool]:
        return [self.list_files, self.read_file, self.search]

    @property
    def all(self) -> list[Tool]:
        return [*self.reading, self.edit_file, self.write_file, self.shell]

    def _lines(self, path: str) -> list[str]:
        data = self._workspace.read(path)
        if b"\0" in data[:8000] and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Refusal(f"{path} is not text.")
        return decode(data).removesuffix("\n").split("\n")

    def list_files(self, prefix: str = "", page: int = 1) -> str:
        """List the files whose paths start with `prefix`."""
        return page_of("\n".join(self._under(prefix)), page)

    def _under(self, prefix: str) -> list[str]:
        prefix = "" if prefix == "." else prefix.removeprefix("./")
        return [path for path in self._workspace.files() if path.startswith(prefix)]

    def read_file(self, path: str, page: int = 1) -> str:
        """Read a file, with line numbers."""
        return page_of(numbered(self._lines(path)), page)

    def search(self, text: str, prefix: str = "", page: int = 1) -> str:
        """Find the lines that contain `text` exactly, in paths that start with `prefix`."""
        found = []
        for path in self._under(prefix):
            with suppress(Refusal):
                lines = enumerate(self._lines(path), 1)
                found += [f"{path}:{n}:{line[:300]}" for n, line in lines if text in line]
        return page_of("\n".join(found), page)

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace `old`, which must occur exactly once in the file, with `new`."""
        data, before, after = self._workspace.read(path), _bytes(old), _bytes(new)
        if b"\r\n" in data and b"\r" not in before + after:
            before, after = (text.replace(b"\n", b"\r\n") for text in (before, after))
        if (count := data.count(before) if before else 0) != 1:
            raise Refusal(f"`old` occurs {count} times in {path}. Quote one place, exactly.")
        self._workspace.write(path, data.replace(before, after))
        return f"Edited {path}."

    def write_file(self, path: str, content: str) -> str:
        """Create a file, or replace all that it holds."""
        self._workspace.write(path, _bytes(content))
        return f"Wrote {path}."

    def shell(self, command: str) -> str:
        """Run a shell command in the workspace's root. Nothing that it starts outlives it."""
        finished = self._workspace.run(command)
        output, half = finished.output, _PAGE // 2
        if len(output) > _PAGE:
            output = (
                f"{output[:half]}\n[{len(output) - _PAGE} characters left out]\n{output[-half:]}"
            )
        ending = (
            "Out of time." if finished.exit_code is None else f"Exit code {finished.exit_code}."
        )
        return f"{output.rstrip()}\n[{ending}]".lstrip()
