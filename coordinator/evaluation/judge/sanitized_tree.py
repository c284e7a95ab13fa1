"""The judged commit as plain files: no git, no links, and nothing that a program would load."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coordinator.evaluation.judge.opinion import Opinion
from coordinator.evaluation.subject import Subject
from coordinator.runners.instructions import is_instruction_file

DIFF = "CHANGE.diff"
SUFFIX = ".inert"
# Search tools obey these, so they could hide code from the judge.
_HIDING = {".gitignore", ".ignore", ".rgignore", ".git", DIFF.casefold()}
_LARGEST = 4 * 1024 * 1024
_BATCH = 200


def _inert(path: str) -> str:
    parts = path.split("/")
    renamed = (
        part + SUFFIX
        if is_instruction_file(part)
        or part.casefold() in _HIDING
        or part in (".", "..")
        or part.endswith(SUFFIX)
        else part
        for part in parts
    )
    return "/".join(renamed).lstrip("/")


@dataclass(frozen=True)
class SanitizedTree:
    """A folder with the commit's files, in which instruction files have other names."""

    folder: Path
    # The path in the commit, for each path here.
    paths: dict[str, str]

    @classmethod
    def create(cls, subject: Subject, folder: Path) -> "SanitizedTree":
        repo = subject.repo
        entries = [(p, e) for p, e in repo.files(subject.commit).items() if e.mode != "160000"]
        folder.mkdir(parents=True)
        for start in range(0, len(entries), _BATCH):
            batch = entries[start : start + _BATCH]
            blobs = repo.blobs(entry.blob for _, entry in batch if entry.size <= _LARGEST)
            for path, entry in batch:
                file = folder / _inert(path)
                # A name that this disk cannot hold is still in the diff.
                with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(blobs.get(entry.blob, b"[Over 4 MiB, and left out.]\n"))
        (folder / DIFF).write_text(repo.diff(subject.fork, subject.commit), encoding="utf-8")
        return cls(folder, {_inert(path): path for path, _ in entries})

    def with_true_paths(self, opinion: Opinion) -> Opinion:
        opinion = opinion.model_copy(deep=True)
        rulings = (*opinion.criteria, *opinion.requests)
        citations = [citation for ruling in rulings for citation in ruling.citations]
        for citation in citations:
            citation.file = self._true(citation.file)
        for problem in opinion.problems:
            problem.file = problem.file and self._true(problem.file)
        return opinion

    def _true(self, path: str) -> str:
        path = path.removeprefix(f"{self.folder.resolve()}/").removeprefix("./")
        return self.paths.get(path, path)
