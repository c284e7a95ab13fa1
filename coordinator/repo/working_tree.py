"""Makes a commit of a user's working tree in a private clone, and leaves their checkout alone."""

import os
import shutil

from coordinator.repo import clone_settings
from coordinator.repo.checkout import Checkout
from coordinator.repo.git_command import identity
from coordinator.repo.junk import Junk
from coordinator.repo.repository import Repository


def commit_working_tree(user: Repository, clone: Checkout, head: str) -> str:
    """Return a child of `head` with the files as they are on disk, or `head` if it has them.

    New files count unless they are ignored, or are caches or installed packages.
    """
    index = clone.git_dir / "ailang/working-tree-index"
    own = user.path / os.fsdecode(user.run("rev-parse", "--git-path", "index").output.rstrip(b"\n"))
    env = {"GIT_INDEX_FILE": str(index), "GIT_OBJECT_DIRECTORY": str(clone.git_dir / "objects")}
    env["GIT_OPTIONAL_LOCKS"] = "0"
    # With the index's own time, git still sees a file that changed just after it was written.
    if own.exists():
        shutil.copy2(own, index)
    excludes = f"core.excludesFile={clone.path / clone_settings.ALL_EXCLUDES}"
    git = ("-c", "core.splitIndex=false", "-c", excludes)
    new = user.run(*git, "ls-files", "-z", "--others", "--exclude-standard", env=env).paths
    junk = Junk(new, user.files(head))
    # A repository inside the working tree is listed as a folder.
    kept = [path for path in new if not (junk.root(path) or path.endswith("/"))]
    # A lower-case tag marks a file that git was told not to look at.
    tagged = user.run(*git, "ls-files", "-z", "-v", env=env).output.split(b"\0")
    assumed = b"".join(entry[2:] + b"\0" for entry in tagged if entry[:1].islower())
    user.run(*git, "update-index", "--no-assume-unchanged", "-z", "--stdin", stdin=assumed, env=env)
    user.run(*git, "add", "--update", env=env)
    listed = b"".join(os.fsencode(path) + b"\0" for path in kept)
    user.run(*git, "update-index", "--add", "-z", "--stdin", stdin=listed, env=env)
    tree = user.run(*git, "write-tree", env=env).text
    if tree == user.tree(head):
        return head
    parents = [word for c in (head, user.resolve("MERGE_HEAD")) if c for word in ("-p", c)]
    return clone.run("commit-tree", "--no-gpg-sign", *parents, tree, stdin=b"", env=identity()).text
