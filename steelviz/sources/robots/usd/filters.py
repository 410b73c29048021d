"""Keeps apart the bodies that a joint ties, and those of a robot that may not touch itself."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

import newton
from pxr import Usd, UsdPhysics
from scipy.cluster.hierarchy import DisjointSet

from steelviz.sources.robots.skeleton import colliders
from steelviz.sources.robots.usd.building import Places
from steelviz.sources.robots.usd.joints import Joint, target_of
from steelviz.sources.robots.usd.reading import Reading
from steelviz.sources.robots.usd.solids import STATIC, Solids

_SELF_COLLISION = "newton:selfCollisionEnabled", "physxArticulation:enabledSelfCollisions"
_ROOT_SCHEMAS = "PhysicsArticulationRootAPI", "NewtonArticulationRootAPI", "PhysxArticulationAPI"


def add_filters(
    reading: Reading,
    solids: Solids,
    joints: list[Joint],
    builder: newton.ModelBuilder,
    places: Places,
) -> None:
    paths = {body: path for path, body in places.body.items()}
    shapes: dict[str, list[int]] = defaultdict(list)
    for shape in colliders(builder):
        shapes[paths[builder.shape_body[shape]]].append(shape)
    pairs: set[tuple[int, int]] = set()

    def keep_apart(groups: Iterable[Iterable[int]]) -> None:
        for first, second in itertools.combinations([list(group) for group in groups], 2):
            pairs.update((min(pair), max(pair)) for pair in itertools.product(first, second))

    robots, welded = DisjointSet(solids.bodies), DisjointSet(solids.bodies)
    for joint in joints:
        if STATIC not in joint.ends and not joint.closes_a_loop:
            robots.merge(*joint.ends)
            if reading.is_for_mujoco and joint.segments[0].kind == newton.JointType.FIXED:
                welded.merge(*joint.ends)  # MuJoCo counts these as one body
    for bodies in welded.subsets():
        keep_apart(shapes[body] for body in bodies)
    filters_parents = reading.get(reading.scene, "mjc:flag:filterparent", default=True)
    for joint in joints:
        prim = joint.segments[0].prim
        is_equality = reading.is_for_mujoco and joint.closes_a_loop
        collides = is_equality or not filters_parents
        if not reading.get(prim, "physics:collisionEnabled", default=collides):
            keep_apart(
                [shape for body in welded.subset(end) for shape in shapes[body]]
                if end != STATIC
                else _static_shapes(target_of(reading, prim, side), builder, places)
                for side, end in enumerate(joint.ends)
            )
    for root in reading.prims:
        if root.HasAPI(UsdPhysics.ArticulationRootAPI):
            reading.accept(root, *_ROOT_SCHEMAS)
            if not reading.get(root, *_SELF_COLLISION, default=True):
                for first in {robots[body] for body in _members(root, solids, joints)}:
                    keep_apart(shapes[body] for body in robots.subset(first))
    for pair in sorted(pairs):
        if pair[0] != pair[1]:
            builder.add_shape_collision_filter_pair(*pair)


def _static_shapes(
    prim: Usd.Prim | None, builder: newton.ModelBuilder, places: Places
) -> list[int]:
    """Return the shapes of a static collider or a disabled body. A plain group has none."""
    if not (
        prim and (prim.HasAPI(UsdPhysics.CollisionAPI) or prim.HasAPI(UsdPhysics.RigidBodyAPI))
    ):
        return []
    return [
        shape
        for path, shape in places.shape.items()
        if path.HasPrefix(prim.GetPath()) and builder.shape_body[shape] < 0
    ]


def _members(root: Usd.Prim, solids: Solids, joints: list[Joint]) -> set[str]:
    """Return the bodies at or under an articulation's root, and those of the joints there."""
    top = root.GetPath()
    members = {path for path, body in solids.bodies.items() if body.prim.GetPath().HasPrefix(top)}
    for joint in joints:
        if joint.segments[0].prim.GetPath().HasPrefix(top):
            members.update(joint.ends)
    return members - {STATIC}
