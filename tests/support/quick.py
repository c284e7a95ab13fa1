"""A pytest plugin that chooses the quick tests, which are what `make test` runs.

A test is quick unless it is marked:

- `slow` leaves out a test, or one case of it.
- `sample` leaves out every case of a parametrized test but the first. `sample("a", "b")` keeps the
  cases with those ids instead.

`--slow` runs all tests, and so does naming a file or a folder. `--only-slow` runs those left out.
"""

import pytest


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="run the slow tests too")
    parser.addoption("--only-slow", action="store_true", help="run only the slow tests")


def pytest_configure(config):
    config.addinivalue_line("markers", "sample(*ids): all other cases of this test are slow")


def _is_slow(item):
    return item.get_closest_marker("slow") is not None


def _outside_samples(items):
    """Yield the cases that a `sample` marker leaves out."""
    sampled = set()
    for item in items:
        if (sample := item.get_closest_marker("sample")) and not _is_slow(item):
            test = (item.parent.nodeid, item.originalname)
            if item.callspec.id not in sample.args if sample.args else test in sampled:
                yield item
            sampled.add(test)


def _check_sample_ids(items):
    """Refuse a sample that names a missing case, which would drop out of the quick tests unseen."""
    collected = {item.nodeid for item in items}
    for item in items:
        for case in getattr(item.get_closest_marker("sample"), "args", ()):
            if (nodeid := f"{item.parent.nodeid}::{item.originalname}[{case}]") not in collected:
                raise pytest.UsageError(f"The sample names {nodeid}, which does not exist.")


# It runs first, so that `-m slow` sees the markers and `-k` does not change a sample.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    paths_given = config.args_source is pytest.Config.ArgsSource.ARGS
    if not paths_given:
        _check_sample_ids(items)
    for item in list(_outside_samples(items)):
        item.add_marker(pytest.mark.slow)
    only_slow = config.getoption("--only-slow")
    if only_slow or not (paths_given or config.getoption("--slow")):
        config.hook.pytest_deselected(items=[i for i in items if _is_slow(i) != only_slow])
        items[:] = [item for item in items if _is_slow(item) == only_slow]
