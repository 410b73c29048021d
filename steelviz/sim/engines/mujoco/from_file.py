"""Compiles an MJCF itself for a run, with only the changes that the run's switches ask for."""

from collections.abc import Collection

import mujoco
import numpy as np
from mujoco import mjtGeom, mjtJoint

from steelviz.sim.data.geometry import Geometry, ShapeKind
from steelviz.sim.engines.mujoco.places import names_of
from steelviz.sim.model.mjcf_file import MjcfFile
from steelviz.sim.model.mjspec.conversion import Names, decimal, placed
from steelviz.sim.model.mjspec.shapes import add_mixed_pair
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Pose

_ALL_BITS = 2**31 - 1
_STARTS = ("act", "ctrl", "mpos", "mquat")

Pairs = Collection[tuple[int, int]]  # of the run's shapes


def name_all(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Name each part as the import labelled it, since an added part shifts the numbers."""
    for kind, parts in (
        ("body", spec.bodies),
        ("joint", spec.joints),
        ("geom", spec.geoms),
        ("equality", spec.equalities),
        ("tendon", spec.tendons),
    ):
        for part, name in zip(parts, names_of(model, kind, len(parts)), strict=True):
            part.name = name


def drop_pictures(spec: mujoco.MjSpec) -> None:
    """Make each texture one pixel. They are most of a model's bytes, and no step reads them."""
    for texture in spec.textures:
        texture.file, texture.cubefiles, texture.content_type = "", [""] * 6, ""
        texture.builtin, texture.mark = mujoco.mjtBuiltin.mjBUILTIN_FLAT, mujoco.mjtMark.mjMARK_NONE
        texture.width, texture.height, texture.nchannel, texture.data = 1, 1, 3, b""
        texture.gridsize = (1, 1)


def follow_switches(
    spec: mujoco.MjSpec, mirror: HostMirror, geometry: Geometry, names: Names
) -> None:
    """Add the free joints of `free_base`, and the floor, as the run's model has them."""
    joints, shapes = geometry.joints, geometry.shapes
    for joint, name in enumerate(names.joint):
        body = spec.body(names.body[joints.child[joint]])
        if joints.kind[joint] == "free" and body and not (body.joints or body.mocap):
            free = body.add_freejoint(name=name)
            free.align = mujoco.mjtAlignFree.mjALIGNFREE_FALSE
    for shape, name in enumerate(names.shape):
        is_ground = shapes.kind[shape] == ShapeKind.PLANE and shapes.body[shape] < 0
        if is_ground and spec.geom(name) is None:
            friction = (f"shape_material_mu{kind}" for kind in ("", "_torsional", "_rolling"))
            floor = spec.worldbody.add_geom(
                name=name,
                type=mjtGeom.mjGEOM_PLANE,
                size=[0.0, 0.0, 1.0],
                contype=_ALL_BITS,
                conaffinity=_ALL_BITS,
                condim=3,
                friction=decimal([mirror.built(array)[shape] for array in friction]),
                **placed(Pose.of(decimal(shapes.pose[shape]))),
            )
            floor.margin, floor.priority, floor.adhesion = 0.0, 0, 0.0  # not the file's defaults
            floor.fromto[0], floor.meshname = np.nan, ""
            floor.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT


def follow_filters(
    spec: mujoco.MjSpec, geometry: Geometry, names: Names, barred: Pairs, allowed: Pairs
) -> None:
    """Apply the settings `collide:BODY:BODY`, given as the pairs of shapes that they change."""
    bodies = (*names.body, "world")
    excluded = {frozenset((each.bodyname1, each.bodyname2)) for each in spec.excludes}
    for two in {frozenset(bodies[geometry.shapes.body[s]] for s in pair) for pair in barred}:
        if two not in excluded and len(two) == 2:
            spec.add_exclude(bodyname1=min(two), bodyname2=max(two))
    geoms = {frozenset(names.shape[shape] for shape in pair) for pair in barred}
    for pair in list(spec.pairs):
        if frozenset((pair.geomname1, pair.geomname2)) in geoms:
            spec.delete(pair)
    for first, second in sorted(allowed):
        if spec.geom(names.shape[first]) and spec.geom(names.shape[second]):
            add_mixed_pair(spec, names.shape[first], names.shape[second])


def keep_one_key(spec: mujoco.MjSpec) -> None:
    """Replace the keyframes, whose sizes no longer fit, with an empty one for `set_start`."""
    for key in list(spec.keys):
        spec.delete(key)
    spec.nkey = 0
    spec.add_key(name="start")


def set_start(model: mujoco.MjModel, file: MjcfFile, keyframe: str) -> None:
    """Fill the model's one keyframe with that of the file, if the file has it."""
    if (key := file.keyframes.get(keyframe)) is None:
        return
    own = file.model
    model.key_time[0] = own.key_time[key]
    for name in _STARTS:  # the added actuators come last
        values = getattr(own, f"key_{name}")[key]
        getattr(model, f"key_{name}")[0, : len(values)] = values
    for joint, name in enumerate(names_of(own, "joint", own.njnt)):
        kind, there = mjtJoint(own.jnt_type[joint]), model.joint(name)
        positions, speeds = {mjtJoint.mjJNT_FREE: (7, 6), mjtJoint.mjJNT_BALL: (4, 3)}.get(
            kind, (1, 1)
        )
        qpos, qvel = own.key_qpos[key, own.jnt_qposadr[joint] :], own.key_qvel[key]
        model.key_qpos[0, there.qposadr[0] :][:positions] = qpos[:positions]
        model.key_qvel[0, there.dofadr[0] :][:speeds] = qvel[own.jnt_dofadr[joint] :][:speeds]
