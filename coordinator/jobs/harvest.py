"""Getting an executor's work out of its clone, whatever state it left the clone in.

The clone's configuration is the executor's and can name programs, so git runs there the way the
executor did, not with the daemon's environment.
"""

import shlex
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from coordinator.domain import names
from coordinator.domain.documents import shorten
from coordinator.domain.errors import CoordinatorError, CouldNotRun
from coordinator.domain.sprint import Sprint
from coordinator.repo.checkout import remove_tree
from coordinator.repo.repository import NO_HOOKS, identity
from coordinator.repo.workspace import Workspace
from coordinator.runners.process import Shell
from coordinator.runners.sandbox import Access

CLONE = "work"
# Marks a clone as whole, and lists the commits that it began with. Committing a clone that is
# half made or half removed would delete its missing files.
_READY = "ready"

_SETUP_CHANGES = r"""
set -e
cp .git/index .git/ailang-index
export GIT_INDEX_FILE=.git/ailang-index
git ls-files -z -m -o --exclude-standard | git update-index -z --add --remove --info-only --stdin
git diff-index --cached -z HEAD > .git/ailang-setup
"""

_GATHER = r"""
set -e
# Whatever held these has been ended, perhaps in the middle of a commit.
rm -f .git/*.lock
find .git/refs -type f -name '*.lock' -exec rm -f {} +
# A repository inside the clone would be recorded as a pointer to nothing, so its files are taken.
{ git ls-files -o --exclude-standard | sed -n 's|/$||p'
  git ls-files -s | sed -n 's/^160000[^	]*	//p'; } | while IFS= read -r inner; do
    if [ -d "$inner/.git" ] && ! grep -qsF -e "= $inner" .gitmodules; then
        git rm -q -f --cached --ignore-unmatch -- "$inner"
        rm -rf -- "$inner/.git"
    elif [ -e "$inner/.git" ] && {
        [ -n "$(git -C "$inner" status --porcelain -uno)" ] ||
            git -C "$inner" reflog --format=%gs | grep -q '^commit'
    }; then
        echo "It changed the submodule $inner, whose commits only its own repository can hold." >&2
        exit 1
    fi
done
unresolved=$(git diff --name-only --diff-filter=U | while IFS= read -r file; do
    grep -lsE -e '^(<<<<<<<|>>>>>>>) ' -- "$file" || true
done)
echo "before $(git rev-parse HEAD)"
git add -A
if [ -n "$unresolved" ]; then
    # Conflict markers are not work. The attempt is kept, off the branch.
    echo "aside $(git commit-tree -p HEAD -m "$message" "$(git write-tree)")"
    [ ! -d .git/rebase-merge ] && [ ! -d .git/rebase-apply ] || git rebase --abort
elif [ -e .git/MERGE_HEAD ] || ! git diff --cached --quiet; then
    git commit -q -m "$message"
fi
echo "HEAD $(git rev-parse HEAD)"
git for-each-ref --format='%(refname) %(objectname)' refs/heads refs/stash
"""


def place_clone(folder: Path, elsewhere: Path | None) -> Path:
    """Where to make the clone. The run's folder leads to it either way."""
    if elsewhere:
        (folder / CLONE).symlink_to(elsewhere)
    return elsewhere or folder / CLONE


def mark_ready(folder: Path, *commits: str) -> None:
    (folder / _READY).write_text(" ".join(commits))


def leave_out_setup_files(shell: Shell) -> None:
    """Note what the set-up command changed in the clone, which is then not the executor's work.

    Call it after `mark_ready` and before the agent starts. `shell` is the executor's, and may read
    the workspace's `object_folders`.
    """
    clone = shell.folder / CLONE
    finished = shell.run(_SETUP_CHANGES, clone, 600, logged=False)
    if not finished.ok:
        raise CouldNotRun(f"Cannot list what the set-up changed: {shorten(finished.tail(5), 400)}")
    shutil.move(clone / ".git/ailang-setup", shell.folder / "setup-changes")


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
    except CoordinatorError as error:
        kept = folder.with_name(f"unsaved-{folder.name}")
        (folder / _READY).unlink(missing_ok=True)
        with suppress(OSError):
            (folder / CLONE).resolve().rename(kept)
        message = f"Cannot commit the executor's work, which is in {kept}: {error}"
        raise CouldNotRun(message, permanent=True) from None


def collect(shell: Shell, workspace: Workspace, sprint: Sprint) -> str:
    """Commit what was left, and keep every commit that the executor made. Returns its result."""
    clone = shell.folder / CLONE
    options = [
        "--git-dir=.git",
        *NO_HOOKS,
        "-c",
        "commit.gpgsign=false",
        "-c",
        "core.quotePath=false",
    ]
    message = shlex.quote(f"{sprint.sprint_id}: work of round {sprint.round}")
    script = f'git() {{ command git {shlex.join(options)} "$@"; }}\nmessage={message}\n{_GATHER}'
    unstoppable = replace(shell, stop=threading.Event()).granting(Access(workspace.object_folders))
    finished = unstoppable.run(script, clone, 600, identity(sprint.route.executor.id), logged=False)
    if not finished.ok:
        raise CouldNotRun(shorten(finished.tail(5), 400))
    lines = (line.rpartition(" ") for line in finished.stdout.strip().split("\n"))
    tips = {ref: names.commit(commit) for ref, _, commit in lines}
    given = (shell.folder / _READY).read_text().split()
    if fresh := {commit for ref, commit in tips.items() if ref != "before"} - set(given):
        workspace.fetch_from(clone, sprint.sprint_id, *fresh)
    result = _result(workspace, tips, f"refs/heads/{sprint.branch}", given)
    for commit in fresh - {result}:
        if not workspace.is_ancestor(commit, result):
            shell.log.line(
                f"Not on the branch, but kept: {workspace.keep(sprint.sprint_id, commit)}"
            )
    return result


def _result(workspace: Workspace, tips: dict[str, str], branch: str, given: list[str]) -> str:
    """HEAD, unless the executor only went there to look, and its work is on a branch."""

    def made(commit: str) -> bool:
        return commit not in given and not any(workspace.is_ancestor(commit, g) for g in given)

    head, before = tips["HEAD"], tips["before"]
    own = tips.get(branch, head)
    follows = own in (head, before) or workspace.is_ancestor(own, before)
    if follows and made(head):
        return head
    if made(before) and not workspace.is_ancestor(before, own):
        return head
    if made(own):
        return own
    others = {
        commit for ref, commit in tips.items() if ref.startswith("refs/heads/") and made(commit)
    }
    return others.pop() if len(others - {head}) == len(others) == 1 else head if follows else own
