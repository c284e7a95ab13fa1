"""Compares a sprint's own change with a base: before and after that has moved."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from coordinator.domain import changelog_sections
from coordinator.repo.checkout import Checkout
from coordinator.repo.git_command import identity
from coordinator.repo.repository import Repository
from coordinator.repo.scratch_clones import scratch_clone_path
from coordinator.repo.uniting import merge_uniting, merged_text, refuse_blind_unions, unitable

# How many of the base's commits are searched for a squashed copy of a change.
_MOST_SEARCHED = 30


@dataclass(frozen=True)
class Comparison:
    """How a commit differs from an earlier one of its sprint, apart from what the base brought."""

    # It is the earlier commit on a newer base. Where the two conflicted, its own lines are there.
    same_own_lines: bool
    # From the earlier change on the newer base, with any conflict marked, to the commit. A file
    # whose own lines are the same is left out.
    patch: str


def compare_own_change(repo: Repository, fork: str, old: str, base: str, new: str) -> Comparison:
    """Compare `new` with the change from `fork` to `old`, as that applies where `new` forks."""
    brought = repo.fork_point(base, new)
    with scratch_clone_path() as place:
        clone = Checkout.create(repo, place, brought)
        for needed in (fork, old, new):
            repo.fetch_missing(needed)
        refuse_blind_unions(clone)
        arguments = ("--no-gpg-sign", "-p", fork, "-m", "the sprint", clone.tree(old))
        change = clone.run("commit-tree", *arguments, env=identity()).text
        clone.attempt("cherry-pick", "--no-commit", change, env=identity())
        conflicted = set(clone.run("diff", "--name-only", "-z", "--diff-filter=U").paths)
        clone.run("add", "--update")
        # Each file as the approved change knew it. One that the sprint renamed is left out.
        earlier = {path: path for path in conflicted}
        earlier |= {
            c.path: c.old_path for c in repo.changes(fork, brought) if c.old_path and c.path
        }
        renamed = {c.path for c in repo.changes(fork, old) if c.old_path not in (None, c.path)}
        changelogs = unitable(repo, base, conflicted)
        kept = [
            path
            for path in conflicted - renamed
            if _are_the_same(
                _lines(repo, fork, old, earlier[path]),
                _lines(repo, brought, new, path),
                is_changelog=path in changelogs,
            )
        ]
        if kept:
            clone.run("reset", "-q", new, "--", *(f":(literal){path}" for path in kept))
        trial = clone.run("write-tree").text
        is_same = trial == clone.tree(new) and len(kept) == len(conflicted)
        return Comparison(is_same, clone.diff(trial, new))


def _lines(repo: Repository, fork: str, commit: str, path: str) -> list[bytes]:
    """Return what a change does to a file, without where: its modes, and its lines in order."""
    options = ("-r", "-p", "-U0", "--text", "--no-renames", "--histogram")
    patch = repo.run("diff-tree", *options, fork, commit, "--", f":(literal){path}").output
    header, _, body = patch.partition(b"\n@@")
    modes = re.findall(rb"(?m)^(?:deleted file|new) mode \d+", header)
    # Two additions at one place need a blank line between them.
    lines = [line for line in body.split(b"\n")[1:] if line[:1] in b"+-" and line[1:].strip()]
    return modes + lines


def _without_headings(lines: list[bytes], kept: Collection[bytes] = ()) -> list[bytes]:
    """Return a change's lines without the headings that it adds, apart from those in `kept`."""
    added = [line[1:] for line in lines if line.startswith(b"+")]
    headings = {b"+" + line for line in changelog_sections.heading_lines(added)}
    return [line for line in lines if line not in headings or line in kept]


def _are_the_same(old: list[bytes], new: list[bytes], *, is_changelog: bool) -> bool:
    """Compare two changes. In a changelog a heading may be gone, since the base has it by now."""
    return new == (_without_headings(old, new) if is_changelog else old)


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
    with scratch_clone_path() as place:
        clone = Checkout.create(repo, place, base)
        return merge_uniting(clone, commit, "Trial", base).conflicts


def find_squashed(
    repo: Repository, fork: str, commit: str, base: str, not_before: str | None = None
) -> str | None:
    """Return the first commit of `base` that holds the whole change from `fork` to `commit`.

    `not_before` is the commit of `base` at which the search begins.
    """
    paths = {path for c in repo.changes(fork, commit) for path in (c.old_path, c.path) if path}
    old, now = repo.files(fork), repo.files(base)
    if not paths or any(old.get(path) == now.get(path) for path in paths):
        return None
    only = [f":(literal){path}" for path in sorted(paths)[:200]]
    span = [f"{fork}..{base}", *(["--not", f"{not_before}^@"] if not_before else [])]
    listed = repo.run("rev-list", "--first-parent", f"-{_MOST_SEARCHED}", *span, "--", *only)
    changelogs = unitable(repo, base, paths)

    def holds(candidate: str, path: str) -> bool:
        if repo.entry(candidate, path) == repo.entry(commit, path):
            return True
        if not (repo.entry(candidate, path) and repo.entry(commit, path)):
            return False
        if path not in changelogs:
            texts = [repo.content(each, path) for each in (fork, candidate, commit)]
            if (merged := merged_text(repo, *texts, unite=False)) is not None:
                return merged == texts[1]
        # Whoever squashed it has settled a conflict here, or has placed the entry anew.
        wanted, found = _lines(repo, fork, commit, path), iter(_lines(repo, fork, candidate, path))
        wanted = _without_headings(wanted) if path in changelogs else wanted
        return bool(wanted) and all(line in found for line in wanted)

    candidates = reversed(listed.text.split())
    return next((c for c in candidates if all(holds(c, path) for path in paths)), None)
