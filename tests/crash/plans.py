"""Sprints that cost next to nothing, and whose ids say how they must go.

`S7-FPP` fails its first round, passes the second, is rejected, and passes again. One that ends in
P is merged, and one that ends in F is cancelled. Two of every seven are stacked on the one before.
"""

import json

from tests.support.project import Project
from tests.support.world import EVALUATOR, EXECUTOR, script

MAX_ROUNDS = 2
_PLANS = ("P", "FP", "FF", "PP", "P", "FFP", "P")
# These places in `_PLANS` depend on the place before, which passes once or twice.
_STACKED = (0, 4)
_WITH_A_DOC = range(1, 120, 2)

CHECK = "! grep -r bad work"
WORK = r"""
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i 's/"passes": null/"passes": true/' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"
"""
# Each adds a line at one place of the changelog, and leaves a process behind. Half of them commit.
UNTIDY_WORK = f"""{WORK}
grep -qx -e "- $AILANG_SPRINT_ID" CHANGELOG.md || sed -i "1a - $AILANG_SPRINT_ID" CHANGELOG.md
sleep 600 >/dev/null 2>&1 &
case $AILANG_SPRINT_ID in *[02468]-*) git add -A; git commit -q --allow-empty -m Work;; esac
"""


def sprint_id(number):
    return f"S{number}-{_PLANS[number % len(_PLANS)]}"


def results(sprint_id):
    return [{"P": "pass", "F": "fail"}[letter] for letter in sprint_id.partition("-")[2]]


def _doc(number):
    return f"design_docs/planned/S{number}.md"


def parent_of(name):
    """Return the sprint that the harness stacks this one on, or None."""
    number = _number(name)
    return sprint_id(number - 1) if number > 1 and number % len(_PLANS) in _STACKED else None


def _number(sprint_id):
    return int(sprint_id[1:].partition("-")[0])


def submission(sprint_id, after=None):
    feature = {"id": "F1", "acceptance_criteria": ["It is good"], "passes": None}
    sprint = {"sprint_id": sprint_id, "features": [feature]}
    sprint |= {"depends_on": [after]} if after else {}
    number = _number(sprint_id)
    doc = {"design_doc": _doc(number)} if number in _WITH_A_DOC else {}
    return {"sprint_id": sprint_id, "sprint": json.dumps(sprint | doc, indent=2)}


def create_project(path, test=CHECK):
    files = {
        ".gitignore": ".ailang/state/evaluations/\n",
        ".ailang/evaluation.yaml": json.dumps({"checks": {"test": test}, "pass_score": 50}),
        "CHANGELOG.md": "# Changelog\n",
        "work/first.txt": "good\n",
        **{_doc(number): f"# S{number}\n\n**Status**: Planned\n" for number in _WITH_A_DOC},
    }
    return Project.create(path, files)


def as_remote(project):
    """The project's bare copy, and its URL."""
    bare = Project(project.path.with_name("origin.git"))
    project.git("clone", "-q", "--bare", ".", bare.path)
    return bare, bare.path.as_uri()


def configuration(workspace, command, **options):
    agents = [{"id": EXECUTOR, "workspace": workspace, **script(command)}, {"id": EVALUATOR}]
    usual = {"max_rounds": MAX_ROUNDS, "sandbox": "off", "agents": agents}
    return json.dumps({"coordinator": usual | options})
