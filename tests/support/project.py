"""Real git repositories for tests."""

import json
import subprocess
from contextlib import contextmanager

SPRINT = ".ailang/state/sprints/sprint_M-1.json"
DOC = "design_docs/planned/v0_7/M-1.md"
MOVED_DOC = "design_docs/implemented/v0_7/M-1.md"
BRANCH = "coordinator/M-1"

CALC = "def add(a, b):\n    return a + b\n"
GOOD = CALC + "\n\ndef double(x):\n    return 2 * x\n"
BAD = CALC + "\n\ndef double(x):\n    return 3 * x\n"


def unit_test(name, assertion):
    return (
        "import unittest\n\nimport calc\n\n\nclass Test(unittest.TestCase):\n"
        f"    def test_{name}(self):\n        self.assertEqual({assertion})\n"
    )


def sprint_file(done, criteria=("test_double passes", "Doubling is fast"), sprint_id="M-1", **more):
    feature = {"id": "F1", "acceptance_criteria": list(criteria), "passes": done or None}
    if done:
        feature |= {"completed": "2026-03-26", "notes": "Done."}
    fields = {
        "sprint_id": sprint_id,
        "status": "completed" if done else "planned",
        "design_doc": DOC.replace("M-1", sprint_id),
        "features": [feature],
    }
    return json.dumps(fields | more, indent=2, ensure_ascii=False) + "\n"


def work(code=GOOD):
    """Return the files that an executor writes for the sprint M-1."""
    return {
        "calc.py": code,
        "test_double.py": unit_test("double", "calc.double(4), 8"),
        SPRINT: sprint_file(done=True),
    }


class Project:
    """A git repository with a work tree."""

    def __init__(self, path):
        self.path = path

    @classmethod
    def create(cls, path, files):
        path.mkdir()
        project = cls(path)
        project.git("init", "-q", "--template=", "--initial-branch=main")
        project.commit(files)
        return project

    @classmethod
    def planned(cls, path):
        """Create a small Python project with a test, a design doc and the planned sprint M-1."""
        files = {
            ".gitignore": "__pycache__/\n.ailang/state/evaluations/\n",
            "Makefile": "test:\n\tpython3 -m unittest\n",
            "calc.py": CALC,
            "test_add.py": unit_test("add", "calc.add(1, 2), 3"),
            DOC: "# Doubling\n\n**Status**: Planned\n\nAdd `double`.\n",
            SPRINT: sprint_file(done=False),
        }
        return cls.create(path, files)

    def git(self, *args):
        who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        done = subprocess.run(["git", "-C", self.path, *who, *args], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """Write text or bytes to each path. None deletes the file."""
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                file.unlink(missing_ok=True)
            else:
                file.write_bytes(content.encode() if isinstance(content, str) else content)
                if name.endswith("gradlew"):
                    file.chmod(0o755)

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.head("HEAD")

    @contextmanager
    def on(self, branch):
        """Check out a branch in another folder, as a colleague or an external agent would."""
        other = Project(self.path.with_name("elsewhere"))
        exists = self.git("branch", "--list", branch)
        self.git(
            "worktree",
            "add",
            "-q",
            *([other.path, branch] if exists else ["-b", branch, other.path, "main"]),
        )
        yield other
        self.git("worktree", "remove", "--force", other.path)

    def push(self, files, branch=BRANCH):
        """Commit files to a branch without touching this work tree. Return the commit."""
        with self.on(branch) as other:
            return other.commit(files)

    def head(self, revision="main"):
        return self.git("rev-parse", revision)

    def show(self, revision, path):
        return self.git("show", f"{revision}:{path}")

    def files(self, revision):
        return self.git("ls-tree", "-r", "--name-only", revision).split("\n")

    def holds(self, commit, branch="main"):
        """Return whether `commit` is in the history of `branch`."""
        return commit in self.git("rev-list", branch)
