"""A forge's repository. Work goes on while the forge is down, and is pushed when it is back.

`refs/heads` is the forge's branches as last seen, overlaid with our moves that it still lacks.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.documents import printable, shorten
from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.urls import without_credentials
from coordinator.repo.git_command import GitError, GitResult
from coordinator.repo.mirror import TAGS, Mirror
from coordinator.repo.workspace import Workspace

# The forge's branches as they were last fetched.
_THEIRS = "refs/ailang/forge"
# The branches that have moved here, and that the forge still lacks.
_UNPUSHED = "refs/ailang/unpushed"
# What the forge had when the branch first got ahead of it. Absent if it had no such branch.
_FROM = "refs/ailang/unpushed-from"
# The last form is that of Git LFS.
_BAD_TOKEN = re.compile(
    r"Authentication (failed|required)|could not read Username|error: 401|credentials for \S+ not"
)
_REFUSED = re.compile(rf"{_BAD_TOKEN.pattern}|error: 40[34]|not found|Permission")
# A rule or a hook said no. Other rejections, such as of a locked ref, pass by themselves.
_DECLINED = re.compile(r"\[remote rejected\] .*? \((.*(?:declined|refusing to allow).*)\)")
_SERVER_FAULT = re.compile("Internal Server Error", re.I)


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


@dataclass(frozen=True)
class GitAccess:
    """How git shows a forge's token, which may expire, to one repository."""

    url: str
    # Returns the value of the Authorization header for a token.
    header: Callable[[str], str]
    current_token: Callable[[], str]
    # Replaces a token that was refused, and returns whether there is another.
    renew_token: Callable[[str], bool]

    def env(self) -> dict[str, str]:
        """Return the variables that give git the current token."""
        return authorizing(self.url, self.header(self.current_token()))

    def renewed(self, refused: Mapping[str, str]) -> dict[str, str] | None:
        """Return the variables `refused` with another token, or None if there is no other."""
        if f"http.{self.url}.extraHeader" not in refused.values():
            return None
        token = self.current_token()
        is_current = authorizing(self.url, self.header(token)).items() <= refused.items()
        return None if is_current and not self.renew_token(token) else {**refused, **self.env()}


class ForgeMirror(Mirror):
    """A mirror of a forge's repository, in which a branch can move before it is pushed."""

    _remote_heads = _THEIRS

    def __init__(
        self, path: Path, url: str, access: GitAccess, folder: Workspace | None, *, shared: bool
    ) -> None:
        """`folder` is the user's checkout. It is only read, mainly for uncommitted documents."""
        super().__init__(path, url, shared=shared)
        self._access = access
        self._folder = folder
        self.work_tree = folder.path if folder else path

    @property
    def _env(self) -> dict[str, str]:
        return super()._env | self._access.env()

    def attempt(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """Run git, and once more with a new token if the forge refuses the one in `env`."""
        outcome = super().attempt(*args, stdin=stdin, env=env)
        is_refused = outcome.status != 0 and _BAD_TOKEN.search(outcome.errors)
        if env and is_refused and (renewed := self._access.renewed(env)):
            return super().attempt(*args, stdin=stdin, env=renewed)
        return outcome

    def working_copy(self, path: str) -> str | None:
        return self._folder.working_copy(path) if self._folder else None

    def refresh(self, *, strictly: bool = False) -> None:
        with self._locked():
            try:
                self._fetch(_THEIRS)
            except CouldNotRun as error:
                problem = self._explain(error) if isinstance(error, GitError) else error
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

    def _push_error(self, branch: str, outcome: GitResult) -> GitError:
        """Return a failed push as permanent, in the forge's words, if a rule or a right bars it."""
        declined = _DECLINED.search(outcome.errors)
        is_forbidden = _BAD_TOKEN.search(outcome.errors) or "error: 403" in outcome.errors
        if not (declined or is_forbidden) or _SERVER_FAULT.search(outcome.errors):
            return super()._push_error(branch, outcome)
        said = re.findall(r"^remote:(.*)", outcome.errors, re.MULTILINE)
        words = " ".join([*said, f"({declined[1]})"]) if declined else outcome.errors
        words = shorten(without_credentials(printable(words)), 1000)
        return GitError(f"The forge rejects the push of {branch}: {words}", permanent=True)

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
                    if error.permanent:
                        raise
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

    def fetch_pull(self, number: int) -> None:
        """Fetch the commits of a pull request, which may be from a fork. No ref keeps them."""
        ref = f"refs/pull/{number}/head"
        with self._locked():
            self.run("fetch", "-q", "--no-tags", "--", self._url, ref, env=self._env)

    def reachable(self, tips: Iterable[str], without: Iterable[str]) -> set[str]:
        """Return the commits of `tips` that those of `without` lack. Unknown ones are skipped."""
        return set(self._history(tips, without))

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
