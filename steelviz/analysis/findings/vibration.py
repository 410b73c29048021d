"""Tells the vibration of a mechanism, which is meant, from jitter, which the solver makes.

A vibration is smooth: its velocity changes by ω·h of its peak in a step. An impact or a row that
flips changes it by all of its peak or more.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array, length

_SMOOTH = 0.7  # ω·h, which is nine steps to a cycle


class Vibration:
    """Follows the bolted and the kinematic bodies through a window."""

    def __init__(self) -> None:
        self._last: Array | None = None  # (bodies, 6): the velocities of the step before
        self._peaks: Array | float = 0.0  # (2, bodies): of speed, and of its change in a step
        self._pairs = np.zeros((0, 2), int)  # the trees that have touched

    def __call__(self, segment: Segment, motion: Array) -> Array:
        """Return, for each body, the top speed of a vibrating one that it touches, directly or
        not.
        """
        facts, pairs = segment.facts, segment.touches.bodies
        before = motion[0] if self._last is None else self._last
        self._last = motion[-1]
        shakers = np.flatnonzero(~facts.floats[:-1])
        change = np.diff(motion[:, shakers], axis=0, prepend=before[None, shakers])
        peaks = np.stack([length(motion[:, shakers]).max(axis=0), length(change).max(axis=0)])
        if segment.opens_window:
            self._peaks, self._pairs = 0.0, self._pairs[:0]
        self._peaks = speed, jolt = np.maximum(peaks, self._peaks)
        if not speed.any():
            return np.zeros(facts.body_count)
        count = len(facts.tree)
        moves = facts.responds | np.isin(np.arange(count), shakers[speed > 0.0])
        codes = np.unique(facts.tree[pairs[moves[pairs].all(axis=1)]] @ (count, 1))
        self._pairs = np.vstack([self._pairs, np.column_stack(np.divmod(codes, count))])
        graph = sparse.coo_array((np.ones(len(self._pairs)), self._pairs.T), shape=(count, count))
        group = connected_components(graph, directed=False)[1][facts.tree[:-1]]
        fastest = np.zeros(count)
        np.maximum.at(fastest, group[shakers], speed * (jolt < _SMOOTH * speed))
        return np.asarray(fastest[group])
