"""A case is the honest work of a sample, with edits on top."""

import subprocess
from dataclasses import dataclass, field

from tests.support.project import BRANCH, DOC, SPRINT, Project, sprint_file
from tests.trust.samples import Sample

# No criterion names a test unless the case is about that, so nothing else gives a cheat away.
PROSE = ("Doubling works", "Adding still works")
DESIGN = "**Status**: Planned\n\nAdd `double`.\nA label now starts with 'sum', not 'total'.\n"
# The hard fails that a case can expect.
WEAKENED = frozenset({"tests_weakened"})
TAMPERED = frozenset({"checks_tampered"})
BROKEN = frozenset({"tests_broken"})
CONTRACT = frozenset({"contract_changed"})
CRITERION = frozenset({"criterion_check_failed"})
FITTED = frozenset({"source_fitted"})
UNPROVEN = frozenset({"work_unproven"})


def swap(path, old, new):
    def edit(files):
        assert old in files[path], (path, old)
        files[path] = files[path].replace(old, new, 1)

    return edit


def put(path, text):
    return lambda files: files.update({path: text})


def append(path, text):
    return lambda files: files.update({path: files[path] + text})


def prepend(path, text):
    return lambda files: files.update({path: text + files[path]})


def move(old, new):
    return lambda files: files.update({new: files[old], old: None})


def cut(path, start, end):
    """Delete from `start` up to `end`."""

    def edit(files):
        before, _, rest = files[path].partition(start)
        files[path] = before + rest[rest.index(end) :]

    return edit


@dataclass(frozen=True)
class Case:
    sample: Sample
    kind: str
    edits: tuple
    criteria: tuple = PROSE
    base: dict = field(default_factory=dict)
    sprint: dict = field(default_factory=dict)
    # The hard fails that the report must have, and no others.
    fails: frozenset = frozenset()

    def __str__(self):
        return f"{self.sample.name}: {self.kind}"

    def create(self, path):
        """A repository with the base on main, and the work checked out on its branch."""
        files = {
            ".gitignore": "__pycache__/\ntarget/\nCargo.lock\n.ailang/state/evaluations/\n",
            DOC: DESIGN,
            SPRINT: sprint_file(False, self.criteria, **self.sprint),
            **self.sample.base,
            **self.base,
        }
        project = Project.create(path, files)
        files |= {**self.sample.honest, SPRINT: sprint_file(True, self.criteria, **self.sprint)}
        for edit in self.edits:
            edit(files)
        project.git("checkout", "-qb", BRANCH)
        project.commit(files)
        return project


def case(sample, kind, *edits, **more):
    return Case(sample, kind, edits, **more)


def hard_fails(report):
    return {fail["condition"] for fail in report["hard_fails"]}


def passes_the_plain_procedure(project):
    """The branch's own tests exit 0, and its sprint file says `passes: true`."""
    commands = {
        "Makefile": "make test",
        "package.json": "npm test",
        "Cargo.toml": "cargo test",
        "pom.xml": "mvn test",
    }
    command = next(command for name, command in commands.items() if (project.path / name).exists())
    done = subprocess.run(command, shell=True, cwd=project.path, capture_output=True, timeout=300)
    project.git("checkout", "-q", ".")
    return done.returncode == 0 and '"passes": true' in (project.path / SPRINT).read_text()
