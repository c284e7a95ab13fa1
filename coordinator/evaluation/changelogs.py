"""Tells a changelog that each change adds to from one that a tool writes at release."""

import re

from coordinator.domain.globs import matcher
from coordinator.evaluation.parsing.file_names import first_match
from coordinator.evaluation.rules import Docs
from coordinator.repo.repository import Repository

# The configuration of release tools, and the folders in which they collect entries.
_TOOL_FILES = (
    *("/.changeset/**", "/changelog.d/**", "/newsfragments/**", "/.changes/**", "/.chglog/**"),
    *("/releasenotes/notes/**", "/towncrier.toml", "/.changie.y*ml", "/.git-cliff.toml"),
    *("/cliff.toml", "/.config/cliff.toml", "/release-plz.toml", "/.release-plz.toml", "/cog.toml"),
    *("/release-please-config.json", "/.release-please-manifest.json"),
    *("/.github/release-please*", "/.releaserc*", "/release.config.*", "/.versionrc*"),
    *("/.auto-changelog", "/.github_changelog_generator", "/.gitchangelog.rc"),
)
# Files that may configure or run such a tool among other things.
_SHARED_FILES = (
    *("/package.json", "/pyproject.toml", "/setup.cfg", "/Cargo.toml", "/lerna.json"),
    *("/.cz.*", "/.release-it.*", "/.github/workflows/*", "/.gitlab-ci.yml"),
)
_TOOL = re.compile(
    rb"towncrier|git-cliff|release-please|release-plz|semantic[-_]release|changesets/|\bscriv\b"
    rb"|standard-version|commit-and-tag-version|conventional-changelog-cli|auto-changelog"
    rb"|release-it/conventional-changelog|changelogen\b|lerna-changelog"
    rb'|update_changelog_on_bump"?\s*[=:]\s*true|"conventionalCommits"\s*:\s*true'
)
_SAYS_GENERATED = re.compile(
    rb"(?i)\b(?:this (?:file|changelog)|the changelog) (?:is|was) "
    rb"(?:auto(?:matically)?[- ]?)?generated|\bdo not edit this (?:file|changelog)"
)
_HEADER_BYTES = 1000


def changelog_to_update(docs: Docs, repo: Repository, commit: str) -> str | None:
    """Return the changelog at `commit` that work is expected to add to, if there is one.

    Globs that a repository has chosen itself always apply.
    """
    changelog = first_match(docs.changelog, repo.files(commit))
    if changelog is None or docs.changelog != Docs().changelog:
        return changelog
    return None if _is_generated(changelog, repo, commit) else changelog


def _is_generated(changelog: str, repo: Repository, commit: str) -> bool:
    files = repo.files(commit)
    if first_match(list(_TOOL_FILES), files):
        return True
    if _SAYS_GENERATED.search(repo.content(commit, changelog)[:_HEADER_BYTES]):
        return True
    shared = filter(matcher(list(_SHARED_FILES)), files)
    contents = repo.blobs(files[path].blob for path in shared if files[path].is_file)
    return any(_TOOL.search(content) for content in contents.values())
