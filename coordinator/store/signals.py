"""Wakes waiters in this process after a commit, so no polling interval sits in a handoff."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

JOBS = "jobs"
EVENTS = "events"
PULLS = "pulls"
PLANS = "plans"
ISSUES = "issues"


def inbox(name: str) -> str:
    """Return the topic for new mail in an inbox."""
    return f"inbox:{name}"


def sprint(sprint_id: str) -> str:
    """Return the topic for changes of a sprint."""
    return f"sprint:{sprint_id}"


class Signals:
    """The listeners of this process, by topic."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._listeners: dict[str, list[Callable[[], object]]] = {}

    @contextmanager
    def listening(self, topic: str, wake: Callable[[], object]) -> Iterator[None]:
        """Call `wake` whenever `topic` is published during the block. It must return quickly."""
        with self._lock:
            self._listeners.setdefault(topic, []).append(wake)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[topic].remove(wake)
                if not self._listeners[topic]:
                    del self._listeners[topic]

    def publish(self, topics: Iterable[str]) -> None:
        with self._lock:
            for topic in topics:
                for wake in self._listeners.get(topic, ()):
                    wake()

    def publish_all(self) -> None:
        with self._lock:
            topics = list(self._listeners)
        self.publish(topics)
