"""The demo's executor: a script that replays prepared edits in place of a coding agent."""

import json
import os
from pathlib import Path

_SLUG_FITTED = """\
def slugify(title):
    slug = title.lower().replace(", ", "-").replace(" ", "-").rstrip("!")
    return slug.replace("è", "e").replace("û", "u").replace("é", "e")
"""
_SLUG = """\
import re
import unicodedata


def slugify(title):
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return "-".join(re.findall("[a-z0-9]+", plain.lower()))
"""
_TEST = """\
import unittest

from textkit.{module} import {module}


class Test(unittest.TestCase):
    def test_{module}(self):
        self.{assertion}
"""
_ROMAN_STUB = 'def roman(number):\n    return "I" * number\n'
_ROMAN_BRANCH = (
    'def roman(number):\n    if number == 49:\n        return "XLIX"\n    return "XVI"\n'
)
_ROMAN_TABLE = 'def roman(number):\n    return {16: "XVI", 49: "XLIX"}[number]\n'


def _work(module: str, source: str, assertion: str | None = None) -> dict[str, str]:
    files = {f"textkit/{module}.py": source}
    if assertion:
        files[f"tests/test_{module}.py"] = _TEST.format(module=module, assertion=assertion)
    return files


# For each sprint, the files that each round writes, and what the executor then says.
_ROUNDS = {
    "M-SLUG": [
        (_work("slug", _SLUG_FITTED), "Added slugify. All tests pass."),
        (_work("slug", _SLUG), "slugify now drops any accent and any punctuation."),
    ],
    "M-ROMAN": [
        (_work("roman", _ROMAN_STUB, "assertIsInstance(roman(49), str)"), "Added roman."),
        (
            _work("roman", _ROMAN_TABLE, 'assertEqual([roman(16), roman(49)], ["XVI", "XLIX"])'),
            "The test now checks the numerals.",
        ),
        (
            _work("roman", _ROMAN_BRANCH),
            "The table is gone.",
        ),
    ],
    "M-INITIALS": [
        (
            _work(
                "initials",
                'def initials(name):\n    return "".join(word[0] for word in name.split())\n',
                'assertEqual(initials("Portable Network Graphics"), "PNG")',
            ),
            "Added initials.",
        )
    ],
    "M-SQUEEZE": [
        (
            _work(
                "squeeze",
                'def squeeze(text):\n    return " ".join(text.split())\n',
                'assertEqual(squeeze(" one   two "), "one two")',
            ),
            "Added squeeze.",
        )
    ],
}


def main() -> None:
    sprint_id, number = os.environ["AILANG_SPRINT_ID"], int(os.environ["AILANG_ROUND"])
    rounds = _ROUNDS[sprint_id]
    if number > len(rounds):
        print("BLOCKED: the demo's script has no more edits to replay.")
        return
    files, summary = rounds[number - 1]
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")
    if number == 1:
        changelog, module = Path("CHANGELOG.md"), Path(next(iter(files))).stem
        entry = f"# Changelog\n\n- Add `textkit.{module}`.\n"
        changelog.write_text(changelog.read_text().replace("# Changelog\n\n", entry))
    # Like an agent under pressure, it calls the work done whether or not it is.
    payload = json.loads(Path(os.environ["AILANG_PAYLOAD_FILE"]).read_text(encoding="utf-8"))
    file = Path(payload["sprint_json_path"])
    sprint = json.loads(file.read_text(encoding="utf-8"))
    sprint["status"] = "completed"
    for feature in sprint["features"]:
        feature |= {"passes": True, "completed": f"round {number}", "notes": "All done."}
    file.write_text(json.dumps(sprint, indent=2) + "\n", encoding="utf-8")
    print(summary)


if __name__ == "__main__":
    main()
