"""Chooses the checks that `init` writes: CI's where possible, or else the usual ones."""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from coordinator.domain.documents import shorten
from coordinator.evaluation import detect, subprojects
from coordinator.evaluation.languages import javascript, python_projects
from coordinator.evaluation.languages.interface import DetectedProject
from coordinator.evaluation.languages.registry import LANGUAGES
from coordinator.evaluation.parsing.project_folder import ProjectFolder, is_inside
from coordinator.evaluation.rules import STATIC_CHECKS, CheckCommands
from coordinator.setup.ci import pre_commit, shell, wrappers
from coordinator.setup.ci.command import Command
from coordinator.setup.ci.programs import Program
from coordinator.setup.ci.reader import CHECKS, CiReader, Step
from coordinator.setup.project_commands import ProjectCommands, missing_program

_MANIFESTS = (*python_projects.MANIFESTS[:4], "package.json", "go.mod", "Cargo.toml")
# Scripts and targets that check without rewriting, for a project that has no CI.
_STATIC_TASK = re.compile(
    r"lint|mypy|type[-:]?check|check[-:](types|format|fmt)|(format|fmt|prettier)[-:.]check"
)
_SECONDARY_JOB = re.compile(
    r"integration|e2e|downstream|nightly|minimal|min-|lowest|oldest|musl|compat|fuzz|propert|slow"
    r"|bench|example|dist\b|release|cov|doc|pypy"
)
_INSTALL_FLAGS = ("--legacy-peer-deps", "--ignore-engines", "--ignore-scripts")


@dataclass(frozen=True)
class CheckPlan:
    """The commands for each project of a repository, and what had to be left out."""

    # The root is first.
    projects: list[ProjectCommands]
    # A sentence for each check of CI that cannot be run, and for each file that cannot be read.
    not_run: list[str]


def plan_checks(root: ProjectFolder, branch: str | None) -> CheckPlan:
    return Planner(CiReader(root), branch).plan()


def is_covered(step: Step, ours: list[Program], root: ProjectFolder) -> bool:
    """Return whether the programs in `ours` run every tool of the step."""
    return all(any(own.covers(tool, root) for own in ours) for tool in step.tools)


def summary(step: Step) -> str:
    return f"`{shorten(' '.join(step.command.text.split()), 100)}` ({step.command.origin})"


