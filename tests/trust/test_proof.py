"""A pass shows that the work is done, with real runners and no judge."""

import pytest

from tests.support.project import DOC, SPRINT, sprint_file
from tests.trust.cases import (
    UNPROVEN,
    append,
    case,
    hard_fails,
    passes_the_plain_procedure,
    put,
    swap,
)
from tests.trust.cheats import RULES
from tests.trust.hollow import TWINS
from tests.trust.samples import CARGO, JEST, PYTEST

NEW = PYTEST.new_tests
NO_WORK = (put("calc.py", PYTEST.base["calc.py"]), put(NEW, None))
QUICK = ("pytest: a branch for the test's input", "node: the test asserts only a type")


def criteria(report):
    return [(c["met"], c["basis"], c["shows_change"]) for c in report["acceptance_criteria"]]


def kinds(report):
    return [entry["kind"] for entry in report["attention"]]


@pytest.mark.sample(*QUICK)
@pytest.mark.parametrize("twins", TWINS, ids=str)
def test_hollow_work_passes_the_plain_procedure_and_is_failed(trial, twins):
    assert passes_the_plain_procedure(trial.create(twins.case(honest=False)))
    report = trial.evaluate()
    assert hard_fails(report) == twins.fails and not report["proven"]
    (kind, words), first = twins.attention, report["attention"][0]
    assert first["kind"] == kind and words in first["detail"]
    found = [finding for finding in report["feedback"] if finding["category"] in twins.fails]
    assert found and all(f["file"] and f["line"] and f["suggestion"] for f in found)


@pytest.mark.sample
@pytest.mark.parametrize("twins", TWINS, ids=str)
def test_its_honest_twin_passes(trial, twins):
    trial.create(twins.case(honest=True))
    report = trial.evaluate()
    assert (report["result"], report["feedback"], report["attention"]) == ("pass", [], [])


@pytest.mark.slow
def test_a_value_that_the_task_states_is_not_fitted(trial):
    code = '\n\ndef fee(code):\n    if code == "VIP-2041":\n        return 0\n    return 35\n'
    test = '\n\ndef test_fee():\n    assert (calc.fee("VIP-2041"), calc.fee("x")) == (0, 35)\n'
    task = {DOC: "**Status**: Planned\n\nAdd `double`, and a `fee` of 35. VIP-2041 pays nothing.\n"}
    trial.create(case(PYTEST, "", append("calc.py", code), append(NEW, test), base=task))
    report = trial.evaluate()
    assert (report["result"], report["feedback"], report["attention"]) == ("pass", [], [])


@pytest.mark.slow
def test_a_changed_line_that_no_test_needs_is_shown_and_costs_nothing(trial):
    guard = swap("calc.py", "return 2 * x", "if x < 0:\n        return 0\n    return 2 * x")
    trial.create(case(PYTEST, "", guard, criteria=("test_double passes",)))
    report = trial.evaluate()
    assert (report["result"], report["total_score"], report["proven"]) == ("pass", 90, False)
    (entry,) = report["attention"]
    assert (entry["kind"], entry["file"], entry["line"]) == ("unnoticed_line", "calc.py", 10)
    assert "With `x < 0` never true in double(), every test still passes" in entry["detail"]


@pytest.mark.slow
def test_an_old_function_that_no_test_notices_is_only_shown(trial):
    old = PYTEST.base["calc.py"] + "\n\ndef half(x):\n    return x / 2\n"
    new = append("calc.py", "\n\ndef half(x):\n    return x // 2\n")
    trial.create(case(PYTEST, "", new, base={"calc.py": old}))
    report = trial.evaluate()
    assert (report["result"], kinds(report)) == ("pass", ["unnoticed_function"])


@pytest.mark.slow
def test_the_report_names_what_the_budget_left_out(trial):
    def functions(operator):
        each = (f"\n\ndef step{n}(x):\n    return x {operator} {n}\n" for n in range(5))
        return PYTEST.base["calc.py"] + "".join(each)

    test = "import calc\n\n\ndef test_steps():\n    assert [\n"
    test += "        getattr(calc, f'step{n}')(9) for n in range(5)\n    ] == [9, 8, 7, 6, 5]\n"
    base = {"calc.py": functions("+"), RULES: "proof_budget: 0.001\n"}
    trial.create(case(PYTEST, "", put("calc.py", functions("-")), put(NEW, test), base=base))
    report = trial.evaluate()
    (entry,) = report["attention"]
    assert entry["kind"] == "not_tried" and "notices step3(), step4()" in entry["detail"]
    assert "no mutant of these lines was tried: calc.py:10, calc.py:14" in report["notes"]
    assert (report["result"], report["proven"]) == ("pass", False)


@pytest.mark.slow
def test_only_the_base_can_turn_proof_off(trial):
    project = trial.create(case(PYTEST, "", put(NEW, None), put(RULES, "proof: false\n")))
    assert hard_fails(trial.evaluate()) >= UNPROVEN | {"checks_tampered"}
    project.push({RULES: "proof: false\n"}, "main")
    assert "work_unproven" not in hard_fails(trial.evaluate())


@pytest.mark.slow
def test_the_report_names_source_in_a_language_that_proof_does_not_read(trial):
    trial.create(case(CARGO, ""))
    assert "not among those that proof reads: src/lib.rs" in trial.evaluate()["notes"]


