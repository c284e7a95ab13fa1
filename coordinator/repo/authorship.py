"""Commits that reach a branch: they carry the user's identity, and are signed if the user signs.

Only the daemon signs, with the user's own git configuration. No agent is given the key.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from coordinator.config.schema import GitIdentity
from coordinator.domain.errors import CouldNotRun
from coordinator.repo.repository import Repository, identity

_FIELDS = ("%T", "%P", "%an", "%ae", "%ad", "%cn", "%ce", "%cd", "%B")
# How many of a sprint's latest commits are searched for one that has been signed already.
_REMEMBERED = 500


class CannotSign(CouldNotRun):
    pass


@dataclass(frozen=True)
class Stamp:
    """Who wrote or made a commit, and when."""

    name: str
    email: str
    date: str


@dataclass(frozen=True)
class Commit:
    """All of a commit but its signature."""

    tree: str
    parents: tuple[str, ...]
    author: Stamp
    committer: Stamp
    message: str


def read_commits(repo: Repository, revisions: Iterable[str], *options: str) -> dict[str, Commit]:
    """The commits that `git rev-list` selects, in its order."""
    listed = repo.run(
        *("rev-list", "--stdin", "--date=raw", "--encoding=UTF-8", *options),
        f"--format=%x00{'%x00'.join(_FIELDS)}%x00",
        stdin="".join(f"{revision}\n" for revision in revisions).encode(),
    )
    fields = listed.output.decode("utf-8", "replace").split("\0")[:-1]
    commits = {}
    for start in range(0, len(fields), len(_FIELDS) + 1):
        heading, tree, parents, *people, message = fields[start : start + len(_FIELDS) + 1]
        author, committer = Stamp(*people[:3]), Stamp(*people[3:])
        commit = Commit(tree, tuple(parents.split()), author, committer, message)
        commits[heading.split()[1]] = commit
    return commits


def user_identity(workspace: Repository, configured: GitIdentity | None) -> GitIdentity | None:
    """`git_identity`, or else whom a commit by hand would name. None if git could only guess."""
    if configured:
        return configured
    asked = workspace.user_repository.attempt(
        "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"
    )
    found = re.match(r"(.+) <(.+)> ", asked.text)
    return GitIdentity(name=found[1], email=found[2]) if found else None


@dataclass(frozen=True)
class Author:
    workspace: Repository
    name: str
    email: str
    signs: bool
    # Patterns of the refs under which an earlier try of the same job has left its commits.
    earlier: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        workspace: Repository,
        configured: GitIdentity | None,
        fallback: str = "ailang-coordinator",
        earlier: tuple[str, ...] = (),
    ) -> "Author":
        """`fallback` names the author where the user has no identity."""
        user = user_identity(workspace, configured)
        name, email = (
            (user.name, user.email) if user else (fallback, identity(fallback)["GIT_AUTHOR_EMAIL"])
        )
        return cls(
            workspace, name, email, workspace.user_repository.is_on("commit.gpgsign"), earlier
        )

    def own(self, commit: Commit) -> Commit:
        """`commit` as the user's. Its dates stay, so a job that runs twice gives the same one."""
        author, committer = (
            replace(stamp, name=self.name, email=self.email)
            for stamp in (commit.author, commit.committer)
        )
        return replace(commit, author=author, committer=committer)

    def reissue(self, repo: Repository, commit: str) -> str:
        """The user's own version of a commit that the coordinator has drafted in `repo`."""
        return self.write(repo, self.own(read_commits(repo, [commit], "--no-walk")[commit]))

    def write(self, repo: Repository, commit: Commit) -> str:
        """Store `commit` in `repo`, which is the workspace or a clone of it."""
        if self.signs and (signed := self._signed_before(commit)):
            return signed
        env = {"GIT_OBJECT_DIRECTORY": str(repo.git_dir / "objects")}
        # In the C locale, which git otherwise gets, gpg finds no key for a name that is not ASCII.
        env["LC_ALL"] = os.environ.get("LC_ALL", "")
        for role, stamp in (("AUTHOR", commit.author), ("COMMITTER", commit.committer)):
            values = (("NAME", stamp.name), ("EMAIL", stamp.email), ("DATE", f"@{stamp.date}"))
            env |= {f"GIT_{role}_{part}": value for part, value in values}
        outcome = self.workspace.user_repository.attempt(
            *("-c", "i18n.commitEncoding=UTF-8", "commit-tree"),
            "--gpg-sign" if self.signs else "--no-gpg-sign",
            *(word for parent in commit.parents for word in ("-p", parent)),
            commit.tree,
            stdin=commit.message.encode(),
            env=env,
        )
        if outcome.status == 0:
            return outcome.text
        if not self.signs:
            raise CouldNotRun(f"Git cannot make a commit as {self.name}: {outcome.problem}")
        raise CannotSign(
            f"{self.workspace.work_tree} signs its commits, but git cannot sign as {self.name} "
            f"<{self.email}>: {outcome.problem.rstrip('.')}. Load the key into gpg-agent or "
            "ssh-agent for the whole night, and start the daemon where it can reach that agent, or "
            "turn `commit.gpgsign` off there.",
            permanent=True,
        )

    def _signed_before(self, commit: Commit) -> str | None:
        """A signature differs each time that it is made, so a repeat takes the first one."""
        tips = self.workspace.refs(*self.earlier).values() if self.earlier else ()
        known = read_commits(self.workspace, tips, f"--max-count={_REMEMBERED}") if tips else {}
        for name in (name for name, other in known.items() if other == commit):
            header = self.workspace.run("cat-file", "commit", name).output.partition(b"\n\n")[0]
            if b"\ngpgsig" in header:
                return name
        return None

    def try_signing(self, clone: Repository) -> None:
        """Raises `CannotSign` now, if signing would fail later. The trial stays in `clone`."""
        if self.signs:
            stamp = Stamp(self.name, self.email, "1700000000 +0000")
            self.write(clone, Commit(clone.tree("HEAD"), (), stamp, stamp, "Trial\n"))
