"""The signals `joint:LABEL:FIELD`."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np

from steelviz.sim.data.geometry import Geometry, Ints
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import Array
from steelviz.sim.errors import InputError
from steelviz.sim.signals.drives import actuation, require_drives
from steelviz.sim.signals.labels import Indices, labels_in
from steelviz.sim.signals.last_step import last_step, require_rows
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.reactions import Reactions
from steelviz.sim.signals.signal import Measure, Needs, Signal, signal_of

ForceRanges = Mapping[str, tuple[float, float]]

FIELDS = {  # the units of a DOF that slides, and of one that turns
    "position": ("m", "rad"),
    "velocity": ("m/s", "rad/s"),
    "target": ("m", "rad"),
    "error": ("m", "rad"),
    "force": ("N", "N·m"),
    "power": ("W", "W"),
    "reaction": ("N", "N·m"),
}

_ONE_DOF = re.compile(r"(.*)\[([0-9]{1,2})\]", re.DOTALL)
_UNBOUNDED = 1e6  # Newton writes this or more for "no limit"


def joint_signal(simulation: Observed, label: str, field: str, world: int | None) -> Signal:
    geometry = simulation.geometry
    table = labels_in(geometry, "joint")
    if not len(table.search(label, world)) and (one := _ONE_DOF.fullmatch(label)):
        return joint_signal(simulation, one[1], field, world).component(int(one[2]))
    joints = table.find(label, world).tolist()
    if table.is_pattern(label):
        joints = [j for j in joints if geometry.joints.kind[j] != "free"]
        joints = [j for j in joints if not why_absent(geometry, j, field)]
        if not joints:
            raise InputError(f"no joint like {label!r} has a {field}, free joints aside")
    for joint in joints:
        if reason := why_absent(geometry, joint, field):
            raise InputError(f"the joint {geometry.joints.label[joint]!r} {reason}")
    if field in ("force", "power"):
        require_drives(simulation)
    if field == "reaction":
        require_rows(simulation)
    parts = [
        (f"joint:{table.names[j]}:{field}", units_of(geometry, j, field), table.worlds[j])
        for j in joints
    ]
    chosen = _Joints(geometry, np.array(joints, np.intp), simulation.scene.force_ranges)
    return signal_of(parts, *chosen.measure(field), chosen.limits(field))


def why_absent(geometry: Geometry, joint: int, field: str) -> str:
    """Why a joint lacks this field; empty where it has it."""
    joints = geometry.joints
    dofs = joints.qd_start[joint + 1] - joints.qd_start[joint]
    if field == "reaction":
        return ""
    if not dofs:
        return "is fixed, and has only a reaction"
    if joints.closes_loop[joint]:
        return "closes a loop, so the solver keeps no coordinates for it. It has only a reaction"
    if field in ("target", "error") and _has_quaternion(geometry, joint):
        return f"is a {joints.kind[joint]} joint, which takes no drive"
    return ""


def units_of(geometry: Geometry, joint: int, field: str) -> list[str]:
    joints, (linear, angular) = geometry.joints, FIELDS[field]
    if field == "reaction":
        return [linear] * 3 + [angular] * 3
    slides = int(joints.linear_dofs[joint])
    if field == "position" and _has_quaternion(geometry, joint):
        return [linear] * slides + [""] * 4
    turns = int(joints.qd_start[joint + 1] - joints.qd_start[joint]) - slides
    return [linear] * slides + [angular] * turns


def _has_quaternion(geometry: Geometry, joint: int) -> bool:
    q, qd = geometry.joints.q_start, geometry.joints.qd_start
    return bool(q[joint + 1] - q[joint] != qd[joint + 1] - qd[joint])


def _ranges(starts: Ints, joints: Indices) -> Indices:
    return np.concatenate([np.arange(starts[j], starts[j + 1], dtype=np.intp) for j in joints])


class _Joints:
    """Measures the signals of a set of joints."""

    def __init__(self, geometry: Geometry, joints: Indices, ranges: ForceRanges) -> None:
        self._geometry, self._joints, self._ranges = geometry, joints, ranges
        q_start, qd_start = geometry.joints.q_start, geometry.joints.qd_start
        self._coords, self._dofs = _ranges(q_start, joints), _ranges(qd_start, joints)
        coords, dofs = np.diff(q_start)[joints], np.diff(qd_start)[joints]
        # Only in a joint with no quaternion does each DOF have a coordinate of its own.
        self._plain_coords = np.repeat(coords == dofs, coords)
        self._plain_dofs = np.repeat(coords == dofs, dofs)
        self._dof_coords = np.full(len(self._dofs), -1, np.intp)
        self._dof_coords[self._plain_dofs] = self._coords[self._plain_coords]

    def measure(self, field: str) -> tuple[Needs, Measure]:
        coords, dofs = self._coords, self._dofs
        match field:
            case "position":
                return Needs.RECORD, lambda now: now.read("joint_q")[coords]
            case "velocity":
                return Needs.RECORD, lambda now: now.read("joint_qd")[dofs]
            case "target":
                return Needs.ARRAYS, self._target
            case "error":
                return Needs.ARRAYS, lambda now: self._target(now) - now.read("joint_q")[coords]
            case "force":
                return Needs.SOLVE, self._force
            case "power":
                return (
                    Needs.SOLVE,
                    lambda sim: self._force(sim) * sim.solve.solved["joint_qd"][dofs],
                )
        reactions = Reactions(self._geometry, self._joints)
        return Needs.SOLVE, lambda simulation: reactions.of(last_step(simulation)).reshape(-1)

    def limits(self, field: str) -> Callable[[Instant], Numbers] | None:
        if field in ("position", "target"):
            return self._range
        if field == "velocity":
            return lambda now: _both_ways(now.read("joint_velocity_limit")[self._dofs])
        return self._force_range if field == "force" else None

    @cached_property
    def _actuators(self) -> Numbers:
        """The (DOFs, 2) force ranges of the file's actuators, or ∓inf."""
        stems, starts = labels_in(self._geometry, "joint").stems, self._geometry.joints.qd_start
        counts = zip(self._joints, np.diff(starts)[self._joints], strict=True)
        names = (
            stems[j] + (f"[{k}]" if count > 1 else "") for j, count in counts for k in range(count)
        )
        return np.array([self._ranges.get(name, (-np.inf, np.inf)) for name in names])

    def _target(self, now: Instant) -> Numbers:
        """Return each DOF's target position, or NaN for a DOF with no stiffness.

        A drive's bound is symmetric. So of a servo with a lopsided range the middle is applied as
        a force, and the model's target is off by that force over the stiffness.
        """
        stiffness, (least, most) = now.read("joint_target_ke")[self._dofs], self._actuators.T
        targets = now.read("joint_target_q")[self._coords].astype(np.float64)
        if (least != -most).any():
            effort = now.read("joint_effort_limit")[self._dofs]
            is_split = np.isfinite(effort) & np.isclose(effort, (most - least) / 2.0)
            targets += np.where(is_split, (least + most) / 2.0 / stiffness, 0.0)
        return np.where(stiffness > 0.0, targets, np.nan)

    def _force_range(self, now: Instant) -> Numbers:
        """Return the least and the greatest force that each DOF can get.

        A drive's bound lies on either side of the applied force. A motor has its own range.
        """
        bounds = _both_ways(now.read("joint_effort_limit")[self._dofs])
        gains = now.read("joint_target_ke")[self._dofs] + now.read("joint_target_kd")[self._dofs]
        around = bounds + now.read("joint_f")[self._dofs, None]
        of_motors = np.where(np.isfinite(self._actuators), self._actuators, bounds)
        return np.where(gains[:, None] > 0.0, around, of_motors)

    def _force(self, simulation: Observed) -> Numbers:
        return actuation(last_step(simulation), self._dofs, self._dof_coords)

    def _range(self, now: Instant) -> Numbers:
        bounds = np.tile([-np.inf, np.inf], (len(self._coords), 1))
        for side, name in enumerate(("joint_limit_lower", "joint_limit_upper")):
            bounds[self._plain_coords, side] = now.read(name)[self._dofs[self._plain_dofs]]
        return np.where(np.abs(bounds) < _UNBOUNDED, bounds, [-np.inf, np.inf])


def _both_ways(limits: Array) -> Numbers:
    return np.outer(np.where((limits > 0.0) & (limits < _UNBOUNDED), limits, np.inf), [-1.0, 1.0])
