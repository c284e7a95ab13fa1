"""A daemon or a worker, which is started again after each kill."""

import json
import os
import time


class Node:
    def __init__(self, name, argv, env, logs):
        self.name, self.argv, self.env = name, argv, env
        self.log = logs / f"{name}.log"
        self._out = logs / f"{name}.out"
        self._out.touch()
        self._read = 0
        self.pid = self.url = self.ready_at = self.stopped_at = None
        self.jobs = 0
        self.passed = set()

    def start(self, launcher, plan):
        self.read_output()
        self.url = self.ready_at = self.stopped_at = None
        self.jobs = 0
        self.pid = launcher.start(self.argv, self.env, self._out, self.log, plan)

    def read_output(self):
        """Read its new output: whether it is ready, its jobs, and the points that it passed."""
        with self._out.open("rb") as out:
            out.seek(self._read)
            said, end, _ = out.read().rpartition(b"\n")
        self._read += len(said + end)
        for entry in _entries(said.decode()):
            if "pid" in entry:
                self.url, self.ready_at = entry.get("url"), time.monotonic()
            if "passed" in entry:
                self.passed.add(entry["passed"])
            self.jobs += entry.get("jobs", 0)
            self.stopped_at = entry.get("stopped_at", self.stopped_at)

    def signal(self, number):
        os.kill(self.pid, number)

    def append_to_log(self, text):
        with self.log.open("a") as log:
            log.write(f"{time.strftime('%H:%M:%S')} [harness] {text}\n")


def _entries(text):
    """A line's end may be written apart from the line, with another thread's line between."""
    while text := text.lstrip():
        entry, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield entry
