"""The demo's planner: a script that writes a prepared plan in place of a coding agent."""

import json
from pathlib import Path

_TESTS = """\
import unittest

from textkit.slug import slugify


class SlugTest(unittest.TestCase):
    def test_joins_words(self):
        self.assertEqual(slugify("{}"), "{}")

    def test_drops_accents(self):
        self.assertEqual(slugify("{}"), "{}")
"""
_CRITERIA = {
    "test_joins_words": "Words are joined by hyphens, in lower case and without punctuation",
    "test_drops_accents": "Accents are dropped",
}


def main() -> None:
    feature = {
        "id": "F1",
        "description": "Add slugify(title) in textkit/slug.py.",
        "acceptance_criteria": [
            {"criterion": text, "acceptance_tests": [test]} for test, text in _CRITERIA.items()
        ],
    }
    files = {
        "sprint.json": json.dumps(
            {"description": "Turn a title into a slug", "features": [feature]}
        ),
        "tests/test_slug.py": _TESTS.format(
            "Hello, World!", "hello-world", "Crème brûlée", "creme-brulee"
        ),
        ".ailang/plan/held-out/tests/test_slug.py": _TESTS.format(
            "Ready? Set; go", "ready-set-go", "Mañana", "manana"
        ),
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    print("SPRINT_JSON_PATH: sprint.json")


if __name__ == "__main__":
    main()
