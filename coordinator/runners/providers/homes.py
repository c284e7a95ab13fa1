"""Gives a contained program its login and settings, in folders that are otherwise ours."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from coordinator.runners.process import Shell
from coordinator.runners.providers.interface import Home
from coordinator.runners.providers.login_sync import lent
from coordinator.runners.sandbox import Access, Private


@contextmanager
def furnished(shell: Shell, home: Home, memory: Path, program: Path) -> Iterator[Shell]:
    """The shell in which the program finds its home."""
    if shell.sandbox is None:
        yield shell
        return
    backing = {folder: memory / str(n) for n, folder in enumerate(home.folders)}
    shown = (*home.settings, *_installation(home, program))
    for folder, ours in backing.items():
        _prepare(folder, ours, home, shown)
    in_home = tuple(file for file in home.copied if file.parent not in backing)
    private = tuple(Private(folder, ours) for folder, ours in backing.items())
    # Our folder covers the real login, so its mask would only cover the copy.
    covered = {login.parent.resolve() / login.name for login in (*home.logins, *home.copied)}
    covered |= {file.resolve() for file in home.copied}
    hidden = tuple(path for path in shell.sandbox.hidden if path.resolve() not in covered)
    shell = replace(shell, sandbox=replace(shell.sandbox, hidden=hidden))
    with lent({login: backing[login.parent] / login.name for login in home.logins}):
        yield shell.granting(Access(readable=shown, private=private, copied=in_home))


def _prepare(folder: Path, ours: Path, home: Home, shown: tuple[Path, ...]) -> None:
    ours.mkdir(parents=True, exist_ok=True)
    # The sandbox can make a place to mount on only inside the home folder.
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in (*shown, *home.logins, *home.copied):
        if path.parent != folder:
            continue
        # An earlier run left a mount point or a copy of what the user may since have changed.
        _remove(place := ours / path.name)
        if path in home.copied and path.is_file():
            shutil.copy(path, place)
        elif path in shown and path.is_symlink():
            # The sandbox shows where a link leads, but not the link.
            place.symlink_to(path.resolve())


def _installation(home: Home, program: Path) -> list[Path]:
    """What leads to a program that is installed in a folder which we replace."""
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


def _remove(place: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)
