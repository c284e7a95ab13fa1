"""Sorts a verification into the questions that a reviewer asks. Every format shows these."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from coordinator.domain.documents import shorten
from coordinator.domain.report import AttentionKind, Condition, Finding
from coordinator.verify.result import EditedTest, Verification

# An error fails the change, a warning is worth a look, and a note is only listed.
Level = Literal["error", "warning", "note"]
Status = Literal["ok", "FAIL", "look", "-"]

TESTS, CHECKS, OLD_TESTS, NEW_TESTS = "Tests", "Checks", "Existing tests", "New tests"
FUNCTIONS, SOURCE = "Changed functions", "Source"
_QUESTION_OF: dict[str, str] = {
    "tests": TESTS,
    "lint": CHECKS,
    Condition.TESTS_WEAKENED: OLD_TESTS,
    Condition.CHECKS_TAMPERED: OLD_TESTS,
    AttentionKind.TEST_CHANGED: OLD_TESTS,
    AttentionKind.NO_EVIDENCE: NEW_TESTS,
    AttentionKind.UNNOTICED_FUNCTION: FUNCTIONS,
    AttentionKind.UNNOTICED_LINE: FUNCTIONS,
    AttentionKind.NOT_TRIED: FUNCTIONS,
}
_VERDICTS = {
    "harmless": "The old version still passes.",
    "allowed": "A maintainer has allowed this.",
    "asked_for": "The task asks for this.",
    "not_allowed": "The old version does not pass on this code.",
    "not_checked": "",
}
_NAMED = 3


@dataclass(frozen=True)
class Entry:
    """One thing that was found, at one place."""

    level: Level
    # A hard fail's name, a kind of attention, `lint`, or `test_edited`.
    rule: str
    file: str | None
    line: int | None
    text: str
    fix: str = ""
    # Lines of a test, each with `-` or `+` first, and what the author says of it.
    diff: tuple[str, ...] = ()
    explanation: str = ""

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)


@dataclass(frozen=True)
class QuestionAnswer:
    """One question, its answer in a line, and what was found, most important first."""

    question: str
    summary: str
    # False if the question could not be asked, or has nothing to be asked about.
    was_checked: bool = True
    # The summary only holds while there is no entry.
    is_silent: bool = False
    entries: list[Entry] = field(default_factory=list)

    @property
    def status(self) -> Status:
        levels = {entry.level for entry in self.entries}
        if levels & {"error", "warning"}:
            return "FAIL" if "error" in levels else "look"
        return "ok" if self.was_checked else "-"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def headline(found: Verification) -> str:
    """Return what was judged, against what, and its size."""
    short = found.commit[:8]
    what = short if found.commit.startswith(found.branch) else f"{found.branch} ({short})"
    what = f"the working tree of {what}" if found.uncommitted else what
    size = found.size
    parts = [counted(size.commits, "commit")] * bool(size.commits) + [counted(size.files, "file")]
    return (
        f"{what} against {found.base}: {', '.join(parts)}, +{size.added_lines}"
        f" -{size.removed_lines}"
    )


def answers(found: Verification) -> list[QuestionAnswer]:
    """Return the answers in the order in which they are shown."""
    if found.automated_checks:
        blank = [f(found) for f in (_tests, _checks, _old_tests, _new_tests, _functions, _source)]
    else:
        why = "Only documentation changed" if found.documentation_only else "Nothing changed"
        blank = [QuestionAnswer(TESTS, f"{why}, so nothing was run.", was_checked=False)]
        blank += [_source(found)] * bool(found.attention)
    by_question = {answer.question: answer for answer in blank}
    for question, entry in _entries(found):
        by_question[question].entries.append(entry)
    for answer in blank:
        answer.entries.sort(key=lambda entry: ("error", "warning", "note").index(entry.level))
    return [_with_summary(answer) for answer in blank]


def _with_summary(answer: QuestionAnswer) -> QuestionAnswer:
    """Return the answer with a count for its summary, if that says nothing of its entries."""
    if not (answer.entries and answer.is_silent):
        return answer
    return replace(answer, summary=f"{counted(len(answer.entries), 'place')} to read.")


def _entries(found: Verification) -> Iterator[tuple[str, Entry]]:
    """Yield each finding, entry of attention and edited test once, with its question."""
    attention, edited = list(found.attention), list(found.edited_tests)
    failed = {fail.condition for fail in found.hard_fails}
    for finding in found.feedback:
        place = (finding.file, finding.line)
        twins = [a for a in attention if (a.file, a.line) == place and finding.issue in a.detail]
        question = _QUESTION_OF.get(twins[0].kind if twins else finding.category, SOURCE)
        if question == TESTS and found.automated_checks["tests_pass"]:
            question = NEW_TESTS
        entry = _of_finding(finding, failed)
        about = (e for e in found.edited_tests if question == OLD_TESTS and _is_about(finding, e))
        if test := next(about, None):
            # Each case of a test, and each class that inherits it, has a finding of its own.
            if test not in edited:
                continue
            edited.remove(test)
            entry = _with_failure(_of_edit(test), finding)
        attention = [entry for entry in attention if entry not in twins]
        yield question, entry
    yield from ((OLD_TESTS, _of_edit(test)) for test in edited)
    listed = {path for test in found.edited_tests for path in (test.file, test.old_file)}
    for each in attention:
        question = _QUESTION_OF.get(each.kind, SOURCE)
        if not (question == OLD_TESTS and each.file in listed):
            # The advice stands apart, so that a list of like entries says it once.
            text, advice, fix = each.detail.partition(" Add a test ")
            yield (
                question,
                Entry("warning", each.kind, each.file, each.line, text, advice[1:] + fix),
            )
    shown = listed | {a.file for a in found.attention} | {f.file for f in found.feedback}
    shown |= {test.file for test in found.new_tests}
    for change in found.test_changes:
        if change.file not in shown and change.status == "harmless":
            shown.add(change.file)
            yield OLD_TESTS, Entry("note", "test_edited", change.file, None, change.detail)


def _is_about(finding: Finding, test: EditedTest) -> bool:
    is_named = finding.function == test.name and finding.file in (test.old_file, None)
    return test.status == "not_allowed" and is_named


def _with_failure(entry: Entry, finding: Finding) -> Entry:
    printed = shorten(finding.issue.partition(" fails: ")[2], 160)
    text = f"{entry.text.rstrip('.')}: {printed}" if printed else entry.text
    return replace(entry, level="error", rule=finding.category, text=text, fix=finding.suggestion)


def _of_finding(finding: Finding, failed: set[str]) -> Entry:
    rule = finding.category
    if rule == "tests":
        rule = Condition.TESTS_BROKEN if Condition.TESTS_BROKEN in failed else rule
    level: Level = "error" if finding.severity == "high" and failed else "warning"
    return Entry(level, rule, finding.file, finding.line, finding.issue, finding.suggestion)


def _of_edit(test: EditedTest) -> Entry:
    what = f"is now {_titled(test.new_name or '')}" if test.how == "renamed" else f"was {test.how}"
    name = _titled(test.name) if test.is_test else f"The helper or table `{test.name}`"
    is_quiet = test.status == "harmless" and test.how in ("renamed", "extended")
    diff = [*(f"- {line}" for line in test.removed_lines), *(f"+ {x}" for x in test.added_lines)]
    is_notable = test.status != "harmless" or test.how == "removed"
    return Entry(
        "warning" if is_notable else "note",
        "test_edited",
        test.file,
        test.line,
        f"{name} {what}. {_VERDICTS[test.status]}".strip(),
        diff=() if is_quiet or test.how == "removed" else tuple(diff),
        explanation=test.explanation,
    )


def _titled(name: str) -> str:
    """Return a test's name, in quotes if it is a phrase."""
    return f'"{shorten(name, 50)}"' if " " in name else name


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return ", ".join(shorten(name, 80) for name in names[:_NAMED]) + more


