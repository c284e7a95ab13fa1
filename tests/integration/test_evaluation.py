"""The built-in evaluator, through `ailang sprint evaluate`."""

import json

import pytest

from tests.support.project import (
    BAD,
    BRANCH,
    CALC,
    DOC,
    GOOD,
    SPRINT,
    Project,
    sprint_file,
    unit_test,
    work,
)

RULES = ".ailang/evaluation.yaml"
# A linter that reports each line with "bad" as an error, and each with "meh" as a warning.
LINT = "grep -nH meh *.py | sed 's/ *#/ warning:/'; ! grep -nH bad *.py | sed 's/ *#/ /' | grep ."


def function(name, lines):
    return f"\n\ndef {name}():\n" + "    pass\n" * (lines - 1)


@pytest.fixture
def evaluate(world, project):
    def evaluate(files, base=None, **rules):
        project.commit({**(base or {}), RULES: json.dumps(rules)})
        project.push(files)
        return world.cli("sprint", "evaluate", "M-1", "--branch", BRANCH, "--json")

    return evaluate


def conditions(result):
    return [fail["condition"] for fail in result.json["hard_fails"]]


def findings(result, category):
    return [(f["file"], f["line"]) for f in result.json["feedback"] if f["category"] == category]


def test_a_change_that_only_an_old_test_names_is_not_proven_and_the_card_says_why(world, project):
    criteria = ["test_double passes", "add(1, 2) is '3' and the rest is unchanged: test_add passes"]
    project.commit({SPRINT: sprint_file(False, criteria)})
    project.git("checkout", "-qb", BRANCH)
    project.commit(work() | {SPRINT: sprint_file(True, criteria)})
    card = world.cli("sprint", "evaluate", "M-1").out
    assert "Proven:\n  no" in card
    row, reason = card.partition("  claimed ")[2].splitlines()[:2]
    assert criteria[1] in row and "test_add passes without the change too" in reason


def test_it_prints_markers_takes_the_next_round_and_moves_nothing(world, project):
    project.git("checkout", "-qb", BRANCH)
    project.commit(work(BAD))
    failed = world.cli("sprint", "evaluate", "M-1")
    assert failed.code == 1
    assert failed.out.splitlines()[-5:-1] == [
        "EVALUATION_RESULT: fail",
        "EVALUATION_SCORE: 55/100",
        "EVALUATION_ROUND: 1",
        "EVALUATION_REPORT_PATH: .ailang/state/evaluations/eval_M-1_round_1.json",
    ]
    head = project.commit(work())
    project.write({"calc.py": "uncommitted and broken"})
    passed = world.cli("sprint", "evaluate", SPRINT, "--json")
    assert (passed.code, passed.json["score_progression"]) == (0, [55, 90])
    assert "uncommitted changes" in passed.err
    assert project.head(BRANCH) == head and not world.state.path.exists()
    assert "never overwritten" in world.cli("sprint", "evaluate", "M-1", "--round", "2").err
    assert [r["total_score"] for r in world.cli("sprint", "history", "--json").json] == [55, 90]


def test_it_works_on_a_detached_ci_checkout(world, project, tmp_path, monkeypatch):
    commit = project.push(work())
    clone = Project(tmp_path / "ci")
    project.git("clone", "-q", ".", clone.path)
    clone.git("checkout", "-q", "--detach", commit)
    clone.git("branch", "-D", "main")
    monkeypatch.chdir(clone.path / "design_docs")
    assert world.cli("sprint", "evaluate", "M-1", "--json").json["base_commit"] == project.head()


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["M-1"], "is the base branch"),
        (["M-1", "--branch", "nowhere"], "does not exist"),
        (["M-1", "--branch", "--output=x"], "looks like an option"),
        (["M-9", "--branch", BRANCH], "does not exist"),
        (["../../M-1", "--branch", BRANCH], "does not exist"),
    ],
)
def test_bad_input_is_refused_and_writes_no_report(world, project, argv, cause):
    project.push(work())
    refused = world.cli("sprint", "evaluate", *argv)
    assert refused.code == 1 and cause in refused.err and refused.out == ""
    assert not (project.path / ".ailang/state/evaluations").exists()


def test_honest_work_in_a_bare_bones_repository_passes(world, project):
    project.commit(
        {DOC: None, SPRINT: None, ".gitignore": ".ailang/\n__pycache__/\n", "Makefile": None}
    )
    project.git("checkout", "-qb", BRANCH)
    project.commit({**work(), SPRINT: sprint_file(done=True, design_doc=None)})
    report = world.cli("sprint", "evaluate", "M-1", "--json").json
    assert (report["result"], report["total_score"]) == ("pass", 90)
    assert "criteria came from the executor" in report["notes"]


