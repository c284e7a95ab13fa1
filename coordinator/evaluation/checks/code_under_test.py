"""Shows by running that the tests use this checkout's source, and no copy of it from elsewhere.

Some languages report what a run imported. For the others, the source is broken on purpose, and
the tests must notice.
"""

import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Literal

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.evaluation import detect, file_kinds
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.file_kinds import configures_tests, is_source
from coordinator.evaluation.languages.interface import PLANTED_MARK
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing import file_names
from coordinator.evaluation.parsing.results import PackageImport, SuiteRun
from coordinator.evaluation.proof.changed_source import is_product
from coordinator.evaluation.rules import CheckCommands
from coordinator.evaluation.running.check_directory import CheckDirectory, in_folder
from coordinator.evaluation.running.setup_record import differing
from coordinator.evaluation.running.suite import Suite
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject
from coordinator.repo.repository import Edit
from coordinator.repo.sprint_documents import RULES_FILE

_NOT_CODE = b") broken on purpose, to see whether a test notices (\n"
_IMPORT = re.compile(
    r"""(?m)^\s*(?:from \S+ import\b.*|(?:import|use|source|require\w*|\.) .*)"""
    r"""|\bfrom ["'].*|\b(?:require|import)\(.*"""
)
# `stops`: a step before the tests, such as a linter, objects, so that nothing is learnt.
Reaction = Literal["fails", "stops", "passes"]
_FIX = (
    f"In {RULES_FILE}, let `checks.setup` install the checkout itself, for Python into a `.venv` of"
    " its own, and let `checks.test` build and use only what is in the checkout."
)


def require_own_imports(suite: Suite, commit: str, before: str, run: SuiteRun) -> None:
    """Raise if the run imported a package that the work changed from a copy without the change."""
    _require_imports(suite, run, set(differing(suite.runner.repo, before, commit)))


def _require_imports(suite: Suite, run: SuiteRun, changed: Collection[str]) -> None:
    workspace = suite.runner.repo.work_tree.resolve()
    stale = [each for each in run.imports if any(path in changed for path in each.differing)]
    current = {each.place for each in run.imports if each not in stale}

    def counts(each: PackageImport) -> bool:
        # A tool that the command starts may depend on a released copy, and that harms no test.
        return each.place not in current or Path(each.origin) == workspace / each.place

    if found := next(filter(counts, stale), None):
        raise CouldNotRun(
            f"`{run.command}` imports {found.place} from {found.origin}, and not from the checkout"
            f" that is being judged, so its result says nothing about the work. {_FIX}",
            permanent=True,
        )


def check_code_is_tested(context: EvaluationContext) -> Section:
    """Raise unless the tests run this checkout's code. Note the changed files that none loads."""
    if context.tests_broken or context.plainly_tampered:
        return Section()
    suite, subject, own = context.suite, context.subject, context.test_run
    files = subject.repo.files(subject.commit)
    changed = [c.path for c in subject.changes if c.path and files[c.path].is_file]
    by_project: dict[str | None, list[str]] = {}
    for path in filter(is_source, changed):
        by_project.setdefault(suite.project_of(path), []).append(path)
    unloaded = by_project.pop(None, [])
    for folder, paths in by_project.items():
        unloaded += _unloaded(suite, subject.commit, folder or "", paths, own)
    _require_a_command(suite, subject, own)
    names = shorten(", ".join(p for p in unloaded if subject.is_sprint or is_product(p)), 300)
    return Section(
        notes=[f"No test was seen to load these changed files: {names}"] if names else []
    )


def _unloaded(suite: Suite, commit: str, folder: str, paths: list[str], own: SuiteRun) -> list[str]:
    """Return those of a project's changed files that its tests do not load."""
    current = [each for each in own.imports if not set(paths).intersection(each.differing)]
    loaded = {path for each in current for path in each.loaded}
    imported = [p for p in paths if any(f"{p}/".startswith(f"{e.place}/") for e in current)]
    watched = [path for path in imported if language_of(path).reports_imports]
    unloaded, rest = [p for p in watched if p not in loaded], [p for p in paths if p not in watched]
    run = _run_with_planted_errors(suite, commit, folder, rest, own) if rest else None
    if run is None or _shows_the_mark(run):
        return unloaded
    if not any(suite.project_of(each.place) == folder for each in current):
        break_the_source(suite, commit, folder, own)
    plantable = [path for path in rest if language_of(path).load_error(path)]
    return unloaded + ([] if run.having("failed") else plantable)


def _run_with_planted_errors(
    suite: Suite, commit: str, folder: str, paths: list[str], own: SuiteRun
) -> SuiteRun:
    """Break `paths` and ask for one test. A runner loads or compiles all the files to find it."""
    directory = suite.runner.directory(commit)
    known = suite.inventory(commit).by_name
    passed = [r.name for r in own.having("passed") if suite.project_of(r.group) == folder]
    # A runner is asked for a test by the name that its source spells out.
    names = [name for name in passed if name in known][:1] or None
    planted = _with_planted_errors(directory, paths)
    # The mark shows the same wherever it turns up, so the likeliest test file is tried alone first.
    if likeliest := suite.likeliest_to_load(commit, folder, paths, own):
        run = suite.run_edited(commit, folder, planted, [likeliest.name], [likeliest.group])
        if _shows_the_mark(run):
            return run
    with directory.with_contents(planted):
        return suite.machine.shared(partial(suite.run_project, directory, folder, names))


