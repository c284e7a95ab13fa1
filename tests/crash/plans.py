"""Sprints that cost next to nothing, and whose ids say how they must go.

`S7-FPP` fails its first round, passes the second, is rejected, and passes again. One that ends in
P is merged, and one that ends in F is cancelled.
"""

import json

from tests.support.project import Project
from tests.support.world import EVALUATOR, EXECUTOR, script

MAX_ROUNDS = 2
_PLANS = ("P", "FP", "FF", "PP", "P", "FFP", "P")
_WITH_A_DOC = range(1, 120, 2)

CHECK = "! grep -r bad work"
WORK = r"""
set -e
case $(echo "${AILANG_SPRINT_ID#*-}" | cut -c "$AILANG_ROUND") in P) word=good;; *) word=bad;; esac
echo "$word $AILANG_ROUND" > "work/$AILANG_SPRINT_ID.txt"
sed -i 's/"passes": null/"passes": true/' ".ailang/state/sprints/sprint_$AILANG_SPRINT_ID.json"
"""
# Half of the agents commit for themselves, and each leaves a process behind.
UNTIDY_WORK = f"""{WORK}
sleep 600 >/dev/null 2>&1 &
case $AILANG_SPRINT_ID in *[02468]-*) git add -A; git commit -q --allow-empty -m Work;; esac
"""


def sprint_id(number):
    return f"S{number}-{_PLANS[number % len(_PLANS)]}"


def results(sprint_id):
    return [{"P": "pass", "F": "fail"}[letter] for letter in sprint_id.partition("-")[2]]


def _doc(number):
    return f"design_docs/planned/S{number}.md"


def submission(sprint_id):
    feature = {"id": "F1", "acceptance_criteria": ["It is good"], "passes": None}
    sprint = {"sprint_id": sprint_id, "features": [feature]}
    number = int(sprint_id[1:].partition("-")[0])
    doc = {"design_doc": _doc(number)} if number in _WITH_A_DOC else {}
    return {"sprint_id": sprint_id, "sprint": json.dumps(sprint | doc, indent=2)}


def create_project(path, test=CHECK):
    files = {
        ".gitignore": ".ailang/state/evaluations/\n",
        ".ailang/evaluation.yaml": json.dumps({"checks": {"test": test}, "pass_score": 50}),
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
