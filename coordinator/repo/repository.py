"""Reading a git repository. Everything is addressed by commit and returned as plain values."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from coordinator.domain.documents import MAX_BYTES, check_size, read_document
from coordinator.domain.errors import BadInput, CouldNotRun

# Hooks may be part of the code under judgement, and these commands have the daemon's environment.
NO_HOOKS = ("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
_TIMEOUT = 900


class GitError(CouldNotRun):
    pass


@dataclass(frozen=True)
class Outcome:
    status: int
    output: bytes
    errors: str

    @property
    def text(self) -> str:
        return self.output.decode("utf-8", "replace").strip()

    @property
    def paths(self) -> list[str]:
        """The output of a command with `-z`, as the file system names each path."""
        return os.fsdecode(self.output).split("\0")[:-1]


@dataclass(frozen=True)
class Entry:
    mode: str
    blob: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode in ("100644", "100755")


@dataclass(frozen=True)
class Change:
    """`old_path` is None for a new file, and `path` is None for a deleted one."""

    old_path: str | None
    path: str | None


@dataclass(frozen=True)
class Edit:
    data: bytes
    mode: str = "100644"


def identity(name: str = "ailang-coordinator") -> dict[str, str]:
    email = f"{re.sub(r'[^A-Za-z0-9._-]', '-', name)}@localhost"
    return {
        f"GIT_{who}_{part}": value
        for who in ("AUTHOR", "COMMITTER")
        for part, value in (("NAME", name), ("EMAIL", email))
    }


def without_credentials(text: str) -> str:
    return re.sub(r"(https?://)[^/@\s]+@", r"\1", text)


class Repository:
    def __init__(self, path: Path) -> None:
        self.path = path
        # Where its files, and so its submodules, are checked out.
        self.work_tree = path
        self._trees: dict[str, dict[str, Entry]] = {}

    def attempt(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> Outcome:
        """Run git and report how it ended."""
        # `git.Repo` keeps processes and descriptors open; `Git.execute` keeps none.
        try:
            from git import Git
        except ImportError:
            raise CouldNotRun("git is not on PATH. Install it.", permanent=True) from None
        execute: Any = Git(os.sep).execute
        with ExitStack() as stack:
            source = None
            if stdin is not None:
                source = stack.enter_context(tempfile.TemporaryFile())
                source.write(stdin)
                source.seek(0)
            result = execute(
                ["git", "-C", str(self.path), *NO_HOOKS, *args],
                istream=source,
                env={"GIT_TERMINAL_PROMPT": "0", "GIT_NO_REPLACE_OBJECTS": "1", **(env or {})},
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                kill_after_timeout=_TIMEOUT,
                # Ctrl-C reaches the daemon alone, so git is never cut off halfway through a merge.
                start_new_session=True,
            )
        return Outcome(*result)

    def run(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> Outcome:
        outcome = self.attempt(*args, stdin=stdin, env=env)
        if outcome.status != 0:
            problem = without_credentials(" ".join(outcome.errors.split()))
            raise GitError(f"git {args[0]} failed in {self.path}: {problem}")
        return outcome

    @cached_property
    def git_dir(self) -> Path:
        found = self.run("rev-parse", "--git-common-dir").output.rstrip(b"\n")
        return (self.path / os.fsdecode(found)).resolve()

    @cached_property
    def object_folders(self) -> tuple[Path, ...]:
        """All that a clone of this repository borrows from, also for its submodules."""
        found = [self.git_dir / "objects"]
        for folder in found:
            if (borrowed := folder / "info/alternates").is_file():
                lines = os.fsdecode(borrowed.read_bytes()).splitlines()
                found += {(folder / line).resolve() for line in lines if line} - set(found)
        return (*found, self.git_dir / "modules", self.work_tree / ".git/modules")

    def resolve(self, revision: str) -> str | None:
        found = self.attempt(
            "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"
        )
        return found.text if found.status == 0 else None

    def refs(self, *prefixes: str) -> dict[str, str]:
        listed = self.run("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
        return dict(line.split(" ") for line in listed.text.split("\n") if line)

    def current_branch(self) -> str | None:
        return self.attempt("symbolic-ref", "-q", "HEAD").text.removeprefix("refs/heads/") or None

    def default_branch(self, candidates: Iterable[str]) -> str | None:
        """`dev` if it is among `candidates`, else the repository's default branch."""
        names = set(candidates)
        origin = self.attempt("symbolic-ref", "-q", "refs/remotes/origin/HEAD").text
        # In a work tree HEAD is only where its owner happens to be, so it comes last.
        bare = self.run("rev-parse", "--is-bare-repository").text == "true"
        head = self.current_branch()
        order = ["dev", head if bare else origin.removeprefix("refs/remotes/origin/")]
        return next((n for n in (*order, "main", "master", "trunk", head) if n in names), None)

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        return self.attempt("merge-base", "--is-ancestor", ancestor, commit).status == 0

    def fork_point(self, base: str, commit: str) -> str:
        if found := self.attempt("merge-base", base, commit).text:
            return found
        shallow = (self.git_dir / "shallow").exists()
        fix = "Run `git fetch --unshallow`." if shallow else "Start the branch from the base."
        raise BadInput(f"Commit {commit[:12]} shares no history with the base branch. {fix}")

    def tree(self, commit: str) -> str:
        return self.run("rev-parse", f"{commit}^{{tree}}").text

    def files(self, commit: str) -> dict[str, Entry]:
        if commit not in self._trees:
            self._trees[commit] = self._list(commit, "-r")
        return self._trees[commit]

    def entry(self, commit: str, path: str) -> Entry | None:
        known = self._trees.get(commit) or self._list(commit, "--", f":(literal){path}")
        return known.get(path)

    def _list(self, commit: str, *args: str) -> dict[str, Entry]:
        entries = {}
        for record in self.run("ls-tree", "-lz", commit, *args).output.split(b"\0")[:-1]:
            details, _, name = record.partition(b"\t")
            mode, _, blob, size = details.decode().split()
            entries[name.decode("utf-8", "replace")] = Entry(
                mode, blob, int(size.replace("-", "0"))
            )
        return entries

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = "".join(f"{blob}\n" for blob in dict.fromkeys(ids))
        output = self.run("cat-file", "--batch", stdin=wanted.encode()).output if wanted else b""
        found, at = {}, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, _, size = output[at:start].decode().split()
            found[blob] = output[start : start + int(size)]
            at = start + int(size) + 1
        return found

    def read(self, commit: str, path: str) -> bytes | None:
        """A regular file of at most 1 MiB. A link is not followed."""
        entry = self.entry(commit, path)
        if entry is None or not entry.is_file:
            return None
        check_size(entry.size, path)
        return self.blobs([entry.blob])[entry.blob]

    def document(self, commit: str, path: str) -> str | None:
        data = self.read(commit, path)
        return None if data is None else read_document(data, path)

    def changes(self, old: str, new: str) -> list[Change]:
        output = self.run("diff-tree", "-r", "-z", "-M", "--name-status", old, new).output
        fields = iter(output.decode("utf-8", "replace").split("\0")[:-1])
        changes = []
        for status in fields:
            first = next(fields)
            second = next(fields) if status[0] == "R" else first
            changes.append(
                Change(None if status == "A" else first, None if status == "D" else second)
            )
        return changes

    def diff(self, old: str, new: str, *paths: str) -> str:
        """One NUL byte makes git call a script binary, which must not hide it from a reviewer."""
        command = ("diff-tree", "-r", "-M", old, new)
        only = [f":(literal){path}" for path in paths]
        text = self.run(*command, "-p", "--", *only).output.decode("utf-8", "replace")
        if "\nBinary files " not in text:
            return text
        counted = self.run(*command, "--no-renames", "--numstat", "-z", "--", *only).output
        records = counted.decode("utf-8", "replace").split("\0")
        hidden = [
            r[4:] for r in records if r.startswith("-\t-\t") and self._is_text(old, new, r[4:])
        ]
        if not hidden:
            return text
        rest = self.run(*command, "-p", "--", *only, *(f":(literal,exclude){p}" for p in hidden))
        shown = self.run(*command, "-p", "--text", "--", *(f":(literal){p}" for p in hidden))
        return (shown.output + rest.output).decode("utf-8", "replace")

    def _is_text(self, old: str, new: str, path: str) -> bool:
        entries = [self.entry(commit, path) for commit in (old, new)]
        if entries[1] is None or any(e and (not e.is_file or e.size > MAX_BYTES) for e in entries):
            return False
        before, after = (self.blobs([e.blob])[e.blob] if e else b"\0" for e in entries)
        readable = "\ufffd" not in after.decode("utf-8", "replace")
        return b"\0" not in before or after.startswith(b"#!") or readable

    def commit_edits(self, parent: str, edits: Mapping[str, Edit | None], message: str) -> str:
        """A child of `parent`, on no branch. None deletes a path.

        It is dated like its parent, so a job that runs twice makes the same commit twice.
        """
        date = self.run("log", "-1", "--no-show-signature", "--format=%cI", parent).text
        written = {path: edit for path, edit in edits.items() if edit}
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / str(number) for number in range(len(written))]
            for file, edit in zip(files, written.values(), strict=True):
                file.write_bytes(edit.data)
            names = b"".join(bytes(file) + b"\n" for file in files)
            blobs = self.run("hash-object", "-w", "--no-filters", "--stdin-paths", stdin=names)
            lines = [f"0 {'0' * len(parent)}\t{path}\0" for path in edits if path not in written]
            for (path, edit), blob in zip(written.items(), blobs.text.split(), strict=True):
                lines.append(f"{edit.mode} {blob}\t{path}\0")
            env = {"GIT_INDEX_FILE": str(Path(folder) / "index"), **identity()}
            env |= {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
            self.run("read-tree", parent, env=env)
            self.run("update-index", "-z", "--index-info", stdin="".join(lines).encode(), env=env)
            tree = self.run("write-tree", env=env).text
        return self.run(
            "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree, env=env
        ).text

    def files_with(self, commit: str, word: str) -> list[str]:
        found = self.attempt("grep", "-lIzF", "--no-color", "-e", word, commit, "--").output
        names = found.decode("utf-8", "replace").split("\0")[:-1]
        return [name.removeprefix(f"{commit}:") for name in names]


def read_inside(folder: Path, path: str) -> str | None:
    """A document on disk, unless a link leads out of `folder`."""
    file = (folder / path).resolve()
    if not file.is_relative_to(folder.resolve()):
        raise BadInput(f"The path {path!r} leaves the repository through a link.")
    if not file.is_file():
        return None
    check_size(file.stat().st_size, path)
    return read_document(file.read_bytes(), path)
