"""Models that give Newton's solver every kind of row that it has on the CPU."""

import numpy as np

from rigs import Cfg, add_ball, add_box, add_slider, at, new_builder, random_tree

ALL_JOINT_ROWS = {
    "enable_joint_limits": True,
    "enable_joint_velocity_limits": True,
    "fuse_joint_velocity_limits": False,
    "drive_mode": "rows",
}
MATCHED = {"contact_matching": "latest"}


def box_on_the_ground(**cfg):
    builder = new_builder(ground=True)
    add_box(builder, at(z=0.05), cfg=Cfg(**cfg), label="box")
    return builder


def stack():
    """The top box is thrown, so that some friction slides and some sticks."""
    builder = box_on_the_ground(gap=0.01)
    builder.shape_gap[0] = 0.01
    add_box(builder, at(0.01, 0.0, 0.1499), half=(0.04, 0.04, 0.05), cfg=Cfg(gap=0.01))
    builder.joint_qd[6:8] = [0.4, 0.1]
    add_ball(builder, at(0.5, 0.0, 0.0505), cfg=Cfg(restitution=0.8))
    builder.joint_qd[14] = -2.0
    return builder


def gears():
    builder = new_builder()
    links = [builder.add_link(mass=mass, inertia=np.identity(3) * 1e-3) for mass in (1.0, 3.0)]
    first, second = (builder.add_joint_prismatic(-1, link, axis=(0, 0, 1)) for link in links)
    builder.add_articulation([first, second])
    builder.set_joint_mimic(second, first, coeffs=(0.0, -2.0))
    return builder


def robot_and_box():
    """Both row buffers in use: a closed, driven tree on the ground, and a box beside it."""
    builder = random_tree(12, root="free", closure="revolute", ground=True)
    height = builder.shape_transform[-1].p[2]
    add_box(builder, at(3.0, 0.0, height + 0.0499))
    return builder


def two_worlds():
    builder = new_builder(ground=True)
    for boxes in (1, 2):
        world = new_builder()
        for level in range(boxes):
            add_box(world, at(z=0.0499 + 0.0999 * level))
        add_slider(world, limit_lower=0.001 * boxes, limit_upper=1.0)
        builder.add_world(world)
    return builder
