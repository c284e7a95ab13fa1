"""Checks that a clone of the workspace is faithful, and which git rules apply to sprints."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from coordinator.config.schema import GitIdentity
from coordinator.domain.errors import CoordinatorError
from coordinator.evaluation.rules import Rules
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo import ignored_files, lfs
from coordinator.repo.authorship import Author, user_identity
from coordinator.repo.checkout import Checkout
from coordinator.repo.git_version import require_git
from coordinator.repo.repository import Repository
from coordinator.setup.diagnosis import Diagnosis, diagnose

# The hooks that run when a person commits, merges or pushes.
_HOOKS = (
    *("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-merge-commit"),
    *("post-merge", "pre-push"),
)
_LFS_HOOK = re.compile(rb"#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs [\w-]+ \"\$@\"\s*")
# These filters store content in the repository that they run in, so it would be lost with a private
# clone.
_UNSUPPORTED_FILTERS = ("annex", "fat", "media")


def git() -> Diagnosis:
    return diagnose("git", lambda: f"Version {require_git()}.")


def diagnoses(
    workspace: Repository, base: str, rules: Rules, identity: GitIdentity | None, *, contained: bool
) -> Iterator[Diagnosis]:
    """Yield the `checkout` diagnosis, and then the others unless that one is a problem."""
    with scratch_shell() as shell:
        try:
            clone = Checkout.create(workspace, shell.folder / "clone", base)
        except CoordinatorError as error:
            yield Diagnosis("checkout", "problem", str(error))
            return
        yield Diagnosis("checkout", "ok", _checkout(workspace, base))
        yield from _filters(workspace, base)
        yield from _submodules(workspace, base, clone)
        yield from _copied(workspace, rules, clone)
        yield _identity(workspace, identity)
        yield from _signing(Author.of(workspace, identity), clone, contained=contained)
    yield from _hooks(workspace.user_repository)
    yield from _merge_drivers(workspace)


def _checkout(workspace: Repository, base: str) -> str:
    detail = f"A private clone has all {len(workspace.files(base))} files of the base."
    if workspace.promisors:
        detail += (
            " The workspace is a partial clone, so when the base moves the daemon must be able to"
            f" fetch from {workspace.promisors[0]} without a prompt."
        )
    return detail


def _filters(workspace: Repository, base: str) -> Iterator[Diagnosis]:
    used = Counter(workspace.filters(base).values())
    if "annex.uuid" in workspace.user_settings:
        used["annex"] += 0
    for name, count in sorted(used.items()):
        files = f"{count} file{'s' * (count != 1)} of the base"
        if name in _UNSUPPORTED_FILTERS:
            detail = f"git-{name} is not supported: a clone would lack the files that it stores."
            yield Diagnosis("filters", "problem", f"{detail} Move those files to Git LFS.")
        elif name == "lfs":
            yield _lfs(workspace, files)
        elif name in workspace.own_filters:
            detail = f"The filter {name} converts {files}, and runs in {workspace.work_tree}."
            secret = " Agents can read those files, and the key." * name.startswith("git-crypt")
            yield Diagnosis("filters", "ok", detail + secret)
        else:
            fix = "Run `git-crypt unlock`" if name.startswith("git-crypt") else "Configure it"
            yield Diagnosis(
                "filters",
                "warning",
                f"The filter {name} is not configured, so agents and tests see {files} as git"
                f" stores them. {fix} in a checkout, and make that the `workspace`.",
            )


def _lfs(workspace: Repository, files: str) -> Diagnosis:
    if not lfs.is_installed():
        detail = f"Git LFS stores {files}, and the tests would see pointers. Install git-lfs."
        return Diagnosis("filters", "problem", detail)
    if not lfs.downloads_by_itself(workspace):
        return Diagnosis(
            "filters",
            "warning",
            f"Git LFS stores {files}. It was installed with `--skip-smudge`, so a clone has"
            " pointers in place of those that you have not downloaded. Run `git lfs pull`.",
        )
    return Diagnosis("filters", "ok", f"Git LFS stores {files}, and clones have the content.")


def _submodules(workspace: Repository, base: str, clone: Checkout) -> Iterator[Diagnosis]:
    empty = [
        path
        for path, entry in workspace.files(base).items()
        if entry.mode == "160000" and not (clone.path / path / ".git").exists()
    ]
    if empty:
        yield Diagnosis(
            "submodules",
            "warning",
            f"These are empty in a clone: {_join(empty)}. Run `git submodule update --init"
            " --recursive` in the workspace with the base checked out, or fetch them in `setup`.",
        )


def _copied(workspace: Repository, rules: Rules, clone: Checkout) -> Iterator[Diagnosis]:
    try:
        copied = ignored_files.copy_ignored(workspace, clone, rules.copied)
        unmatched = [
            glob
            for glob in rules.copied
            if not glob.startswith("!") and not ignored_files.matching(workspace, [glob])
        ]
    except CoordinatorError as error:
        yield Diagnosis("copied files", "problem", str(error))
        return
    if copied:
        detail = f"Each clone gets {_join(copied)}. Agents can read them, and none is committed."
        yield Diagnosis("copied files", "ok", detail)
    if unmatched:
        yield Diagnosis(
            "copied files",
            "warning",
            f"No untracked file of the workspace matches {_join(unmatched)}. Create the file in a"
            " checkout that is the `workspace`, or take the pattern out of `copy`.",
        )


def _identity(workspace: Repository, configured: GitIdentity | None) -> Diagnosis:
    if user := user_identity(workspace, configured):
        return Diagnosis("identity", "ok", f"Commits are by {user.name} <{user.email}>.")
    return Diagnosis(
        "identity",
        "warning",
        "Git has no `user.name` and `user.email` here, so commits are by an address at localhost."
        " Set them, or set `git_identity`.",
    )


def _signing(author: Author, clone: Checkout, *, contained: bool) -> Iterator[Diagnosis]:
    def sign() -> str:
        author.try_signing(clone)
        exposed = "" if contained else " Without the sandbox, agents can reach the key."
        return (
            "A trial commit was signed. The daemon signs a sprint's commits, so the key must stay"
            f" unlocked while it runs.{exposed}"
        )

    if author.signs:
        yield diagnose("signing", sign)


def _hooks(repo: Repository) -> Iterator[Diagnosis]:
    # The last value is our own, which turns hooks off.
    named = repo.run("config", "-z", "--type=path", "--get-all", "core.hooksPath").paths[:-1]
    folder = repo.path / named[-1] if named else repo.git_dir / "hooks"
    # Husky has a stub for every hook in `_`, and the project's own scripts above it.
    husky = folder.parts[-2:] == (".husky", "_")
    files = [(folder.parent if husky else folder) / name for name in _HOOKS]
    active = [
        file.name
        for file in files
        if file.is_file()
        and os.access(file, os.R_OK if husky else os.R_OK | os.X_OK)
        and not _LFS_HOOK.fullmatch(file.read_bytes())
    ]
    if active:
        yield Diagnosis(
            "hooks",
            "warning",
            f"These hooks do not run for a sprint's commits: {', '.join(active)}. Put what they"
            " check under `checks.lint`. A rule for commit messages cannot be kept.",
        )


def _merge_drivers(workspace: Repository) -> Iterator[Diagnosis]:
    local = workspace.user_repository.attempt(
        "config", "--local", "--includes", "--get-regexp", r"^merge\..+\.driver$"
    )
    if names := re.findall(r"^merge\.(.+?)\.driver (?!true$)", local.text, re.MULTILINE):
        yield Diagnosis(
            "merge drivers",
            "warning",
            f"These do not run in a clone: {_join(names)}. Their files are merged as text, and a"
            " conflict goes back to the executor.",
        )


def _join(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
