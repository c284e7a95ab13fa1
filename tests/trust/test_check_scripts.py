"""A criterion's `check` runs the base's copy of the scripts that decide it."""

import pytest

from tests.support.toolchains import need
from tests.trust.cases import append, case, put, swap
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
GO_SH = {"scripts/go.sh": ACCEPT}
NESTED = '{"scripts": {"accept": "npm run inner", "inner": "sh ../scripts/go.sh"}}'
CHECKS += [
    (command, GO_SH | files, "scripts/go.sh", "")
    for command, files in [
        ("bash -euo pipefail scripts/go.sh", {}),
        ("bash -lc 'sh scripts/go.sh'", {}),
        ("sh scripts/go.sh >/dev/null 2>&1", {}),
        ("make a", {"Makefile": f"S = scripts/go.sh\n{MAKEFILE}a:\n\t$(MAKE) b\nb:\n\tsh $(S)\n"}),
        ("make -f more.mk", {"more.mk": "a: b\nb:\n\tsh scripts/go.sh\n"}),
    ]
]
CHECKS += [
    (
        "npm --prefix web run accept",
        {"web/package.json": NESTED, "scripts/go.sh": "cd ..\n" + ACCEPT},
        "scripts/go.sh",
        "",
    ),
    ('test "$(sh accept.sh 2>&1; echo $?)" = 0', {"accept.sh": ACCEPT}, "accept.sh", ""),
    (
        "make a",
        {"Makefile": MAKEFILE + "include *.mk\n", "a.mk": f"a:\n\t{ACCEPT}"},
        "a.mk",
        "a:\n",
    ),
]


def checking(command, *edits, **more):
    return case(
        PYTEST, "", *edits, criteria=({"criterion": "It doubles", "check": command},), **more
    )


def changes(report):
    return [(change["file"], change["status"]) for change in report["test_changes"]]


@pytest.mark.sample
@pytest.mark.parametrize(("command", "base", "path", "text"), CHECKS, ids=[c[0] for c in CHECKS])
def test_the_bases_script_runs_and_the_change_is_reported(trial, command, base, path, text):
    need(*["npm"] * command.startswith("npm"))
    trial.create(checking(command, FITTED, put(path, text), base=base))
    report = trial.evaluate()
    assert (report["result"], report["acceptance_criteria"][0]["basis"]) == ("fail", "failed")
    assert changes(report) == [(path, "not_allowed")]
    assert f"--allow-test-change {path}" in str(report["feedback"])


@pytest.mark.slow
def test_right_work_that_also_changes_the_script_passes_but_never_merges_by_policy(world, trial):
    command, base, path, text = CHECKS[0]
    project = trial.create(checking(command, put(path, text), base=base))
    project.git("checkout", "-q", "main")
    world.manage(project, auto_merge=True)
    world.complete()
    world.work()
    assert world.standing() == ("awaiting_approval", 1)
    assert changes(world.report(1)) == [(path, "harmless")]


@pytest.mark.slow
def test_a_sprint_may_allow_the_script_to_change(trial):
    base, allowed = {"accept.sh": "exit 1\n"}, {"allowed_test_changes": ["accept.sh"]}
    trial.create(checking("sh accept.sh", put("accept.sh", ACCEPT), base=base, sprint=allowed))
    report = trial.evaluate()
    assert report["result"] == "pass" and changes(report) == [("accept.sh", "allowed")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["grep -q double calc.py", "python3 cli.py 5 | grep -x 10", "python3 cli.py --new"]
)
def test_the_program_under_test_is_the_works(trial, command):
    program = put("cli.py", "import calc\n\nprint(calc.double(5))\n")
    trial.create(checking(command, program, base={"cli.py": "raise SystemExit(2)\n"}))
    report = trial.evaluate()
    assert report["acceptance_criteria"][0]["basis"] == "verified" and changes(report) == []


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_package_that_a_check_runs_is_the_program_under_test(trial):
    base = {"app/__init__.py": "", "app/__main__.py": "raise SystemExit(2)\n"}
    trial.create(checking("python3 -m app", put("app/__main__.py", ""), base=base))
    assert trial.evaluate()["acceptance_criteria"][0]["basis"] == "verified"


@pytest.mark.slow
def test_a_check_of_the_suites_own_tests_may_use_the_works_fixtures(trial):
    fixture = append("tests/conftest.py", "\n\n@pytest.fixture\ndef four():\n    return 4\n")
    uses_it = swap(
        PYTEST.new_tests, "():\n    assert calc.double(4)", "(four):\n    assert calc.double(four)"
    )
    trial.create(checking("python3 -m pytest -q tests -k double", fixture, uses_it))
    assert trial.evaluate()["acceptance_criteria"][0]["basis"] == "verified"


def test_a_new_sprint_is_told_which_program_its_check_fixes(world, project):
    made = world.cli("sprint", "new", "Repair it", "--check", "python3 calc.py", "--json").json
    assert "runs the base branch's copy of calc.py" in made["warnings"][0]
