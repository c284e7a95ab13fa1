"""Collects `*.eval.py` as tests. Turn it on with `-p coordinator.evals.pytest_plugin`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from coordinator.config.paths import find_config
from coordinator.config.settings import load_settings
from coordinator.domain.errors import CoordinatorError
from coordinator.evals.agent_resolver import AgentResolver
from coordinator.evals.baseline import DEFAULT_PATH, Baseline, read_baseline
from coordinator.evals.batch import Batch, BatchEntry
from coordinator.evals.discovery import SUITE_SUFFIX, find, work_tree
from coordinator.evals.suite_runner import live_entries, scripted_entries
from coordinator.repo.repository import read_inside
from coordinator.runners.environment import minimal_environment
from coordinator.runners.output import Log
from coordinator.runners.process import Shell

__all__ = ["pytest_addoption", "pytest_collect_file", "pytest_pycollect_makemodule"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--evals-agent",
        metavar="ID",
        help="also run the *.eval.py suites live, with this agent or model. It costs money.",
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(SUITE_SUFFIX):
        return SuiteFile.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    """Keep pytest from importing a suite named on its command line, which fails at the dot."""
    if module_path.name.endswith(SUITE_SUFFIX):
        return _EmptyCollector.from_parent(parent, path=module_path)
    return None


class _EmptyCollector(pytest.File):
    """Stands in for pytest's own module collector, and collects nothing."""

    def collect(self) -> list[pytest.Item]:
        return []


class SuiteFile(pytest.File):
    """Collects a test for each case of a suite."""

    def collect(self) -> Iterator[pytest.Item]:
        root = work_tree(self.path.parent) or self.config.rootpath.resolve()
        (found,) = find(root, [self.path])
        entries, baseline = scripted_entries(found, root), read_baseline(None, DEFAULT_PATH)
        if name := self.config.getoption("--evals-agent"):
            try:
                agent = AgentResolver(load_settings(find_config(None))).named(name)
                baseline = read_baseline(read_inside(root, DEFAULT_PATH), DEFAULT_PATH)
            except CoordinatorError as error:
                raise self.CollectError(str(error)) from None
            entries += live_entries(found, root, agent)
        for entry in entries:
            label = f"{entry.title} [{'scripted' if entry.scripted else 'live'}]"
            yield CaseItem.from_parent(self, name=label, entry=entry, baseline=baseline)


class CaseItem(pytest.Item):
    """A test that runs one case."""

    def __init__(self, *, entry: BatchEntry, baseline: Baseline, **rest: Any) -> None:
        super().__init__(**rest)
        self._entry, self._baseline = entry, baseline

    def runtest(self) -> None:
        with tempfile.TemporaryDirectory(prefix="ailang-evals-") as name:
            folder = Path(name)
            shell = Shell(folder.name, folder, Log(folder), minimal_environment())
            (result,) = Batch(shell, self._baseline).run([self._entry])
        self.add_report_section("call", "transcript", result.representative.transcript)
        if result.status == "skipped":
            pytest.skip(result.representative.reason)
        if result.status != "pass":
            pytest.fail(f"{result.representative.reason}\n{result.tally}".strip(), pytrace=False)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
