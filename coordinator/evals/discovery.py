"""Finds eval files and suites on disk. Git decides what is ignored, also outside a repository."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.documents import check_size, read_document
from coordinator.domain.errors import BadInput, CoordinatorError, UsageError
from coordinator.evals.eval_file import SUFFIX, EvalFile, read_eval
from coordinator.repo.repository import Repository

SUITE_SUFFIX = ".eval.py"
SUFFIXES = (SUFFIX, SUITE_SUFFIX)
# Other people's evals come with their packages, whether or not the project ignores those.
_INSTALLED = ("node_modules/", ".venv/", "site-packages/")


@dataclass(frozen=True)
class EvalSource:
    """An eval file or a Python suite on disk."""

    file: Path
    # Relative to the project's root, or absolute if it is outside. Results and baselines use it as
    # the key.
    path: str

    @property
    def is_suite(self) -> bool:
        return self.file.suffix == ".py"

    def text(self) -> str:
        try:
            check_size(self.file.stat().st_size, self.path)
            return read_document(self.file.read_bytes(), self.path)
        except OSError as error:
            raise BadInput(f"{self.path} cannot be read: {error.strerror}.") from None
        except CoordinatorError as error:
            raise BadInput(str(error)) from None

    def read(self) -> EvalFile:
        return read_eval(self.text(), self.path)


def work_tree(folder: Path) -> Path | None:
    """Return the root of the work tree that contains `folder`, or None.

    Git is asked, because agents may write anywhere in the result, so a stray `.git` in a parent
    folder must not count.
    """
    found = Repository(folder).attempt("rev-parse", "--show-toplevel")
    return None if found.status else Path(os.fsdecode(found.output.removesuffix(b"\n"))).resolve()


def find(root: Path, places: Iterable[str | Path]) -> list[EvalSource]:
    """Return the evals in `places`: files and folders, relative to this folder or to `root`."""
    files: list[Path] = []
    for name in places:
        place = next((p for p in (Path(name), root / name) if p.exists()), None)
        if place is None:
            raise UsageError(f"{name} does not exist. `ailang evals list` shows the evals.")
        if place.is_dir():
            files += _under(place.resolve())
        elif place.name.endswith(SUFFIXES):
            files.append(place.parent.resolve() / place.name)
        else:
            raise UsageError(f"{name} is no eval: its name must end in {' or '.join(SUFFIXES)}.")
    return [EvalSource(file, _name(file, root)) for file in dict.fromkeys(files)]


def _name(file: Path, root: Path) -> str:
    path = file.relative_to(root) if file.is_relative_to(root) else file
    return os.fsencode(path).decode("utf-8", "replace")


def _under(folder: Path) -> list[Path]:
    repo = Repository(folder)
    listing = (
        *("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
        *(f"--exclude={name}" for name in _INSTALLED),
        *("--", *(f"*{suffix}" for suffix in SUFFIXES)),
    )
    root = work_tree(folder)
    if root and (root == folder or repo.attempt("check-ignore", "-q", str(folder)).status):
        output = repo.run(*listing).output
    else:
        with tempfile.TemporaryDirectory() as empty:
            Repository(Path(empty)).run("init", "-q", "--bare", "--template=")
            output = repo.run(*listing, env={"GIT_DIR": empty, "GIT_WORK_TREE": "."}).output
    files = {folder / os.fsdecode(name) for name in output.split(b"\0")[:-1]}
    # A file that is deleted but still tracked is gone. A broken link is reported when it is read.
    return sorted(file for file in files if file.is_file() or file.is_symlink())
