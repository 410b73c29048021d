"""Reads the figures of a step response and of a sine sweep from their samples."""

import math

import numpy as np
from scipy.ndimage import grey_closing

from steelviz.analysis.tuning.results import FrequencyResponse, StepResponse
from steelviz.sim.data.signals import Numbers

BAND = 0.02  # of the step, within which a servo has settled
_LEAST_TRAVEL = 0.25  # of the step; with less, a servo has not risen
_MOST_POINTS = 1000  # of a curve that is handed out
_FREQUENCIES = 64
_GAP = 0.4  # a frequency that the sweep excites less, beside those near it, is left out


def step_response(
    positions: Numbers, dt: float, step: float, target: float, saturated: bool
) -> StepResponse:
    """Measure a step response. The first position is at rest, before the target jumps by `step`."""
    travel, time = (positions - positions[0]) / step, np.arange(len(positions), dtype=float) * dt
    shown = slice(None, None, 1 + len(time) // _MOST_POINTS)
    rise = overshoot = settling = error = None
    if np.isfinite(travel).all():
        # Weighted so, the mean of a swing that goes on is its centre, wherever the record ends.
        tail = travel[len(travel) * 2 // 3 :]
        end = float(np.average(tail, weights=np.hanning(len(tail) + 2)[1:-1]))
        outside = np.abs(travel - end) - BAND
        if (outside[-len(tail) :] <= 0.0).all():
            error = abs(target - float(positions[0]) - end * step)
        if end >= _LEAST_TRAVEL:
            rise = dt * (_reaches(travel, 0.9 * end) - _reaches(travel, 0.1 * end))
            overshoot = max(float(travel.max()) - end, 0.0)
            if error is not None:
                settling = dt * (len(travel) - 1 - _reaches(outside[::-1], 0.0))
    return StepResponse(
        step, time[shown], travel[shown], rise, overshoot, settling, error, saturated
    )


def sine_sweep(steps: int, dt: float, highest: float) -> tuple[Numbers, Numbers]:
    """Return the frequency and the value, at each step, of a cosine that goes from 1 to 0.

    Its frequency rises exponentially to about `highest` Hz.
    """
    lowest = min(1.0 / (steps * dt), highest / 10.0)
    frequency = np.geomspace(lowest, highest, steps)
    cycles = np.cumsum(frequency) * dt
    cycles *= (math.floor(cycles[-1]) + 0.5) / cycles[-1]
    return frequency, (1.0 + np.cos(math.tau * cycles)) / 2.0


def frequency_response(
    targets: Numbers, positions: Numbers, dt: float, span: tuple[float, float]
) -> FrequencyResponse:
    """Divide the transform of the joint's moves by that of the target's, within `span`.

    Both begin at rest, and the last target holds while the motion dies away. The ratio is then
    exact however quick the sweep was. `targets[n]` holds from `positions[n]` to the next one.
    """
    frequency = np.geomspace(*span, _FREQUENCIES)
    moves, motion = np.diff(targets, prepend=0.0), np.diff(positions)
    fading = (len(motion) - len(moves)) // 2  # for one that rings on
    motion[len(motion) - fading :] *= np.hanning(2 * fading)[fading:]
    time = dt * np.arange(len(motion))
    waves = np.exp(-1j * math.tau * np.outer(frequency, time))
    given, got = waves[:, : len(moves)] @ moves, waves @ motion
    is_excited = np.abs(given) > _GAP * grey_closing(np.abs(given), size=_FREQUENCIES // 4)
    frequency, ratio = frequency[is_excited], got[is_excited] / given[is_excited]
    ratio *= np.exp(-1j * math.pi * frequency * dt)  # a held target's middle is half a step back
    gain, bandwidth = np.abs(ratio), None
    if np.isfinite(gain).all() and gain[0] >= _LEAST_TRAVEL and gain[-1] < gain[0] / 2**0.5:
        at = len(gain) - 1 - _reaches(gain[::-1], gain[0] / 2**0.5)
        bandwidth = math.exp(np.interp(at, range(len(gain)), np.log(frequency)))
    return FrequencyResponse(frequency, gain, np.degrees(np.unwrap(np.angle(ratio))), bandwidth)


def _reaches(values: Numbers, level: float) -> float:
    """The index, with a fraction, at which values that begin below a level first get to it."""
    after = max(int(np.argmax(values >= level)), 1)
    return after - float((values[after] - level) / (values[after] - values[after - 1]))