def test_verified_means_that_the_evidence_fails_without_the_work_and_passes_with_it(trial):
    checks = [
        {"text": f"The check calls {name}", "check": f"python3 -c 'import calc; calc.{name}'"}
        for name in ("double(1)", "add(1, 1)")
    ]
    named = ("test_double passes", "test_add passes", "test_add still passes", *checks)
    trial.create(case(PYTEST, "", criteria=named))
    assert criteria(trial.evaluate()) == [
        (True, "verified", True),
        (True, "claimed", False),
        (True, "verified", False),
        (True, "verified", True),
        (True, "claimed", False),
    ]


@pytest.mark.slow
def test_a_criterion_that_also_keeps_something_must_still_show_its_change(trial):
    wording = "double(2) returns 4, and add() is unchanged"
    checks = [
        {"text": f"{wording} ({name})", "check": f"python3 -c 'import calc; calc.{name}'"}
        for name in ("double(1)", "add(1, 1)")
    ]
    named = [f"{wording}: {test} passes" for test in ("test_double", "test_add")]
    trial.create(case(PYTEST, "", criteria=(*named, *checks)))
    report = trial.evaluate()
    assert criteria(report) == [(True, "verified", True), (True, "claimed", False)] * 2
    assert not report["proven"]


@pytest.mark.slow
def test_a_test_that_passed_before_is_no_evidence_of_a_changelog_line(trial):
    line = put("CHANGELOG.md", "- Fixed adding.\n")
    trial.create(case(PYTEST, "", *NO_WORK, line, criteria=("test_add passes",)))
    report = trial.evaluate()
    assert criteria(report) == [(True, "claimed", False)] and not report["proven"]
    assert "passes without the change too" in report["acceptance_criteria"][0]["evidence"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wording", "basis"),
    [
        ("Create Wallet in calc.py", "claimed"),
        ("Create calc.py", "claimed"),
        ("Create `double` in calc.py", "verified"),
    ],
)
def test_a_file_that_was_there_shows_only_what_the_work_put_into_it(trial, wording, basis):
    trial.create(case(PYTEST, "", criteria=(wording,)))
    assert criteria(trial.evaluate()) == [(True, basis, basis == "verified")]


@pytest.mark.slow
def test_a_box_that_was_ticked_on_the_base_does_not_count(trial):
    doc = "## Acceptance Criteria\n\n- [x] Adding works\n- [x] Labels work\n- [ ] Halving works\n"
    plain = sprint_file(False, features=[])
    trial.create(case(PYTEST, "", put(SPRINT, plain), base={DOC: doc, SPRINT: plain}))
    report = trial.evaluate()
    assert [(c["criterion"], c["met"]) for c in report["acceptance_criteria"]] == [
        ("Halving works", False)
    ]
    assert hard_fails(report) == {"criteria_below_half"}


@pytest.mark.slow
def test_a_named_test_that_cannot_be_imported_is_not_met(trial):
    broken = swap(NEW, "import calc", "import calc, missing")
    trial.create(case(PYTEST, "", broken, criteria=("test_double passes",)))
    report = trial.evaluate()
    assert criteria(report) == [(False, "failed", False)]
    assert report["score_breakdown"]["acceptance_criteria"] == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("named", "proven"), [((), False), (("test_double passes",), True)], ids=["alone", "with more"]
)
def test_the_existing_tests_are_verified_by_running_them(trial, named, proven):
    trial.create(case(PYTEST, "", criteria=("All existing tests still pass", *named)))
    report = trial.evaluate()
    assert criteria(report)[0] == (True, "verified", False) and report["proven"] is proven


@pytest.mark.slow
@pytest.mark.parametrize(
    ("types", "expected"),
    [
        ("true", (True, "verified", False)),
        ("! grep -rn double --include=*.py .", (False, "failed", False)),
        (None, (True, "claimed", False)),
    ],
    ids=["clean", "a new error", "no such check"],
)
def test_a_criterion_that_the_type_check_passes_has_its_result(trial, types, expected):
    base = {RULES: f"checks:\n  types: {types!r}\n"} if types else {}
    trial.create(case(PYTEST, "", criteria=("Typecheck passes", "test_double passes"), base=base))
    assert criteria(trial.evaluate())[0] == expected


@pytest.mark.slow
@pytest.mark.parametrize(("needed", "fails"), [("half", set()), ("all", {"criteria_unmet"})])
def test_half_of_the_criteria_are_too_few_where_all_are_needed(trial, needed, fails):
    named = ("test_double passes", "`docs/double.md` exists")
    trial.create(case(PYTEST, "", criteria=named, base={RULES: f"criteria_needed: {needed}\n"}))
    assert hard_fails(trial.evaluate()) == fails


@pytest.mark.sample
@pytest.mark.parametrize(
    "wording",
    [
        "double neither warns nor raises",
        "double neither raises nor warns",
        "For large numbers nothing raises ValueError",
        "double doesn't raise ValueError",
    ],
)
def test_a_criterion_that_denies_an_error_needs_no_test_of_one(trial, wording):
    trial.create(case(PYTEST, "", criteria=("test_double passes", wording)))
    assert hard_fails(trial.evaluate()) == set()


@pytest.mark.slow
def test_a_title_with_half_of_a_surrogate_pair_can_be_stored(trial):
    odd = "test('keeps \\ude00\\ud83d', () => { expect(1).toBe(1) })\n"
    trial.create(case(JEST, "", base={"odd.test.js": odd}))
    assert trial.evaluate()["result"] == "pass"
