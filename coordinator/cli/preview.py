"""`sprint check`: the criteria of a file, and what the evaluator will do about each."""

from pathlib import Path
from typing import Any

from coordinator.cli.targets import named_file, names_a_file, path_in_repository, read_contract
from coordinator.config.paths import repository_root
from coordinator.domain import markdown, names
from coordinator.domain.contract import Contract
from coordinator.domain.globs import matcher
from coordinator.domain.task_files.ids import sprint_id_of
from coordinator.domain.task_files.recognition import nothing_open
from coordinator.evaluation.check_scripts import CheckScripts, is_named_as_a_check
from coordinator.evaluation.file_kinds import is_code
from coordinator.evaluation.references import how_verified, is_only_claimed, named_evals
from coordinator.repo.repository import Repository


def _committed(root: Path) -> list[str]:
    repo = Repository(root)
    head = repo.resolve("HEAD")
    return list(repo.files(head)) if head else []


def _fixed_scripts(root: Path, contract: Contract) -> list[str]:
    """Return a warning for each script that decides a check, unless its name says so."""
    repo, checks = Repository(root), [c.check for c in contract.criteria() if c.check]
    if not (checks and (head := repo.resolve("HEAD"))):
        return []
    scripts, allowed = CheckScripts(repo, head), matcher(contract.allowed_test_changes)
    return [
        f"`{check}` runs the base branch's copy of {path}. If the sprint is to change that file,"
        " list it under `allowed_test_changes`."
        for check in checks
        for path in sorted(scripts.of(check))
        if is_code(path) and not (allowed(path) or is_named_as_a_check(path))
    ]


def preview(value: str) -> dict[str, Any]:
    """Return a sprint's id, how each criterion will be verified, and the warnings."""
    here = repository_root(Path.cwd()) or Path.cwd()
    file = (
        named_file(value)
        if names_a_file(value)
        else here / names.default_sprint_path(names.sprint_id(value))
    )
    contract = read_contract(file)
    sprint, doc = contract.sprint_file(), contract.design_doc
    warnings = [*(sprint.warnings if sprint else ()), *contract.warnings, *nothing_open(contract)]
    if sprint and sprint.design_doc and not doc:
        warnings.append(f"The design doc {sprint.design_doc} does not exist.")
    if doc and contract.needs_doc_status and not markdown.find_status(doc.text):
        warnings.append("The design doc has no status line, which costs 5 points.")
    criteria = contract.claims_at_start()
    if not criteria:
        warnings.append(contract.no_criteria())
    if named := [name for criterion in criteria for name in named_evals(criterion)]:
        committed = _committed(repository_root(file.parent) or here)
        warnings += [
            f"The eval {name} is not committed. Only one that the base branch has is evidence."
            for name in dict.fromkeys(named)
            if not any(f"/{path}".endswith(f"/{name}") for path in committed)
        ]
    warnings += _fixed_scripts(repository_root(file.parent) or here, contract)
    if unproven := sum(map(is_only_claimed, criteria)):
        warnings.append(
            f"{unproven} of {len(criteria)} criteria would rest on the executor's word. Name a "
            "test or a file in each, or give it a `check` command."
        )
    return {
        "sprint_id": names.sprint_id(sprint_id_of(contract, path_in_repository(file))),
        "format": contract.task_format,
        "github_issues": list(sprint.github_issues if sprint else ()),
        "criteria": [
            {
                "feature_id": criterion.feature_id,
                "criterion": criterion.text,
                "claimed": criterion.claimed,
                "verification": how_verified(criterion),
            }
            for criterion in criteria
        ],
        "warnings": warnings,
    }
