"""Reading other tools' task files, and the progress that is recorded in them."""

import json
from pathlib import PurePosixPath

import pytest

from coordinator.domain import names
from coordinator.domain.contract import Contract, Document
from coordinator.domain.sprint_file import read_sprint_file
from coordinator.domain.task_files.ids import id_from_path
from coordinator.domain.task_files.recognition import nothing_open, recognized
from coordinator.domain.task_files.registry import FORMATS
from tests.support.task_files import (
    BACKLOG,
    BACKLOG_PATH,
    KIRO,
    OPENSPEC,
    SAMPLES,
    SPEC_KIT,
    TASKMASTER,
    TASKMASTER_PATH,
)

each_sample = pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)


def contract_of(path, files):
    def find(name):
        return Document(path=name, text=files[name]) if name in files else None

    role = "sprint" if path.endswith(".json") else "design_doc"
    return recognized(Contract(origin="submission", **{role: find(path)}), find)


def one(text, path="plan.md"):
    return contract_of(path, {path: text})


def texts(criteria):
    return [criterion.text for criterion in criteria]


def progress(contract, files):
    """Return which criteria the executor's `files` claim, and the wording of those they lose."""
    doc, plan = (d and files.get(d.path, d.text) for d in (contract.design_doc, contract.plan))
    sprint = contract.sprint and contract.read_sprint(files[contract.sprint.path])
    claimed = [criterion.claimed for criterion in contract.claims(sprint, doc, plan)]
    return claimed, texts(contract.dropped(sprint, doc))


def test_every_format_has_a_sample():
    assert {sample.format for sample in SAMPLES.values()} == set(FORMATS)


@each_sample
def test_the_criteria_are_read_and_the_tools_own_progress_claims_them(sample):
    contract = contract_of(sample.path, sample.files)
    assert (contract.task_format, texts(contract.criteria())) == (sample.format, sample.criteria)
    assert progress(contract, sample.files) == ([False] * len(sample.criteria), [])
    assert progress(contract, sample.finished) == ([True] * len(sample.criteria), [])
    assert nothing_open(contract) == []
    assert len(nothing_open(contract_of(sample.path, sample.files | sample.finished))) == 1


@each_sample
def test_a_reworded_criterion_is_noticed(sample):
    word = next(w for w in ("test_double", "eight") if w in " ".join(sample.criteria))
    files = sample.files | sample.finished
    files[sample.path] = files[sample.path].replace(word, "anything")
    _, dropped = progress(contract_of(sample.path, sample.files), files)
    assert dropped == [text for text in sample.criteria if word in text]


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("spec-kit-spec", "are not criteria: Edge Cases."),
        ("spec-kit-spec", "(1) in these sections are not criteria, and are left out: Review"),
        ("kiro-tasks", "Optional tasks (1), marked `[ ]*`, are left out"),
        ("kiro-tasks", "count as open: `[-]` on line 3."),
        ("openspec-tasks", "The scenarios under specs/ are not criteria."),
        ("backlog-task", "are left out: Implementation Plan."),
        ("backlog-task", "depends on: task-3."),
        ("ralph-prd", "each counts as one: US-2."),
        ("taskmaster-tasks", "cancelled or deferred, and are left out: 2."),
        ("taskmaster-tasks", "those left out: later (1)."),
    ],
)
def test_what_is_left_out_is_named(name, warning):
    assert warning in "\n".join(contract_of(SAMPLES[name].path, SAMPLES[name].files).warnings)


@pytest.mark.parametrize(
    ("line", "done"),
    [
        *((f"- [{mark}] Task", False) for mark in (*"-~/>?!", "", "  ", "WIP", "P", "on hold")),
        *((f"- [{mark}] Task", True) for mark in ("X", " x", "✓", "✔️", "✅", "done")),
        *((line, False) for line in ("-[ ] Task", "- [ ]Task", "[ ] Task", "2) [ ] Task")),
        ("          - [ ] Task", False),
        ("\n### [x] Task", True),
    ],
)
def test_a_task_is_read_whatever_its_mark(line, done):
    criteria = one(f"- [ ] First\n{line}\n").criteria()
    assert [(c.text, c.claimed) for c in criteria] == [("First", False), ("Task", done)]


