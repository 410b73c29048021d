"""A scene file for the remote benchmark: worlds that all move differently, as in a training.

The numbers of worlds that move alike would compress, and flatter a slow link.
"""

import newton
import numpy as np

from steelviz_scenes import Scene, Values, Variant, new_builder
from steelviz_scenes.parts.shapes import at

WORLDS, LINKS = 64, 9


def chain(random: np.random.Generator) -> newton.ModelBuilder:
    builder = new_builder()
    links = [builder.add_link(xform=at(0.12 * index, 0.0, 0.3)) for index in range(LINKS)]
    joints = [builder.add_joint_free(links[0])]
    anchors = {"parent_xform": at(0.06, 0.0, 0.0), "child_xform": at(-0.06, 0.0, 0.0)}
    for index, link in enumerate(links):
        builder.add_shape_sphere(link, radius=0.05)
        if index:
            axis = (0.0, 1.0, 0.0) if index % 2 else (0.0, 0.0, 1.0)
            joints.append(builder.add_joint_revolute(links[index - 1], link, axis=axis, **anchors))
    builder.add_articulation(joints)
    builder.joint_qd[:] = random.uniform(-1.0, 1.0, len(builder.joint_qd)).tolist()
    return builder


def build(_: Values) -> newton.ModelBuilder:
    builder, random = new_builder(), np.random.default_rng(0)
    builder.add_ground_plane()
    for _world in range(WORLDS):
        builder.add_world(chain(random))
    return builder


SCENE = Scene(
    id="tumbling",
    title="Tumbling chains",
    group="Benchmarks",
    summary="In each world a chain of balls falls to the ground, with speeds of its own.",
    look_at=[],
    try_this=[],
    build=build,
    variants=[Variant("64 chains")],
    metrics=[],
    seconds=2.0,
)
