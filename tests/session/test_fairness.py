"""Long work shortens the switch interval, and leaves it as it was."""

import sys

from steelviz.session.fairness import giving_way


def test_the_interval_is_short_until_the_last_work_ends():
    usual, first, second = sys.getswitchinterval(), giving_way(), giving_way()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert sys.getswitchinterval() < 1e-5
    assert sys.getswitchinterval() == usual


def test_a_command_gives_way(bench):
    bench.open_paused("falling")
    interval = bench.ask(lambda _: sys.getswitchinterval(), "Asking")
    bench.settle()
    assert interval.result() < 1e-5