@pytest.mark.parametrize(
    "line",
    ["- [x](https://example.com) is a link", "- [P] means parallel", "[]int is a type", "[?] Why"],
)
def test_other_brackets_are_no_tasks(line):
    contract = one(f"- [ ] First\n\n## Notes\n\n{line}\n")
    assert (texts(contract.criteria()), contract.warnings) == (["First"], ())


@pytest.mark.parametrize(
    "lines",
    [
        "```\n- [ ] Task\n```",
        "<!--\n- [ ] Task\n-->",
        "| a |\n| [ ] Task |",
        "\n- ☐ Task",
        "\n- [o] Task",
    ],
)
def test_a_box_that_is_not_read_is_named_by_its_line(lines):
    contract = one(f"- [ ] First\n## More\n{lines}\n")
    assert texts(contract.criteria()) == ["First"]
    assert [warning.rpartition(": ")[2] for warning in contract.warnings] == ["4."]


def test_a_contract_that_was_stored_without_a_format_keeps_its_criteria():
    text = "- [ ] Open\n- [-] Begun\n"
    stored = {"origin": "submission", "design_doc": {"path": "tasks.md", "text": text}}
    contract = Contract.model_validate(stored)
    assert texts(contract.criteria()) == ["Open"]
    assert progress(contract, {"tasks.md": "- [x] Open\n"}) == ([True], [])
    assert texts(one(text).criteria()) == ["Open", "Begun"]


@pytest.mark.parametrize(
    ("name", "old", "new", "claimed"),
    [
        ("kiro-requirements", "[ ] 1.1", "[x] 1.1", [True, True, False]),
        ("kiro-requirements", "[-]", "[x]", [False, False, False]),
        ("spec-kit-spec", "[ ] T001", "[x] T001", [True, False, False]),
        ("spec-kit-spec", "[ ] T002", "[x] T002", [False, True, False]),
        # Deleting the open task does not finish the list.
        (
            "spec-kit-spec",
            "[ ] T001 [P] [US1] Write test_double\n- [ ]",
            "[x]",
            [False, True, False],
        ),
    ],
)
def test_a_requirement_is_claimed_by_the_tasks_that_cite_it(name, old, new, claimed):
    sample = SAMPLES[name]
    files = {sample.progress_path: sample.files[sample.progress_path].replace(old, new)}
    assert progress(contract_of(sample.path, sample.files), files) == (claimed, [])


def test_kiro_requirements_are_read_in_another_language():
    text = "### 要件1\n\n#### 受け入れ基準\n\n1. 倍にする\n2. 速い\n"
    criteria = one(text, ".kiro/specs/a/requirements.md").criteria()
    assert [(c.feature_id, c.text) for c in criteria] == [("要件1", "倍にする"), ("要件1", "速い")]


def test_a_design_doc_that_numbers_its_requirements_keeps_its_checklist():
    text = "### Requirement 1\n\n- **FR-001**: It SHALL work\n\n## Work\n\n- [ ] Build it\n"
    assert texts(one(text, "design.md").criteria()) == ["Build it"]


def test_ralphs_priorities_may_be_written_as_text():
    stories = [
        {"title": "Last"},
        {"title": "B", "priority": "10"},
        {"title": "A", "priority": "P2"},
    ]
    assert texts(one(json.dumps({"userStories": stories}), "prd.json").criteria()) == [
        "A",
        "B",
        "Last",
    ]


def test_taskmasters_current_tag_is_read():
    files = {TASKMASTER_PATH: TASKMASTER, ".taskmaster/state.json": '{"currentTag": "later"}'}
    assert texts(contract_of(TASKMASTER_PATH, files).criteria()) == ["1 Halve numbers"]


def test_a_taskmaster_file_from_before_tags_is_read_with_its_details():
    contract = one(json.dumps(json.loads(TASKMASTER)["master"]), "tasks/tasks.json")
    assert texts(contract.criteria()) == SAMPLES["taskmaster-tasks"].criteria
    assert "How to test it: Try four." in contract.sprint_file().features[0].description


def test_a_task_that_the_executor_defers_is_open_and_not_removed():
    copy = TASKMASTER.replace("pending", "done").replace("in-progress", "deferred")
    assert progress(one(TASKMASTER, TASKMASTER_PATH), {TASKMASTER_PATH: copy}) == (
        [True, False],
        [],
    )


