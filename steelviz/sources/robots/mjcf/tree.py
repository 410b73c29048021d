"""Imports bodies and joints. Each MuJoCo joint becomes one of Newton's, with q equal to qpos.

A body with several joints becomes a chain of massless links that ends in the body, in the order
in which MuJoCo applies them, so each axis and anchor rides on the joints before it.
"""

import math
from dataclasses import dataclass, field

import newton
import numpy as np
import warp as wp
from mujoco import mjtJoint
from scipy.spatial.transform import Rotation

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, name_of, pose
from steelviz.sources.robots.mjcf.joint_forces import set_passive_forces
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.skeleton import WORLD, transform

FREE, BALL, SLIDE, HINGE = (int(mjtJoint(kind)) for kind in range(4))


@dataclass
class Places:
    """Maps MuJoCo's ids of bodies and joints to the builder's indices."""

    body: dict[int, int] = field(default_factory=lambda: {0: -1})
    joint: dict[int, int] = field(default_factory=dict)
    shape: dict[int, int] = field(default_factory=dict)  # of each geom that collides
    pair: dict[int, int] = field(default_factory=dict)  # its entry in `steel:pair_*`
    equality: dict[int, int] = field(default_factory=dict)  # its closure, or its follower's joint
    mocap: dict[int, int] = field(default_factory=dict)  # the free joint of each mocap id
    controls: dict[int, int] = field(default_factory=dict)  # in `ctrl`, by our actuator
    # For each entry of `steel:actuator`, the place in `act` of each slot of its state.
    activations: dict[int, dict[int, int]] = field(default_factory=dict)


def add_tree(
    model: Compiled, imported: Imported, places: Places, root: int, free_base: bool
) -> None:
    first = imported.builder.joint_count
    members = np.flatnonzero(model.body_rootid == root)
    is_robot = model.body_jntnum[members].any() or not model.njnt
    freed = free_base and is_robot and model.body_subtreemass[root] > 0.0
    for body in members.tolist():
        _add_body(model, imported, places, body, freed and body == root)
    joints = list(range(first, imported.builder.joint_count))
    imported.builder.add_articulation(joints, label=name_of(model, "body", root))


def _add_body(model: Compiled, imported: Imported, places: Places, body: int, freed: bool) -> None:
    builder, name = imported.builder, name_of(model, "body", body)
    parent = places.body[model.body_parentid[body]]
    offset = pose(model.body_pos[body], model.body_quat[body])
    joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
    for joint in joints[:-1]:
        link = builder.add_link(label=f"{name}:{name_of(model, 'joint', joint)}")
        imported.helpers.add(link)
        places.joint[joint] = _add_joint(model, builder, joint, parent, link, offset)
        set_passive_forces(model, builder, joint)
        parent, offset = link, WORLD
        text = "A body with several joints hangs on massless links, and moves as in MuJoCo."
        imported.notes.add(Kind.CHANGED, text, name)

    axes = pose(model.body_ipos[body], model.body_iquat[body]).rotation.as_matrix()
    mass, mocap = float(model.body_mass[body]), int(model.body_mocapid[body])
    link = places.body[body] = builder.add_link(
        xform=transform(offset),  # only a free joint reads it, and its parent is the world
        mass=mass,
        # For a body with no mass, MuJoCo leaves its `pos` in `ipos`.
        com=wp.vec3(*model.body_ipos[body]) if mass > 0.0 else wp.vec3(),
        inertia=wp.mat33(axes * model.body_inertia[body] @ axes.T),
        lock_inertia=True,
        is_kinematic=mocap >= 0,
        label=name,
    )
    if model.body_gravcomp[body]:
        imported.gravity_compensation[link] = float(model.body_gravcomp[body])
    if joints:
        places.joint[joints[-1]] = _add_joint(model, builder, joints[-1], parent, link, offset)
        set_passive_forces(model, builder, joints[-1])
    elif mocap >= 0:
        places.mocap[mocap] = builder.add_joint_free(link, label=f"{name}:mocap")
    elif freed:
        builder.add_joint_free(link, label=f"{name}:free")
    else:
        builder.add_joint_fixed(parent, link, parent_xform=transform(offset), label=f"{name}:fixed")


def _add_joint(
    model: Compiled, builder: newton.ModelBuilder, joint: int, parent: int, child: int, offset: Pose
) -> int:
    kind, label = model.jnt_type[joint], name_of(model, "joint", joint)
    if kind == FREE:
        return int(builder.add_joint_free(child, label=label))
    anchor, coord = pose(model.jnt_pos[joint]), model.jnt_qposadr[joint]
    common = {"label": label, "child_xform": transform(anchor)}
    if kind == BALL:
        outer = transform(offset * anchor)
        return int(builder.add_joint_ball(parent, child, parent_xform=outer, **common))

    # The body is drawn where qpos = ref, so the joint's zero lies that far back.
    back = -model.qpos0[coord] * model.jnt_axis[joint]
    zero = pose(back) if kind == SLIDE else Pose(np.zeros(3), Rotation.from_rotvec(back))
    limited = model.jnt_limited[joint] and is_on(model, "limit", "constraint")
    lower, upper = model.jnt_range[joint].tolist() if limited else (-math.inf, math.inf)
    add = builder.add_joint_prismatic if kind == SLIDE else builder.add_joint_revolute
    added: int = add(
        parent,
        child,
        parent_xform=transform(offset * anchor * zero),
        axis=wp.vec3(*model.jnt_axis[joint]),
        **common,
    )
    # Not as arguments, where Newton would make a large number of an infinite one.
    builder.joint_limit_lower[-1], builder.joint_limit_upper[-1] = lower, upper
    builder.joint_q[-1] = float(model.qpos0[coord])
    return added
