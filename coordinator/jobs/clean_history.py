"""Rewrites an executor's commits as the user's, without the files that must not be committed.

This happens in the daemon's staging repository, so that the workspace never has an object that was
left out.
"""

import os
import posixpath
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from coordinator.domain.documents import MAX_BYTES
from coordinator.domain.errors import CouldNotRun
from coordinator.jobs import secret_files
from coordinator.jobs.left_out import HUGE, LeftOut
from coordinator.repo import lfs
from coordinator.repo.authorship import Author, Commit, read_commits
from coordinator.repo.git_command import identity
from coordinator.repo.junk import Junk, folders_of, is_cache
from coordinator.repo.repository import Repository

_LOCK_FILE = re.compile(r"(\.lockb?|-lock\.(json|yaml)|go\.sum)$")
_MANIFESTS = ("pyproject.toml", "package.json", "Cargo.toml", "go.mod", "Pipfile", "Gemfile")


@dataclass(frozen=True)
class Difference:
    """The change to one path. Each side is a mode and an object id, or zeros for no file."""

    old: str
    new: str

    @property
    def added(self) -> bool:
        return self.old.startswith("000000")

    @property
    def deleted(self) -> bool:
        return self.new.startswith("000000")

    @property
    def blob(self) -> str | None:
        """The new content, if the path is a regular file."""
        return self.new.split()[1] if self.new.startswith("100") else None


def read_differences(fields: list[str]) -> dict[str, Difference]:
    """Parse git's raw diff format, already split at NUL."""
    found = {}
    for details, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = details.removeprefix(":").split()
        found[path] = Difference(f"{old_mode} {old}", f"{new_mode} {new}")
    return found


@dataclass(frozen=True)
class BeforeAgent:
    """How the clone differed from its commit when the agent started."""

    changed: Mapping[str, Difference] = field(default_factory=dict)
    # The files that no `.gitignore` covers. A repository inside the clone ends with a slash.
    untracked: frozenset[str] = frozenset()
    copied: frozenset[str] = frozenset()

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self.untracked for folder in folders_of(path)}

    def had(self, path: str) -> bool:
        return path in self.untracked or path in self._folders

    def had_repository_around(self, path: str) -> bool:
        return any(folder in self.untracked for folder in folders_of(f"{path}/"))


