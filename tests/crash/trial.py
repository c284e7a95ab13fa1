"""One scenario from start to end: havoc, calm, and the audit."""

import re
import shutil
import signal
import time
from collections import Counter
from contextlib import ExitStack, closing

from tests.crash import audit
from tests.crash.havoc import Havoc
from tests.crash.sabotage import sabotage
from tests.crash.scenarios import SCENARIOS
from tests.crash.traffic import Traffic


def _wait(condition, seconds, meanwhile):
    """What has not come about by then is the audit's to report."""
    until = time.monotonic() + seconds
    while not condition() and time.monotonic() < until:
        meanwhile()


def run_trial(name, folder, launcher, kills, seed, sabotaged):
    began = time.monotonic()
    with ExitStack() as stack:
        stage = SCENARIOS[name](folder, stack)
        havoc = Havoc(stage, launcher, f"{seed} {name}")
        traffic = stack.enter_context(closing(Traffic(stage, seed)))
        havoc.rage(kills)
        _wait(lambda: traffic.ledger.sprints and traffic.ledger.messages, 60, havoc.tend)
        traffic.growing = False
        _wait(lambda: traffic.done, 120, havoc.tend)
        traffic.close()
        _wait(lambda: _is_quiet(stage, traffic), 20, havoc.tend)
        if sabotaged:
            sabotage(stage, traffic, launcher)
        books = audit.Audit(stage, traffic)
        findings = books.findings() | {"left_clones": list(audit.left_clones(stage))}
        errors = [*_stop(stage, launcher), *havoc.exits, *traffic.ledger.errors]
        _wait(lambda: not launcher.descendants(), 3, lambda: time.sleep(0.05))
        findings["left_processes"] = list(audit.left_processes(launcher))
        findings["internal_errors"] = [*errors, *audit.tracebacks(stage)]
        if any(findings.values()):
            shutil.copytree(stage.disk.path, folder / "disk-at-the-end", symlinks=True)
        return {
            "scenario": name,
            "seconds": round(time.monotonic() - began),
            "kills": havoc.kills,
            "kills_in_jobs": havoc.in_jobs,
            "points": {point: havoc.points[point] for point in sorted(havoc.passed, key=_by_call)},
            "faults": havoc.faults,
            "messages": len(traffic.ledger.messages),
            "sprints": Counter(sprint["state"] for sprint in books.sprints.values()),
            "rounds": sum(len(sprint["rounds"]) for sprint in books.sprints.values()),
            "failed_attempts": _failed_attempts(books),
            "unsaved_clones": len(list(stage.disk.path.glob("*/state/*/runs/unsaved-*"))),
            "findings": findings,
        }


def _is_quiet(stage, traffic):
    ready = all(node.ready_at for node in stage.nodes)
    return (
        ready
        and not any(audit.left_clones(stage))
        and not any(traffic.api.get("/status")["jobs"].values())
    )


def _stop(stage, launcher):
    codes = {}
    for node in stage.nodes:
        node.signal(signal.SIGTERM)
    _wait(
        lambda: codes.update(launcher.ended()) or all(node.pid in codes for node in stage.nodes),
        30,
        lambda: time.sleep(0.02),
    )
    return [
        f"{node.name} answered SIGTERM with {codes.get(node.pid, 'nothing')}"
        for node in stage.nodes
        if codes.get(node.pid) != 0
    ]


def _by_call(point):
    return point.partition(" ")[::-1]


def _failed_attempts(books):
    events = (event for history in books.histories.values() for event in history)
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
        f"  clones kept because their work could not be committed: {result['unsaved_clones']}",
        f"  named points hit: {sum(map(bool, points.values()))} of the {len(points)} passed",
        *(f"    {n:4} {point}" for point, n in points.items()),
        f"  attempts that could not run: {result['failed_attempts'].total()}",
        *(f"    {n:4} {reason}" for reason, n in result["failed_attempts"].most_common()),
        *(f"  FAILED {check}: {each}" for check, found in findings.items() for each in found),
    ]
    return "\n".join(lines if any(findings.values()) else [*lines, "  All checks hold."])
