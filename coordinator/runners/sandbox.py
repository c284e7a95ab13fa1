"""Containment with bubblewrap. All that needs Linux is in this file.

A contained command sees the machine read-only, less what is hidden, and has its own `/tmp` and its
own processes. The network is shared: agents need their model, and checks their packages.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path

from coordinator.runners.caches import package_caches

_TMP = Path("/tmp")
_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
# Whoever can talk to these can start a process outside. A read-only socket still takes connections.
_SERVICES = (
    *("/run/user", "/run/dbus", "/run/systemd/private", "/run/screen", "/run/tmux"),
    *("/run/docker.sock", "/run/containerd", "/run/podman"),
)


@dataclass(frozen=True)
class Private:
    """`backing` stands in for the folder `path`, so that what is written there stays ours."""

    path: Path
    backing: Path


@dataclass(frozen=True)
class Access:
    """What a command may reach, also inside a hidden folder. A missing path is passed over."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    private: tuple[Private, ...] = ()
    # Files in the home folder of which the command gets a copy, to change as it likes.
    copied: tuple[Path, ...] = ()

    def __add__(self, other: "Access") -> "Access":
        return Access(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True)
class _Mount:
    path: Path
    options: tuple[str, ...]


def _bind(option: str, path: Path, source: Path | None = None) -> _Mount:
    return _Mount(path, (option, str(source or path), str(path)))


def _real(paths: Iterable[Path]) -> list[Path]:
    """A mount cannot be made on a link, so each is made where the link leads."""
    return list(dict.fromkeys(path.resolve() for path in paths if os.access(path, os.F_OK)))


@dataclass(frozen=True)
class Sandbox:
    program: str
    hidden: tuple[Path, ...]

    def wrap(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], access: Access, own: Path
    ) -> list[str]:
        """`argv`, contained. `own` is the run's folder, which keeps its `/tmp` between commands."""
        cwd, tmp = cwd.resolve(), own / "tmp"
        readable = _real((*access.readable, *_own_code()))
        granted = [
            *(_bind("--bind", path) for path in _real(package_caches(env))),
            *(_bind("--ro-bind", path) for path in readable),
            *(_bind("--bind", path) for path in _real(access.writable)),
            *([] if cwd in readable else [_bind("--bind", cwd)]),
        ]
        private = [Private(_TMP.resolve(), tmp)]
        private += [Private(each.path.resolve(), each.backing) for each in access.private]
        home = Path(env.get("HOME") or os.sep).resolve()
        at_home: list[_Mount] = []
        if home.is_dir() and home not in (Path(os.sep), _TMP.resolve()):
            # One for each checkout, so that what set-up leaves there reaches its own tests alone.
            own_home = Private(home, own / f"home-{cwd.name}")
            at_home += _home(home, [each.path for each in private[1:]], access.copied, own)
            private.insert(0, own_home)
        mounts = [
            *_named_in_tmp([*argv, *env.values(), *map(str, access.readable)]),
            *at_home,
            *self._masks(own),
            *(_bind("--bind", each.path, each.backing) for each in private),
            *granted,
        ]
        # A deeper mount goes on top, and of two at one path the later.
        mounts.sort(key=lambda mount: len(mount.path.parts))
        for each in private:
            _clear_the_way(each, mounts)
        options = [option for mount in mounts for option in mount.options]
        inside = ["--setenv", "TMPDIR", str(_TMP), "--chdir", str(cwd)]
        return [self.program, *_ISOLATION, *options, *inside, "--", *argv]

    def _masks(self, own: Path) -> Iterator[_Mount]:
        for path in _real((*self.hidden, own, *map(Path, _SERVICES))):
            if path.is_dir():
                yield _Mount(path, ("--tmpfs", str(path)))
            else:
                yield _bind("--dev-bind", path, Path(os.devnull))


def _own_code() -> list[Path]:
    """The `ailang` command and the test hooks, wherever they are installed."""
    return [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1]]


def _named_in_tmp(words: Iterable[str]) -> Iterator[_Mount]:
    """A toolchain or a script that lives in the real `/tmp` stays in sight."""
    names = {name for word in words for name in re.findall(r"(?<![\w.])/tmp/([^/:\s'\";]+)", word)}
    for name in sorted(names):
        path = _TMP.resolve() / name
        if (path.is_dir() or path.is_file()) and not path.is_symlink():
            yield _bind("--ro-bind", path)


def _home(home: Path, private: list[Path], copied: Iterable[Path], own: Path) -> Iterator[_Mount]:
    """What the real home has, read-only. New files can be made beside it."""
    copies = {home / file.name: file for file in copied if file.is_file()}
    above = {parent for path in private for parent in path.parents if parent.is_relative_to(home)}
    for folder in sorted({home, *above}):
        if folder.is_dir():
            yield from [] if folder == home else [_Mount(folder, ("--tmpfs", str(folder)))]
            yield from (_shown(entry) for entry in folder.iterdir() if entry not in copies)
    for path, file in copies.items():
        copy = own / f"copy-of{file.name}"
        shutil.copy(file, copy)
        yield _bind("--bind", path, copy)


def _shown(entry: Path) -> _Mount:
    if entry.is_symlink():
        return _Mount(entry, ("--symlink", str(entry.readlink()), str(entry)))
    return _bind("--ro-bind-try", entry)


def _clear_the_way(private: Private, mounts: list[_Mount]) -> None:
    """An earlier command wrote this folder, and a link of its making must not redirect a mount."""
    private.backing.mkdir(parents=True, exist_ok=True)
    for mount in mounts:
        if mount.path != private.path and mount.path.is_relative_to(private.path):
            place = private.backing
            for part in mount.path.relative_to(private.path).parts:
                place /= part
                if place.is_symlink():
                    place.unlink()


@cache
def why_unavailable(search_path: str | None) -> str | None:
    """None if bubblewrap works here."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux"
    program = shutil.which("bwrap", path=search_path)
    if program is None:
        return "bubblewrap is not installed"
    try:
        tried = subprocess.run(
            [program, *_ISOLATION, "/bin/sh", "-c", ":"],
            capture_output=True,
            text=True,
            env={},
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap cannot start: {error}"
    return f"bubblewrap cannot start: {tried.stderr.strip()}" if tried.returncode else None


def find_sandbox(hidden: Iterable[Path]) -> Sandbox | None:
    if why_unavailable(os.environ.get("PATH")):
        return None
    return Sandbox(shutil.which("bwrap") or "bwrap", tuple(hidden))
