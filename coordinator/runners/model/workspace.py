"""The built-in agent's access to files and commands. Evals use an in-memory implementation."""

import os
import time
from pathlib import Path
from typing import Protocol

from coordinator.runners.process import Finished, Shell

LARGEST_FILE = 4 * 1024 * 1024
_NOT_SOURCE = {".git", ".venv", ".tox", "node_modules", "__pycache__", ".mypy_cache"}


class Refusal(Exception):
    """A tool cannot do what was asked. The model is given the message, and continues."""


class AgentFiles(Protocol):
    """An agent's workspace. Paths are relative to its root. Any method may raise `Refusal`."""

    def files(self) -> list[str]: ...

    def read(self, path: str) -> bytes: ...

    def write(self, path: str, data: bytes) -> None: ...

    def run(self, command: str) -> Finished: ...


class Folder:
    """A workspace on disk. Files are accessed outside the sandbox, so no path may lead out."""

    def __init__(self, shell: Shell, root: Path, timeout: float) -> None:
        self._shell = shell
        self._root = root.resolve()
        self._deadline = time.monotonic() + timeout

    def files(self) -> list[str]:
        found = []
        for folder, subfolders, names in os.walk(self._root):
            subfolders[:] = set(subfolders) - _NOT_SOURCE
            found += [str(Path(folder, name).relative_to(self._root)) for name in names]
        return sorted(found)

    def _file(self, path: str) -> Path:
        try:
            file = (self._root / path).resolve()
            if not file.is_relative_to(self._root):
                raise Refusal(f"{path} is outside the workspace.")
            if file.exists() and not file.is_file():
                raise Refusal(f"{path} is not a file.")
        except (OSError, ValueError, RuntimeError) as error:
            raise Refusal(f"{path!r} is not a usable path: {error}") from None
        return file

    def read(self, path: str) -> bytes:
        try:
            with self._file(path).open("rb") as file:
                data = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise Refusal(f"{path}: {error.strerror}.") from None
        if len(data) > LARGEST_FILE:
            raise Refusal(f"{path} is over 4 MiB. Use the shell on it.")
        return data

    def write(self, path: str, data: bytes) -> None:
        file = self._file(path)
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        except OSError as error:
            raise Refusal(f"{path}: {error.strerror}.") from None

    def run(self, command: str) -> Finished:
        if "\0" in command:
            raise Refusal("A command cannot hold a NUL character.")
        return self._shell.run(command, self._root, self._deadline - time.monotonic(), logged=False)
