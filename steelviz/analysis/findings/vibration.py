"""Tells the vibration of a mechanism, which is meant, from jitter, which the solver makes.

A vibration is smooth: its velocity changes by ω·h of its peak in a step. An impact or a row that
flips changes it by all of its peak or more.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array

_SMOOTH = 0.7  # ω·h, which is nine steps to a cycle


class Vibration:
    """Follows the bolted and the kinematic bodies through a window."""

    def __init__(self) -> None:
        self._speed = self._jolt = np.zeros(0)  # each body's peaks: of speed, and of its change
        self._touched: list[Array] = []  # the pairs of bodies

    def follow(self, segment: Segment) -> None:
        facts, motion = segment.facts, segment.motion
        speed, jolt = motion["peak"] * ~facts.floats[:-1], motion["jolt"]
        if segment.opens_window:
            self._touched = []
        else:
            speed, jolt = np.maximum(speed, self._speed), np.maximum(jolt, self._jolt)
        self._speed, self._jolt = speed, jolt
        if np.count_nonzero(speed):
            pairs = segment.touches.bodies
            moves = facts.responds | np.append(speed > 0.0, False)
            self._touched.append(pairs[moves[pairs[:, 0]] & moves[pairs[:, 1]]])

    def speeds(self, facts: ModelFacts) -> Array | float:
        """Return, for each body, the top speed of a vibrating one that it touches, directly or
        not.
        """
        smooth = self._speed * (self._jolt < _SMOOTH * self._speed)
        if not np.count_nonzero(smooth):
            return 0.0
        count, group = len(facts.tree), facts.tree[:-1]
        if len(pairs := np.concatenate(self._touched)):
            trees = np.divmod(np.unique(facts.tree[pairs] @ (count, 1)), count)
            graph = sparse.coo_array((np.ones(len(trees[0])), trees), shape=(count, count))
            group = connected_components(graph, directed=False)[1][group]
        fastest = np.zeros(count)
        np.maximum.at(fastest, group, smooth)
        return np.asarray(fastest[group])
