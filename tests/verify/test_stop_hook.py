"""The manual's Stop hook, in the pinned claude with a scripted model."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.model import scripted_model, shell
from tests.support.programs import KEY, program_path
from tests.verify.changes import DOUBLE, LABEL

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.slow, pytest.mark.only_loopback]


def writing(files):
    return shell("\n".join(f"cat > {name} <<'END'\n{text}END" for name, text in files.items()))


def run_claude(verifier, *steps):
    """Return claude's last message, and all that the model was told by the end."""
    manual = (ROOT / "docs/verify.md").read_text()
    settings = next(b for b in re.findall(r"```json\n(.*?)```", manual, re.S) if '"Stop"' in b)
    project = verifier.create({}, base={".claude/settings.json": settings})
    shutil.copy(ROOT / "examples/verify-on-stop.sh", project.path / ".claude")
    project.git("add", ".claude")
    with scripted_model() as model:
        model.steps = list(steps)
        done = subprocess.run(
            [program_path("claude"), "-p", "--allowedTools", "Bash"],
            input="Add double.",
            env={**os.environ, "ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY},
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), json.dumps(model.requests[-1]["messages"])


BROKEN = DOUBLE | {"calc.py": LABEL + "\n\ndef double(x):\n    return 3 * x\n"}


def test_the_findings_go_back_to_claude_until_it_has_fixed_them(verifier):
    said, told = run_claude(verifier, writing(BROKEN), "Done.", writing(DOUBLE), "Fixed.", "More.")
    assert said == "Fixed." and told.count("FAIL  the working tree") == 1
    assert "test_double.py:5: test_double fails" in told


def test_claude_is_sent_back_three_times_at_most(verifier):
    said, told = run_claude(verifier, writing(BROKEN), *(f"Done {n}." for n in range(1, 7)))
    assert said == "Done 4." and told.count("FAIL  the working tree") == 3
