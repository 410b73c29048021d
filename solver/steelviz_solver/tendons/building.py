"""Adds tendons to a `newton.ModelBuilder`, as entries of the `steel:` attributes."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import newton
import warp as wp

from steelviz_solver import attributes
from steelviz_solver.data.tendons import GuideType, Quartic
from steelviz_solver.tendons.attributes import PER_TENDON

ORIGIN_LABEL = "origin of tendons"


@dataclass(frozen=True)
class JointTerm:
    """A term of a fixed tendon: the coordinate of one DOF, times a coefficient."""

    dof: int
    coefficient: float = 1.0


@dataclass(frozen=True)
class Site:
    """A point that a tendon passes through, in the frame of a body, or of the world for -1."""

    body: int
    point: Sequence[float] = (0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Pulley:
    """Starts a branch, whose length counts divided by `divisor`."""

    divisor: float


@dataclass(frozen=True)
class Spool:
    """Says how far a tendon is wound about a cylinder's z, from the site before it onwards.

    The angle is `angle + ratio·q`, in rad, where q is the coordinate of the hinge's DOF. It has to
    be right only to half a turn.
    """

    dof: int
    angle: float
    ratio: float


@dataclass(frozen=True)
class Wrap:
    """A sphere, or an endless cylinder along its z, that a tendon goes round.

    It goes round on the side of `side`, or the shorter way if there is none. If `side` lies inside,
    it goes through.
    """

    body: int
    pose: Sequence[float]  # x, y, z, qx, qy, qz, qw in the body's frame
    radius: float
    is_cylinder: bool
    side: Site | None = None
    spool: Spool | None = None


Element = JointTerm | Site | Pulley | Wrap


def add_tendon(
    builder: newton.ModelBuilder, path: Sequence[Element], label: str = "", **values: Any
) -> int:
    """Add a tendon, and return its index. Each keyword sets `steel:tendon_KEYWORD`."""
    if PER_TENDON not in builder.custom_frequencies:
        attributes.register(builder)
    guides = [_columns(element) for element in path]
    if any(guide.get(name, 0) < 0 for guide in guides for name in ("body", "side_body")):
        values["origin"] = _origin(builder)
    bodies = [
        _child(builder, guide["dof"]) if "dof" in guide else guide.get("body", -1)
        for guide in guides
    ]
    moving = (body for body in bodies if body >= 0)
    body = max(moving, key=builder.body_world.__getitem__, default=-1)
    tendon = attributes.add_entry(builder, "tendon", label=label, body=body, **values)
    for guide in guides:
        attributes.add_entry(builder, "guide", tendon=tendon, **guide)
    return tendon


def add_coupling(
    builder: newton.ModelBuilder,
    follower: int,
    leader: int = -1,
    polynomial: Sequence[float] = (0.0, 1.0),
    lengths: Sequence[float] = (0.0, 0.0),
    **values: Any,
) -> int:
    """Hold L_follower - lengths[0] at polynomial(L_leader - lengths[1]), and return its index.

    The polynomial's coefficients begin with the constant. Each keyword sets
    `steel:coupling_KEYWORD`.
    """
    coefficients = Quartic(*polynomial, *[0.0] * (len(Quartic()) - len(polynomial)))
    ends = {"follower": follower, "leader": leader, "lengths": wp.vec2(*lengths)}
    return attributes.add_entry(builder, "coupling", **ends, polynomial=coefficients, **values)


def _columns(element: Element) -> dict[str, Any]:
    if isinstance(element, JointTerm):
        return {"type": int(GuideType.JOINT), "dof": element.dof, "value": element.coefficient}
    if isinstance(element, Pulley):
        return {"type": int(GuideType.PULLEY), "value": element.divisor}
    if isinstance(element, Site):
        pose = wp.transform(wp.vec3(*element.point), wp.quat_identity())
        return {"type": int(GuideType.SITE), "body": element.body, "pose": pose}
    kind = GuideType.CYLINDER if element.is_cylinder else GuideType.SPHERE
    columns = {"body": element.body, "pose": wp.transform(*element.pose), "value": element.radius}
    if side := element.side:
        columns |= {"has_side": True, "side_body": side.body, "side": wp.vec3(*side.point)}
    if spool := element.spool:
        kind = GuideType.SPOOL
        columns |= {"dof": spool.dof, "winding": wp.vec2(spool.angle, spool.ratio)}
    return {"type": int(kind), **columns}


def _child(builder: newton.ModelBuilder, dof: int) -> int:
    return int(builder.joint_child[bisect_right(builder.joint_qd_start, dof) - 1])


def _origin(builder: newton.ModelBuilder) -> int:
    """Return a static site at the origin, which Newton moves when it places a copy of the model."""
    for shape in reversed(builder.custom_attributes["steel:tendon_origin"].values or ()):
        if (
            shape >= 0
            and builder.shape_world[shape] == builder.current_world
            and [*builder.shape_transform[shape]] == [*wp.transform_identity()]
        ):
            return int(shape)
    return int(builder.add_site(-1, label=ORIGIN_LABEL))
