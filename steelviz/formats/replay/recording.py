"""One variant of a replay, as arrays: what is read from a file, and what is written to one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Frame, Series
from steelviz.sim.data.geometry import Flags, Floats, Ints, Shapes
from steelviz.sim.data.stand_ins import shown_geometry
from steelviz.sim.data.world_labels import copies_of
from steelviz.sim.errors import InputError

FORMAT_VERSION = 2
SUFFIX = ".json"
# The pose of a body before it was added, and after it was deleted.
ABSENT = np.array([np.inf, np.inf, np.inf, 0.0, 0.0, 0.0, 1.0], np.float32)


@dataclass(frozen=True, eq=False)
class Particles:
    positions: Floats  # (frames, count, 3)
    radius: float  # m
    triangles: Ints  # (n, 3), of a cloth


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    label: str
    fps: float
    time: Series  # s, of each frame
    poses: Floats  # (frames, bodies, 7)
    awake: Flags | None  # (frames, bodies); None where nothing could sleep
    metrics: Mapping[str, Series]  # NaN in a frame that lacks one
    units: Mapping[str, str]
    shapes: Shapes
    body_labels: tuple[str, ...]
    up_axis: int
    overflow: bool
    wall_seconds: float
    copies: int = 1  # of one scene, at one place; each has an equal share of the bodies and shapes
    particles: Particles | None = None
    ghost: bool = False  # it is drawn over another variant, and has no tile of its own
    slot: int | None = None  # its tile, or for a ghost the tile that it is drawn in
    group: str | None = None  # the file's `scene`: those of one group share their plots

    def between(self, start: float, stop: float) -> "Recording":
        """Return the frames from one time to another, both included."""
        kept = slice(*self.time.searchsorted([start - INSTANT, stop + INSTANT]))
        particles = self.particles
        return replace(
            self,
            time=self.time[kept],
            poses=self.poses[kept],
            awake=None if self.awake is None else self.awake[kept],
            metrics={name: series[kept] for name, series in self.metrics.items()},
            particles=particles and replace(particles, positions=particles.positions[kept]),
        )


@dataclass(frozen=True, eq=False)
class ReplayFrame(Frame):
    """A frame of a replay. It has no rows, settings, velocities or joints."""

    recording: Recording = field(kw_only=True)


def recording_of(frame: Frame) -> Recording:
    """Return all that the frame's run has sampled, as a recording. Nothing is copied."""
    if isinstance(frame, ReplayFrame):
        return replace(frame.recording, label=frame.label)
    samples, geometry = frame.samples, frame.geometry
    sleeps = frame.settings.get("enable_sleeping") or not samples.awake.all()
    step_times = samples.step_time[1:]
    return Recording(
        label=frame.label,
        fps=samples.fps,
        time=samples.time,
        poses=samples.poses,
        awake=samples.awake if sleeps else None,
        metrics=samples.metrics,
        units=samples.units,
        shapes=shown_geometry(frame).shapes,
        body_labels=geometry.bodies.label,
        up_axis=geometry.up_axis,
        copies=copies_of(geometry),
        overflow=frame.overflow,
        wall_seconds=frame.step * float(step_times.mean()) if len(step_times) else 0.0,
    )


def span_of(frame: Frame, steps: range) -> tuple[float, float]:
    """The times at which the first of these steps begins and the last ends, in the frame's run."""
    ends = frame.timeline.time
    if steps.step != 1 or not 0 <= steps.start < steps.stop:
        raise InputError(f"steps must count up by one from 0 or later, which {steps} does not")
    if steps.start >= len(ends):
        raise InputError(f"{frame.label!r} has {len(ends):,} steps, so no step {steps.start:,}")
    if steps.stop <= (since := frame.timeline.since):
        raise InputError(f"{frame.label!r} no longer has the times of its steps before {since:,}")
    start = ends[steps.start - 1] if steps.start else 0.0
    return float(start), float(ends[min(steps.stop, len(ends)) - 1])


def recordings_of(frames: Sequence[Frame], steps: range | None = None) -> list[Recording]:
    """Return the recordings of the frames' runs, then of their ghosts.

    `steps` count in the first.
    """
    recordings = [recording_of(frame) for frame in frames]
    if any(frame.ghosts for frame in frames):
        recordings = [replace(own, ghost=False, slot=slot) for slot, own in enumerate(recordings)]
        recordings += [
            replace(recording_of(ghost), ghost=True, slot=slot)
            for slot, frame in enumerate(frames)
            for ghost in frame.ghosts
        ]
    if steps is None or not frames:
        return recordings
    span = span_of(frames[0], steps)
    recordings = [recording.between(*span) for recording in recordings]
    if not np.any([len(recording.time) for recording in recordings]):
        raise InputError(
            f"no frame falls between {span[0]:.4g} s and {span[1]:.4g} s; "
            f"there are {recordings[0].fps:g} in a second"
        )
    return recordings
