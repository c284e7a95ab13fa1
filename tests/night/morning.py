"""Runs a night's sprints in a `World`, and decides on them as a person would."""

from collections import Counter

from coordinator.domain import events
from coordinator.service.transitions import apply
from coordinator.store import sprints
from tests.forge.pulls import APPROVED
from tests.support.daemon import eventually

WAITS = "awaiting_approval"


class Morning:
    """Sprints with no forge."""

    def __init__(self, world, night):
        self.world, self.night, self.project = world, night, night.project
        self.names, self.approvals = [], Counter()

    def run(self, *names):
        for name in names:
            assert self.world.submit(name).status == 201
        self.names += names
        self.go_on()

    def go_on(self):
        """Do all that needs no person."""
        for _ in range(3):
            self.world.work(200)
            self.world.tick()
        self.world.work(200)

    def states(self):
        return {name: self.world.sprint(name)["state"] for name in self.names}

    def all_are(self, state):
        return set(self.states().values()) == {state}

    def waiting(self):
        return [name for name, state in self.states().items() if state == WAITS]

    def queue(self, *names):
        """Approve as under a daemon, where the merge is left to a worker."""
        ctx = self.world.ctx
        for name in names:
            with ctx.db.write() as tx:
                apply(ctx, tx, sprints.get(tx, name).sprint, events.Approved("p", None), "p")
        self.approvals.update(names)

    def approve(self, *names):
        self.queue(*names)
        self.go_on()

    def diff_files(self, name):
        lines = self.world.get(f"/api/sprints/{name}/diff")["diff"].splitlines()
        return {line[6:] for line in lines if line.startswith("+++ b/")}


class ForgeMorning(Morning):
    """Sprints whose pull requests are approved by their label."""

    def __init__(self, world, night, team):
        super().__init__(world, night)
        self.team, self.forge = team, team.forge

    def configure(self, **forge):
        self.team.configure(self.night.executor, {"stack": True}, **forge)

    def pull(self, name):
        return self.forge.pull(self.team.number(name))

    def queue(self, *names):
        for name in names:
            self.team.maintainer.label(self.team.number(name), APPROVED)
        self.approvals.update(names)
        self.world.skip(60)

    def approve(self, *names):
        self.queue(*names)
        self.until(lambda: "merging" not in self.states().values())

    def until(self, condition):
        """Go on while the forge digests the pushes."""
        eventually(lambda: self.world.skip(2) or self.go_on() or condition(), 60)

    def logged(self):
        self.forge.fetch(self.project)
        return self.night.logged("forge/main")
