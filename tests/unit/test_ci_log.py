"""The part of a CI log that the executor is given."""

from coordinator.domain.ci_log import failing_part


def test_a_short_log_is_kept_up_to_its_failed_step():
    log = "2026-03-26T01:02:03.1Z one\r\n\n##[endgroup]\n##[error]exit 1\nPost job cleanup.\n"
    assert failing_part(log) == "one\n##[error]exit 1"


def test_an_early_error_survives_a_long_tail():
    lines = ["setup", "--- FAIL: TestDouble", *(f"ok package{n}" for n in range(9000)), "x" * 9000]
    part = failing_part("\n".join(lines)).split("\n")
    assert part[:2] == ["--- FAIL: TestDouble", "…"] and part[-2:] == ["ok package8999", "x" * 400]
    assert len("\n".join(part)) < 7100


def test_an_empty_log_gives_nothing():
    assert failing_part("") == ""
