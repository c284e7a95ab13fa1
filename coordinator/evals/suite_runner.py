"""Runs the cases of a Python suite, against a model or as their scripted twins."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.errors import BadInput, CouldNotRun, Interrupted
from coordinator.evals.agent_resolver import is_model
from coordinator.evals.batch import BatchEntry, RunAttempt
from coordinator.evals.discovery import EvalSource
from coordinator.evals.metering import UsageTotal
from coordinator.evals.results import Attempt
from coordinator.evals.suite import Actor, Case, Script, Transcript
from coordinator.evals.suite_file import describe_error, load_cases
from coordinator.runners.launch import require_models
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import UsageMeter

_SCRIPT_AGENT = Agent(id="script", provider="model", model="a script")


def scripted_entries(found: EvalSource, root: Path) -> list[BatchEntry]:
    return _entries(
        found, root, lambda case: _guarded(found, partial(_run_scripted, case)), scripted=True
    )


def live_entries(found: EvalSource, root: Path, agent: Agent | None) -> list[BatchEntry]:
    def run_attempt(case: Case) -> RunAttempt | Attempt:
        if agent and not skip_reason:
            return _guarded(found, partial(_run_live, case, agent))
        return Attempt("skipped", f"{skip_reason} --scripted runs its twin.")

    skip_reason = _why_not_live(agent)
    return _entries(found, root, run_attempt, scripted=False)


def _entries(
    found: EvalSource,
    root: Path,
    run_attempt: Callable[[Case], RunAttempt | Attempt],
    *,
    scripted: bool,
) -> list[BatchEntry]:
    try:
        cases = load_cases(found, root)
    except BadInput as error:
        return [
            BatchEntry(found.path, found.file.name, Attempt("fail", str(error)), None, scripted)
        ]
    return [
        BatchEntry(found.path, case.name, run_attempt(case), case.name, scripted) for case in cases
    ]


def _why_not_live(agent: Agent | None) -> str | None:
    if agent is None or not is_model(agent):
        return "A live suite needs a model, such as --agent anthropic:NAME."
    try:
        require_models()
        from coordinator.runners.model.connection import connect

        connect(agent, retries=0)
    except CouldNotRun as error:
        return str(error)
    return None


def _guarded(found: EvalSource, run_attempt: RunAttempt) -> RunAttempt:
    """Wrap `run_attempt` so that an exception fails only that case."""

    def guarded(shell: Shell) -> Attempt:
        try:
            return run_attempt(shell)
        except (CouldNotRun, Interrupted, KeyboardInterrupt):
            raise
        except BaseException as error:
            return Attempt("fail", describe_error(error, found))

    return guarded


def _complaints(case: Case, transcript: Transcript) -> dict[int, str]:
    """Return what each scorer found wrong, by the scorer's number."""
    results = {number: score(transcript) for number, score in enumerate(case.scorers, 1)}
    for number, complaint in results.items():
        # A predicate's False must not be taken for "nothing is wrong".
        if complaint is not None and not (isinstance(complaint, str) and complaint):
            raise TypeError(f"scorer {number} gave {complaint!r}, not a complaint in words or None")
    return {number: complaint for number, complaint in results.items() if complaint}


def _run_live(case: Case, agent: Agent, shell: Shell) -> Attempt:
    usage_total = UsageTotal()
    complaints = _complaints(case, case.task.perform(Actor(agent, shell, usage_total.open(agent))))
    return Attempt(
        "fail" if complaints else "pass", "\n".join(complaints.values()), usage=usage_total.total
    )


def _run_scripted(case: Case, shell: Shell) -> Attempt:
    """Check that the twin satisfies every scorer, and that the scorers catch the bad scripts."""
    require_models()
    problems = list(_run_script(case, case.twin, shell).values())
    caught = [_run_script(case, script, shell) for script in case.bad]
    problems += [f"No scorer catches bad script {n}." for n, by in enumerate(caught, 1) if not by]
    problems += [
        f"Scorer {number} catches none of the bad scripts."
        for number in range(1, len(case.scorers) + 1)
        if caught and not any(number in by for by in caught)
    ]
    return Attempt("fail" if problems else "pass", "\n".join(problems))


def _run_script(case: Case, script: Script, shell: Shell) -> dict[int, str]:
    from coordinator.evals.scripted import ScriptedModel, StaleScript

    model = ScriptedModel(script)
    transcript = case.task.perform(Actor(_SCRIPT_AGENT, shell, UsageMeter(), model))
    if model.remaining:
        raise StaleScript("it goes on after the final answer")
    return _complaints(case, transcript)
