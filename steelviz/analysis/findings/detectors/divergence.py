"""A run that blows up, with the joint that went first and what was acting on it."""

from dataclasses import dataclass

import numpy as np

from steelviz.analysis.findings.anatomy import Anatomy
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.remedies import more_iterations, shorter_step
from steelviz.analysis.findings.sighting import Sighting, place_of_dof
from steelviz.analysis.findings.spatial import Array
from steelviz.analysis.findings.stretch import Step, Stretch

_RUNAWAY = 1e5  # m/s or rad/s; no mechanism gets near it
_WILD = 1.0  # rad, or lengths of the body, by which a step's travel differs from the last one's
_CALM_FOR = 0.5  # s after which a joint that was wild has recovered


def is_lost(step: Step) -> bool:
    """Whether the step's numbers have ceased to mean anything."""
    speeds = (step.solved["joint_qd"], step.solved["body_qd"])
    bounded = all(np.abs(speed).max(initial=0.0) < _RUNAWAY for speed in speeds)
    return not (bounded and np.isfinite(step.solved["body_q"]).all())


@dataclass(frozen=True)
class _Onset:
    step: int
    dof: int
    why: str


class Divergence:
    """Follows the sound stretches, so as to tell how the first lost step came about."""

    def __init__(self) -> None:
        self._onset: _Onset | None = None
        self._last_wild = 0.0  # s
        self._top_speed = 0.0

    def watch(self, stretch: Stretch) -> Sighting:
        """Note who goes wild first. The sighting gives the figure of a run that holds."""
        jolts = _jolts(stretch)
        wild = np.flatnonzero((jolts > _WILD).any(axis=1))
        start = stretch.steps[0].time
        if start - self._last_wild > _CALM_FOR:
            self._onset = None
        if len(wild):
            self._last_wild = start + wild[-1] * stretch.dt
            self._onset = self._onset or _first_wild(stretch, int(wild[0]), jolts)
        speeds = np.abs(stretch.solved["joint_qd"])
        self._top_speed = float(speeds[np.isfinite(speeds)].max(initial=self._top_speed))
        figure = Figure("top speed of a joint", self._top_speed, "m/s or rad/s")
        return Sighting(
            code="blow-up",
            severity=None,
            score=self._top_speed,
            figure=figure,
            text="",
            at=0,
            onset=0,
        )

    def verdict(self, lost: Stretch, non_finite_at: int | None) -> Sighting:
        """`lost` is the first lost step alone."""
        self.watch(lost)
        end = f"Speeds run away, past {amount(_RUNAWAY)} m/s or rad/s, at step {lost.first}."
        if non_finite_at is not None:
            end = f"The state blows up, and is non-finite (NaN or inf) at step {non_finite_at}."
        onset = self._onset
        if onset is None:
            unsound = ~np.isfinite(lost.solved["body_q"][0]).all(axis=1)
            body = int(np.argmax(unsound | ~(np.abs(lost.solved["body_qd"][0]) < _RUNAWAY).all(1)))
            first, place = (
                f"{lost.anatomy.body_name(body)}, whose state was written so",
                {"body": body},
            )
        else:
            first = f"{lost.anatomy.dof_name(onset.dof)}, at step {onset.step}: {onset.why}"
            place = place_of_dof(lost, onset.dof)
        at = onset.step - lost.first if onset else 0
        top_speed = np.inf if non_finite_at is not None else self._top_speed
        return Sighting(
            code="blow-up",
            severity=Severity.ERROR,
            score=np.inf,
            figure=Figure("top speed of a joint", top_speed, "m/s or rad/s"),
            text=f"{end} The first to diverge is {first}.",
            at=at,
            onset=at,
            remedies=[
                shorter_step(lost, 1 / 2),
                shorter_step(lost, 1 / 4),
                more_iterations(lost, 4),
                shorter_step(lost, 1 / 16),
            ],
            **place,
        )


def _jolts(stretch: Stretch) -> Array:
    """(steps, DOFs): how far each step's travel differs from the last one's; NaN counts as inf."""
    change = stretch.solved["joint_qd"].astype(np.float64) - stretch.given["joint_qd"]
    scale = stretch.anatomy.dof_scale(np.arange(change.shape[1]))
    return np.nan_to_num(np.abs(change) * stretch.dt / scale, nan=np.inf, posinf=np.inf)


def _first_wild(stretch: Stretch, at: int, jolts: Array) -> _Onset:
    anatomy, step = stretch.anatomy, stretch.steps[at]
    for name, values in step.given.items():  # one NaN spreads over a whole tree within the step
        unsound = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        if len(unsound) and (dof := _dof_of(anatomy, name, unsound[0])) is not None:
            return _Onset(step.index, dof, f"its {name} was not finite going into the step")
    dof = int(jolts[at].argmax())
    return _Onset(step.index, dof, _why(stretch, at, dof))


def _dof_of(anatomy: Anatomy, array: str, index: int) -> int | None:
    """The DOF, or the first of the joint's DOFs, that an entry of the state or control is for."""
    joints = anatomy.joints
    if array.startswith("body_"):
        joint = anatomy.bodies.joint[index]
    elif array.endswith("_q"):
        joint = np.searchsorted(joints.q_start, index, side="right") - 1
    else:
        return int(index)
    has_dofs = joint >= 0 and joints.qd_start[joint + 1] > joints.qd_start[joint]
    return int(joints.qd_start[joint]) if has_dofs else None


def _why(stretch: Stretch, at: int, dof: int) -> str:
    """The likeliest of the things that act on a DOF."""
    anatomy, step, rows = stretch.anatomy, stretch.steps[at], stretch.rows
    body, speed = anatomy.dof_body[dof], step.given["joint_qd"][dof]
    if stretch.model["joint_stiffness"][dof] > 0.0:
        return "its spring throws it further in each step"
    if force := step.given["joint_f"][dof]:
        return f"joint_f drives it with {anatomy.dof_amount(dof, force, 'N', 'N·m')}"
    if force := np.abs(step.given["body_f"][body]).max():
        return f"body_f pushes its body with {amount(force)} N or N·m"
    own = np.flatnonzero((rows.at == at) & (rows.bodies == body).any(axis=1) & (rows.impulse != 0))
    if len(own):
        row = own[np.abs(rows.impulse[own]).argmax()]
        unit = "N·m·s" if rows.angular[row] else "N·s"
        pair = anatomy.pair_name(rows.bodies[row])
        return f"a row between {pair} strikes it with {amount(abs(rows.impulse[row]), unit)}"
    return (
        f"it moves at {anatomy.dof_amount(dof, abs(speed), 'm/s', 'rad/s')}, and Coriolis forces, "
        "which are taken at the start of a step, feed on such speeds"
    )
