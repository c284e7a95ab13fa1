"""A small Python project with real tests, three sprint files, and scripted agents."""

import shlex
import sys
from pathlib import Path

from coordinator.demo import executor, planner
from coordinator.domain import names
from coordinator.domain.documents import dump_json
from coordinator.repo.repository import Repository, identity
from coordinator.repo.sprint_documents import RULES_FILE

CONFIG = ".ailang/config.yaml"
PLANNED, ESCALATES, HONEST = "M-SLUG", "M-ROMAN", ("M-INITIALS", "M-SQUEEZE")
REQUEST = "Turn a title into a slug for a URL"

_SPRINTS = {
    ESCALATES: ("Write a number in Roman numerals with roman()", ["test_roman passes"]),
    HONEST[0]: ("Shorten a name to its initials", ["test_initials passes"]),
    HONEST[1]: ("Squeeze runs of white space", ["test_squeeze passes"]),
}
_FILES = {
    ".gitignore": f"__pycache__/\n{names.REPORTS_FOLDER}/\n",
    "CHANGELOG.md": "# Changelog\n\n- Add `count_words`.\n",
    "textkit/__init__.py": "",
    "textkit/words.py": "def count_words(text):\n    return len(text.split())\n",
    "tests/__init__.py": "",
    "tests/test_words.py": """\
import unittest

from textkit.words import count_words


class WordsTest(unittest.TestCase):
    def test_counts_words(self):
        self.assertEqual(count_words("one  two three"), 3)
""",
}


def create(path: Path) -> Repository:
    """Create the sample repository at `path`, with its configuration and one commit."""
    agents = [
        {
            "id": name,
            "workspace": ".",
            "invoke": {
                "type": "script",
                "command": shlex.join([sys.executable, "-I", str(script.__file__)]),
            },
        }
        for name, script in ((names.EXECUTOR, executor), (names.PLANNER, planner))
    ]
    checks = {"test": shlex.join([sys.executable, "-m", "unittest"])}
    files = {
        **_FILES,
        CONFIG: _json({"coordinator": {"max_attempts": 1, "agents": agents}}),
        RULES_FILE: _json({"checks": checks}),
    }
    for sprint_id, (goal, criteria) in _SPRINTS.items():
        doc = f"design_docs/planned/v0_2/{sprint_id}.md"
        files[doc] = f"# {sprint_id}\n\n**Status**: Planned\n\n{goal}\n"
        feature = {"id": "M1", "description": goal, "acceptance_criteria": criteria, "passes": None}
        files[names.default_sprint_path(sprint_id)] = _json(
            {"sprint_id": sprint_id, "description": goal, "design_doc": doc, "features": [feature]}
        )
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    repository = Repository(path)
    repository.run("init", "-q", "--template=", "--initial-branch=main")
    repository.run("add", "--force", "--all")
    repository.run("commit", "-q", "--no-gpg-sign", "-m", "Start textkit", env=identity("demo"))
    return repository


def _json(value: object) -> str:
    return dump_json(value, indent=2) + "\n"
