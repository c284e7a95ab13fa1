"""Finds the files that `.ci/forges` installs."""

from tests.support.toolchains import TOOLS, unavailable


def has(name):
    return (TOOLS / "forges" / name).exists()


def need(name):
    """Return the file's path. If it is missing, skip the test, or fail it under REQUIRE_TOOLS."""
    if not has(name):
        unavailable(f"{name} is not installed; .ci/forges installs it")
    return (TOOLS / "forges" / name).resolve()
