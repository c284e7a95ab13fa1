"""Private clones.

A clone borrows its source's objects, and has the user's filters, line endings and excludes. A
linked worktree would let whatever runs in it move the base branch, or plant a hook in the user's
repository.
"""

import os
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

from coordinator.domain.errors import BadInput
from coordinator.repo import clone_settings, junk, lfs, ref_case
from coordinator.repo.git_command import GitError, GitResult, identity
from coordinator.repo.git_version import require_git
from coordinator.repo.repository import Repository

# The user's shell may have turned the download of LFS files off for other purposes.
_WITH_CONTENT = {"GIT_LFS_SKIP_SMUDGE": "0"}


class Checkout(Repository):
    """A private clone with a work tree."""

    def __init__(self, path: Path, source: Repository | None = None) -> None:
        super().__init__(path)
        # The workspace, even for a clone of a clone. Missing objects are fetched through it.
        self._origin: Repository | None = source._origin if isinstance(source, Checkout) else source
        if source:
            self.work_tree = source.work_tree

    @classmethod
    def create(
        cls,
        source: Repository,
        path: Path,
        commit: str,
        branches: Mapping[str, str] | None = None,
        on: str | None = None,
    ) -> "Checkout":
        """Make a clone at `commit` that has `branches`, and is `on` one of them or else detached.

        Raises `GitError` unless every file of the commit is there.
        """
        clone = cls.without_files(source, path, commit)
        for head in dict.fromkeys((commit, *(branches or {}).values())):
            source.fetch_missing(head)
        if not isinstance(source, Checkout):
            lfs.download(source, commit)
        refs = source.refs("refs/tags")
        if clone.is_on("core.ignorecase"):
            for tag in ref_case.clashing(refs):
                del refs[tag]
        for name, head in (branches or {}).items():
            refs |= {f"refs/heads/{name}": head, f"refs/remotes/origin/{name}": head}
        commands = "".join(f"create {ref} {target}\n" for ref, target in refs.items())
        clone.run("update-ref", "--stdin", stdin=commands.encode())
        clone._write_excludes(source, commit)
        target = [on] if on else ["--detach", commit]
        clone._verify(commit, clone.attempt("checkout", "-q", *target, "--", env=_WITH_CONTENT))
        clone._borrow_submodules(source, commit)
        return clone

    @classmethod
    def without_files(cls, source: Repository, path: Path, commit: str) -> "Checkout":
        """Make a clone with no refs and no files. `commit` is any commit of `source`."""
        require_git()
        path.mkdir(parents=True)
        clone = cls(path, source)
        hashing = "sha256" if len(commit) == 64 else "sha1"
        files = {"GIT_DEFAULT_REF_FORMAT": "files"}
        clone.run("init", "-q", "--template=", f"--object-format={hashing}", env=files)
        dot_git, origin = path / ".git", clone._origin or source
        for folder in ("info", "ailang"):
            (dot_git / folder).mkdir(exist_ok=True)
        borrowed = [source.git_dir / "objects", origin.git_dir / "objects"]
        if origin.lfs_store != origin.git_dir / "lfs":
            # Git LFS looks for content only in a folder `lfs` beside borrowed objects.
            borrowed.append(dot_git.absolute() / "ailang/objects")
            borrowed[-1].mkdir()
            (dot_git / "ailang/lfs").symlink_to(origin.lfs_store)
        lines = (bytes(folder) + b"\n" for folder in dict.fromkeys(borrowed))
        (dot_git / "objects/info/alternates").write_bytes(b"".join(lines))
        if (source.git_dir / "shallow").exists():
            shutil.copy(source.git_dir / "shallow", dot_git)
        with (dot_git / "config").open("ab") as config:
            config.write(os.fsencode(clone_settings.config_text(origin, path)))
        for name, data in clone_settings.personal_files(origin).items():
            (path / name).write_bytes(data)
        return clone

    def _write_excludes(self, source: Repository, commit: str) -> None:
        """Exclude what running the tests leaves behind, even if the project does not ignore it."""
        junk_patterns = "".join(f"{line}\n" for line in junk.exclude_patterns(source.files(commit)))
        user_patterns = (self.path / clone_settings.USER_EXCLUDES).read_bytes()
        (self.path / clone_settings.ALL_EXCLUDES).write_bytes(
            os.fsencode(junk_patterns) + user_patterns
        )

    def _verify(self, commit: str, outcome: GitResult) -> None:
        """Raise unless the checkout is complete. Git can exit with 0 although files are missing."""
        missing = self.run("ls-files", "-z", "--deleted").paths
        if outcome.status != 0 or missing:
            lacks = f" It lacks {len(missing)} files, such as {missing[0]}." if missing else ""
            raise GitError(
                f"No complete checkout of {commit[:12]} can be made from {self.work_tree}.{lacks}"
                f" Repair what keeps git from checking it out there: {outcome.problem}"
            )
        # These are hard links, through which a command could damage the workspace's copies.
        remove_tree(self.path / ".git/lfs/objects")

    def _borrow_submodules(self, source: Repository, commit: str) -> None:
        if not (self.path / ".gitmodules").exists():
            return
        for name, entry in source.files(commit).items():
            submodule = Repository(source.work_tree / name)
            present = entry.mode == "160000" and (submodule.path / ".git").exists()
            if present and submodule.resolve(entry.blob):
                (self.path / name).rmdir()
                Checkout.create(submodule, self.path / name, entry.blob)

    def exclude(self, *paths: str) -> None:
        """Make `git add` skip these untracked paths."""
        with (self.path / ".git/info/exclude").open("ab") as excluded:
            excluded.writelines(os.fsencode(junk.literal_pattern(path)) + b"\n" for path in paths)

    def put(self, path: str, data: bytes) -> None:
        file = self.path / path
        if not file.parent.resolve().is_relative_to(self.path.resolve()):
            raise BadInput(f"The path {path!r} leaves the repository through a link.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.write_bytes(data)

    def put_uncommitted(self, path: str, text: str) -> None:
        """Write a file that `git add` and `git commit` will skip."""
        self.put(path, text.encode())
        if self.attempt("update-index", "--skip-worktree", "--", path).status != 0:
            self.exclude(path)

    def merge(self, commit: str, message: str) -> list[str]:
        """Merge `commit` into HEAD. Returns the files that conflict."""
        if self._origin and self._origin.resolve(commit):
            forks = self.attempt("merge-base", "--all", "HEAD", commit).text.split()
            for needed in (commit, *forks):
                self._origin.fetch_missing(needed)
            lfs.download(self._origin, commit)
        outcome = self.attempt(
            *("merge", "-q", "--no-ff", "--no-verify-signatures", "-m", message, commit),
            env=identity() | _WITH_CONTENT,
        )
        if outcome.status != 0:
            if unmerged := self.unmerged():
                return unmerged
            raise GitError(f"git merge failed in {self.path}: {outcome.problem}")
        self._verify(commit, outcome)
        return []

    def unmerged(self) -> list[str]:
        """Return the files that conflict in the index."""
        listed = self.run("diff", "--name-only", "-z", "--diff-filter=U").output
        return listed.decode("utf-8", "replace").split("\0")[:-1]

    def head(self) -> str:
        return self.run("rev-parse", "HEAD").text


def remove_tree(path: Path) -> None:
    """Remove a folder, even one that contains read-only folders, as Go's module cache does."""
    shutil.rmtree(path, ignore_errors=True)
    pending = [path] if path.exists() else []
    while pending:
        folder = pending.pop()
        folder.chmod(stat.S_IRWXU)
        pending += [item for item in folder.iterdir() if item.is_dir() and not item.is_symlink()]
    shutil.rmtree(path, ignore_errors=True)
