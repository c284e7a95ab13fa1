"""Times an evaluation against one set-up and one run of the suite, on the same commit.

The project is generated, unless `--repository` names a clone. No linter and no judge runs.
"""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import Bars, argument_parser, timed
from coordinator.domain.messages import Located
from coordinator.domain.report import Report
from coordinator.evaluation import evaluator
from coordinator.evaluation.running.check_directory import CheckDirectory
from coordinator.evaluation.running.check_runner import CheckRunner
from coordinator.evaluation.running.inventory import Inventory
from coordinator.jobs import standalone
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo.checkout import Checkout
from coordinator.repo.repository import Edit
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.repo.workspace import Workspace
from coordinator.runners.sandbox import Sandbox, find_sandbox
from tests.support import toolchains
from tests.support.project import Project

BAR, SHORTEST_SECONDS = 1.2, 25
SETUP_SECONDS, INSTALLED_FILES = 10, 2000
SUITE_SECONDS, MODULES, FUNCTIONS = 14.5, 40, 10
SPRINT = ".ailang/state/sprints/sprint_B.json"

INSTALL = """\
import pathlib, time
time.sleep({seconds})
packages = pathlib.Path("deps")
packages.mkdir()
for name in pathlib.Path("deps.lock").read_text().split():
    (packages / name).write_text(name)
"""
TEST = """

def test_price_{module}_{number}():
    time.sleep({seconds})
    assert m{module}.price_{number}(3) == {expected}
"""
FUNCTION = "def price_{number}(count):\n    return count * {factor}\n\n\n"
# The work gives one function a discount, which a new function works out, and adds a test.
DISCOUNT = """\
def discount(count):
    if count >= 10:
        return count // 5
    return 0


def price_0(count):
    return count * 2 - discount(count)


"""
NEW_TEST = """

def test_discount():
    time.sleep({seconds})
    assert [m0.price_0(count) for count in (9, 10, 30)] == [18, 18, 54]
"""


def generate(path: Path, *, tiny: bool) -> Project:
    """Create a Python project whose set-up and tests mostly sleep, and commit some work to it."""
    modules, installed = (2, 2) if tiny else (MODULES, INSTALLED_FILES)
    seconds = 0 if tiny else SUITE_SECONDS / (MODULES * FUNCTIONS)
    functions = [FUNCTION.format(number=n, factor=n + 2) for n in range(FUNCTIONS)]
    checks = {"setup": "python3 install.py", "test": "python3 -m pytest -q"}
    files = {
        ".gitignore": "__pycache__/\ndeps/\n",
        RULES_FILE: json.dumps({"checks": checks}),
        "deps.lock": "".join(f"package-{n}\n" for n in range(installed)),
        "install.py": INSTALL.format(seconds=0 if tiny else SETUP_SECONDS),
        "shop/__init__.py": "",
    }
    for m in range(modules):
        files[f"shop/m{m}.py"] = "".join(functions)
        files[f"tests/test_m{m}.py"] = f"import time\n\nfrom shop import m{m}\n" + "".join(
            TEST.format(module=m, number=n, seconds=seconds, expected=3 * (n + 2))
            for n in range(FUNCTIONS)
        )
    project = Project.create(path, files)
    project.commit(
        {
            "shop/m0.py": DISCOUNT + "".join(functions[1:]),
            "tests/test_m0.py": files["tests/test_m0.py"] + NEW_TEST.format(seconds=seconds),
        }
    )
    return project


def as_sprint(source: Path, revision: str, root: Path, checks: Mapping[str, str]) -> None:
    """Make `root` a repository in which the commit is the work of a sprint, on the branch `work`.

    Its message is the task. Its criterion names a test that it adds, if there is one.
    """
    subprocess.run(["git", "clone", "-q", "--no-checkout", source, root], check=True)
    clone, repo = Project(root), Workspace(root)
    commit, parent = (Project(source).head(f"{revision}{end}") for end in ("^{commit}", "^"))
    added = Inventory(repo, commit).by_name.keys() - Inventory(repo, parent).by_name.keys()
    feature = {
        "id": "F1",
        "description": clone.git("log", "-1", "--format=%B", commit),
        "acceptance_criteria": [f"`{min(added)}` passes" if added else "The change is made"],
    }

    def with_sprint(commit: str, *, done: bool) -> str:
        files = {SPRINT: {"sprint_id": "B", "features": [feature | {"passes": done}]}}
        if checks or RULES_FILE not in repo.files(parent):
            files[RULES_FILE] = {"checks": {"lint": "", "types": "", "lock": "", **checks}}
        edits = {path: Edit(json.dumps(data).encode()) for path, data in files.items()}
        return repo.commit_edits(commit, edits, "Plan the sprint")

    base, work = with_sprint(parent, done=False), with_sprint(commit, done=True)
    clone.git("branch", "base", base)
    clone.git("branch", "work", clone.git("commit-tree", "-p", base, "-mWork", f"{work}^{{tree}}"))