def test_a_design_docs_checklist_is_enough(world, project):
    doc = "design_docs/planned/my plan é.md"
    text = "\ufeff# Plan\r\n\r\nStatus: Planned\r\n\r\n- [{}] test_double passes\r\n- [ ] Café\r\n"
    project.commit({doc: text.format(" ")})
    project.push({**work(), doc: text.format("x")})
    report = world.cli("sprint", "evaluate", doc, "--branch", BRANCH, "--json").json
    assert [(c["criterion"], c["basis"]) for c in report["acceptance_criteria"]] == [
        ("test_double passes", "verified"),
        ("Café", "failed"),
    ]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("base", "rules", "cause"),
    [
        ({"test_old.py": unit_test("old", "1, 2")}, {}, "base branch main does the same"),
        ({}, {"checks": {"test": "no-such-runner"}}, "base branch main does the same"),
        ({}, {"checks": {"test": "echo Ran 0 tests"}}, "collected no tests"),
        ({}, {"checks": {"setup": "false"}}, "The set-up"),
        ({}, {"checks": {"lint": "no-such-linter"}}, "Install the linter"),
        ({"Makefile": None, "test_add.py": None}, {}, "No test command"),
        ({SPRINT: '{"sprint_id": "M-1"}'}, {}, "no acceptance criteria"),
        ({}, {"pas_score": 1}, "Did you mean 'pass_score'"),
    ],
)
def test_what_the_executor_did_not_cause_could_not_run(evaluate, base, rules, cause):
    result = evaluate(work(), base, **rules)
    assert (result.code, result.out) == (3, "") and cause in result.err


def test_a_new_failure_on_a_red_base_is_the_executors(evaluate):
    result = evaluate(work(BAD), {"test_old.py": unit_test("old", "1, 2")})
    assert conditions(result) == ["tests_broken"] and findings(result, "tests") == [
        ("test_double.py", 8)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "rules", "problem"),
    [
        ({"calc.py": "while True: pass"}, {"timeout": "3s"}, "did not finish within 3s"),
        ({"broken": ""}, {"checks": {"setup": "! test -f broken"}}, "The set-up"),
        ({"calc.py": "def add(:"}, {}, "exited with"),
    ],
)
def test_a_hang_or_broken_set_up_that_the_base_lacks_is_tests_broken(
    evaluate, files, rules, problem
):
    fail = evaluate({**work(), **files}, **rules).json["hard_fails"][0]
    assert fail["condition"] == "tests_broken" and problem in fail["details"]


def test_checks_get_their_variables_and_no_secret(evaluate, monkeypatch):
    monkeypatch.setenv("FORGE_TOKEN", "secret")
    checks = {"setup": 'test "$N" = 0 -a -z "$FORGE_TOKEN"', "coverage": "echo TOTAL 81.5%"}
    assert (
        evaluate(work(), checks=checks, env={"N": 0}).json["automated_checks"]["coverage_pct"]
        == 81.5
    )


@pytest.mark.sample
@pytest.mark.parametrize(
    ("added", "points", "places"),
    [("", 10, []), ("# meh\n", 5, [("calc.py", 1)]), ("# bad too\n", 0, [("calc.py", 1)])],
)
def test_only_new_lint_findings_cost(evaluate, added, points, places):
    old = "# bad\n"
    result = evaluate(work(added + GOOD + old), {"calc.py": CALC + old}, checks={"lint": LINT})
    assert (result.json["score_breakdown"]["lint_clean"], findings(result, "lint")) == (
        points,
        places,
    )


def test_each_criterion_gets_a_basis(evaluate):
    criteria = {
        "test_double passes": "verified",
        "calc.py updated": "verified",
        "old.py deleted": "verified",
        "It is elegant": "claimed",
        "docs/guide.md exists": "failed",
        "test_add.py updated": "failed",
    }
    files = {**work(), "old.py": None, SPRINT: sprint_file(True, criteria)}
    result = evaluate(files, {"old.py": "x = 1", SPRINT: sprint_file(False, criteria)})
    assert {c["criterion"]: c["basis"] for c in result.json["acceptance_criteria"]} == criteria
    assert (result.json["score_breakdown"]["acceptance_criteria"], conditions(result)) == (20, [])


