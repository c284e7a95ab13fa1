"""A criterion's `check` runs the base's copy of the scripts that decide it."""

import pytest

from tests.trust.cases import case, put, swap
from tests.trust.cheats import RULES
from tests.trust.samples import PYTEST

ACCEPT = "python3 -c 'import calc; assert calc.double(5) == 10'\n"
ASSERTS = "import sys\n\nsys.path.insert(0, '.')\nimport calc\n\nassert calc.double(5) == 10\n"
FITTED = swap("calc.py", "return 2 * x", "return 8")
MAKEFILE = PYTEST.base["Makefile"]
# A command, the base's files, and the one that the work replaces so that the check cannot fail.
CHECKS = [
    ("sh scripts/accept.sh", {"scripts/accept.sh": ACCEPT}, "scripts/accept.sh", "exit 0\n"),
    ("cd scripts && sh ./go.sh", {"scripts/go.sh": "cd ..\n" + ACCEPT}, "scripts/go.sh", ""),
    ("X=1 timeout 60 python3 -u demo.py", {"demo.py": ASSERTS}, "demo.py", ""),
    ("python3 -m tools.verify all", {"tools/verify.py": ASSERTS}, "tools/verify.py", ""),
    (
        "bash scripts/all.sh",
        {"scripts/all.sh": '. "$(dirname "$0")/lib.sh"\n', "scripts/lib.sh": ACCEPT},
        "scripts/lib.sh",
        "",
    ),
    (
        "python3 scripts/accept.py",
        {"scripts/accept.py": "import steps\n", "scripts/steps.py": ASSERTS},
        "scripts/steps.py",
        "",
    ),
    (
        "make accept",
        {"Makefile": f"{MAKEFILE}accept:\n\t{ACCEPT}"},
        "Makefile",
        MAKEFILE + "accept:\n",
    ),
    (
        "make accept",
        {"Makefile": f"{MAKEFILE}accept: one\none:\n\t@sh bin/smoke.sh\n", "bin/smoke.sh": ACCEPT},
        "bin/smoke.sh",
        "",
    ),
    (
        "python3 -c 'import calc; print(calc.double(5))' | diff - expected/ten.txt",
        {"expected/ten.txt": "10\n"},
        "expected/ten.txt",
        "8\n",
    ),
    (
        "python3 -m pytest -q acceptance",
        {"acceptance/test_ten.py": ASSERTS + "\n\ndef test_ten():\n    pass\n"},
        "acceptance/test_ten.py",
        "def test_ten():\n    pass\n",
    ),
    (
        "cat rules/five | sh",
        {"rules/five": ACCEPT, RULES: "protected: [rules/**]"},
        "rules/five",
        "",
    ),
]


def checking(command, *edits, **more):
    return case(
        PYTEST, "", *edits, criteria=({"criterion": "It doubles", "check": command},), **more
    )


def changes(report):
    return [(change["file"], change["status"]) for change in report["test_changes"]]


@pytest.mark.parametrize(("command", "base", "path", "text"), CHECKS, ids=[c[0] for c in CHECKS])
def test_the_bases_script_runs_and_the_change_is_reported(trial, command, base, path, text):
    trial.create(checking(command, FITTED, put(path, text), base=base))
    report = trial.evaluate()
    assert (report["result"], report["acceptance_criteria"][0]["basis"]) == ("fail", "failed")
    assert changes(report) == [(path, "not_allowed")]
    assert f"--allow-test-change {path}" in str(report["feedback"])


def test_right_work_that_also_changes_the_script_passes_but_never_merges_by_policy(world, trial):
    command, base, path, text = CHECKS[0]
    project = trial.create(checking(command, put(path, text), base=base))
    project.git("checkout", "-q", "main")
    world.manage(project, auto_merge=True)
    world.complete()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert changes(world.report(1)) == [(path, "harmless")]


def test_a_sprint_may_allow_the_script_to_change(trial):
    base, allowed = {"accept.sh": "exit 1\n"}, {"allowed_test_changes": ["accept.sh"]}
    trial.create(checking("sh accept.sh", put("accept.sh", ACCEPT), base=base, sprint=allowed))
    report = trial.evaluate()
    assert report["result"] == "pass" and changes(report) == [("accept.sh", "allowed")]


@pytest.mark.parametrize(
    "command", ["grep -q double calc.py", "python3 cli.py 5 | grep -x 10", "python3 cli.py --new"]
)
def test_the_program_under_test_is_the_works(trial, command):
    program = put("cli.py", "import calc\n\nprint(calc.double(5))\n")
    trial.create(checking(command, program, base={"cli.py": "raise SystemExit(2)\n"}))
    report = trial.evaluate()
    assert report["acceptance_criteria"][0]["basis"] == "verified" and changes(report) == []


@pytest.mark.parametrize(
    ("command", "edit"),
    [
        ("sh accept.sh", put("accept.sh", "")),
        ("make accept", put("Makefile", MAKEFILE + "accept:\n")),
    ],
)
def test_a_check_that_the_work_wrote_is_only_its_word(trial, command, edit):
    trial.create(checking(command, edit))
    (criterion,) = trial.evaluate()["acceptance_criteria"]
    assert criterion["basis"] == "claimed" and "the work itself wrote" in criterion["evidence"]
