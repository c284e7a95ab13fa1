"""Collects an executor's work from its clone, whatever state it left the clone in.

The executor controls the clone's git configuration, which can name programs. So git runs there with
the executor's environment, not with the daemon's.
"""

import os
import shlex
import shutil
import stat
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from coordinator.domain import names
from coordinator.domain.contract import Contract
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.sprint import Sprint
from coordinator.jobs import left_out, sprint_commits
from coordinator.jobs.clean_history import BeforeAgent, HistoryCleaner, read_differences
from coordinator.jobs.left_out import LeftOut
from coordinator.repo.authorship import Author, CannotSign
from coordinator.repo.checkout import Checkout, remove_tree
from coordinator.repo.clone_settings import USER_EXCLUDES
from coordinator.repo.git_command import NO_HOOKS, identity
from coordinator.repo.junk import Junk, is_cache
from coordinator.repo.repository import Repository, TreeEntry
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.runners.sandbox import Access

CLONE = "work"
# This file marks a clone as complete, and lists the commits that it began with. Committing a clone
# that is half made or half removed would delete its missing files.
_READY = "ready"

# In the run's folder: the lists that `leave_out_setup_files` made.
_BEFORE = "before-agent"

# The scripts below write their lists, whose entries end with NUL, into this folder of the clone.
_LISTS = ".git/ailang"
_GIT = (
    *("git", "--git-dir=.git", *NO_HOOKS),
    *("-c", "commit.gpgsign=false", "-c", "core.quotePath=false", "-c", "core.safecrlf=false"),
)
# `set -e` does not notice that one of these is missing from the start of a pipeline.
PROGRAMS = ("find", "grep", "sed")
_PREAMBLE = f"""
set -e
for program in {shlex.join(PROGRAMS)}; do
    command -v $program >/dev/null || {{ echo "$program is not on PATH. Install it." >&2; exit 1; }}
done
git() {{ command {shlex.join(_GIT)} "$@"; }}
lists={_LISTS}
user_excludes={USER_EXCLUDES}
mkdir -p $lists
# One line that stands for the changes to a submodule's tracked files.
changes_in() {{
    echo "$(git -C "$1" diff --no-ext-diff --submodule=diff HEAD | git hash-object --stdin) $1"
}}
"""

_LIST_UNTRACKED = r"""
git ls-files -z -o --exclude-per-directory=.gitignore > $lists/untracked
# Some projects ignore a folder of packages, and commit it all the same.
set -- --exclude-per-directory=.gitignore ':(glob)**/node_modules/**' ':(glob)**/vendor/**'
{ [ -z "$(git ls-files -c -i "$@")" ] || git ls-files -z -o -i "$@"; } > $lists/ignored-packages
# Each submodule's path, after a slash, and then its new files.
submodules() {
    git -C "$1" ls-files -s | sed -n 's/^160000[^	]*	//p' | while IFS= read -r inner; do
        printf '/%s\0' "$1/$inner"
        if [ -e "$1/$inner/.git" ]; then
            git -C "$1/$inner" ls-files -z -o --exclude-standard
            submodules "$1/$inner"
        elif [ -d "$1/$inner" ]; then
            (cd "$1/$inner" && find . ! -type d -print0)
        fi
    done
}
submodules . > $lists/in-submodules
"""

# A new index has every file read again, so one that git would only convert counts as changed too.
_LIST_CHANGED = r"""
git ls-files -s | sed -n 's/^160000[^	]*	//p' | while IFS= read -r inner; do
    [ ! -e "$inner/.git" ] || changes_in "$inner"
done > $lists/submodules-before
export GIT_INDEX_FILE="$PWD/$lists/index"
git read-tree HEAD
git ls-files -z -m -o --exclude-standard > $lists/changed-paths
git update-index -z --add --remove --replace --info-only --stdin < $lists/changed-paths
git diff-index --cached -z HEAD > $lists/changed
"""

_LIST_ADDABLE = r"""
git -c core.excludesFile=$user_excludes ls-files -z -o --exclude-standard > $lists/addable
git ls-files -z -o --exclude-standard ':(attr:filter=lfs)' > $lists/for-lfs
"""

