"""A daemon or a worker, through its many lives."""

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
        self.pid = self.url = self.ready_at = self.struck = None
        self.jobs = 0
        self.passed = set()

    def start(self, launcher, fate):
        self.listen()
        self.url = self.ready_at = self.struck = None
        self.jobs = 0
        self.pid = launcher.start(self.argv, self.env, self._out, self.log, fate)

    def listen(self):
        """Take in what it has said: that it is ready, its jobs, and the points that it passed."""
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
            self.struck = entry.get("struck", self.struck)

    def signal(self, number):
        os.kill(self.pid, number)

    def remark(self, text):
        with self.log.open("a") as log:
            log.write(f"{time.strftime('%H:%M:%S')} [harness] {text}\n")


def _entries(text):
    """A line's end may be written apart from the line, with another thread's line between."""
    while text := text.lstrip():
        entry, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield entry
