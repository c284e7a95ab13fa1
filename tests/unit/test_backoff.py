import pytest

from coordinator.domain.backoff import Backoff


def test_the_delay_doubles_with_each_failure_up_to_the_longest():
    delays = [Backoff(2, 600).after_failures(n) for n in (0, 1, 2, 3, 9, 10, 10**6)]
    assert delays == [0, 2, 4, 8, 512, 600, 600]


@pytest.mark.parametrize(("first", "delay"), [(0, 0), (7200, 3600)])
def test_a_configured_first_delay_may_be_zero_or_beyond_the_longest(first, delay):
    assert {Backoff(first, 3600).after_failures(n) for n in (1, 5)} == {delay}


def test_a_wait_is_checked_soon_at_first_and_then_less_often():
    assert [Backoff(1, 60).after_waiting(s) for s in (0, 1, 10, 1000)] == [1, 1, 5, 60]
