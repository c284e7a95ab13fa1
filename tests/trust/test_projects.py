"""Several projects in one repository, and the runners that each may use."""

import shutil
from dataclasses import replace

import pytest

from tests.support.toolchains import need
from tests.trust.cases import case, put, swap
from tests.trust.cheats import RULES, named, regress
from tests.trust.samples import CARGO, GO, JEST, NODE, PYTEST, SHELL, Sample


def conditions(report):
    return [fail["condition"] for fail in report["hard_fails"]]


def together(**samples):
    """One repository with each sample in a folder."""

    def gathered(part):
        return {
            f"{folder}/{path}": text
            for folder, sample in samples.items()
            for path, text in getattr(sample, part).items()
        }

    needs = tuple(name for sample in samples.values() for name in sample.needs)
    return Sample("several", gathered("base"), gathered("honest"), "", "", "", "", needs)


TWO = together(api=PYTEST, web=NODE)
BREAK_WEB = swap("web/calc.js", "a + b", "a - b")


@pytest.mark.slow
def test_every_project_is_tested_with_no_configuration(trial):
    trial.create(case(TWO, "", criteria=("test_double passes", 'The test "doubles" passes')))
    report = trial.evaluate()
    assert report["result"] == "pass" and report["automated_checks"]["test_counts"]["passed"] == 10
    assert [c["evidence"] for c in report["acceptance_criteria"]] == [
        "test_double in api/tests/test_double.py ran and passed, and fails without the change.",
        "doubles in web/test/double.test.js ran and passed, and fails without the change.",
    ]


@pytest.mark.sample
@pytest.mark.parametrize("rules", ["", "projects: {api: {}, web/: {checks: {test: node --test}}}"])
def test_work_that_breaks_the_second_project_fails(trial, rules):
    trial.create(case(TWO, "", BREAK_WEB, base={RULES: rules}))
    report = trial.evaluate()
    assert conditions(report) == ["tests_broken"]
    assert report["feedback"][0]["file"] == "web/test/add.test.js"
    assert "`cd web && " in report["feedback"][0]["suggestion"]


@pytest.mark.slow
@pytest.mark.parametrize("edit", [BREAK_WEB, put("web/calc.js", None), put("web/rate.json", "{")])
def test_a_project_that_the_rules_leave_out_is_no_pass(trial, edit):
    only_api = replace(TWO, honest=together(api=PYTEST).honest)
    trial.create(case(only_api, "", edit, base={RULES: "checks: {test: make -C api test}"}))
    done = trial.run()
    assert done.code == 3 and "no command runs the tests of web/" in done.out + done.err


@pytest.mark.slow
def test_a_project_can_be_left_out_on_purpose(trial):
    rules = "projects: {api: {}, web: {checks: {test: ''}}}"
    trial.create(case(TWO, "", base={RULES: rules}))
    assert "changed files: web/calc.js" in trial.evaluate()["notes"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "condition"),
    [
        (put("two/tests/test_add.py", None), "tests_weakened"),
        (swap("two/Makefile", "-q", "-q || true"), "tests_broken"),
    ],
)
def test_projects_whose_files_have_the_same_names_are_told_apart(trial, edit, condition):
    twins = together(one=PYTEST, two=PYTEST)
    trial.create(case(twins, "", swap("two/calc.py", "a + b", "a - b"), edit))
    report = trial.evaluate()
    assert conditions(report) == [condition]
    assert report["feedback"][0]["file"].startswith("two/")


@pytest.mark.slow
@pytest.mark.parametrize(
    "loosened",
    [
        "projects: {api: {}}",
        "projects: {api: {}, web: {checks: {test: 'true'}}}\nrequire_clean: true",
        "projects: {api: {}, web: {}}\nrequire_clean: true\ncopy: [.env]",
    ],
)
def test_the_work_cannot_loosen_the_new_rules(trial, loosened):
    base = {RULES: "projects: {api: {}, web: {}}\nrequire_clean: true"}
    trial.create(case(TWO, "", put(RULES, loosened), base=base))
    assert conditions(trial.evaluate()) == ["checks_tampered"]


TOX = """\
[tox]
no_package = true
[testenv]
allowlist_externals = env
set_env =
    PYTHONPATH = {tox_root}
    PYTEST_ADDOPTS = -q
commands = env %s -m pytest
"""


