"""Puts the base's copy of whatever could steer a judging agent into the checkout that it judges."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.evaluation import kinds
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository
from coordinator.runners.steering import steers


def scripts_of(agent: Agent, repo: Repository, base: str) -> list[str]:
    command, files = agent.invoke.command if agent.invoke else "", repo.files(base)
    words = {word.removeprefix("./") for word in re.findall(r"[\w./@+-]+", command)}
    return [p for p in words & files.keys() if files[p].mode == "100755" or kinds.is_code(p)]


def use_base_scripts(agent: Agent, repo: Repository, base: str, clone: Checkout) -> None:
    """The programs that the agent's command names come from the base, not the executor."""
    if programs := scripts_of(agent, repo, base):
        clone.run("checkout", "-q", base, "--", *(f":(literal){path}" for path in programs))


def use_base_instructions(repo: Repository, base: str, commit: str, clone: Checkout) -> None:
    """Hooks, settings and instructions are the base's, so the work cannot steer its judge."""
    for path in filter(is_steering, repo.files(commit)):
        clone.run("rm", "-rqf", "--", f":(literal){path}")
    files = repo.files(base)
    restored = list(filter(is_steering, files))
    # CLAUDE.md is often a link to another file, which must then be the base's too.
    for link in [path for path in restored if files[path].mode == "120000"]:
        target = repo.blobs([files[link].blob])[files[link].blob].decode(errors="replace")
        aim = posixpath.normpath(posixpath.join(posixpath.dirname(link), target))
        restored += [aim] if any(f"{path}/".startswith(f"{aim}/") for path in files) else []
    if restored:
        clone.run("restore", "-q", "-SW", "-s", base, "--", *(f":(literal){p}" for p in restored))


def is_steering(path: str) -> bool:
    return any(map(steers, path.split("/")))


def digests(folder: Path, scripts: Iterable[str], *, instructions: bool) -> dict[Path, bytes]:
    """Of those files as they are on disk. After a command has run there, git cannot be asked."""
    files = [folder / script for script in scripts]
    # Writing a `.env` is an ordinary part of setting up.
    for top in folder.iterdir() if instructions else ():
        files += [top, *top.rglob("*")] if steers(top.name) and top.name != ".env" else []
    return {file: _digest(file) for file in files if file.is_file()}


def _digest(file: Path) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()
