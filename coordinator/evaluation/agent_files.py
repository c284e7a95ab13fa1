"""The scripts and instruction files that a judging agent reads, and how it gets the base's."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.documents import MAX_BYTES
from coordinator.evaluation import file_kinds
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository, TreeEntry
from coordinator.runners.instructions import is_instruction_file


def scripts_of(agent: Agent, repo: Repository, base: str) -> list[str]:
    """Return the base's programs that the agent's command names."""
    command, files = agent.invoke.command if agent.invoke else "", repo.files(base)
    words = {word.removeprefix("./") for word in re.findall(r"[\w./@+-]+", command)}
    return [p for p in words & files.keys() if files[p].mode == "100755" or file_kinds.is_code(p)]


def use_base_scripts(agent: Agent, repo: Repository, base: str, clone: Checkout) -> None:
    """Replace the programs that the agent's command names by the base's."""
    if programs := scripts_of(agent, repo, base):
        clone.run("checkout", "-q", base, "--", *(f":(literal){path}" for path in programs))


def use_base_instructions(repo: Repository, base: str, commit: str, clone: Checkout) -> None:
    """Put in the base's hooks, settings and instructions, so the work cannot steer its judge."""
    for path in filter(instructs_agents, repo.files(commit)):
        clone.run("rm", "-rqf", "--", f":(literal){path}")
    if restored := _loaded(repo, base):
        clone.run("restore", "-q", "-SW", "-s", base, "--", *(f":(literal){p}" for p in restored))


def _loaded(repo: Repository, base: str) -> list[str]:
    """Return the instruction files, and what they load by a link, an `@` import or a hook."""
    files = repo.files(base)
    found = dict.fromkeys(filter(instructs_agents, files))
    pending = list(found)
    while pending:
        path = pending.pop()
        for name in _named_in(repo, files[path], path):
            for folder in (posixpath.dirname(path), ""):
                aim = posixpath.normpath(posixpath.join(folder, name))
                whole = files[path].mode == "120000"
                for other in files if whole else {aim} & files.keys():
                    if f"{other}/".startswith(f"{aim}/") and other not in found:
                        found[other] = None
                        pending.append(other)
    return list(found)


def _named_in(repo: Repository, entry: TreeEntry, path: str) -> list[str]:
    if entry.mode == "160000" or entry.size > MAX_BYTES:
        return []
    text = repo.blobs([entry.blob])[entry.blob].decode(errors="replace")
    if entry.mode == "120000":
        return [text]
    if path.lower().endswith(".md"):
        # Not source: that is the work, and is there to be judged.
        return [
            name
            for name in re.findall(r"(?<!\S)@([\w./-]*\w)", text)
            if not file_kinds.is_code(name)
        ]
    if path.endswith((".json", ".jsonc", ".toml")):
        commands = re.findall(r"""(?:command|args)"?\s*[:=]\s*(.+)""", text)
        words = re.findall(r"(\$\{?\w+\}?\W{0,2}/)?([\w./@+-]+)", " ".join(commands))
        return [word for _, word in words]
    return []


def instructs_agents(path: str) -> bool:
    """Return whether the path is an instruction file of a coding program, or lies in one."""
    return any(map(is_instruction_file, path.split("/")))


def digests(folder: Path, scripts: Iterable[str], *, instructions: bool) -> dict[Path, bytes]:
    """Return the digests of those files on disk. After a command has run, git cannot be trusted."""
    files = [folder / script for script in scripts]
    # Writing a `.env` is an ordinary part of setting up.
    for top in folder.iterdir() if instructions else ():
        files += (
            [top, *top.rglob("*")] if is_instruction_file(top.name) and top.name != ".env" else []
        )
    return {file: _digest(file) for file in files if file.is_file()}


def _digest(file: Path) -> bytes:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").digest()
