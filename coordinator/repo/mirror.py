"""A workspace elsewhere, and our bare copy of it."""

import fcntl
import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from coordinator.repo.repository import without_credentials
from coordinator.repo.workspace import KEPT, Workspace

# A server that has stopped answering must not hold the lock for long.
_IMPATIENT = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "120"}
_STALE_LOCK = 60
_THEIR_KEPT = "refs/ailang/shared"
TAGS = "+refs/tags/*:refs/tags/*"


def mirror_path(mirrors: Path, identity: str) -> Path:
    return mirrors / f"{hashlib.sha256(identity.encode()).hexdigest()[:16]}.git"


class Mirror(Workspace):
    """A branch moves by a push."""

    def __init__(
        self, path: Path, url: str, env: Mapping[str, str] | None = None, *, shared: bool = False
    ) -> None:
        """`shared` says that other machines have mirrors too, and need the kept commits."""
        super().__init__(path)
        self._url = url
        self._shared = shared
        self._env = {**_IMPATIENT, **(env or {})}

    @property
    def name(self) -> str:
        return without_credentials(self._url)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with self.path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self._clear_locks()
            yield

    def _clear_locks(self) -> None:
        """Of a git that died with its machine. One that lives holds a lock for moments."""
        for lock in (*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")):
            with suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > _STALE_LOCK:
                    lock.unlink()

    def refresh(self, *, strictly: bool = False) -> None:
        with self._alone():
            self._fetch("refs/heads")

    def _fetch(self, into: str) -> None:
        if not (self.path / "HEAD").exists():
            asked = self.run("ls-remote", "--symref", "--", self._url, "HEAD", env=self._env)
            words = asked.text.split()
            self._create(words[1] if words[:1] == ["ref:"] else None)
        heads = f"+refs/heads/*:{into}/*"
        kept = [f"+{KEPT}/*:{_THEIR_KEPT}/*"] if self._shared else []
        self.run("fetch", "-q", "--prune", "--", self._url, heads, TAGS, *kept, env=self._env)

    def keep(self, sprint_id: str, commit: str) -> str:
        ref = super().keep(sprint_id, commit)
        if self._shared and not self.refs(ref.replace(KEPT, _THEIR_KEPT, 1)):
            self.run("push", "-q", "--", self._url, f"+{commit}:{ref}", env=self._env)
        return ref

    def release_merged(self, sprint_id: str, base: str) -> None:
        super().release_merged(sprint_id, base)
        if theirs := self._shared and self.refs(f"--merged={base}", f"{_THEIR_KEPT}/{sprint_id}/"):
            deletions = (f":{ref.replace(_THEIR_KEPT, KEPT, 1)}" for ref in theirs)
            self.attempt("push", "-q", "--", self._url, *deletions, env=self._env)

    def _create(self, head: str | None) -> None:
        branch = [f"--initial-branch={head.removeprefix('refs/heads/')}"] if head else []
        self.run("init", "-q", "--bare", "--template=", *branch)

    def _push(self, branch: str, old: str | None, new: str) -> None:
        ref = f"refs/heads/{branch}"
        lease = f"--force-with-lease={ref}:{old or ''}"
        self.run("push", "-q", lease, "--", self._url, f"{new}:{ref}", env=self._env)

    def _move(self, branch: str, old: str | None, new: str) -> None:
        with self._alone():
            self._push(branch, old, new)
            self.run("update-ref", f"refs/heads/{branch}", new)
