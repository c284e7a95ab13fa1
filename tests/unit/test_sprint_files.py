import json

import pytest

from coordinator.domain import markdown
from coordinator.domain.contract import Contract, Document
from coordinator.domain.foreign_report import read_report
from coordinator.domain.sprint_file import Criterion, read_sprint_file
from coordinator.evaluation.references import how_verified


def read(fields):
    return read_sprint_file(json.dumps(fields), "sprint.json")


def claims(fields):
    return [(c.feature_id, c.text, c.claimed) for c in read(fields).criteria]


@pytest.mark.parametrize(
    ("progress", "claimed"),
    [
        ({"passes": True}, True),
        ({"status": "completed"}, True),
        ({"passes": None, "status": "Done"}, True),
        ({"passes": False, "status": "completed"}, False),
        ({"passes": "partial"}, False),
        ({"passes": None}, False),
        ({"status": "checks_passed_in_part"}, False),
        ({}, False),
    ],
)
def test_only_a_plain_yes_is_a_claim(progress, claimed):
    assert claims({"features": [{"id": "F", "acceptance_criteria": ["c"], **progress}]}) == [
        ("F", "c", claimed)
    ]


@pytest.mark.parametrize("key", ["features", "milestones", "phases", "sessions"])
def test_items_are_found_in_a_list_or_an_object(key):
    item = {"acceptance_criteria": [{"id": "AC1", "criterion": "c"}], "passes": True}
    assert claims({key: [{"id": "F", **item}]}) == claims({key: {"F": item}}) == [("F", "c", True)]


def test_without_criteria_tasks_count_and_then_features():
    fields = {
        "id": "S",
        "sessions": {"total": 2, "completed": 1},
        "progress": {
            "one": {"tasks": [{"desc": "a", "done": True}, {"name": "b", "status": "pending"}]},
            "two": {"description": "c", "status": "completed"},
        },
    }
    assert read(fields).sprint_id == "S"
    assert claims(fields) == [("one", "a", True), ("one", "b", False), ("two", "c", True)]


def test_a_check_is_run_and_a_command_with_prose_is_not():
    criteria = [
        {"criterion": "a", "check": "true"},
        {"criterion": "b", "command": "x", "expected": "1"},
    ]
    sprint = read({"features": [{"id": "F", "acceptance_criteria": criteria}]})
    assert [criterion.check for criterion in sprint.criteria] == ["true", None]
    assert "is not run" in sprint.warnings[0]


def test_only_progress_is_read_back_from_the_executor():
    fixed = {
        "features": [
            {"id": "F", "acceptance_criteria": ["hard"]},
            {"id": "G", "acceptance_criteria": ["b"]},
        ]
    }
    contract = Contract(origin="base", sprint=Document(path="s.json", text=json.dumps(fixed)))
    theirs = read(
        {"features": [{"id": "F", "acceptance_criteria": ["easy", "easier"], "passes": True}]}
    )
    assert [(c.text, c.claimed) for c in contract.claims(theirs, None)] == [
        ("hard", True),
        ("b", False),
    ]


def test_a_checklist_outside_code_stands_in_for_criteria():
    doc = "## Goals\n- [x] One\n  - [ ] Two\n\n```\n- [ ] Not this\n```\n1. [X] Three\n"
    contract = Contract(origin="base", design_doc=Document(path="d.md", text=doc))
    assert [(c.text, c.claimed) for c in contract.criteria()] == [
        ("One", True),
        ("Two", False),
        ("Three", True),
    ]


def test_no_break_spaces_hide_no_checkbox_and_no_status():
    doc = "**Status**: Planned\n\n- [x] One\n- [ ] Two words\n".replace(" ", "\xa0")
    boxes = [(box.text, box.ticked) for box in markdown.checklist(doc)]
    assert boxes == [("One", True), ("Two words", False)]
    assert markdown.pending_lines(doc) == [(4, "- [ ] Two words")]
    assert markdown.with_status(doc.encode(), "Done") == doc.replace("Planned", "Done").encode()


