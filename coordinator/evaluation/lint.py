"""Phase 2, lint: only findings that the base does not have cost points."""

import re
from collections import Counter

from coordinator.domain.documents import shorten
from coordinator.domain.errors import CouldNotRun
from coordinator.domain.report import Finding, HardFail
from coordinator.domain.rubric import POINTS
from coordinator.evaluation.bench import Bench, Site
from coordinator.evaluation.diagnostics import Diagnostic, read_diagnostics
from coordinator.evaluation.subject import Section, Subject
from coordinator.runners.process import Finished

_CLEAN, _WARNINGS_ONLY = POINTS["lint_clean"], 5
_LISTED = 20
_MISSING_TOOL = re.compile(
    r"(: (command )?not found|No such file or directory|No module named \S+)$", re.M
)


def check_lint(bench: Bench, subject: Subject, with_base_rules: str) -> Section:
    """`with_base_rules` is the work under the base's lint configuration."""
    section = _score(bench, subject, subject.commit)
    if with_base_rules == subject.commit or section.points == 0:
        return section
    strict = _score(bench, subject, with_base_rules)
    if strict.points > 0:
        return section
    details = "The branch's lint configuration hides new errors that the base's finds."
    strict.hard_fails.append(HardFail(condition="checks_tampered", details=details))
    fix = "Fix it, and restore the lint configuration."
    strict.findings = [
        finding.model_copy(update={"suggestion": fix}) for finding in strict.findings
    ]
    return strict


def _score(bench: Bench, subject: Subject, commit: str) -> Section:
    command = bench.commands.lint
    if command is None:
        return Section(_CLEAN, details={"lint_clean": True, "lint_command": None})
    finished, found = _lint(bench.at(commit), command)
    if found:
        before, known = _lint(bench.at(subject.fork), command)
        if not before.ok and not any(d.file for d in known) and _MISSING_TOOL.search(before.output):
            raise CouldNotRun(
                f"`{command}` cannot run, on the base either: {shorten(before.tail(3), 300)} "
                "Install the linter, or set `checks.lint`.",
                permanent=True,
            )
        found = _new(found, known, subject)
        if before.ok and not finished.ok and not found:
            found = [Diagnostic(None, None, f"`{command}` {bench.ending(finished.exit_code)}.")]
    errors = not finished.ok and not all(diagnostic.warning for diagnostic in found)
    points = 0 if errors else _WARNINGS_ONLY if found else _CLEAN
    findings = [
        Finding(
            file=diagnostic.file,
            line=diagnostic.line,
            category="lint",
            issue=shorten(diagnostic.message, 400),
            suggestion=f"Fix it, and check with `{command}`.",
            severity="medium" if errors else "low",
        )
        for diagnostic in found[:_LISTED]
    ]
    details = {"lint_clean": not found, "lint_command": command, "lint_output": finished.tail()}
    return Section(points, findings, details=details)


def _lint(site: Site, command: str) -> tuple[Finished, list[Diagnostic]]:
    finished = site.run(command)
    if placed := list(read_diagnostics(finished.output, site.locate)):
        return finished, placed
    # With no places to go by, each line of a failing linter's output counts as a finding.
    lines = [
        Diagnostic(site.locate(line.split()[-1]), None, line.strip())
        for line in finished.output.split("\n")
        if line.strip() and not re.match(r"make(\[\d+\])?: (\*\*\*|Entering|Leaving)", line)
    ]
    if finished.ok:
        return finished, [line for line in lines if re.match(r"\W*warning\b", line.message, re.I)]
    return finished, lines or [
        Diagnostic(None, None, f"`{command}` {site.bench.ending(finished.exit_code)}.")
    ]


def _new(found: list[Diagnostic], known: list[Diagnostic], subject: Subject) -> list[Diagnostic]:
    """Lines shift and files move, so findings are matched by file and wording."""
    moved = {change.old_path: change.path for change in subject.changes if change.old_path}

    def key(file: str | None, message: str) -> tuple[str | None, str]:
        return file, re.sub(r"(?<![A-Za-z\d])\d+", "#", message)

    unmoved = {(d.file, d.line, d.message) for d in known}
    spare = Counter(key(moved.get(d.file or "", d.file), d.message) for d in known)
    new = []
    for diagnostic in sorted(found, key=lambda d: (d.file, d.line, d.message) not in unmoved):
        spare[key(diagnostic.file, diagnostic.message)] -= 1
        if spare[key(diagnostic.file, diagnostic.message)] < 0:
            new.append(diagnostic)
    return new