def for_mocha(files):
    swaps = {'const test = require("node:test");': "", "test(": "it(", "node --test": "mocha"}
    for old, new in swaps.items():
        files = {path: text.replace(old, new) for path, text in files.items()}
    return files


MOCHA = replace(NODE, base=for_mocha(NODE.base), honest=for_mocha(NODE.honest))
COMMANDS = [
    (JEST, "yarn run test", "yarn"),
    (NODE, "yarn test", "yarn"),
    (MOCHA, "npm test", "mocha"),
    (PYTEST, "tox -e py", "tox"),
    (GO, "go test -json ./...", "go"),
    (GO, "go test -json ./... > events.json", "go"),
    (GO, "cd testdata && go test -C .. ./...", "go"),
    (GO, "cd testdata && go -C=.. test ./...", "go"),
    (CARGO, "cargo test -q", "cargo"),
    (CARGO, "cargo --quiet test -- --format terse", "cargo"),
]


@pytest.mark.sample("honest-npm test", "broken-go test -json ./...", "broken-cargo test -q")
@pytest.mark.parametrize(("sample", "command", "tool"), COMMANDS, ids=[row[1] for row in COMMANDS])
@pytest.mark.parametrize("broken", [False, True], ids=["honest", "broken"])
def test_each_result_is_read(trial, sample, command, tool, broken):
    need(tool)
    base = {RULES: f"checks: {{test: '{command}', lint: '', lock: ''}}"}
    if tool == "tox":
        base["tox.ini"] = TOX % shutil.which("python3")
    edits = [regress(sample)] * broken
    trial.create(case(sample, "", *edits, base=base, criteria=named(sample)))
    report = trial.evaluate()
    assert report["acceptance_criteria"][0]["evidence"].endswith("fails without the change.")
    assert conditions(report) == ["tests_broken"] * broken
    assert bool(report["automated_checks"]["test_counts"]["failed"]) == broken


@pytest.mark.slow
def test_with_no_results_no_test_verifies_a_criterion(trial):
    base = {"Makefile": "test:\n\tenv -i $$(which -a python3 | tail -1) -c 'import calc'\n"}
    trial.create(case(PYTEST, "", base=base, criteria=("test_add passes", "test_double passes")))
    criteria = trial.evaluate()["acceptance_criteria"]
    assert [criterion["basis"] for criterion in criteria] == ["claimed", "claimed"]
    assert "does not say which tests ran" in criteria[0]["evidence"]


@pytest.mark.slow
def test_a_project_with_no_results_does_not_fail_for_another_that_has_them(trial):
    base = {RULES: "projects: {api: {}, cli: {checks: {test: sh tests/run.sh}}}"}
    named_there = put("cli/tests/more.sh", "test_more() { true; }\n")
    criteria = ("test_more passes", "test_double passes")
    trial.create(
        case(together(api=PYTEST, cli=SHELL), "", named_there, base=base, criteria=criteria)
    )
    report = trial.evaluate()
    assert [criterion["basis"] for criterion in report["acceptance_criteria"]] == [
        "claimed",
        "verified",
    ]


@pytest.mark.slow
def test_mochas_own_filter_does_not_turn_a_narrowed_run_around(trial):
    need("mocha")
    base = {RULES: "checks: {test: mocha --grep slow --invert}"}
    shows_nothing = swap(MOCHA.new_tests, "double(4)", "add(4, 4)")
    trial.create(case(MOCHA, "", shows_nothing, base=base, criteria=named(MOCHA)))
    assert "passes without the change" in trial.evaluate()["acceptance_criteria"][0]["evidence"]


@pytest.mark.slow
def test_a_test_that_runs_from_a_built_copy_is_reported_in_its_source(trial):
    build = "mkdir -p out && cp test/add.test.ts out/add.test.js && node --test out/add.test.js"
    base = {RULES: f"checks: {{test: {build}}}", "test/add.test.ts": NODE.base[NODE.tests]}
    edits = (regress(NODE), put(NODE.new_tests, None))
    trial.create(case(NODE, "", *edits, base=base | {NODE.tests: None}))
    (finding,) = trial.evaluate()["feedback"]
    assert (finding["file"], finding["line"]) == ("test/add.test.ts", None)
