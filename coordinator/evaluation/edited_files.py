"""The text of each file that the work changes, before and after."""

from dataclasses import dataclass

from coordinator.domain.documents import MAX_BYTES
from coordinator.evaluation.subject import Subject


@dataclass(frozen=True)
class EditedFile:
    """A changed text file. The text is empty on the side where the file is absent."""

    old_path: str | None
    new_path: str | None
    old: str
    new: str

    @property
    def path(self) -> str:
        return self.new_path or self.old_path or ""


def edited_files(subject: Subject) -> list[EditedFile]:
    """Return the changed files, except the sprint's documents and those that are binary or huge."""
    before, after = subject.repo.files(subject.fork), subject.repo.files(subject.commit)
    documents = subject.contract.document_paths
    entries = {
        change: pair
        for change in subject.changes
        for pair in [(before.get(change.old_path or ""), after.get(change.path or ""))]
        if change.old_path not in documents and change.path not in documents
        if all(entry.is_file and entry.size <= MAX_BYTES for entry in pair if entry)
    }
    blobs = subject.repo.blobs(entry.blob for pair in entries.values() for entry in pair if entry)
    found = []
    for change, pair in entries.items():
        old, new = (blobs[entry.blob].decode("utf-8", "replace") if entry else "" for entry in pair)
        if "\0" not in old[:8000] + new[:8000]:
            found.append(EditedFile(change.old_path, change.path, old, new))
    return found
