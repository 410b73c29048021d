"""Narrows a frame to some of its worlds, so that only those are sent and drawn.

Bodies, joints and rows keep the indices that they have in the whole model.
"""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import Flags, Floats, Ints
from steelviz.sim.data.world_index import world_index
from steelviz_solver import Rows, StepReport

MOST_ROWS = 4096  # in a narrowed frame, unless its first world alone has more


def rows_among(rows: Rows, chosen: Flags) -> Rows:
    if chosen.all():
        return rows
    kept, columns = np.flatnonzero(chosen), (field.name for field in fields(rows))
    return replace(rows, **{name: getattr(rows, name)[kept] for name in columns})


def report_of_worlds(report: StepReport, worlds: Flags) -> StepReport:
    """Return a report with only the rows of the worlds in this mask."""
    rows, dropped = (rows_among(each, worlds[each.world]) for each in (report.rows, report.dropped))
    return replace(report, rows=rows, dropped=dropped)


def last_poses(frame: Frame) -> Floats | None:
    """Return `poses_before`, with the last finite sample of each body that was lost earlier."""
    before, samples = frame.poses_before, frame.samples
    count = min(int(samples.time.searchsorted(frame.time + INSTANT)), len(samples.poses))
    if before is None or not count:
        return before
    lost = np.flatnonzero(~np.isfinite(before).all(axis=1))
    ago = np.isfinite(samples.poses[:count, lost][::-1]).all(axis=2).argmax(axis=0)
    poses = before.copy()
    poses[lost] = samples.poses[count - 1 - ago, lost]
    return poses


def packed(frame: Frame, worlds: Ints, share: float = 1.0) -> Frame:
    """Return the frame with the state of these worlds only, and with no samples of any body.

    It has the rows of as many of them as fit in this `share` of `MOST_ROWS`, in the order given.
    `unpacked` makes it usable again.
    """
    index, report, samples = world_index(frame.geometry), frame.report, frame.samples
    counts = np.bincount(np.append(report.rows.world, report.dropped.world), minlength=index.count)
    fitting = counts[worlds].cumsum().searchsorted(share * MOST_ROWS, "right")
    with_rows = worlds[: max(int(fitting), 1)]
    sample = max(int(samples.time.searchsorted(frame.time + INSTANT)) - 1, 0)
    samples = replace(
        samples,
        **{name: getattr(samples, name)[:0] for name in ("poses", "joint_q", "joint_qd")},
        awake=samples.awake[sample : sample + 1],
    )
    report = report_of_worlds(report, index.mask(with_rows))
    left_out = int(counts.sum() - counts[with_rows].sum())
    frame = replace(frame, poses_before=last_poses(frame))
    pieces = frame.tendon_pieces
    is_shown = index.mask(worlds)[index.tendon[pieces.tendon]]
    frame = replace(frame, tendon_pieces=pieces.where(is_shown))
    frame = replace(
        frame, worlds=np.sort(worlds), report=report, samples=samples, rows_left_out=left_out
    )
    return _with_state(frame, lambda array, is_shown: array[is_shown])


def unpacked(frame: Frame) -> Frame:
    """Return a packed frame with arrays of the whole model, which are NaN for the other worlds."""

    def whole(array: NDArray[Any], is_shown: Flags) -> NDArray[Any]:
        filled = np.full((len(is_shown), *array.shape[1:]), np.nan, array.dtype)
        filled[is_shown] = array
        return filled

    return frame if frame.worlds is None else _with_state(frame, whole)


def _with_state(frame: Frame, change: Callable[[NDArray[Any], Flags], NDArray[Any]]) -> Frame:
    index = world_index(frame.geometry)
    is_shown = index.mask(frame.worlds)
    bodies = is_shown[index.body] | (frame.geometry.bodies.world < 0)
    before, awake = frame.poses_before, frame.samples.awake
    return replace(
        frame,
        poses=change(frame.poses, bodies),
        velocities=change(frame.velocities, bodies),
        poses_before=None if before is None else change(before, bodies),
        joint_q=change(frame.joint_q, is_shown[index.coordinate]),
        joint_qd=change(frame.joint_qd, is_shown[index.dof]),
        samples=replace(frame.samples, awake=change(awake.T, bodies).T),
    )
