"""Servos with too little damping, which ring about their target."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.detection import (
    Detection,
    graded,
    place_of_dof,
    within_bounds,
)
from steelviz.analysis.findings.drives import servo_axes, target_is_held
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.levers import axis_inertias
from steelviz.analysis.findings.remedies import round_up
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.measures.axes import Swings, find_swings
from steelviz_solver.data.records import new_records

_SWING = 0.02  # rad or lengths, from one turning point to the next
_RATIOS = (0.1, 0.2)  # of critical damping: a warning, and a note. Overshoot is 73% and 53%.
_OWN_MODE = 4.0  # a swing that would take more than so many times its inertia is another joint's


class RingingServos:
    """Detects a servo that swings about a fixed target, and whose damping accounts for that.

    At its own frequency ω, the damping ratio of a servo is ζ = c·ω/(2·ke), and a swing is
    exp(-2πζ) of the one a cycle before it.
    """

    def __init__(self) -> None:
        self._last = new_records(Swings, 0)  # of each axis

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts, model, axes = segment.facts, segment.model, segment.facts.axes
        if not np.count_nonzero(is_servo := servo_axes(segment)):
            return
        if not len(self._last):
            self._last = new_records(Swings, len(axes))
        travel, count = np.empty(len(axes), np.float32), np.zeros(1, np.int32)
        found = np.empty(segment.count * len(axes), self._last.dtype)
        find_swings(
            *(segment.packed, segment.packed_model.axes, segment.first, target_is_held(segment)),
            *(_SWING, self._last, travel, found, count),
        )
        moved = travel * is_servo / 2.0
        widest = int((moved / facts.axis_scale).argmax())
        figure = Figure("swing", *facts.dof_travel(axes[widest], float(moved[widest])))
        yield within_bounds("servo-ringing", figure, segment.first)  # the last segment counts
        if not count[0]:
            return
        # Of three swings, the third is a whole cycle after the first.
        axis, steps, turns = (found[: count[0]][name] for name in ("axis", "steps", "positions"))
        at, swings = steps[:, -1] - segment.first, np.abs(np.diff(turns))
        swings /= facts.axis_scale[axis, None]
        ke = model["joint_target_ke"][axes].astype(np.float64)
        half_periods = np.diff(steps) * segment.dt
        frequency = np.pi / half_periods.mean(axis=1)
        damping = (model["joint_target_kd"] + model["joint_damping"])[axes]
        ratio = damping[axis] * frequency / (2.0 * ke[axis])
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio_seen = np.log(swings[:, 0] / swings[:, -1]) / (2.0 * np.pi)
        worse = np.fmax(ratio, ratio_seen)
        rings = worse < _RATIOS[1]
        rings &= half_periods.max(axis=1) < 2.0 * half_periods.min(axis=1)
        if not rings.any():
            return
        inertia = axis_inertias(segment)
        rings &= ke[axis] < _OWN_MODE * inertia[axis] * frequency**2
        if not rings.any():
            return
        serious = rings & (worse < _RATIOS[0])
        worst = int(np.lexsort((swings[:, -1], serious, rings))[-1])
        dof, ringing = axes[axis[worst]], np.unique(axis[rings])
        size = swings[worst, -1] * facts.dof_scale(dof) / 2.0
        figure = Figure("swing", *facts.dof_travel(dof, float(size)))
        critical = 2.0 * np.sqrt(ke.clip(min=0.0) * inertia)
        units = "N·s/m", "N·m·s/rad"
        tree = facts.tree[facts.dof_body[axes]]
        loose = np.isin(tree, tree[ringing]) & (damping < critical / 2.0)
        # Once it is damped, a soft servo may be seen to sag about as far as it swung.
        stiffer = max(float(swings[worst].max()) / _SWING, 1.0) * 2.0
        firm: dict[str, float] = {}
        for each in np.flatnonzero(loose).tolist():
            gains = {"target_ke": stiffer * ke[each], "target_kd": stiffer**0.5 * critical[each]}
            firm |= {facts.dof_setting(axes[each], k): round_up(v) for k, v in gains.items()}
        dampers = (
            {facts.dof_setting(int(axes[a]), "target_kd"): round_up(critical[a]) for a in some}
            for some in (ringing, np.flatnonzero(loose))
        )
        yield Detection(
            code="servo-ringing",
            severity=graded(serious.any(), True),
            score=float(swings[worst, -1]),
            figure=figure,
            text=f"The servo of {facts.dof_name(dof)} rings: it oscillates about its target by "
            f"{figure} at {amount(frequency[worst] / (2.0 * np.pi), 'Hz')}. Its damping is "
            f"{facts.dof_amount(dof, damping[axis[worst]], *units)}, and critical damping would "
            f"be {facts.dof_amount(dof, critical[axis[worst]], *units)}.",
            at=int(at[worst]),
            onset=int(steps[rings, 0].min()) - segment.first,
            bodies=facts.dof_body[axes[ringing]],
            remedies=[*dampers, firm],
            **place_of_dof(segment, dof),
        )
