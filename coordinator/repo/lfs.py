"""Downloads, copies and uploads Git LFS content, for which a commit has only a pointer."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from pathspec import GitIgnoreSpec

from coordinator.repo.git_command import GitError
from coordinator.repo.repository import Repository

_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\s"
)
_LONGEST_POINTER = 1024
_REMOTE = "ailang-lfs"
_BATCH_SIZE = 200
_SELECTION = ("lfs.fetchinclude", "lfs.fetchexclude")


def is_installed() -> bool:
    return shutil.which("git-lfs") is not None


def downloads_by_itself(repo: Repository) -> bool:
    """Return False after `git lfs install --skip-smudge`, which turns automatic downloads off."""
    return "--skip" not in repo.user_settings.get("filter.lfs.smudge", "")


def object_path(store: Path, oid: str) -> Path:
    return store / "objects" / oid[:2] / oid[2:4] / oid


def pointers(repo: Repository, blobs: Iterable[str]) -> dict[str, str]:
    """Return the content id of each of `blobs` that is a pointer."""
    small = [blob for blob, size in repo.sizes(blobs).items() if size < _LONGEST_POINTER]
    matches = {blob: _POINTER.match(data) for blob, data in repo.blobs(small).items()}
    return {blob: match[1].decode() for blob, match in matches.items() if match}


def copy_object(repo: Repository, oid: str, store: Path) -> bool:
    """Copy content from another `store`, unless it is damaged. Returns whether `repo` has it."""
    source, target = object_path(store, oid), object_path(repo.lfs_store, oid)
    if target.exists() or not source.is_file():
        return target.exists()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=repo.lfs_store) as folder:
            draft = Path(shutil.copyfile(source, Path(folder) / oid))
            with draft.open("rb") as content:
                if hashlib.file_digest(content, "sha256").hexdigest() != oid:
                    return False
                os.fsync(content.fileno())
            draft.rename(target)
    except OSError as error:
        raise GitError(f"Cannot store a Git LFS file in {repo.lfs_store}: {error}.") from None
    return True


def _missing(repo: Repository, oids: Iterable[str]) -> set[str]:
    """Return the content ids that neither `repo` nor the user's checkout has."""
    user_store = repo.user_repository.lfs_store
    return {oid for oid in set(oids) if not copy_object(repo, oid, user_store)}


def download(repo: Repository, commit: str) -> None:
    """Download the LFS files of `commit`, except those that the user's settings exclude."""
    files = repo.files(commit)
    stored = [path for path, name in repo.filters(commit).items() if name == "lfs"]
    included, excluded = (_matching_setting(repo, key, stored) for key in _SELECTION)
    stored = sorted(set(stored if included is None else included) - set(excluded or ()))
    if not (stored and is_installed()):
        return
    oids = pointers(repo, (files[path].blob for path in stored))
    if not (missing := _missing(repo, oids.values())) or not downloads_by_itself(repo):
        return
    cause = "It has no remote to download from."
    if remote := repo.remote():
        name, options = (
            (_REMOTE, _remote_options(remote.address)) if remote.is_url else (remote.address, ())
        )
        for key in _SELECTION:
            options += ("-c", f"{key}={repo.user_settings.get(key, '')}")
        outcome = repo.attempt(*options, "lfs", "fetch", name, commit, env=remote.env)
        if outcome.status == 0:
            return
        cause = outcome.problem
    first = next((path for path in stored if oids.get(files[path].blob) in missing), stored[0])
    raise GitError(
        f"{repo.work_tree} lacks the content of the Git LFS file {first}, and cannot download it."
        f" Run `git lfs fetch` there, or have its author run `git lfs push --all`. {cause}"
    )


def _matching_setting(repo: Repository, key: str, paths: list[str]) -> list[str] | None:
    """Return the `paths` that match the user's patterns under `key`, or None if it is unset."""
    if not (patterns := repo.user_settings.get(key)):
        return None
    spec = GitIgnoreSpec.from_lines(pattern.strip() for pattern in patterns.split(","))
    return [path for path in paths if spec.match_file(path)]


def upload(
    repo: Repository, url: str, env: Mapping[str, str], commit: str, known: Iterable[str]
) -> None:
    """Send the content of the LFS files that `commit` has gained since the commits `known`."""
    if not (repo.lfs_store.exists() or repo.user_repository.lfs_store.exists()):
        return
    revisions = "".join([f"{commit}\n", *(f"^{each}\n" for each in known)]).encode()
    listed = repo.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=revisions)
    oids = set(pointers(repo, listed.text.split()).values())
    # Content that we never had was pushed by someone else.
    available = sorted(oids - _missing(repo, oids))
    for start in range(0, len(available), _BATCH_SIZE):
        command = ("lfs", "push", "--object-id", _REMOTE, *available[start : start + _BATCH_SIZE])
        outcome = repo.attempt(
            *_remote_options(url), "-c", "lfs.locksverify=false", *command, env=env
        )
        if outcome.status != 0:
            raise GitError(f"The Git LFS files cannot be uploaded: {outcome.problem}")


def _remote_options(url: str) -> tuple[str, ...]:
    return ("-c", f"remote.{_REMOTE}.url={url}")
