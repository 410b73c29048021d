"""Equalities: a connect or a weld closes a loop, and a joint equality couples two DOFs."""

import warnings

import newton
import numpy as np
from mujoco import mjtEq, mjtObj
from numpy.polynomial import Polynomial

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import transform

_JOINT_EQUALITY = 2  # as Newton numbers them


def add_equalities(model: Compiled, imported: Imported, places: Places) -> None:
    for equality in range(model.neq):
        kind, name = mjtEq(model.eq_type[equality]), name_of(model, "equality", equality)
        active = bool(model.eq_active0[equality]) and is_on(model, "equality", "constraint")
        if kind in (mjtEq.mjEQ_CONNECT, mjtEq.mjEQ_WELD):
            _close_loop(model, imported.builder, places, equality, active)
        elif kind == mjtEq.mjEQ_JOINT:
            _couple(model, imported.builder, places, equality, active)
        elif kind != mjtEq.mjEQ_TENDON:
            imported.notes.add(Kind.LOST, "Equalities of flexes.", name)


def _close_loop(
    model: Compiled, builder: newton.ModelBuilder, places: Places, equality: int, active: bool
) -> None:
    data, ends = model.eq_data[equality], [model.eq_obj1id[equality], model.eq_obj2id[equality]]
    welds = model.eq_type[equality] == mjtEq.mjEQ_WELD
    if model.eq_objtype[equality] == mjtObj.mjOBJ_SITE:
        anchors = [pose(model.site_pos[site], model.site_quat[site]) for site in ends]
        ends = list(model.site_bodyid[ends])
    elif welds:
        anchors = [pose(data[3:6], data[6:10]), pose(data[:3])]
    else:
        anchors = [pose(data[:3]), pose(data[3:6])]
    parent, child = np.argsort(ends, kind="stable")  # the world can only be a parent
    add = builder.add_joint_fixed if welds and data[10] else builder.add_joint_ball  # torquescale
    with warnings.catch_warnings(action="ignore"):  # at a second joint between two bodies
        places.equality[equality] = add(
            places.body[ends[parent]],
            places.body[ends[child]],
            parent_xform=transform(anchors[parent]),
            child_xform=transform(anchors[child]),
            label=name_of(model, "equality", equality),
            enabled=active,
        )


def _couple(
    model: Compiled, builder: newton.ModelBuilder, places: Places, equality: int, active: bool
) -> None:
    """Add a joint equality.

    MuJoCo's polynomial relates travels from qpos0, and Steel's relates q.
    """
    follower, leader = model.eq_obj1id[equality], model.eq_obj2id[equality]
    places.equality[equality] = places.joint[follower]
    rest = model.qpos0[model.jnt_qposadr]
    travel = Polynomial([-rest[leader], 1.0] if leader >= 0 else [0.0])
    relation = Polynomial(model.eq_data[equality, :5])(travel) + rest[follower]
    columns = {
        "type": _JOINT_EQUALITY,
        "joint1": places.joint[follower],
        "joint2": places.joint[leader] if leader >= 0 else -1,
        "polycoef": np.pad(relation.coef, (0, 5 - len(relation.coef))).tolist(),
        "label": name_of(model, "equality", equality),
        "enabled": active,
        "world": builder.current_world,
    }
    builder.add_custom_values(
        **{f"mujoco:equality_constraint_{name}": value for name, value in columns.items()}
    )