@pytest.mark.parametrize(
    "layout",
    [
        "**Status**: {}",
        "**Status:** {}",
        "**Status: {}**",
        "Status: {}",
        "- **Status**: {}",
        "> **Status:** {}  ",
        "## Status: {}",
        "## Status\n\n{}",
        "## Status\n- Status: {}",
        "## Status\n\n**Part one:** {}",
        "| Status | {} |",
        "**Status**: {} | **Owner**: docs",
        "```\nStatus: 200\n```\nStatus: {}",
    ],
)
@pytest.mark.parametrize(
    ("codec", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_status_is_changed_and_every_other_byte_kept(layout, codec, newline):
    def doc(status):
        return f"# Tïtle\n\n{layout.format(status)}\n\nStatus: later\n".replace(
            "\n", newline
        ).encode(codec)

    assert markdown.with_status(doc("📋 Planned (for v2)"), "Implemented") == doc("Implemented")


def test_a_missing_status_is_added_under_the_title():
    assert (
        markdown.with_status(b"# T\n\nText\n", "Implemented")
        == b"# T\n\n**Status**: Implemented\n\nText\n"
    )


@pytest.mark.parametrize(
    ("path", "moved"),
    [
        ("docs/planned/v1/planned/a.md", "docs/implemented/v1/planned/a.md"),
        ("unplanned/planned.md", None),
    ],
)
def test_the_move_replaces_one_segment(path, moved):
    assert markdown.implemented_path(path) == moved


@pytest.mark.parametrize(
    ("text", "how"),
    [
        ("User guide at docs/guide.md", "checks that docs/guide.md is present"),
        ("`python tools/a.py` is added to CI", "takes the executor's word"),
        ("`docs/my guide.md` exists", "checks that docs/my guide.md is present"),
        ("CHANGELOG.md updated", "checks that CHANGELOG.md is changed"),
        ("layer.go deleted", "checks that layer.go is gone"),
        ("TestEvict passes", "checks that the test TestEvict runs and passes"),
        ("The old flag is removed from cli.py", "takes the executor's word"),
        ("Works when cache.json doesn't exist yet", "takes the executor's word"),
        ("Support for Node.js is added", "takes the executor's word"),
        ("view.Camera is added", "takes the executor's word"),
        ("Tests use FastAPI's TestClient", "takes the executor's word"),
        ("settings.json is created on first run", "takes the executor's word"),
        ("Errors are written to errors.json", "takes the executor's word"),
        ("Users can add a title to notes.md through the CLI", "takes the executor's word"),
        (
            'The test "doubles a number" passes',
            "checks that the test doubles a number runs and passes",
        ),
        ("Tests pass", "runs the project's tests"),
        ("Typecheck passes", "runs the project's type check, if it has one"),
        ("Lint is clean.", "runs the project's lint check, if it has one"),
        ("The lint rule passes over generated files", "takes the executor's word"),
        ("go build ./... passes", "takes the executor's word"),
    ],
)
def test_only_plain_wording_names_evidence(text, how):
    assert how_verified(Criterion("F", text, True)) == how


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"sprint_id": "A", "evaluation_round": 1, "result": "fail", "total_score": 92},
            ("A", 1, "fail", 92),
        ),
        ({"sprint": "A", "round": 2, "pass": True, "score": 92.5}, ("A", 2, "pass", 92)),
        ({"verdict": "NO VERDICT: timed out", "score": None}, ("N", 7, None, None)),
        ({"verdict": "PASS (with notes)", "score": "88/100"}, ("N", 7, "pass", 88)),
    ],
)
def test_reports_are_read_in_their_authors_spellings(fields, expected):
    report = read_report(fields, "eval_N_round_7_second-judge.json")
    assert (report.sprint_id, report.round, report.result, report.score) == expected


def test_a_breakdown_is_read_as_numbers_or_objects():
    parts = read_report(
        {"categories": {"tests_pass": {"points": 20, "max": 20}, "lint_clean": 5}}
    ).breakdown
    assert (parts["tests_pass"], parts["lint_clean"], parts["documentation"]) == (20, 5, None)