_TIDY = r"""
# The process that held these locks was killed, perhaps in the middle of a commit.
rm -f .git/*.lock
find .git/refs -type f -name '*.lock' -exec rm -f {} +
# A repository inside the clone would be recorded as a pointer to nothing, so its files are taken.
{ git ls-files -o --exclude-standard | sed -n 's|/$||p'
  git ls-files -s | sed -n 's/^160000[^	]*	//p'; } | while IFS= read -r inner; do
    if [ -d "$inner/.git" ] && ! grep -qsF -e "= $inner" .gitmodules; then
        git rm -q -f --cached --ignore-unmatch -- "$inner"
        rm -rf -- "$inner/.git"
    elif [ -e "$inner/.git" ] && {
        [ -n "$(git -C "$inner" status --porcelain -uno)" ] &&
            ! grep -qsxF -e "$(changes_in "$inner")" $lists/submodules-before ||
            git -C "$inner" reflog --format=%gs | grep -q '^commit'
    }; then
        echo "It changed the submodule $inner, whose commits only its own repository can hold." >&2
        exit 1
    fi
done
"""

# Standard input lists the new files to commit.
_COMMIT = r"""
unresolved=$(git diff --name-only --diff-filter=U | while IFS= read -r file; do
    grep -lsE -e '^(<<<<<<<|>>>>>>>) ' -- "$file" || true
done)
echo "before $(git rev-parse HEAD)" > $lists/tips
git add -u
git update-index -z --add --remove --replace --stdin
if [ -n "$unresolved" ]; then
    # Conflict markers are not work. The attempt is kept, off the branch.
    echo "aside $(git commit-tree -p HEAD -m "$message" "$(git write-tree)")" >> $lists/tips
    [ ! -d .git/rebase-merge ] && [ ! -d .git/rebase-apply ] || git rebase --abort
elif [ -e .git/MERGE_HEAD ] || ! git diff --cached --quiet; then
    git commit -q --cleanup=whitespace -m "$message"
fi
echo "HEAD $(git rev-parse HEAD)" >> $lists/tips
git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/stash >> $lists/tips
cat $lists/tips
{ sed 's/.* //' $lists/tips; printf '^%s\n' $given; } |
    git pack-objects -q --revs --local --window=0 --compression=0 --stdout > $lists/pack
"""


@dataclass(frozen=True)
class Collected:
    """The commit that has the executor's work, and the files that were left out of it."""

    commit: str
    left: LeftOut


def place_clone(folder: Path, elsewhere: Path | None) -> Path:
    """Return where to make the clone. If that is `elsewhere`, link to it from the run's folder."""
    if elsewhere:
        (folder / CLONE).symlink_to(elsewhere)
    return elsewhere or folder / CLONE


def mark_ready(folder: Path, *commits: str) -> None:
    (folder / _READY).write_text(" ".join(commits))


def leave_out_setup_files(shell: Shell) -> None:
    """Note how the clone differs from its commit, so that this is not taken for the agent's work.

    Call it after the set-up and before `mark_ready`. `shell` is the executor's, and may read the
    workspace's `object_folders`.
    """
    _run(shell, _LIST_UNTRACKED + _LIST_CHANGED)
    (shell.folder / _BEFORE).mkdir(exist_ok=True)
    for name in ("untracked", "ignored-packages", "in-submodules", "changed"):
        shutil.copyfile(_list_file(shell, name), shell.folder / _BEFORE / name)


def has_work(folder: Path) -> bool:
    return (folder / _READY).exists()


def discard(folder: Path) -> None:
    (folder / _READY).unlink(missing_ok=True)
    remove_tree((folder / CLONE).resolve())
    remove_tree(folder)


@contextmanager
def keeping_the_clone_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except CannotSign:
        raise
    except (CoordinatorError, OSError) as error:
        kept = folder.with_name(f"unsaved-{folder.name}")
        (folder / _READY).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / CLONE).resolve().rename(kept)
        message = f"Cannot commit the executor's work, which is in {kept}: {error}"
        raise CouldNotRun(message, permanent=True) from None