def plain_run(root: Path, sandbox: Sandbox | None) -> tuple[float, float]:
    """Return the seconds of the set-up and of the suite, in a new checkout and with no hooks."""
    repo, clone = Workspace(root), Project(root)
    base, work = clone.head("base"), clone.head("work")
    with scratch_shell((), sandbox) as shell:
        runner = CheckRunner(repo, base, "base", shell)
        Checkout.create(repo, shell.folder / "plain", work, {"base": base})
        directory, seconds = runner.set_up(shell.folder / "plain", work), 0.0
        if failed := directory.failed_setup:
            raise SystemExit(f"`{failed.command}` failed:\n{failed.finished.tail()}")
        for folder, checks in runner.projects.items():
            started = time.perf_counter()
            if checks.test and not (ended := directory.in_project(folder).run(checks.test)).ok:
                raise SystemExit(f"`{checks.test}` failed:\n{ended.tail()}")
            seconds += time.perf_counter() - started
        return directory.setup_seconds, seconds


@dataclass
class Evaluation:
    """One timed evaluation: its seconds in all and by check, and the commands that it ran."""

    report: Report
    seconds: float
    by_check: Counter[str]
    commands: list[tuple[str, float]]


@contextmanager
def _timing(by_check: Counter[str], commands: list[tuple[str, float]]) -> Iterator[None]:
    """Record the time of each check and of each of the project's commands."""
    run = CheckDirectory.run

    def timed_check(check: Callable) -> Callable:
        def wrapper(context):
            started = time.perf_counter()
            section = check(context)
            by_check[check.__name__] += time.perf_counter() - started
            return section

        return wrapper

    def timed_run(directory, command, *more):
        started = time.perf_counter()
        finished = run(directory, command, *more)
        commands.append((command, time.perf_counter() - started))
        return finished

    checks = tuple(map(timed_check, evaluator.CHECKS))
    with patch.object(evaluator, "CHECKS", checks), patch.object(CheckDirectory, "run", timed_run):
        yield


def evaluate(root: Path, sandbox: Sandbox | None) -> Evaluation:
    """Evaluate the sprint with no result remembered, from its first checkout to the clean-up."""
    located, by_check, commands = Located(sprint_id="B", branch="work"), Counter(), []
    request = standalone.EvaluationRequest(located, "base", round=1, sandbox=sandbox)
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.object(standalone, "user_cache", lambda: Path(cache)),
        _timing(by_check, commands),
    ):
        done: list[standalone.Evaluation] = []
        seconds = timed(lambda: done.append(standalone.evaluate_here(root, request)))
    (root / done[0].path).unlink()
    return Evaluation(done[0].report, seconds, by_check, commands)


def measure(root: Path, rounds: int, bars: Bars) -> Evaluation:
    """Print the ratio of the medians, and return the last evaluation. The two sides take turns."""
    sandbox, plain, evaluations = find_sandbox(()), [], []
    bars.note(f"sandbox: {'on' if sandbox else 'off'}")
    for _ in range(rounds):
        setup, suite = plain_run(root, sandbox)
        plain.append(setup + suite)
        evaluations.append(last := evaluate(root, sandbox))
        bars.note(f"set-up {setup:.1f} s, suite {suite:.1f} s; evaluation {last.seconds:.1f} s")
        checks = (f"{name} {s:.1f} s" for name, s in last.by_check.items() if s >= 0.05)
        bars.note(f"  checks: {', '.join(checks)}")
        bars.note(f"  commands: {', '.join(f'{s:.1f} s' for _, s in last.commands)}")
        fails = [fail.condition for fail in last.report.hard_fails]
        bars.require(f"the work has no hard fail {' '.join(fails)}".strip(), not fails)
    once = statistics.median(plain)
    ratio = statistics.median(each.seconds for each in evaluations) / once
    bars.at_least("one set-up and one run of the suite", once, SHORTEST_SECONDS, " s")
    bars.at_most("an evaluation, against those", ratio, BAR)
    bars.note(f"proven: {last.report.proven}; attention: {len(last.report.attention)}")
    return last


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--repository", type=Path, help="a local clone, whose code will be run")
    parser.add_argument("--commit", default="HEAD", help="the commit of it to evaluate")
    parser.add_argument("--setup", help="the set-up command, in place of the detected one")
    parser.add_argument("--test", help="the test command, in place of the detected one")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side is timed")
    given = parser.parse_args()
    if given.rounds < 1:
        parser.error("--rounds must be at least 1.")
    if given.repository and not Workspace(given.repository).resolve(f"{given.commit}^"):
        parser.error(f"{given.repository} has no commit {given.commit} with a parent.")
    checks = {k: v for k in ("setup", "test") if (v := getattr(given, k)) is not None}
    bars, rounds = Bars(tiny=given.tiny), 1 if given.tiny else given.rounds
    with tempfile.TemporaryDirectory(prefix="ailang-benchmark-") as folder:
        root = Path(folder, "sprint")
        if given.repository:
            # A real set-up needs the user's toolchains, mirrors and package caches.
            as_sprint(given.repository.resolve(), given.commit, root, checks)
            measure(root, rounds, bars)
        else:
            os.environ.clear()
            os.environ.update(toolchains.ENVIRONMENT, HOME=str(Path(folder, "home")))
            Path(folder, "home").mkdir()
            as_sprint(generate(Path(folder, "project"), tiny=given.tiny).path, "HEAD", root, checks)
            last = measure(root, rounds, bars)
            basis = last.report.acceptance_criteria[0].basis
            bars.require("the new test is verified as evidence", basis == "verified")
    bars.exit()


if __name__ == "__main__":
    main()
