"""The result that the reader of each format returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import newton

from steelviz.formats.files import Stamp
from steelviz.sim.model.mjcf_file import MjcfFile
from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.report import Notes
from steelviz_scenes import new_builder
from steelviz_scenes.sensor import Sensor
from steelviz_solver import Value

DEFAULT_STEP = 0.002  # s, for a file that names none


@dataclass(frozen=True)
class Keyframe:
    name: str
    joint_q: Sequence[float]
    joint_qd: Sequence[float]
    controls: Mapping[int, float] = field(default_factory=dict)  # by the actuator's index
    states: Mapping[int, float] = field(default_factory=dict)
    table_states: Mapping[int, Sequence[float]] = field(default_factory=dict)  # of `steel:actuator`


@dataclass(kw_only=True)
class Imported:
    """A robot as its file describes it, in SI units, with the file's names and whole meshes."""

    builder: newton.ModelBuilder
    notes: Notes
    title: str = ""
    mjcf: MjcfFile | None = None
    dt: float = DEFAULT_STEP
    files: list[Path] = field(default_factory=list)  # all that was read
    stamps: dict[Path, Stamp] = field(default_factory=dict)  # of those, as they were read
    settings: dict[str, Value] = field(default_factory=dict)
    actuators: list[Actuator] = field(default_factory=list)
    sensors: list[Sensor] = field(default_factory=list)
    keyframes: list[Keyframe] = field(default_factory=list)
    force_ranges: dict[int, Range] = field(default_factory=dict)  # by DOF, for all its actuators
    tendon_force_ranges: dict[int, Range] = field(default_factory=dict)  # likewise, by tendon
    gravity_compensation: dict[int, float] = field(
        default_factory=dict
    )  # by body: the weight's share lifted
    compensating_dofs: set[int] = field(default_factory=set)  # whose actuators bring that lift
    helpers: set[int] = field(default_factory=set)  # bodies that the file does not have
    exact_meshes: set[int] = field(default_factory=set)  # shapes that must not become hulls
    convex_parts: dict[int, int] = field(default_factory=dict)  # by shape: the most parts, or 0
    apart: list[tuple[int, int]] = field(default_factory=list)  # shapes, unless `self_collision`


Reader = Callable[[bool], Imported]  # given whether the base is to be freed


def empty_builder() -> newton.ModelBuilder:
    """Return a builder that leaves inertias as they are, so that `masses` can report its fixes."""
    builder = new_builder()
    builder.balance_inertia = False
    builder.inertia_absolute_tolerance = 1e-24
    builder.inertia_relative_tolerance = 1e-9
    return builder


def undamped_builder() -> newton.ModelBuilder:
    """Return a builder with no angular damping, for formats in which free bodies have none."""
    builder = empty_builder()
    builder.custom_attributes["steel:rigid_body_angular_damping"].default = 0.0
    return builder