def _run(shell: Shell, script: str, stdin: Path | None = None) -> str:
    """Run a script in the clone. The daemon replaces the author of its commits later."""
    clone = shell.folder / CLONE
    finished = shell.run(_PREAMBLE + script, clone, 1800, identity(), stdin, logged=False)
    if not finished.ok:
        raise CouldNotRun(shorten(finished.tail(5), 400) or "Git did not finish in the clone.")
    return finished.stdout


def _list_file(shell: Shell, name: str) -> Path:
    """Return the path of a list that a script wrote, refusing a link that the agent made."""
    clone = (shell.folder / CLONE).resolve()
    file = clone / _LISTS / name
    if file.resolve() != file or (file.exists() and not file.is_file()):
        raise CouldNotRun(f"{_LISTS}/{name} is not a regular file.")
    return file


def _entries(file: Path) -> list[str]:
    return os.fsdecode(file.read_bytes()).split("\0")[:-1] if file.exists() else []


def _in_submodules(file: Path) -> Iterator[str]:
    submodule = ""
    for entry in _entries(file):
        if entry.startswith("/"):
            submodule = entry.removeprefix("/./")
        else:
            yield f"{submodule}/{entry.removeprefix('./')}"


def _before_agent(shell: Shell) -> BeforeAgent:
    folder = shell.folder / _BEFORE
    untracked = (*_entries(folder / "untracked"), *_entries(folder / "ignored-packages"))
    return BeforeAgent(
        read_differences(_entries(folder / "changed")),
        frozenset((*untracked, *_in_submodules(folder / "in-submodules"))),
        frozenset(_entries(_list_file(shell, "copied"))),
    )


def _was_written_by_agent(shell: Shell, path: str) -> bool:
    """Return whether a file or link has changed since the clone was ready."""
    with suppress(OSError):
        file = (shell.folder / CLONE / path).lstat()
        later = file.st_ctime_ns > (shell.folder / _READY).stat().st_mtime_ns
        return later and not stat.S_ISDIR(file.st_mode)
    return False


def _files_to_add(
    shell: Shell, trees: list[dict[str, TreeEntry]], before: BeforeAgent, left: LeftOut
) -> list[str]:
    """Return the untracked files to commit, and record those left out by name or size."""
    tracked = {path for tree in trees for path in tree}
    # A file of one of these sizes may be a tracked one that was moved, which its content will show.
    sizes = {entry.size for tree in trees for entry in tree.values()}
    untracked = _entries(_list_file(shell, "untracked"))
    addable, for_lfs = (set(_entries(_list_file(shell, name))) for name in ("addable", "for-lfs"))
    in_submodules = set(_in_submodules(_list_file(shell, "in-submodules")))
    junk = Junk([*untracked, *in_submodules], tracked)
    ignored = set(
        filter(junk.is_in_tracked_packages, _entries(_list_file(shell, "ignored-packages")))
    )
    wanted = []
    refused: dict[tuple[str, str], list[str]] = defaultdict(list)
    for path in sorted(before.copied):
        if _was_written_by_agent(shell, path):
            left.add(path, "copied", [path])
    for path in (*untracked, *sorted(in_submodules | ignored)):
        if path in before.copied:
            continue
        if before.had_repository_around(path):
            if not junk.root(path) and _was_written_by_agent(shell, path):
                left.add(path, "repository", [path])
        elif root := junk.root(path):
            refused[root, "junk"].append(path)
        elif path in in_submodules:
            refused[path, "submodule"].append(path)
        elif path in ignored:
            refused[path, "ignored"].append(path)
        elif path not in addable:
            refused[path, "excluded"].append(path)
        elif path.endswith("/"):
            # A linked worktree, since any other repository has become plain files by now.
            refused[path, "repository"].append(path)
        elif (size := left.size(path)) > left_out.HUGE and not (path in for_lfs or size in sizes):
            refused[path, "huge"].append(path)
        else:
            wanted.append(path)
    for (name, reason), paths in refused.items():
        if not (is_cache(name) or before.had(name)):
            left.add(name, reason, paths)
    return wanted


