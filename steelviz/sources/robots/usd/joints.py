"""Reads each joint as a chain of the solver's joints, which can be walked from either end."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import warp as wp
from newton import JointType
from numpy.typing import NDArray
from pxr import Gf, Usd, UsdPhysics
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.actuator import Range
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import WORLD
from steelviz.sources.robots.usd.axes import (
    Axis,
    dof_attributes,
    limit_spring,
    passive_values,
    read_axis,
)
from steelviz.sources.robots.usd.reading import DEGREE, Reading
from steelviz.sources.robots.usd.solids import STATIC, Solids
from steelviz_solver.option import suggest

_GENERIC = [(f"{motion}{letter}", letter) for motion in ("trans", "rot") for letter in "XYZ"]
_CLOSE = 1e-4  # m and rad, between two frames that meet
_ROUNDING = 1e-6


@dataclass(frozen=True, kw_only=True)
class Segment:
    """One joint of the solver's. Slides come before hinges, and each carries the later ones."""

    prim: Usd.Prim
    kind: JointType
    outer: Pose  # its frame on the parent
    inner: Pose  # and on the child
    axes: tuple[Axis, ...] = ()
    start: Pose = WORLD  # of a ball or distance joint: the inner frame, seen from the outer
    spin: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))  # in the outer frame
    distances: Range = (-1.0, -1.0)
    passive: dict[str, float] = field(default_factory=dict)  # of a ball joint
    attributes: dict[str, Any] = field(default_factory=dict)

    def reversed(self) -> list["Segment"]:
        """Return the same motion from the child to the parent. Each coordinate keeps its sign."""
        back = [replace(axis, direction=-axis.direction) for axis in self.axes]
        slides, hinges = [a for a in back if a.slides], [a for a in back[::-1] if not a.slides]
        start = self.start.inverse()
        swapped = replace(
            self, outer=self.inner, inner=self.outer, start=start, spin=-start.direction(self.spin)
        )
        if not (slides and hinges):
            return [replace(swapped, axes=(*slides, *hinges))]
        return [
            replace(swapped, axes=tuple(hinges), inner=WORLD),
            replace(swapped, axes=tuple(slides), outer=WORLD),
        ]


@dataclass(frozen=True, eq=False)
class Joint:
    """All that joins two bodies. It has several prims where they add their freedoms."""

    ends: tuple[str, str]
    segments: list[Segment]
    closes_a_loop: bool  # by the file's word

    def reversed(self) -> "Joint":
        segments = [part for segment in self.segments[::-1] for part in segment.reversed()]
        return Joint((self.ends[1], self.ends[0]), segments, self.closes_a_loop)


def motion(axes: tuple[Axis, ...], coordinates: list[float]) -> Pose:
    pose = WORLD
    for axis, coordinate in zip(axes, coordinates, strict=True):
        travel = axis.direction * coordinate
        if axis.slides:
            pose *= Pose(travel, WORLD.rotation)
        else:
            pose *= Pose(WORLD.position, Rotation.from_rotvec(travel))
    return pose


def target_of(reading: Reading, joint: Usd.Prim, side: int) -> Usd.Prim | None:
    paths = reading.targets(joint, f"physics:body{side}")
    return (reading.stage.GetPrimAtPath(paths[0]) or None) if paths else None


def read_joints(reading: Reading, solids: Solids) -> list[Joint]:
    joints = []
    for prim in reading.prims:
        if not prim.IsA(UsdPhysics.Joint):
            continue
        _question_lost_bodies(reading, prim)
        ends = [solids.body_of(target_of(reading, prim, side)) for side in (0, 1)]
        if ends[0] == ends[1] or not reading.get(prim, "physics:jointEnabled", default=True):
            reading.accept_all(prim)  # it can move nothing
            if ends[0] == ends[1] != STATIC:
                reading.note(Kind.QUESTIONED, "A joint ties a body to itself.", prim)
        else:
            reading.accept(prim, prim.GetTypeName(), "NewtonJointAPI", "PhysxJointAPI")
            reading.accept(prim, "MjcJointAPI")
            joints.append(_read_joint(reading, solids, prim, (ends[0], ends[1])))
    jointed = {end for joint in joints for end in joint.ends}
    loose = (path for path, body in solids.bodies.items() if not body.is_kinematic)
    locks = (_locked_axes(reading, solids, path) for path in loose if path not in jointed)
    return [*joints, *filter(None, locks)]


def _locked_axes(reading: Reading, solids: Solids, path: str) -> Joint | None:
    """Return a joint that holds a loose body as PhysX's locks on the world's axes do."""
    body = solids.bodies[path]
    masks = [
        int(reading.number(body.prim, f"physxRigidBody:locked{k}Axis")) for k in ("Pos", "Rot")
    ]
    if not (locked := masks[0] & 7 | (masks[1] & 7) << 3):
        return None
    axes = tuple(
        Axis(prim=body.prim, name=name, slides=bit < 3, direction=np.eye(3)[bit % 3])
        for bit, (name, _) in enumerate(_GENERIC)
        if not locked >> bit & 1
    )
    centre = body.pose.point(np.array(solids.builder.body_com[body.index]) * reading.metres)
    frame = Pose(centre, solids.upright.rotation)
    speed, spin = frame.inverse().direction(body.velocity.reshape(2, 3))
    inner = body.pose.inverse() * frame
    whole = Segment(prim=body.prim, kind=JointType.FIXED, outer=frame, inner=inner, axes=axes)
    reading.note(Kind.CHANGED, "A body with locked axes is on a joint to the world.", body.prim)
    return Joint((STATIC, path), _segments(whole, WORLD, speed, spin), False)


