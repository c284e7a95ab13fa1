"""`ailang evals run` and `run-all`: builds a batch from their options, and prints its results."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from coordinator.cli.arguments import Args, argument, flag, positive
from coordinator.cli.sandboxing import NO_SANDBOX, chosen_sandbox
from coordinator.cli.terminal import StatusLine, print_json, print_text, warn
from coordinator.config.paths import find_config, write_atomically
from coordinator.config.settings import Settings, load_settings
from coordinator.domain.documents import shorten
from coordinator.domain.errors import BadInput, CouldNotRun, UsageError
from coordinator.domain.times import duration
from coordinator.evals import baseline as baselines
from coordinator.evals.agent_resolver import NO_AGENT, AgentResolver, is_model
from coordinator.evals.batch import JOBS, Batch, BatchEntry, BatchListener
from coordinator.evals.discovery import EvalSource, work_tree
from coordinator.evals.file_runner import EvalFileRunner, PrepareFolder
from coordinator.evals.isolation import PrivateCopy
from coordinator.evals.junit import junit_xml
from coordinator.evals.results import SCRIPTED, Attempt, EvalResult, Status, exit_code
from coordinator.evals.suite_runner import live_entries, scripted_entries
from coordinator.evaluation.rules import Evals, parse_rules
from coordinator.jobs.scratch import scratch_shell
from coordinator.repo.repository import Repository, read_inside
from coordinator.repo.sprint_documents import RULES_FILE
from coordinator.runners.prompts import Prompts
from coordinator.runners.sandbox import Access

OPTIONS = (
    argument("--agent", "who runs them: an agent's id, claude, or anthropic:MODEL", metavar="ID"),
    argument(
        "--judge", "who grades; the first agent then never sees the expectation", metavar="ID"
    ),
    flag("--isolate", "run each in a private copy of the project, not in this folder"),
    argument("--repeat", "run each so many times, for a pass rate", type=positive, metavar="N"),
    argument("--jobs", f"how many at once (default {JOBS})", type=positive, metavar="N"),
    argument("--timeout", "for each run, such as 10m (default: the agent's)", metavar="TIME"),
    argument("--env", "pass this variable on to the agents", action="append", metavar="NAME"),
    argument("--junit", "write JUnit XML to this file", metavar="FILE"),
    argument(
        "--baseline", f"accepted pass rates (default {baselines.DEFAULT_PATH})", metavar="FILE"
    ),
    flag("--save-baseline", "accept this run's pass rates"),
    flag("--scripted", "run only the scripted twins of Python suites, with no model"),
    NO_SANDBOX,
)
_STATUS_WORDS: dict[Status, tuple[str, str]] = {
    "pass": ("PASS", "passed"),
    "fail": ("FAIL", "failed"),
    "no_verdict": ("NO VERDICT", "gave no verdict"),
    "could_not_run": ("COULD NOT RUN", "could not run"),
    "skipped": ("SKIP", "skipped"),
}
_REASON_LINES = 12
NO_EVALS = "There are no evals here. `ailang evals create NAME` writes one."


def run_evals(args: Args, root: Path, found: Sequence[EvalSource]) -> int:
    """Run the evals in `found`, print their results, and return the exit code."""
    if args.scripted and (args.save_baseline or args.agent or args.judge):
        raise UsageError("--scripted asks no model, so it takes no agent, judge or new baseline.")
    if (args.repeat or 0) > baselines.MAX_RUNS:
        raise UsageError(f"--repeat can be {baselines.MAX_RUNS} at most.")
    rules = parse_rules(read_inside(root, RULES_FILE), RULES_FILE).evals
    settings = load_settings(None if args.scripted else find_config(args.config))
    file = Path(args.baseline) if args.baseline else root / rules.baseline
    baseline = _read_baseline(args, file)
    launches = not args.scripted and not all(each.is_suite for each in found)
    sandbox = chosen_sandbox(args, settings) if launches else None
    # Under --json, nothing that a suite prints may reach the standard output.
    with (
        scratch_shell(args.env or (), sandbox) as shell,
        redirect_stdout(sys.stderr if args.json else sys.stdout),
        EvalProgress() as progress,
    ):
        entries = _entries(args, root, found, settings, rules)
        shell_with_access = shell.granting(_access(args, root))
        batch = Batch(
            shell_with_access, baseline, args.repeat or rules.repeat, args.jobs or rules.jobs
        )
        results = batch.run(entries, progress)
        if args.save_baseline:
            results = _save_baseline(results, baseline, file)
        progress.close_with(summary(results))
    if args.junit:
        write_atomically(Path(args.junit), junit_xml(results))
    code = exit_code(results)
    if args.json:
        print_json({"result": "fail" if code else "pass", "evals": [r.fields() for r in results]})
    return code


def _entries(
    args: Args, root: Path, found: Sequence[EvalSource], settings: Settings, rules: Evals
) -> list[BatchEntry]:
    if args.scripted:
        skipped = Attempt("skipped", "It needs an agent, and has no scripted twin.")
        return [
            entry
            for each in found
            for entry in (
                scripted_entries(each, root) if each.is_suite else [_entry(each, skipped)]
            )
        ]
    resolver = AgentResolver(settings, settings.pair_in(str(root)))
    name, judge_name = args.agent or rules.agent, args.judge or rules.judge
    agents = [resolver.named(name)] if name else resolver.defaults(with_executor=True)
    judge = resolver.named(judge_name) if judge_name else None
    timeout, here = _timeout(args), Path.cwd().resolve()
    stage: PrepareFolder = (
        PrivateCopy(root, here) if args.isolate else lambda _shell, _withheld: here
    )
    prompts = Prompts(lambda path: read_inside(root, path))
    trial = (
        EvalFileRunner(agents[0], judge, stage, here, prompts, timeout=timeout)
        if agents
        else Attempt.failed_to_run(CouldNotRun(NO_AGENT))
    )
    model = next(filter(is_model, agents), None)
    if model and timeout:
        model = model.model_copy(update={"timeout": timeout})
    return [
        entry
        for each in found
        for entry in (live_entries(each, root, model) if each.is_suite else [_entry(each, trial)])
    ]


def _entry(found: EvalSource, runner: EvalFileRunner | Attempt) -> BatchEntry:
    try:
        file = found.read()
    except BadInput as error:
        return BatchEntry(found.path, found.file.name, Attempt("fail", str(error)))
    return (
        runner.entry(file)
        if isinstance(runner, EvalFileRunner)
        else BatchEntry(file.path, file.title, runner)
    )


def _timeout(args: Args) -> float | None:
    try:
        seconds = duration(args.timeout) if args.timeout is not None else None
    except BadInput as error:
        raise UsageError(f"--timeout: {error}") from None
    if seconds == 0:
        raise UsageError("--timeout must be more than 0.")
    return seconds


def _access(args: Args, root: Path) -> Access:
    history = Repository(root).object_folders if work_tree(root) else ()
    if args.isolate:
        return Access(readable=(root, *history))
    return Access(readable=tuple(p for p in history if root not in p.parents), writable=(root,))


def _read_baseline(args: Args, file: Path) -> baselines.Baseline:
    if not file.exists():
        if args.baseline and not args.save_baseline:
            raise UsageError(f"The baseline {file} does not exist. --save-baseline writes it.")
        return {}
    try:
        return baselines.read_baseline(EvalSource(file, str(file)).text(), str(file))
    except BadInput as error:
        raise UsageError(str(error)) from None


def _save_baseline(
    results: list[EvalResult], old: baselines.Baseline, file: Path
) -> list[EvalResult]:
    """Save the pass rates, and return the results as compared with them.

    Evals that did not run keep their old rates.
    """
    rates = {}
    for result in results:
        if result.passed and not result.undecided:
            rates[result.id] = baselines.Rate(passed=result.passed, runs=len(result.attempts))
        elif result.status != "skipped":
            warn(f"{result.id} is not saved: a rate needs a verdict on each run, and one pass.")
    for name in baselines.lowered(old, rates):
        warn(f"{name} may now fail more often: its baseline is {rates[name]}.")
    if rates:
        write_atomically(file, baselines.dump_baseline({**old, **rates}))
        warn(f"Saved {file}. Commit it.", "note")
    return [replace(result, baseline=rates.get(result.id, result.baseline)) for result in results]


class EvalProgress(StatusLine, BatchListener):
    """Prints each eval as it finishes, and on a terminal shows which ones are running."""

    def running(self, names: Sequence[str], done: int, total: int) -> None:
        listed = (n if count == 1 else f"{n} x{count}" for n, count in Counter(names).items())
        self.show(f"[{done}/{total}] running {', '.join(listed)}")

    def finished(self, result: EvalResult) -> None:
        self.print_above(print_text, _result_lines(result))

    def close_with(self, text: str) -> None:
        self.show("")
        print_text(text)


def _result_lines(result: EvalResult) -> str:
    notes = (
        "" if result.id.endswith(result.title) else shorten(result.title, 80),
        "scripted" if result.scripted else "",
        result.tally,
        f"{result.seconds:.1f}s" if result.seconds else "",
    )
    detail = ", ".join(filter(None, notes))
    head = f"{_STATUS_WORDS[result.status][0]:<5} {shorten(result.id, 300)}"
    reason = [line for line in result.representative.reason.splitlines() if line.strip()]
    # Behind a bar, so that no line of an agent's can be taken for one of ours.
    shown = reason[-1 if result.status == "pass" else -_REASON_LINES :]
    quoted = (f"    | {line[:500]}" for line in shown)
    return "\n".join([f"{head} ({detail})" if detail else head, *quoted])


def summary(results: Sequence[EvalResult]) -> str:
    """Return the closing sentence, which counts the results by status."""
    if not results:
        return NO_EVALS
    counts = Counter(result.status for result in results)
    parts = [
        f"{counts[status]} {words[1]}" for status, words in _STATUS_WORDS.items() if counts[status]
    ]
    remark = ""
    if counts["skipped"] == len(results):
        remark = " Nothing ran, which is not a pass."
    elif any(result.scripted for result in results):
        remark = f" {SCRIPTED}"
    return f"\n{', '.join(parts)}.{remark}"
