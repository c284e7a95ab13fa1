"""The executor of `night.py`. It runs as a script, and needs only Python."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

NAME = os.environ["AILANG_SPRINT_ID"]
HOME = Path(sys.argv[1])
TASK = json.loads((HOME / f"{NAME}.json").read_text())
CONFLICT = re.compile(r"(?ms)^<{7} .*?\n(.*?)^={7}\n(.*?)^>{7} .*?\n")


def implement():
    for path, text in TASK["files"].items():
        Path(path).write_text(text)
    for path, (old, new) in TASK["edits"].items():
        Path(path).write_text(Path(path).read_text().replace(old, new, 1))
    sprint = Path(f".ailang/state/sprints/sprint_{NAME}.json")
    fields = json.loads(sprint.read_text())
    fields["features"][0] |= {"passes": True, "completed": "2026-01-01", "notes": "Done."}
    sprint.write_text(json.dumps(fields | {"status": "completed"}))


def both(conflict):
    """Keep both sides. Two lists on one line become one list."""
    if not conflict[1].startswith("NAMES"):
        return conflict[2] + conflict[1]
    names = dict.fromkeys(re.findall(r'"\w+", ', conflict[2] + conflict[1]))
    return f"NAMES = [{''.join(names)}]\n"


def settle():
    subprocess.run(["git", "merge", "-q", "--no-edit", "main"], stdout=subprocess.DEVNULL)
    listed = subprocess.check_output(["git", "diff", "--name-only", "--diff-filter=U"], text=True)
    for path in map(Path, listed.split()):
        path.write_text(CONFLICT.sub(both, path.read_text()))
    for path, text in TASK["repairs"].items():
        Path(path).write_text(text)


with (HOME / "agent-runs").open("a") as runs:
    print(NAME, file=runs)
issues = json.loads(Path(os.environ["AILANG_PAYLOAD_FILE"]).read_text()).get("issues", [])
if any(issue["category"] == "merge" for issue in issues):
    if TASK["settles"]:
        settle()
elif issues:
    Path(f"{NAME}.txt").write_text(issues[0]["issue"])
    for path, text in TASK["rework"].items():
        Path(path).write_text(text)
elif not Path(f"{NAME}.py").exists():
    implement()
