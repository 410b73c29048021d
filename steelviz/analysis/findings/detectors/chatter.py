"""A controller's actions that jump back and forth from one call to the next."""

from collections.abc import Iterator

import numpy as np

from steelviz.analysis.findings.carried import Latest, Tally
from steelviz.analysis.findings.detection import Detection, first_step, peak, place_of_dof, subjects
from steelviz.analysis.findings.drives import servo_axes
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.levers import axis_inertias
from steelviz.analysis.findings.segment import Segment
from steelviz.sim.data.transforms import Array

_JUMP = 0.05  # rad or lengths of the body, of a target
_JOLT = 0.5  # rad/s or lengths in a second, that a change of force makes within one call
_SLOWEST = 0.06  # s between calls; slower turns are a gait or a square wave
_REVERSALS = 15  # more than the calls that were none


class _Reversals:
    """Counts the changes of one command that reverse the change before."""

    def __init__(self) -> None:
        self._change, self._step, self._tally = Latest(), Latest(), Tally()
        self._calm = Latest(0.0)

    def __call__(self, segment: Segment, change: Array) -> tuple[Array, Array]:
        """Return, by step and axis, the size of a reversal or 0, and the time since the last
        call.
        """
        steps, called = segment.first + np.arange(segment.count)[:, None], change != 0.0
        period = (steps - self._step(steps, called)[0]) * segment.dt
        last = self._change(change, called)[0]
        reverses = (change * last < 0.0) & (period < _SLOWEST)
        return np.where(reverses, np.minimum(np.abs(change), np.abs(last)), 0.0), period

    def lasting(self, segment: Segment, change: Array, large: Array) -> tuple[Array, Array]:
        """Return where large reversals have prevailed, and the step since which they have."""
        tally = self._tally(np.where(large, 1.0, -1.0) * (change != 0.0))
        steps = segment.first + np.arange(segment.count)[:, None]
        return large & (tally >= _REVERSALS), self._calm(steps, tally == 0.0)[1]


class ActionChatter:
    def __init__(self) -> None:
        self._targets, self._forces = _Reversals(), _Reversals()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        if segment.may_change("joint_target_q"):
            moved = _changes(segment, "joint_target_q")[:, facts.axis_coords] * servo_axes(segment)
            if moved.any():
                yield from self._of_targets(segment, moved)
        if segment.may_change("joint_f"):
            changed = _changes(segment, "joint_f")[:, facts.axes]
            if changed.any():
                yield from self._of_forces(segment, changed.astype(np.float64))

    def _of_targets(self, segment: Segment, change: Array) -> Iterator[Detection]:
        facts = segment.facts
        size, period = self._targets(segment, change)
        share = size / facts.axis_scale
        chatters, since = self._targets.lasting(segment, change, share > _JUMP)
        if chatters.any():
            at, axis = peak(share * chatters)
            figure = Figure("jump", *facts.dof_travel(facts.axes[axis], float(size[at, axis])))
            yield _chatter(segment, "target", figure, share * chatters, period, since)

    def _of_forces(self, segment: Segment, change: Array) -> Iterator[Detection]:
        facts, inertia = segment.facts, axis_inertias(segment)
        size, period = self._forces(segment, change)
        jolt = np.nan_to_num(size * period) / inertia / facts.axis_scale
        chatters, since = self._forces.lasting(segment, change, jolt > _JOLT)
        if not chatters.any():
            return
        at, axis = peak(jolt * chatters)
        dof = facts.axes[axis]
        figure = Figure("jump", float(size[at, axis]), "N·m" if facts.dof_turns[dof] else "N")
        yield _chatter(segment, "force", figure, jolt * chatters, period, since)


def _changes(segment: Segment, name: str) -> Array:
    return np.asarray(segment.given[name] - segment.last_given(name))


def _chatter(
    segment: Segment, command: str, figure: Figure, share: Array, period: Array, since: Array
) -> Detection:
    facts, (at, axis), first = segment.facts, peak(share), first_step(share > 0.0)
    return Detection(
        code="action-chatter",
        severity=Severity.WARNING,
        score=float(share[at, axis]),
        figure=figure,
        text=f"The controller's actions chatter: the {command} of "
        f"{facts.dof_name(facts.axes[axis])} jumps back and forth by up to {figure} from one call "
        f"to the next, every {amount(1000.0 * period[at, axis], 'ms')}. Filter the actions, or "
        "lower the controller's gain.",
        at=at,
        onset=int(since[first, share[first] > 0.0].min()) - segment.first,
        bodies=facts.dof_body[facts.axes[subjects(share > 0.0)]],
        **place_of_dof(segment, facts.axes[axis]),
    )
