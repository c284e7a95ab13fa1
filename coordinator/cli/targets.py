"""Reads the ID argument of a `sprint` command, which is a sprint's id or the path of a file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coordinator.config.paths import repository_root
from coordinator.domain import names
from coordinator.domain.documents import MAX_BYTES, parse_object, read_document
from coordinator.domain.errors import BadInput
from coordinator.domain.sprint_file import id_from_name, read_sprint_file

_DOCS = (".md", ".markdown", ".mdx")


@dataclass(frozen=True)
class Target:
    """The sprint that a command names, and the file that it was named by, if any."""

    sprint_id: str
    file: Path | None = None
    # The sprint file's fields. None for an id or a design doc.
    content: dict[str, Any] | None = None

    @property
    def root(self) -> Path | None:
        """The repository that the file is in."""
        return repository_root(self.file.parent) if self.file else None

    def fields(self, relative_to: Path | None) -> dict[str, str]:
        """Return the fields of a message that say where the sprint is."""
        if self.file is None:
            return {"sprint_id": self.sprint_id}
        if relative_to and not self.file.is_relative_to(relative_to):
            raise BadInput(f"The path {self.file} leaves the repository {relative_to}.")
        path = self.file.relative_to(relative_to) if relative_to else self.file
        key = "design_doc_path" if self.content is None else "sprint_json_path"
        return {"sprint_id": self.sprint_id, key: str(path)}


def names_a_file(value: str) -> bool:
    """Return whether an ID argument is a path, and not a sprint's id."""
    return "/" in value or value.lower().endswith((".json", *_DOCS)) or Path(value).is_file()


def is_design_doc(file: Path) -> bool:
    return file.suffix.lower() in _DOCS


def read_file(file: Path) -> str:
    """Return the text of a sprint file or design doc."""
    if file.is_dir() or not file.exists():
        raise BadInput(f"The file {file} does not exist. Give a sprint file, or a design doc.")
    with file.open("rb") as source:
        return read_document(source.read(MAX_BYTES + 1), str(file))


def read_target(value: str) -> Target:
    """Return the sprint that an ID argument names."""
    if not names_a_file(value):
        return Target(names.sprint_id(value))
    text, file = read_file(Path(value)), Path(value).resolve()
    if is_design_doc(file):
        return Target(names.sprint_id(id_from_name(file.name)), file)
    sprint_id = read_sprint_file(text, value).sprint_id or id_from_name(file.name)
    return Target(names.sprint_id(sprint_id), file, parse_object(text, value))
