"""Plays the cases of a Python suite: against a model, or as their scripted twins."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from coordinator.config.schema import Agent
from coordinator.domain.errors import BadInput, CouldNotRun, Interrupted
from coordinator.evals.agent_resolver import is_model
from coordinator.evals.batch import BatchEntry, Play
from coordinator.evals.discovery import Found
from coordinator.evals.metering import UsageTotal
from coordinator.evals.results import Attempt
from coordinator.evals.suite import Actor, Case, Script, Transcript
from coordinator.evals.suite_file import blame, load_cases
from coordinator.runners.launch import require_models
from coordinator.runners.process import Shell
from coordinator.runners.usage_meter import UsageMeter

_STAND_IN = Agent(id="script", provider="model", model="a script")


def scripted_entries(found: Found, root: Path) -> list[BatchEntry]:
    return _entries(found, root, lambda case: _guarded(found, partial(_twin, case)), scripted=True)


def live_entries(found: Found, root: Path, agent: Agent | None) -> list[BatchEntry]:
    def play(case: Case) -> Play | Attempt:
        if agent and not obstacle:
            return _guarded(found, partial(_live, case, agent))
        return Attempt("skipped", f"{obstacle} --scripted runs its twin.")

    obstacle = _why_not_live(agent)
    return _entries(found, root, play, scripted=False)


def _entries(
    found: Found, root: Path, play: Callable[[Case], Play | Attempt], *, scripted: bool
) -> list[BatchEntry]:
    try:
        cases = load_cases(found, root)
    except BadInput as error:
        return [
            BatchEntry(found.path, found.file.name, Attempt("fail", str(error)), None, scripted)
        ]
    return [BatchEntry(found.path, case.name, play(case), case.name, scripted) for case in cases]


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


def _guarded(found: Found, play: Play) -> Play:
    """A mistake in one case fails that case, and the others still run."""

    def guarded(shell: Shell) -> Attempt:
        try:
            return play(shell)
        except (CouldNotRun, Interrupted, KeyboardInterrupt):
            raise
        except BaseException as error:
            return Attempt("fail", blame(error, found))

    return guarded


def _complaints(case: Case, transcript: Transcript) -> dict[int, str]:
    """By the scorer's number."""
    said = {number: score(transcript) for number, score in enumerate(case.scorers, 1)}
    for number, complaint in said.items():
        # A predicate's False must not be taken for "nothing is wrong".
        if complaint is not None and not (isinstance(complaint, str) and complaint):
            raise TypeError(f"scorer {number} gave {complaint!r}, not a complaint in words or None")
    return {number: complaint for number, complaint in said.items() if complaint}


def _live(case: Case, agent: Agent, shell: Shell) -> Attempt:
    usage_total = UsageTotal()
    complaints = _complaints(case, case.task.perform(Actor(agent, shell, usage_total.open(agent))))
    return Attempt(
        "fail" if complaints else "pass", "\n".join(complaints.values()), usage=usage_total.total
    )


def _twin(case: Case, shell: Shell) -> Attempt:
    require_models()
    problems = list(_rehearse(case, case.twin, shell).values())
    caught = [_rehearse(case, script, shell) for script in case.bad]
    problems += [f"No scorer catches bad script {n}." for n, by in enumerate(caught, 1) if not by]
    problems += [
        f"Scorer {number} catches none of the bad scripts."
        for number in range(1, len(case.scorers) + 1)
        if caught and not any(number in by for by in caught)
    ]
    return Attempt("fail" if problems else "pass", "\n".join(problems))


def _rehearse(case: Case, script: Script, shell: Shell) -> dict[int, str]:
    from coordinator.evals.scripted import ScriptedModel, StaleScript

    model = ScriptedModel(script)
    transcript = case.task.perform(Actor(_STAND_IN, shell, UsageMeter(), model))
    if model.left:
        raise StaleScript("it goes on after the final answer")
    return _complaints(case, transcript)
