"""Compares the configured checks with what the project's CI runs."""

import os
from collections.abc import Iterator

from coordinator.domain.documents import printable
from coordinator.evaluation import detect, subprojects
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside
from coordinator.evaluation.rules import STATIC_CHECKS, CheckCommands, Rules
from coordinator.repo.repository import Repository
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.setup.check_plan import Planner, is_covered, summary
from coordinator.setup.ci.command import Command
from coordinator.setup.ci.programs import PUBLISHES, Program
from coordinator.setup.ci.reader import CHECKS, CiReader, Step
from coordinator.setup.diagnosis import Diagnosis
from coordinator.setup.initial_files import scalar
from coordinator.setup.project_commands import ProjectCommands

_MAX_LISTED = 20


def diagnoses(workspace: Repository, base: str, rules: Rules, branch: str) -> Iterator[Diagnosis]:
    """Compare the checks with what CI runs for a change to `branch`, whose head is `base`."""
    search_path = rules.env.get("PATH", os.environ.get("PATH", os.defpath))
    root = ProjectFolder(workspace, base, search_path)
    projects = detect.projects(workspace, base, rules, search_path)
    planner = Planner(CiReader(root), branch)
    ours = _our_programs(planner.reader, projects)
    for problem in planner.reader.problems:
        yield Diagnosis("CI", "warning", f"{problem} Its steps are not compared with the checks.")
    yield from _untested_projects(root, projects, ours)
    steps = [step for _, job in planner.jobs for step in job]
    checks, others, seen = list[Step](), list[Step](), list(ours)
    for step in sorted(steps, key=lambda step: bool(step.command.obstacle)):
        if step.kind not in ("install", "noise") and not is_covered(step, seen, root):
            (checks if step.kind in CHECKS else others).append(step)
            seen += step.programs
    if checks:
        heading = (
            "CI runs these checks and a round does not, so work that passes may still fail CI."
        )
        entries = [f"{summary(step)}\n{_fix(planner, step)}" for step in checks]
        heading += f" The lines go in {RULES_FILE}." * (not all(map(planner.obstacle, checks)))
        yield Diagnosis("CI", "warning", _listing(heading, entries))
    elif any(step.kind in CHECKS for step in steps):
        yield Diagnosis("CI", "ok", "A round runs each test, lint and type tool that CI runs.")
    if others := [s for s in others if all(p.obstacle != PUBLISHES for p in s.programs)]:
        heading = "CI also has these steps, which a round does not run."
        yield Diagnosis("other CI steps", "ok", _listing(heading, [summary(s) for s in others]))
    if not rules.require_clean and any(step.kind in STATIC_CHECKS for step in steps):
        yield Diagnosis(
            "require_clean",
            "warning",
            "CI refuses a lint or type error, but here one only costs points. Add"
            f" `require_clean: true` to {RULES_FILE}.",
        )


def _our_programs(reader: CiReader, projects: dict[str, CheckCommands]) -> list[Program]:
    commands = [
        Command(text, folder, "")
        for folder, checks in projects.items()
        for text in (checks.setup, checks.test, *(command for _, command in checks.static()))
        if text
    ]
    return [p for command in commands for step in reader.steps([command]) for p in step.programs]


def _untested_projects(
    root: ProjectFolder, projects: dict[str, CheckCommands], ours: list[Program]
) -> Iterator[Diagnosis]:
    found = subprojects.find(root)
    tests = (program for program in ours if program.kind in ("test", "other"))
    reached = {path for program in tests for path in (program.folder, *program.paths(root))}
    for folder in found:
        test = detect.commands(folder, CheckCommands(), [other.path for other in found]).test
        if (
            test
            and folder.path not in projects
            and not any(is_inside(p, folder.path) for p in reached)
        ):
            missing = "" if detect.can_start(root, test) else f"Install what `{test}` needs. "
            yield Diagnosis(
                "projects",
                "warning",
                f"No command runs the tests in {folder.path}, so work that breaks them can pass. "
                f"{missing}Add it under `projects` in {RULES_FILE}:\n  {scalar(folder.path)}: {{}}",
            )


def _fix(planner: Planner, step: Step) -> str:
    if obstacle := planner.obstacle(step):
        return f"  It cannot be run here, since {obstacle}."
    project = ProjectCommands(planner.root.at(planner.project_folder_of(step)))
    key = f"projects.{project.folder}.checks" if project.folder else "checks"
    command = project.adopt(step)
    line = f"&& {command}" if step.kind == "test" else f"- {scalar(command)}"
    lines = [f"  Add to `{key}.{step.kind}`: {line}"]
    if setup := project.python.setup():
        lines.append(f"  It needs this in `{key}.setup`: {' && '.join(setup)}")
    return "\n".join(lines)


def _listing(heading: str, entries: list[str]) -> str:
    entries = list(dict.fromkeys(entries))
    more = [f"There are {len(entries) - _MAX_LISTED} more."] * (len(entries) > _MAX_LISTED)
    return printable("\n".join([heading, *entries[:_MAX_LISTED], *more]))
