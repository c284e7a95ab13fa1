"""Makes a private copy of a project as it is on disk, for one attempt at an eval."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.errors import CouldNotRun
from coordinator.repo.checkout import Checkout, remove_tree
from coordinator.repo.repository import Repository
from coordinator.runners.process import Shell

COPY = "copy"


@dataclass(frozen=True)
class PrivateCopy:
    """Copies the project into a shell's folder, and returns where the agent starts."""

    root: Path
    # The folder under `root` in which the agent starts.
    start: Path

    def __call__(self, shell: Shell, withheld: str | None) -> Path:
        copy = shell.folder / COPY
        self._clone(copy)
        # Copying hidden paths would bring them into the sandbox. The batch's folder may be in
        # `root`.
        hidden = (shell.folder.parent, *(shell.sandbox.hidden if shell.sandbox else ()))
        left_out = {path.resolve() for path in hidden}

        def ignore(folder: str, names: list[str]) -> list[str]:
            paths = (Path(folder, name) for name in names)
            return [p.name for p in paths if p.name == ".git" or p in left_out or _is_special(p)]

        try:
            shutil.copytree(self.root, copy, symlinks=True, ignore=ignore, dirs_exist_ok=True)
        except shutil.Error as error:
            problem = error.args[0][0][2]
            raise CouldNotRun(f"No private copy can be made: {problem}.", permanent=True) from None
        if withheld:
            withhold(copy, withheld)
        return copy / self.start.relative_to(self.root)

    def _clone(self, copy: Path) -> None:
        """Clone the history. `.git` is not copied, since it may point back to the real one."""
        repo = Repository(self.root)
        head = repo.resolve("HEAD") if (self.root / ".git").exists() else None
        if head is None:
            return
        branch = repo.current_branch()
        heads = {ref.removeprefix("refs/heads/"): at for ref, at in repo.refs("refs/heads").items()}
        Checkout.create(repo, copy, head, heads, on=branch)
        for item in copy.iterdir():
            if item.is_symlink() or not item.is_dir():
                item.unlink()
            elif item.name != ".git":
                remove_tree(item)


def _is_special(path: Path) -> bool:
    return not (path.is_symlink() or path.is_file() or path.is_dir())


def withhold(copy: Path, path: str) -> None:
    """Remove a file from a private copy, in a way that `git status` does not show."""
    file = copy / path
    if file.parent.resolve().is_relative_to(copy.resolve()) and not file.is_dir():
        if (copy / ".git").exists():
            Repository(copy).attempt("update-index", "--skip-worktree", "--", path)
        file.unlink(missing_ok=True)
