"""What a window shows of a robot beyond its geometry, as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from steelviz.sources.robots.actuator import Actuator, Range
from steelviz.sources.robots.driver import ActuatorDriver
from steelviz.sources.robots.setup import Setup
from steelviz.sources.robots.skeleton import Dof
from steelviz.sources.robots.tendons import coefficients, tendon_values
from steelviz_scenes import Values


@dataclass(frozen=True)
class ActuatorSlider:
    control: str
    span: Range  # finite, even where the control takes any value
    start: float  # what it stands at while the control is None


@dataclass(frozen=True)
class JointPart:
    dof: Dof
    position: ActuatorSlider


@dataclass(frozen=True, eq=False)
class RobotParts:
    actuators: tuple[ActuatorSlider, ...]
    joints: tuple[JointPart, ...]  # one for each slide and hinge
    helpers: frozenset[int]  # bodies that the file does not have


def describe(driver: ActuatorDriver, values: Values) -> RobotParts:
    setup = driver.setup_for(values)
    builder, joints = setup.builder, {}
    for dof, name in zip(setup.dofs, driver.position_names, strict=True):
        limits = builder.joint_limit_lower[dof.index], builder.joint_limit_upper[dof.index]
        start = builder.joint_q[dof.coord]
        span = _finite(limits, float(start), (setup.size or 1.0) if dof.slides else math.pi)
        joints[dof.index] = JointPart(dof, ActuatorSlider(name, span, start))
    sliders = tuple(
        ActuatorSlider(name, _span(actuator, _farthest(actuator, setup, joints)), actuator.start)
        for name, actuator in ((n, setup.actuators[i]) for i, n in driver.actuator_names.items())
    )
    helpers = frozenset(setup.imported.helpers)
    return RobotParts(sliders, tuple(joints.values()), helpers)


def _finite(bounds: Range, middle: float, reach: float) -> Range:
    low, high = bounds
    return (
        low if math.isfinite(low) else min(middle, high) - reach,
        high if math.isfinite(high) else max(middle, low) + reach,
    )


def _farthest(actuator: Actuator, setup: Setup, joints: Mapping[int, JointPart]) -> float:
    """Return the greatest size that a servo's coordinate or tendon is expected to reach."""
    if not actuator.kp:
        return 0.0
    terms = dict.fromkeys(actuator.dofs, 1.0)
    if (tendon := actuator.tendon) is not None and not (
        terms := coefficients(setup.builder)[tendon]
    ):
        most = float(tendon_values(setup.builder, "tendon_limit_upper")[tendon])
        return most if math.isfinite(most) else 2.0 * max(setup.size, 1.0)
    return sum(
        abs(share) * max(map(abs, joints[dof].position.span)) for dof, share in terms.items()
    )


def _span(actuator: Actuator, farthest: float) -> Range:
    reach = 1.0
    if actuator.kp and actuator.gain:
        reach = abs(farthest * actuator.gears[0] * actuator.kp / actuator.gain)
    elif actuator.is_servo:
        reach = max(10.0, abs(actuator.start))
    elif actuator.gain and math.isfinite(actuator.force_range[1]):
        reach = max(map(abs, actuator.force_range)) / abs(actuator.gain)
    return _finite(actuator.control_range, actuator.start, reach)
