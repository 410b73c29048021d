"""Pendulums, arms and a chain, each hinged to the world as an articulation of its own."""

import math
from dataclasses import dataclass
from typing import Any

import newton
import warp as wp

from steelviz_scenes.parts import palette
from steelviz_scenes.parts.palette import Color
from steelviz_scenes.parts.shapes import Material, Y, at, mark_pivot, new_builder

LIFT = (0.0, -1.0, 0.0)  # the axis about which a positive angle raises an arm that points along x

CHAIN_LINKS = 6
CHAIN_PITCH = 0.1  # m from joint to joint
CHAIN_HEIGHT = 1.0


def side_by_side(index: int, count: int) -> float:
    """The y of one of several mechanisms that fill a 0.9 m row."""
    return 0.9 * (index / (count - 1) - 0.5)


def add_pendulum(
    builder: newton.ModelBuilder,
    label: str,
    y: float,
    degrees: float,
    color: Color,
    bob_density: float = 2000.0,
    **joint: Any,
) -> None:
    """A 0.4 m rod with a bob. The body and its hinge both get the label."""
    link = builder.add_link(label=label)
    rod, bob = Material(density=400.0), Material(density=bob_density)
    builder.add_shape_capsule(
        link, xform=at(0.0, 0.0, -0.2), radius=0.02, half_height=0.18, cfg=rod, color=color
    )
    builder.add_shape_sphere(link, xform=at(0.0, 0.0, -0.4), radius=0.05, cfg=bob, color=color)
    _hinge(builder, link, at(0.0, y, 0.8), degrees, axis=Y, label=label, **joint)


@dataclass(frozen=True)
class Arm:
    """A bar along x with a ball at its tip."""

    half_length: float = 0.2
    bar_density: float = 400.0
    ball_radius: float = 0.04
    ball_density: float = 2000.0

    def add(
        self,
        builder: newton.ModelBuilder,
        label: str,
        pivot: wp.transform,
        degrees: float,
        color: Color,
        **joint: Any,
    ) -> None:
        """The body and its hinge both get the label."""
        link = builder.add_link(label=label)
        bar, ball = Material(density=self.bar_density), Material(density=self.ball_density)
        tip, root = at(self.half_length, 0.0, 0.0), at(-self.half_length, 0.0, 0.0)
        builder.add_shape_box(link, hx=self.half_length, hy=0.02, hz=0.02, cfg=bar, color=color)
        builder.add_shape_sphere(link, xform=tip, radius=self.ball_radius, cfg=ball, color=color)
        _hinge(builder, link, pivot, degrees, child_xform=root, label=label, **joint)


def build_chain(radians: float, **joint: Any) -> newton.ModelBuilder:
    """Six light links in a straight line, at that angle from hanging."""
    builder = new_builder()
    parent, anchor = -1, at(0.0, 0.0, CHAIN_HEIGHT)
    mark_pivot(builder, anchor)
    hinges = []
    for index in range(CHAIN_LINKS):
        link = builder.add_link(label=f"link {index}")
        color = palette.ramp(index, CHAIN_LINKS)
        builder.add_shape_capsule(link, radius=0.02, half_height=0.03, color=color)
        frames = {"parent_xform": anchor, "child_xform": at(0.0, 0.0, CHAIN_PITCH / 2)}
        hinges.append(
            builder.add_joint_revolute(
                parent, link, axis=Y, label=f"hinge {index}", **frames, **joint
            )
        )
        parent, anchor = link, at(0.0, 0.0, -CHAIN_PITCH / 2)
    builder.add_articulation(hinges, label="chain")
    builder.joint_q[0] = radians
    return builder


def _hinge(
    builder: newton.ModelBuilder, link: int, pivot: wp.transform, degrees: float, **joint: Any
) -> None:
    mark_pivot(builder, pivot)
    builder.add_articulation([builder.add_joint_revolute(-1, link, parent_xform=pivot, **joint)])
    builder.joint_q[-1] = math.radians(degrees)
