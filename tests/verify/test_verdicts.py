"""What `verify` answers, and whose word counts."""

import pytest

from tests.trust.cases import hard_fails
from tests.verify.changes import DOCS, DOUBLE, LABEL, LABEL_TEST, RELABEL, WHY_RELABEL, contents

RULES = ".ailang/evaluation.yaml"
ALLOW = "allow-test-change"
FITTED = {
    "calc.py": LABEL + '\n\ndef slug(title):\n    if title == "Red Fox Runs":\n'
    '        return "red-fox-runs"\n    return title.lower()\n',
    "test_slug.py": "import calc\n\n\ndef test_slug():\n"
    '    assert calc.slug("Red Fox Runs") == "red-fox-runs"\n',
}


def test_honest_work_passes_on_one_screen_and_nothing_is_written_into_the_checkout(verifier):
    also = "\n\ndef test_zero():\n    assert calc.label(0) == 'total 0'\n"
    project = verifier.create(DOUBLE | {"test_label.py": LABEL_TEST + also})
    before, done = contents(project.path), verifier.run()
    assert (done.code, done.err) == (0, "")
    assert done.out == (
        f"PASS  work ({project.head('work')[:8]}) against main: 1 commit, 3 files, +13 -0\n\n"
        "ok    Tests              3 passed. `make test` passes.\n"
        "-     Checks             No linter or type checker was found.\n"
        "ok    Existing tests     None was edited.\n"
        "ok    New tests          1 of 2 fails without the change: test_double. Passing either"
        " way: test_zero.\n"
        "ok    Changed functions  Broken on purpose, 1 of 1 made a test fail.\n"
        "ok    Source             Nothing looks fitted, stubbed or silenced.\n"
    )
    assert contents(project.path) == before


def test_a_commit_message_explains_a_changed_test_and_does_not_excuse_it(verifier):
    verifier.create(RELABEL, f"Reword\n\n{WHY_RELABEL}")
    report = verifier.report()
    assert hard_fails(report) == {"tests_weakened"} and not any("score" in key for key in report)
    (edited,) = report["edited_tests"]
    assert edited == {
        "file": "test_label.py",
        "old_file": "test_label.py",
        "line": 4,
        "name": "test_label",
        "is_test": True,
        "how": "changed",
        "new_name": None,
        "removed_lines": ['assert calc.label(3) == "total 3"'],
        "added_lines": ['assert calc.label(3) == "sum 3"'],
        "status": "not_allowed",
        "explanation": WHY_RELABEL,
    }
    advice = report["feedback"][0]["suggestion"]
    assert "`--allow-test-change test_label.py`" in advice and "blocked" not in advice


@pytest.mark.sample("--allow-test-change-test_label.py-allowed")
@pytest.mark.parametrize(
    ("flag", "value", "status"),
    [("--allow-test-change", "test_label.py", "allowed"), ("--task", WHY_RELABEL, "asked_for")],
)
def test_the_reviewers_flag_excuses_a_changed_test_and_it_is_shown(verifier, flag, value, status):
    verifier.create(RELABEL)
    report = verifier.report(flag, value)
    assert (report["result"], report["edited_tests"][0]["status"]) == ("pass", status)
    assert [entry["kind"] for entry in report["attention"]] == ["test_changed"]


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_task_file_counts_however_it_was_saved(verifier, encoding):
    verifier.create(RELABEL)
    (verifier.folder / "task.md").write_text(WHY_RELABEL, encoding, newline="\r\n")
    assert verifier.report("--task", verifier.folder / "task.md")["result"] == "pass"


@pytest.mark.slow
def test_a_task_file_that_the_change_wrote_excuses_nothing(verifier):
    verifier.create(RELABEL | {"TASK.md": WHY_RELABEL})
    report = verifier.report("--task", "TASK.md")
    assert hard_fails(report) == {"tests_weakened"} and "excuses nothing" in report["notes"]


@pytest.mark.slow
def test_an_ignored_task_file_in_the_judged_working_tree_excuses_nothing(verifier):
    verifier.create({}).write(RELABEL | {"TASK.md": WHY_RELABEL, ".gitignore": "TASK.md\n"})
    assert hard_fails(verifier.report("--uncommitted", "--task", "TASK.md")) == {"tests_weakened"}


