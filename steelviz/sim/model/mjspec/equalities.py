"""Converts loop joints and mimics to equalities, and a distance joint's limits to a tendon."""

from typing import Any

import mujoco
import numpy as np
from mujoco import mjtEq, mjtObj

from steelviz.sim.model.mjspec.conversion import UNBOUNDED, Conversion, decimal, dof_name
from steelviz.sim.model.serialized import EQUALITIES
from steelviz.sim.state.placement import Pose

SECOND_POINT = ":axis"  # ends the name of the second connect of a hinge that closes a loop
COUPLING = "coupling "  # and a number: the name of an entry of Newton's table of equalities

_AXIS_LENGTH = 0.1  # m, between those two points
_JOINT_EQUALITY = 2


def add_equalities(c: Conversion) -> None:
    joints, lost = c.geometry.joints, []
    for joint in c.joints.tolist():
        if joints.closes_loop[joint]:
            if joints.kind[joint] in ("ball", "revolute", "fixed"):
                _close_loop(c, joint)
            else:
                lost.append(joint)
        elif joints.kind[joint] == "distance":
            _limit_distance(c, joint)
        elif (leader := int(c.read("joint_mimic_joint")[joint])) >= 0:
            line = decimal(c.read("joint_mimic_coeffs")[joint])
            for k in range(_dof_count(c, joint)):
                name = _name(c, joint, k)
                _couple(c, f"{name}:mimic", name, _name(c, leader, k), line, True)
    c.lose("loop joints that are no ball, hinge or weld", joints.label, lost)
    for entry in np.flatnonzero(c.optional(f"{EQUALITIES}type") == _JOINT_EQUALITY).tolist():
        if c.read(f"{EQUALITIES}joint1")[entry] in c.joints:
            ends = (_end(c, entry, side) for side in "12")
            polynomial = decimal(c.read(f"{EQUALITIES}polycoef")[entry])
            is_on = bool(c.read(f"{EQUALITIES}enabled")[entry])
            _couple(c, f"{COUPLING}{entry}", next(ends), next(ends), polynomial, is_on)


def _anchors(c: Conversion, joint: int) -> list[tuple[int, Pose]]:
    joints = c.geometry.joints
    return [
        (int(joints.child[joint]), Pose.of(decimal(c.read("joint_X_c")[joint]))),
        (int(joints.parent[joint]), Pose.of(decimal(c.read("joint_X_p")[joint]))),
    ]


def _close_loop(c: Conversion, joint: int) -> None:
    """Add a weld or a connect. A hinge is two connects on its axis."""
    kind, name = c.geometry.joints.kind[joint], c.names.joint[joint]
    points = {name: np.zeros(3)}
    if kind == "revolute":
        points[name + SECOND_POINT] = _AXIS_LENGTH * decimal(c.geometry.joints.axis[joint])
    for own, point in points.items():
        child, parent = (
            c.add_site(body, Pose(anchor.point(point), anchor.rotation), own)
            for body, anchor in _anchors(c, joint)
        )
        equality = c.spec.add_equality(
            name=own,
            type=mjtEq.mjEQ_WELD if kind == "fixed" else mjtEq.mjEQ_CONNECT,
            objtype=mjtObj.mjOBJ_SITE,
            name1=child,
            name2=parent,
            active=bool(c.read("joint_enabled")[joint]),
            **c.softness("equality_softness", joint),
        )
        equality.data[10] = 1.0  # a weld's torquescale


def _limit_distance(c: Conversion, joint: int) -> None:
    """Newton keeps the two distances as the limits of the first DOF. A negative one is none."""
    dof, name = c.geometry.joints.qd_start[joint], c.names.joint[joint]
    least, most = (float(decimal(c.read(f"joint_limit_{end}")[dof])) for end in ("lower", "upper"))
    least, most = max(least, 0.0), min(most, UNBOUNDED) if most >= 0.0 else UNBOUNDED
    tendon = c.spec.add_tendon(
        name=name,
        limited=mujoco.mjtLimited.mjLIMITED_TRUE,
        range=[least, max(most, float(np.nextafter(least, np.inf)))],
    )
    for body, anchor in _anchors(c, joint):
        tendon.wrap_site(c.add_site(body, anchor, name))


def _dof_count(c: Conversion, joint: int) -> int:
    return int(c.geometry.joints.qd_start[joint + 1] - c.geometry.joints.qd_start[joint])


def _name(c: Conversion, joint: int, dof: int) -> str:
    return dof_name(c.names.joint[joint], dof, _dof_count(c, joint))


def _end(c: Conversion, entry: int, side: str) -> str:
    if (joint := int(c.read(f"{EQUALITIES}joint{side}")[entry])) < 0:
        return ""
    dof = c.read(f"{EQUALITIES}joint{side}_dof")[entry] - c.geometry.joints.qd_start[joint]
    return _name(c, joint, max(int(dof), 0))


def _couple(
    c: Conversion, name: str, follower: str, leader: str, polynomial: Any, is_on: bool
) -> None:
    equality = c.spec.add_equality(
        name=name,
        type=mjtEq.mjEQ_JOINT,
        objtype=mjtObj.mjOBJ_JOINT,
        name1=follower,
        name2=leader,
        active=is_on,
    )
    equality.data[:5] = np.pad(polynomial, (0, 5 - len(polynomial)))