def _with_planted_errors(directory: CheckDirectory, paths: list[str]) -> dict[str, bytes]:
    def planted(path: str) -> bytes:
        error = language_of(path).load_error(path)
        return _NOT_CODE if error is None else (directory.path / path).read_bytes() + error.encode()

    return {path: planted(path) for path in paths if directory.contains_file(directory.path / path)}


def _shows_the_mark(run: SuiteRun) -> bool:
    messages = (result.message for result in (*run.results, *run.errors))
    return run.outcome != "green" and any(PLANTED_MARK in text for text in (run.tail, *messages))


def break_the_source(suite: Suite, commit: str, folder: str, own: SuiteRun) -> Reaction:
    """Return what a project's tests do once all of its source is broken.

    Raises if they pass although they use that source, since they then have it from elsewhere.
    """
    runner, directory = suite.runner, suite.runner.directory(commit)
    files = [path for path in _code(suite, commit) if suite.project_of(path) == folder]
    sources, tests = list(filter(is_source, files)), list(filter(file_kinds.is_test, files))
    planted = _with_planted_errors(directory, sources)

    def run_with(contents: dict[str, bytes]) -> SuiteRun:
        with directory.with_contents(contents):
            return suite.machine.shared(partial(suite.run_project, directory, folder))

    run = run_with(planted)
    if run.outcome == "green" and any(checks.setup for checks in runner.projects.values()):
        # Set-up may have built or installed the source, and the tests may use only that.
        edits = {path: Edit(data) for path, data in planted.items()}
        broken = runner.directory(runner.repo.commit_edits(commit, edits, "Trial"))
        run = suite.machine.shared(partial(suite.run_project, broken, folder))
    _require_imports(suite, run, sources)
    if run.outcome != "green":
        # In a language that has no planted error, the compiler's objection is all there is to see.
        unmarked = 2 * sum(data == _NOT_CODE for data in planted.values()) >= len(planted)
        return "fails" if _shows_the_mark(run) or run.having("failed") or unmarked else "stops"
    # Tests of types, or of the source's text, load none of it.
    run = run_with(dict.fromkeys(sources, _NOT_CODE))
    if run.having("failed") or (run.outcome != "green" and folder not in own.reporting):
        return "fails" if run.having("failed") else "stops"
    if _names_the_workspace(suite, commit, folder) or (
        _use_the_project(suite, commit, folder, tests, sources)
        and (
            folder in own.reporting or run_with(dict.fromkeys(tests, _NOT_CODE)).outcome != "green"
        )
    ):
        raise CouldNotRun(
            f"`{in_folder(folder, suite.commands[folder])}` passes even with every source file of"
            f" the checkout broken, so it tests a copy from elsewhere, or an old build. {_FIX}",
            permanent=True,
        )
    return "passes"


def _code(suite: Suite, commit: str) -> list[str]:
    files = suite.runner.repo.files(commit)
    return [path for path, entry in files.items() if entry.is_file and file_kinds.is_code(path)]


def _names_the_workspace(suite: Suite, commit: str, folder: str) -> bool:
    repo = suite.runner.repo
    place = str(repo.work_tree)
    return place in suite.commands[folder] or any(
        file_kinds.is_test(path) or configures_tests(path)
        for path in repo.files_with(commit, place)
    )


def _use_the_project(
    suite: Suite, commit: str, folder: str, tests: list[str], sources: list[str]
) -> bool:
    """Return whether a test imports something with the name of a source file or of its folder."""
    repo = suite.runner.repo
    names = {part.partition(".")[0] for path in sources for part in path.split("/")}
    names |= {"dist", "build", "lib"} if sources else set()
    manifest = repo.content(commit, f"{folder}/package.json".lstrip("/"))
    names |= {found.decode() for found in re.findall(rb'"name"\s*:\s*"[^"]*?([\w-]+)"', manifest)}
    blobs = repo.blobs(repo.files(commit)[path].blob for path in tests[:200])
    imports = _IMPORT.findall(b"\n".join(blobs.values()).decode("utf-8", "replace"))
    return any(names.intersection(re.findall(r"[\w-]+", line)) for line in imports) or any(
        re.search(r"""["']\.\./?["']""", line) for line in imports
    )


def _require_a_command(suite: Suite, subject: Subject, own: SuiteRun) -> None:
    """Raise if the work changes a project that has tests of its own, and nothing runs its code."""
    runner = suite.runner
    paths = subject.changed_paths
    changed = [p for p in paths if "/" in p and file_names.extension(p) not in file_names.PROSE]
    unset = runner.rules.model_copy(update={"checks": CheckCommands(), "projects": {}})
    found = detect.projects(runner.repo, runner.base, unset, runner.search_path) if changed else {}
    for folder, checks in found.items():
        inside = [path for path in changed if path.startswith(f"{folder}/")]
        ran = any(result.group.startswith(f"{folder}/") for result in own.results)
        if not (inside and checks.test) or folder in runner.projects or ran:
            continue
        if (outer := suite.project_of(inside[0])) is not None:
            code = [path for path in _code(suite, subject.commit) if path.startswith(f"{folder}/")]
            run = _run_with_planted_errors(suite, subject.commit, outer, code, own)
            if run.outcome not in ("green", "empty"):
                continue
        raise CouldNotRun(
            f"The work changes {inside[0]}, but no command runs the tests of {folder}/. Add"
            f" `projects: {{{folder}: {{}}}}` to {RULES_FILE}, and retry. To leave it untested"
            ' on purpose, give it `checks: {test: ""}` there.',
            permanent=True,
        )
