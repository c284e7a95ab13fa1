"""`ailang sprint`."""

import os
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from coordinator.cli import plan_text, render
from coordinator.cli.arguments import Args, Group, argument, flag, positive, text
from coordinator.cli.client import Client, RequestRefused, Unreachable, connect, sprint_path
from coordinator.cli.daemon_commands import WORKERS
from coordinator.cli.decision_commands import BY
from coordinator.cli.following import follow_sprint
from coordinator.cli.known_sprints import is_elsewhere, matched_to_sprint
from coordinator.cli.origin import current_repository, origin_fields, recorded_name
from coordinator.cli.plans import find_plan, note_who_runs_it, plan_path, run_plan, submit_plan
from coordinator.cli.sandboxing import NO_SANDBOX, chosen_sandbox
from coordinator.cli.targets import Target, read_target
from coordinator.cli.terminal import StatusLine, print_result, print_stderr, print_text, table, warn
from coordinator.config.paths import StateFolder, repository_root
from coordinator.domain import names
from coordinator.domain.errors import BadInput, UsageError
from coordinator.domain.task_files.registry import FORMATS

group = Group("sprint")

_ID = argument("id", "the sprint's id, or the path of its sprint file, task file or design doc")
_SUBMISSION = (
    _ID,
    argument("--agent", "the executor, if there are several", metavar="EXECUTOR"),
    argument("--branch", "the sprint's branch (default: coordinator/ID)"),
    argument(
        "--id", "the id for a file's sprint, if the usual one is taken", dest="new_id", metavar="ID"
    ),
    BY,
)
_PASSED = ("awaiting_approval", "merging", "merged", "approved")


def _submit(client: Client, args: Args, target: Target) -> Any:
    root = target.root or repository_root(Path.cwd())
    sprint = client.post(
        "/api/sprints",
        **target.fields(relative_to=None if client.local else root),
        sprint=target.content,
        agent=args.agent,
        branch=args.branch,
        by=recorded_name(args),
        **origin_fields(client, args, root),
    )
    for warning in sprint["warnings"]:
        warn(warning)
    return sprint


@group.command(
    "new",
    argument("source", "a design doc with a checklist, or a sentence", nargs="+", type=text),
    argument("--id", "default: from the doc's name, or the sentence's first words"),
    argument("--criterion", "what must hold; name a test or a file", action="append", type=text),
    argument(
        "--check", "a command that must exit 0", action="append", metavar="COMMAND", type=text
    ),
    argument("--depends-on", "a sprint whose work this one needs", action="append", metavar="ID"),
    argument("--allow-test-change", "tests that it may change", action="append", metavar="GLOB"),
)
def new(args: Args) -> None:
    """Write a sprint file. Each flag but --id may be repeated."""
    from coordinator.cli.new_sprint import write_sprint
    from coordinator.cli.preview import preview

    file = write_sprint(args)
    found = {"path": str(file), **preview(str(file))}
    next_step = f"Wrote {os.path.relpath(file)}. Next: ailang sprint run {found['sprint_id']}"
    print_result(args, found, f"{_criteria_table(args, found)}\n\n{next_step}")


@group.command(
    "plan",
    argument("request", "a sentence, a file, or an issue's number or URL", nargs="*", type=text),
    argument("--id", "default: from the request's first words"),
    flag("--submit", "start it as soon as it is ready"),
    argument("--revise", "plan this again; the request is your feedback or answer", metavar="ID"),
    argument("--agent", "the executor, if there are several", metavar="EXECUTOR"),
    BY,
)
def plan(args: Args) -> int:
    """Have the planner draft a sprint with acceptance tests. Nothing starts until it is submitted.

    It exits 0 with a plan, 1 with a question or a draft that failed, and 3 if it could not run.
    """
    return run_plan(args)


@group.command(
    "plans",
    argument("id", "the plan to show (default: list those that have not started)", nargs="?"),
    flag("--log", "print what its planner and its checks printed"),
)
def plans(args: Args) -> None:
    """List the plans, or show one."""
    client = connect(args.config)
    if args.id and args.log:
        found = client.get(f"{plan_path(args.id)}/log")
        print_result(args, found, found["log"].rstrip() or "Nothing has run for it.")
    elif args.id:
        found = client.get(plan_path(args.id))
        print_result(args, found, plan_text.plan(found))
    elif args.log:
        raise UsageError("--log needs the id of a plan.")
    else:
        found = client.get("/api/plans")["plans"]
        print_result(args, found, plan_text.plan_table(found) or "No plan is waiting.")


