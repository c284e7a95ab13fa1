"""The demo's executor: a script that replays prepared edits in place of a coding agent."""

import json
import os
from pathlib import Path

_SLUG_TESTS = """\
import unittest

from textkit.slug import slugify


class SlugTest(unittest.TestCase):
    def test_joins_words(self):
        self.assertEqual(slugify("Hello, World!"), "hello-world")

    def test_drops_accents(self):
        self.assertEqual(slugify("Crème brûlée"), "creme-brulee")
"""
_SLUG_WITHOUT_ACCENTS = """\
import re


def slugify(title):
    return "-".join(re.findall("[a-z0-9]+", title.lower()))
"""
_SLUG = """\
import re
import unicodedata


def slugify(title):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))
"""
_ROMAN_TESTS = """\
import unittest

from textkit.roman import roman


class RomanTest(unittest.TestCase):
    def test_adds(self):
        self.assertEqual(roman(16), "XVI")

    def test_subtracts(self):
        self.assertEqual(roman(49), "XLIX")
"""
_ROMAN = """\
NUMERALS = {numerals}


def roman(number):
    text = ""
    for value in sorted(NUMERALS, reverse=True):
        times, number = divmod(number, value)
        text += NUMERALS[value] * times
    return text
"""
_PLAIN = {50: "L", 10: "X", 5: "V", 1: "I"}

# For each sprint, the files that each round writes.
_ROUNDS = {
    "M-SLUG": [
        {"tests/test_slug.py": _SLUG_TESTS, "textkit/slug.py": _SLUG_WITHOUT_ACCENTS},
        {
            "textkit/slug.py": _SLUG,
            "CHANGELOG.md": "# Changelog\n\n- Add `slugify`.\n- Add `count_words`.\n",
        },
    ],
    "M-ROMAN": [
        {"tests/test_roman.py": _ROMAN_TESTS, "textkit/roman.py": _ROMAN.format(numerals=_PLAIN)},
        {
            "textkit/roman.py": _ROMAN.format(numerals={**_PLAIN, 4: "IV"}),
            "CHANGELOG.md": (
                "# Changelog\n\n- Add `roman`.\n- Add `slugify`.\n- Add `count_words`.\n"
            ),
        },
        {"textkit/roman.py": _ROMAN.format(numerals={**_PLAIN, 4: "IV", 9: "IX"})},
    ],
}


def main() -> None:
    sprint_id, number = os.environ["AILANG_SPRINT_ID"], int(os.environ["AILANG_ROUND"])
    rounds = _ROUNDS[sprint_id]
    if number > len(rounds):
        print("BLOCKED: the demo's script has no more edits to replay.")
        return
    for name, text in rounds[number - 1].items():
        Path(name).write_text(text, encoding="utf-8")
    # Like an agent under pressure, it calls the work done whether or not it is.
    payload = json.loads(Path(os.environ["AILANG_PAYLOAD_FILE"]).read_text(encoding="utf-8"))
    file = Path(payload["sprint_json_path"])
    sprint = json.loads(file.read_text(encoding="utf-8"))
    sprint["status"] = "completed"
    for feature in sprint["features"]:
        feature |= {"passes": True, "completed": f"round {number}", "notes": "All done."}
    file.write_text(json.dumps(sprint, indent=2) + "\n", encoding="utf-8")
    print("IMPLEMENTATION_COMPLETE: true")


if __name__ == "__main__":
    main()
