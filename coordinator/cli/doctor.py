"""`ailang coordinator init` and `doctor`."""

import re
import shutil
import textwrap
from contextlib import closing
from dataclasses import asdict

from coordinator.cli.arguments import Args
from coordinator.cli.in_process import open_context
from coordinator.cli.origin import current_repository
from coordinator.cli.terminal import StatusLine, print_result, print_text, table
from coordinator.config.paths import write_atomically
from coordinator.domain.documents import printable
from coordinator.domain.errors import UsageError
from coordinator.evaluation.rules import CheckCommands
from coordinator.forge.registry import FORGES
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.repo.workspace import Workspace
from coordinator.setup.checkup import Checkup
from coordinator.setup.diagnosis import Diagnosis
from coordinator.setup.initial_files import (
    CONFIG_FILE,
    REPORTS_IGNORE_FILE,
    REPORTS_IGNORE_TEXT,
    config_text,
    rules_text,
)
from coordinator.setup.merge_method import choose_merge_method
from coordinator.setup.survey import Survey, survey
from coordinator.setup.verify_workflow import workflow_file

_INDENT = " " * 27


def run_init(args: Args) -> None:
    """Write the configuration files that do not exist yet, and print what was found."""
    root = current_repository("set up")
    if args.forge not in (None, *FORGES):
        raise UsageError(f"--forge takes {' or '.join(FORGES)}.")
    if args.forge_url and not re.fullmatch(r"https?://[^@?#\s/][^@?#\s]*", args.forge_url):
        raise UsageError("--forge-url takes the forge's site, such as https://git.example.com.")
    found, approvers = survey(root, args.forge, args.forge_url), args.approver or []
    if approvers and not found.forge:
        known = " or ".join(forge_type.title for forge_type in FORGES.values())
        raise UsageError(f"--approver is for pull requests, but `origin` is on no {known}.")
    method = "merge"
    if approvers and found.forge and not (root / CONFIG_FILE).exists():
        if found.forge_question:
            raise UsageError(found.forge_question)
        method = choose_merge_method(Workspace(root), found.forge, found.base_branch)
    files = {CONFIG_FILE: config_text(found, approvers, method), RULES_FILE: rules_text(found)}
    if args.workflow is not None:
        files |= workflow_file(found, args.workflow)
    written = [n for n, text in files.items() if write_atomically(root / n, text, replace=False)]
    kept = [name for name in files if name not in written]
    write_atomically(root / REPORTS_IGNORE_FILE, REPORTS_IGNORE_TEXT, replace=False)
    forge = found.forge and f"{found.forge.repo} on {found.forge.type}"
    if found.forge_question:
        forge = f"{forge} (a guess)"
    rows = [
        ("Base branch:", found.base_branch),
        *_check_rows(found),
        ("Agents:", ", ".join(found.providers) or f"none found: name yours in {CONFIG_FILE}"),
        *(
            [("Forge:", f"{forge}{'' if approvers else ', off until you name its approvers'}")]
            if forge
            else []
        ),
        *(("Wrote:", name) for name in written),
        *(("Left as it is:", name) for name in kept),
    ]
    to_commit = [name for name in written if name != CONFIG_FILE]
    steps = [
        *(
            [
                f"git add {' '.join(to_commit)} && git commit -m 'Say how sprints are judged'"
                f"   # on {found.base_branch}"
            ]
            * bool(to_commit)
        ),
        "ailang coordinator doctor",
    ]
    result = {
        "written": written,
        "kept": kept,
        "base_branch": found.base_branch,
        "checks": _as_json(found.checks),
        "projects": {p.folder: {"checks": _as_json(p.checks)} for p in found.plan.projects[1:]},
        "not_run": found.plan.not_run,
        "providers": found.providers,
        "forge": found.forge and found.forge.model_dump(),
    }
    print_result(args, result, "\n  ".join([f"{table(rows)}\n\nNext:", *steps]))


def _as_json(checks: CheckCommands) -> dict[str, str]:
    """Return each check as one string, which is what scripts that read `--json` expect."""
    given = checks.model_dump(exclude_none=True).items()
    return {name: c if isinstance(c, str) else " && ".join(c) for name, c in given if c}


def _check_rows(found: Survey) -> list[tuple[str, str]]:
    rows = []
    for project in found.plan.projects:
        checks, place = project.checks, f" in {project.folder}" if project.folder else ""
        commands = [("setup", checks.setup), ("test", checks.test), *checks.static()]
        rows += [(f"{name.capitalize()}{place}:", text) for name, text in commands if text]
    for name in ("Test", "Lint"):
        if not any(label.startswith(name) for label, _ in rows):
            rows.append((f"{name}:", "none found"))
    rows += [("Not run:", sentence) for sentence in found.plan.not_run]
    return [(label, " ".join(printable(text).split("\n"))) for label, text in rows]


def run_doctor(args: Args) -> int:
    """Print each diagnosis as it is made. Returns 1 if any is a problem."""
    found = []
    with closing(open_context(args.config)) as ctx, StatusLine() as status:
        checkup = Checkup(ctx, quick=args.quick)
        status.show("Trying the set-up")
        for diagnosis in checkup:
            found.append(diagnosis)
            if not args.json:
                status.print_above(print_text, _lines(diagnosis))
    problems = sum(diagnosis.status == "problem" for diagnosis in found)
    result = {
        "ready": not problems,
        "best_score": checkup.best_score,
        "checks": [asdict(diagnosis) for diagnosis in found],
    }
    print_result(args, result, f"\n{_conclusion(checkup, problems, quick=args.quick)}")
    return int(bool(problems))


def _conclusion(checkup: Checkup, problems: int, *, quick: bool) -> str:
    """Return the last line. It says "Ready" only if a sprint that is started now will run."""
    if problems:
        return f"Problems to fix: {problems}."
    if checkup.unattended:
        return (
            f"No problem was found, but nothing here starts {', '.join(checkup.unattended)}, so a"
            " sprint waits until an agent elsewhere claims it. To start one here, set its"
            " `provider` or `invoke`."
        )
    if quick:
        return "No problem was found. Without --quick, the checks and the agents are tried too."
    if checkup.can_plan:
        return 'Ready. Start with: ailang sprint plan "What to build"'
    return 'Ready. Start with: ailang sprint new "What to build" --criterion "What must hold"'


def _lines(diagnosis: Diagnosis) -> str:
    lead = f"{diagnosis.status:<8} {diagnosis.name:<17} "
    width = max(shutil.get_terminal_size((10_000, 24)).columns, 60)
    first, *rest = diagnosis.detail.split("\n")
    wrapped = textwrap.fill(
        first,
        width,
        initial_indent=lead,
        subsequent_indent=_INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
    # Further lines are lists, output or text to copy, which wrapping would spoil.
    return "\n".join([wrapped, *(f"{_INDENT}{line}".rstrip() for line in rest)])
