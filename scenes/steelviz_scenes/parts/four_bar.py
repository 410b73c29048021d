"""A crank-rocker four-bar: a chain of three bars, and a joint outside the tree that closes it."""

import cmath
import math
from functools import partial
from typing import Any

import newton
import warp as wp

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import dof
from steelviz_scenes.parts.shapes import Material, Y, at, turn
from steelviz_scenes.scene import Metric
from steelviz_scenes.stage import Stage, View
from steelviz_solver import Option

CRANK, COUPLER, ROCKER, SPAN = 0.12, 0.42, 0.30, 0.36  # m
HEIGHT = 0.6
START = math.radians(60.0)


def close_triangle(crank_tip: complex) -> complex:
    """Where coupler and rocker meet, by the law of cosines. A point (x, z) is x + iz."""
    diagonal = SPAN - crank_tip
    length = abs(diagonal)
    opening = math.acos((COUPLER**2 + length**2 - ROCKER**2) / (2 * COUPLER * length))
    return crank_tip + diagonal / length * cmath.rect(COUPLER, opening)


def add_bar(
    builder: newton.ModelBuilder,
    label: str,
    ends: tuple[complex, complex],
    width: float,
    color: palette.Color,
) -> int:
    middle, along = (ends[0] + ends[1]) / 2, ends[1] - ends[0]
    pose = at(middle.real, 0.0, HEIGHT + middle.imag, turn(Y, -cmath.phase(along)))
    bar: int = builder.add_link(xform=pose, label=label)
    wood = Material(density=600.0)
    builder.add_shape_box(bar, hx=abs(along) / 2, hy=width, hz=width, cfg=wood, color=color)
    return bar


def pin(builder: newton.ModelBuilder, parent: int, child: int, point: complex) -> dict[str, Any]:
    """The arguments of a joint at `point` that is at q = 0 in the bodies' present poses."""
    frame = at(point.real, 0.0, HEIGHT + point.imag, builder.body_q[child].q)
    return {
        "parent": parent,
        "child": child,
        "parent_xform": wp.transform_inverse(builder.body_q[parent]) * frame,
        "child_xform": wp.transform_inverse(builder.body_q[child]) * frame,
    }


def add_open_chain(builder: newton.ModelBuilder, crank_speed: float) -> list[int]:
    """Add the base and the three bars, and return the joints for an articulation."""
    crank_tip = cmath.rect(CRANK, START)
    elbow = close_triangle(crank_tip)

    base = builder.add_link(label="base")
    builder.add_shape_box(
        base,
        xform=at(SPAN / 2, 0.0, HEIGHT),
        hx=SPAN / 2 + 0.03,
        hy=0.005,
        hz=0.01,
        cfg=Material(density=0.0, has_shape_collision=False),
        color=palette.FIXTURE,
    )
    crank = add_bar(builder, "crank", (0, crank_tip), 0.012, palette.DRIVEN)
    coupler = add_bar(builder, "coupler", (crank_tip, elbow), 0.009, palette.BLUE)
    rocker = add_bar(builder, "rocker", (SPAN, elbow), 0.012, palette.TEAL)
    builder.add_shape_sphere(
        rocker,
        xform=at(ROCKER / 2, 0.0, 0.0),
        radius=0.04,
        cfg=Material(density=6000.0, has_shape_collision=False),
        color=palette.HEAVY,
    )

    hinge = partial(builder.add_joint_revolute, axis=Y)
    motor = {"target_kd": 200.0, "target_qd": crank_speed}
    return [
        builder.add_joint_fixed(-1, base, label="mount"),
        hinge(**pin(builder, base, crank, 0), **motor, label="motor"),
        hinge(**pin(builder, crank, coupler, crank_tip), label="crank pin"),
        hinge(**pin(builder, coupler, rocker, elbow), label="elbow"),
    ]


def close_loop(builder: newton.ModelBuilder, *, ball: bool = False) -> None:
    """Pin the rocker's foot to the base. The joint is outside the articulation, so add it last."""
    base, rocker = map(builder.body_label.index, ("base", "rocker"))
    close = builder.add_joint_ball if ball else partial(builder.add_joint_revolute, axis=Y)
    close(**pin(builder, base, rocker, SPAN), label="rocker pivot")


def turn_crank(stage: Stage) -> None:
    stage.write("joint_target_qd", dof(stage, "motor"), stage.values["crank_speed"])


def _gap(view: View) -> float:
    foot = view.position("rocker", (-ROCKER / 2, 0.0, 0.0))
    return 1000.0 * math.dist(foot, (SPAN, 0.0, HEIGHT))


GAP = Metric("gap_mm", "mm", _gap)
CRANK_SPEED = Option("crank_speed", 15.0, "The motor's target speed.", "rad/s", low=-40, high=40)
