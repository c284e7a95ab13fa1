"""A command may print without end. Memory and the work of masking stay bounded."""

import os
import re
import sys
import tracemalloc

import pytest

from coordinator.runners import output
from coordinator.runners.output import KEPT, LineBuffer, Log, read_live_log, rest_of_log
from coordinator.runners.process import Shell

SECRET = "a-made-up-secret-0123456789"
BLOCKS = {
    "lines": "(b'x' * 63 + b'\\n') * 16384",
    "one line": "b'x' * 2**20",
    "binary": "bytes(range(256)) * 4096",
    "zeros": "bytes(2**20)",
}


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", SECRET)
    monkeypatch.setattr(output, "_MAX_ON_DISK", 2 * KEPT)
    return Log(tmp_path)


@pytest.mark.parametrize("kind", BLOCKS)
def test_100_mb_are_read_in_bounded_memory_and_only_the_ends_are_masked(tmp_path, log, kind):
    code = (
        f"import sys; out = sys.stdout.buffer; out.write(b'first {SECRET}\\n');"
        f"block = {BLOCKS[kind]}; [out.write(block) for _ in range(100)];"
        f"out.write(b'x' * 5000 + b' last {SECRET}')"
    )
    masked, mask = [], log.secrets.mask
    log.secrets.mask = lambda text: masked.append(len(text)) or mask(text)
    tracemalloc.start()
    try:
        shell = Shell("task", tmp_path, log, {"PATH": os.defpath})
        finished, stored = shell.run([sys.executable, "-c", code], tmp_path, 120), log.text()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert finished.ok and finished.output.endswith(f"last {SECRET}")
    assert stored.startswith("first [masked]\n") and stored.endswith("last [masked]")
    assert int(re.search(r"\[(\d+) bytes left out", stored)[1]) > 90 * KEPT
    assert sum(masked) < 5 * KEPT and peak < 40 * KEPT


@pytest.mark.parametrize("cut", range(1, len(SECRET), 5))
def test_no_part_of_a_secret_survives_where_output_is_dropped(log, cut):
    log.add("\n" * 2 * KEPT)
    # The NULs are removed from the text, which leaves room for all that comes before them.
    rest = b"\0" * (KEPT + output._MAX_SECRET - len(SECRET) + cut - 1)
    log.add_output(SECRET.encode() + rest + b"\n")
    assert SECRET[cut:] not in log.text().rpartition("left out]")[2]


def test_a_long_line_is_not_cut_inside_a_secret_or_a_character(tmp_path, log):
    lines = LineBuffer(log.add_output, longest=100)
    for piece in (b"x" * 95 + f" {SECRET[:9]}".encode(), f"{SECRET[9:]}\n".encode()):
        lines.add(piece)
    for piece in ("é".encode() * 60 + b"\xc3", b"\xa9\n"):
        lines.add(piece)
    assert log.text() == read_live_log(tmp_path)[0] == f"{'x' * 95} [masked]\n{'é' * 61}\n"


def test_a_log_can_be_read_while_it_overflows(log):
    for _ in range(4):
        log.line("x" * KEPT)
    _, offset = rest_of_log(log.text(), 0)
    log.line(f"the end {SECRET}")
    assert rest_of_log(log.text(), offset) == ("the end [masked]\n", log.size)
