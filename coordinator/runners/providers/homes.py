"""Gives a sandboxed program private home folders that contain the user's login and settings."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from coordinator.runners.process import Shell
from coordinator.runners.providers.interface import Home
from coordinator.runners.providers.login_sync import synced_logins
from coordinator.runners.sandbox import Access, PrivateFolder


@contextmanager
def private_home(shell: Shell, home: Home, memory: Path, program: Path) -> Iterator[Shell]:
    """Yield a shell in which the program's home folders are replaced by folders under `memory`."""
    if shell.sandbox is None:
        yield shell
        return
    backing = {folder: memory / str(n) for n, folder in enumerate(home.folders)}
    readable = (*home.settings, *_installation_paths(home, program))
    for folder, replacement in backing.items():
        _prepare(folder, replacement, home, readable)
    in_home = tuple(file for file in home.copied if file.parent not in backing)
    private = tuple(PrivateFolder(folder, replacement) for folder, replacement in backing.items())
    # The replacement folder already covers the real login. Hiding that path would hide the copy.
    covered = {login.parent.resolve() / login.name for login in (*home.logins, *home.copied)}
    covered |= {file.resolve() for file in home.copied}
    hidden = tuple(path for path in shell.sandbox.hidden if path.resolve() not in covered)
    shell = replace(shell, sandbox=replace(shell.sandbox, hidden=hidden))
    with synced_logins({login: backing[login.parent] / login.name for login in home.logins}):
        yield shell.granting(Access(readable=readable, private=private, copied=in_home))


def _prepare(folder: Path, replacement: Path, home: Home, readable: tuple[Path, ...]) -> None:
    """Fill `replacement` with the copied files and links that the program expects in `folder`."""
    replacement.mkdir(parents=True, exist_ok=True)
    # The sandbox can create a mount point only inside the home folder.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in (*readable, *home.logins, *home.copied):
        if path.parent != folder:
            continue
        # An earlier run left a mount point or a copy of what the user may since have changed.
        _remove(target := replacement / path.name)
        if path in home.copied and path.is_file():
            shutil.copy(path, target)
        elif path in readable and path.is_symlink():
            # The sandbox mounts a link's target, but not the link.
            target.symlink_to(path.resolve())


def _installation_paths(home: Home, program: Path) -> list[Path]:
    """Return the paths needed to run a program that is installed in a replaced folder."""
    chain = [program, program.resolve()]
    while program.is_symlink():
        program = program.parent / program.readlink()
        chain.append(program.parent.resolve() / program.name)
    return [
        folder / path.relative_to(spelling).parts[0]
        for path in chain
        for folder in home.folders
        for spelling in (folder, folder.resolve())
        if path.is_relative_to(spelling)
    ]


def _remove(target: Path) -> None:
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    else:
        target.unlink(missing_ok=True)
