"""Restarts the nodes, and decides how each process is killed and which outages happen."""

import random
import signal
import time
from collections import Counter
from dataclasses import replace

from tests.crash.points import KillPlan
from tests.crash.scenarios import LEASE

# Kills from the start of one outage to the start of the next, once each kind has had a turn.
_BETWEEN_OUTAGES = 20


class FaultInjector:
    def __init__(self, deployment, launcher, seed):
        self.kills, self.in_jobs = Counter(), 0
        self.points, self.faults, self.exits = Counter(), Counter(), []
        self._deployment, self._launcher = deployment, launcher
        self._random = random.Random(seed)
        # For each node: its kill plan, when it began, and for how long it may serve.
        self._planned_kills = {}
        self._resume_at, self._restart_at = {}, {}
        self._outage_end = None
        self._outages = [self._full_disk, self._pause]
        self._outages += [self._failing_forge] * bool(deployment.forge)
        self._outages += [self._database_restart] * bool(deployment.postgres)
        self._freeze_next = False

    def inject(self, kills):
        """Kill nodes and cause outages until there have been exactly `kills` kills."""
        gap, begun = min(_BETWEEN_OUTAGES, kills / (len(self._outages) + 1)), 0
        while self.kills.total() < kills or self._outage_end or self._resume_at:
            self.supervise(kills)
            if not self._outage_end and (begun + 1) * gap <= self.kills.total() < kills:
                self._outages[begun % len(self._outages)]()
                begun += 1

    def supervise(self, kills=0):
        """Check each node once. One that starts after `kills` kills are planned is not killed."""
        time.sleep(0.01)
        now, ended = time.monotonic(), self._launcher.ended()
        if self._outage_end and now > self._outage_end[0]:
            self._outage_end = self._outage_end[1]()
        for node in self._deployment.nodes:
            node.read_output()
            if node.pid in ended:
                self._record_exit(node, ended[node.pid])
            if node.pid is None and now < self._restart_at.get(node, 0):
                continue
            if node.pid is None:
                self._start(
                    node, to_be_killed=self.kills.total() + len(self._planned_kills) < kills
                )
            elif node in self._resume_at:
                if now > self._resume_at[node]:
                    del self._resume_at[node]
                    node.signal(signal.SIGCONT)
            elif node in self._planned_kills:
                self._watch(node, now)

    def _watch(self, node, now):
        plan, began, span = self._planned_kills[node]
        if node.stopped_at and plan.signal == signal.SIGSTOP:
            node.append_to_log(f"frozen {node.stopped_at}")
            node.stopped_at = None
            self.faults["pause"] += 1
            self._resume_at[node] = now + LEASE + 1.5
            # It lives on for long enough to hand in its late result.
            self._planned_kills[node] = (
                KillPlan(),
                began,
                self._resume_at[node] + 1 - (node.ready_at or now),
            )
        elif now > ((node.ready_at or now) + span if span else began + plan.seed / 5):
            node.signal(signal.SIGKILL)

    def _start(self, node, to_be_killed):
        plan = KillPlan()
        if to_be_killed:
            plan, span = self._draw(node)
            self._planned_kills[node] = (plan, time.monotonic(), span)
        node.start(self._launcher, plan)

    def _draw(self, node):
        """Return a plan, and the seconds until the node is killed anyway; 0 is while it starts."""
        draw, works = self._random, node.name != "daemon" or len(self._deployment.nodes) == 1
        far = bool(self._deployment.postgres) and draw.random() < 0.1
        plan = KillPlan(draw.random(), signal.SIGKILL, far=far)
        kind, span = draw.random(), draw.uniform(2, 6)
        grace = draw.choice((0, draw.randrange(15), draw.randrange(40))) * works
        if self._freeze_next and works:
            self._freeze_next = False
            return replace(plan, signal=signal.SIGSTOP, chance=0.3, grace=grace), 20
        if kind < 0.7:
            share = 1 + self.points.total() // max(len(self.passed), 50)
            spared = frozenset(name for name, n in self.points.items() if n >= share)
            return replace(plan, chance=0.5, grace=grace, spared=spared), span
        if kind < 0.97:
            return replace(plan, chance=works, grace=grace, delay=draw.uniform(0, 0.3)), span
        return plan, 0

    def _record_exit(self, node, code):
        node.pid = node.url = None
        planned = self._planned_kills.pop(node, None)
        self._resume_at.pop(node, None)
        node.append_to_log(f"ended with {code} {node.stopped_at or ''}")
        if code == -signal.SIGKILL and planned:
            self.kills["at a point" if node.stopped_at else "at random"] += 1
            self.points.update([node.stopped_at] if node.stopped_at else [])
            self.in_jobs += node.jobs > 0
        elif code == 3 and not node.ready_at:
            self.faults["refused to start"] += 1
            self._restart_at[node] = time.monotonic() + 0.5
        else:
            self.exits.append(f"{node.name} ended by itself, with {code}")

    @property
    def passed(self):
        return set().union(*(node.passed for node in self._deployment.nodes))

    def _outage(self, name, end):
        self.faults[name] += 1
        self._deployment.nodes[0].append_to_log(name)
        self._outage_end = (time.monotonic() + self._random.uniform(0.5, 1.5), end)

    def _pause(self):
        self._freeze_next = True

    def _full_disk(self):
        self._deployment.disk.fill(self._random.choice((0, 8, 64, 400)) * 1024)
        self._outage("full disk", self._deployment.disk.free)

    def _failing_forge(self):
        how = self._random.choice(("down", "limit", "drop"))
        self._deployment.forge.fail(how, retry_after=1)
        self._outage("failing forge", self._deployment.forge.recover)

    def _database_restart(self):
        self._deployment.postgres.crash()
        self._outage("database restart", self._deployment.postgres.start)