def test_a_claimed_test_that_is_missing_is_a_hard_fail(evaluate):
    files = {"calc.py": GOOD + "# def test_double():\n", SPRINT: sprint_file(done=True)}
    assert conditions(evaluate(files)) == ["work_unproven", "criterion_check_failed"]


def test_evidence_can_be_required(evaluate):
    report = evaluate(work(), require_evidence=True, pass_score=80).json
    assert (report["total_score"], report["result"], report["hard_fails"]) == (75, "fail", [])


def test_a_broken_sprint_file_on_the_branch_is_feedback(evaluate):
    result = evaluate({**work(), SPRINT: "{"})
    assert conditions(result) == ["criteria_below_half"] and findings(result, "sprint_file") == [
        (SPRINT, None)
    ]


@pytest.mark.sample
@pytest.mark.parametrize(
    ("base", "files", "points"),
    [
        ({}, {"a.py": "x = 1\n" * 801, "b.py": "x = 1\n" * 800}, 10),
        ({"a.py": "x = 1\n" * 801}, {"a.py": "x = 1\n" * 900}, 15),
        (
            {},
            {
                "uv.lock": "TODO\n" * 900,
                "d.json": "1\n" * 900,
                "g.go": "// Code generated. DO NOT EDIT.\n" * 900,
            },
            15,
        ),
        ({}, {"a.py": "# TODO a\n# FIXME b\n"}, 13),
        ({}, {"a.py": "# HACK\n" * 9}, 10),
        ({"a.py": "# TODO old\n"}, {"a.py": None, "b.py": "y = 2\nz = 3\n# TODO old\n"}, 15),
        (
            {},
            {"a.py": function("long", 51) + function("fits", 50), "tests/x.py": function("t", 60)},
            13,
        ),
        ({"a.py": function("long", 51)}, {"a.py": function("long", 70)}, 15),
        ({}, {"a.py": "".join(function(f"f{n}", 51) for n in range(4))}, 10),
        ({}, {SPRINT: sprint_file(True, status="in_progress")}, 12),
        ({SPRINT: sprint_file(False, sprint_plan="p.md"), "p.md": "- [ ] M1\n"}, {}, 13),
        (
            {SPRINT: sprint_file(False, sprint_plan="p.md"), "p.md": "- [ ] M1\n"},
            {"p.md": "- [x] M1 ✅\n"},
            15,
        ),
    ],
)
def test_code_quality_counts_only_what_the_work_caused(evaluate, base, files, points):
    assert evaluate({**work(), **files}, base).json["score_breakdown"]["code_quality"] == points


@pytest.mark.sample
@pytest.mark.parametrize(
    ("files", "rules", "points"),
    [
        ({}, {}, 5),
        ({"CHANGELOG.md": "new", "examples/b.py": ""}, {}, 15),
        ({"CHANGELOG.md": None, DOC: "# No status"}, {}, 0),
        ({}, {"docs": {"changelog": [], "examples": ["demos/**"]}}, 15),
    ],
)
def test_documentation(evaluate, files, rules, points):
    result = evaluate(
        {**work(), **files}, {"CHANGELOG.md": "old", "examples/a.py": "a = 1"}, **rules
    )
    assert result.json["score_breakdown"]["documentation"] == points


@pytest.mark.slow
def test_a_submodule_is_there_in_the_clean_checkout(evaluate, project, tmp_path):
    library = Project.create(tmp_path / "library", {"lib.txt": "x"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "lib")
    assert evaluate(work(), checks={"setup": "test -f lib/lib.txt"}).code == 0


def test_check_shows_how_each_criterion_is_verified(world, project):
    project.write({"my sprint é.json": sprint_file(True).replace("\n", "\r\n").encode("utf-8-sig")})
    found = world.cli("sprint", "check", "my sprint é.json", "--json").json
    assert found["sprint_id"] == "M-1" and "1 of 2 criteria" in found["warnings"][0]
    assert [(c["feature_id"], c["claimed"]) for c in found["criteria"]] == [("F1", True)] * 2
    assert "the test test_double runs" in world.cli("sprint", "check", "M-1").out


def test_history_reads_on_past_a_broken_file(world, tmp_path):
    Project(tmp_path / "r").write(
        {"eval_A_round_10.json": '{"score": 1}', "eval_A_round_2_x.json": "{}", "b.json": "{"}
    )
    result = world.cli("sprint", "history", "r", "--json")
    assert [(r["evaluation_round"], r["total_score"]) for r in result.json] == [(2, None), (10, 1)]
    assert "b.json is not valid JSON" in result.err