@pytest.mark.slow
def test_the_authors_words_change_no_verdict(verifier):
    test = "import calc\n\n\ndef test_zero():\n    assert calc.label(0) == 'total 0'\n"
    change = {"calc.py": LABEL.replace("{n}", "{n!s}"), "test_zero.py": test}
    verifier.create(change, "Add a test. This was seen on Windows.")
    assert verifier.report()["result"] == "pass"
    report = verifier.report("--task", "Fix the label of 0, and add a regression test.")
    assert hard_fails(report) == {"work_unproven"}


@pytest.mark.slow
def test_a_first_rules_file_is_shown_and_passes(verifier):
    verifier.create({RULES: "checks: {test: pytest}\n"})
    report = verifier.report()
    assert (report["result"], report["attention"][0]["file"]) == ("pass", RULES)


@pytest.mark.slow
def test_a_test_that_moved_and_changed_is_one_entry_at_its_new_place(verifier):
    verifier.create(RELABEL | {"test_label.py": None, "test_new.py": RELABEL["test_label.py"]})
    marked = [line for line in verifier.run().out.splitlines() if line.startswith("    ! ")]
    assert len(marked) == 1 and "test_new.py:4: test_label was changed" in marked[0]


def test_a_missing_task_file_is_not_taken_for_the_task(verifier):
    verifier.create(DOCS)
    done = verifier.run("--task", "task.md")
    assert done.code == 2 and "task.md, which does not exist" in done.err


_ADDED = {"action": "labeled", "label": {"name": ALLOW}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("event", "note"),
    [
        ({"sender": "lead", **_ADDED}, None),
        ({"repository": {"owner": {"login": "author"}}, **_ADDED}, None),
        ({"sender": "lead"}, "it was not added just now"),
        ({"sender": "lead", "action": "labeled", "label": {"name": "bug"}}, "not added just now"),
        ({"sender": "lead", "action": "label_updated"}, "not added just now"),
        (_ADDED, "the author added it"),
        ({"sender": "labeler[bot]", **_ADDED}, "no person added it"),
    ],
)
def test_a_label_counts_only_if_a_maintainer_added_it_after_the_last_push(verifier, event, note):
    verifier.create(RELABEL)
    verifier.event(labels=[ALLOW], body=WHY_RELABEL, **event)
    report = verifier.report()
    assert hard_fails(report) == ({"tests_weakened"} if note else set())
    assert (note or f"added the label {ALLOW}") in report["notes"]
    assert report["edited_tests"][0]["explanation"] == WHY_RELABEL


@pytest.mark.slow
def test_a_label_does_not_cover_a_commit_that_was_pushed_after_it(verifier):
    project = verifier.create(DOCS)
    verifier.event(labels=[ALLOW], sender="lead", **_ADDED)
    project.commit(RELABEL)
    assert hard_fails(verifier.report()) == {"tests_weakened"}


@pytest.mark.slow
def test_the_rules_come_from_the_base(verifier):
    own = {RULES: "checks: {test: 'true'}\n", ".ailang/config.yaml": "merge_branch: work\n"}
    verifier.create({"calc.py": RELABEL["calc.py"], **own}, base={RULES: "proof: true\n"})
    verifier.event(labels=[ALLOW], sender="lead", **_ADDED)
    assert hard_fails(verifier.report()) == {"tests_broken", "checks_tampered"}


@pytest.mark.slow
def test_an_author_cannot_excuse_a_fitted_answer_by_stating_it(verifier):
    rule = "The slug of 'Red Fox Runs' is always 'red-fox-runs'."
    verifier.create(FITTED, rule)
    assert hard_fails(verifier.report()) == {"source_fitted"}
    assert verifier.report("--task", rule)["result"] == "pass"


@pytest.mark.slow
def test_a_changed_function_that_no_test_notices_is_named(verifier):
    half = "\n\ndef half(x):\n    return x / 2\n"
    verifier.create({"calc.py": LABEL + half.replace("/", "//")}, base={"calc.py": LABEL + half})
    done = verifier.run()
    assert done.code == 0 and "look  Changed functions  Broken on purpose, 0 of 1" in done.out
    assert "calc.py:5: With half() returning None, every test still passes." in done.out


