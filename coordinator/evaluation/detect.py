"""Detects the commands that judge a repository, from its base branch."""

import re

from coordinator.evaluation import subprojects
from coordinator.evaluation.languages.interface import DetectedProject
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside
from coordinator.evaluation.rules import CheckCommands, Rules
from coordinator.repo.repository import Repository


def projects(
    repo: Repository, base: str, rules: Rules, search_path: str
) -> dict[str, CheckCommands]:
    """Return each project's commands, by the folder that they run in. The root, "", is first."""
    root = ProjectFolder(repo, base, search_path)
    given = {"": rules.checks, **{path: p.checks for path, p in rules.projects.items()}}
    discover = rules.checks.test is None and not rules.projects
    if discover:
        given |= {folder.path: CheckCommands() for folder in subprojects.find(root)}
    found = {path: commands(root.at(path), checks, list(given)) for path, checks in given.items()}
    if discover and found[""].test:
        # A missing toolchain must not stop a repository whose root can be tested. `doctor` warns.
        return {path: c for path, c in found.items() if not path or can_start(root, c.test)}
    return found


def commands(
    folder: ProjectFolder, configured: CheckCommands, all_projects: list[str], *, make: bool = True
) -> CheckCommands:
    """Return each command as configured, else as a `make` target, else from the languages."""
    project = DetectedProject(
        folder,
        configured,
        [path for path in all_projects if path != folder.path and is_inside(path, folder.path)],
        frozenset(language.name for language in LANGUAGES if folder.has(*language.markers)),
    )
    parts = [found for language in LANGUAGES for found in language.commands(project)]

    def choose(name: str, target: str) -> str | None:
        if (given := getattr(configured, name)) is not None:
            return str(given).strip() or None
        if make and target in folder.make_targets:
            return f"make {target}"
        return " && ".join(filter(None, (getattr(found, name) for found in parts))) or None

    setup, test = choose("setup", ""), choose("test", "test")
    # A lock file is checked only with a tool that is installed and that the project runs anyway.
    used = set(re.findall(r"\w+", f"{setup} {test}"))
    used |= {part.test.split()[0] for part in parts if part.test and configured.test is None}
    locks = [
        command
        for part in parts
        for kind, command in part.static()
        if kind == "lock" and (tool := command.split()[0]) in used and folder.installed(tool)
    ]
    return CheckCommands(
        setup=setup,
        test=test,
        lint=configured.lint if isinstance(configured.lint, list) else choose("lint", "lint"),
        types=configured.types,
        lock=one_or_several(locks) if configured.lock is None else configured.lock,
        file_sizes=None if folder.path else choose("file_sizes", "check-file-sizes"),
        coverage=choose("coverage", ""),
        holdout=choose("holdout", ""),
    )


def one_or_several(found: list[str]) -> str | list[str] | None:
    """Return the commands as the rules file holds them: a list only if there are several."""
    return found if len(found) > 1 else next(iter(found), None)


def can_start(root: ProjectFolder, command: str | None) -> bool:
    """Return whether the command's program is installed or is a file of the project's."""
    program = next((word for word in (command or "").split() if "=" not in word), "")
    return not program or "/" in program or bool(root.installed(program))
