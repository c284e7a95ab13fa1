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
# Through these services a command could start a process outside the sandbox. A read-only socket
# still accepts connections, so they are hidden.
_SERVICES = (
    *("/run/user", "/run/dbus", "/run/systemd/private", "/run/screen", "/run/tmux"),
    *("/run/docker.sock", "/run/containerd", "/run/podman"),
)


@dataclass(frozen=True)
class PrivateFolder:
    """A folder `path` that the sandbox replaces with `backing`, so that writes go there."""

    path: Path
    backing: Path


@dataclass(frozen=True)
class Access:
    """The paths that a command may use, even inside a hidden folder. Missing ones are skipped."""

    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    private: tuple[PrivateFolder, ...] = ()
    # Files in the home folder of which the command gets a copy, to change as it likes.
    copied: tuple[Path, ...] = ()

    def __add__(self, other: "Access") -> "Access":
        return Access(*(getattr(self, f.name) + getattr(other, f.name) for f in fields(self)))


@dataclass(frozen=True)
class _Mount:
    """A mount point, and the bubblewrap options that create it."""

    path: Path
    options: tuple[str, ...]


def _bind(option: str, path: Path, source: Path | None = None) -> _Mount:
    return _Mount(path, (option, str(source or path), str(path)))


def _resolved(paths: Iterable[Path]) -> list[Path]:
    """Resolve the paths that exist, because a mount cannot be made on a link."""
    return list(dict.fromkeys(path.resolve() for path in paths if os.access(path, os.F_OK)))


@dataclass(frozen=True)
class Sandbox:
    """Wraps commands in bubblewrap, with the `hidden` paths masked."""

    program: str
    hidden: tuple[Path, ...]

    def wrap(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        access: Access,
        run_folder: Path,
    ) -> list[str]:
        """Return the command that runs `argv` in the sandbox.

        `run_folder` keeps the sandbox's `/tmp` between the commands of one run.
        """
        cwd, tmp = cwd.resolve(), run_folder / "tmp"
        readable = _resolved((*access.readable, *_coordinator_paths()))
        granted = [
            *(_bind("--bind", path) for path in _resolved(package_caches(env))),
            *(_bind("--ro-bind", path) for path in readable),
            *(_bind("--bind", path) for path in _resolved(access.writable)),
            *([] if cwd in readable else [_bind("--bind", cwd)]),
        ]
        private = [PrivateFolder(_TMP.resolve(), tmp)]
        private += [PrivateFolder(each.path.resolve(), each.backing) for each in access.private]
        home = Path(env.get("HOME") or os.sep).resolve()
        home_mounts: list[_Mount] = []
        if home.is_dir() and home not in (Path(os.sep), _TMP.resolve()):
            # Each checkout has its own home, so that what set-up leaves there affects only its
            # tests.
            own_home = PrivateFolder(home, private_home(run_folder, cwd))
            home_mounts += _home_mounts(
                home, [each.path for each in private[1:]], access.copied, run_folder
            )
            private.insert(0, own_home)
        mounts = [
            *_named_in_tmp([*argv, *env.values(), *map(str, access.readable)]),
            *home_mounts,
            *self._masks(run_folder),
            *(_bind("--bind", each.path, each.backing) for each in private),
            *granted,
        ]
        # A deeper mount goes on top, and of two at one path the later.
        mounts.sort(key=lambda mount: len(mount.path.parts))
        for each in private:
            _remove_links_at_mount_points(each, mounts)
        options = [option for mount in mounts for option in mount.options]
        inside = ["--setenv", "TMPDIR", str(_TMP), "--chdir", str(cwd)]
        return [self.program, *_ISOLATION, *options, *inside, "--", *argv]

    def _masks(self, run_folder: Path) -> Iterator[_Mount]:
        for path in _resolved((*self.hidden, run_folder, *map(Path, _SERVICES))):
            if path.is_dir():
                yield _Mount(path, ("--tmpfs", str(path)))
            else:
                yield _bind("--dev-bind", path, Path(os.devnull))


def private_home(run_folder: Path, checkout: Path) -> Path:
    """Return the folder that holds what sandboxed commands in `checkout` write to their home."""
    return run_folder / f"home-{checkout.name}"


def _coordinator_paths() -> list[Path]:
    """Return where the `ailang` command and the test hooks are installed."""
    return [Path(sys.prefix), Path(sys.base_prefix), Path(__file__).parents[1]]


def _named_in_tmp(words: Iterable[str]) -> Iterator[_Mount]:
    """Yield mounts that keep visible a toolchain or a script named in the real `/tmp`."""
    names = {name for word in words for name in re.findall(r"(?<![\w.])/tmp/([^/:\s'\";]+)", word)}
    for name in sorted(names):
        path = _TMP.resolve() / name
        if (path.is_dir() or path.is_file()) and not path.is_symlink():
            yield _bind("--ro-bind", path)


def _home_mounts(
    home: Path, private: list[Path], copied: Iterable[Path], run_folder: Path
) -> Iterator[_Mount]:
    """Yield read-only mounts for the real home's entries. New files can be made beside them."""
    copies = {home / file.name: file for file in copied if file.is_file()}
    above = {parent for path in private for parent in path.parents if parent.is_relative_to(home)}
    for folder in sorted({home, *above}):
        if folder.is_dir():
            yield from [] if folder == home else [_Mount(folder, ("--tmpfs", str(folder)))]
            yield from (
                _read_only_mount(entry) for entry in folder.iterdir() if entry not in copies
            )
    for path, file in copies.items():
        copy = run_folder / f"copy-of{file.name}"
        shutil.copy(file, copy)
        yield _bind("--bind", path, copy)


def _read_only_mount(entry: Path) -> _Mount:
    if entry.is_symlink():
        return _Mount(entry, ("--symlink", str(entry.readlink()), str(entry)))
    return _bind("--ro-bind-try", entry)


def _remove_links_at_mount_points(private: PrivateFolder, mounts: list[_Mount]) -> None:
    """Remove links that an earlier command left where they would redirect a mount."""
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
    """Return why bubblewrap does not work here, or None if it does."""
    if sys.platform != "linux":
        return "bubblewrap runs only on Linux"
    program = shutil.which("bwrap", path=search_path)
    if program is None:
        return "bubblewrap is not installed"
    try:
        probe = subprocess.run(
            [program, *_ISOLATION, "/bin/sh", "-c", ":"],
            capture_output=True,
            text=True,
            env={},
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap cannot start: {error}"
    return f"bubblewrap cannot start: {probe.stderr.strip()}" if probe.returncode else None


def find_sandbox(hidden: Iterable[Path]) -> Sandbox | None:
    if why_unavailable(os.environ.get("PATH")):
        return None
    return Sandbox(shutil.which("bwrap") or "bwrap", tuple(hidden))
