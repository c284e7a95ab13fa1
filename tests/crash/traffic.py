"""Simulated people and agents, and their record of what the coordinator acknowledged."""

import random
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from coordinator.cli.client import over_http
from coordinator.domain.errors import CouldNotRun
from tests.crash import plans
from tests.forge.pulls import APPROVED, NEEDS
from tests.support.world import ApiClient

INBOX = "ledger"
_AT_ONCE, _BATCH = 5, 3


@dataclass
class Ledger:
    # For each idempotency key, the ids that were acknowledged under it.
    messages: dict = field(default_factory=lambda: defaultdict(set))
    # For each sprint, the decisions that were acknowledged.
    sprints: dict = field(default_factory=dict)
    # For each sprint and round, the results that were ever shown.
    rounds: dict = field(default_factory=lambda: defaultdict(set))
    # The sprints that were seen on a parent that had not merged.
    stacked: set = field(default_factory=set)
    errors: list = field(default_factory=list)


class Api(ApiClient):
    def __init__(self, deployment, ledger):
        self._deployment, self._ledger = deployment, ledger

    def transport(self, *request):
        if not (url := self._deployment.nodes[0].url):
            raise CouldNotRun("It is starting.")
        status, body = over_http(url)(*request)
        if status == 503:
            raise CouldNotRun(body)
        if status >= 400 and status != 409:
            self._ledger.errors.append(f"{request[0]} {request[1]}: {status} {body[:300]}")
            raise CouldNotRun(body)
        return status, body

    def request(self, method, path, body=None, token=None, headers=None, **query):
        return super().request(method, path, body, self._deployment.token, headers, **query)


class Traffic:
    def __init__(self, deployment, seed):
        self.ledger = Ledger()
        self.api = Api(deployment, self.ledger)
        # Unless set, what has been begun is seen through and nothing is added.
        self.growing = True
        self._forge = deployment.forge
        self._random = random.Random(seed)
        self._open = []
        self._tried = set()
        self._ready = {}
        self._closing = threading.Event()
        self._threads = [
            threading.Thread(target=self._repeat, args=job, daemon=True)
            for job in ((self._mail, 0.15), (self._sprints, 0.2))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def done(self):
        return not any(thread.is_alive() for thread in self._threads)

    def close(self):
        self._closing.set()

    def _repeat(self, step, pause):
        while not self._closing.wait(pause):
            try:
                with suppress(CouldNotRun):
                    if not step():
                        return
            except Exception as error:
                self.ledger.errors.append(f"The harness's client failed: {error!r}")
                raise

    def _mail(self):
        """A send with no reply is repeated under its key, and now and then so is an old one."""
        sent, more = len(self.ledger.messages), self.growing
        again = more and sent and self._random.random() < 0.2
        key = f"note {self._random.randrange(sent) if again else sent}"
        message_id = self.api.send(INBOX, key, key=key, force=True)["id"]
        self.ledger.messages[key].add(message_id)
        return more

    def _sprints(self):
        if self.growing and len(self._open) < _AT_ONCE:
            self._open.append(plans.sprint_id(len(self.ledger.sprints) + 1))
        # A daemon may not live to answer for all of them.
        for sprint_id in self._random.sample(self._open, len(self._open)):
            if sprint_id not in self.ledger.sprints:
                self._submit(sprint_id)
            self._advance(self.api.sprint(sprint_id))
        # Approvals are saved up, so that they merge as a batch.
        if len(self._ready) >= min(_BATCH, len(self._open)) or self._random.random() < 0.03:
            self._approve()
        return self.growing or self._open

    def _submit(self, sprint_id):
        """If a reply was lost, the sprint may have moved on by now, and refuses the repeat."""
        repeat = sprint_id in self._tried
        self._tried.add(sprint_id)
        reply = self.api.submit(**plans.submission(sprint_id, plans.parent_of(sprint_id)))
        assert (repeat and reply.status == 409) or reply["sprint_id"] == sprint_id
        self.ledger.sprints[sprint_id] = Counter()

    def _advance(self, sprint):
        sprint_id, state = sprint["sprint_id"], sprint["state"]
        for each in sprint["rounds"]:
            self.ledger.rounds[sprint_id, each["round"]].add((each["result"], each["commit"]))
        if sprint["stacked_on"]:
            self.ledger.stacked.add(sprint_id)
        more = len(sprint["rounds"]) < len(plans.results(sprint_id))
        if state in ("merged", "cancelled") and not sprint["publishing"]:
            self._open.remove(sprint_id)
        elif state == "needs_human_review":
            broken = sprint["reason"].startswith("Could not run")
            self._decide("retry" if more or broken else "cancel", sprint_id)
        elif state == "awaiting_approval" and more:
            self._decide("reject", sprint_id, feedback="Once more.")
        elif state == "awaiting_approval":
            self._ready[sprint_id] = sprint

    def _approve(self):
        while self._ready:
            sprint_id, sprint = self._ready.popitem()
            if self._forge and sprint_id.endswith("-P"):
                self._label(sprint)
            else:
                self._decide("approve", sprint_id, commit=sprint["commit"])

    def _decide(self, action, sprint_id, **body):
        if self.api.decide(action, sprint_id, **body).status == 200:
            self.ledger.sprints[sprint_id][action] += 1

    def _label(self, sprint):
        number = (sprint["pull_request"] or {}).get("number")
        if number and self._forge.labels(number) == {NEEDS}:
            self._forge.person("maintainer").label(number, APPROVED)