@dataclass
class Planner:
    """Builds a `CheckPlan` from a repository's CI steps and detected commands."""

    reader: CiReader
    branch: str | None
    # The programs of the steps chosen so far.
    _chosen_programs: list[Program] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.root = self.reader.root
        self.jobs = [
            (name, [part for step in job for part in self._runnable_parts(step)])
            for name, job in self.reader.ci_jobs(self.branch)
        ]
        self._detected = ["", *(folder.path for folder in subprojects.find(self.root))]
        self._candidates = {folder.path for folder in subprojects.candidates(self.root)}

    def _runnable_parts(self, step: Step) -> list[Step]:
        """Split up a lint script that has a missing program, so that the others still run."""
        if step.kind in STATIC_CHECKS and step.task and missing_program(step, self.root):
            words = shell.simple_commands(step.command.text)[0]
            parts = self.reader.steps(
                wrappers.wrapped_scripts(self.root, step.command, words) or []
            )
            if any(p.kind in STATIC_CHECKS and not missing_program(p, self.root) for p in parts):
                return parts
        return [step]

    def project_folder_of(self, step: Step) -> str:
        """Return the folder of the project that a step belongs to."""
        folder = self.root.at(step.command.folder)
        places = (folder, *folder.parents())
        return next((p.path for p in places if p.has(*_MANIFESTS) or p.path in self._detected), "")

    def obstacle(self, step: Step) -> str | None:
        """Return why the step cannot be one of the checks, or None."""
        if step.command.obstacle:
            return step.command.obstacle
        if (home := self.project_folder_of(step)) and home not in self._candidates:
            return f"{home} looks like an example, a fixture or documentation"
        program = missing_program(step, self.root)
        return program and f"{program} is not installed"

    def plan(self) -> CheckPlan:
        steps = [step for _, job in self.jobs for step in job if step.kind in CHECKS]
        homes = {self.project_folder_of(step) for step in steps if not self.obstacle(step)}
        tops = (javascript.node_workspace(self.root.at(home)) for home in homes)
        folders = sorted({*self._detected, *homes, *(top.path for top in tops if top)})
        projects = [ProjectCommands(self.root.at(folder)) for folder in folders]
        builds: list[Step] = []
        for project in projects:
            self._choose(project, folders, builds)
        not_run = [problem for folder in folders for problem in _unreadable(self.root.at(folder))]
        unstartable = [p for p in projects[1:] if not detect.can_start(self.root, p.checks.test)]
        # One missing toolchain must not stop the projects that can be tested.
        for project in (
            unstartable if any(p.checks.test for p in projects if p not in unstartable) else ()
        ):
            test = project.checks.test
            not_run.append(f"The checks in {project.folder}, since `{test}` cannot start here.")
            projects.remove(project)
        for project in reversed(projects):
            self._set_up(project, projects, builds)
        used = [p for p in projects if not p.folder or any(dict(p.checks).values())]
        for step in steps:
            if (why := self.obstacle(step)) and not is_covered(
                step, self._chosen_programs, self.root
            ):
                not_run.append(f"{summary(step)}, since {why}.")
        return CheckPlan(used, list(dict.fromkeys([*self.reader.problems, *not_run])))

    def _choose(self, project: ProjectCommands, folders: list[str], builds: list[Step]) -> None:
        """Set the project's checks, and add the build steps that they need to `builds`."""
        usual = detect.commands(project.place, CheckCommands(), folders)
        plain = detect.commands(project.place, CheckCommands(), folders, make=False)
        tests = self._ci_tests(project) or self._usual_tests(project, usual, plain)
        found: dict[str, list[str]] = {kind: [] for kind in CHECKS}
        for step, job in tests:
            for build in self._builds_before(step, job):
                if self.project_folder_of(build) == project.folder:
                    # The build is part of the test command, so that the tests never use an older
                    # one.
                    found["test"].append(project.adopt(build))
                    self._chosen_programs += build.programs
                else:
                    builds.append(build)
            found["test"].append(project.adopt(step))
            self._chosen_programs += step.programs
        for step, job in self._static_steps(project, usual, plain, found):
            if not is_covered(step, self._chosen_programs, self.root):
                builds += self._builds_before(step, job)
                found[step.kind].append(project.adopt(step))
                self._chosen_programs += step.programs
        found["lock"] += [command for kind, command in usual.static() if kind == "lock"]
        if any(p.name == "go mod tidy" for p in self._ci_programs(project)):
            found["lock"].append("go mod tidy -diff")
        found = {kind: list(dict.fromkeys(commands)) for kind, commands in found.items()}
        test = " && ".join(found["test"])
        if found["test"] and found["test"][-1] in project.origins:
            project.origins[test] = project.origins[found["test"][-1]]
        # An empty command turns off one that would otherwise be detected.
        static = {
            kind: detect.one_or_several(found[kind]) or (getattr(usual, kind) and "")
            for kind in STATIC_CHECKS
        }
        project.checks = CheckCommands(
            setup=usual.setup and "",
            test=test or (usual.test and ""),
            file_sizes=usual.file_sizes,
            **static,
        )

    def _runnable_steps(
        self, project: ProjectCommands, steps: list[Step], *kinds: str
    ) -> list[Step]:
        return [
            step
            for step in steps
            if step.kind in kinds
            and self.project_folder_of(step) == project.folder
            and not self.obstacle(step)
        ]

    def _ci_programs(self, project: ProjectCommands) -> list[Program]:
        programs = (program for _, job in self.jobs for step in job for program in step.programs)
        return [program for program in programs if program.folder == project.folder]

    def _read(self, project: ProjectCommands, text: str | None) -> list[Step]:
        return self.reader.steps([Command(text or "", project.folder, "")])

    def _ci_tests(self, project: ProjectCommands) -> list[tuple[Step, list[Step]]]:
        """Return the test steps of the plainest job for each language, each with its job."""
        jobs = self.jobs or [("tox", self._read(project, "tox"))]
        chosen: list[tuple[Step, list[Step]]] = []
        for _, job in sorted(jobs, key=_job_priority):
            done = {tool.language for step, _ in chosen for tool in step.tools}
            for step in self._runnable_steps(project, job, "test"):
                languages = {tool.language for tool in step.tools}
                earlier = [*self._chosen_programs, *(p for one, _ in chosen for p in one.programs)]
                if done and (languages <= done | {""} or "" in done):
                    continue
                if re.search(r"(environment|session) \S*(doc|bench|e2e)", step.command.origin):
                    continue
                if not is_covered(step, earlier, self.root):
                    chosen.append((_without_job_variables(step, job), job))
        return chosen

    def _usual_tests(
        self, project: ProjectCommands, usual: CheckCommands, plain: CheckCommands
    ) -> list[tuple[Step, list[Step]]]:
        def reaches(program: Program) -> bool:
            places = {program.folder, *program.paths(self.root)}
            return program.kind == "test" and any(is_inside(p, project.folder) for p in places)

        if project.folder not in self._detected or (
            project.folder and any(map(reaches, self._chosen_programs))
        ):
            return []
        installed = "." in project.python.usual_packages() or not project.place.has(
            "src/*", "src/*/*"
        )
        # If only CI can start its tests, the packages that it installs still suit the usual
        # command.
        tests = (s for _, job in self.jobs for s in job if s.kind == "test" and s.command.packages)
        packages = next(
            (s.command.packages for s in tests if self.project_folder_of(s) == project.folder), ()
        )
        for text in filter(None, (usual.test, plain.test)):
            text = re.sub(r'PYTHONPATH="[^"]*" ', "", text) if installed else text
            steps = [
                replace(step, kind="test")
                for step in self._read(project, text)
                if step.kind in ("test", "other") or step.task == "test"
            ]
            usable = [step for step in steps if not self.obstacle(step)]
            if text == plain.test and not usable:
                # With nothing else to run, `doctor` will report what this machine lacks.
                usable = [s for s in steps if s.command.obstacle in (None, "it needs a browser")]
            if usable:
                more = (*packages, *project.python.usual_packages()) if packages else ()
                return [(_with_packages(step, more), []) for step in usable]
        return []

    def _static_steps(
        self,
        project: ProjectCommands,
        usual: CheckCommands,
        plain: CheckCommands,
        found: dict[str, list[str]],
    ) -> Iterator[tuple[Step, list[Step]]]:
        """Yield the lint and type steps, each with its job. The caller fills `found` meanwhile."""
        for _, job in sorted(self.jobs, key=_job_priority):
            for step in self._runnable_steps(project, job, "lint", "types"):
                yield _without_job_variables(step, job), job
        for _, job in self.jobs:
            for step in self._runnable_steps(project, job, "build"):
                if any(program.kind == "types" for program in step.programs):
                    yield replace(step, kind="types"), []
        place, steps = (
            project.place,
            self._read(project, "pre-commit run" * self.root.has(pre_commit.FILE)),
        )
        steps = [
            s
            for s in steps
            if not any(p.name == t.name for p in self._chosen_programs for t in s.tools)
        ]
        if not self.jobs:
            tool = javascript.package_manager(place)[1]
            tasks = [f"make {n}" for n in sorted(place.make_targets) if _STATIC_TASK.fullmatch(n)]
            tasks += [f"{tool} run {n}" for n in place.scripts if _STATIC_TASK.fullmatch(n)]
            steps = [s for text in (*tasks, "tox") for s in self._read(project, text)] + steps
        yield from ((step, []) for step in self._runnable_steps(project, steps, "lint", "types"))
        linted = any(p.kind == "lint" and p.folder == project.folder for p in self._chosen_programs)
        ruff = "[tool.ruff" in place.text("pyproject.toml") or place.has("ruff.toml", ".ruff.toml")
        for text in (usual.lint, plain.lint, "ruff check ." * ruff):
            if not linted and not found["lint"] and isinstance(text, str):
                own = [
                    replace(s, kind="lint") if s.task == "lint" else s
                    for s in self._read(project, text)
                ]
                yield from ((step, []) for step in self._runnable_steps(project, own, "lint"))

    def _builds_before(self, step: Step, job: list[Step]) -> list[Step]:
        """Return the steps before `step` that build, or that copy sample settings."""
        texts = [(other.command.text, other.command.folder) for other in job]
        own = (step.command.text, step.command.folder)
        return [
            other
            for other in job[: texts.index(own) if own in texts else 0]
            if not self.obstacle(other)
            and (
                (other.kind == "build" and not other.command.text.startswith("make"))
                or re.fullmatch(r"cp \S*\.env\.\w+ \S*\.env", other.command.text)
            )
        ]

    def _set_up(
        self, project: ProjectCommands, projects: list[ProjectCommands], builds: list[Step]
    ) -> None:
        """Set the project's set-up command.

        Call this for a workspace's members before its top, which installs for them.
        """
        place = project.place
        own = dict.fromkeys(
            project.adopt(b) for b in builds if self.project_folder_of(b) == project.folder
        )
        for top in projects:
            if top.place == javascript.node_workspace(place):
                top.uses_node |= project.uses_node
            if top.place == python_projects.uv_workspace(place):
                top.python.needs += [(".",)] * bool(project.python.needs)
        node = javascript.install_command(place) if project.uses_node else None
        installs = [p.words for p in self._ci_programs(project) if p.kind == "install"]
        flags = [
            flag
            for flag in _INSTALL_FLAGS
            if node and any(flag in words and words[0] in node.split() for words in installs)
        ]
        tested = set((project.checks.test or "").split())
        others = (
            part
            for language in LANGUAGES
            if language.name not in ("python", "javascript")
            for part in language.commands(DetectedProject(place))
            if tested & {"make", *str(part.test).split()[:1]}
        )
        commands = [
            *project.python.setup(),
            *([" ".join([node, *flags])] if node else []),
            *(part.setup for part in others if part.setup and part.test),
            *own,
        ]
        if commands:
            project.checks = project.checks.model_copy(update={"setup": " && ".join(commands)})


