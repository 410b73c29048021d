"""Turns a Newton model into plain geometry."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Bodies, Floats, Geometry, Ints, Joints, Mesh, Shapes
from steelviz.sim.data.materials import Material
from steelviz.sim.data.tendons import NO_TENDONS, TendonTable
from steelviz.sim.data.transforms import unrotate
from steelviz.sim.model.materials import materials_of
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_solver.data.tendons import GuideType
from steelviz_solver.tendons.routes import column, read_routes, tendon_labels


def describe(mirror: HostMirror) -> Geometry:
    joints = _joints(mirror)
    return Geometry(
        shapes=_shapes(mirror),
        bodies=_bodies(mirror, joints),
        joints=joints,
        world_count=max(mirror.model.world_count, 1),
        up_axis=int(mirror.model.up_axis),
        tendons=_tendons(mirror, joints),
        actuator_bodies=_actuator_bodies(mirror),
    )


def _shapes(mirror: HostMirror) -> Shapes:
    sources = mirror.model.shape_source
    distinct = {id(source): source for source in sources if source is not None}
    index = {identity: i for i, identity in enumerate(distinct)}
    material, materials = _materials(mirror)
    return Shapes(
        kind=mirror.read("shape_type"),
        body=mirror.read("shape_body"),
        world=mirror.read("shape_world"),
        pose=mirror.read("shape_transform"),
        scale=mirror.read("shape_scale"),
        color=mirror.read("shape_color"),
        visible=mirror.read("shape_flags") & int(newton.ShapeFlags.VISIBLE) != 0,
        mesh=np.array([index.get(id(source), -1) for source in sources], dtype=np.int32),
        meshes=tuple(_mesh(source) for source in distinct.values()),
        label=_unique(mirror.model.shape_label),
        collides=mirror.read("shape_flags") & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0,
        material=material,
        materials=materials,
    )


def _materials(mirror: HostMirror) -> tuple[Ints, tuple[Material, ...]]:
    """Return each shape's index among the distinct materials, which take in its opacity."""
    looks: dict[tuple[Material | None, float], int] = {}
    pairs = zip(materials_of(mirror.model), mirror.read("shape_opacity").tolist(), strict=True)
    chosen = [-1 if pair == (None, 1.0) else looks.setdefault(pair, len(looks)) for pair in pairs]
    materials = tuple(
        own if own and opacity == 1.0 else replace(own or Material(), opacity=opacity)
        for own, opacity in looks
    )
    return np.array(chosen, np.int32), materials


def _mesh(source: Any) -> Mesh:
    if isinstance(source, newton.Heightfield):
        heights = source.min_z + source.data * (source.max_z - source.min_z)
        source = newton.Mesh.create_heightfield(
            heights.T,  # a heightfield's rows run along y, and a mesh grid's along x
            extent_x=2.0 * source.hx,
            extent_y=2.0 * source.hy,
            ground_z=source.min_z,
            compute_inertia=False,
        )
    elif isinstance(source, newton.Gaussian):
        source = source.compute_points_mesh()
    return Mesh(
        vertices=np.array(source.vertices, dtype=np.float32).reshape(-1, 3),
        triangles=np.array(source.indices, dtype=np.int32).reshape(-1, 3),
    )


def _bodies(mirror: HostMirror, joints: Joints) -> Bodies:
    carrier = np.full(mirror.model.body_count, -1, dtype=np.int32)
    in_tree = np.flatnonzero(~joints.closes_loop)
    carrier[joints.child[in_tree]] = in_tree
    return Bodies(
        label=_unique(mirror.model.body_label),
        world=mirror.read("body_world"),
        kinematic=mirror.read("body_flags") & int(newton.BodyFlags.KINEMATIC) != 0,
        joint=carrier,
    )


def _joints(mirror: HostMirror) -> Joints:
    qd_start = mirror.read("joint_qd_start")
    has_dofs = np.diff(qd_start) > 0
    axis = np.zeros((len(has_dofs), 3), dtype=np.float32)
    axis[has_dofs] = mirror.read("joint_axis")[qd_start[:-1][has_dofs]]
    child = mirror.read("joint_child")
    return Joints(
        label=_unique(mirror.model.joint_label),
        kind=tuple(newton.JointType(kind).name.lower() for kind in mirror.read("joint_type")),
        parent=mirror.read("joint_parent"),
        child=child,
        closes_loop=_closes_loop(child, mirror.read("joint_articulation")),
        parent_anchor=mirror.read("joint_X_p"),
        child_anchor=mirror.read("joint_X_c"),
        axis=axis,
        linear_dofs=mirror.read("joint_dof_dim").reshape(-1, 2)[:, 0],
        q_start=mirror.read("joint_q_start"),
        qd_start=qd_start,
    )


def joint_cones(mirror: HostMirror, child: Ints) -> Floats:
    """Return `Frame.joint_cones`. A bound on the whole angle is about the child's nearest axis."""
    if not len(child) or not hasattr(getattr(mirror.model, "steel", None), "cone_angle"):
        return np.zeros((0, 3), np.float32)
    angle, swing = mirror.read("steel.cone_angle"), mirror.read("steel.cone_swing")
    anchors, is_swung = mirror.read("joint_X_c"), np.isfinite(swing).any(axis=1)
    if not (is_swung | np.isfinite(angle)).any():
        return np.zeros((0, 3), np.float32)
    centres = np.vstack([mirror.read("body_com"), np.zeros(3)])[child]
    arms = unrotate(anchors[:, 3:], centres - anchors[:, :3])
    axis = np.where(is_swung, mirror.read("steel.cone_axis"), np.abs(arms).argmax(axis=1))
    axis += 3 * (~is_swung & (arms[np.arange(len(arms)), axis % 3] < 0.0))
    return np.column_stack([axis, np.minimum(swing, angle[:, None])]).astype(np.float32)


def _actuator_bodies(mirror: HostMirror) -> Ints:
    ends = (column(mirror.model, f"actuator_{name}") for name in ("body", "other_body"))
    return np.maximum(*ends).astype(np.int32)


def _tendons(mirror: HostMirror, joints: Joints) -> TendonTable:
    if not (labels := tendon_labels(mirror.model)):
        return NO_TENDONS
    routes = read_routes(mirror.model)
    first = routes.guides[routes.routes["guides"][:, 0]]
    is_fixed, color = first["kind"] == GuideType.JOINT, mirror.read("steel.tendon_color")
    slides = np.repeat(joints.qd_start[:-1] + joints.linear_dofs, np.diff(joints.qd_start))
    turns = np.append(np.arange(len(slides)) >= slides, False)
    return TendonTable(
        label=_unique(labels),
        body=mirror.read("steel.tendon_body"),
        angular=is_fixed & turns[first["dof"]],
        color=color[:, :3],
        radius=mirror.read("steel.tendon_width") * (~is_fixed & (color[:, 3] > 0.0)),
    )


def _closes_loop(child: Ints, articulation: Ints) -> NDArray[np.bool_]:
    """Return a mask of the loop joints: all but the first articulated joint into each body."""
    articulated = np.flatnonzero(articulation >= 0)
    _, first = np.unique(child[articulated], return_index=True)
    closes = np.ones(len(child), dtype=np.bool_)
    closes[articulated[first]] = False
    return closes


def _unique(labels: Sequence[str]) -> tuple[str, ...]:
    uses = Counter(labels)
    numbered = tuple(name if uses[name] == 1 else f"{name}#{i}" for i, name in enumerate(labels))
    return numbered if len(uses) == len(labels) else _unique(numbered)  # "a#2" may be taken