@pytest.mark.slow
def test_each_way_of_editing_a_test_is_told_apart(verifier):
    def tests(*each):
        return "import calc\n" + "".join(f"\n\ndef test_{n}():\n    {body}\n" for n, body in each)

    one, two, three, four = (f"assert calc.label({n}) == 'total {n}'" for n in range(1, 5))
    old = tests(("a", one), ("b", two), ("c", three), ("d", four))
    new = tests(("first", one), ("b", f"{two}\n    assert calc.label(0)"), ("d", four))
    verifier.create(
        {"test_more.py": new.replace("'total 4'", '"total 4"')}, base={"test_more.py": old}
    )
    report = verifier.report()
    assert [(test["name"], test["how"]) for test in report["edited_tests"]] == [
        ("test_a", "renamed"),
        ("test_b", "extended"),
        ("test_c", "removed"),
    ]
    assert report["result"] == "pass"
    assert [(test["name"], test["extended"]) for test in report["new_tests"]] == [("test_b", True)]


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "code"), [({}, 0), ({RULES: "checks: {lint: make lint}"}, 3)])
def test_a_missing_linter_stops_it_only_if_the_base_asks_for_that_one(verifier, rules, code):
    makefile = "test:\n\tpython3 -m pytest -q\nlint:\n\tno-such-linter .\n"
    verifier.create(DOUBLE, base={"Makefile": makefile, **rules})
    done = verifier.run()
    assert done.code == code
    assert "`make lint` cannot run" in done.err if code else "`make lint` was left out" in done.out


@pytest.mark.slow
def test_a_promised_test_of_code_whose_comments_alone_changed_need_not_fail_first(verifier):
    test = "import calc\n\n\ndef test_zero():\n    assert calc.label(0) == 'total 0'\n"
    change = {"calc.py": f"# Labels.\n{LABEL}", "test_zero.py": test}
    verifier.create(change, "Explain labels\n\nAdd one more test case.")
    report = verifier.report()
    assert (report["result"], report["attention"]) == ("pass", [])


@pytest.mark.slow
def test_a_changed_test_with_many_cases_is_shown_once_and_the_rest_is_still_checked(verifier):
    cases = (
        "import pytest\n\nimport calc\n\n\n@pytest.mark.parametrize('n', [1, 2])\n"
        "def test_label(n):\n    assert calc.label(n) == f'total {n}'\n"
    )
    change = RELABEL | {"test_label.py": cases.replace("total", "sum")}
    verifier.create(change, base={"test_label.py": cases})
    out = verifier.run().out
    assert out.count("test_label.py:") == 1 and "Broken on purpose, 1 of 1" in out


def test_documentation_passes_with_nothing_run(verifier):
    change = DOCS | {"docs/guide.md": "Guide\n", "docs/logo.svg": "<svg/>", "LICENSE": "Free\n"}
    verifier.create(change, base={"Makefile": "test:\n\tfalse\n"})
    report = verifier.report()
    assert (report["result"], report["documentation_only"]) == ("pass", True)


def test_a_secret_in_documentation_fails_and_is_not_repeated(verifier):
    token = "ghp_" + "r8Kq2Zx7Lm4Vb9Tn1Wc6Hd3Js5Fy0Pg8Ua2E"
    verifier.create({"README.md": f"Sign in with {token}\n"})
    done = verifier.run()
    assert done.code == 1 and "README.md:1" in done.out and token not in done.out


@pytest.mark.parametrize(
    ("change", "base"),
    [
        ({"requirements.txt": "calc\n"}, {}),
        ({"calc/prompt.md": "Be brief.\n"}, {}),
        ({"CLAUDE.md": "Be brief.\n"}, {}),
        ({"README.md": ">>> 1 + 1\n3\n"}, {}),
        (DOCS, {"test_readme.py": 'open("README.md")\n'}),
        (DOCS, {"prompt.py": 'open("README.md")\n'}),
        ({"docs/a.md": "TODO\n"}, {"test_docs.py": 'import os\n\nos.listdir("docs")\n'}),
        ({"bin/history": "exit 1\n"}, {}),
        (DOCS, {RULES: "protected: [README.md]\n"}),
    ],
)
def test_prose_that_something_runs_or_reads_is_not_only_documentation(verifier, change, base):
    verifier.create(change, base={"Makefile": "test:\n\texit 7\n", **base})
    done = verifier.run()
    assert done.code == 3 and "`make test` exited with 2" in done.err