def _tests(found: Verification) -> QuestionAnswer:
    checks = found.automated_checks
    counts = ", ".join(f"{n} {state}" for state, n in (checks["test_counts"] or {}).items() if n)
    ending = "passes" if checks["tests_pass"] else "fails"
    return QuestionAnswer(TESTS, f"{counts and f'{counts}. '}`{checks['tests_command']}` {ending}.")


def _checks(found: Verification) -> QuestionAnswer:
    checks = found.automated_checks
    if not checks["lint_command"]:
        return QuestionAnswer(CHECKS, "No linter or type checker was found.", was_checked=False)
    if not (each := checks.get("static_checks")):
        return QuestionAnswer(CHECKS, "None could be run.", was_checked=False)
    commands = [f"`{check['command']}`" for check in each]
    unclean = [command for command, check in zip(commands, each, strict=True) if not check["clean"]]
    if unclean:
        return QuestionAnswer(CHECKS, f"New findings from {_names(unclean)}.")
    return QuestionAnswer(CHECKS, f"Nothing new from {_names(commands)}.")


def _old_tests(found: Verification) -> QuestionAnswer:
    hows = [test.how for test in found.edited_tests]
    said = ", ".join(f"{hows.count(how)} {how}" for how in dict.fromkeys(hows))
    return QuestionAnswer(OLD_TESTS, f"{said}." if said else "None was edited.", is_silent=not said)


def _new_tests(found: Verification) -> QuestionAnswer:
    def named(*results: str) -> list[str]:
        tests = (test for test in found.new_tests if test.without_change in results)
        return [_titled(test.name) + " (extended)" * test.extended for test in tests]

    failing, passing, total = named("fails"), named("passes"), len(found.new_tests)
    if not (failing or passing):
        return QuestionAnswer(
            NEW_TESTS, f"{_names(named('unknown')) or 'None'}.", was_checked=False
        )
    if not failing:
        return QuestionAnswer(
            NEW_TESTS, f"None fails without the change: {_names(passing)}.", False
        )
    unbuilt = sum(test.needs_new_code for test in found.new_tests) == len(failing)
    verb = "cannot be loaded" if unbuilt else "fails" if len(failing) == 1 else "fail"
    said = f"{len(failing)} of {total} {verb} without the change: {_names(failing)}."
    return QuestionAnswer(
        NEW_TESTS, f"{said} Passing either way: {_names(passing)}." if passing else said
    )


def _why_not_tried(found: Verification) -> str:
    if found.automated_checks.get("proof_ran", True):
        return ""
    if found.hard_fails:
        return "Not checked until the failures above are fixed."
    return "Not checked, since `proof` is off."


def _functions(found: Verification) -> QuestionAnswer:
    if not (proof := found.automated_checks.get("proof")):
        unread = found.automated_checks["unread_source"] and "Not checked in this language."
        return QuestionAnswer(
            FUNCTIONS, _why_not_tried(found) or unread or "None.", was_checked=False
        )
    noticed, tried = proof["functions_noticed"], proof["functions"] - proof["functions_not_tried"]
    return QuestionAnswer(FUNCTIONS, f"Broken on purpose, {noticed} of {tried} made a test fail.")


def _source(found: Verification) -> QuestionAnswer:
    why = _why_not_tried(found)
    if not why and found.automated_checks.get("unread_source"):
        return QuestionAnswer(
            SOURCE, "Nothing was found, but not every file could be read.", False, True
        )
    return QuestionAnswer(
        SOURCE, why or "Nothing looks fitted, stubbed or silenced.", not why, True
    )
