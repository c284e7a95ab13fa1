"""A night of many small sprints. Each adds a module, its test, and a line to the changelog."""

import json
import shlex
from collections import Counter
from pathlib import Path

from tests.support.project import Project
from tests.support.world import script

TEST = (
    "import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):\n"
    "    def test_{name}(self):\n        self.assertEqual({assertion})\n"
)
DOC = "design_docs/planned/v1/{}.md"
HEADING = "# Changelog\n\n"


def entry(name):
    return f"- Add {name}.\n"


class Night:
    """The project, its executor, and counts of the runs of each."""

    def __init__(self, folder, files=None):
        self.home = folder / "night"
        self.home.mkdir()
        for log in ("agent-runs", "suite-runs"):
            (self.home / log).touch()
        count = f"echo >> {shlex.quote(str(self.home / 'suite-runs'))}"
        rules = {"checks": {"test": f"{count}; python3 -m unittest"}, "proof": False}
        base = {
            ".gitignore": "__pycache__/\n.ailang/state/\n",
            ".ailang/evaluation.yaml": json.dumps(rules),
            "CHANGELOG.md": f"{HEADING}- Begin.\n",
            "shop.py": "NAMES = []\n\n\ndef unit():\n    return 1\n",
            "test_shop.py": TEST.format(module="shop", name="shop", assertion="shop.unit(), 1"),
        }
        self.project = Project.create(folder / "shop", base | (files or {}))
        agent = Path(__file__).with_name("night_agent.py")
        self.executor = script(shlex.join(["python3", str(agent), str(self.home)]))

    def plan(self, name, *, after=(), code="def value():\n    return 7\n", **task):
        """Write a sprint's file, and what its executor is to do. Return its id."""
        test = TEST.format(module=name, name=name, assertion=f"{name}.value(), 7")
        usual = {"repairs": {}, "rework": {}, "settles": True}
        task = usual | task
        task["files"] = {f"{name}.py": code, f"test_{name}.py": test} | task.get("files", {})
        task["edits"] = {"CHANGELOG.md": [HEADING, HEADING + entry(name)]} | task.get("edits", {})
        (self.home / f"{name}.json").write_text(json.dumps(task))
        feature = {"id": "F", "acceptance_criteria": [f"test_{name} passes"], "passes": None}
        sprint = {"sprint_id": name, "depends_on": list(after), "features": [feature]}
        self.project.write({f".ailang/state/sprints/sprint_{name}.json": json.dumps(sprint)})
        return name

    def plan_conflicting(self, name, **task):
        """Plan a sprint that changes the same line as every other of its kind."""
        return self.plan(name, edits={"shop.py": ["NAMES = [", f'NAMES = ["{name}", ']}, **task)

    def plan_breaking(self, name, victim):
        """Plan two sprints that pass alone and merge cleanly, but fail together."""
        uses = "import shop\n\n\ndef value():\n    return 7 * getattr(shop, 'FACTOR', 1)\n"
        factor = {"shop.py": ["    return 1\n", "    return 1\n\n\nFACTOR = 2\n"]}
        repairs = {f"{victim}.py": "def value():\n    return 7\n"}
        self.plan(victim, code=uses, repairs=repairs)
        self.plan(name, edits=factor, repairs=repairs)
        return [victim, name]

    def plan_chain(self, length):
        """Plan sprints of which each uses the module of the one before."""
        names = [self.plan("link1")]
        for number in range(2, length + 1):
            code = f"import {names[-1]}\n\n\ndef value():\n    return {names[-1]}.value()\n"
            names.append(self.plan(f"link{number}", after=names[-1:], code=code))
        return names

    def give_doc(self, name):
        """Commit a design doc to the base, and name it in the sprint's file."""
        path, doc = (
            self.project.path / f".ailang/state/sprints/sprint_{name}.json",
            DOC.format(name),
        )
        path.write_text(json.dumps(json.loads(path.read_text()) | {"design_doc": doc}))
        self.project.commit({doc: "# Plan\n\n**Status**: Planned\n**Owner**: Ann\n\nAdd it.\n"})

    def change(self, path, old, new):
        """Commit an edit to the base."""
        self.project.commit({path: (self.project.path / path).read_text().replace(old, new, 1)})

    @property
    def agent_runs(self):
        return Counter((self.home / "agent-runs").read_text().split())

    @property
    def suite_runs(self):
        return len((self.home / "suite-runs").read_text())

    def logged(self, revision="main"):
        """Return how often the changelog has each sprint's line."""
        lines = self.project.show(revision, "CHANGELOG.md").splitlines()
        return Counter(line[6:-1] for line in lines if line.startswith("- Add "))
