"""The ticks under the timeline: round times, or round steps once few enough are in view."""

import math
from typing import NamedTuple

from steelviz.workbench.panels.timeline.strip import Track

_SPACING = 64  # pixels, at the least, between two labels
_MOST_STEPS = 250  # in a zoomed view whose ruler counts steps


class Tick(NamedTuple):
    x: float
    label: str


def ticks(track: Track) -> list[Tick]:
    view, count = track.view, max(track.width / _SPACING, 1.0)
    if track.is_zoomed and len(view) <= _MOST_STEPS:
        stride = max(round(_round_up(len(view) / count)), 1)
        steps = range(-(-view.start // stride) * stride, view.stop, stride)
        return [Tick(track.middle_of(step), f"{step:,}") for step in steps]
    clock = track.clock
    start, end = clock.time_after(view.start), clock.time_after(view.stop)
    if end <= start:  # the times of a very long run's oldest steps are forgotten
        return []
    interval = _round_up((end - start) / min(count, len(view)))  # no finer than a step
    numbers = range(math.ceil(start / interval), math.floor(end / interval + 1e-9) + 1)
    times = (number * interval for number in numbers)
    return [Tick(track.x_of_time(time), f"{time:.7g} s") for time in times]


def _round_up(value: float) -> float:
    decade = 10.0 ** math.floor(math.log10(value))
    return next(lead * decade for lead in (1, 2, 5, 10) if lead * decade >= value)