@group.command(
    "tests",
    argument("id", "a plan, or one of its sprints"),
    flag("--held-out", "print the variants that the executor never sees"),
    argument("--export", "write both into this new folder, to be corrected", metavar="FOLDER"),
)
def tests(args: Args) -> None:
    """Print the acceptance tests that the planner wrote."""
    from coordinator.cli.acceptance_tests import run_tests

    run_tests(args)


@group.command("discard", argument("id", "the plan"))
def discard(args: Args) -> None:
    """Drop a plan that has not started, and stop its planner."""
    found = connect(args.config).post(f"{plan_path(args.id)}/discard")
    print_result(args, found, plan_text.plan(found))


def _plan_of_several(client: Client, target: Target) -> Any:
    """Return the plan that the target names, if that stands for several sprints."""
    found = None if target.file else find_plan(client, target.sprint_id)
    return found if found and len(found["sprints"]) > 1 else None


@group.command("submit", *_SUBMISSION)
def submit(args: Args) -> None:
    """Hand a planned sprint to the executor."""
    target = read_target(args.id, args.new_id)
    client = connect(args.config)
    if whole := _plan_of_several(client, target):
        if args.branch or args.agent:
            raise UsageError("The plan has several sprints, so leave out --branch and --agent.")
        whole = submit_plan(client, args, whole)
        begun = (client.get(sprint_path(each["sprint_id"])) for each in whole["sprints"])
        print_result(args, whole, "\n".join(map(render.state_summary, begun)))
        note_who_runs_it(client)
        return
    sprint = _submit(client, args, matched_to_sprint(client, target))
    print_result(args, sprint, render.state_summary(sprint))
    if sprint["workspace"] is None:
        warn("No workspace is configured, so the sprint is relayed to an agent elsewhere.", "note")
    else:
        note_who_runs_it(client)


@group.command("run", *_SUBMISSION)
def run(args: Args) -> int:
    """Run a sprint in the foreground until it needs a person. Exits 0 on a pass, else 1."""
    from coordinator.cli.foreground import existing_or_temporary_daemon

    target = read_target(args.id, args.new_id)
    while True:
        with existing_or_temporary_daemon(args.config, WORKERS) as client, StatusLine() as status:
            try:
                target = matched_to_sprint(client, target)
                _submit_unless_known(client, args, target)
                write = partial(status.print_above, print_stderr if args.json else print_text)
                sprint = follow_sprint(client, target.sprint_id, write, status=status)
                while sprint["publishing"] and not sprint["publishing_problem"]:
                    time.sleep(0.1)
                    sprint = client.get(sprint_path(target.sprint_id))
                last = f"{sprint_path(target.sprint_id)}/reports/{len(sprint['rounds'])}"
                card = render.score_card(client.get(last)) if sprint["rounds"] else None
                break
            except Unreachable:
                # The daemon that was being followed has stopped, so this command takes over.
                if not (client.local and StateFolder.from_environment().daemon_ends_within(30)):
                    raise
    # The card has the last round's findings.
    on_card = ("open_findings", "test_changes", "attention", "requests", "executor_summary")
    evidence = {**render.evidence_of(sprint), "claimed": (), "unmet": ()}
    rest = {**sprint, **dict.fromkeys(on_card, ""), "evidence": evidence} if card else sprint
    print_result(args, sprint, "\n" + "\n\n".join(filter(None, (card, render.sprint(rest)))))
    return 0 if sprint["state"] in _PASSED else 1


def _submit_unless_known(client: Client, args: Args, target: Target) -> None:
    try:
        known = client.get(sprint_path(target.sprint_id))
    except RequestRefused as error:
        if error.status != 404:
            raise
        if client.get("/status")["mode"] == "relay":
            raise UsageError(
                f"The daemon at {client.url} has no workspace. Run `ailang coordinator add` here."
            ) from None
        known = _submit(client, args, target)
        _ask_to_run(client, target, {})
    else:
        _check_same_repository(client, known, target)
        # Every repository's file has the standard name, so that one says nothing of the place.
        named = args.agent == known["executor"] and args.agent != names.EXECUTOR
        _ask_to_run(client, target, {} if named else origin_fields(client, args, target.root))
        warn(
            "It was submitted before, so it goes on from where it stands, with that snapshot.",
            "note",
        )
    if known.get("waiting_on") == "claim":
        print_stderr(render.state_summary(known))


def _ask_to_run(client: Client, target: Target, origin: dict[str, Any]) -> None:
    try:
        client.post(f"{sprint_path(target.sprint_id)}/run", **origin)
    except RequestRefused as error:
        # A daemon of the first release has no such route, and runs every sprint.
        if error.status != 404:
            raise


