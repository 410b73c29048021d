"""A recording as frames, which the viewport, the timeline and the plots take like any others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from steelviz.formats.replay.recording import ABSENT, Recording, ReplayFrame
from steelviz.sim.data.frame import NO_REPORT, Samples
from steelviz.sim.data.geometry import Bodies, Floats, Geometry, Joints, ShapeKind, Shapes
from steelviz.sim.data.timeline import BranchInfo, Event, Timeline

_IDENTITY = np.array([0, 0, 0, 0, 0, 0, 1], np.float32)
_PARTICLE_COLOR = 0.85, 0.78, 0.55
_LEAST_RADIUS = 2e-3  # m; a cloth's particles may have none

_INTS, _FLAGS, _FLOATS = np.zeros(0, np.int32), np.zeros(0, np.bool_), np.zeros(0, np.float32)
_NO_JOINTS = Joints(
    label=(),
    kind=(),
    parent=_INTS,
    child=_INTS,
    closes_loop=_FLAGS,
    parent_anchor=_FLOATS.reshape(0, 7),
    child_anchor=_FLOATS.reshape(0, 7),
    axis=_FLOATS.reshape(0, 3),
    linear_dofs=_INTS,
    q_start=np.zeros(1, np.int32),
    qd_start=np.zeros(1, np.int32),
)


@dataclass(eq=False)
class ReplaySteps:
    """Presents a recording as frames. Step s leads from frame s to frame s + 1.

    Each particle becomes a sphere, listed after the bodies. It never changes, so any thread may use
    it.
    """

    recording: Recording

    def __post_init__(self) -> None:
        recording = self.recording
        self.geometry = _geometry(recording)
        samples = _samples(recording)
        count = len(self.geometry.bodies.label)
        unknown = np.full((count, 9), np.nan, np.float32)
        self.first = ReplayFrame(
            recording=recording,
            label=recording.label,
            geometry=self.geometry,
            step=0,
            time=float(samples.time[0]) if len(samples.time) else 0.0,
            settings={"warn_constraint_overflow": False},  # there is nothing to repair
            poses=samples.poses[0] if len(samples.time) else unknown[:, :7],
            velocities=unknown[:, :6],
            mass=np.ones(count, np.float32),  # so that the camera can follow their middle
            centre_of_mass=unknown[:, :3],
            joint_q=_FLOATS,
            joint_qd=_FLOATS,
            joint_enabled=_FLAGS,
            report=NO_REPORT,
            overflow=recording.overflow,
            samples=samples,
            stopped=None,
            device="replay",
            timeline=_timeline(samples, self.geometry.bodies),
            inertia=unknown.reshape(count, 3, 3),
        )

    def frame(self, index: int) -> ReplayFrame:
        if index == 0:
            return self.first
        samples = self.first.samples
        time, poses = float(samples.time[index]), samples.poses[index]
        return replace(self.first, step=index, time=time, poses=poses)

    def at(self, time: float) -> ReplayFrame:
        """Interpolate the frame at a time, so that a ghost keeps up with a run of shorter steps."""
        samples, last = self.first.samples, self.first.timeline.last
        place = min(max((time - self.first.time) * self.recording.fps, 0.0), last)
        frame, share = self.frame(int(place)), place % 1.0
        if share == 0.0:
            return frame
        poses = _blended(frame.poses, samples.poses[frame.step + 1], share)
        return replace(frame, time=time, poses=poses)


def _blended(before: Floats, after: Floats, share: float) -> Floats:
    """Interpolate poses. Since q and -q are one rotation, it takes whichever is nearer."""
    with np.errstate(all="ignore"):  # a pose that is not finite stays so
        poses: Floats = (1.0 - share) * before + share * after
        opposed = (before[:, 3:] * after[:, 3:]).sum(axis=1) < 0.0
        poses[opposed, 3:] -= 2.0 * share * after[opposed, 3:]
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    return poses


def _geometry(recording: Recording) -> Geometry:
    shapes, labels = recording.shapes, recording.body_labels
    if particles := recording.particles:
        names = tuple(f"particle {i}" for i in range(particles.positions.shape[1]))
        shapes = _with_balls(shapes, len(labels), names, max(particles.radius, _LEAST_RADIUS))
        labels += names
    count, copies = len(labels), recording.copies
    worlds = np.arange(copies, dtype=np.int32).repeat(count // copies)
    bodies = Bodies(labels, worlds, np.zeros(count, np.bool_), np.full(count, -1, np.int32))
    return Geometry(shapes, bodies, _NO_JOINTS, world_count=copies, up_axis=recording.up_axis)


def _with_balls(shapes: Shapes, first_body: int, names: tuple[str, ...], radius: float) -> Shapes:
    balls = {
        "kind": ShapeKind.SPHERE,
        "body": first_body + np.arange(len(names)),
        "pose": _IDENTITY,
        "scale": radius,
        "color": _PARTICLE_COLOR,
        "visible": True,
        "mesh": -1,
        "collides": True,
    }
    columns: dict[str, Any] = {}
    for name, value in balls.items():
        old = getattr(shapes, name)
        columns[name] = np.concatenate(
            [old, np.full((len(names), *old.shape[1:]), value, old.dtype)]
        )
    return replace(shapes, label=shapes.label + names, **columns)


def _samples(recording: Recording) -> Samples:
    poses, count = recording.poses, len(recording.time)
    if particles := recording.particles:
        balls = np.tile(_IDENTITY, (*particles.positions.shape[:2], 1))
        balls[..., :3] = particles.positions
        poses = np.concatenate([poses, balls], axis=1)
    awake = np.ones(poses.shape[:2], np.bool_)
    if recording.awake is not None:
        awake[:, : len(recording.body_labels)] = recording.awake
    unknown, no_joints = np.full(count, np.nan), np.zeros((count, 0), np.float32)
    return Samples(
        fps=max(round(recording.fps), 1),
        time=recording.time,
        poses=poses,
        joint_q=no_joints,
        joint_qd=no_joints,
        awake=awake,
        metrics=recording.metrics,
        units=recording.units,
        residual=unknown,
        penetration=unknown,
        energy=unknown,
        step_time=unknown,
    )


def _timeline(samples: Samples, bodies: Bodies) -> Timeline:
    """Build a replay's timeline. Its only event is the first pose that is not finite."""
    ends = samples.time[1:]
    lost = ~np.isfinite(samples.poses).all(axis=2) & (samples.poses != ABSENT).any(axis=2)
    marks = []
    if lost.any():
        frame, body = map(int, np.unravel_index(lost.argmax(), lost.shape))
        text = f"the pose of {bodies.label[body]!r} is not finite in frame {frame:,}"
        marks.append(Event(max(frame - 1, 0), "stop", text))
    calm = np.zeros(len(ends))
    return Timeline(
        first=0,
        last=len(ends),
        time=ends,
        residual=calm,
        penetration=calm,
        overflow=calm > 0.0,
        marks=tuple(marks),
        branch=0,
        branches=(BranchInfo(0, None, 0, 0, len(ends), "as recorded"),),
        used=0,
        budget=0,
    )
