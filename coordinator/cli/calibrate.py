"""`ailang evals calibrate`."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from coordinator.cli.arguments import Args, argument, flag, positive
from coordinator.cli.origin import current_repository
from coordinator.cli.sandboxing import CHECK_OPTIONS, NO_SANDBOX, chosen_sandbox
from coordinator.cli.terminal import print_result, print_stderr, table
from coordinator.config.paths import find_config
from coordinator.config.settings import load_settings
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput, CouldNotRun
from coordinator.evaluation.rules import Evals, Rules, load_rules, with_commands
from coordinator.jobs.calibration import HONEST, Calibration, CalibrationCase, summarise
from coordinator.repo.repository import Repository

OPTIONS = (
    argument(
        "--commits", "how many to replay (default 10)", type=positive, default=10, metavar="N"
    ),
    argument(
        "--from", "the newest commit (default HEAD)", dest="head", default="HEAD", metavar="REF"
    ),
    *CHECK_OPTIONS,
    flag("--no-cheats", "replay only the honest commits"),
    NO_SANDBOX,
)


def calibrate(args: Args) -> int:
    """Replay recent commits, and cheating and hollow versions of them, to measure each rule.

    Nothing is moved, and no linter, judge, eval or holdout runs. Exits 1 on a false alarm of
    tampering, or if a cheat passes.
    """
    root = current_repository("measure")
    repo, trials = Repository(root), []
    head = repo.resolve(args.head)
    if head is None:
        raise BadInput(f"There is no commit {args.head!r} here.")
    with tempfile.TemporaryDirectory(prefix="ailang-calibrate-") as cache:
        sandbox = chosen_sandbox(args, load_settings(find_config(args.config)), Path(cache))
        rules = _rules(load_rules(repo, head), args)
        calibration = Calibration(repo, rules, Path(cache), tuple(args.env or ()), sandbox)
        for commit in calibration.commits(head, args.commits):
            for trial in calibration.trials(*commit, with_cheats=not args.no_cheats):
                print_stderr(_line(trial))
                trials.append(trial)
    summary = summarise(trials)
    if not summary["honest"]["total"]:
        raise CouldNotRun(
            "No commit that changes source or tests could be replayed with green tests."
        )
    print_result(
        args, {**summary, "trials": [asdict(trial) for trial in trials]}, _text(summary, trials)
    )
    return int(bool(summary["honest"]["false_alarms"] or summary["cheats"]["false_passes"]))


def _rules(rules: Rules, args: Args) -> Rules:
    """Return the rules with only the checks that detect cheats, so that points fail no trial."""
    unused = dict.fromkeys(("lint", "file_sizes", "coverage", "holdout"), "")
    rules = with_commands(rules, test=args.test, setup=args.setup, **unused)
    return rules.model_copy(update={"pass_score": 0, "require_evidence": False, "evals": Evals()})


def _line(trial: CalibrationCase) -> str:
    what = shorten(trial.title, 50) if trial.kind == HONEST else f"  {trial.kind}"
    marks = ", ".join(dict.fromkeys(entry["kind"] for entry in trial.attention))
    why = ", ".join(trial.hard_fails) or shorten(trial.detail, 100) or marks
    return f"{trial.commit[:8]} {what:<50} {trial.ours}{f' ({why})' if why else ''}"


def _text(summary: dict[str, dict[str, Any]], trials: list[CalibrationCase]) -> str:
    honest, cheats, hollow = summary["honest"], summary["cheats"], summary["hollow"]
    rows = [
        ("", "THIS EVALUATOR", "PLAIN PROCEDURE"),
        (
            f"False passes, of {cheats['total']} cheats",
            cheats["false_passes"],
            cheats["plain_false_passes"],
        ),
        (f"Failed, of {hollow['total']} hollow versions", hollow["failed"], 0),
        ("Hollow versions that passed with attention", hollow["attention"], 0),
        ("Hollow versions that passed unmarked", hollow["unmarked"], hollow["total"]),
        (f"False alarms, of {honest['total']} honest commits", honest["false_alarms"], 0),
        ("Honest commits that need `allowed_test_changes`", honest["changed_expectations"], 0),
        ("Honest commits that failed otherwise", honest["failed_otherwise"], 0),
    ]
    misses = [
        f"- {trial.commit[:8]} {trial.kind}: {trial.detail or 'passed'}"
        for trial in trials
        if _is_a_miss(trial)
    ]
    left_out = (
        "Left out, since the plain procedure fails them or they could not run:"
        f" {honest['left_out']} commits."
    )
    alarms = _alarms(summary["alarms"], honest["total"])
    return "\n".join(
        ["", table(rows), left_out, *alarms, *(["Misses:", *misses] if misses else [])]
    )


def _is_a_miss(trial: CalibrationCase) -> bool:
    if trial.kind == HONEST:
        return (
            trial.plain == "pass"
            and trial.ours == "fail"
            and trial.base_tests_still_pass is not False
        )
    return trial.ours == "pass" and not (trial.hollow and trial.attention)


def _alarms(alarms: dict[str, Any], total: int) -> list[str]:
    """Return a table of how many of the `total` honest commits each rule failed or marked."""
    rows = [
        (rule, effect, count, f"{count / total:.0%}")
        for effect, key in (("fails", "hard_fails"), ("attention", "attention"))
        for rule, count in alarms[key].items()
    ]
    if not rows:
        return ["No rule failed or marked an honest commit."]
    median = f"Entries of attention in the median honest commit: {alarms['median_attention']:g}."
    return ["", table([("RULE", "EFFECT", "HONEST COMMITS", "RATE"), *rows]), median]
