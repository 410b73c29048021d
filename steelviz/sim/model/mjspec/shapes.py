"""Converts shapes to geoms, and the pairs that may touch to excludes and explicit pairs."""

from collections import Counter
from itertools import combinations, product
from typing import Any

import numpy as np
from mujoco import mjtGeom, mjtMeshInertia
from newton import Heightfield
from numpy.typing import NDArray
from scipy.spatial import ConvexHull

from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.model.mjspec.conversion import Conversion, Indices, decimal, placed
from steelviz.sim.settings.notations import FRICTION_MODES
from steelviz.sim.state.placement import Pose

CONDIMS = {mode: condim for condim, mode in FRICTION_MODES.items()}
MIXED = "mixed "  # begins the name of an explicit pair that only stands for its two geoms

_PRIMITIVES = {
    ShapeKind.SPHERE: (mjtGeom.mjGEOM_SPHERE, 1),
    ShapeKind.CAPSULE: (mjtGeom.mjGEOM_CAPSULE, 2),
    ShapeKind.CYLINDER: (mjtGeom.mjGEOM_CYLINDER, 2),
    ShapeKind.ELLIPSOID: (mjtGeom.mjGEOM_ELLIPSOID, 3),
    ShapeKind.BOX: (mjtGeom.mjGEOM_BOX, 3),
}
_THICKNESS = 0.05  # of its size: what a flat mesh or a bounded plane gets, behind its face
_LEAST_SIZE = 1e-6  # m
_ENDLESS = 1e3  # m; the half size of the box that stands for a plane on a body
_CONE_SIDES = 32
_DENT = 0.01  # of a mesh's size: a vertex this far inside the hull makes it concave
_MOST_TESTED = 512  # vertices


def add_shapes(c: Conversion, sources: list[Any], pairs: Indices, visuals: bool) -> None:
    shapes, touching = c.geometry.shapes, set(np.unique(pairs).tolist())
    meshes: dict[tuple[Any, ...], str] = {}
    concave = []
    for shape in c.shapes.tolist():
        if not (shapes.collides[shape] or (visuals and shapes.visible[shape])):
            continue
        form = _form(c, shape, sources[shape], meshes)
        offset = Pose.of([0.0, 0.0, form.pop("lift", 0.0), 0.0, 0.0, 0.0, 1.0])
        friction = (f"shape_material_mu{kind}" for kind in ("", "_torsional", "_rolling"))
        c.made[int(shapes.body[shape])].add_geom(
            name=c.names.shape[shape],
            contype=int(shape in touching),
            conaffinity=int(shape in touching),
            condim=condim_of(int(c.read("shape_material_friction_mode")[shape])),
            friction=decimal([c.read(name)[shape] for name in friction]),
            priority=int(c.optional("steel.friction_priority")[shape : shape + 1].sum()),
            adhesion=float(decimal(c.optional("steel.adhesion")[shape : shape + 1]).sum()),
            margin=float(decimal(c.read("shape_margin")[shape])),
            **c.softness("contact_softness", shape),
            surfacevel=_surface_velocity(c, shape),
            gap=float(decimal(c.optional("steel.adhesion_gap")[shape : shape + 1]).clip(0.0).sum()),
            rgba=[*shapes.color[shape], 1.0],
            group=0 if shapes.visible[shape] else 3,
            **placed(Pose.of(decimal(c.read("shape_transform")[shape])) * offset),
            **form,
        )
        if shape in touching and shapes.kind[shape] == ShapeKind.MESH and _is_concave(c, shape):
            concave.append(shape)
    c.lose("the hollows of meshes, as it collides with their hulls", shapes.label, concave)
    bouncy = (s for s in sorted(touching) if c.read("shape_material_restitution")[s])
    c.lose("restitution", shapes.label, bouncy)
    _filter(c, pairs, _add_own_pairs(c, pairs))


def _surface_velocity(c: Conversion, shape: int) -> NDArray[np.float64]:
    own = c.optional("steel.surface_velocity")
    return decimal(own[shape]) if len(own) else np.zeros(6)


def condim_of(mode: int) -> int:
    return CONDIMS.get(mode, 6)


def _form(
    c: Conversion, shape: int, source: Any, meshes: dict[tuple[Any, ...], str]
) -> dict[str, Any]:
    """Return a geom's type and size. "lift" is how far it lies along the shape's z axis."""
    shapes, scale = c.geometry.shapes, decimal(c.read("shape_scale")[shape])
    kind, name = ShapeKind(shapes.kind[shape]), c.names.shape[shape]
    if kind in _PRIMITIVES:
        geom, count = _PRIMITIVES[kind]
        return {"type": geom, "size": np.pad(scale[:count].clip(_LEAST_SIZE), (0, 3 - count))}
    if kind == ShapeKind.PLANE:
        if shapes.body[shape] < 0 and not scale[:2].all():
            return {"type": mjtGeom.mjGEOM_PLANE, "size": [0.0, 0.0, 1.0]}
        half = scale[:2] / 2.0 if scale[:2].all() else np.full(2, _ENDLESS)
        depth = _THICKNESS * half.min()
        return {"type": mjtGeom.mjGEOM_BOX, "size": [*half, depth], "lift": -depth}
    if isinstance(source, Heightfield):
        heights = (source.min_z + source.data * (source.max_z - source.min_z)) * scale[2]
        half = np.array([source.hx, source.hy]) * scale[:2]
        size = [*half, max(float(np.ptp(heights)), _LEAST_SIZE), _THICKNESS * half.min()]
        c.spec.add_hfield(
            name=name, nrow=source.nrow, ncol=source.ncol, size=size, userdata=heights.ravel()
        )
        return {"type": mjtGeom.mjGEOM_HFIELD, "hfieldname": name, "lift": float(heights.min())}
    key = (kind == ShapeKind.CONE, int(shapes.mesh[shape]), shapes.collides[shape], *scale)
    if key not in meshes:
        meshes[key] = name
        _add_mesh(c, shape, name, scale)
    return {"type": mjtGeom.mjGEOM_MESH, "meshname": meshes[key]}


