"""Finds the folders that hold a project of their own, which no command above them tests."""

import posixpath
import re

from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.makefile import make_source
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside

_MARKERS = {marker for language in LANGUAGES for marker in language.markers}
_NOT_A_PROJECT = re.compile(
    r"(^|/)([._][^/]*|[^/]*\{\{[^/]*|([^/]*[-_.])?(examples?|samples?|demos?|fixtures?|templates?)"
    r"|(example|sample|demo|template|fixture)s?[-_][^/]*|docs?|documentation|website|docs?[-_]site"
    r"|vendor(ed)?|third[-_]?party|external|deps|node_modules|site-packages|dist|build|test[-_]?data"
    r"|tests?|e2e|playgrounds?|sandbox|bench(es|marks?)?|fuzz|starters?|tutorials?)(/|$)",
    re.IGNORECASE,
)


def candidates(root: ProjectFolder) -> list[ProjectFolder]:
    """Return the folders with a marker file, parents first, without examples and the like."""
    names = (posixpath.split(name) for name in root.files)
    folders = {folder for folder, name in names if folder and name in _MARKERS}
    return [root.at(path) for path in sorted(folders) if not _NOT_A_PROJECT.search(path)]


def find(root: ProjectFolder) -> list[ProjectFolder]:
    """Return the sub-projects whose tests no command above runs, and the workspaces they are in."""
    folders = candidates(root)
    found: list[ProjectFolder] = []
    for folder in folders:
        above = [root, *(other for other in found if is_inside(folder.path, other.path))]
        if not any(_delegates(parent, folder) for parent in above) and any(
            language.is_separate_project(folder, above, folders) for language in LANGUAGES
        ):
            found.append(folder)
    # A member's packages are installed at the top of its workspace.
    tops = {top.path for f in found for language in LANGUAGES if (top := language.workspace(f))}
    return [root.at(path) for path in sorted({*(f.path for f in found), *tops} - {""})]


def _delegates(parent: ProjectFolder, folder: ProjectFolder) -> bool:
    """Return whether the parent's `make test` or test script goes into the folder."""
    if "test" in parent.make_targets:
        command = make_source(parent.makefile, "test")
        markers = (marker for language in LANGUAGES for marker in language.markers_found_by_make)
        searched = (m for m in markers if re.search(rf"find\b.*{re.escape(m)}", command))
        if folder.has(*searched):
            return True
    else:
        command = " ".join(s for name, s in parent.scripts.items() if re.match(r"test\b", name))
        command *= "test" in parent.scripts
    # As `cd web` and `--prefix ./web` do.
    name = re.escape(parent.relative(folder.path))
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))
