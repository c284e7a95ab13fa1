"""Writes the commits that reach a branch, with the user's identity and signature.

Only the daemon signs, with the user's own git configuration. No agent is given the key.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from coordinator.config.schema import GitIdentity
from coordinator.domain.errors import CouldNotRun
from coordinator.repo.git_command import identity
from coordinator.repo.repository import Repository

_FIELDS = ("%T", "%P", "%an", "%ae", "%ad", "%cn", "%ce", "%cd", "%B")
# How many of a sprint's latest commits are searched for one that has been signed already.
_MAX_COMMITS_SEARCHED = 500


class CannotSign(CouldNotRun):
    """The repository signs its commits, and git could not sign."""


@dataclass(frozen=True)
class CommitIdentity:
    """The author or committer of a commit, with the date."""

    name: str
    email: str
    date: str


@dataclass(frozen=True)
class Commit:
    """The content of a commit, without its signature."""

    tree: str
    parents: tuple[str, ...]
    author: CommitIdentity
    committer: CommitIdentity
    message: str


def read_commits(repo: Repository, revisions: Iterable[str], *options: str) -> dict[str, Commit]:
    """Return the commits that `git rev-list` selects, by id and in its order."""
    listed = repo.run(
        *("rev-list", "--stdin", "--date=raw", "--encoding=UTF-8", *options),
        f"--format=%x00{'%x00'.join(_FIELDS)}%x00",
        stdin="".join(f"{revision}\n" for revision in revisions).encode(),
    )
    fields = listed.output.decode("utf-8", "replace").split("\0")[:-1]
    commits = {}
    for start in range(0, len(fields), len(_FIELDS) + 1):
        heading, tree, parents, *people, message = fields[start : start + len(_FIELDS) + 1]
        author, committer = CommitIdentity(*people[:3]), CommitIdentity(*people[3:])
        commit = Commit(tree, tuple(parents.split()), author, committer, message)
        commits[heading.split()[1]] = commit
    return commits


def user_identity(workspace: Repository, configured: GitIdentity | None) -> GitIdentity | None:
    """Return `git_identity`, or else the user's git identity. None if git could only guess."""
    if configured:
        return configured
    result = workspace.user_repository.attempt(
        "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"
    )
    found = re.match(r"(.+) <(.+)> ", result.text)
    return GitIdentity(name=found[1], email=found[2]) if found else None


@dataclass(frozen=True)
class Author:
    """Writes commits as the user, signed if the user's repository signs its commits."""

    workspace: Repository
    name: str
    email: str
    signs: bool
    # Patterns of the refs that have the commits of an earlier attempt at the same job.
    earlier: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        workspace: Repository,
        configured: GitIdentity | None,
        fallback: str = "ailang-coordinator",
        earlier: tuple[str, ...] = (),
    ) -> "Author":
        """Return the workspace's author. `fallback` is the name if the user has no identity."""
        user = user_identity(workspace, configured)
        name, email = (
            (user.name, user.email) if user else (fallback, identity(fallback)["GIT_AUTHOR_EMAIL"])
        )
        return cls(
            workspace, name, email, workspace.user_repository.is_on("commit.gpgsign"), earlier
        )

    def own(self, commit: Commit) -> Commit:
        """Return `commit` as the user's.

        Its dates stay, so a repeated job gives the same commit.
        """
        author, committer = (
            replace(person, name=self.name, email=self.email)
            for person in (commit.author, commit.committer)
        )
        return replace(commit, author=author, committer=committer)

    def reissue(self, repo: Repository, commit: str) -> str:
        """Rewrite a commit that the coordinator drafted in `repo` as the user's. Return its id."""
        return self.write(repo, self.own(read_commits(repo, [commit], "--no-walk")[commit]))

    def write(self, repo: Repository, commit: Commit) -> str:
        """Store `commit` in `repo`, which is the workspace or a clone of it."""
        if self.signs and (signed := self._find_signed(commit)):
            return signed
        env = {"GIT_OBJECT_DIRECTORY": str(repo.git_dir / "objects")}
        # In the C locale, which git otherwise gets, gpg finds no key for a name that is not ASCII.
        env["LC_ALL"] = os.environ.get("LC_ALL", "")
        for role, person in (("AUTHOR", commit.author), ("COMMITTER", commit.committer)):
            values = (("NAME", person.name), ("EMAIL", person.email), ("DATE", f"@{person.date}"))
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

    def _find_signed(self, commit: Commit) -> str | None:
        """Return an earlier signed copy of `commit`, since signing again would give another id."""
        tips = self.workspace.refs(*self.earlier).values() if self.earlier else ()
        known = (
            read_commits(self.workspace, tips, f"--max-count={_MAX_COMMITS_SEARCHED}")
            if tips
            else {}
        )
        for name in (name for name, other in known.items() if other == commit):
            header = self.workspace.run("cat-file", "commit", name).output.partition(b"\n\n")[0]
            if b"\ngpgsig" in header:
                return name
        return None

    def try_signing(self, clone: Repository) -> None:
        """Raise `CannotSign` now if signing would fail later. The test commit stays in `clone`."""
        if self.signs:
            person = CommitIdentity(self.name, self.email, "1700000000 +0000")
            self.write(clone, Commit(clone.tree("HEAD"), (), person, person, "Trial\n"))
