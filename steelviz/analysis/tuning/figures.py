"""Reads the figures of a step response and of a sine sweep from their samples."""

import math

import numpy as np

from steelviz.analysis.tuning.results import FrequencyResponse, StepResponse
from steelviz.sim.data.signals import Numbers

BAND = 0.02  # of the step, within which a servo has settled
_LEAST_TRAVEL = 0.25  # of the step; with less, a servo has not risen
_MOST_POINTS = 1000  # of a curve that is handed out
_FREQUENCIES = 64
_NEIGHBOURS = np.array([0.99, 1.0, 1.01])  # averaged, as a sweep's spectrum has narrow gaps


def step_response(
    positions: Numbers, dt: float, step: float, target: float, saturated: bool
) -> StepResponse:
    """`positions` begin with the one at rest, just before the target jumps by `step`."""
    travel, time = (positions - positions[0]) / step, dt * np.arange(len(positions))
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


def sine_sweep(steps: int, dt: float, highest: float) -> Numbers:
    """Whole cycles between 0 and 1, whose frequency rises exponentially to about `highest` Hz."""
    lowest = min(1.0 / (steps * dt), highest / 10.0)
    cycles = np.cumsum(np.geomspace(lowest, highest, steps)) * dt
    return (1.0 - np.cos(math.tau * cycles * math.ceil(cycles[-1]) / cycles[-1])) / 2.0


def frequency_response(
    targets: Numbers, positions: Numbers, dt: float, span: tuple[float, float]
) -> FrequencyResponse:
    """Divide the transform of the motion by that of the targets, at frequencies within `span`.

    Both begin at rest, and `targets` end in zeros while the motion dies away. The ratio is then
    exact however quick the sweep was. `targets[n]` holds from `positions[n]` to the next one.
    """
    frequency = np.geomspace(*span, _FREQUENCIES)
    motion = positions[1:] - positions[0]
    fading = (len(targets) - int(np.flatnonzero(targets)[-1])) // 2  # for one that rings on
    motion[len(motion) - fading :] *= np.hanning(2 * fading)[fading:]
    time = dt * np.arange(len(motion))
    waves = np.exp(-1j * math.tau * np.multiply.outer(np.outer(frequency, _NEIGHBOURS), time))
    given, got = waves @ targets, waves @ motion
    ratio = (got * given.conj()).sum(axis=1) / np.square(np.abs(given)).sum(axis=1)
    ratio *= np.exp(-1j * math.pi * frequency * dt)  # a held target's middle is half a step back
    gain, bandwidth = np.abs(ratio), None
    if np.isfinite(gain).all() and gain[0] >= _LEAST_TRAVEL and gain.min() < gain[0] / 2**0.5:
        at = _reaches(-gain, -gain[0] / 2**0.5)
        bandwidth = span[0] * (span[1] / span[0]) ** (at / (_FREQUENCIES - 1))
    return FrequencyResponse(frequency, gain, np.degrees(np.unwrap(np.angle(ratio))), bandwidth)


def _reaches(values: Numbers, level: float) -> float:
    """The index, with a fraction, at which values that begin below a level first get to it."""
    after = max(int(np.argmax(values >= level)), 1)
    return after - float((values[after] - level) / (values[after] - values[after - 1]))