def collect(
    shell: Shell, workspace: Workspace, sprint: Sprint, contract: Contract, author: Author
) -> Collected:
    """Commit any uncommitted changes, and copy the executor's commits into the workspace."""
    shell = replace(shell, stop=threading.Event()).granting(Access(workspace.object_folders))
    given = (shell.folder / _READY).read_text().split()
    saved = left_out.saved_folder(shell.folder.parent, sprint.sprint_id) / shell.task_id
    left, before = LeftOut(shell.folder / CLONE, saved), _before_agent(shell)
    _run(shell, _TIDY + _LIST_UNTRACKED + _LIST_ADDABLE)
    wanted = _files_to_add(shell, [workspace.files(commit) for commit in given], before, left)
    tips = _commit(shell, wanted, sprint_commits.message(sprint, contract), given)
    staging = _stage(shell, workspace, given[0])
    history = HistoryCleaner(staging, author, given, before, left)
    made = {commit for ref, commit in tips.items() if ref != "before"}
    cleaned = history.clean(made, tips["HEAD"] if tips["HEAD"] != tips["before"] else None)
    draft = cleaned[_choose_result(staging, tips, f"refs/heads/{sprint.branch}", given)]
    for path, reason in left.named():
        shell.log.line(left_out.sentence(path, reason))
    if saved.exists():
        shell.log.line(f"Copies of what was left out are in {saved}.")

    def fetch_into_workspace(commit: str) -> str:
        staging.run("update-ref", f"refs/heads/{commit}", commit)
        workspace.fetch_from(staging.path, sprint.sprint_id, commit)
        return commit

    def keep(commit: str) -> str:
        return workspace.keep(sprint.sprint_id, fetch_into_workspace(commit))

    for commit in set(cleaned.values()) - set(given):
        if not staging.is_ancestor(commit, draft):
            shell.log.line(f"Not on the branch, but kept: {keep(commit)}")
    try:
        result = history.finish(draft)
    except CannotSign as error:
        message = f"The work is kept unsigned, as {keep(draft)}. {error}"
        raise CannotSign(message, permanent=True) from None
    return Collected(result if result in given else fetch_into_workspace(result), left)


def _commit(shell: Shell, files: list[str], message: str, given: list[str]) -> dict[str, str]:
    """Commit the changes and the new `files`. Return the commit of each of the clone's refs."""
    listed = shell.folder / "files-to-add"
    listed.write_bytes(b"".join(os.fsencode(path) + b"\0" for path in files))
    variables = f"message={shlex.quote(message)}\ngiven={shlex.quote(' '.join(given))}\n"
    printed = _run(shell, variables + _COMMIT, listed)
    lines = (line.rpartition(" ") for line in printed.strip().split("\n"))
    return {ref: names.commit(commit) for ref, _, commit in lines}


def _stage(shell: Shell, workspace: Workspace, base: str) -> Checkout:
    """Return a staging repository of the daemon's, with the objects that the clone packed."""
    remove_tree(shell.folder / "staging")
    staging = Checkout.without_files(workspace, shell.folder / "staging", base)
    pack = staging.path.absolute() / ".git/objects/pack/pack-executor.pack"
    shutil.move(_list_file(shell, "pack"), pack)
    staging.run("index-pack", str(pack))
    return staging


def _choose_result(repo: Repository, tips: dict[str, str], branch: str, given: list[str]) -> str:
    """Return the commit that has the work: HEAD, unless the work is only on a branch."""

    def is_new(commit: str) -> bool:
        return commit not in given and not any(repo.is_ancestor(commit, g) for g in given)

    head, before = tips["HEAD"], tips["before"]
    branch_tip = tips.get(branch, head)
    follows = branch_tip in (head, before) or repo.is_ancestor(branch_tip, before)
    if follows and is_new(head):
        return head
    if is_new(before) and not repo.is_ancestor(before, branch_tip):
        return head
    if is_new(branch_tip):
        return branch_tip
    others = {
        commit for ref, commit in tips.items() if ref.startswith("refs/heads/") and is_new(commit)
    }
    return (
        others.pop()
        if len(others - {head}) == len(others) == 1
        else head
        if follows
        else branch_tip
    )
