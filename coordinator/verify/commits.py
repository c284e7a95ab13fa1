"""Finds the commit to judge and its base, however the repository was checked out."""

import os
from dataclasses import dataclass
from pathlib import Path

from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.names import MAIN_LINES
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Repository
from coordinator.repo.working_tree import commit_working_tree

# The variables in which GitHub, Gitea and GitLab name the branch that a request is to merge into.
_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")


@dataclass(frozen=True)
class ChosenCommits:
    """A change and its base, in a private clone that takes all that an evaluation writes."""

    clone: Checkout
    # The user's commit, and the one to judge. They differ if the working tree is judged.
    head: str
    commit: str
    branch: str
    base: str
    # The base as the user knows it, and as the branch that the checks find in their checkout.
    base_name: str
    base_branch: str


def choose_commits(
    user: Repository, folder: Path, base: str | None, branch: str | None, *, uncommitted: bool
) -> ChosenCommits:
    """Resolve the two names, and make the clone in `folder`."""
    if user.run("rev-parse", "--is-shallow-repository").text == "true":
        raise CouldNotRun(
            "This is a shallow clone, so it is not known where the change begins. Run `git fetch"
            " --unshallow`, or give actions/checkout `fetch-depth: 0`.",
            permanent=True,
        )
    head = _head(user, branch)
    clone = Checkout.create(user, folder, head)
    base = base or next(filter(None, map(os.environ.get, _TARGET_VARIABLES)), None)
    own = branch or user.current_branch()
    name, found = (
        _named_base(user, clone, base, head) if base else _usual_base(user, clone, head, own)
    )
    try:
        fork = clone.fork_point(found, head)
    except BadInput as error:
        raise CouldNotRun(f"{error} The base is {name}.", permanent=True) from None
    for needed in (fork, found):
        # A base that was fetched just now is complete, and the user's repository lacks it.
        if user.promisors and _is_in(user, needed):
            user.fetch_missing(needed)
    commit = commit_working_tree(user, clone, head) if uncommitted else head
    plain = next(
        (name.removeprefix(f"{r}/") for r in _remotes(user) if name.startswith(f"{r}/")), name
    )
    is_a_branch = user.attempt("check-ref-format", f"refs/heads/{plain}").status == 0
    return ChosenCommits(
        clone,
        head,
        commit,
        own or "HEAD",
        found,
        name,
        plain if is_a_branch and plain != "HEAD" else "base",
    )


def _is_in(repo: Repository, commit: str) -> bool:
    return repo.attempt("cat-file", "-e", commit, env={"GIT_NO_LAZY_FETCH": "1"}).status == 0


def _remotes(user: Repository) -> list[str]:
    """Return the remotes. In a fork, `upstream` is the one that changes are made for."""
    order = {"upstream": 0, "origin": 1}
    return sorted(user.run("remote").text.split(), key=lambda name: order.get(name, 2))


def _head(user: Repository, branch: str | None) -> str:
    if branch is None:
        found = user.resolve("HEAD")
    else:
        names = (f"refs/heads/{branch}", branch, *(f"{r}/{branch}" for r in _remotes(user)))
        found = next(filter(None, map(user.resolve, names)), None)
    if found is None:
        missing = f"There is no {branch} here. Fetch it." if branch else "Nothing is committed yet."
        raise CouldNotRun(missing, permanent=True)
    return found


def _copies(user: Repository, branch: str) -> dict[str, str]:
    """Return the commit of each copy of a branch, those of the remotes first."""
    refs = {f"{r}/{branch}": f"refs/remotes/{r}/{branch}" for r in _remotes(user)}
    refs[branch] = f"refs/heads/{branch}"
    # A name such as `HEAD~1` is no branch, although git can resolve `origin/HEAD~1`.
    known = user.refs(*refs.values())
    return {name: known[ref] for name, ref in refs.items() if ref in known}


def _nearest(user: Repository, candidates: dict[str, str], head: str) -> tuple[str, str]:
    """Return the base that leaves the fewest commits, so that a stale copy adds nobody else's.

    The branch that is being judged is its own base only if there is no other.
    """
    own = {name for name, commit in candidates.items() if commit == head and "/" not in name}
    own &= {user.current_branch()}
    others = [item for item in candidates.items() if item[0] not in own] or [*candidates.items()]
    return min(others, key=lambda c: int(user.run("rev-list", "--count", f"{c[1]}..{head}").text))


def _named_base(user: Repository, clone: Checkout, name: str, head: str) -> tuple[str, str]:
    if name != "HEAD" and (copies := _copies(user, name)):
        return _nearest(user, copies, head)
    if commit := user.resolve(name):
        return name, commit
    problems = []
    for remote in _remotes(user):
        branch = name.removeprefix(f"{remote}/").removeprefix("refs/heads/")
        try:
            return f"{remote}/{branch}", _fetch(user, clone, remote, f"refs/heads/{branch}")
        except CouldNotRun as error:
            problems.append(str(error))
    branch = name.removeprefix("origin/")
    raise CouldNotRun(
        f"The base {name} is not in this checkout. Fetch it with `git fetch origin"
        f" {branch}:refs/remotes/origin/{branch}`, or name another with --base."
        f" {' '.join(problems)}".strip(),
        permanent=True,
    )


def _usual_base(user: Repository, clone: Checkout, head: str, own: str | None) -> tuple[str, str]:
    defaults = (
        user.attempt("symbolic-ref", "-q", "--short", f"refs/remotes/{r}/HEAD").text
        for r in _remotes(user)
    )
    names = [name.partition("/")[2] for name in defaults if name]
    names += [*sorted(MAIN_LINES, key=lambda name: name == "dev"), "develop"]
    known = {name: copies for name in dict.fromkeys(names) if (copies := _copies(user, name))}
    # The default branch is judged against its remote's copy, and any other against the rest.
    wanted = [own] if own == next(iter(known), "") else [name for name in known if name != own]
    if candidates := {k: v for name in wanted for k, v in known[name or ""].items()}:
        return _nearest(user, candidates, head)
    for remote in _remotes(user)[:1]:
        return f"{remote}/HEAD", _fetch(user, clone, remote, "HEAD")
    raise CouldNotRun("No base branch was found. Name one with --base.", permanent=True)


def _fetch(user: Repository, clone: Checkout, remote: str, ref: str) -> str:
    """Download a ref with the user's settings into the clone's objects, and return its commit."""
    listed = user.attempt("ls-remote", "--", remote, ref)
    lines = (line.split("\t") for line in listed.text.split("\n") if line)
    if not (commit := next((commit for commit, name in lines if name == ref), None)):
        raise CouldNotRun(f"{remote} gave no {ref}. {listed.problem}".strip(), permanent=True)
    user.run(
        *("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap="),
        *("--no-recurse-submodules", "--no-filter", "--no-write-commit-graph", "--", remote, ref),
        env={"GIT_OBJECT_DIRECTORY": str(clone.git_dir / "objects")},
    )
    return commit
