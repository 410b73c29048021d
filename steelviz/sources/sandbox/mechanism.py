"""The joints that were made in a sandbox, and where and how large their bodies are."""

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from steelviz.sim.errors import InputError, one_line
from steelviz.sim.settings.sandbox import JOINTS
from steelviz.sim.state.placement import Pose

Numbers = tuple[float, ...]


@dataclass(frozen=True)
class Joint:
    """A joint as the user made it. Which of its ends is the parent in a tree is decided later."""

    label: str
    kind: str  # one of `JOINTS`
    body: str
    to: str | None  # None for the world
    anchor: Numbers  # its pose in the frame of `body`
    to_anchor: Numbers  # likewise, of `to`
    axis: Numbers  # a unit vector in the anchor's frame
    cone: float = math.inf  # rad, the most that a ball joint turns

    @property
    def bodies(self) -> tuple[str, ...]:
        return (self.body,) if self.to is None else (self.body, self.to)

    def offset(self, poses: Mapping[str, Numbers]) -> Pose:
        """Return the pose of `anchor` in the frame of `to_anchor`, with the bodies at `poses`."""
        return (_pose(poses, self.to) * Pose.of(self.to_anchor)).inverse() * self._frame(poses)

    def anchored(self, poses: Mapping[str, Numbers], offset: Pose | None = None) -> "Joint":
        """Set `to_anchor` so that the joint has this offset at `poses`, or is at its zero."""
        frame = self._frame(poses) if offset is None else self._frame(poses) * offset.inverse()
        return replace(self, to_anchor=numbers((_pose(poses, self.to).inverse() * frame).numbers()))

    def moved_to(self, point: ArrayLike, poses: Mapping[str, Numbers]) -> "Joint":
        """Put the joint at another point of `body`. Its bodies and its position stay."""
        moved = replace(self, anchor=(*numbers(point), *self.anchor[3:]))
        return moved.anchored(poses, self.offset(poses))

    def _frame(self, poses: Mapping[str, Numbers]) -> Pose:
        return Pose.of(poses[self.body]) * Pose.of(self.anchor)


@dataclass(frozen=True)
class Mechanism:
    joints: tuple[Joint, ...] = ()  # in a loop, the last one closes it
    poses: Mapping[str, Numbers] = field(default_factory=dict)  # at which bodies start
    scales: Mapping[str, Numbers] = field(default_factory=dict)  # of resized bodies' shapes
    roots: frozenset[str] = frozenset()  # kinematic bodies, which hang on no other

    def within(self, bodies: Collection[str]) -> "Mechanism":
        """Leave out all that names a body other than these."""
        return Mechanism(
            tuple(joint for joint in self.joints if all(end in bodies for end in joint.bodies)),
            {label: pose for label, pose in self.poses.items() if label in bodies},
            {label: scale for label, scale in self.scales.items() if label in bodies},
            self.roots.intersection(bodies),
        )

    def as_data(self) -> dict[str, Any]:
        """Return what a saved run needs beside its model, which has the sizes."""
        joints = [asdict(joint) for joint in self.joints]
        return {"joints": joints, "poses": dict(self.poses), "roots": sorted(self.roots)}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Mechanism":
        try:
            poses = {str(label): _read_pose(pose) for label, pose in data.get("poses", {}).items()}
            joints = tuple(_read_joint(joint, poses) for joint in data.get("joints", ()))
            return cls(joints, poses, roots=frozenset(map(str, data.get("roots", ()))))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"the file's list of joints is damaged ({one_line(error)})") from error


def numbers(values: ArrayLike) -> Numbers:
    return tuple(np.asarray(values, dtype=np.float64).tolist())


def _pose(poses: Mapping[str, Numbers], body: str | None) -> Pose:
    return Pose.of((0, 0, 0, 0, 0, 0, 1) if body is None else poses[body])


def _read_joint(data: Mapping[str, Any], poses: Collection[str]) -> Joint:
    anchors = _read_pose(data["anchor"]), _read_pose(data["to_anchor"])
    axis, cone = _read_numbers(data["axis"], 3), float(data["cone"])
    joint = Joint(str(data["label"]), data["kind"], data["body"], data["to"], *anchors, axis, cone)
    is_placed = joint.body != joint.to and all(body in poses for body in joint.bodies)
    if not (is_placed and joint.kind in JOINTS and any(axis) and cone >= 0.0):
        raise ValueError(f"{joint.label!r} is no joint")
    return joint


def _read_pose(data: Any) -> Numbers:
    Pose.of(pose := _read_numbers(data, 7))  # it refuses a quaternion of zeros
    return pose


def _read_numbers(data: Any, count: int) -> Numbers:
    if np.shape(data) != (count,) or not np.isfinite(data).all():
        raise ValueError(f"it has no {count} numbers where it needs them")
    return numbers(data)
