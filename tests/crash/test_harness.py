"""The harness in short. `python -m tests.crash --kills 1000` is the long run."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.forges.installed import need
from tests.support.toolchains import REQUIRED


def harness(scenario, *options):
    if subprocess.run(["sh", "-c", "unshare -rm true"], capture_output=True).returncode:
        (pytest.fail if REQUIRED else pytest.skip)("this machine allows no mount namespace")
    if scenario == "github":
        need(".")
    command = [sys.executable, "-m", "tests.crash", "--json", "--scenario", scenario, *options]
    done = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600
    )
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "outage"),
    [
        pytest.param("local", "full disk", marks=pytest.mark.sqlite),
        pytest.param("github", "failing forge", marks=pytest.mark.sqlite),
        pytest.param("postgres", "database restart", marks=pytest.mark.postgres),
    ],
)
def test_kills_lose_nothing_and_double_nothing(scenario, outage):
    code, result = harness(scenario, "--kills", "8")
    assert {check: found for check, found in result["findings"].items() if found} == {}
    assert (code, sum(result["kills"].values())) == (0, 8)
    assert result["faults"][outage] and result["sprints"]["merged"] and result["messages"]


@pytest.mark.slow
def test_each_check_finds_the_damage_that_it_looks_for():
    code, result = harness("github", "--kills", "0", "--sabotage")
    assert code == 1 and [check for check, found in result["findings"].items() if not found] == []
