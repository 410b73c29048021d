"""Eight driven fingers wave on one palm, beside a double pendulum that is a tree of its own."""

import math

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import angle, height
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, Y, Z, at, mark_pivot, new_builder, turn
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Stage, Values

LINKS, PITCH = 3, 0.12  # of each finger; m from joint to joint
AMPLITUDE, RATE = 0.4, 2.0  # of every target, in rad and rad/s
GHOSTLY = Material(has_shape_collision=False)


def add_finger(builder: newton.ModelBuilder, palm: int, finger: int, heading: float) -> list[int]:
    """The first hinge turns about the vertical, and the others bend the finger down."""
    parent, anchor = palm, at(0.0, 0.0, 0.0, turn(Z, heading)) * at(0.07, 0.0, 0.0)
    along_x = at(PITCH / 2, 0.0, 0.0, turn(Y, math.pi / 2))
    servo = {"target_ke": 40.0, "target_kd": 1.0, "armature": 0.001}
    hinges = []
    for index in range(LINKS):
        label, color = f"finger {finger} link {index}", palette.ramp(index, LINKS)
        link = builder.add_link(label=label)
        builder.add_shape_capsule(
            link, xform=along_x, radius=0.015, half_height=0.045, cfg=GHOSTLY, color=color
        )
        hinges.append(
            builder.add_joint_revolute(
                parent, link, axis=Y if index else Z, parent_xform=anchor, label=label, **servo
            )
        )
        parent, anchor = link, at(PITCH, 0.0, 0.0)
    return hinges


def add_double_pendulum(builder: newton.ModelBuilder, anchor: wp.transform) -> None:
    mark_pivot(builder, anchor)
    parent, hinges = -1, []
    for label, radians in (("upper rod", 0.6), ("lower rod", 0.3)):
        link = builder.add_link(label=label)
        builder.add_shape_box(link, hx=0.02, hy=0.02, hz=0.1, cfg=GHOSTLY, color=palette.TEAL)
        frames = {"parent_xform": anchor, "child_xform": at(0.0, 0.0, 0.1)}
        hinges.append(builder.add_joint_revolute(parent, link, axis=Y, label=label, **frames))
        builder.joint_q[-1] = radians
        parent, anchor = link, at(0.0, 0.0, -0.1)
    builder.add_articulation(hinges, label="pendulum")


def build(values: Values) -> newton.ModelBuilder:
    builder, count = new_builder(), values["fingers"]
    palm = builder.add_link(label="palm")
    builder.add_shape_cylinder(palm, radius=0.06, half_height=0.05, color=palette.FIXTURE)
    joints = [builder.add_joint_fixed(-1, palm, parent_xform=at(0.0, 0.0, 0.4), label="mount")]
    for finger in range(count):
        joints += add_finger(builder, palm, finger, math.tau * finger / count)
    builder.add_articulation(joints, label="hand")
    add_double_pendulum(builder, at(0.75, 0.0, 0.5))
    return builder


def wave(stage: Stage) -> None:
    target = AMPLITUDE * math.sin(RATE * stage.time)
    stage.write("joint_target_q", slice(LINKS * stage.values["fingers"]), target)


SCENE = Scene(
    id="branched-tree",
    title="A tree with many branches",
    group=groups.MECHANISMS,
    rank=20,
    summary=(
        "The fingers of a hand do not carry each other, so most of its mass matrix is zero, and "
        "each finger can be computed apart. Newton has four options that only rearrange such work "
        "on a GPU: `parallel_tree`, `use_parallel_streams`, `double_buffer` and "
        "`reuse_kinematics`. They do not change the motion. This solver accepts and ignores them."
    ),
    look_at=[
        "`knuckle_deg` follows its target of ±23° about 0.05 s late. Half of that is kd/ke, and "
        "the rest comes from holding each target for a frame.",
        "`tip_z` is the height of a fingertip. The row table is empty, since drives are part of "
        "the mass matrix, and so the trees take all of the solver's time in the profiler.",
    ],
    try_this=[
        "Set `fingers` to 64, and watch the time of a step. Eight times the fingers would make a "
        "full matrix 512 times the work, and here the step takes only a little longer.",
        "Tick `parallel_tree` and reset. Every curve is the same as before.",
    ],
    build=build,
    variants=[tuned()],
    controls=[start_option("fingers", 8, "Each has three links.", low=1, high=64)],
    metrics=[
        angle("knuckle_deg", "finger 0 link 0"),
        height("tip_z", f"finger 0 link {LINKS - 1}", (PITCH, 0.0, 0.0)),
    ],
    seconds=4.0,
    on_frame=wave,
)
