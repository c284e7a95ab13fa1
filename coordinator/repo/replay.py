"""Finds commits that a base has dropped, and replays a branch's own commits without them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from coordinator.repo.checkout import Checkout
from coordinator.repo.git_command import identity
from coordinator.repo.repository import Repository
from coordinator.repo.uniting import merge_uniting, refuse_blind_unions, unite_unmerged
from coordinator.repo.workspace import Workspace


@dataclass(frozen=True)
class Rewrite:
    """The commits of a branch that its base lacks, each group newest first."""

    # Commits that the base once had.
    dropped: tuple[str, ...]
    own: tuple[str, ...]


@dataclass(frozen=True)
class Conflicts:
    """The files that conflict when commits are replayed."""

    files: tuple[str, ...]


def commits_beyond(repo: Repository, base: str, tips: Iterable[str]) -> list[str]:
    """Return the commits of `tips` that `base` lacks. A tip that git has pruned is skipped."""
    lines = "".join(f"{tip}\n" for tip in (*tips, f"^{base}")).encode()
    listed = repo.run("rev-list", "--topo-order", "--ignore-missing", "--stdin", stdin=lines)
    return listed.text.split()


def find_rewrite(
    workspace: Workspace,
    base_branch: str,
    base: str,
    commit: str,
    built_on: Iterable[str],
    handed_in: Iterable[str],
) -> Rewrite | None:
    """Return the branch's dropped and own commits, or None if the base has dropped none of them.

    `built_on` are commits that are known to have been on the base, and the reflog adds others.
    """
    on_branch = commits_beyond(workspace, base, [commit])
    logged = set(commits_beyond(workspace, base, workspace.former_heads(base_branch)))
    # Work that was committed on the base by mistake, and then moved to its branch, is still work.
    if moved := logged & {commit, *handed_in}:
        logged -= set(commits_beyond(workspace, base, moved))
    former = logged.union(commits_beyond(workspace, base, built_on))
    dropped = tuple(each for each in on_branch if each in former)
    own = tuple(each for each in on_branch if each not in former)
    return Rewrite(dropped, own) if dropped else None


class CommitReplay:
    """Builds the replayed commits in a private clone, and moves no branch."""

    def __init__(self, workspace: Workspace, folder: Path, base: str, documents: Collection[str]):
        """`documents` are the sprint's files, which stay even if a dropped commit added them."""
        self._workspace = workspace
        self._base = base
        self._documents = documents
        self.clone = Checkout.create(workspace, folder, base)
        refuse_blind_unions(self.clone)

    def trees(self, commit: str, rewrite: Rewrite) -> list[tuple[str, str]] | Conflicts:
        """Return the tree and the original commit for each commit to make on the base.

        The branch's whole change decides the result. Its commits stay separate if they add up to
        that change, which they do not if a merge among them resolved a conflict or made an edit.
        """
        if not rewrite.own:
            return []
        parents = self.clone.run("rev-parse", *(f"{own}^@" for own in rewrite.own)).text.split()
        for needed in dict.fromkeys((*rewrite.own, *parents)):
            self._workspace.fetch_missing(needed)
        start = self._inherited_commit(set(parents) - set(rewrite.own))
        whole = start if isinstance(start, Conflicts) else self._apply(self._base, start, commit)
        if isinstance(whole, Conflicts):
            return whole
        steps, head = [], self._base
        for old in reversed(rewrite.own):
            parents = self.clone.run("rev-parse", f"{old}^@").text.split()
            if len(parents) != 1:
                continue
            tree = self._apply(head, parents[0], old)
            if isinstance(tree, Conflicts):
                break
            if tree != self.clone.tree(head):
                steps.append((tree, old))
                head = self._commit(tree, head)
        if self.clone.tree(head) == whole:
            return steps
        return [(whole, steps[0][1] if steps else rewrite.own[-1])]

    def _inherited_commit(self, taken: set[str]) -> str | Conflicts:
        """Return a commit with exactly what the branch took from the base, old or new."""
        first, *others = self.clone.run("merge-base", "--independent", *sorted(taken)).text.split()
        self._reset(first)
        for other in others:
            if files := merge_uniting(self.clone, other, "Trial", self._base).conflicts:
                return Conflicts(files)
        return self.clone.head()

    def _apply(self, onto: str, old: str, new: str) -> str | Conflicts:
        """Return the tree of `onto` with the change from `old` to `new` applied."""
        self._reset(onto)
        change = self._commit(self.clone.tree(new), old)
        picked = ("cherry-pick", "--no-commit", change)
        if self.clone.attempt(*picked, env=identity()).status != 0:
            unmerged = self.clone.unmerged()
            if not unmerged:
                self.clone.run(*picked, env=identity())
            kept = [p for p in unmerged if p in self._documents and not self.clone.entry(onto, p)]
            others = [path for path in unmerged if path not in kept]
            if files := unite_unmerged(self.clone, others, self._base, replaying=True).conflicts:
                return Conflicts(files)
            if kept:
                self.clone.run("reset", "-q", new, "--", *(f":(literal){path}" for path in kept))
        return self.clone.run("write-tree").text

    def _reset(self, commit: str) -> None:
        self.clone.run("reset", "-q", "--hard", commit)
        self.clone.run("clean", "-qfdx")

    def _commit(self, tree: str, parent: str) -> str:
        arguments = ("--no-gpg-sign", "-p", parent, "-m", "Trial", tree)
        return self.clone.run("commit-tree", *arguments, env=identity()).text