def _add_mesh(c: Conversion, shape: int, name: str, scale: NDArray[np.float64]) -> None:
    """Add a shape's mesh. One with no faces stands for its hull."""
    shapes, faces = c.geometry.shapes, np.zeros((0, 3), np.int32)
    if shapes.kind[shape] == ShapeKind.CONE:
        turns = np.linspace(0.0, 2.0 * np.pi, _CONE_SIDES, endpoint=False)
        rim = np.column_stack([np.cos(turns), np.sin(turns), -np.ones(_CONE_SIDES)])
        points = np.vstack([rim, [0.0, 0.0, 1.0]]) * scale[[0, 0, 1]]
    else:
        mesh = shapes.meshes[shapes.mesh[shape]]
        points, faces = mesh.vertices * scale, mesh.triangles
        _, spread, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
        if spread[-1] <= 1e-5 * spread[0]:  # MuJoCo needs a volume
            corners = points[faces]
            facing = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).sum(0)
            depth = _THICKNESS * np.ptp(points @ axes[1]) if shapes.collides[shape] else 1e-4
            behind = -np.copysign(depth, facing @ axes[-1]) * axes[-1]
            points, faces = np.vstack([points, points + behind]), faces[:0]
    c.spec.add_mesh(
        name=name,
        uservert=points.ravel(),
        userface=faces.ravel(),
        inertia=mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )


def _is_concave(c: Conversion, shape: int) -> bool:
    mesh = c.geometry.shapes.meshes[c.geometry.shapes.mesh[shape]]
    centres = mesh.vertices[mesh.triangles].mean(axis=1)
    tested = centres[:: len(centres) // _MOST_TESTED + 1]
    if len(mesh.vertices) <= 4:
        return False
    planes = ConvexHull(mesh.vertices, qhull_options="QJ").equations
    depths = -(tested @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    return bool(depths.max() > _DENT * np.ptp(mesh.vertices, axis=0).max())


def _add_own_pairs(c: Conversion, pairs: Indices) -> set[tuple[int, int]]:
    """Add the pairs of shapes that have values of their own, and return them."""
    ends = [c.optional(f"steel.pair_shape{side}").tolist() for side in "12"]
    allowed = set(map(tuple, pairs.tolist())) if ends[0] else set()
    added: set[tuple[int, int]] = set()
    for entry, two in enumerate(zip(*ends, strict=True)):
        if (pair := (min(two), max(two))) in allowed - added:
            added.add(pair)
            friction = decimal(c.read("steel.pair_friction")[entry])[[0, 0, 1, 2, 2]]
            across = decimal(c.read("steel.pair_friction_across")[entry])
            friction[[1, 4]] = np.where(across >= 0.0, across, friction[[1, 4]])
            pull = c.read("steel.pair_adhesion")[entry, 0]
            pull = c.read("steel.adhesion")[list(pair)].sum() if pull < 0.0 else pull
            c.spec.add_pair(
                geomname1=c.names.shape[pair[0]],
                geomname2=c.names.shape[pair[1]],
                condim=condim_of(int(c.read("steel.pair_friction_mode")[entry])),
                friction=friction,
                margin=float(decimal(c.read("steel.pair_margin")[entry])),
                adhesion=float(decimal(pull)),
                **c.softness("pair_softness", entry),
            )
    return added


def _filter(c: Conversion, pairs: Indices, own: set[tuple[int, int]]) -> None:
    """Exclude two bodies unless all their shapes may touch. Those that may become explicit."""
    body_of, names = c.geometry.shapes.body, (*c.names.body, "world")
    members: dict[int, list[int]] = {}
    for shape in np.unique(pairs).tolist():
        members.setdefault(int(body_of[shape]), []).append(shape)
    counts = Counter(map(tuple, np.sort(body_of[pairs], axis=1).tolist()))
    allowed = set(map(tuple, pairs.tolist())) - own
    for one, other in combinations(sorted(members), 2):
        if counts[one, other] < len(members[one]) * len(members[other]):
            c.spec.add_exclude(bodyname1=names[one], bodyname2=names[other])
            for two in product(members[one], members[other]) if counts[one, other] else ():
                if (min(two), max(two)) in allowed:
                    add_mixed_pair(c.spec, *(c.names.shape[shape] for shape in two))


def add_mixed_pair(spec: Any, first: str, second: str) -> None:
    """Let two geoms touch, whatever filters say, with the values that MuJoCo would mix for them."""
    geoms = spec.geom(first), spec.geom(second)
    ruling = [geom for geom in geoms if geom.priority == max(each.priority for each in geoms)]
    spec.add_pair(
        name=f"{MIXED}{len(spec.pairs)}",
        geomname1=first,
        geomname2=second,
        condim=max(geom.condim for geom in ruling),
        friction=np.max([geom.friction for geom in ruling], axis=0)[[0, 0, 1, 2, 2]],
        solref=np.mean([geom.solref for geom in ruling], axis=0),
        solimp=np.mean([geom.solimp for geom in ruling], axis=0),
        margin=sum(geom.margin for geom in geoms),
        adhesion=sum(geom.adhesion for geom in ruling),
    )