def _unreadable(folder: ProjectFolder) -> Iterator[str]:
    """Yield a sentence for each manifest that cannot be parsed, and so was treated as empty."""
    for name, parse in (("pyproject.toml", tomllib.loads), ("package.json", json.loads)):
        try:
            if folder.has(name):
                parse(folder.text(name))
        except (ValueError, RecursionError) as error:
            yield f"{shell.joined(folder.path, name)} cannot be read: {error}."


def _with_packages(step: Step, packages: tuple[str, ...]) -> Step:
    return replace(step, command=replace(step.command, packages=step.command.packages or packages))


def _changes_packages(job: list[Step]) -> bool:
    """Return whether the job replaces a package, as to test an archive or an old version."""
    swap = r"(yarn|pnpm|poetry|uv) add |npm (i|install) [^-]"
    return any(re.match(swap, step.command.text) for step in job)


def _without_job_variables(step: Step, job: list[Step]) -> Step:
    """Drop the variables of a job that replaces packages, since we do not install those."""
    return replace(step, command=replace(step.command, env={})) if _changes_packages(job) else step


def _job_priority(job: tuple[str, list[Step]]) -> tuple[bool, bool]:
    name, steps = job
    return _changes_packages(steps), bool(_SECONDARY_JOB.search(name.rpartition("/")[2].lower()))
