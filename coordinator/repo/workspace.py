"""The repository that a sprint belongs to: its branches, and the refs that keep its commits."""

import os
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.names import MAIN_LINES
from coordinator.repo.git_command import GitError, identity
from coordinator.repo.repository import Repository, read_inside

# Under this, `ID/COMMIT` keeps each commit that a sprint has had, whatever happens to its branch.
KEPT = "refs/ailang/kept"
# One chain of empty commits, whose other parents are the merged commits that no base branch has.
ARCHIVE = "refs/ailang/archive"
# In a mirror, the reflog of each ref here lists the heads that a base branch was seen at.
_SEEN_BASES = "refs/ailang/bases"


class Workspace(Repository):
    """A repository on this machine. Its work tree, if it has one, is the user's."""

    _archive_ref = ARCHIVE

    def refresh(self, *, strictly: bool = False) -> None:
        """Fetch changes made elsewhere. Unless `strictly`, an outage may leave the last state."""

    def adopt(self, branch: str, sprint_id: str, seen: tuple[str, ...]) -> None:
        """Fetch what an executor committed in the user's checkout and did not push."""

    @property
    def name(self) -> str:
        """The path or URL by which messages name the repository."""
        return str(self.path)

    @property
    def has_work_tree(self) -> bool:
        return (self.path / ".git").exists()

    def heads(self) -> dict[str, str]:
        """Return the commit of each branch."""
        return {
            ref.removeprefix("refs/heads/"): sha for ref, sha in self.refs("refs/heads").items()
        }

    def base_branch(self, configured: str | None) -> str:
        """Return the name of the base branch: `configured`, or else the default branch."""
        heads = self.heads()
        name = configured or self.default_branch(heads)
        if name is None:
            fix = "no obvious base branch. Check it out, or set `merge_branch`"
            problem = fix if heads or self.resolve("HEAD") else "no commit yet. Make one"
            raise CouldNotRun(f"{self.name} has {problem}.", permanent=True)
        self.base_head(name)
        return name

    def base_head(self, branch: str) -> str:
        """Return the commit of the base branch. Raises if the branch does not exist."""
        if head := self.heads().get(branch):
            return head
        raise CouldNotRun(
            f"The merge branch {branch} does not exist in {self.name}. Create it, or set "
            "`merge_branch`.",
            permanent=True,
        )

    def note_base(self, branch: str, head: str) -> None:
        """Log that a base branch was at `head`, for a mirror, whose branches have no reflog.

        A failure is ignored, since another job may be logging the same just now.
        """
        self.attempt(
            "update-ref", "--create-reflog", f"{_SEEN_BASES}/{branch}", head, env=identity()
        )

    def former_heads(self, branch: str) -> set[str]:
        """Return the commits that `branch` has been at, as far as a reflog lists them."""
        refs = (f"refs/heads/{branch}", f"{_SEEN_BASES}/{branch}")
        logs = (self.attempt("rev-list", "--walk-reflogs", ref, "--").text for ref in refs)
        return {commit for log in logs for commit in log.split()}

    def moved_off_base(self, branch: str, base_branch: str) -> set[str]:
        """Return where `branch` was when the user switched to it from a base without that commit.

        This is how a commit that was made on the base by mistake is moved to a branch.
        """
        log = self.user_repository.attempt(
            "log", "--walk-reflogs", "--no-show-signature", "--format=%x00%H %gs%x00", "HEAD", "--"
        )
        entries = [entry.partition(" ") for entry in log.paths[1::2]]
        return {
            commit
            for (commit, _, action), (base, _, _) in pairwise(entries)
            if action == f"checkout: moving from {base_branch} to {branch}"
            and not self.user_repository.is_ancestor(commit, base)
        }

    def check_sprint_branch(self, branch: str) -> None:
        """Raise if `branch` is a main line, or if git cannot create it beside another branch.

        A sprint's work reaches its branch with no approval, so the branch must be no one else's.
        """
        heads = self.heads()
        if branch in (
            *MAIN_LINES,
            self.default_branch(heads.keys() - {self.current_branch(), "dev"}),
        ):
            raise BadInput(
                f"{branch} is a main line of {self.name}. Put the work on a branch of its own."
            )
        for other in heads:
            if other.startswith(f"{branch}/") or branch.startswith(f"{other}/"):
                raise BadInput(f"Git cannot have a branch {branch} beside {other}. Name another.")

    def working_copy(self, path: str) -> str | None:
        """Return the text of a file in the user's work tree, committed or not."""
        return read_inside(self.path, path) if self.has_work_tree else None

    def keep(self, sprint_id: str, commit: str) -> str:
        """Keep `commit` reachable, whatever happens to its branch. Return the ref that does so."""
        ref = f"{KEPT}/{sprint_id}/{commit}"
        self.run("update-ref", ref, commit)
        return ref

    def fetch_from(self, clone: Path, sprint_id: str, *commits: str) -> None:
        """Fetch `commits` from a local clone, and keep them for the sprint."""
        self.run(
            *("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"),
            *("--no-recurse-submodules", str(clone)),
            *(f"{commit}:{KEPT}/{sprint_id}/{commit}" for commit in commits),
            env={"GIT_ALLOW_PROTOCOL": "file"},
        )

    def sprints_with_kept_refs(self) -> set[str]:
        """Return the ids of the sprints that have a kept ref here."""
        return {_sprint_id(ref) for ref in self._kept_refs()}

    def release_merged(
        self, merged: Mapping[str, str | None], base_branches: Iterable[str]
    ) -> None:
        """Delete the kept refs that merged sprints no longer need, and lose no commit by it.

        `merged` maps the id of each such sprint to its last commit. A ref goes if its commit is
        below that one or in a base branch, or only merges such commits, as a tested merge does.
        What no base branch has, as after a squash, is first added to the archive. Any other ref
        names work that was never merged, such as a stash, and stays.
        """
        kept = {ref: sha for ref, sha in self._kept_refs().items() if _sprint_id(ref) in merged}
        bases = [f"refs/heads/{branch}" for branch in base_branches]
        unmerged = self._history(kept.values(), without=[*bases, *filter(None, merged.values())])
        released = {
            ref: sha
            for ref, sha in kept.items()
            if sha not in unmerged
            or (len(unmerged[sha]) > 1 and not any(parent in unmerged for parent in unmerged[sha]))
        }
        if released:
            self._archive(released, bases)
            self._delete_kept_refs(released)

    def _kept_refs(self) -> dict[str, str]:
        return self.refs(KEPT)

    def _history(self, commits: Iterable[str], without: Iterable[str]) -> dict[str, list[str]]:
        """Return the parents of each commit that is reached from `commits` and not `without`."""
        revisions = "".join(f"{each}\n" for each in (*commits, *(f"^{w}" for w in without)))
        listed = self.run(
            "rev-list", "--ignore-missing", "--parents", "--stdin", stdin=revisions.encode()
        )
        return {commit: parents for commit, *parents in map(str.split, listed.text.splitlines())}

    def _archive(self, refs: dict[str, str], bases: list[str]) -> None:
        """Make the commits of `refs` reachable from the archive, unless a base already has them."""
        old = new = self.resolve(self._archive_ref)
        missing = self._history(refs.values(), without=[*bases, *filter(None, [old])])
        below = {parent for parents in missing.values() for parent in parents}
        tips = {sha: ref for ref, sha in refs.items() if sha in missing and sha not in below}
        if not tips:
            return
        empty_tree = self.run("mktree", stdin=b"").text
        for tip, ref in tips.items():
            new = self.run(
                *("commit-tree", "--no-gpg-sign", "-m", f"Keep {tip} of sprint {_sprint_id(ref)}"),
                *(("-p", new) if new else ()),
                *("-p", tip, empty_tree),
                env=identity(),
            ).text
        assert new
        self._move_archive(old, new)

    def _move_archive(self, old: str | None, new: str) -> None:
        """Move the archive to `new`. Raises if another job has moved it from `old` meanwhile."""
        self.run("update-ref", self._archive_ref, new, old or "")

    def _delete_kept_refs(self, refs: Iterable[str]) -> None:
        self.run("update-ref", "--stdin", stdin="".join(f"delete {r}\n" for r in refs).encode())

    def advance(self, branch: str, old: str | None, new: str) -> bool:
        """Move `branch` from `old` to `new`. Return False if it is at neither."""
        current = self.heads().get(branch)
        if current != old or current == new:
            return current == new
        try:
            self._move(branch, old, new)
        except GitError:
            self.refresh()
            if self.heads().get(branch) == old:
                raise
        return self.heads().get(branch) == new or self.is_ancestor(new, f"refs/heads/{branch}")

    def _move(self, branch: str, old: str | None, new: str) -> None:
        """Move `branch`, and fast-forward the work tree that has it checked out, if any does."""
        self._refuse_if_being_rewritten(branch)
        folder = self._checked_out_in(branch)
        if folder is None:
            self.run(
                "update-ref", "-m", "ailang-coordinator", f"refs/heads/{branch}", new, old or ""
            )
            return
        if old and not self.is_ancestor(old, new):
            raise GitError(
                f"{branch} is checked out in {folder}, and its history was rewritten to {new[:12]}."
                " Switch to another branch there, and retry.",
                permanent=True,
            )
        # Git refuses a fast-forward that would touch a file with changes of the user's.
        outcome = Repository(folder).attempt(
            *("merge", "-q", "--ff-only", "--no-overwrite-ignore", "--no-autostash"),
            *("--no-verify-signatures", "--no-squash", new),
        )
        if outcome.status != 0:
            files = [line.strip() for line in outcome.errors.split("\n") if line.startswith("\t")]
            cause = f"changes to {', '.join(files[:10])}" if files else outcome.errors.strip()
            raise GitError(
                f"{branch} is checked out in {folder}, which was left as it is because of "
                f"{cause}. Commit or stash your changes, or switch to another branch."
            )

    def _refuse_if_being_rewritten(self, branch: str) -> None:
        """Raise during a rebase of `branch`, whose end would undo whatever is merged meanwhile."""
        for folder in (self.git_dir, *self.git_dir.glob("worktrees/*")):
            for note in folder.glob("rebase-*/head-name"):
                if note.read_text().strip() == f"refs/heads/{branch}":
                    raise GitError(
                        f"{branch} is being rebased in {self.name}. Finish or abort that."
                    )

    def _checked_out_in(self, branch: str) -> Path | None:
        listing = os.fsdecode(self.run("worktree", "list", "--porcelain").output)
        for block in listing.split("\n\n"):
            lines = block.split("\n")
            folder = Path(lines[0].removeprefix("worktree "))
            if f"branch refs/heads/{branch}" in lines and folder.is_dir():
                return folder
        return None


def _sprint_id(kept_ref: str) -> str:
    """Return the sprint id in a kept ref, whose name ends with `ID/COMMIT`."""
    return kept_ref.split("/")[-2]


def local_workspace(location: str) -> Workspace:
    """Return the workspace at `location`. Raises unless that is the root of a repository."""
    folder = Path(location)
    if not ((folder / ".git").exists() or (folder / "HEAD").is_file()):
        raise CouldNotRun(
            f"The workspace {location} is not the root of a git repository. Correct `workspace`.",
            permanent=True,
        )
    return Workspace(folder)
