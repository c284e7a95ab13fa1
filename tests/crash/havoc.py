"""Keeps the nodes coming back, and decides how each life ends and what breaks meanwhile."""

import random
import signal
import time
from collections import Counter
from dataclasses import replace

from tests.crash.points import Fate
from tests.crash.scenarios import LEASE

# Kills from the start of one outage to the start of the next, once each kind has had a turn.
_BETWEEN_OUTAGES = 20


class Havoc:
    def __init__(self, stage, launcher, seed):
        self.kills, self.in_jobs = Counter(), 0
        self.points, self.faults, self.exits = Counter(), Counter(), []
        self._stage, self._launcher = stage, launcher
        self._random = random.Random(seed)
        # For each node: its fate, when it began, and for how long it may serve.
        self._lives = {}
        self._thaw, self._rest = {}, {}
        self._mend = None
        self._outages = [self._full_disk, self._pause]
        self._outages += [self._failing_forge] * bool(stage.forge)
        self._outages += [self._database_restart] * bool(stage.postgres)
        self._freeze_next = False

    def rage(self, kills):
        """Until exactly so many kills have landed."""
        gap, begun = min(_BETWEEN_OUTAGES, kills / (len(self._outages) + 1)), 0
        while self.kills.total() < kills or self._mend or self._thaw:
            self.tend(kills)
            if not self._mend and (begun + 1) * gap <= self.kills.total() < kills:
                self._outages[begun % len(self._outages)]()
                begun += 1

    def tend(self, kills=0):
        """One look at all nodes. Those that start once `kills` are spoken for are left in peace."""
        time.sleep(0.01)
        now, ended = time.monotonic(), self._launcher.ended()
        if self._mend and now > self._mend[0]:
            self._mend = self._mend[1]()
        for node in self._stage.nodes:
            node.listen()
            if node.pid in ended:
                self._bury(node, ended[node.pid])
            if node.pid is None and now < self._rest.get(node, 0):
                continue
            if node.pid is None:
                self._start(node, doomed=self.kills.total() + len(self._lives) < kills)
            elif node in self._thaw:
                if now > self._thaw[node]:
                    del self._thaw[node]
                    node.signal(signal.SIGCONT)
            elif node in self._lives:
                self._watch(node, now)

    def _watch(self, node, now):
        fate, began, span = self._lives[node]
        if node.struck and fate.signal == signal.SIGSTOP:
            node.remark(f"frozen {node.struck}")
            node.struck = None
            self.faults["pause"] += 1
            self._thaw[node] = now + LEASE + 1.5
            # It lives on for long enough to hand in its late result.
            self._lives[node] = (Fate(), began, self._thaw[node] + 1 - (node.ready_at or now))
        elif now > ((node.ready_at or now) + span if span else began + fate.seed / 5):
            node.signal(signal.SIGKILL)

    def _start(self, node, doomed):
        fate = Fate()
        if doomed:
            fate, span = self._draw(node)
            self._lives[node] = (fate, time.monotonic(), span)
        node.start(self._launcher, fate)

    def _draw(self, node):
        """A fate, and the seconds after which it is killed anyway. With none, while it starts."""
        draw, works = self._random, node.name != "daemon" or len(self._stage.nodes) == 1
        far = bool(self._stage.postgres) and draw.random() < 0.1
        fate = Fate(draw.random(), signal.SIGKILL, far=far)
        kind, span = draw.random(), draw.uniform(2, 6)
        grace = draw.choice((0, draw.randrange(15), draw.randrange(40))) * works
        if self._freeze_next and works:
            self._freeze_next = False
            return replace(fate, signal=signal.SIGSTOP, chance=0.3, grace=grace), 20
        if kind < 0.7:
            share = 1 + self.points.total() // max(len(self.passed), 50)
            spared = frozenset(name for name, n in self.points.items() if n >= share)
            return replace(fate, chance=0.5, grace=grace, spared=spared), span
        if kind < 0.97:
            return replace(fate, chance=works, grace=grace, delay=draw.uniform(0, 0.3)), span
        return fate, 0

    def _bury(self, node, code):
        node.pid = node.url = None
        life = self._lives.pop(node, None)
        self._thaw.pop(node, None)
        node.remark(f"ended with {code} {node.struck or ''}")
        if code == -signal.SIGKILL and life:
            self.kills["at a point" if node.struck else "at random"] += 1
            self.points.update([node.struck] if node.struck else [])
            self.in_jobs += node.jobs > 0
        elif code == 3 and not node.ready_at:
            self.faults["refused to start"] += 1
            self._rest[node] = time.monotonic() + 0.5
        else:
            self.exits.append(f"{node.name} ended by itself, with {code}")

    @property
    def passed(self):
        return set().union(*(node.passed for node in self._stage.nodes))

    def _outage(self, name, mend):
        self.faults[name] += 1
        self._stage.nodes[0].remark(name)
        self._mend = (time.monotonic() + self._random.uniform(0.5, 1.5), mend)

    def _pause(self):
        self._freeze_next = True

    def _full_disk(self):
        self._stage.disk.fill(self._random.choice((0, 8, 64, 400)) * 1024)
        self._outage("full disk", self._stage.disk.free)

    def _failing_forge(self):
        how = self._random.choice(("down", "limit", "drop"))
        self._stage.forge.fail(how, retry_after=1)
        self._outage("failing forge", self._stage.forge.recover)

    def _database_restart(self):
        self._stage.postgres.crash()
        self._outage("database restart", self._stage.postgres.start)
