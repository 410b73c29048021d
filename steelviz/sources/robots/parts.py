"""What a window shows of a robot beyond its geometry, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.controller import Controller
from steelviz.sources.robots.masses import inertia_of
from steelviz.sources.robots.setup import Setup
from steelviz.sources.robots.skeleton import Dof, colliders
from steelviz_scenes import Values


@dataclass(frozen=True)
class Slider:
    control: str
    span: Range  # finite, even where the control takes any value
    start: float  # what it stands at while the control is None


@dataclass(frozen=True)
class JointPart:
    dof: Dof
    position: Slider


@dataclass(frozen=True, eq=False)
class Parts:
    actuators: tuple[Slider, ...]
    joints: tuple[JointPart, ...]  # one for each slide and hinge
    helpers: frozenset[int]  # bodies that the file does not have
    collides: NDArray[np.bool_]  # for each shape
    inertia_poses: NDArray[np.float64]  # (bodies, 7): centre of mass and principal axes
    inertia_boxes: NDArray[np.float64]  # (bodies, 3): half sides of the even box of that inertia


def describe(controller: Controller, values: Values) -> Parts:
    setup = controller.setup_for(values)
    builder, joints = setup.builder, {}
    for dof, name in zip(setup.dofs, controller.position_names, strict=True):
        limits = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        start = builder.joint_q[dof.coord]
        span = _finite(limits, float(start), (setup.size or 1.0) if dof.slides else math.pi)
        joints[dof.index] = JointPart(dof, Slider(name, span, start))
    sliders = tuple(
        Slider(name, _span(setup.actuators[index], joints), setup.actuators[index].start)
        for index, name in controller.actuator_names.items()
    )
    collides = np.zeros(builder.shape_count, dtype=np.bool_)
    collides[list(set(colliders(builder)) - setup.imported.twins)] = True
    helpers = frozenset(setup.imported.helpers)
    return Parts(sliders, tuple(joints.values()), helpers, collides, *_inertia_boxes(setup))


def _finite(bounds: Range, middle: float, reach: float) -> Range:
    low, high = bounds
    return (
        low if math.isfinite(low) else min(middle, high) - reach,
        high if math.isfinite(high) else max(middle, low) + reach,
    )


def _span(actuator: Actuator, joints: Mapping[int, JointPart]) -> Range:
    reach = 1.0
    if actuator.kp and actuator.gain:
        farthest = sum(
            abs(gear) * max(map(abs, joints[dof].position.span))
            for dof, gear in zip(actuator.dofs, actuator.gears, strict=True)
        )
        reach = abs(farthest * actuator.kp / actuator.gain)
    elif actuator.is_servo:
        reach = max(10.0, abs(actuator.start))
    elif actuator.gain and math.isfinite(actuator.force_range[1]):
        reach = max(map(abs, actuator.force_range)) / abs(actuator.gain)
    return _finite(actuator.control_range, actuator.start, reach)


def _inertia_boxes(setup: Setup) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    builder = setup.builder
    moments, axes = np.linalg.eigh([inertia_of(builder, b) for b in range(builder.body_count)])
    axes[..., 2] *= np.linalg.det(axes)[:, None]
    mass = np.maximum(builder.body_mass, 1e-30)[:, None]
    squares = 1.5 * (moments.sum(axis=1, keepdims=True) - 2.0 * moments) / mass
    poses = np.hstack([np.array(builder.body_com), Rotation.from_matrix(axes).as_quat()])
    return poses, np.sqrt(np.maximum(squares, 0.0))
