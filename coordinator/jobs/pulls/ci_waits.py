"""Postpones a merge until the checks that it needs have passed on the approved commit."""

import math
from collections.abc import Sequence

from coordinator.domain import events
from coordinator.domain.errors import CouldNotRun, Interrupted
from coordinator.forge.interface import Pull
from coordinator.jobs.pulls.display import STATUS_CONTEXT
from coordinator.jobs.pulls.pending_merge import PendingMerge
from coordinator.jobs.pulls.red_checks import ci_checks, names_in

# How long after a push CI may take to report that it has started.
_CI_START = 120


def await_checks(merge: PendingMerge) -> None:
    """Postpone the merge while a required check is pending, and fail it if one is red."""
    checks = merge.forge.required_checks(merge.commit, merge.base_branch)
    checks.pop(STATUS_CONTEXT, None)
    if red := sorted(name for name, state in checks.items() if state == "failure"):
        _await_sending_back(merge, red)
        raise CouldNotRun(
            f"Required checks failed on {merge.commit[:12]}: {', '.join(red)}.", permanent=True
        )
    if pending := sorted(name for name, state in checks.items() if state == "pending"):
        reason = f"Required checks have not finished: {', '.join(pending)}."
        merge.postpone("checks", reason, merge.options.checks_timeout)


def _await_sending_back(merge: PendingMerge, red: Sequence[str]) -> None:
    """Postpone the merge if a sync is still to send one of these red checks to the executor."""
    seen = merge.record().checks_on(merge.commit)
    if merge.options.fix_red_ci and set(red) - {*seen.sent, *seen.red_on_base}:
        reason = f"Checks failed: {', '.join(red)}. They go to the executor once CI has ended."
        merge.postpone("checks", reason, merge.options.checks_timeout)


def await_green_ci(merge: PendingMerge, pull: Pull) -> None:
    """Hold a merge by policy until every check has passed. If one does not, ask a person."""
    checks, waited = ci_checks(merge.forge, merge.commit), merge.waited_for("checks")
    pending = names_in("pending", checks)
    if red := names_in("failure", checks):
        _await_sending_back(merge, red)
        problem = f"Checks failed: {', '.join(red)}."
    elif pending or pull.unstable:
        problem = f"Checks have not passed: {', '.join(pending) or 'see the pull request'}."
        if waited < merge.options.checks_timeout:
            merge.postpone("checks", problem, math.inf)
    elif not checks and waited < _CI_START and _has_ci(merge):
        merge.postpone("checks", "CI has not started yet.", math.inf)
    else:
        return
    merge.run.report(events.Withdrawn(f"`auto_merge` takes only green CI. {problem}"))
    raise Interrupted


def _has_ci(merge: PendingMerge) -> bool:
    """Return whether a check has reported on the base, or on the sprint's commits before."""
    base = merge.fetch_base()
    pushed = [commit for commit in merge.record().statuses if commit != merge.commit]
    return any(ci_checks(merge.forge, commit) for commit in (base, *pushed[-2:]))
