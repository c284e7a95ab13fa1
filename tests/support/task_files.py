"""A small task file of each format, before and after its work is recorded in the tool's way."""

import json
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    format: str
    path: str
    sprint_id: str
    files: dict
    criteria: list
    # The file in which progress is recorded, and the replacements that record it.
    progress_path: str
    edits: tuple
    # What the executor's prompt must say.
    told: str

    @property
    def finished(self):
        text = self.files[self.progress_path]
        for old, new in self.edits:
            assert old in text
            text = text.replace(old, new)
        return {self.progress_path: text}


SPEC_KIT = {
    "specs/001-double/spec.md": """\
# Feature Specification: Doubling

### User Story 1 - Double a number (Priority: P1)

**Acceptance Scenarios**:

1. **Given** four, **When** it is doubled, **Then** the result is eight

### Edge Cases

- What about text?

### Functional Requirements

- **FR-001**: The module MUST offer `double`
  - for whole numbers

### Measurable Outcomes

- **SC-001**: A call returns at once

## Review Checklist

- [ ] Written for stakeholders
""",
    "specs/001-double/tasks.md": """\
# Tasks: Doubling

## Phase 1

- [ ] T001 [P] [US1] Write test_double
- [ ] T002 Implement doubling (FR-001)

## Notes

- [P] tasks touch different files
""",
}
KIRO = {
    ".kiro/specs/double/requirements.md": """\
# Requirements Document

### Requirement 1

**User Story:** As a caller, I want doubling.

#### Acceptance Criteria

1. WHEN four is doubled THEN the module SHALL return eight
2. WHEN zero is doubled THEN the module SHALL return zero

### Requirement 2: Speed

#### Acceptance Criteria

1. THE module SHALL answer at once
""",
    ".kiro/specs/double/design.md": "# Design\n\nMultiply.\n",
    ".kiro/specs/double/tasks.md": """\
# Implementation Plan

- [-] 1. Implement doubling
  - [ ] 1.1 Write test_double
    - _Requirements: 1.1-1.2_
  - [ ]* 1.2 Write property tests
    - **Validates: Requirements 1.1**
""",
}
OPENSPEC = {
    "openspec/changes/add-double/proposal.md": "## Why\n\nCallers want it.\n",
    "openspec/changes/add-double/tasks.md": "## 1. Code\n\n- [ ] 1.1 Write test_double\n",
    "openspec/changes/add-double/specs/calc/spec.md": """\
## ADDED Requirements

### Requirement: Doubling
The module SHALL double numbers.

#### Scenario: Four
- **WHEN** four is doubled
- **THEN** the result is eight

## REMOVED Requirements

### Requirement: Tripling
**Reason**: Nobody uses it.
""",
}
BACKLOG_PATH = "backlog/tasks/task-7 - Double-a-number.md"
BACKLOG = """\
---
id: task-7
title: 'Double a number'
status: To Do
assignee: @ada
dependencies:
  - task-3
---

## Acceptance Criteria
<!-- AC:BEGIN -->
- [ ] #1 test_double passes
<!-- AC:END -->

## Definition of Done
- [ ] #1 It is tidy

## Implementation Plan
- [ ] Think
"""
RALPH = json.dumps(
    {
        "branchName": "ralph/doubling",
        "description": "Doubling",
        "userStories": [
            {"id": "US-2", "title": "Be quick", "priority": 2, "passes": False, "notes": ""},
            {
                "id": "US-1",
                "title": "Double",
                "acceptanceCriteria": ["test_double passes"],
                "priority": 1,
                "passes": False,
            },
        ],
    },
    indent=2,
)
TASKMASTER_PATH = ".taskmaster/tasks/tasks.json"
TASKMASTER = json.dumps(
    {
        "master": {
            "tasks": [
                {
                    "id": 1,
                    "title": "Double numbers",
                    "details": "Multiply by two.",
                    "testStrategy": "Try four.",
                    "status": "pending",
                    "subtasks": [{"id": 1, "title": "Write test_double", "status": "in-progress"}],
                },
                {"id": 2, "title": "Triple numbers", "status": "deferred", "subtasks": []},
            ]
        },
        "later": {"tasks": [{"id": 1, "title": "Halve numbers", "status": "review"}]},
    },
    indent=2,
)
PLAN = """\
# Doubling

**Status**: Planned

### Task 1: Write test_double

1. Open an editor.

### Task 2: Add `double`

## Success criteria

- Four gives eight
"""

_TICK = (("[ ]", "[x]"),)
_KIRO_TICKS = (("[-]", "[x]"), ("[ ] ", "[x] "))
_SPEC_KIT_CRITERIA = [
    "**Given** four, **When** it is doubled, **Then** the result is eight",
    "**FR-001**: The module MUST offer `double` for whole numbers",
    "**SC-001**: A call returns at once",
]
_SPEC, _SPEC_TASKS = SPEC_KIT
_REQUIREMENTS, _, _KIRO_TASKS = KIRO
_, _CHANGE_TASKS, _DELTA = OPENSPEC

