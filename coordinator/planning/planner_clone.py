"""The planner's private clone: what is put into it, and what the planner has changed there.

The planner controls the clone's git configuration, so git runs there in the planner's shell.
"""

import hashlib
import os
import shlex
from collections.abc import Iterable
from pathlib import Path

from coordinator.domain.contract import Contract
from coordinator.domain.documents import MAX_BYTES, shorten
from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.repo.checkout import Checkout
from coordinator.repo.junk import Junk
from coordinator.repo.repository import NO_HOOKS, Repository
from coordinator.repo.uniting import with_additions
from coordinator.runners.process import Shell

# Each of these folders mirrors the repository's own paths.
HELD_OUT_FOLDER = ".ailang/plan/held-out"
TRIAL_FOLDER = ".ailang/plan/trial"
_NOT_THE_PROJECTS = (".ailang/plan/", ".ailang/state/")
_GIT = shlex.join(("git", "--git-dir=.git", *NO_HOOKS, "-c", "core.quotePath=false"))
# A new index makes the planner's own commits and staged files irrelevant.
_LIST_CHANGED = f"""
set -e
export GIT_INDEX_FILE="$PWD/.git/ailang/plan-index"
rm -f "$GIT_INDEX_FILE.lock"
{_GIT} read-tree "$base"
{_GIT} ls-files -z -m -o --exclude-standard > .git/ailang/plan-changes
"""


class PlannerClone:
    """A clone of the base that is set up. What differs at this moment is not the planner's."""

    def __init__(self, checkout: Checkout, workspace: Repository, base: str, shell: Shell) -> None:
        self.path = checkout.path.resolve()
        self._checkout, self._workspace, self._base, self._shell = checkout, workspace, base, shell
        self._after_setup = {path: self._digest(path) for path in self._differing()}

    def restore(self, contracts: Iterable[Contract]) -> None:
        """Write an earlier draft into the clone, for the planner to revise."""
        for contract in contracts:
            for document in contract.documents:
                self._checkout.put(document.path, document.text.encode())
            for file in contract.acceptance:
                now = self._workspace.content(self._base, file.path)
                copies = {file.path: file.text, f"{HELD_OUT_FOLDER}/{file.path}": file.held_out}
                for path, text in copies.items():
                    if text is not None:
                        fitted = with_additions(self._workspace, file.before, text, now)
                        self._checkout.put(path, fitted)

    def changed_paths(self) -> list[str]:
        """Return the project's files that the planner has added, changed or deleted."""
        return [
            path
            for path in self._differing()
            if path not in self._after_setup or self._after_setup[path] != self._digest(path)
        ]

    def files_under(self, folder: str) -> list[str]:
        """Return the paths of the files in a folder, relative to it and without caches."""
        root = self.path / folder
        if root.resolve() != root:
            return []
        found = [f.relative_to(root).as_posix() for f in sorted(root.rglob("*")) if not f.is_dir()]
        return self._without_junk(found)

    def read(self, path: str) -> bytes | None:
        """Return a file's content, or None if it is absent. Raises for a link or a large file."""
        file = self.path / path
        if not os.path.lexists(file):
            return None
        if file.resolve() != file or not file.is_file():
            raise BadInput(f"{path} is a link or a folder, and a plan takes only ordinary files.")
        if file.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path} is over 1 MiB. Make it smaller.")
        return file.read_bytes()

    def _differing(self) -> list[str]:
        env = {"base": self._base}
        finished = self._shell.run(_LIST_CHANGED, self.path, 900, env, logged=False)
        if not finished.ok:
            raise CouldNotRun(f"Git failed in the planner's clone: {shorten(finished.tail(), 400)}")
        listed = self.path / ".git/ailang/plan-changes"
        if listed.resolve() != listed or not listed.is_file():
            raise CouldNotRun("The planner has damaged the git folder of its clone.")
        paths = dict.fromkeys(os.fsdecode(listed.read_bytes()).split("\0")[:-1])
        return self._without_junk([p for p in paths if not p.startswith(_NOT_THE_PROJECTS)])

    def _without_junk(self, paths: list[str]) -> list[str]:
        tracked = self._workspace.files(self._base)
        junk = Junk([path for path in paths if path not in tracked], tracked)
        return [path for path in paths if path in tracked or not junk.root(path)]

    def _digest(self, path: str) -> bytes | None:
        file: Path = self.path / path
        if file.resolve() != file or not file.is_file():
            return None
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()
