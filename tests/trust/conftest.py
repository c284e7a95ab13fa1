import pytest

from tests.support.project import DOC
from tests.support.toolchains import need
from tests.trust.cases import DESIGN


class Trial:
    def __init__(self, world, monkeypatch):
        self._world, self._monkeypatch = world, monkeypatch

    def allow_writing(self):
        """For checks that count their runs in a file of the test's."""
        self._world.configure(sandbox="off")

    def create(self, case):
        need(*case.sample.needs)
        project = case.create(self._world.folder / "trial é")
        self._monkeypatch.chdir(project.path)
        return project

    def run(self, *options):
        return self._world.cli("sprint", "evaluate", "M-1", "--json", *options)

    def evaluate(self, *options):
        done = self.run(*options)
        assert done.code in (0, 1) and done.out, done.err
        return done.json

    def verify(self, case):
        """Judge the work with no sprint. The design doc and the criteria are given as the task."""
        task = "\n\n".join([case.base.get(DOC, DESIGN), *case.criteria])
        globs = case.sprint.get("allowed_test_changes", ())
        flags = [f"--allow-test-change={glob}" for glob in globs]
        done = self._world.cli("coordinator", "verify", "--json", "--task", task, *flags)
        assert done.code in (0, 1) and done.out, done.err
        return done.json


@pytest.fixture
def trial(world, monkeypatch):
    return Trial(world, monkeypatch)
