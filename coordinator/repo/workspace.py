"""The repository that a sprint belongs to."""

import os
from itertools import pairwise
from pathlib import Path

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.names import MAIN_LINES
from coordinator.repo.repository import GitError, Repository, identity, read_inside

KEPT = "refs/ailang/kept"
# In a mirror, the reflog of each ref here lists the heads that a base branch was seen at.
_SEEN_BASES = "refs/ailang/bases"


class Workspace(Repository):
    """A repository on this machine. Its work tree, if it has one, is the user's."""

    def refresh(self, *, strictly: bool = False) -> None:
        """Learn of changes made elsewhere. Unless `strictly`, what was last seen may have to do."""

    def adopt(self, branch: str, sprint_id: str, seen: tuple[str, ...]) -> None:
        """Take in what an executor committed in the user's checkout and did not push."""

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def has_work_tree(self) -> bool:
        return (self.path / ".git").exists()

    def heads(self) -> dict[str, str]:
        return {
            ref.removeprefix("refs/heads/"): sha for ref, sha in self.refs("refs/heads").items()
        }

    def base_branch(self, configured: str | None) -> str:
        heads = self.heads()
        name = configured or self.default_branch(heads)
        if name is None:
            fix = "no obvious base branch. Check it out, or set `merge_branch`"
            problem = fix if heads or self.resolve("HEAD") else "no commit yet. Make one"
            raise CouldNotRun(f"{self.name} has {problem}.", permanent=True)
        self.base_head(name)
        return name

    def base_head(self, branch: str) -> str:
        if head := self.heads().get(branch):
            return head
        raise CouldNotRun(
            f"The merge branch {branch} does not exist in {self.name}. Create it, or set "
            "`merge_branch`.",
            permanent=True,
        )

    def note_base(self, branch: str, head: str) -> None:
        """For a mirror, whose branches have no reflog. Another job may be noting it just now."""
        self.attempt(
            "update-ref", "--create-reflog", f"{_SEEN_BASES}/{branch}", head, env=identity()
        )

    def former_heads(self, branch: str) -> set[str]:
        """The commits that `branch` has been at, as far as a reflog tells."""
        refs = (f"refs/heads/{branch}", f"{_SEEN_BASES}/{branch}")
        logs = (self.attempt("rev-list", "--walk-reflogs", ref, "--").text for ref in refs)
        return {commit for log in logs for commit in log.split()}

    def taken_up(self, branch: str, base_branch: str) -> set[str]:
        """Where `branch` was when the user switched to it from a base that lacked that commit."""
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
        """A sprint's work lands on its branch with no approval, so that must be no one else's."""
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
        return read_inside(self.path, path) if self.has_work_tree else None

    def keep(self, sprint_id: str, commit: str) -> str:
        """Hold on to `commit`, whatever happens to its branch. Returns the ref that does."""
        ref = f"{KEPT}/{sprint_id}/{commit}"
        self.run("update-ref", ref, commit)
        return ref

    def fetch_from(self, clone: Path, sprint_id: str, *commits: str) -> None:
        self.run(
            *("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc"),
            *("--no-recurse-submodules", str(clone)),
            *(f"{commit}:{KEPT}/{sprint_id}/{commit}" for commit in commits),
            env={"GIT_ALLOW_PROTOCOL": "file"},
        )

    def release_merged(self, sprint_id: str, base: str) -> None:
        """Drop the refs of kept commits that the base now holds."""
        merged = self.refs(f"--merged={base}", f"{KEPT}/{sprint_id}/")
        self.run("update-ref", "--stdin", stdin="".join(f"delete {r}\n" for r in merged).encode())

    def advance(self, branch: str, old: str | None, new: str) -> bool:
        """Move `branch` from `old` to `new`. False if it is at neither."""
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
        """The end of a rebase sets its branch, and would undo whatever was merged meanwhile."""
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


def local_workspace(location: str) -> Workspace:
    folder = Path(location)
    if not ((folder / ".git").exists() or (folder / "HEAD").is_file()):
        raise CouldNotRun(
            f"The workspace {location} is not the root of a git repository. Correct `workspace`.",
            permanent=True,
        )
    return Workspace(folder)