class HistoryCleaner:
    """Cleans and signs the commits that an executor made in one run."""

    def __init__(
        self,
        staging: Repository,
        author: Author,
        initial_commits: list[str],
        before: BeforeAgent,
        left: LeftOut,
    ) -> None:
        """`initial_commits` are the base, and then the commit that the executor started from."""
        self._staging = staging
        self._author = author
        self._workspace = author.workspace
        self._initial_commits = initial_commits
        self._before = before
        self._left_out = left
        self._trees = [self._workspace.files(commit) for commit in initial_commits]
        known_heads = self._workspace.refs("refs/heads", "refs/tags", "refs/remotes").values()
        self._exclude_known = [f"^{commit}" for commit in {*initial_commits, *known_heads}]

    def _new_commits(self, *tips: str) -> dict[str, Commit]:
        """Return the commits that the executor made, parents first."""
        return read_commits(
            self._staging, [*tips, *self._exclude_known], "--reverse", "--topo-order"
        )

    def clean(self, tips: set[str], automatic: str | None) -> dict[str, str]:
        """Return a cleaned, unsigned version of each of `tips`.

        `automatic` is the commit that the coordinator made from the executor's uncommitted changes.
        """
        cleaned: dict[str, str] = {}
        unsigned = replace(self._author, signs=False)
        for name, commit in self._new_commits(*tips).items():
            parents = tuple(dict.fromkeys(cleaned.get(each, each) for each in commit.parents))
            draft = self._as_the_users(replace(commit, parents=parents))
            tree = self._clean_tree(name, draft, deliberate=name != automatic)
            only_left_out = (
                tree != commit.tree and len(parents) == 1 and tree == self._staging.tree(parents[0])
            )
            cleaned[name] = (
                parents[0]
                if only_left_out
                else unsigned.write(self._staging, replace(draft, tree=tree))
            )
        return {tip: cleaned.get(tip, tip) for tip in tips}

    def finish(self, tip: str) -> str:
        """Return the cleaned `tip` ready for the branch: signed, and listing what was left out."""
        final: dict[str, str] = {}
        for name, commit in self._new_commits(tip).items():
            parents = tuple(final.get(each, each) for each in commit.parents)
            message = (
                self._left_out.with_trailers(commit.message) if name == tip else commit.message
            )
            wanted = replace(commit, parents=parents, message=message)
            done = wanted == commit and not self._author.signs
            final[name] = name if done else self._author.write(self._staging, wanted)
        return final.get(tip, tip)

    def _as_the_users(self, commit: Commit) -> Commit:
        """Make the user the author, unless this is a colleague's commit, rebased or picked."""
        own, author = self._author.own(commit), commit.author
        if author == own.author or author.email == identity()["GIT_AUTHOR_EMAIL"]:
            return own
        by_author = ("--branches", "--remotes", "--tags", "-F", f"--author=<{author.email}>")
        their_commits = read_commits(self._workspace, [], *by_author).values()
        return (
            replace(own, author=author) if any(c.author == author for c in their_commits) else own
        )

    def _clean_tree(self, name: str, commit: Commit, *, deliberate: bool) -> str:
        changes = self._changes(commit)
        restored = dict(self._setup_changes(changes, commit, deliberate=deliberate))
        changes = {path: change for path, change in changes.items() if path not in restored}
        for (shown, reason), paths in self._paths_to_leave_out(name, changes).items():
            if not (is_cache(shown) or (reason == "junk" and self._before.had(shown))):
                for path in self._left_out.add(shown, reason, paths):
                    self._save_from_history(path, changes[path])
            restored |= {path: changes.pop(path).old for path in paths}
        self._copy_lfs_content(name, changes)
        if not restored:
            return commit.tree
        lines = "".join(f"{entry}\t{path}\0" for path, entry in restored.items())
        self._staging.run("read-tree", commit.tree)
        self._staging.run("update-index", "-z", "--index-info", stdin=os.fsencode(lines))
        return self._staging.run("write-tree").text

    def _changes(self, commit: Commit) -> dict[str, Difference]:
        """Return what the commit has that neither a parent, the base nor the branch had."""
        first, *others = (
            read_differences(self._staging.run("diff-tree", "-r", "-z", parent, commit.tree).paths)
            for parent in commit.parents or [self._staging.run("mktree", stdin=b"").text]
        )
        return {
            path: change
            for path, change in first.items()
            if all(path in other for other in others)
            and change.new
            not in (f"{t[path].mode} {t[path].blob}" for t in self._trees if path in t)
        }

    def _setup_changes(
        self, changes: Mapping[str, Difference], commit: Commit, *, deliberate: bool
    ) -> Iterator[tuple[str, str]]:
        """Yield each path that the set-up changed, with the entry to restore."""
        junk, message = Junk(changes, self._tracked), commit.message
        for path, change in changes.items():
            earlier = self._before.changed.get(path)
            if change.added and self._before.had_repository_around(path):
                yield path, change.old
            elif earlier and earlier.new == change.new and not self._is_intended(path, message):
                if (deliberate or not earlier.added) and not junk.root(path):
                    self._left_out.add(path, "setup", [])
                yield path, self._entry_without_setup(path, change, commit)

    def _entry_without_setup(self, path: str, change: Difference, commit: Commit) -> str:
        """Return the path's entry when the run began, or the one that merging the base gave it."""
        base, start = self._initial_commits[0], self._initial_commits[-1]
        fork = self._workspace.files(self._workspace.fork_point(base, start))
        on_base = self._trees[0].get(path)
        if on_base == fork.get(path) or not any(
            self._staging.is_ancestor(base, parent) for parent in commit.parents
        ):
            return self._before.changed[path].old
        if self._trees[-1].get(path) != fork.get(path):
            return change.old
        return f"{on_base.mode} {on_base.blob}" if on_base else f"000000 {'0' * len(base)}"

    def _is_intended(self, path: str, message: str) -> bool:
        """Return whether a change by the set-up belongs to the work.

        It does if the commit message names the path, or if it is a lock file and an earlier round
        changed a manifest.
        """
        # The name of a built program, such as `server`, is also a word of ordinary sentences.
        name = f"`{path}`" if re.fullmatch(r"[\w-]+", path) and path.islower() else path
        if name in message and re.search(rf"(?<![\w./-]){re.escape(name)}(?!\.?[\w/-])", message):
            return True
        if not (_LOCK_FILE.search(path) and path in self._trees[-1]):
            return False
        start = self._initial_commits[-1]
        earlier = self._workspace.changes(
            self._workspace.fork_point(self._initial_commits[0], start), start
        )
        return any(posixpath.basename(change.path or "") in _MANIFESTS for change in earlier)

    @cached_property
    def _tracked(self) -> set[str]:
        return {path for tree in self._trees for path in tree}

    def _paths_to_leave_out(
        self, name: str, changes: Mapping[str, Difference]
    ) -> dict[tuple[str, str], list[str]]:
        """Return the paths to leave out, keyed by the file or folder to report and the reason."""
        written = {path: change for path, change in changes.items() if not change.deleted}
        gone = {(posixpath.basename(p), c.old) for p, c in changes.items() if c.deleted}
        moved = {p for p, c in written.items() if (posixpath.basename(p), c.new) in gone}
        # Content that the project had already is no new secret or huge file under another name.
        renamed = {c.old for p, c in changes.items() if c.deleted and p in self._tracked}
        junk = Junk((path for path in written if written[path].added), self._tracked)
        refused: dict[tuple[str, str], list[str]] = defaultdict(list)
        files = {}
        for path, change in written.items():
            if change.added and path in self._before.copied:
                refused[path, "copied"].append(path)
            elif change.added and (root := junk.root(path)):
                refused[root, "junk"].append(path)
            elif change.blob and path not in moved:
                files[path] = change
        refused |= {
            (path, reason): [path]
            for path, reason in self._rejected_by_content(name, files)
            if reason == "unencrypted" or files[path].new not in renamed
        }
        return {key: paths for key, paths in refused.items() if not moved.issuperset(paths)}

    def _rejected_by_content(
        self, name: str, files: Mapping[str, Difference]
    ) -> Iterator[tuple[str, str]]:
        """Yield each file that is left out because of its content, with the reason."""
        blobs = {path: change.blob or "" for path, change in files.items()}
        sizes = self._staging.sizes(blobs.values())
        locked = "git-crypt" not in self._workspace.own_filters
        filters = self._staging.filters(name) if locked and files else {}
        encrypted = {path for path in files if filters.get(path, "").startswith("git-crypt")}
        # A file is new also if an earlier commit of this run has added it.
        new = files.keys() - self._tracked
        read = [p for p in files if p in encrypted or (p in new and sizes[blobs[p]] <= MAX_BYTES)]
        contents = self._staging.blobs(blobs[path] for path in read)
        for path, blob in blobs.items():
            content = contents.get(blob, b"")
            was_huge = any(path in tree and tree[path].size > HUGE for tree in self._trees)
            if sizes[blob] > HUGE and not was_huge:
                yield path, "huge"
            elif path in encrypted and content and not content.startswith(secret_files.ENCRYPTED):
                yield path, "unencrypted"
            elif path in new and secret_files.is_secret(path, content):
                yield path, "secret"

    def _save_from_history(self, path: str, change: Difference) -> None:
        """Save a left-out file that a later commit deleted, or that is on another branch."""
        if change.blob and (target := self._left_out.place_for(path)):
            unpacked = self._staging.run("unpack-file", change.blob).text
            shutil.move(self._staging.path / unpacked, target)

    def _copy_lfs_content(self, name: str, changes: Mapping[str, Difference]) -> None:
        blobs = {path: change.blob for path, change in changes.items() if change.blob}
        oids = lfs.pointers(self._staging, blobs.values())
        known = {entry.blob for tree in self._trees for entry in tree.values()} if oids else set()
        for path, blob in blobs.items():
            if blob not in oids or blob in known:
                continue
            taken = lfs.copy_object(self._workspace, oids[blob], self._left_out.clone / ".git/lfs")
            if not taken and self._staging.filters(name).get(path) == "lfs":
                raise CouldNotRun(f"{path} points to Git LFS content that the clone does not have.")
