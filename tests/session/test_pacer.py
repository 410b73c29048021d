"""The pacer, on a clock that the test turns."""

import pytest

from steelviz.session.pacer import Pacer


def play(pacer, start, end, cost):
    """Simulated seconds, and the longest slice; `cost` is clock time for each simulated second."""
    now, simulated, longest = start, 0.0, 0.0
    while now < end:
        now += pacer.wait(now)
        seconds = pacer.next_slice(now)
        now += cost * seconds
        pacer.finish_slice(seconds, now)
        simulated += seconds
        longest = max(longest, cost * seconds) if now > start + 1.0 else 0.0
    return simulated, longest


@pytest.mark.parametrize("speed", [0.01, 0.25, 1.0, 4.0])
def test_a_fast_machine_plays_at_the_speed_asked_for(speed):
    pacer = Pacer()
    pacer.speed = speed
    pacer.start(0.0)
    simulated, _ = play(pacer, 0.0, 10.0, cost=0.1)
    assert simulated == pytest.approx(10.0 * speed, rel=0.01)
    assert pacer.real_time_factor == pytest.approx(speed, rel=0.02)


@pytest.mark.parametrize("cost", [2.0, 50.0])
def test_a_slow_machine_tells_its_factor_and_keeps_slices_short(cost):
    pacer = Pacer()
    pacer.start(0.0)
    _, longest = play(pacer, 0.0, 10.0, cost)
    assert pacer.real_time_factor == pytest.approx(1 / cost, rel=0.02)
    assert longest < 0.1


def test_a_long_stall_is_not_made_up():
    pacer = Pacer()
    pacer.start(0.0)
    simulated, _ = play(pacer, 60.0, 62.0, cost=0.1)
    assert simulated < 2.3


def test_it_is_behind_until_it_has_made_up_a_delay():
    pacer = Pacer()
    pacer.start(0.0)
    play(pacer, 0.0, 1.0, cost=0.1)
    assert not pacer.is_behind(1.02)
    assert pacer.is_behind(1.12)
    play(pacer, 1.12, 1.3, cost=0.1)
    assert not pacer.is_behind(1.3)