def _check_same_repository(client: Client, known: Any, target: Target) -> None:
    workspace, root = known["workspace"], target.root or repository_root(Path.cwd())
    if workspace is None or is_elsewhere(client, known, target):
        where = f"in {workspace}" if workspace else "that is relayed, with no workspace"
        served = str(root) in client.get("/status")["workspaces"]
        add = "" if served else " `ailang coordinator add` has the daemon serve this repository."
        raise BadInput(
            f"The id {target.sprint_id} is taken by a sprint {where}. Choose another.{add}"
        )


@group.command(
    "evaluate",
    _ID,
    argument("--branch", "the branch to judge (default: the current one)"),
    argument("--base", "default: `merge_branch`, else dev, else the default branch"),
    argument("--round", "default: the next free one", type=positive, metavar="N"),
    argument("--env", "pass this variable on to the checks", action="append", metavar="NAME"),
    argument("--holdout-dir", "default: the evaluator's `holdout_dir`", metavar="FOLDER"),
    NO_SANDBOX,
)
def evaluate(args: Args) -> int:
    """Judge a branch of this repository once, and write the report. Nothing is moved."""
    from coordinator.config.paths import find_config
    from coordinator.config.settings import load_settings
    from coordinator.domain.markers import print_markers
    from coordinator.domain.messages import Located
    from coordinator.jobs.standalone import EvaluationRequest, evaluate_here

    root = current_repository("judge")
    branch, base = (name and names.branch(name) for name in (args.branch, args.base))
    located = Located.model_validate(
        {**read_target(args.id).fields(relative_to=root), "branch": branch}
    )
    settings = load_settings(find_config(args.config))
    holdout = Path(args.holdout_dir).resolve() if args.holdout_dir else None
    sandbox = chosen_sandbox(args, settings, *filter(None, [holdout]))
    pair, env = settings.pair_in(str(root)), tuple(args.env or ())
    request = EvaluationRequest(located, base, args.round, env, pair, holdout, sandbox, settings)
    with StatusLine() as status:
        progress = status.show if status.live else print_stderr
        done = evaluate_here(root, request, progress)
    for warning in done.warnings:
        warn(warning)
    report = done.report.model_dump(mode="json")
    print_result(
        args, report, f"{render.score_card(report)}\n\n{print_markers(done.report, done.path)}"
    )
    return 0 if done.report.passed else 1


@group.command(
    "check", argument("path", "a sprint file, task file or design doc, or a sprint's id")
)
def check(args: Args) -> None:
    """Show how each criterion of a sprint file or design doc will be verified."""
    from coordinator.cli.preview import preview

    found = preview(args.path)
    print_result(args, found, _criteria_table(args, found))


def _criteria_table(args: Args, found: dict[str, Any]) -> str:
    for warning in () if args.json else found["warnings"]:
        warn(warning)
    rows = [
        (c["feature_id"], "yes" if c["claimed"] else "no", c["criterion"][:70], c["verification"])
        for c in found["criteria"]
    ]
    heading = f"{found['sprint_id']}: {len(rows)} criteria"
    if found["format"]:
        heading += f", read as {FORMATS[found['format']].title}"
    if found["github_issues"]:
        heading += ", for " + ", ".join(f"#{number}" for number in found["github_issues"])
    return f"{heading}\n{table([('FEATURE', 'CLAIMED', 'CRITERION', 'THE EVALUATOR'), *rows])}"


@group.command("history", argument("folder", "default: this repository's reports", nargs="?"))
def history(args: Args) -> None:
    """Show the scores by round in a folder of reports, ours or AILANG's."""
    from coordinator.evaluation.past_reports import past_reports

    own = (repository_root(Path.cwd()) or Path.cwd()) / names.REPORTS_FOLDER
    place = (
        Path(args.folder)
        if args.folder
        else own
        if own.is_dir()
        else StateFolder.from_environment().reports
    )
    if args.folder and not place.exists():
        raise BadInput(f"The folder {args.folder} does not exist.")
    reports, problems = past_reports(place)
    if place.is_file() and problems:
        raise BadInput(problems[0])
    for problem in problems:
        warn(problem)
    rows = [(r.sprint_id, r.evaluation_round, r.result, r.total_score, r.path) for r in reports]
    listing = table([("SPRINT", "ROUND", "RESULT", "SCORE", "REPORT"), *rows])
    print_result(
        args, [asdict(report) for report in reports], listing if rows else f"No reports in {place}."
    )
