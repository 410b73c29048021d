"""MuJoCo's own C library, as an engine."""

import warp as wp

from steelviz.sim.engines.mujoco.kind import MujocoKind


def engine_kind(device: wp.Device) -> MujocoKind:
    """MuJoCo steps on the CPU, whichever device holds the model."""
    return MujocoKind.new()
