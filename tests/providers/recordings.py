"""What gemini and opencode really printed, to be replayed where they are not installed.

To record anew: `.ci/agents all`, then `ALL_PROGRAMS=1 RECORD=1 pytest tests/providers -k recorded`.
"""

import json
import os
import re
import shlex
from pathlib import Path

_RECORD = bool(os.environ.get("RECORD"))
_REPOSITORY = Path(__file__).parents[2]
_IDS = re.compile(r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|\b(ses|msg|prt|err)_\w{8,}|[\da-f]{40}")
_TRACE = re.compile(r"(?m)^ +at .*\n|\\n +at [^\\\"]*")
_MOST_ERROR_LINES = 12


def stand_in(folder, body):
    """A program that runs `body`, with `$run` as the start of the names of this launch's files."""
    folder.mkdir(exist_ok=True)
    program = folder / "program"
    program.write_text(
        f"#!/bin/sh\nhere={shlex.quote(str(folder))}\nn=0\n"
        'while [ -e "$here/$n.arguments" ]; do n=$((n + 1)); done\n'
        f'run=$here/$n\nprintf "%s\\n" "$@" >"$run.arguments"\n{body}\n'
        'cat "$run.stdout"; cat "$run.stderr" >&2; exit "$(cat "$run.exit")"\n'
    )
    program.chmod(0o755)
    return str(program)


def player(folder, launches):
    program = stand_in(folder, "")
    for n, launch in enumerate(launches):
        for stream in ("stdout", "stderr"):
            lines = launch.get(stream, [])
            (folder / f"{n}.{stream}").write_text("".join(f"{_line(each)}\n" for each in lines))
        (folder / f"{n}.exit").write_text(str(launch["exit"]))
    return program


def _line(event):
    return event if isinstance(event, str) else json.dumps(event)


class Recording:
    def __init__(self, provider, test, tmp_path):
        name = f"{test.removeprefix('test_')}.jsonl"
        self._file = Path(__file__).with_name("recorded") / provider / name
        self._tmp, self._folder, self._ids = tmp_path, tmp_path / "stand-in", {}

    def recorder(self, program):
        body = f'{shlex.quote(program)} "$@" >"$run.stdout" 2>"$run.stderr"; echo $? >"$run.exit"'
        return stand_in(self._folder, body)

    def player(self):
        return player(self._folder, self._launches())

    def save(self):
        if not _RECORD:
            return
        lines = []
        for n in range(self._count()):
            head = {"arguments": self._read(n, "arguments"), "exit": int(self._read(n, "exit")[0])}
            head["stderr"] = [line[:500] for line in self._read(n, "stderr")[:_MOST_ERROR_LINES]]
            lines += [json.dumps({"launch": head}), *self._read(n, "stdout")]
        self._file.parent.mkdir(exist_ok=True)
        self._file.write_text("".join(f"{line}\n" for line in lines))

    def check_arguments(self):
        """A recording says nothing about a program that is started in another way."""
        given = [self._read(n, "arguments") for n in range(self._count())]
        assert given == [launch["arguments"] for launch in self._launches()], "record it anew"

    def _launches(self):
        launches = []
        for line in self._file.read_text().splitlines():
            if line.startswith('{"launch"'):
                launches.append({**json.loads(line)["launch"], "stdout": []})
            else:
                launches[-1]["stdout"].append(line)
        return launches

    def _count(self):
        return len(list(self._folder.glob("*.arguments")))

    def _read(self, n, kind):
        text = _TRACE.sub("", (self._folder / f"{n}.{kind}").read_text())
        text = text.replace(str(self._tmp), "/test").replace(str(_REPOSITORY), "/project")
        text = re.sub(r"127\.0\.0\.1:\d+", "127.0.0.1:1", text)
        text = _IDS.sub(lambda id_: self._ids.setdefault(id_[0], f"id-{len(self._ids)}"), text)
        return text.splitlines()
