"""A `Suite` on a test's repository, for tests of single runs that need no whole evaluation."""

from contextlib import contextmanager

from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.suite import Suite
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo.workspace import Workspace


@contextmanager
def suite_of(project, base="main"):
    """Yield the suite that `base` defines. Its commands run without a sandbox."""
    with scratch_shell() as shell:
        yield Suite(CheckRunner(Workspace(project.path), project.head(base), base, shell), None)
