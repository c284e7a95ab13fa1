"""Checks a planner's draft, and makes the plan's sprints from one that has no problem."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from coordinator.domain.acceptance import AcceptanceFile, names_of_tests
from coordinator.domain.contract import Contract
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput, TooLarge
from coordinator.domain.globs import matcher
from coordinator.domain.markers import Markers
from coordinator.domain.plan import Plan, PlannedCriterion, PlannedSprint
from coordinator.domain.sprint_file import Criterion
from coordinator.evaluation import file_kinds
from coordinator.evaluation.languages.registry import language_of
from coordinator.evaluation.parsing.file_names import stem
from coordinator.evaluation.references import how_verified, read_references
from coordinator.evaluation.running.suite import Suite
from coordinator.planning.draft_runs import DraftRuns, TestSet
from coordinator.planning.planner_clone import HELD_OUT_FOLDER, TRIAL_FOLDER, PlannerClone
from coordinator.planning.sprint_files import printed_paths, read_sprints
from coordinator.planning.test_files import DraftedTests

_DOCUMENT_MARKERS = ("SPRINT_JSON_PATH", "DESIGN_DOC_PATH", "SPRINT_PLAN_PATH")


@dataclass(frozen=True)
class CheckedDraft:
    """What goes back to the planner, or else the sprints."""

    problems: list[str]
    sprints: list[PlannedSprint] = field(default_factory=list)
    # Its tests pass on a trial implementation.
    tried: bool = False


class DraftCheck:
    """The checks of one plan's drafts. Parsing comes first, since running takes longer."""

    def __init__(
        self, plan: Plan, clone: PlannerClone, suite: Suite, owner_of: Callable[[str], str | None]
    ) -> None:
        self._plan, self._clone, self._suite, self._owner_of = plan, clone, suite, owner_of
        self._repo, self._base = suite.runner.repo, suite.runner.base
        self._runs = DraftRuns(suite)

    def check(self, markers: Markers) -> CheckedDraft:
        """Check the draft that is in the clone. `markers` are what the planner printed."""
        try:
            return self._check(markers)
        except (BadInput, TooLarge) as error:
            return CheckedDraft([str(error)])

    def _check(self, markers: Markers) -> CheckedDraft:
        contracts = read_sprints(self._clone, markers, self._plan)
        documents = {d.path for contract in contracts.values() for d in contract.documents}
        documents.update(
            p for m in _DOCUMENT_MARKERS for p in printed_paths(self._clone, markers, m)
        )
        documents = {path for path in documents if not file_kinds.is_code(path)}
        drafted = DraftedTests(self._clone, self._repo, self._base, documents)
        existing = self._suite.inventory(self._base).by_name
        problems = [*drafted.problems, *drafted.name_clashes(existing)]
        problems += _undefined_names(drafted.files)
        added = None if drafted.problems else names_of_tests(drafted.files)
        for sprint_id, contract in contracts.items():
            problems += [f"{sprint_id}: {p}" for p in self._of_sprint(sprint_id, contract, added)]
        if problems:
            return CheckedDraft(problems)
        files = _with_data_as_tests(drafted.files, contracts)
        contracts = _with_their_files(contracts, files)
        problems, failures, tried = self._run(contracts, files)
        if problems:
            return CheckedDraft(problems)
        return CheckedDraft([], [_planned(*each, failures) for each in contracts.items()], tried)

    def _of_sprint(
        self, name: str, contract: Contract, added: tuple[str, ...] | None
    ) -> Iterator[str]:
        """Yield the problems of a sprint file. `added` names the new tests, if they were read."""
        if owner := self._owner_of(name):
            yield f"The id is taken by {owner.partition(',')[0]}. Choose another."
        if not (criteria := contract.criteria()):
            yield contract.no_criteria()
        if any(criterion.claimed for criterion in criteria):
            yield 'It marks work as done. Leave `"passes": null`, which the executor sets.'
        named = dict.fromkeys(test for criterion in criteria for test in criterion.tests)
        existing = self._suite.inventory(self._base).by_name
        if added is not None and (missing := [t for t in named if t not in (*added, *existing)]):
            yield (
                f"`acceptance_tests` names {shorten('; '.join(missing), 400)}, and there is no such"
                " test. Give each test's own name or title, without its file, class, suite or"
                f" parameters. The draft adds: {shorten('; '.join(added), 600) or 'no test'}."
            )
        files = self._repo.files(self._base)
        for glob in contract.allowed_test_changes:
            matched = list(filter(matcher([glob]), files))
            other = [p for p in matched if not (file_kinds.is_test(p) or file_kinds.holds_tests(p))]
            if other or not matched:
                what = f"{other[0]}, which is no test" if other else "no file"
                yield f"{glob} under `allowed_test_changes` matches {what}. List existing tests."

    def _run(
        self, contracts: dict[str, Contract], files: list[AcceptanceFile]
    ) -> tuple[list[str], dict[str, str], bool]:
        """Return the problems, how each test fails on the base, and whether a trial passed."""
        texts = [self._plan.request, *(feedback.text for feedback in self._plan.feedback)]
        texts += [d.text for contract in contracts.values() for d in contract.documents]
        stated = "\n".join([*texts, *names_of_tests(files)]).casefold()
        sets = [each for each in (TestSet.visible(files), TestSet.held_out(files)) if each.tests]
        outcomes = [self._runs.on_base(s, lambda name: name.casefold() in stated) for s in sets]
        problems = [problem for outcome in outcomes for problem in outcome.problems]
        failures = outcomes[0].failures if outcomes else {}
        if problems or not (sets and (trial := self._trial(files))):
            return [*problems, *(d for each in outcomes for d in each.doubts)], failures, False
        allowed = matcher(g for each in contracts.values() for g in each.allowed_test_changes)
        problems = [
            f"The trial changes the existing tests in {path}, so list that file under"
            " `allowed_test_changes`."
            for path in trial
            if path in self._repo.files(self._base) and file_kinds.is_test(path)
            if not allowed(path)
        ]
        for each in sets:
            problems = problems or self._runs.on_trial(each, trial, allowed)
        return problems or self._runs.lint_problems(sets[0], trial), failures, True

    def _trial(self, files: list[AcceptanceFile]) -> dict[str, bytes]:
        paths = set(self._clone.files_under(TRIAL_FOLDER)) - {file.path for file in files}
        return {path: self._clone.read(f"{TRIAL_FOLDER}/{path}") or b"" for path in sorted(paths)}


