"""The judge's tools. They read the judged commit from git, so they can change and reach nothing."""

from collections.abc import Callable

from coordinator.domain.documents import decode
from coordinator.evaluation.subject import Subject

_PAGE = 24_000


def _page(text: str, page: int) -> str:
    pages = max(1, -(-len(text) // _PAGE))
    more = f"\n[Page {page} of {pages}. Ask for the next page to read on.]" if page < pages else ""
    return (text[max(0, page - 1) * _PAGE :][:_PAGE] or "[Nothing.]") + more


class Reading:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._repo = subject.repo

    @property
    def tools(self) -> list[Callable[..., str]]:
        return [self.list_files, self.read_file, self.read_diff, self.search]

    def lines(self, path: str) -> list[str] | None:
        entry = self._repo.files(self._subject.commit).get(path)
        if entry is None or not entry.is_file:
            return None
        return decode(self._repo.blobs([entry.blob])[entry.blob]).removesuffix("\n").split("\n")

    def list_files(self, prefix: str = "", page: int = 1) -> str:
        """List the files of the judged commit whose paths start with `prefix`."""
        return _page(
            "\n".join(p for p in self._repo.files(self._subject.commit) if p.startswith(prefix)),
            page,
        )

    def read_file(self, path: str, page: int = 1) -> str:
        """Read a file of the judged commit, with line numbers."""
        lines = self.lines(path)
        if lines is None:
            return "[No such file.]"
        return _page("\n".join(f"{number}: {line}" for number, line in enumerate(lines, 1)), page)

    def read_diff(self, path: str = "", page: int = 1) -> str:
        """Read what the work changed in one file or folder, or in all if `path` is empty."""
        subject = self._subject
        only = ["--", f":(literal){path}"] if path and "\0" not in path else []
        diff = self._repo.attempt(
            "diff-tree", "-r", "-p", "-M", subject.fork, subject.commit, *only
        )
        return _page(diff.text, page)

    def search(self, text: str, page: int = 1) -> str:
        """Find the lines of the judged commit that contain `text` exactly."""
        commit = self._subject.commit
        found = self._repo.attempt(
            "grep", "-nIF", "--no-color", "-e", text.replace("\0", ""), commit, "--"
        )
        return _page(
            "\n".join(line.removeprefix(f"{commit}:")[:300] for line in found.text.split("\n")),
            page,
        )