SAMPLES = {
    "spec-kit-spec": Sample(
        *("spec-kit-spec", _SPEC, "specs-001-double-spec", SPEC_KIT, _SPEC_KIT_CRITERIA),
        *(_SPEC_TASKS, (("[ ]", "[X]"),), f"Tick the box of each finished task in {_SPEC_TASKS}"),
    ),
    "spec-kit-spec-alone": Sample(
        *("spec-kit-spec", _SPEC, "specs-001-double-spec", {_SPEC: SPEC_KIT[_SPEC]}),
        *(_SPEC_KIT_CRITERIA, _SPEC, (("1. **", "1. [x] **"), ("- **", "- [x] **"))),
        "put `[x]` before the words of each criterion",
    ),
    "spec-kit-tasks": Sample(
        *("spec-kit-tasks", _SPEC_TASKS, "specs-001-double-tasks", SPEC_KIT),
        ["T001 [P] [US1] Write test_double", "T002 Implement doubling (FR-001)"],
        *(_SPEC_TASKS, _TICK, f"which describe the same work: {_SPEC}"),
    ),
    "kiro-requirements": Sample(
        *("kiro-requirements", _REQUIREMENTS, "kiro-specs-double-requirements", KIRO),
        [
            "WHEN four is doubled THEN the module SHALL return eight",
            "WHEN zero is doubled THEN the module SHALL return zero",
            "THE module SHALL answer at once",
        ],
        *(_KIRO_TASKS, _KIRO_TICKS, "claimed when the tasks that cite it are ticked"),
    ),
    "kiro-tasks": Sample(
        *("kiro-tasks", _KIRO_TASKS, "kiro-specs-double-tasks", KIRO),
        ["1. Implement doubling", "1.1 Write test_double"],
        *(_KIRO_TASKS, _KIRO_TICKS, "`[-]` means in progress"),
    ),
    "openspec-spec": Sample(
        *("openspec-spec", _DELTA, "openspec-changes-add-double-specs-calc-spec", OPENSPEC),
        [
            "Scenario: Four: **WHEN** four is doubled **THEN** the result is eight",
            "REMOVED Requirement: Tripling: **Reason**: Nobody uses it.",
        ],
        *(_CHANGE_TASKS, _TICK, f"Tick the box of each finished task in {_CHANGE_TASKS}"),
    ),
    "openspec-tasks": Sample(
        *("openspec-tasks", _CHANGE_TASKS, "openspec-changes-add-double-tasks", OPENSPEC),
        *(["1.1 Write test_double"], _CHANGE_TASKS, _TICK, "Do not archive the change"),
    ),
    "backlog-task": Sample(
        *("backlog-task", BACKLOG_PATH, "task-7", {BACKLOG_PATH: BACKLOG}),
        *(["test_double passes", "It is tidy"], BACKLOG_PATH),
        (("[ ] #1", "[x] #2"), ("To Do", "Done"), ("- [ ] Think", "Thought.")),
        "set `status` to `Done`",
    ),
    "ralph-prd": Sample(
        *("ralph-prd", "scripts/ralph/prd.json", "ralph-doubling"),
        *({"scripts/ralph/prd.json": RALPH}, ["test_double passes", "Be quick"]),
        *("scripts/ralph/prd.json", (("false", "true"), ('""', '"Done."'))),
        'set `"passes": true` on each story',
    ),
    "taskmaster-tasks": Sample(
        *("taskmaster-tasks", TASKMASTER_PATH, "taskmaster-master", {TASKMASTER_PATH: TASKMASTER}),
        *(["1 Double numbers", "1.1 Write test_double"], TASKMASTER_PATH),
        (("pending", "done"), ("by two.", "by two. I did.")),
        'set `"status": "done"` on each task and subtask that you finish, under the tag master',
    ),
    "checklist": Sample(
        *("checklist", "docs/todo.md", "docs-todo"),
        {"docs/todo.md": "Status: Planned\n\n- [~] Write test_double\n- [ ] Tidy up\n"},
        *(["Write test_double", "Tidy up"], "docs/todo.md", (*_TICK, ("[~]", "[x]"))),
        "Tick each finished item of the checklist in docs/todo.md",
    ),
    "plain-plan": Sample(
        *("plain-plan", "docs/doubling.md", "doubling", {"docs/doubling.md": PLAN}),
        ["Task 1: Write test_double", "Task 2: Add `double`", "Four gives eight"],
        *("docs/doubling.md", (("### ", "### [x] "), ("- Four", "- [x] Four"))),
        "put `[x]` before the words of each criterion",
    ),
}
