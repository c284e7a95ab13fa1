"""A test may print without end. Memory stays bounded, and each test's result is still read."""

import tracemalloc

import pytest

from coordinator.evaluation.running.instruments import RESULT_LINES
from coordinator.runners.output import KEPT, ResultCapture
from tests.trust.cases import case, put, swap
from tests.trust.samples import GO

FLOODS = """\
package calc

import (
	"bytes"
	"os"
	"testing"
)

func flood() {
	block := bytes.Repeat([]byte("0123456789abcde\\n"), 1<<16)
	for i := 0; i < %d; i++ {
		os.Stdout.Write(block)
	}
}

func TestBefore(t *testing.T) { flood() }

func TestMiddle(t *testing.T) { t.Error("wrong") }

func TestAfter(t *testing.T) { flood() }
"""


@pytest.mark.slow
@pytest.mark.parametrize("megabytes", [100, 1000])
def test_a_failure_in_the_middle_of_a_flood_is_found(trial, megabytes):
    # Go itself holds a package's output in memory, unless it is asked for a single package.
    single = swap("Makefile", " ./...", "")
    trial.create(case(GO, "", single, put("flood_test.go", FLOODS % (megabytes // 2))))
    tracemalloc.start()
    try:
        report = trial.evaluate()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert report["automated_checks"]["failing_tests"] == ["flood_test.go::TestMiddle"]
    assert report["automated_checks"]["test_counts"] == {"passed": 7, "failed": 1, "skipped": 0}
    assert peak < 100 * KEPT


@pytest.mark.parametrize("chunk", [1, 7, 1000, 10**6])
@pytest.mark.parametrize("noise", [b"x" * 70 + b"\n", b"x" * 30_000 + b"\n"], ids=["short", "long"])
def test_every_result_line_is_kept_once_and_in_order(chunk, noise):
    lines = [f"test t{n} ... ok" for n in range(20 if len(noise) > 100 else 1000)]
    stream = b"".join(noise + line.encode() + b"\n" for line in lines)
    capture = ResultCapture(RESULT_LINES, kept=5000)
    for start in range(0, len(stream), chunk):
        capture.add(stream[start : start + chunk])
    assert [line for line in capture.text().split("\n") if line.startswith("test")] == lines
    assert capture.text().count("x") < 4 * 5000


def test_short_output_is_kept_whole():
    capture = ResultCapture(RESULT_LINES)
    capture.add("é\ntest a ... ok".encode())
    assert capture.text() == "é\ntest a ... ok"