def _question_lost_bodies(reading: Reading, joint: Usd.Prim) -> None:
    for target in (
        *reading.targets(joint, "physics:body0"),
        *reading.targets(joint, "physics:body1"),
    ):
        if not reading.stage.GetPrimAtPath(target):
            hint = suggest(str(target), (str(prim.GetPath()) for prim in reading.prims))
            text = f"A joint names {target}, which is not there, so it holds to the world"
            reading.note(Kind.QUESTIONED, text + (hint or "."), joint)


def _read_joint(reading: Reading, solids: Solids, prim: Usd.Prim, ends: tuple[str, str]) -> Joint:
    equalities = [reading.has(prim, f"MjcEquality{kind}API") for kind in ("Connect", "Weld")]
    closes = any(equalities) | bool(reading.get(prim, "physics:excludeFromArticulation"))
    frames = _frames(reading, solids, prim, ends, closes)
    outer, inner = (solids.pose(end).inverse() * f for end, f in zip(ends, frames, strict=True))
    # The child's velocity against the parent's, in the outer frame.
    twists = [_twist_at(solids, end, frames[1].position, reading.metres) for end in ends]
    speed, spin = frames[0].inverse().direction((twists[1] - twists[0]).reshape(2, 3))
    start = frames[0].inverse() * frames[1]
    whole = Segment(prim=prim, kind=JointType.FIXED, outer=outer, inner=inner)
    ball = _as_ball(whole, start, spin)

    if prim.IsA(UsdPhysics.FixedJoint):
        is_point = equalities[1] and reading.number(prim, "mjc:torqueScale", default=1.0) == 0.0
        return Joint(ends, [ball if is_point else whole], closes)
    if prim.IsA(UsdPhysics.SphericalJoint):
        return Joint(ends, [_spherical(reading, ball)], closes)
    if prim.IsA(UsdPhysics.DistanceJoint):
        least, most = (
            reading.number(prim, f"physics:{end}Distance", unit=reading.metres, default=-1.0)
            for end in ("min", "max")
        )
        distances = (least if least >= 0.0 else -1.0, most if most >= 0.0 else -1.0)
        rope = replace(whole, kind=JointType.DISTANCE, start=start, distances=distances)
        return Joint(ends, [rope], closes)

    whole = replace(whole, axes=_free_axes(reading, prim))
    return Joint(ends, _segments(whole, start, speed, spin), closes)


def _as_ball(segment: Segment, start: Pose, spin: NDArray[np.float64]) -> Segment:
    turn = Pose(np.zeros(3), start.rotation)
    return replace(segment, kind=JointType.BALL, axes=(), start=turn, spin=spin)


def _segments(
    whole: Segment, start: Pose, speed: NDArray[np.float64], spin: NDArray[np.float64]
) -> list[Segment]:
    """Three idle hinges become a ball, as they would lock at a quarter turn of the middle one."""
    if sum(axis.is_idle and not axis.slides for axis in whole.axes) < 3:
        return [_started(whole, start, speed, spin) if whole.axes else whole]
    ball = _as_ball(whole, start, spin)
    if len(whole.axes) == 3:
        return [ball]
    slides = replace(whole, axes=whole.axes[:-3], inner=WORLD)
    shift = Pose(start.position, WORLD.rotation)
    return [_started(slides, shift, speed, spin), replace(ball, outer=WORLD)]


def _frames(
    reading: Reading, solids: Solids, prim: Usd.Prim, ends: tuple[str, str], closes: bool
) -> list[Pose]:
    """Return where the joint's two frames start, in the world."""
    frames, is_placed = [], []
    for side in (0, 1):
        place = Gf.Vec3d(reading.get(prim, f"physics:localPos{side}", default=Gf.Vec3f()))
        turn = Gf.Quatd(reading.get(prim, f"physics:localRot{side}", default=Gf.Quatf(1.0)))
        if not np.isfinite([*place, turn.GetLength()]).all():
            raise ValueError(f"a frame of the joint {prim.GetPath()} is not a number")
        local = Gf.Matrix4d().SetTransform(Gf.Rotation(turn.GetNormalized()), place)
        target = target_of(reading, prim, side)
        frames.append(solids.world_frame(target, local))
        is_placed.append(target is not None or not Gf.IsClose(local, Gf.Matrix4d(1.0), _ROUNDING))
    # A robot is moved by its top prim, which leaves behind the frame of a joint to the world.
    is_bolt = prim.IsA(UsdPhysics.FixedJoint) and not closes
    for side in (0, 1):
        if ends[side] == STATIC and (is_bolt or not is_placed[side]):
            frames[side] = frames[1 - side]
    if (
        reading.has(prim, "MjcEqualityConnectAPI")
        and reading.get(prim, "physics:localPos1") is None
    ):
        is_site = str((target_of(reading, prim, 1) or prim).GetPath()) != ends[1] != STATIC
        frames[1] = frames[1] if is_site else frames[0]
    return frames


