"""Reads a repository's settings, refs and commits, and returns them as plain values."""

import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from coordinator.domain.documents import MAX_BYTES, check_size, read_document
from coordinator.domain.errors import BadInput
from coordinator.repo.git_command import NO_HOOKS, GitError, GitRunner, identity

# Other packages import the names of `git_command` from here.
__all__ = [
    "NO_HOOKS",
    "Change",
    "Edit",
    "GitError",
    "Remote",
    "Repository",
    "TreeEntry",
    "identity",
    "read_inside",
]


@dataclass(frozen=True)
class Remote:
    """A remote to download from, and the environment that gives access to it."""

    # The name of a configured remote, or a URL.
    address: str
    is_url: bool = False
    env: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class TreeEntry:
    """A file, link or submodule in a commit."""

    mode: str
    blob: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode in ("100644", "100755")


@dataclass(frozen=True)
class Change:
    """A changed file. `old_path` is None if it is new, and `path` is None if it was deleted."""

    old_path: str | None
    path: str | None


@dataclass(frozen=True)
class Edit:
    """The new content and mode of a file."""

    data: bytes
    mode: str = "100644"


class Repository(GitRunner):
    """A git repository on disk."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # The user's checkout, with their submodules and settings. For a mirror or a clone it may
        # differ from `path`.
        self.work_tree = path
        self._trees: dict[str, dict[str, TreeEntry]] = {}
        self._complete: set[tuple[str, int]] = set()

    @cached_property
    def git_dir(self) -> Path:
        found = self.run("rev-parse", "--git-common-dir").output.rstrip(b"\n")
        return (self.path / os.fsdecode(found)).resolve()

    @cached_property
    def object_folders(self) -> tuple[Path, ...]:
        """The folders that a clone of this repository, or of its submodules, must read."""
        found = [self.git_dir / "objects"]
        for folder in found:
            if (borrowed := folder / "info/alternates").is_file():
                lines = os.fsdecode(borrowed.read_bytes()).splitlines()
                found += {(folder / line).resolve() for line in lines if line} - set(found)
        stores = [self.lfs_store, *(folder.with_name("lfs") for folder in found)]
        # A filter starts in the user's work tree.
        filtering = [self.work_tree, self.user_repository.git_dir] if self.own_filters else []
        modules = (self.git_dir / "modules", self.work_tree / ".git/modules")
        return (*found, *modules, *dict.fromkeys(stores), *filtering)

    @cached_property
    def settings(self) -> dict[str, str]:
        """Git's configuration here, from all its sources. Sections and names are in lower case."""
        entries = (entry.partition("\n") for entry in self.run("config", "-z", "--list").paths)
        return {key: value if given else "true" for key, given, value in entries}

    def is_on(self, key: str) -> bool:
        return self.settings.get(key, "").lower() not in ("", "false", "no", "off", "0")

    @cached_property
    def user_repository(self) -> "Repository":
        return self if self.work_tree == self.path else Repository(self.work_tree)

    @property
    def user_settings(self) -> dict[str, str]:
        return self.user_repository.settings

    @property
    def own_filters(self) -> list[str]:
        """The content filters that the user has configured, other than Git LFS."""
        keys = (key for key, command in self.user_settings.items() if command)
        found = (re.fullmatch(r"filter\.(.+)\.(clean|smudge|process)", key) for key in keys)
        return sorted({match[1] for match in found if match} - {"lfs"})

    @property
    def lfs_store(self) -> Path:
        return self.git_dir / (self.settings.get("lfs.storage") or "lfs")

    def remote(self) -> Remote | None:
        """Return the remote that this repository downloads from, preferring `origin`."""
        names = self.run("remote").text.split()
        return Remote("origin" if "origin" in names else names[0]) if names else None

    @cached_property
    def promisors(self) -> list[str]:
        """The remotes that hold what a partial clone lacks. Empty for a complete repository."""
        found = (re.fullmatch(r"remote\.(.+)\.promisor", key) for key in self.settings)
        names = [match[1] for match in found if match and self.is_on(match[0])]
        first = self.settings.get("extensions.partialclone")
        return list(dict.fromkeys([*names, first] if first else names))

    def fetch_missing(self, commit: str, history: int = 1) -> None:
        """In a partial clone, fetch the files of `commit`, or of its last `history` commits."""
        if not self.promisors or (commit, history) in self._complete:
            return
        listing = ("rev-list", "--objects", "--no-object-names", "--missing=print")
        requested: list[str] = []
        cause = ""
        # A missing folder hides the files in it until it has been fetched.
        while missing := re.findall(
            r"^\?(\w+)", self.run(*listing, f"--max-count={history}", commit, "--").text, re.M
        ):
            if missing == requested:
                raise GitError(
                    f"{self.path} is a partial clone that lacks files of {commit[:12]}, and cannot"
                    f" fetch them. Make its remote {self.promisors[0]} reachable for the daemon"
                    f" without a prompt, or use a complete clone. {cause}".strip()
                )
            requested, cause = missing, self._fetch_objects(missing)
        self._complete.add((commit, history))

    def _fetch_objects(self, ids: list[str]) -> str:
        """Fetch at once what git would fetch one by one. Return git's error output, if any."""
        for remote in self.promisors:
            outcome = self.attempt(
                *("-c", "fetch.negotiationAlgorithm=noop", "fetch", "-q", "--no-tags"),
                *("--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no"),
                *("--filter=blob:none", "--stdin", "--", remote),
                stdin="".join(f"{each}\n" for each in ids).encode(),
            )
            if outcome.status == 0:
                break
        return outcome.problem

    def filters(self, commit: str) -> dict[str, str]:
        """Return the name of the content filter of each file of `commit` that has one."""
        files = [path for path, entry in self.files(commit).items() if entry.is_file]
        return self.attribute(commit, "filter", files)

    def attribute(self, commit: str, name: str, paths: Iterable[str]) -> dict[str, str]:
        """Return the value that `commit`'s attributes give to each of `paths` that has one."""
        personal = (self.git_dir / "info/attributes").exists()
        if not (personal or any(path.endswith(".gitattributes") for path in self.files(commit))):
            return {}
        with tempfile.TemporaryDirectory() as folder:
            env = {"GIT_INDEX_FILE": str(Path(folder) / "index"), "GIT_WORK_TREE": folder}
            env["GIT_DIR"] = str(self.git_dir)
            self.run("read-tree", "--no-sparse-checkout", commit, env=env)
            listed = "".join(f"{path}\0" for path in paths).encode()
            found = self.run("check-attr", "--cached", "-z", "--stdin", name, stdin=listed, env=env)
        fields = found.output.decode("utf-8", "replace").split("\0")
        named = zip(fields[:-1:3], fields[2::3], strict=True)
        return {path: said for path, said in named if said not in ("unspecified", "unset", "set")}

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
        """Return `dev` if it is among `candidates`, or else the repository's default branch."""
        names = set(candidates)
        origin = self.attempt("symbolic-ref", "-q", "refs/remotes/origin/HEAD").text
        # In a work tree, HEAD is only the branch that happens to be checked out, so it comes last.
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

    def files(self, commit: str) -> dict[str, TreeEntry]:
        if commit not in self._trees:
            self.fetch_missing(commit)
            self._trees[commit] = self._list(commit, "-r")
        return self._trees[commit]

    def entry(self, commit: str, path: str) -> TreeEntry | None:
        known = self._trees.get(commit) or self._list(commit, "--", f":(literal){path}")
        return known.get(path)

    def _list(self, commit: str, *args: str) -> dict[str, TreeEntry]:
        entries = {}
        for record in self.run("ls-tree", "-lz", commit, *args).output.split(b"\0")[:-1]:
            details, _, name = record.partition(b"\t")
            mode, _, blob, size = details.decode().split()
            if not size.isdigit() and mode not in ("160000", "040000"):
                raise self._missing_object(blob)
            entries[name.decode("utf-8", "replace")] = TreeEntry(
                mode, blob, int(size.replace("-", "0"))
            )
        return entries

    def blobs(self, ids: Iterable[str]) -> dict[str, bytes]:
        wanted = "".join(f"{blob}\n" for blob in dict.fromkeys(ids))
        output = self.run("cat-file", "--batch", stdin=wanted.encode()).output if wanted else b""
        found, at = {}, 0
        while at < len(output):
            start = output.index(b"\n", at) + 1
            blob, *_, size = output[at:start].decode().split()
            if not size.isdigit():
                raise self._missing_object(blob)
            found[blob] = output[start : start + int(size)]
            at = start + int(size) + 1
        return found

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """Return the size of each of `ids` that is a blob."""
        wanted = "".join(f"{each}\n" for each in dict.fromkeys(ids)).encode()
        text = self.run("cat-file", "--batch-check", stdin=wanted).text if wanted else ""
        return {blob: int(size) for blob, size in re.findall(r"^(\w+) blob (\d+)", text, re.M)}

    def _missing_object(self, blob: str) -> GitError:
        fix = "Make its remote reachable." if self.promisors else "`git fsck` shows the damage."
        return GitError(f"{self.path} lacks the content of a file, the object {blob}. {fix}")

    def read(self, commit: str, path: str) -> bytes | None:
        """Return the content of a regular file of at most 1 MiB. A link is not followed."""
        entry = self.entry(commit, path)
        if entry is None or not entry.is_file:
            return None
        check_size(entry.size, path)
        return self.blobs([entry.blob])[entry.blob]

    def content(self, commit: str, path: str) -> bytes:
        """Return the content of a regular file of any size, or nothing if there is none."""
        entry = self.entry(commit, path)
        return self.blobs([entry.blob])[entry.blob] if entry and entry.is_file else b""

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

    def line_counts(self, old: str, new: str) -> dict[str, tuple[int, int]]:
        """Return the lines added to and removed from each changed file. A binary one has none."""
        output = self.run("diff-tree", "-r", "-z", "-M", "--numstat", old, new).output
        fields, counts = iter(output.decode("utf-8", "replace").split("\0")[:-1]), {}
        for record in fields:
            added, removed, path = record.split("\t", 2)
            # A moved file has its two paths in the next fields.
            path = path or [next(fields), next(fields)][1]
            counts[path] = (0, 0) if added == "-" else (int(added), int(removed))
        return counts

    def diff(self, old: str, new: str, *paths: str) -> str:
        """Return the patch, including text files that git takes for binary.

        One NUL byte makes git call a script binary, which must not hide it from a reviewer.
        """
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
        """Create a child of `parent`, on no branch. An edit of None deletes a path.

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
        """Return the text files of `commit` that contain `word`."""
        self.fetch_missing(commit)
        found = self.attempt("grep", "-lIzF", "--no-color", "-e", word, commit, "--").output
        names = found.decode("utf-8", "replace").split("\0")[:-1]
        return [name.removeprefix(f"{commit}:") for name in names]


def read_inside(folder: Path, path: str) -> str | None:
    """Return the text of a file in `folder`, or None. Raises if a link leads out of `folder`."""
    file = (folder / path).resolve()
    if not file.is_relative_to(folder.resolve()):
        raise BadInput(f"The path {path!r} leaves the repository through a link.")
    if not file.is_file():
        return None
    check_size(file.stat().st_size, path)
    return read_document(file.read_bytes(), path)
