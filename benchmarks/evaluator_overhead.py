"""Times the evaluator on a repository of 5,000 files, without its checks and checkouts."""

import json
import os
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.common import argument_parser
from coordinator.domain.messages import Located
from coordinator.jobs import scratch
from coordinator.jobs.standalone import EvaluationRequest, evaluate_here
from coordinator.repo.checkout import Checkout
from coordinator.runners.process import Shell
from tests.support import toolchains
from tests.support.project import Project

MODULES, TEST_FILES, TESTS_PER_FILE, CHANGED, REPEATS = 4000, 1000, 10, 20, 3


def module(functions: int) -> str:
    """Return the source of a module with that many functions."""
    return "".join(f"def f{n}(x):\n    return x + {n}\n\n\n" for n in range(functions))


def tests(number: int, cases: range) -> str:
    """Return the source of a test file for the module `number`."""
    head = f"import unittest\n\nfrom app import m{number}\n\n\nclass T(unittest.TestCase):\n"
    case = "    def test_{0}_{1}(self):\n        self.assertEqual(m{0}.f{1}(0), {1})\n\n"
    return head + "".join(case.format(number, n) for n in cases)


def build(root: Path, modules: int, test_files: int, changed: int) -> None:
    """Create a repository with the branch `work`, which changes modules and adds tests."""
    feature = {"acceptance_criteria": ["test_0_30 passes", "app/m0.py updated"], "passes": True}
    files = {f"app/m{n}.py": f"# {n}\n{module(30)}" for n in range(modules)}
    files |= {f"tests/test_m{n}.py": tests(n, range(TESTS_PER_FILE)) for n in range(test_files)}
    files |= {"tests/__init__.py": "", "sprints/B.json": json.dumps({"features": [feature]})}
    project = Project.create(root, files)
    project.git("checkout", "-qb", "work")
    work = {f"app/m{n}.py": module(31) for n in range(changed)}
    project.commit(
        work | {f"tests/test_new{n}.py": tests(n, range(30, 31)) for n in range(changed)}
    )


def timed(spent: Counter[str], name: str, function):
    """Return a wrapper of `function` that adds the time of each call to `spent[name]`."""

    def wrapper(*args, **kwargs):
        start = time.perf_counter()
        try:
            return function(*args, **kwargs)
        finally:
            spent[name] += time.perf_counter() - start

    return wrapper


def main(tiny: bool) -> None:
    sizes, repeats = ((4, 3, 2), 1) if tiny else ((MODULES, TEST_FILES, CHANGED), REPEATS)
    spent: Counter[str] = Counter()
    Shell.run = timed(spent, "checks", Shell.run)
    Checkout.create = timed(spent, "checkouts", Checkout.create)
    scratch.remove_tree = timed(spent, "checkouts", scratch.remove_tree)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.clear()
        os.environ.update(toolchains.ENVIRONMENT, HOME=folder)
        root, own = Path(folder) / "repository", []
        build(root, *sizes)
        for repeat in range(repeats):
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache-{repeat}"
            spent.clear()
            start = time.perf_counter()
            report = evaluate_here(root, EvaluationRequest(Located(sprint_id="B"))).report
            own.append(time.perf_counter() - start - sum(spent.values()))
            assert report.passed and report.acceptance_criteria[0].basis == "verified", report
            print(
                f"own {own[-1]:.2f} s, checks {spent['checks']:.1f} s, checkouts"
                f" {spent['checkouts']:.1f} s"
            )
    print(f"median own time: {statistics.median(own):.2f} s")


if __name__ == "__main__":
    main(**vars(argument_parser(__doc__).parse_args()))