def _twist_at(
    solids: Solids, body: str, point: NDArray[np.float64], metres: float
) -> NDArray[np.float64]:
    if body == STATIC:
        return np.zeros(6)
    found = solids.bodies[body]
    centre = found.pose.point(np.array(solids.builder.body_com[found.index]) * metres)
    speed, spin = found.velocity.reshape(2, 3)
    return np.concatenate([speed + np.cross(spin, point - centre), spin])


def _letter(reading: Reading, prim: Usd.Prim) -> str:
    letter = str(reading.get(prim, "physics:axis", default="X"))
    if letter not in ("X", "Y", "Z"):
        raise ValueError(f"physics:axis of {prim.GetPath()} is {letter!r}, and not X, Y or Z")
    return letter


def _spherical(reading: Reading, ball: Segment) -> Segment:
    prim, axis = ball.prim, "XYZ".index(_letter(reading, ball.prim))
    passive = passive_values(reading, prim, "rotX", slides=False)
    attributes = dof_attributes(reading, prim, passive)
    if passive.keys() & {"damping", "stiffness", "friction"}:
        attributes["steel:passive_forces"] = True
    limits = (f"physics:coneAngle{k}Limit" for k in (0, 1))
    angles = [reading.number(prim, name, unit=DEGREE, default=-1.0) for name in limits]
    swing = [angle if 0.0 <= angle < math.pi else math.inf for angle in angles]
    if min(swing) < math.inf and reading.has(prim, "MjcJointAPI"):
        attributes["steel:cone_angle"] = min(swing)  # MuJoCo bounds the twist too
    elif min(swing) < math.inf:
        attributes |= {"steel:cone_axis": axis, "steel:cone_swing": wp.vec2(*swing)}
    if limit_spring(reading, prim, ("cone",), min(swing) < math.inf):
        reading.note(Kind.LOST, "The stiffness of a cone's limit, which is rigid here.", prim)
    return replace(ball, passive=passive, attributes=attributes)


def _free_axes(reading: Reading, prim: Usd.Prim) -> tuple[Axis, ...]:
    if prim.IsA(UsdPhysics.RevoluteJoint) or prim.IsA(UsdPhysics.PrismaticJoint):
        name = "angular" if prim.IsA(UsdPhysics.RevoluteJoint) else "linear"
        axis = read_axis(reading, prim, name, _letter(reading, prim))
        is_locked = axis.limits[0] > axis.limits[1]
        return (replace(axis, limits=(0.0, 0.0)) if is_locked else axis,)
    axes = [read_axis(reading, prim, name, letter) for name, letter in _GENERIC]
    return tuple(a for a in axes if a.limits[0] <= a.limits[1] and a.limits != (0.0, 0.0))


def _started(
    segment: Segment, start: Pose, speed: NDArray[np.float64], spin: NDArray[np.float64]
) -> Segment:
    """Give each axis that has no state the one that its bodies' poses and velocities show."""
    turns = _angles(segment.axes, start.rotation)
    shown = [
        float(axis.direction @ (start.position if axis.slides else turns)) for axis in segment.axes
    ]
    miss = motion(segment.axes, shown).inverse() * start
    fits = max(np.linalg.norm(miss.position), miss.rotation.magnitude()) < _CLOSE
    axes = []
    for axis, travel in zip(segment.axes, shown, strict=True):
        position = axis.reference + (travel if fits and abs(travel) > _CLOSE else 0.0)
        if not axis.slides and position != axis.reference:
            position = _within(position, axis.limits)
        velocity = float(axis.direction @ (speed if axis.slides else spin))
        axes.append(
            replace(
                axis,
                position=position if axis.position is None else axis.position,
                velocity=velocity if axis.velocity is None else axis.velocity,
            )
        )
    kind = JointType.PRISMATIC if axes[0].slides else JointType.REVOLUTE
    zero = segment.outer * motion(segment.axes, [-axis.reference for axis in axes])
    is_generic = axes[0].name not in ("linear", "angular")
    return replace(segment, kind=JointType.D6 if is_generic else kind, outer=zero, axes=tuple(axes))


def _angles(axes: tuple[Axis, ...], rotation: Rotation) -> NDArray[np.float64]:
    if sum(not axis.slides for axis in axes) > 1:
        return np.asarray(rotation.as_euler("XYZ", suppress_warnings=True))
    return np.asarray(rotation.as_rotvec())


def _within(angle: float, limits: Range) -> float:
    """Return the angle, or the same one a turn away if that is nearer to its range."""
    same = (angle, angle - math.tau, angle + math.tau)
    return min(same, key=lambda each: max(limits[0] - each, each - limits[1], 0.0))
