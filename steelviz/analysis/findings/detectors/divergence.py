"""A run that blows up, with the joint that went first and what was acting on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from steelviz.analysis.findings.detection import Detection, place_of_dof, within_bounds
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.analysis.findings.remedies import more_iterations, shorter_step
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.steps import InspectedSteps
from steelviz.sim.data.transforms import Array
from steelviz.sim.data.world_index import WorldIndex
from steelviz.sim.measures.axes import measure_jolts

_RUNAWAY = 1e5  # m/s or rad/s; no mechanism gets near it
_WILD = 1.0  # rad, or lengths of the body, by which a step's travel differs from the last one's
_CALM_FOR = 0.5  # s after which a joint that was wild has recovered


def may_lose_worlds(steps: InspectedSteps) -> bool:
    """Tell quickly whether `lost_worlds` could find any, by sums of squares."""
    joint_qd, body_qd, body_q = (steps.solved[name] for name in ("joint_qd", "body_qd", "body_q"))
    squares = np.vdot(joint_qd, joint_qd), np.vdot(body_qd, body_qd)
    is_slow = all(square < _RUNAWAY**2 / 2.0 for square in squares)
    return not (is_slow and math.isfinite(np.vdot(body_q, body_q)))


def lost_worlds(steps: InspectedSteps, index: WorldIndex) -> Array:
    """Return a mask of the worlds that have blown up: their speeds are huge, or not finite."""
    solved, lost = steps.solved, index.mask([])
    for worlds, is_sound in (
        (index.dof, np.abs(solved["joint_qd"]) < _RUNAWAY),
        (index.body, np.abs(solved["body_qd"]) < _RUNAWAY),
        (index.body, np.isfinite(solved["body_q"])),
    ):
        if not is_sound.all():
            lost[worlds[np.nonzero(~is_sound)[1]]] = True
    return lost


@dataclass(frozen=True)
class _Onset:
    step: int
    dof: int
    why: str


class Divergence:
    """Watches the segments before a blow-up, to tell which joint went first and why."""

    def __init__(self) -> None:
        self._onsets: dict[int, _Onset] = {}  # by world
        self._last_wild: dict[int, float] = {}  # s

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        """Note which joint of each world diverges first, and yield the segment's top speed."""
        self._note_onsets(segment)
        top = float(segment.motion["centre_peak"].max(initial=0.0))
        yield within_bounds("blow-up", Figure("top speed", top, "m/s"), top)

    def _note_onsets(self, segment: Segment) -> None:
        facts, jolts = segment.facts, np.empty(segment.solved["joint_qd"].shape)
        measure_jolts(segment.packed, segment.packed_model.dofs, jolts)
        if not np.count_nonzero(jolts > _WILD):
            return
        worlds = facts.bodies.world[facts.dof_body].clip(min=0)
        for at in np.flatnonzero((jolts > _WILD).any(axis=1)).tolist():
            time = segment.times[at]
            for world in np.unique(worlds[jolts[at] > _WILD]).tolist():
                if time - self._last_wild.get(world, -np.inf) > _CALM_FOR:
                    self._onsets[world] = _first_wild(segment, at, jolts[at], worlds == world)
                self._last_wild[world] = time

    def verdict(self, lost: Segment, non_finite_at: int | None) -> Detection:
        """Return the detection of the blow-up. `lost` holds only the first step that blew up."""
        (seen,) = self(lost)
        end = f"Speeds run away, past {amount(_RUNAWAY)} m/s or rad/s, at step {lost.first}."
        if non_finite_at is not None:
            end = f"The state blows up, and is non-finite (NaN or inf) at step {non_finite_at}."
            seen = replace(seen, figure=replace(seen.figure, value=np.inf))
        state = np.hstack([lost.solved["body_q"][0], lost.solved["body_qd"][0]])
        body = int(np.abs(np.nan_to_num(state, nan=np.inf)).max(axis=1).argmax())
        world = max(int(lost.facts.bodies.world[body]), 0)
        if lost.times[0] - self._last_wild.get(world, -np.inf) <= _CALM_FOR:
            onset = self._onsets[world]
            first = f"{lost.facts.dof_name(onset.dof)}, at step {onset.step}: {onset.why}"
            at = onset.step - lost.first
            seen = replace(seen, at=at, onset=at, **place_of_dof(lost, onset.dof))
        else:
            first = f"{lost.facts.body_name(body)}, which is in that state as the step begins"
            seen = replace(seen, body=body)
        return replace(
            seen,
            severity=Severity.ERROR,
            text=f"{end} The first to diverge is {first}.",
            remedies=[
                shorter_step(lost, 1 / 2),
                shorter_step(lost, 1 / 4),
                more_iterations(lost, 4),
                shorter_step(lost, 1 / 16),
            ],
        )


def _first_wild(segment: Segment, at: int, jolts: Array, among: Array) -> _Onset:
    """Return the DOF that diverges in this step, `among` those of one world, and why."""
    facts, step = segment.facts, segment.first + at
    for name, steps in segment.given.items():  # one NaN spreads over a whole tree within the step
        values = steps[at]
        unsound = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        for dof in (_dof_of(facts, name, entry) for entry in unsound.tolist()):
            if dof is not None and among[dof]:
                return _Onset(step, dof, f"its {name} was not finite going into the step")
    dof = int(np.where(among, jolts, -1.0).argmax())
    return _Onset(step, dof, _why(segment, at, dof))


def _dof_of(facts: ModelFacts, array: str, index: int) -> int | None:
    """The DOF, or the first of the joint's DOFs, that an entry of the state or control is for."""
    joints = facts.joints
    if array.startswith("body_"):
        joint = facts.bodies.joint[index]
    elif array.endswith("_q"):
        joint = np.searchsorted(joints.q_start, index, side="right") - 1
    else:
        return int(index)
    has_dofs = joint >= 0 and joints.qd_start[joint + 1] > joints.qd_start[joint]
    return int(joints.qd_start[joint]) if has_dofs else None


def _why(segment: Segment, at: int, dof: int) -> str:
    """Describe the likeliest cause among the things that act on a DOF."""
    facts, given, rows = segment.facts, segment.given, segment.rows
    body, speed = facts.dof_body[dof], given["joint_qd"][at, dof]
    if segment.model["joint_stiffness"][dof] > 0.0:
        return "its spring throws it further in each step"
    if force := given["joint_f"][at, dof]:
        return f"joint_f drives it with {facts.dof_amount(dof, force, 'N', 'N·m')}"
    if force := np.abs(given["body_f"][at, body]).max():
        return f"body_f pushes its body with {amount(force)} N or N·m"
    own = np.flatnonzero((rows.at == at) & (rows.bodies == body).any(axis=1) & (rows.impulse != 0))
    if len(own):
        row = own[np.abs(rows.impulse[own]).argmax()]
        unit = "N·m·s" if rows.angular[row] else "N·s"
        pair = facts.pair_name(rows.bodies[row])
        return f"a row between {pair} strikes it with {amount(abs(rows.impulse[row]), unit)}"
    return (
        f"it moves at {facts.dof_amount(dof, abs(speed), 'm/s', 'rad/s')}, and Coriolis forces, "
        "which are taken at the start of a step, feed on such speeds"
    )
