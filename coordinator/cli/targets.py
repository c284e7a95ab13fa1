"""Reads the ID argument of a `sprint` command, which is a sprint's id or the path of a file."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from coordinator.config.paths import repository_root
from coordinator.domain import names
from coordinator.domain.contract import Contract, Document
from coordinator.domain.documents import MAX_BYTES, parse_object, read_document
from coordinator.domain.errors import BadInput, UsageError
from coordinator.domain.sprint_file import id_from_name, read_sprint_file
from coordinator.domain.task_files.ids import sprint_id_of
from coordinator.domain.task_files.recognition import recognized

_DOCS = (".md", ".markdown", ".mdx")


@dataclass(frozen=True)
class Target:
    """The sprint that a command names, and the file that it was named by, if any."""

    sprint_id: str
    file: Path | None = None
    # The sprint file's fields. None for an id or a design doc.
    content: dict[str, Any] | None = None
    # The id that the file's name alone implies, under which an earlier release submitted it.
    former_id: str | None = None
    # The id comes from what another tool's file says, so a second file may say the same.
    id_may_repeat: bool = False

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


def named_file(value: str) -> Path:
    """Return the file that a path names. A feature's folder stands for its `tasks.md`."""
    tasks = Path(value, "tasks.md")
    return tasks if tasks.is_file() else Path(value)


def path_in_repository(file: Path) -> PurePosixPath:
    """Return a file's path from the root of its repository, or else with its own folder."""
    place = file.resolve()
    root = repository_root(place.parent) or place.parent.parent
    return PurePosixPath(place.relative_to(root).as_posix())


def read_contract(file: Path) -> Contract:
    """Return the contract of a file as it is on disk, with the tool's other documents."""
    from coordinator.repo.repository import read_inside

    place = file.resolve()
    root = repository_root(place.parent) or Path(place.anchor)

    def find(path: str, folder: Path = root) -> Document | None:
        text = read_inside(folder, path)
        return None if text is None else Document(path=path, text=text)

    shown = place if root == Path(place.anchor) else place.relative_to(root)
    document = Document(path=shown.as_posix(), text=read_file(file))
    if is_design_doc(file):
        return recognized(Contract(origin="submission", design_doc=document), find)
    doc_path = read_sprint_file(document.text, str(file)).design_doc
    here = repository_root(place.parent) or repository_root(Path.cwd()) or Path.cwd()
    doc = find(doc_path, here) if doc_path else None
    return recognized(Contract(origin="submission", sprint=document, design_doc=doc), find)


def read_target(value: str, sprint_id: str | None = None) -> Target:
    """Return the sprint that an ID argument names. `sprint_id` replaces the id of a file."""
    if not names_a_file(value):
        if sprint_id:
            raise UsageError(
                "--id names the sprint of a file. Give the file's path, or leave --id out."
            )
        return Target(names.sprint_id(value))
    file = named_file(value)
    contract = read_contract(file)
    content = parse_object(contract.sprint.text, value) if contract.sprint else None
    if sprint_id:
        return Target(names.sprint_id(sprint_id), file.resolve(), content)
    implied = names.sprint_id(sprint_id_of(contract, path_in_repository(file)))
    stated, former = contract.task_list(), id_from_name(file.resolve().name)
    return Target(implied, file.resolve(), content, former, bool(stated and stated.name))
