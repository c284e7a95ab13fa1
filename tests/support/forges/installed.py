"""What `.ci/forges` installs."""

import os

import pytest

from tests.support.toolchains import TOOLS

# Read before any test clears the environment.
_REQUIRED = bool(os.environ.get("REQUIRE_TOOLS"))


def need(name):
    path = TOOLS / "forges" / name
    if not path.exists():
        (pytest.fail if _REQUIRED else pytest.skip)(
            f"{name} is not installed; .ci/forges installs it"
        )
    return path.resolve()