def _undefined_names(files: list[AcceptanceFile]) -> Iterator[str]:
    """Yield the slips that a failed import at the top of the file would hide from a run."""
    for file in files:
        find = language_of(file.path).undefined_names
        for folder, text in (("", file.text), (f"{HELD_OUT_FOLDER}/", file.held_out)):
            if names := sorted(find(text or "") - find(file.before or "")):
                yield f"{folder}{file.path} never imports or defines {', '.join(names)}."


def _with_data_as_tests(
    files: list[AcceptanceFile], contracts: dict[str, Contract]
) -> list[AcceptanceFile]:
    """Mark the data of a plan that adds no test as cases for the base's tests to read.

    A file that a criterion's `check` names is that command's instead.
    """
    if any(file.tests or file.needs_whole_suite for file in files):
        return files
    checks = " ".join(c.check or "" for each in contracts.values() for c in each.criteria())
    return [f.model_copy(update={"needs_whole_suite": stem(f.path) not in checks}) for f in files]


def _tests_of(criterion: Criterion, files: tuple[AcceptanceFile, ...]) -> tuple[str, ...]:
    named = read_references(criterion)
    return tuple(n for n in names_of_tests(files) if n in (*named.tests, *named.quoted))


def _with_their_files(
    contracts: dict[str, Contract], files: list[AcceptanceFile]
) -> dict[str, Contract]:
    """Give each test file to the sprint that names its tests, and data to those that use it."""
    owned: dict[str, list[AcceptanceFile]] = {name: [] for name in contracts}
    for file in sorted(files, key=lambda each: not each.tests):
        owners = [
            name
            for name, contract in contracts.items()
            if len(contracts) == 1
            or any(_tests_of(criterion, (file,)) for criterion in contract.criteria())
            or (not file.tests and _mentions(contract, owned[name], file))
        ]
        if file.tests and len(owners) != 1:
            who = " and ".join(owners) or "no sprint"
            raise BadInput(
                f"The tests in {file.path} are named by {who}. With several sprints, each test file"
                " belongs to one, whose criteria name its tests."
            )
        for name in owners or [name for name in contracts if owned[name]] or [*contracts][:1]:
            owned[name].append(file)
    return {
        name: contract.model_copy(update={"acceptance": tuple(owned[name])})
        for name, contract in contracts.items()
    }


def _mentions(contract: Contract, files: list[AcceptanceFile], other: AcceptanceFile) -> bool:
    texts = [*(file.text for file in files), *(each.text for each in contract.documents)]
    return stem(other.path) != "__init__" and any(stem(other.path) in text for text in texts)


def _planned(sprint_id: str, contract: Contract, failures: dict[str, str]) -> PlannedSprint:
    files = tuple(
        file.model_copy(
            update={
                "tests": tuple(
                    test.model_copy(update={"failure": failures.get(test.name, "")})
                    for test in file.tests
                )
            }
        )
        for file in contract.acceptance
    )
    criteria = tuple(
        PlannedCriterion(criterion=c.text, verification=how_verified(c), tests=_tests_of(c, files))
        for c in contract.criteria()
    )
    contract = contract.model_copy(update={"acceptance": files})
    return PlannedSprint(sprint_id=sprint_id, contract=contract, criteria=criteria)
