"""A forge's repository. Work goes on while the forge is down, and is pushed when it is back.

`refs/heads` is the forge's branches as last seen, overlaid with our moves that it still lacks.
"""

import re
from contextlib import suppress
from pathlib import Path

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.repo.mirror import TAGS, Mirror
from coordinator.repo.repository import GitError
from coordinator.repo.workspace import Workspace

# The forge's branches as they were last fetched.
_THEIRS = "refs/ailang/forge"
# The branches that have moved here, and that the forge still lacks.
_UNPUSHED = "refs/ailang/unpushed"
# What the forge had when the branch first got ahead of it. Absent if it had no such branch.
_FROM = "refs/ailang/unpushed-from"
_REFUSED = re.compile(
    r"Authentication failed|could not read Username|error: 40[134]|not found|Permission"
)


def authorizing(url: str, header: str) -> dict[str, str]:
    """Return variables that give git the token for one command and one repository only."""
    settings = {
        f"http.{url}.extraHeader": f"Authorization: {header}",
        # A refused token must not make git try the user's own credentials.
        f"credential.{url}.helper": "",
    }
    env = {"GIT_CONFIG_COUNT": str(len(settings)), "GIT_ASKPASS": "", "SSH_ASKPASS": ""}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


class ForgeMirror(Mirror):
    """A mirror of a forge's repository, in which a branch can move before it is pushed."""

    _remote_heads = _THEIRS

    def __init__(
        self, path: Path, url: str, env: dict[str, str], folder: Workspace | None, *, shared: bool
    ) -> None:
        """`folder` is the user's checkout. It is only read, mainly for uncommitted documents."""
        super().__init__(path, url, env, shared=shared)
        self._folder = folder
        self.work_tree = folder.path if folder else path

    def working_copy(self, path: str) -> str | None:
        return self._folder.working_copy(path) if self._folder else None

    def refresh(self, *, strictly: bool = False) -> None:
        with self._locked():
            try:
                self._fetch(_THEIRS)
            except GitError as error:
                problem = self._explain(error)
                # Another machine may have pushed what this one needs.
                strictly = strictly or self._shared
                if strictly or problem.permanent or not (self._has_branches() or self._seed()):
                    raise problem from None
            self._overlay()

    def _explain(self, error: GitError) -> CouldNotRun:
        """Return a git failure as a refused token, which is permanent, or else as an outage."""
        if _REFUSED.search(str(error)):
            return CouldNotRun(
                f"{self.name} refuses the forge's token. Check `repo`, and that the token may read "
                f"and write its contents. {error}",
                permanent=True,
            )
        return GitError(f"{self.name} is out of reach. {error}")

    def _has_branches(self) -> bool:
        return (self.path / "HEAD").exists() and bool(self._under(_THEIRS))

    def _seed(self) -> bool:
        """Fill a mirror that never reached the forge from the user's checkout, if possible."""
        known = self._folder.refs("refs/remotes/origin") if self._folder else {}
        if not (self._folder and known):
            return False
        if not (self.path / "HEAD").exists():
            self._create(self._folder.default_branch(self._folder.heads()), known.popitem()[1])
        theirs = f"+refs/remotes/origin/*:{_THEIRS}/*"
        self.run("fetch", "-q", "--update-shallow", "--", str(self._folder.path), theirs, TAGS)
        self.run("update-ref", "-d", f"{_THEIRS}/HEAD")
        return True

    def _under(self, prefix: str) -> dict[str, str]:
        """Return the commit of each ref under `prefix`, by the rest of its name."""
        return {ref.removeprefix(f"{prefix}/"): sha for ref, sha in self.refs(prefix).items()}

    def _overlay(self) -> None:
        """Set `refs/heads` to the forge's branches, with our unpushed moves on top."""
        theirs, started, commands = self._under(_THEIRS), self._under(_FROM), []
        wanted = dict(theirs)
        for branch, ours in self._under(_UNPUSHED).items():
            now = theirs.get(branch)
            if now != ours and (
                now == started.get(branch) or (now and self.is_ancestor(now, ours))
            ):
                wanted[branch] = ours
            else:
                # It has arrived, or someone else pushed first. Our commit is kept either way.
                commands += [f"delete {_UNPUSHED}/{branch}", f"delete {_FROM}/{branch}"]
        heads = self.heads()
        # A branch may give way to a folder of branches, which git does not allow in one step.
        self._update([f"delete refs/heads/{branch}" for branch in heads.keys() - wanted.keys()])
        moved = (f"update refs/heads/{b} {sha}" for b, sha in wanted.items() if heads.get(b) != sha)
        self._update([*commands, *moved])

    def _update(self, commands: list[str]) -> None:
        if commands:
            self.run("update-ref", "--stdin", stdin="".join(f"{c}\n" for c in commands).encode())

    def _move(self, branch: str, old: str | None, new: str) -> None:
        if self._shared:
            # The next step may run on another machine, so nothing can wait here to be pushed.
            super()._move(branch, old, new)
            return
        with self._locked():
            first = old and branch not in self._under(_UNPUSHED)
            self._update(
                [
                    f"update refs/heads/{branch} {new} {old or '0' * len(new)}",
                    f"update {_UNPUSHED}/{branch} {new}",
                    *([f"update {_FROM}/{branch} {old}"] if first else []),
                ]
            )
        # The pull request sync pushes again, and reports why if it cannot.
        with suppress(CouldNotRun):
            self.flush(branch)

    def flush(self, branch: str) -> None:
        """Push what the forge lacks of `branch`, unless someone else has pushed to it meanwhile."""
        if self._shared or not (self.path / "HEAD").exists():
            self.refresh(strictly=True)
        try:
            self._push_unpushed(branch)
        except CouldNotRun:
            self.refresh(strictly=True)
            self._push_unpushed(branch)

    def _push_unpushed(self, branch: str) -> None:
        with self._locked():
            if ours := self._under(_UNPUSHED).get(branch):
                try:
                    self._push(branch, self._under(_THEIRS).get(branch), ours)
                except GitError as error:
                    raise GitError(f"{branch} is not pushed yet. {error}") from None
                done = (f"delete {prefix}/{branch}" for prefix in (_UNPUSHED, _FROM))
                self._update([f"update {_THEIRS}/{branch} {ours}", *done])

    def check_may_push(self, commit: str) -> None:
        """Raise unless the token may push. Nothing is pushed."""
        trial = f"{commit}:refs/heads/coordinator/doctor"
        try:
            self.run("push", "-q", "--dry-run", "--force", "--", self._url, trial, env=self._env)
        except GitError as error:
            raise self._explain(error) from None

    def adopt(self, branch: str, sprint_id: str, seen: tuple[str, ...]) -> None:
        """Push what an executor committed on `branch` in the user's checkout, if it is ahead."""
        local = self._folder and self._folder.heads().get(branch)
        head = self.heads().get(branch)
        if not (self._folder and local) or local in (head, *seen):
            return
        self.fetch_from(self._folder.path, sprint_id, local)
        if head is None or self.is_ancestor(head, local):
            self.advance(branch, head, local)
        elif head in seen and not self.is_ancestor(local, head):
            raise BadInput(
                f"{branch} is at {local[:12]} in {self._folder.name}, but the forge has "
                f"{head[:12]}, which that lacks. Pull it, and hand off again."
            )
