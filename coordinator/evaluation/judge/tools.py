"""The judge's tools. They read the judged commit from git, so they can change and reach nothing."""

from coordinator.domain.documents import decode
from coordinator.evaluation.subject import Subject
from coordinator.repo.repository import GitError
from coordinator.runners.model.tools import Tool, numbered, page_of


class JudgeTools:
    """The functions that a model may call. It is shown their docstrings."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._repo = subject.repo

    @property
    def functions(self) -> list[Tool]:
        return [self.list_files, self.read_file, self.read_diff, self.search]

    def lines(self, path: str) -> list[str] | None:
        entry = self._repo.files(self.subject.commit).get(path)
        if entry is None or not entry.is_file:
            return None
        return decode(self._repo.blobs([entry.blob])[entry.blob]).removesuffix("\n").split("\n")

    def list_files(self, prefix: str = "", page: int = 1) -> str:
        """List the files of the judged commit whose paths start with `prefix`."""
        return page_of(
            "\n".join(p for p in self._repo.files(self.subject.commit) if p.startswith(prefix)),
            page,
        )

    def read_file(self, path: str, page: int = 1) -> str:
        """Read a file of the judged commit, with line numbers."""
        lines = self.lines(path)
        if lines is None:
            return "[No such file.]"
        return page_of(numbered(lines), page)

    def read_diff(self, path: str = "", page: int = 1) -> str:
        """Read what the work changed in one file or folder, or in all if `path` is empty."""
        subject = self.subject
        only = [path] if path and "\0" not in path else []
        try:
            return page_of(self._repo.diff(subject.fork, subject.commit, *only).strip(), page)
        except GitError:
            return "[No such path.]"

    def search(self, text: str, page: int = 1) -> str:
        """Find the lines of the judged commit that contain `text` exactly."""
        commit = self.subject.commit
        found = self._repo.attempt(
            "grep", "-nIF", "--no-color", "-e", text.replace("\0", ""), commit, "--"
        )
        return page_of(
            "\n".join(line.removeprefix(f"{commit}:")[:300] for line in found.text.split("\n")),
            page,
        )
