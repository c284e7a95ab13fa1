"""Copies untracked files that the tests need, such as `.env`, from the user's work tree."""

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from coordinator.domain.errors import CouldNotRun
from coordinator.repo.checkout import Checkout
from coordinator.repo.junk import Junk
from coordinator.repo.repository import Repository, read_inside

# This file has the syntax of `.gitignore`. By convention it selects only files that git ignores.
INCLUDE_FILE = ".worktreeinclude"
# In a checkout: the paths that were copied, each ended by NUL.
COPIED_LIST = ".git/ailang/copied"

_MAX_BYTES = 1 << 20
_MAX_CANDIDATES = 200
# A folder with more files than this is a build's output.
_MAX_FILES_IN_FOLDER = 50
_NEVER_NEEDED = re.compile(
    r"(^|/)\.(ailang|idea|vscode|claude|codex|gemini|cache)/|\.(log|orig|rej|bak)$|~$"
)
_LIKELY = (
    r"(^|/)\.env(\.test\w*)?$",
    r"(^|/)\.env|\.env$",
    r"local|secret|credential|settings|config|(^|/)\.\w+rc$",
    r"test|fixture|version",
    r"\.(ya?ml|toml|json|ini|cfg|conf|properties|pem|key|crt)$",
    "",
)


def copy_ignored(workspace: Repository, checkout: Checkout, globs: Iterable[str]) -> list[str]:
    """Copy the files that `globs` or `.worktreeinclude` select, so that they are never committed.

    Returns their paths. A file that the checkout has already is left as it is.
    """
    copied = []
    for path in _selected(workspace, globs):
        target = checkout.path / path
        inside = target.parent.resolve().is_relative_to(checkout.path.resolve())
        if os.path.lexists(target) or not inside:
            continue
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(workspace.work_tree / path, target)
        except OSError as error:
            raise CouldNotRun(
                f"Cannot copy {path} from {workspace.work_tree}: {error.strerror}. Repair the file,"
                f" or take it out of `copy` and {INCLUDE_FILE}.",
                permanent=True,
            ) from None
        copied.append(path)
    if copied:
        checkout.exclude(*copied)
        (checkout.path / COPIED_LIST).parent.mkdir(exist_ok=True)
        with (checkout.path / COPIED_LIST).open("ab") as listed:
            listed.writelines(os.fsencode(path) + b"\0" for path in copied)
    return copied


def _selected(workspace: Repository, globs: Iterable[str]) -> list[str]:
    """Return the untracked files in `globs`, and the ignored ones in `.worktreeinclude`."""
    found = matching(workspace, globs)
    lines = (read_inside(workspace.work_tree, INCLUDE_FILE) or "").splitlines()
    if included := matching(workspace, [line for line in lines if line and line[0] != "#"]):
        stdin_paths = b"".join(b"./" + os.fsencode(path) + b"\0" for path in included)
        ignored = workspace.user_repository.attempt(
            "check-ignore", "-z", "--stdin", stdin=stdin_paths
        )
        found += [path.removeprefix("./") for path in ignored.paths]
    return sorted(set(found))


def matching(workspace: Repository, globs: Iterable[str]) -> list[str]:
    """Return the untracked files of the user's work tree that match `globs`.

    Files of installed packages are skipped, unless a glob names the package's folder.
    """
    folder = workspace.work_tree
    patterns = [glob[1:] if glob.startswith("./") else glob for glob in globs]
    if not (patterns and (folder / ".git").exists()):
        return []
    options = (f"--exclude={pattern}" for pattern in patterns)
    paths = workspace.user_repository.run("ls-files", "-zoi", *options).paths
    junk = _junk(folder, paths)
    named = {part for pattern in patterns for part in pattern.split("/")}
    return [
        path
        for path in paths
        if (not (root := junk.root(path)) or Path(root).name in named) and (folder / path).is_file()
    ]


def _junk(folder: Path, paths: list[str]) -> Junk:
    above = {parent for path in paths for parent in Path(path).parents}
    markers = (parent / name for parent in above for name in ("pyvenv.cfg", "CACHEDIR.TAG"))
    return Junk(str(marker) for marker in markers if (folder / marker).exists())


def ignored_candidates(workspace: Repository) -> list[str]:
    """Return the small untracked files that a failing test may need, the most likely first."""
    folder = workspace.work_tree
    if not (folder / ".git").exists():
        return []
    tree = Repository(folder)
    paths = tree.run("ls-files", "-zo").paths
    junk = Junk(paths, tree.run("ls-files", "-z").paths)
    by_folder: dict[str, list[str]] = {}
    for path in paths:
        if not _NEVER_NEEDED.search(path) and not junk.root(path):
            by_folder.setdefault(path.rpartition("/")[0], []).append(path)
    found = [
        path
        for name, files in by_folder.items()
        for path in files
        if (len(files) <= _MAX_FILES_IN_FOLDER or not name)
        and (folder / path).is_file()
        and (folder / path).stat().st_size <= _MAX_BYTES
    ]
    return sorted(found, key=_likelihood)[:_MAX_CANDIDATES]


def _likelihood(path: str) -> tuple[int, int, str]:
    rank = next(n for n, pattern in enumerate(_LIKELY) if re.search(pattern, path, re.IGNORECASE))
    return rank, path.count("/"), path
