"""Gives a contained program its login and settings, in folders that are otherwise ours."""

import shutil
from contextlib import suppress
from pathlib import Path

from coordinator.runners.providers.interface import Home
from coordinator.runners.sandbox import Access, Private


def furnish(home: Home, memory: Path, program: Path) -> Access:
    private = tuple(Private(folder, memory / str(n)) for n, folder in enumerate(home.folders))
    installed = _installation(home, program)
    for each in private:
        each.backing.mkdir(parents=True, exist_ok=True)
        # The sandbox can make a place to mount on only inside the home folder.
        with suppress(OSError):
            each.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        for path in (*home.settings, *home.logins, *installed):
            if path.parent == each.path:
                _make_way(path, each.backing / path.name)
        for file in home.copied:
            if file.parent == each.path and file.is_file():
                _remove(each.backing / file.name)
                shutil.copy(file, each.backing / file.name)
    in_home = tuple(file for file in home.copied if file.parent not in home.folders)
    return Access((*home.settings, *installed), home.logins, private, in_home)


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


def _make_way(real: Path, place: Path) -> None:
    """Clear what an earlier run left. The sandbox shows where a link leads, but not the link."""
    if real.exists():
        _remove(place)
        if real.is_symlink():
            place.symlink_to(real.resolve())
    elif place.is_file() and not place.stat().st_size:
        # The mount point of a file that the user has since removed.
        place.unlink()


def _remove(place: Path) -> None:
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)