def test_a_sprint_file_with_tasks_stays_a_sprint_file():
    fields = {"tasks": [{"id": "A", "subtasks": [], "acceptance_criteria": ["It works"]}]}
    contract = one(json.dumps(fields), "tasks.json")
    assert (contract.task_format, texts(contract.criteria())) == (None, ["It works"])


def test_a_backlog_task_without_criteria_is_claimed_by_its_status():
    text = BACKLOG.partition("## Acceptance")[0]
    contract = one(text, BACKLOG_PATH)
    assert texts(contract.criteria()) == ["Double a number"]
    assert progress(contract, {BACKLOG_PATH: text.replace("To Do", "In Progress")}) == ([False], [])
    assert progress(contract, {BACKLOG_PATH: text.replace("To Do", "Done")}) == ([True], [])


@pytest.mark.parametrize(
    ("text", "criteria"),
    [
        ("# Plan\n\n1. Parse\n2. Print\n", ["Parse", "Print"]),
        ("# Export\n\n## Why\n\n- Asked for\n\n## Steps\n\n- Parse\n", ["Parse"]),
        ("# Export\n\nSome prose.\n\n## History\n\n1. It began\n", []),
    ],
)
def test_a_plan_without_boxes_counts_its_steps(text, criteria):
    assert texts(one(text).criteria()) == criteria


def test_marking_one_step_does_not_reword_the_next():
    text = "## Steps\n\n- Parse\n- [web] Print\n"
    copy = {"plan.md": text.replace("- Parse", "- [x] Parse")}
    assert progress(one(text), copy) == ([True, False], [])


def test_ids_from_paths_are_distinct_and_valid():
    paths = ["tasks.md", "a/tasks.md", "b/a/tasks.md", ".x/a b/tasks.md", "a..b/tasks.md"]
    paths += [f"{top}/{'é' * 100}/tasks.md" for top in "ab"]
    ids = [names.sprint_id(id_from_path(PurePosixPath(path))) for path in paths]
    assert ids[:4] == ["tasks", "a-tasks", "b-a-tasks", "x-a-b-tasks"]
    assert len(set(ids)) == len(paths)


@pytest.mark.parametrize(
    ("listed", "numbers"),
    [([17, "#42", {"number": 7}, 17], (17, 42, 7)), ("17, 42", (17, 42)), (5, (5,)), (None, ())],
)
def test_github_issues_are_read(listed, numbers):
    assert read_sprint_file(json.dumps({"github_issues": listed}), "It").github_issues == numbers


@pytest.mark.parametrize(
    ("path", "files", "task"),
    [
        (".kiro/specs/double/requirements.md", KIRO, "Double"),
        (".kiro/specs/double/tasks.md", KIRO, "Double"),
        ("specs/001-double/spec.md", SPEC_KIT, "Doubling"),
        ("specs/001-double/tasks.md", SPEC_KIT, "Doubling"),
        ("openspec/changes/add-double/tasks.md", OPENSPEC, "Add double"),
        ("openspec/changes/add-double/specs/calc/spec.md", OPENSPEC, "Add double (calc)"),
        (BACKLOG_PATH, {BACKLOG_PATH: f"{BACKLOG}\n# Notes\n"}, "Double a number"),
        ("plan.md", {"plan.md": "```sh\n# a comment\n```\n\n# Double\n\n- [ ] Do it"}, "Double"),
    ],
)
def test_the_task_is_named_as_its_tool_names_it(path, files, task):
    assert contract_of(path, files).task() == task


@pytest.mark.parametrize("ticks", ["x ", " x"])
def test_boxes_with_the_same_wording_are_claimed_apart(ticks):
    expected = [tick == "x" for tick in ticks]
    plan = "- [ ] Parse\n  - [{}] Write tests\n- [ ] Print\n  - [{}] Write tests\n"
    claimed, _ = progress(one(plan.format(" ", " ")), {"plan.md": plan.format(*ticks)})
    assert claimed[1::2] == expected

    spec, tasks = ".kiro/specs/a/requirements.md", ".kiro/specs/a/tasks.md"
    listed = "".join(f"- [{{}}] Write tests\n  - _Requirements: 1.{n}_\n" for n in (1, 2))
    stated = "### Requirement 1\n\n1. It SHALL parse\n2. It SHALL print\n"
    contract = contract_of(spec, {spec: stated, tasks: listed.format(" ", " ")})
    assert progress(contract, {tasks: listed.format(*ticks)}) == (expected, [])
