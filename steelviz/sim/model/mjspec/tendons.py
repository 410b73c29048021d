"""Converts tendons, their paths and their couplings. Their drives are left to the caller."""

from typing import Any

import mujoco
import numpy as np
from mujoco import mjtEq, mjtGeom, mjtObj

from steelviz.sim.model.mjspec.bodies import limit_range
from steelviz.sim.model.mjspec.conversion import Conversion, decimal, dof_name, placed
from steelviz.sim.state.placement import Pose
from steelviz_solver.data.tendons import GuideType

_UNTURNED = (0.0, 0.0, 0.0, 1.0)


def add_tendons(c: Conversion) -> list[int]:
    """Add the tendons of the world, and return them."""
    labels = c.geometry.tendons.label
    own = np.flatnonzero(np.isin(c.geometry.tendons.body, c.bodies)).tolist()
    if not own:
        return []
    tendon_of, kinds = c.read("steel.guide_tendon"), c.read("steel.guide_type")
    wound = np.intersect1d(tendon_of[kinds == GuideType.SPOOL], own).tolist()
    c.lose("tendons that wind onto a spool", labels, wound)
    added = [tendon for tendon in own if tendon not in wound]
    for tendon in added:
        made = _add_tendon(c, tendon)
        for guide in np.flatnonzero(tendon_of == tendon).tolist():
            _add_guide(c, made, tendon, guide)
    for entry, follower in enumerate(c.optional("steel.coupling_follower").tolist()):
        leader = int(c.read("steel.coupling_leader")[entry])
        if follower in added and leader in (*added, -1):
            _couple(c, entry, follower, leader)
    return added


def _add_tendon(c: Conversion, tendon: int) -> Any:
    def own(column: str) -> Any:
        return decimal(c.read(f"steel.tendon_{column}")[tendon])

    made = c.spec.add_tendon(
        name=c.names.tendon[tendon],
        stiffness=[own("stiffness"), *own("stiffness_higher")],
        damping=[own("damping"), *own("damping_higher")],
        springlength=[own("rest_lower"), own("rest_upper")],
        frictionloss=float(own("friction")),
        armature=float(own("armature")),
        margin=float(own("limit_margin")),
        rgba=own("color"),
        **c.softness("tendon_limit_softness", tendon, "_limit"),
    )
    if bounds := limit_range(float(own("limit_lower")), float(own("limit_upper"))):
        made.limited, made.range = mujoco.mjtLimited.mjLIMITED_TRUE, bounds
    return made


def _add_guide(c: Conversion, made: Any, tendon: int, guide: int) -> None:
    def own(column: str) -> Any:
        return c.read(f"steel.guide_{column}")[guide]

    def on(body: int, numbers: Any) -> Pose:
        """A pose on a body. One on the world is given in the frame of the tendon's origin."""
        pose, origin = Pose.of(decimal(numbers)), c.read("steel.tendon_origin")[tendon]
        is_framed = body < 0 and origin >= 0
        return Pose.of(decimal(c.read("shape_transform")[origin])) * pose if is_framed else pose

    kind, body, name = own("type"), int(own("body")), c.names.tendon[tendon]
    value = float(decimal(own("value")))
    if kind == GuideType.JOINT:
        starts = c.geometry.joints.qd_start
        joint = int(np.searchsorted(starts, own("dof"), "right")) - 1
        count = starts[joint + 1] - starts[joint]
        made.wrap_joint(dof_name(c.names.joint[joint], own("dof") - starts[joint], count), value)
    elif kind == GuideType.PULLEY:
        made.wrap_pulley(value)
    elif kind == GuideType.SITE:
        made.wrap_site(c.add_site(body, on(body, own("pose")), name))
    else:
        geom = c.made[body].add_geom(
            name=f"{name}:wrap {guide}",
            type=mjtGeom.mjGEOM_SPHERE if kind == GuideType.SPHERE else mjtGeom.mjGEOM_CYLINDER,
            size=[value, value, 0.0],
            contype=0,
            conaffinity=0,
            group=4,
            **placed(on(body, own("pose"))),
        )
        side, beside = "", int(own("side_body"))
        if own("has_side"):
            side = c.add_site(beside, on(beside, np.append(decimal(own("side")), _UNTURNED)), name)
        made.wrap_geom(geom.name, side)


def _couple(c: Conversion, entry: int, follower: int, leader: int) -> None:
    """Add a tendon equality. MuJoCo counts both lengths from qpos0, so see `fit_couplings`."""
    equality = c.spec.add_equality(
        name=f"tendon coupling {entry}",
        type=mjtEq.mjEQ_TENDON,
        objtype=mjtObj.mjOBJ_TENDON,
        name1=c.names.tendon[follower],
        name2=c.names.tendon[leader] if leader >= 0 else "",
        active=bool(c.read("steel.coupling_enabled")[entry]),
        **c.softness("coupling_softness", entry),
    )
    equality.data[:5] = decimal(c.read("steel.coupling_polynomial")[entry])
    c.couplings.append((equality, decimal(c.read("steel.coupling_lengths")[entry])))


def fit_couplings(c: Conversion) -> None:
    """Shift each coupling's polynomial to the lengths at qpos0, which only a compile tells."""
    model = c.spec.compile() if c.couplings else None
    for equality, (of_follower, of_leader) in c.couplings:
        assert model is not None
        travel = np.polynomial.Polynomial([0.0])
        if equality.name2:
            at_rest = model.tendon_length0[model.tendon(equality.name2).id]
            travel = np.polynomial.Polynomial([at_rest - of_leader, 1.0])
        offset = of_follower - model.tendon_length0[model.tendon(equality.name1).id]
        shifted = (np.polynomial.Polynomial(equality.data[:5])(travel) + offset).coef
        equality.data[:5] = np.pad(shifted, (0, 5 - len(shifted)))
