"""Puts a sprint's own commits on a newer base, as the user, and moves its branch there."""

from dataclasses import replace
from pathlib import Path

from coordinator.config.settings import Settings
from coordinator.domain import markdown
from coordinator.domain.contract import Contract
from coordinator.domain.sprint import Sprint
from coordinator.repo.authorship import Author, read_commits
from coordinator.repo.checkout import Checkout
from coordinator.repo.replay import CommitReplay, Conflicts, Rewrite
from coordinator.repo.uniting import merge_uniting
from coordinator.repo.workspace import KEPT, Workspace


def commit_author(
    settings: Settings, workspace: Workspace, sprint: Sprint, fallback: str = "ailang-coordinator"
) -> Author:
    """Return the author of a sprint's commits. `fallback` is the name if the user has none."""
    earlier = (f"{KEPT}/{sprint.sprint_id}/", f"refs/heads/{sprint.branch}")
    return Author.of(workspace, settings.options.git_identity, fallback, earlier)


class BranchUpdate:
    """Makes the new commits of one sprint in `folder`, and keeps them. It moves no branch."""

    def __init__(
        self, settings: Settings, workspace: Workspace, sprint: Sprint, base: str, folder: Path
    ) -> None:
        self._workspace, self._sprint, self._base, self._folder = workspace, sprint, base, folder
        self._author = commit_author(settings, workspace, sprint)

    def merged(self, commit: str) -> str | Conflicts:
        """Return a commit that merges the base into `commit`."""
        sprint, clone = self._sprint, Checkout.create(self._workspace, self._folder, commit)
        message = f"Merge {sprint.target_branch} into {sprint.branch}"
        if files := merge_uniting(clone, self._base, message, self._base).conflicts:
            return Conflicts(files)
        head = self._author.reissue(clone, clone.head())
        self._workspace.fetch_from(clone.path, sprint.sprint_id, head)
        return head

    def replayed(self, commit: str, rewrite: Rewrite, contract: Contract) -> str | Conflicts:
        """Return the last of the sprint's own commits, made again on the base."""
        workspace, author, head = self._workspace, self._author, self._base
        documents = contract.document_paths
        documents |= set(filter(None, map(markdown.implemented_path, documents)))
        replay = CommitReplay(workspace, self._folder, head, documents)
        steps = replay.trees(commit, rewrite)
        if isinstance(steps, Conflicts):
            return steps
        originals = read_commits(workspace, rewrite.own, "--no-walk") if steps else {}
        for tree, old in steps:
            # As in a rebase, each commit keeps its author, and the user is its committer.
            moved = replace(originals[old], tree=tree, parents=(head,))
            head = author.write(replay.clone, replace(author.own(moved), author=moved.author))
        workspace.fetch_from(replay.clone.path, self._sprint.sprint_id, head)
        return head
