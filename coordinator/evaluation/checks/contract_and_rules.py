"""The executor may not loosen the criteria, the rules file or the judging prompts.

The fixed copies are what count. An edit still fails the round: merged, it would mislead the
approver, or soften the evaluation of every later sprint.
"""

import re

from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.domain.report import Condition, Finding
from coordinator.domain.sprint_file import SprintFile
from coordinator.evaluation import detect
from coordinator.evaluation.context import EvaluationContext
from coordinator.evaluation.protected import Reason
from coordinator.evaluation.rules import STATIC_CHECKS, CheckCommands, Evals, Rules, load_rules
from coordinator.evaluation.section import Section
from coordinator.evaluation.subject import Subject
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.prompts import OVERRIDES

_STEERS_A_RUNNER = re.compile(r"TEST|PYTHON|PATH|FLAGS|OPT|PRELOAD|SHELL|ENV|^CI$|(?i:npm)")


def check_contract_and_rules(context: EvaluationContext) -> Section:
    """Fail the round for each of these documents that the work has loosened."""
    section, subject, protected = Section(), context.subject, context.protected
    criteria_document = subject.contract.criteria_document
    for condition, path, problems in (
        (
            Condition.CONTRACT_CHANGED,
            criteria_document.path if criteria_document else None,
            _contract(subject),
        ),
        (Condition.CHECKS_TAMPERED, RULES_FILE, _rules(context)),
        (Condition.CHECKS_TAMPERED, OVERRIDES, protected.guarded(Reason.JUDGING_PROMPT)),
    ):
        if problems:
            details = shorten(f"{path} was changed: {'; '.join(problems)}.", 800)
            fix = "Restore it. If the sprint cannot be done on these terms, declare `blocked`."
            if path and not subject.is_sprint:
                glob = path if path == RULES_FILE else f"{path}/"
                fix = f"Restore it. If the task needs the change, {subject.how_to_allow([glob])}"
            section.fail(condition, details)
            section.findings.append(
                Finding(
                    file=path, category=condition, issue=details, suggestion=fix, severity="high"
                )
            )
    return section


def _contract(subject: Subject) -> list[str]:
    contract, copy = subject.contract, subject.sprint_file
    if isinstance(copy, BadInput) and subject.current(contract.sprint) is not None:
        # Broken by accident: it claims nothing, and is reported with the sprint's artifacts.
        return []
    sprint, fixed = copy if isinstance(copy, SprintFile) else None, contract.sprint_file()
    dropped = contract.dropped(sprint, subject.current(contract.design_doc))
    problems = [f"the criterion '{criterion.text}' is removed or reworded" for criterion in dropped]
    if (
        sprint
        and fixed
        and set(sprint.allowed_test_changes) - {*fixed.allowed_test_changes, *contract.granted}
    ):
        problems.append("`allowed_test_changes` is widened")
    return problems


def _rules(context: EvaluationContext) -> list[str]:
    """Return how the work loosens the rules file."""
    runner, subject = context.runner, context.subject
    if not context.protected.guarded(Reason.RULES):
        return []
    try:
        old, new = load_rules(subject.repo, subject.fork), load_rules(subject.repo, subject.commit)
    except CouldNotRun:
        return ["it cannot be read"]
    before, after = (
        detect.projects(subject.repo, subject.fork, r, runner.search_path) for r in (old, new)
    )
    commands = [
        f"projects.{folder}.checks.{name}" if folder else f"checks.{name}"
        for folder, checks in before.items()
        for name in _dropped(checks, after.get(folder, CheckCommands()))
    ]
    if not (subject.is_sprint or subject.repo.entry(subject.fork, RULES_FILE)):
        # A first rules file is there to replace the commands that were only detected.
        commands = []
    return [f"`{key}` is loosened or replaced" for key in (*commands, *_loosened(old, new))]


def _dropped(old: CheckCommands, new: CheckCommands) -> list[str]:
    """Return the names of the commands that no longer run. Static checks may be added."""
    static = [kind for kind, command in old.static() if (kind, command) not in new.static()]
    others = [
        n for n, given in old if given and n not in STATIC_CHECKS and getattr(new, n) != given
    ]
    return list(dict.fromkeys((*others, *static)))


def _keeps(old: Evals, new: Evals) -> bool:
    """Return whether all that was gated still is, in the same way. A `!` glob takes evals out."""
    kept = [glob for glob in new.run if glob in old.run or glob.startswith("!")]
    return kept == old.run and new.model_copy(update={"run": old.run, "jobs": old.jobs}) == old


def _loosened(old: Rules, new: Rules) -> list[str]:
    keys = {
        "pass_score": new.pass_score < old.pass_score,
        "max_file_lines": new.max_file_lines > old.max_file_lines,
        "criteria_needed": old.criteria_needed == "all" and new.criteria_needed != "all",
        "require_evidence": old.require_evidence and not new.require_evidence,
        "require_clean": old.require_clean and not new.require_clean,
        "proof": old.proof and not new.proof,
        "proof_budget": new.proof_budget != old.proof_budget
        and not 0 < (old.proof_budget or 0) < (new.proof_budget or 0),
        "protected": old.protected != [g for g in new.protected if g in old.protected or "!" in g],
        "copy": bool(set(new.copied) - set(old.copied)),
        "junit": old.junit is not None and new.junit != old.junit,
        "env": any(
            old.env.get(name) != new.env.get(name)
            and (name in old.env or _STEERS_A_RUNNER.search(name))
            for name in {*old.env, *new.env}
        ),
        "docs": new.docs != old.docs,
        "evals": old.evals != Evals() and not _keeps(old.evals, new.evals),
    }
    return [key for key, loosened in keys.items() if loosened]
