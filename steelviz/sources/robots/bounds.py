"""Turns the large numbers that Newton's importers write for "no limit" into infinities.

Steel would otherwise make rows for those limits.
"""

import math

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.skeleton import scalar_dofs

_NO_LIMIT = 1e6


def take_bounds(imported: Imported) -> None:
    """Make absent joint limits infinite, and keep each effort limit for the joint's actuators."""
    builder = imported.builder
    for dof in scalar_dofs(builder):
        for limits in (builder.joint_limit_lower, builder.joint_limit_upper):
            if abs(limits[dof.index]) >= _NO_LIMIT:
                limits[dof.index] = math.copysign(math.inf, limits[dof.index])
        if 0.0 < (effort := builder.joint_effort_limit[dof.index]) < _NO_LIMIT:
            imported.force_ranges[dof.index] = (-effort, effort)
