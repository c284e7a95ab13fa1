"""Phase 3: each acceptance criterion, and the evidence for it."""

import re
from dataclasses import dataclass

from coordinator.domain.documents import dump_json, shorten
from coordinator.domain.report import Basis, CriterionResult, Finding, HardFail
from coordinator.domain.rubric import POINTS
from coordinator.domain.sprint_file import Criterion, SprintFile
from coordinator.evaluation import kinds
from coordinator.evaluation.bench import Bench
from coordinator.evaluation.references import References, read_references
from coordinator.evaluation.subject import Section, Subject, line_of


@dataclass(frozen=True)
class _Evidence:
    basis: Basis
    text: str
    fix: str = ""
    # A failed check or a missing test fails the round by itself.
    decisive: bool = False
    file: str | None = None


def check_criteria(
    bench: Bench, subject: Subject, tests: Section
) -> tuple[Section, list[CriterionResult]]:
    copy = subject.sprint_file
    criteria = subject.contract.claims(
        copy if isinstance(copy, SprintFile) else None,
        subject.current(subject.contract.design_doc),
    )
    section, results = Section(), []
    for criterion in criteria:
        evidence = _weigh(bench, subject, criterion, tests)
        unproven = evidence.basis == "claimed" and bench.rules.require_evidence
        met = evidence.basis != "failed" and not unproven
        results.append(
            CriterionResult(
                feature_id=criterion.feature_id,
                criterion=criterion.text,
                met=met,
                basis=evidence.basis,
                evidence=evidence.text,
            )
        )
        if not met:
            section.findings.append(_finding(subject, criterion, evidence))
        if evidence.decisive:
            details = f"{criterion.feature_id}: {criterion.text}: {evidence.text}"
            section.hard_fails.append(HardFail(condition="criterion_check_failed", details=details))
    count = sum(result.met for result in results)
    section.points = POINTS["acceptance_criteria"] * count // len(results)
    if 2 * count < len(results):
        details = f"{count} of {len(results)} acceptance criteria are met."
        section.hard_fails.append(HardFail(condition="criteria_below_half", details=details))
    if subject.contract.origin == "executor":
        section.notes.append(
            "The criteria came from the executor: they were neither submitted nor on the base"
            " branch."
        )
    return section, results


def _weigh(bench: Bench, subject: Subject, criterion: Criterion, tests: Section) -> _Evidence:
    if criterion.check:
        return _run_check(bench, subject, criterion.check)
    if not criterion.claimed:
        sprint = subject.contract.sprint_file()
        mark = 'set its `"passes": true`' if sprint and sprint.criteria else "tick its box"
        return _Evidence("failed", "It is not marked as done.", f"Implement it, then {mark}.")
    named = read_references(criterion)
    found = [_test(subject, name, tests) for name in named.tests]
    found += [_file(subject, path, named) for path in named.files]
    if failed := [evidence for evidence in found if evidence.basis == "failed"]:
        return max(failed, key=lambda evidence: evidence.decisive)
    if verified := [evidence.text for evidence in found if evidence.basis == "verified"]:
        return _Evidence("verified", " ".join(verified))
    return _Evidence(
        "claimed",
        " ".join(["Only the executor's word.", *(evidence.text for evidence in found)]).strip(),
        "This repository requires evidence, and the criterion names no file, test or check. "
        "Declare `blocked` so that a person can reword it.",
    )


def _run_check(bench: Bench, subject: Subject, command: str) -> _Evidence:
    finished = bench.at(subject.commit).run(command)
    if finished.ok:
        return _Evidence("verified", f"`{command}` exited with 0.")
    output = shorten(finished.tail(8), 500)
    text = f"`{command}` {bench.ending(finished)}{f': {output}' if output else '.'}"
    return _Evidence("failed", text, f"Make `{command}` exit 0.", decisive=True)


def _file(subject: Subject, path: str, named: References) -> _Evidence:
    files = subject.repo.files(subject.commit)
    matches = [path] if path in files else [name for name in files if name.endswith(f"/{path}")]
    if named.files_are == "gone":
        deleted = (change.old_path or "" for change in subject.changes if change.path is None)
        if not matches or (path not in files and any(n.endswith(f"/{path}") for n in deleted)):
            return _Evidence("verified", f"{path} is gone.")
        return _Evidence("failed", f"{matches[0]} still exists.", "Delete it.", file=matches[0])
    if not matches:
        return _Evidence("failed", f"{path} does not exist.", "Create and commit it.", file=path)
    if named.files_are == "changed":
        if changed := [change.path for change in subject.changes if change.path in matches]:
            return _Evidence("verified", f"{changed[0]} was changed.")
        return _Evidence("failed", f"{matches[0]} is unchanged.", "Update it.", file=matches[0])
    return _Evidence(
        "claimed" if named.files_are == "used" else "verified", f"{matches[0]} exists."
    )


def _test(subject: Subject, name: str, tests: Section) -> _Evidence:
    repo, commit = subject.repo, subject.commit
    files = repo.files(commit)
    holders = [path for path in repo.files_with(commit, name) if kinds.is_code(path)]
    blobs = repo.blobs(files[path].blob for path in holders)
    sources = {path: blobs[files[path].blob].decode("utf-8", "replace") for path in holders}
    definition = re.compile(
        rf"^[^#/\n]*?(?:\b(?:def|func|fn|fun|function|void|class|sub)\s+|\b(?:it|test|describe)\(\s*['\"`])"
        rf"{re.escape(name)}\b|^{re.escape(name)}\s*\(\)",
        re.MULTILINE,
    )
    places = [path for path, source in sources.items() if definition.search(source)]
    places += [path for path in files if re.search(rf"(^|/){re.escape(name)}\.\w+$", path)]
    if not places:
        used = re.compile(rf"^[^#/\n]*\b{re.escape(name)}\b", re.MULTILINE)
        if any(used.search(source) and not kinds.is_test(path) for path, source in sources.items()):
            return _Evidence("claimed", "")
        fix = f"Write the test {name}."
        return _Evidence("failed", f"The test {name} does not exist.", fix, decisive=True)
    if tests.details["tests_pass"]:
        return _Evidence("verified", f"{name} is in {places[0]}, and the suite passes.")
    if any(re.search(rf"\b{name}\b", failing) for failing in tests.details["failing_tests"]):
        return _Evidence("failed", f"The test {name} fails.", "Make it pass.", file=places[0])
    return _Evidence("claimed", f"{name} is in {places[0]}, but the suite fails.")


def _finding(subject: Subject, criterion: Criterion, evidence: _Evidence) -> Finding:
    contract = subject.contract
    sprint = contract.sprint_file()
    paper = contract.sprint if sprint and sprint.criteria else contract.design_doc
    assert paper
    needles = (dump_json(criterion.text)[1:-1], criterion.text[:40], f'"{criterion.feature_id}"')
    return Finding(
        file=evidence.file or paper.path,
        line=None if evidence.file else line_of(subject.current(paper), *needles),
        category="acceptance_criteria",
        issue=f"{criterion.feature_id}: '{criterion.text}' is not met. {evidence.text}",
        suggestion=evidence.fix,
        severity="high",
    )
