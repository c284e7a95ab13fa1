"""A workspace on a server, which is worked with through a bare copy on this machine."""

import fcntl
import hashlib
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.domain.urls import without_credentials
from coordinator.repo import lfs, ref_case
from coordinator.repo.git_command import GitError, GitResult
from coordinator.repo.git_version import require_git
from coordinator.repo.repository import Remote
from coordinator.repo.workspace import ARCHIVE, KEPT, Workspace

# A server that has stopped answering must not keep the mirror locked for long.
_STALL_TIMEOUT = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
_STALE_LOCK = 60
# The remote's kept refs and its archive, as they were last fetched.
_THEIR_KEPT = "refs/ailang/shared"
_THEIR_ARCHIVE = "refs/ailang/shared-archive"
# The refs of a push are on its command line, whose length is limited.
_REFS_IN_A_PUSH = 200
TAGS = "+refs/tags/*:refs/tags/*"


def mirror_path(mirrors: Path, identity: str) -> Path:
    """Return the folder in `mirrors` for the repository that `identity` names."""
    return mirrors / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.git"


class Mirror(Workspace):
    """A bare copy of a remote repository. Moving a branch pushes it."""

    # Where the remote's branches are, as they were last seen.
    _remote_heads = "refs/heads"

    def __init__(self, path: Path, url: str, *, shared: bool = False) -> None:
        """With `shared`, other machines have mirrors too, so kept commits are pushed for them."""
        super().__init__(path)
        self._url = url
        self._shared = shared
        self._archive_ref = _THEIR_ARCHIVE if shared else ARCHIVE

    @property
    def _env(self) -> dict[str, str]:
        """The variables of a git command that reaches the remote."""
        return _STALL_TIMEOUT

    @property
    def name(self) -> str:
        return without_credentials(self._url)

    def remote(self) -> Remote:
        return Remote(self._url, is_url=True, env=self._env)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lock the mirror against other threads and processes. The lock is not reentrant."""
        self.path.mkdir(parents=True, exist_ok=True)
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._clear_locks()
            yield

    def _clear_locks(self) -> None:
        """Delete the lock files that a killed git has left. A running git's last only moments."""
        for lock in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            with suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.unlink()

    def refresh(self, *, strictly: bool = False) -> None:
        with self._locked():
            self._fetch("refs/heads")

    def _fetch(self, into: str) -> None:
        if not (self.path / "HEAD").exists():
            self._create_like_remote()
        try:
            self._fetch_refs(into)
        except GitError:
            if self.refs():
                raise
            # It was made while the remote was empty, and so perhaps for the wrong hash function.
            self._create_like_remote()
            self._fetch_refs(into)

    def _fetch_refs(self, into: str) -> None:
        wanted = [f"+refs/heads/*:{into}/*", TAGS]
        if self._shared:
            # Unlike a plain name, a pattern may match nothing: the remote may have no archive yet.
            wanted += [f"+{KEPT}/*:{_THEIR_KEPT}/*", f"+{ARCHIVE}*:{_THEIR_ARCHIVE}*"]
        if self.is_on("core.ignorecase"):
            head, theirs = self._list_remote()
            had = (ref.replace(into, "refs/heads", 1) for ref in self.refs(into, "refs/tags"))
            wanted += [f"^{ref}" for ref in ref_case.clashing(theirs, [head or "", *had])]
        self.run("fetch", "-q", "--prune", "--no-tags", "--", self._url, *wanted, env=self._env)

    def _list_remote(self) -> tuple[str | None, dict[str, str]]:
        """Return the remote's default branch, and the commits of its branches and tags."""
        patterns = ("HEAD", "refs/heads/*", "refs/tags/*")
        text = self.run("ls-remote", "--symref", "--", self._url, *patterns, env=self._env).text
        head = re.search(r"^ref: (\S+)\tHEAD$", text, re.MULTILINE)
        found = re.findall(r"^(\w+)\t(refs/(?:heads|tags)/[^^\n]+)$", text, re.MULTILINE)
        return head[1] if head else None, {ref: commit for commit, ref in found}

    def _create_like_remote(self) -> None:
        head, theirs = self._list_remote()
        self._create(head, next(iter(theirs.values()), ""))

    def _create(self, head: str | None, commit: str) -> None:
        """Create the bare repository, with the hash function of `commit`, any of the remote's."""
        require_git()
        for name in ("HEAD", "config"):
            (self.path / name).unlink(missing_ok=True)
        self.run(
            *("init", "-q", "--bare", "--template="),
            f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}",
            *([f"--initial-branch={head.removeprefix('refs/heads/')}"] if head else []),
            env={"GIT_DEFAULT_REF_FORMAT": "files"},
        )

    def keep(self, sprint_id: str, commit: str) -> str:
        ref = super().keep(sprint_id, commit)
        if self._shared and not self.refs(ref.replace(KEPT, _THEIR_KEPT, 1)):
            self._upload_lfs_files(commit)
            self.run("push", "-q", "--", self._url, f"+{commit}:{ref}", env=self._env)
        return ref

    def _kept_refs(self) -> dict[str, str]:
        return self.refs(KEPT, _THEIR_KEPT) if self._shared else super()._kept_refs()

    def _move_archive(self, old: str | None, new: str) -> None:
        if not self._shared:
            return super()._move_archive(old, new)
        self._upload_lfs_files(new)
        with self._locked():
            # It is not forced, so the remote refuses it if another machine has added to it.
            self.run("push", "-q", "--", self._url, f"{new}:{ARCHIVE}", env=self._env)
            self.run("update-ref", self._archive_ref, new)
        return None

    def _delete_kept_refs(self, refs: Iterable[str]) -> None:
        refs = list(refs)
        theirs = [ref.replace(_THEIR_KEPT, KEPT, 1) for ref in refs if ref.startswith(_THEIR_KEPT)]
        for start in range(0, len(theirs), _REFS_IN_A_PUSH):
            deletions = (f":{ref}" for ref in theirs[start : start + _REFS_IN_A_PUSH])
            # What the remote does not delete comes back with the next fetch, and is tried again.
            self.attempt("push", "-q", "--", self._url, *deletions, env=self._env)
        super()._delete_kept_refs(refs)

    def _upload_lfs_files(self, commit: str) -> None:
        """Upload the Git LFS files of `commit`, since the hook that does so does not run here."""
        lfs.upload(self, self._url, self._env, commit, self.refs(self._remote_heads).values())

    def _push(self, branch: str, old: str | None, new: str) -> None:
        ref = f"refs/heads/{branch}"
        self._upload_lfs_files(new)
        lease = f"--force-with-lease={ref}:{old or ''}"
        outcome = self.attempt("push", "-q", lease, "--", self._url, f"{new}:{ref}", env=self._env)
        if outcome.status != 0:
            raise self._push_error(branch, outcome)

    def _push_error(self, branch: str, outcome: GitResult) -> GitError:
        return GitError(f"git push failed in {self.path}: {outcome.problem}")

    def _move(self, branch: str, old: str | None, new: str) -> None:
        with self._locked():
            self._push(branch, old, new)
            self.run("update-ref", f"refs/heads/{branch}", new)
