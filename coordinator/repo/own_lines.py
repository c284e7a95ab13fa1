"""Compares a sprint's own change with a base: before and after that has moved."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository, identity
from coordinator.repo.uniting import merge_uniting, merged_text, refuse_blind_unions, unitable

# How many of the base's commits are searched for a squashed copy of a change.
_MOST_SEARCHED = 30


@dataclass(frozen=True)
class Comparison:
    """How a commit differs from an earlier one of its sprint, apart from what the base brought."""

    # It is the earlier commit on a newer base. Where the two conflicted, its own lines are there.
    same_own_lines: bool
    # From the earlier change on the newer base, with any conflict marked, to the commit.
    patch: str


def compare_own_change(repo: Repository, fork: str, old: str, base: str, new: str) -> Comparison:
    """Compare `new` with the change from `fork` to `old`, as that applies where `new` forks."""
    brought = repo.fork_point(base, new)
    with tempfile.TemporaryDirectory() as folder:
        clone = Checkout.create(repo, Path(folder, "clone"), brought)
        for needed in (fork, old, new):
            repo.fetch_missing(needed)
        refuse_blind_unions(clone)
        arguments = ("--no-gpg-sign", "-p", fork, "-m", "the sprint", clone.tree(old))
        change = clone.run("commit-tree", *arguments, env=identity()).text
        clone.attempt("cherry-pick", "--no-commit", change, env=identity())
        conflicted = set(clone.run("diff", "--name-only", "-z", "--diff-filter=U").paths)
        clone.run("add", "--update")
        trial = clone.run("write-tree").text
        differing = set(clone.run("diff-tree", "-r", "-z", "--name-only", trial, new).paths)
        same = (
            brought != fork
            and differing <= conflicted
            and all(_lines(repo, fork, old, p) == _lines(repo, brought, new, p) for p in conflicted)
        )
        return Comparison(same, clone.diff(trial, new))


def _lines(repo: Repository, fork: str, commit: str, path: str) -> list[bytes]:
    """Return what a change does to a file, without where: its modes, and its lines in order."""
    options = ("-r", "-p", "-U0", "--text", "--no-renames", "--histogram")
    patch = repo.run("diff-tree", *options, fork, commit, "--", f":(literal){path}").output
    header, _, body = patch.partition(b"\n@@")
    modes = re.findall(rb"(?m)^(?:deleted file|new) mode \d+", header)
    # Two additions at one place need a blank line between them, and may share a heading.
    lines = [line for line in body.split(b"\n")[1:] if line[:1] in b"+-" and line[1:].strip()]
    is_prose = path in unitable(repo, fork, [path])
    return modes + [line for line in lines if not (is_prose and line.startswith(b"+#"))]


def conflicting_files(repo: Repository, base: str, commit: str) -> tuple[str, ...]:
    """Return the files that conflict if `commit` is merged into `base`.

    A clone is made only if a file that both changed does not merge by itself.
    """
    fork = repo.fork_point(base, commit)
    old, ours, theirs = (repo.files(each) for each in (fork, base, commit))
    changed = (path for c in repo.changes(fork, commit) for path in {c.old_path, c.path} if path)
    both = [p for p in changed if ours.get(p) not in (old.get(p), theirs.get(p))]
    may_unite = unitable(repo, base, both)

    def merges(path: str) -> bool:
        texts = (repo.content(each, path) for each in (fork, base, commit))
        is_in_both = path in ours and path in theirs
        return is_in_both and merged_text(repo, *texts, unite=path in may_unite) is not None

    if all(map(merges, both)):
        return ()
    with tempfile.TemporaryDirectory() as folder:
        clone = Checkout.create(repo, Path(folder, "clone"), base)
        return merge_uniting(clone, commit, "Trial", base).conflicts


def find_squashed(repo: Repository, fork: str, commit: str, base: str) -> str | None:
    """Return the first commit of `base` that holds the whole change from `fork` to `commit`."""
    paths = {path for c in repo.changes(fork, commit) for path in (c.old_path, c.path) if path}
    old, now = repo.files(fork), repo.files(base)
    if not paths or any(old.get(path) == now.get(path) for path in paths):
        return None
    only = [f":(literal){path}" for path in sorted(paths)[:200]]
    listed = repo.run(
        "rev-list", "--first-parent", f"-{_MOST_SEARCHED}", f"{fork}..{base}", "--", *only
    )
    wanted = {path: _lines(repo, fork, commit, path) for path in paths}

    def holds(candidate: str, path: str) -> bool:
        if repo.entry(candidate, path) == repo.entry(commit, path):
            return True
        found = iter(_lines(repo, fork, candidate, path))
        return bool(wanted[path]) and all(line in found for line in wanted[path])

    candidates = reversed(listed.text.split())
    return next((c for c in candidates if all(holds(c, path) for path in paths)), None)
