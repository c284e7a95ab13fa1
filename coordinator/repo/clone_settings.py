"""The git settings that a clone inherits, so that its files match the user's."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from coordinator.domain.urls import without_credentials
from coordinator.repo import lfs
from coordinator.repo.repository import Repository

# Paths in a clone. The first file has only the user's patterns. The second has our junk patterns
# before them.
USER_EXCLUDES = ".git/ailang/user-excludes"
ALL_EXCLUDES = ".git/ailang/excludes"

_INHERITED = (
    *("core.autocrlf", "core.eol", "core.safecrlf", "core.checkroundtripencoding"),
    *("merge.renormalize", "lfs.fetchinclude", "lfs.fetchexclude"),
)


def config_text(source: Repository, clone: Path) -> str:
    """Return the lines to add to the configuration of a new clone of `source`."""
    user_settings = source.user_settings
    settings = {
        # `origin` is the clone itself, so a script's habitual push succeeds and moves nothing.
        "remote.origin.url": ".",
        "remote.origin.fetch": "+refs/heads/*:refs/remotes/origin/*",
        "commit.gpgsign": "false",
        "tag.gpgsign": "false",
        "gc.auto": "0",
        "maintenance.auto": "false",
        "core.excludesfile": str(clone.absolute() / ALL_EXCLUDES),
        "core.attributesfile": str(_personal_file(source, "attributes")),
        **{key: user_settings[key] for key in _INHERITED if key in user_settings},
        # Any other merge driver is a program that would run in the clone with the daemon's rights.
        **{
            k: v
            for k, v in user_settings.items()
            if re.fullmatch(r"merge\..+\.driver", k) and v == "true"
        },
        **dict(_filters(source)),
        **dict(_lfs(source, clone)),
        **dict(_promisors(source)),
    }
    return "".join(_entry(key, value) for key, value in settings.items())


def _filters(source: Repository) -> Iterator[tuple[str, str]]:
    """Yield the settings of the user's content filters.

    Each filter starts in the user's work tree, which has its keys and no script of an agent's.
    """
    enter = (
        "unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; "
        f"cd {shlex.quote(str(source.work_tree.absolute()))} || exit; "
    )
    for name in source.own_filters:
        for step in ("clean", "smudge", "process"):
            key = f"filter.{name}.{step}"
            if command := source.user_settings.get(key):
                # Git expands `%` in the commands that it runs once for each file.
                yield key, (enter if step == "process" else enter.replace("%", "%%")) + command
            elif step != "process":
                yield key, "cat"
        # Git would otherwise go on with unfiltered content when the filter fails.
        yield f"filter.{name}.required", "true"


def _lfs(source: Repository, clone: Path) -> Iterator[tuple[str, str]]:
    """Yield settings with which Git LFS reads borrowed content and writes to the clone."""
    if not lfs.is_installed():
        return
    yield "filter.lfs.clean", "git-lfs clean -- %f"
    yield "filter.lfs.smudge", "git-lfs smudge -- %f"
    yield "filter.lfs.process", "git-lfs filter-process"
    yield "filter.lfs.required", "true"
    yield "lfs.storage", "lfs"
    # A commit's own `.lfsconfig` must not choose a server for the daemon to sign in to.
    yield "lfs.url", clone.absolute().as_uri()
    yield "lfs.skipdownloaderrors", str(not lfs.downloads_by_itself(source)).lower()


def _promisors(source: Repository) -> Iterator[tuple[str, str]]:
    """Yield the remotes from which a partial clone fetches old files, as for `git blame`."""
    for number, name in enumerate(source.promisors):
        url = source.settings.get(f"remote.{name}.url", name)
        if ":" not in url:
            url = str(source.path.absolute() / url)
        yield "core.repositoryformatversion", "1"
        yield f"remote.history-{number}.url", without_credentials(url)
        yield f"remote.history-{number}.pushurl", "."
        yield f"remote.history-{number}.promisor", "true"
        yield f"remote.history-{number}.partialclonefilter", "blob:none"
        yield f"remote.history-{number}.skipfetchall", "true"


def _entry(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    heading = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{heading}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def _personal_file(source: Repository, kind: str) -> Path:
    """Return the user's `core.excludesFile` or `core.attributesFile`, or git's default."""
    named = source.user_settings.get(f"core.{kind}file")
    if named is not None:
        return source.work_tree.absolute() / Path(named).expanduser()
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return folder / "git" / {"excludes": "ignore"}.get(kind, kind)


def personal_files(source: Repository) -> dict[str, bytes]:
    """Return the user's excludes and attributes files, by their path in a clone."""
    info = source.user_repository.git_dir / "info"
    places = {
        USER_EXCLUDES: _personal_file(source, "excludes"),
        ".git/info/exclude": info / "exclude",
        ".git/info/attributes": info / "attributes",
    }
    return {
        path: file.read_bytes().removeprefix(b"\xef\xbb\xbf") + b"\n" if file.is_file() else b""
        for path, file in places.items()
    }
