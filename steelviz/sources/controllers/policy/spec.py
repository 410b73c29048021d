"""The description of a policy, in one form for all file formats."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.errors import InputError

Floats = NDArray[np.float64]

COMMANDS = ("lin_vel_x", "lin_vel_y", "ang_vel_z")
UNCLIPPED = np.array([-math.inf, math.inf])
MOST_HISTORY = 1000  # calls, for one term


@dataclass(frozen=True, kw_only=True)
class Term:
    """One part of the observation."""

    name: str  # as the file has it
    kind: str  # a key of `observations.KINDS`
    scale: Floats  # one number, or one for each entry
    clip: Floats  # low and high
    history: int = 1  # how many calls' values the network gets, the oldest first
    scales_first: bool = False
    joints: Sequence[int] | None = None  # of the policy's joints; None for all
    period: float = 0.0  # s, of a gait's phase
    sensor: str = ""  # where the robot has this sensor, training read the term from it


@dataclass(frozen=True, kw_only=True)
class PolicySpec:
    """Describes a policy. Its arrays have one entry for each of its joints, or for each action."""

    period: float | None  # s; None where the file does not say
    joint_names: Sequence[str] | None  # None where the file has only `motors`
    motors: Sequence[int] | None  # for each joint, its number on the real robot
    default: Floats
    stiffness: Floats  # these two are only for the driven joints, where some are passive
    damping: Floats
    action_joints: Sequence[int] | None  # None for all that are driven
    action_scale: Floats
    action_offset: Floats | None  # None for the default pose
    action_clip: Floats  # (..., 2), of the targets
    ranges: Mapping[str, Floats]  # of the commands
    groups: Mapping[str, Sequence[Term]]  # by the network's input; "" for its only one
    interleaves_history: bool = False  # all terms of the oldest call come first, and so on


def numbers(value: Any, what: str, *counts: int) -> Floats:
    """Convert a file's value to an array of numbers, whose length must be one of any `counts`."""
    try:
        array = np.atleast_1d(np.asarray(value, dtype=np.float64))
    except (TypeError, ValueError):
        array = np.array([np.nan])
    if np.isnan(array).any():
        raise InputError(f"{what} must be numbers")
    if counts and array.size not in counts:
        raise InputError(f"{what} has {array.size} numbers, where {counts[0]} are needed")
    return array
