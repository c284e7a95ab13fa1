"""Private clones.

A clone borrows its source's objects and nothing else. A linked worktree would let whatever runs in
it move the base branch, or plant a hook in the user's repository.
"""

import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from coordinator.domain.errors import BadInput
from coordinator.domain.names import REPORTS_FOLDER
from coordinator.repo.junk import literal_pattern
from coordinator.repo.repository import Repository, identity

# What running the tests leaves behind is not work, even where the project forgot to ignore it.
_LITTER = (
    *("__pycache__/", "*.pyc", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".venv/"),
    *("node_modules/", ".DS_Store", f"/{REPORTS_FOLDER}/"),
)


class Checkout(Repository):
    @classmethod
    def create(
        cls,
        source: Repository,
        path: Path,
        commit: str,
        branches: Mapping[str, str] | None = None,
        on: str | None = None,
    ) -> "Checkout":
        """A clone at `commit` that has `branches`, and is `on` one of them or else detached."""
        path.mkdir(parents=True)
        clone = cls(path)
        hashing = "sha256" if len(commit) == 64 else "sha1"
        clone.run("init", "-q", "--template=", f"--object-format={hashing}")
        dot_git = path / ".git"
        (dot_git / "objects/info/alternates").write_bytes(bytes(source.git_dir / "objects") + b"\n")
        if (source.git_dir / "shallow").exists():
            shutil.copy(source.git_dir / "shallow", dot_git)
        refs = source.refs("refs/tags")
        for name, head in (branches or {}).items():
            refs |= {f"refs/heads/{name}": head, f"refs/remotes/origin/{name}": head}
        commands = "".join(f"create {ref} {target}\n" for ref, target in refs.items())
        clone.run("update-ref", "--stdin", stdin=commands.encode())
        with (dot_git / "config").open("a") as config:
            # `origin` is the clone itself, so a script's habitual push succeeds and moves nothing.
            config.write(
                '[remote "origin"]\n\turl = .\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n'
            )
            config.write("[commit]\n\tgpgsign = false\n[gc]\n\tauto = 0\n")
        clone._exclude(*_LITTER)
        clone.run("checkout", "-q", *([on] if on else ["--detach", commit]), "--")
        clone._borrow_submodules(source, commit)
        return clone

    def _borrow_submodules(self, source: Repository, commit: str) -> None:
        if not (self.path / ".gitmodules").exists():
            return
        for name, entry in source.files(commit).items():
            theirs = Repository(source.work_tree / name)
            present = entry.mode == "160000" and (theirs.path / ".git").exists()
            if present and theirs.resolve(entry.blob):
                (self.path / name).rmdir()
                Checkout.create(theirs, self.path / name, entry.blob)

    def _exclude(self, *patterns: str) -> None:
        file = self.path / ".git/info/exclude"
        file.parent.mkdir(exist_ok=True)
        with file.open("a", encoding="utf-8", errors="surrogateescape") as excluded:
            excluded.writelines(f"{pattern}\n" for pattern in patterns)

    def exclude(self, *paths: str) -> None:
        """Have `git add` pass over these untracked paths."""
        self._exclude(*map(literal_pattern, paths))

    def put(self, path: str, data: bytes) -> None:
        file = self.path / path
        if not file.parent.resolve().is_relative_to(self.path.resolve()):
            raise BadInput(f"The path {path!r} leaves the repository through a link.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(data)

    def put_uncommitted(self, path: str, text: str) -> None:
        """Write a file that `git add` and `git commit` will pass over."""
        self.put(path, text.encode())
        if self.attempt("update-index", "--skip-worktree", "--", path).status != 0:
            self.exclude(path)

    def merge(self, commit: str, message: str) -> list[str]:
        """Merge `commit` into HEAD. Returns the files that conflict."""
        arguments = ("merge", "-q", "--no-ff", "--no-verify-signatures", "-m", message, commit)
        if self.attempt(*arguments, env=identity()).status == 0:
            return []
        unmerged = self.run("diff", "--name-only", "-z", "--diff-filter=U").text.split("\0")[:-1]
        if not unmerged:
            self.run(*arguments, env=identity())
        return unmerged

    def head(self) -> str:
        return self.run("rev-parse", "HEAD").text


def remove_tree(path: Path) -> None:
    """Remove a folder, also one with read-only folders in it, as Go's module cache has."""
    shutil.rmtree(path, ignore_errors=True)
    pending = [path] if path.exists() else []
    while pending:
        folder = pending.pop()
        folder.chmod(stat.S_IRWXU)
        pending += [item for item in folder.iterdir() if item.is_dir() and not item.is_symlink()]
    shutil.rmtree(path, ignore_errors=True)
