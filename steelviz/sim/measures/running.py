"""Running figures down (steps, subjects) tables. `carried` goes on from one call to the next."""

import warp as wp

from steelviz.sim.measures.data import ZERO
from steelviz.sim.measures.launching import HostKernel


@HostKernel
def count_streaks(
    holds: wp.array2d[bool], carried: wp.array[wp.int64], streaks: wp.array2d[wp.int64]
) -> None:
    for subject in range(holds.shape[1]):
        streak = carried[subject]
        for step in range(holds.shape[0]):
            streak = wp.where(holds[step, subject], streak + wp.int64(1), wp.int64(0))
            streaks[step, subject] = streak
        carried[subject] = streak


@HostKernel
def sum_above_zero(
    changes: wp.array2d[wp.float64], carried: wp.array[wp.float64], sums: wp.array2d[wp.float64]
) -> None:
    for subject in range(changes.shape[1]):
        change = wp.float64(0.0)
        lowest = wp.float64(0.0)
        above = carried[subject]
        for step in range(changes.shape[0]):
            change += changes[step, subject]
            total = carried[subject] + change
            lowest = wp.where(total < lowest, total, lowest)
            above = wp.where(total == lowest, ZERO, total - lowest)
            sums[step, subject] = above
        carried[subject] = above


@HostKernel
def keep_latest(
    values: wp.array2d[wp.float64],  # a single column is for all subjects
    marked: wp.array2d[bool],
    latest: wp.array2d[wp.float64],  # (steps + 1, subjects), of which row 0 is given
) -> None:
    for subject in range(marked.shape[1]):
        column = wp.min(subject, values.shape[1] - 1)
        value = latest[0, subject]
        for step in range(marked.shape[0]):
            value = wp.where(marked[step, subject], values[step, column], value)
            latest[step + 1, subject] = value
