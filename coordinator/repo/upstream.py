"""A checkout's remotes, and how its base branch compares with what was last fetched."""

import shlex

from coordinator.repo.repository import Repository
from coordinator.repo.workspace import Workspace


def remote_urls(repo: Repository) -> list[str]:
    listed = repo.attempt("config", "--get-regexp", r"^remote\..*\.url$").text
    return [line.partition(" ")[2] for line in listed.splitlines()]


def behind_warnings(workspace: Workspace, branch: str, base: str) -> list[str]:
    """Return a warning if the upstream of `branch` is ahead of `base`. Nothing is fetched."""
    tracked = workspace.run("for-each-ref", "--format=%(upstream)", f"refs/heads/{branch}").text
    upstream = tracked or f"refs/remotes/origin/{branch}"
    upstream_head = workspace.resolve(upstream)
    if upstream_head is None or workspace.is_ancestor(upstream_head, base):
        return []
    count = int(workspace.run("rev-list", "--count", f"{base}..{upstream_head}").text)
    name = upstream.removeprefix("refs/remotes/").removeprefix("refs/heads/")
    if not workspace.is_ancestor(base, upstream_head):
        fix = f"The two have diverged, so merge {name} into {branch}, or rebase {branch} onto it."
    elif workspace.has_work_tree and workspace.current_branch() == branch:
        fix = f"Update it with `git merge --ff-only {shlex.quote(name)}`."
    else:
        fix = f"Update it with `git fetch . {shlex.quote(f'{name}:{branch}')}`."
    return [
        f"{branch} in {workspace.name} is {count} commit{'s' * (count != 1)} behind {name}, and "
        f"sprints are built on {branch} and merged into it. {fix}"
    ]
