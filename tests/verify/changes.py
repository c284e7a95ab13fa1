"""A small project with no sprint, changes to it, and a pull request's event."""

import json

from tests.support.project import Project

LABEL = 'def label(n):\n    return f"total {n}"\n'
LABEL_TEST = 'import calc\n\n\ndef test_label():\n    assert calc.label(3) == "total 3"\n'
BASE = {
    ".gitignore": "__pycache__/\n",
    "Makefile": "test:\n\tpython3 -m pytest -q\n",
    "README.md": "# Calc\n",
    "calc.py": LABEL,
    "test_label.py": LABEL_TEST,
}
DOUBLE = {
    "calc.py": LABEL + "\n\ndef double(x):\n    return 2 * x\n",
    "test_double.py": "import calc\n\n\ndef test_double():\n    assert calc.double(4) == 8\n",
}
RELABEL = {
    "calc.py": LABEL.replace("total", "sum"),
    "test_label.py": LABEL_TEST.replace("total", "sum"),
}
WHY_RELABEL = "The label of 3 is now 'sum 3', and not 'total 3'."
DOCS = {"README.md": "# Calc\n\nIt counts.\n"}


class Verifier:
    """Makes a repository with a change on the branch `work`, and runs `verify` in it."""

    def __init__(self, world, monkeypatch):
        self.world, self.monkeypatch, self.folder = world, monkeypatch, world.folder

    def create(self, change, message="Work", base=None):
        self.project = Project.create(self.folder / "repo é", BASE | (base or {}))
        self.project.git("checkout", "-qb", "work")
        if change:
            self.project.commit(change)
            self.project.git("-c", "user.name=A", "commit", "-q", "--amend", "-m", message)
        self.monkeypatch.chdir(self.project.path)
        return self.project

    def clone(self, *options):
        """Clone the repository as CI would, and go there."""
        path = self.folder / "ci"
        self.project.git("clone", "-q", *options, f"file://{self.project.path}", str(path))
        self.monkeypatch.chdir(path)
        return Project(path)

    def run(self, *options):
        return self.world.cli("coordinator", "verify", *options)

    def report(self, *options):
        done = self.run("--json", *options)
        assert done.out, done.err
        assert done.code == {"pass": 0, "fail": 1}[done.json["result"]]
        return done.json

    def event(self, action="synchronize", sender="author", labels=(), body="", **more):
        """Have the command run as in a job for a pull request of `work`."""
        pull = {
            "title": "Work",
            "body": body,
            "user": {"login": "author"},
            "labels": [{"name": name} for name in labels],
            "base": {"ref": "main", "sha": self.project.head("main")},
            "head": {"ref": "work", "sha": self.project.head("work")},
        }
        sender = {"login": sender, "type": "Bot" if sender.endswith("[bot]") else "User"}
        self.use_event({"action": action, "sender": sender, "pull_request": pull, **more})

    def use_event(self, event):
        (self.folder / "event.json").write_text(json.dumps(event))
        self.monkeypatch.setenv("GITHUB_EVENT_PATH", str(self.folder / "event.json"))


def contents(folder):
    """Return every file below `folder`, those of git too."""
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
