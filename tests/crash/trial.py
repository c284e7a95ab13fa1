"""Runs one scenario: the kills and outages, a time without any, and the audit."""

import re
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing

from tests.crash import audit
from tests.crash.injector import FaultInjector
from tests.crash.sabotage import sabotage
from tests.crash.scenarios import SCENARIOS
from tests.crash.traffic import Traffic


def _wait(condition, seconds, meanwhile):
    """Wait for `condition`, for at most `seconds`. The audit reports what has not happened."""
    until = time.monotonic() + seconds
    while not condition() and time.monotonic() < until:
        meanwhile()


def run_trial(name, folder, launcher, kills, seed, sabotaged):
    began = time.monotonic()
    with ExitStack() as stack:
        deployment = SCENARIOS[name](folder, stack)
        injector = FaultInjector(deployment, launcher, f"{seed} {name}")
        traffic = stack.enter_context(closing(Traffic(deployment, seed)))
        injector.inject(kills)
        _wait(lambda: traffic.ledger.sprints and traffic.ledger.messages, 60, injector.supervise)
        traffic.growing = False
        _wait(lambda: traffic.done, 120, injector.supervise)
        traffic.close()
        _wait(lambda: _is_quiet(deployment, traffic), 20, injector.supervise)
        if sabotaged:
            sabotage(deployment, traffic, launcher)
        audited = audit.Audit(deployment, traffic)
        landings = audited.landings()
        findings = audited.findings() | {"left_clones": list(audit.left_clones(deployment))}
        errors = [*_stop(deployment, launcher), *injector.exits, *traffic.ledger.errors]
        _wait(lambda: not launcher.descendants(), 3, lambda: time.sleep(0.05))
        findings["left_processes"] = list(audit.left_processes(launcher))
        findings["internal_errors"] = [*errors, *audit.tracebacks(deployment)]
        if any(findings.values()):
            shutil.copytree(deployment.disk.path, folder / "disk-at-the-end", symlinks=True)
        return {
            "scenario": name,
            "seconds": round(time.monotonic() - began),
            "kills": injector.kills,
            "kills_in_jobs": injector.in_jobs,
            "points": {
                point: injector.points[point] for point in sorted(injector.passed, key=_by_call)
            },
            "faults": injector.faults,
            "messages": len(traffic.ledger.messages),
            "sprints": Counter(sprint["state"] for sprint in audited.sprints.values()),
            "rounds": sum(len(sprint["rounds"]) for sprint in audited.sprints.values()),
            "landings": landings,
            "failed_attempts": _failed_attempts(audited),
            "unsaved_clones": len(list(deployment.disk.path.glob("*/state/*/runs/unsaved-*"))),
            "findings": findings,
        }


def _is_quiet(deployment, traffic):
    ready = all(node.ready_at for node in deployment.nodes)
    return (
        ready
        and not any(audit.left_clones(deployment))
        and not any(traffic.api.get("/status")["jobs"].values())
    )


def _stop(deployment, launcher):
    codes = {}
    for node in deployment.nodes:
        node.signal(signal.SIGTERM)
    _wait(
        lambda: (
            codes.update(launcher.ended()) or all(node.pid in codes for node in deployment.nodes)
        ),
        30,
        lambda: time.sleep(0.02),
    )
    return [
        f"{node.name} answered SIGTERM with {codes.get(node.pid, 'nothing')}"
        for node in deployment.nodes
        if codes.get(node.pid) != 0
    ]


def _by_call(point):
    return point.partition(" ")[::-1]


def _failed_attempts(audited):
    events = (event for history in audited.histories.values() for event in history)
    reasons = (event["detail"] for event in events if event["event"] == "could_not_run")
    return Counter(re.sub(r"\S*[/\d]\S*", "…", reason)[:160] for reason in reasons)


def describe(result):
    def listed(counts):
        return ", ".join(f"{n} {name}" for name, n in counts.items()) or "none"

    points, findings = result["points"], result["findings"]
    lines = [
        f"{result['scenario']}: {result['seconds']} s",
        f"  kills: {listed(result['kills'])}; {result['kills_in_jobs']} during a job",
        f"  other faults: {listed(result['faults'])}",
        f"  {result['messages']} messages, {result['rounds']} rounds, {listed(result['sprints'])}",
        f"  sprints: {listed(result['landings'])}",
        f"  clones kept because their work could not be committed: {result['unsaved_clones']}",
        f"  named points hit: {sum(map(bool, points.values()))} of the {len(points)} passed",
        *(f"    {n:4} {point}" for point, n in points.items()),
        f"  attempts that could not run: {result['failed_attempts'].total()}",
        *(f"    {n:4} {reason}" for reason, n in result["failed_attempts"].most_common()),
        *(f"  FAILED {check}: {each}" for check, found in findings.items() for each in found),
    ]
    return "\n".join(lines if any(findings.values()) else [*lines, "  All checks hold."])
