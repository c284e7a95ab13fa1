"""Script planners for tests, and the drafts that they write."""

import json
import shlex

from tests.support.project import Project, unit_test
from tests.support.world import script

PLANNER = "sprint-planner"
HELD_OUT, TRIAL = ".ailang/plan/held-out", ".ailang/plan/trial"
ACCEPTANCE = "test_double.py"


def sprint_json(*criteria, **more):
    criteria = criteria or [{"criterion": "double doubles", "acceptance_tests": ["test_double"]}]
    feature = {"id": "F1", "description": "Add `double`.", "acceptance_criteria": criteria}
    return json.dumps({"description": "Add double", "features": [feature]} | more)


def draft(files=None):
    """Return a sound draft that asks for `calc.double`. `files` replace or add to its own."""
    return {
        "sprint.json": sprint_json(),
        ACCEPTANCE: unit_test("double", "calc.double(4), 8"),
        f"{HELD_OUT}/{ACCEPTANCE}": unit_test("double", "calc.double(617), 1234"),
        **(files or {}),
    }


def planner(world, *drafts, then="echo SPRINT_JSON_PATH: sprint.json"):
    """Return the agent that writes each draft in turn. Its prompts are kept in `prompts/`."""
    for number, files in enumerate(drafts or [draft()], 1):
        Project(world.folder / "drafts" / str(number)).write(files)
    (world.folder / "prompts").mkdir(exist_ok=True)
    here = shlex.quote(str(world.folder))
    source = f"{here}/drafts/$AILANG_ROUND"
    steps = (
        f"cat > {here}/prompts/$AILANG_SPRINT_ID-$AILANG_ROUND",
        f"if [ -d {source} ]; then cp -R {source}/. .; fi",
        then,
    )
    return {"id": PLANNER, **script("; ".join(steps))}


# A shell command with which an executor marks every feature of its sprint as done.
CLAIM = "python3 -c " + shlex.quote(
    "import json, os\n"
    "path = '.ailang/state/sprints/sprint_%s.json' % os.environ['AILANG_SPRINT_ID']\n"
    "sprint = json.load(open(path))\n"
    "for feature in sprint['features']:\n"
    "    feature.update(passes=True, completed='2026-01-01', notes='Done.')\n"
    "json.dump({**sprint, 'status': 'completed'}, open(path, 'w'))\n"
)
