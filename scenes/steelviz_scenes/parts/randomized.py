"""Five copies of a small model, each in a world that draws its own value of a parameter."""

from collections.abc import Callable
from functools import partial

import newton
import numpy as np

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed, reached
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import Floats, Stage, View
from steelviz_solver import Option

WORLDS = 5
NOTIFY = Option("notify", True, "Tell the solver when the model has been edited.")

AddWorld = Callable[[newton.ModelBuilder, int, float, Color], object]  # its index, y and colour


def seed_option(default: int) -> Option:
    return Option("seed", default, "Another seed draws other values.", high=1000)


def build_worlds(add: AddWorld, spacing: float) -> newton.ModelBuilder:
    """Return the worlds in a row along y. The palest will draw the least value."""
    builder = new_builder()
    for world in range(WORLDS):
        builder.begin_world()
        add(builder, world, spacing * (world - (WORLDS - 1) / 2), palette.ramp(world, WORLDS))
        builder.end_world()
    return builder


def each_world(unit: str, measure: Callable[[int, View], float]) -> list[Metric]:
    """Return one metric for each world, named `world0` and so on."""
    return [Metric(f"world{w}", unit, partial(measure, w)) for w in range(WORLDS)]


def hinge_angle(world: int, view: View) -> float:
    """Return the angle in degrees, where each world has just one joint."""
    return float(np.degrees(view.joint_position(world)))


def draw(view: View, low: float, high: float) -> Floats:
    """Return a uniform random value for each world, in rising order."""
    return np.sort(np.random.default_rng(view.values["seed"]).uniform(low, high, WORLDS))


def is_due(stage: Stage, seconds: float = 0.0) -> bool:
    """Whether to draw now: once that time has come, and again whenever a control changes."""
    numbers = {name: value for name, value in stage.values.items() if not isinstance(value, str)}
    return reached(stage, seconds) and changed(stage, **numbers)


def if_notifying(view: View, flags: newton.ModelFlags) -> newton.ModelFlags | None:
    """Return the flags, unless the control `notify` is off."""
    return flags if view.values["notify"] else None


def scale_bodies(
    stage: Stage, quantity: str, factors: Floats, notify: newton.ModelFlags | None
) -> None:
    """Set each body's "mass" or "inertia" to a multiple of its first, and its inverse to match."""
    keys = [f"{quantity} factor {body}" for body in range(len(factors))]
    ratios = factors / [stage.memory.get(key, 1.0) for key in keys]
    stage.memory.update(zip(keys, factors.tolist(), strict=True))
    direct, inverse = f"body_{quantity}", f"body_inv_{quantity}"
    stage.edit(direct, slice(None), (stage.read(direct).T * ratios).T)
    stage.edit(inverse, slice(None), (stage.read(inverse).T / ratios).T, notify)
