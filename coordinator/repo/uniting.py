"""Merges that keep both sides where both only add lines to a changelog or a `merge=union` file."""

import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from coordinator.domain.changelog_sections import heading_lines, united
from coordinator.domain.errors import CoordinatorError
from coordinator.domain.yaml_documents import parse_yaml
from coordinator.repo.checkout import Checkout
from coordinator.repo.git_command import GitResult, identity
from coordinator.repo.repository import Repository
from coordinator.repo.sprint_documents import RULES_FILE

_PROSE = r"(\.(md|markdown|mdx|rst|adoc|txt))"
_CHANGELOG = re.compile(
    rf"(?i)(.*/)?(change-?log|changes|history|news|release[-_]?notes){_PROSE}"
    rf"|(change-?log|changes|history|news)|changelogs/.*{_PROSE}"
)
# Longer than any line of such characters that a heading is underlined with.
_MARKER_SIZE = 301
_CONFLICT = re.compile(
    rb"(?ms)^<{N} .*?\n(.*?)^\|{N} .*?\n(.*?)^={N}\r?\n(.*?)^>{N} .*?\n".replace(
        b"N", b"%d" % _MARKER_SIZE
    )
)


@dataclass(frozen=True)
class MergeOutcome:
    """The files that still conflict after a merge, and those that were united."""

    conflicts: tuple[str, ...] = ()
    united: tuple[str, ...] = ()


def refuse_blind_unions(clone: Checkout) -> None:
    """Let a `merge=union` file conflict as any other. Git would unite changed lines too."""
    clone.run("config", "merge.union.driver", "git merge-file --marker-size=%L %A %O %B")


def merge_uniting(clone: Checkout, commit: str, message: str, base: str) -> MergeOutcome:
    """Merge `commit` into HEAD. `base` says which files may be united. A conflict is left open."""
    refuse_blind_unions(clone)
    unmerged = clone.merge(commit, message)
    outcome = unite_unmerged(clone, unmerged, base)
    if unmerged and not outcome.conflicts:
        clone.run("commit", "-q", "--no-gpg-sign", "--no-verify", "-m", message, env=identity())
    return outcome


def unite_unmerged(
    clone: Checkout, unmerged: Collection[str], base: str, *, replaying: bool = False
) -> MergeOutcome:
    """Resolve, in the index and on disk, those of the conflicted files that can be united."""
    done = []
    for path in sorted(unitable(clone, base, unmerged)):
        listed = clone.run("ls-files", "-z", "--unmerged", "--", f":(literal){path}").paths
        stages = {stage: (mode, blob) for mode, blob, stage, *_ in map(str.split, listed)}
        modes = {mode for mode, _ in stages.values()}
        if not ({"2", "3"} <= stages.keys() and modes in ({"100644"}, {"100755"})):
            continue
        blobs = clone.blobs(blob for _, blob in stages.values())
        old, ours, theirs = (blobs[stages[n][1]] if n in stages else b"" for n in "123")
        if (
            text := merged_text(clone, old, ours, theirs, unite=True, replaying=replaying)
        ) is not None:
            blob = clone.run("hash-object", "-w", "--no-filters", "--stdin", stdin=text).text
            clone.run("update-index", "--add", "--cacheinfo", modes.pop(), blob, path)
            clone.run("checkout-index", "-f", "--", path)
            done.append(path)
    return MergeOutcome(tuple(path for path in unmerged if path not in done), tuple(done))


def unitable(repo: Repository, base: str, paths: Collection[str]) -> set[str]:
    """Return those of `paths` that `base` has as a changelog, or marks with `merge=union`."""
    if not paths:
        return set()
    marked = {path for path, how in repo.attribute(base, "merge", paths).items() if how == "union"}
    named: Collection[str] = ()
    # Rules that cannot be read are reported by whatever runs the tests.
    with suppress(CoordinatorError, LookupError, TypeError, ValueError):
        globs = parse_yaml(repo.document(base, RULES_FILE) or "", RULES_FILE)["docs"]["changelog"]
        spec = GitIgnoreSpec.from_lines([globs] if isinstance(globs, str) else globs)
        named = [p for p in paths if spec.match_file(p) and re.search(rf"{_PROSE}$", p)]
    found = {*marked, *named, *filter(_CHANGELOG.fullmatch, paths)}
    return found - repo.attribute(base, "filter", found).keys()


def merged_text(
    repo: Repository,
    old: bytes,
    ours: bytes,
    theirs: bytes,
    *,
    unite: bool,
    replaying: bool = False,
) -> bytes | None:
    """Return the merge of three versions of a file, or None if they conflict.

    When `replaying`, their addition may stand beside entries that our side has dropped.
    """
    merged = _merge_file(repo, old, ours, theirs, f"--marker-size={_MARKER_SIZE}")
    if merged.status == 0:
        return merged.output
    conflicts = _CONFLICT.findall(merged.output)
    allowed = (not found[1] or (replaying and _adds_beside_dropped(*found)) for found in conflicts)
    if not (unite and conflicts and all(allowed)):
        return None
    return _CONFLICT.sub(lambda found: _both(*found.groups()), merged.output)


def with_additions(repo: Repository, before: str | None, text: str, now: bytes) -> bytes:
    """Return `now` with what `text` has added to `before`. Additions at one place both stay."""
    old, added = (before or "").encode(), text.encode()
    if now in (old, added, b""):
        return added
    merged = _merge_file(repo, old, now, added, f"--marker-size={_MARKER_SIZE}").output
    return _CONFLICT.sub(lambda found: _with_added_lines(*found.groups()), merged)


def _with_added_lines(ours: bytes, old: bytes, theirs: bytes) -> bytes:
    """Return our lines with those that they have added around the old ones, or else with all."""
    above, kept, below = (b"\n" + theirs).partition(b"\n" + old)
    return (above + b"\n")[1:] + ours + below if old and kept else ours + theirs


def with_correction(repo: Repository, wrong: bytes, corrected: bytes, now: bytes) -> bytes:
    """Return `now` with the change from `wrong` to `corrected`, which wins any conflict."""
    return _merge_file(repo, wrong, now, corrected, "--theirs").output


def _merge_file(repo: Repository, old: bytes, ours: bytes, theirs: bytes, option: str) -> GitResult:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("ours", "old", "theirs")]
        for file, content in zip(files, (ours, old, theirs), strict=True):
            file.write_bytes(content)
        # Without `--diff3`, git moves the lines that both sides share out of a conflict.
        return repo.attempt("merge-file", "-p", "--diff3", option, *map(str, files))


def _adds_beside_dropped(ours: bytes, old: bytes, theirs: bytes) -> bool:
    entries = old.splitlines(keepends=True)
    is_dropped = not any(line.strip() and line in entries for line in ours.splitlines(True))
    return is_dropped and b"\n" + old in b"\n" + theirs and not heading_lines(entries)


def _both(ours: bytes, old: bytes, theirs: bytes) -> bytes:
    added = (b"\n" + theirs).replace(b"\n" + old, b"\n", 1)[1:]
    return b"".join(united(ours.splitlines(keepends=True), added.splitlines(keepends=True)))
