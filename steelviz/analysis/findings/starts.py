"""Tells a slightly wrong start, which a robot rides out, from one that throws it.

Many sound files start with their feet in the floor, or a joint outside its limits. Position
correction mends that with a jolt. It is mild if the speed that it gives the world's bodies as a
whole, |Σ m·Δv|/Σ m, would lift them by less than a tenth of their extent.
"""

import numpy as np

from steelviz.analysis.findings.segment import Segment, once_for_a_segment
from steelviz.analysis.findings.segment_rows import SegmentRows
from steelviz.sim.data.transforms import Array, length
from steelviz_solver import RowKind

DEEP = 0.05  # of the smaller body's size
OUTSIDE = 0.01  # rad, or lengths of the body

_LIFT = 0.1
_EARTH = 9.81  # m/s²
_SETTLES_IN = 0.1  # s
_SOFT_PUSH = 0.01  # s


def depths(segment: Segment, rows: SegmentRows) -> tuple[Array, Array]:
    """For each row, the body that is in too deep, and the depth as a share of a body's size."""
    facts = segment.facts
    depth = np.where(rows.kind == RowKind.CONTACT, -rows.error, 0.0).clip(min=0.0)
    return facts.mover(rows.bodies), depth / facts.pair_size(rows.bodies)


def steps_of_push(segment: Segment, is_soft: Array) -> Array:
    """Return for about how many steps a row keeps up its first push. A rigid one gives it all."""
    return np.where(is_soft, max(_SOFT_PUSH / segment.dt, 1.0), 1.0)


@once_for_a_segment
def starts_mildly(segment: Segment) -> Array:
    """Return a mask of the bodies whose world starts in this segment with only a mild jolt."""
    facts = segment.facts
    if not segment.is_start:
        return np.zeros(facts.body_count + 1, dtype=np.bool_)
    rows = segment.rows.until(1)
    world, count = facts.bodies.world.clip(min=0), facts.geometry.world_count
    mover, share = depths(segment, rows)
    deep = share > DEEP
    scale = np.where(rows.angular, 1.0, facts.length[rows.bodies[:, 0]])
    outside = np.isin(rows.kind, (RowKind.LIMIT, RowKind.CONE_LIMIT)) & (
        -rows.error > OUTSIDE * scale
    )
    # An object has no legs to yield with, and links that start in each other are built wrong.
    wrong = facts.is_loose[rows.bodies].any(axis=1) | facts.are_one_mechanism(rows.bodies)
    mild = np.isin(np.arange(count), world[mover[deep | outside]])
    mild[world[mover[deep & wrong]]] = False

    moves = np.flatnonzero(facts.responds[:-1])
    mass, reach = segment.model["body_mass"][moves], facts.length[moves, None] / 2.0
    change = segment.solved["body_qd"][0, moves, :3] - segment.given["body_qd"][0, moves, :3]
    momentum, low, high = np.zeros((count, 3)), *np.full((2, count, 3), np.nan)
    np.add.at(momentum, world[moves], mass[:, None] * change)
    np.fmin.at(low, world[moves], segment.centres[0, moves] - reach)
    np.fmax.at(high, world[moves], segment.centres[0, moves] + reach)
    speed = length(momentum) / np.bincount(world[moves], mass, count).clip(min=1e-30)
    speed *= steps_of_push(
        segment, np.isin(range(count), world[mover[(deep | outside) & rows.soft]])
    )
    mild &= speed**2 / (2.0 * _EARTH) < _LIFT * (high - low).max(axis=1)
    return np.append(mild[world], False)


class MildStart:
    """Finds the steps in which a mild start is corrected, whose faults belong to the start."""

    def __init__(self) -> None:
        self._mild: Array | None = None

    def __call__(self, segment: Segment) -> Array | None:
        """Return a (steps, bodies + 1) mask of those steps, or None if they are over."""
        if self._mild is None:
            self._mild = starts_mildly(segment)
        if segment.times[0] >= _SETTLES_IN:
            return None
        times = segment.times[0] + segment.dt * np.arange(segment.count)
        return np.asarray((times < _SETTLES_IN)[:, None] & self._mild)
