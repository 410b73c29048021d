"""A small scene with a little of all that history must repeat, a random user, and comparisons."""

import dataclasses
import math
from contextlib import nullcontext, suppress

import newton
import numpy as np
from numpy.testing import assert_array_equal

from steelviz.sim.errors import InputError
from steelviz_scenes import Metric, new_builder
from steelviz_solver import OPTIONS, Option
from toys import add_cube, at, toy

PADDLE, CUBE, TOP, ARM = range(4)  # bodies of world 0
HINGE = 3


def _world():
    world = new_builder()
    add_cube(world, "paddle", at(-0.12, 0.0, 0.06), is_kinematic=True)
    add_cube(world, "cube", at(0.0, 0.0, 0.05))
    add_cube(world, "top", at(0.02, 0.01, 0.152))
    arm = world.add_link(xform=at(0.5, 0.0, 0.1), label="arm")
    world.add_shape_box(arm, xform=at(0.1, 0.0, 0.0), hx=0.1, hy=0.02, hz=0.02, label="bar")
    hinge = world.add_joint_revolute(
        -1,
        arm,
        parent_xform=at(0.5, 0.0, 0.1),
        axis=(0.0, 1.0, 0.0),
        limit_lower=-0.3,
        limit_upper=0.3,
        target_ke=2.0,
        target_kd=0.05,
        label="hinge",
    )
    world.add_articulation([hinge])
    return world


def build(_values):
    builder, other = new_builder(), new_builder()
    builder.add_ground_plane()
    builder.add_world(_world())
    add_cube(other, "faller", at(0.0, 2.0, 0.06))
    builder.add_world(other)
    return builder


def _push(stage):
    """It has a memory, so a fork that forgot that would stray."""
    phase = stage.memory["phase"] = stage.memory.get("phase", 0.0) + stage.values["beat"] * stage.dt
    speed = 0.05 * stage.values["beat"] * math.cos(phase)
    pose = (-0.12 + 0.05 * math.sin(phase), 0.0, 0.06, 0.0, 0.0, 0.0, 1.0)
    stage.place("paddle", pose, (speed, 0.0, 0.0, 0.0, 0.0, 0.0))


def _disturb(stage):
    stage.write("joint_target_q", 21, 0.5 * math.sin(stage.frame))
    if stage.frame % 3 == 2:
        stage.reset_worlds([1])
    if stage.frame % 4 == 1:
        flags = newton.ModelFlags.SHAPE_PROPERTIES
        stage.edit("shape_material_mu", 0, 0.3 + 0.1 * (stage.frame % 5), flags)


PLAYGROUND = toy(
    build,
    id="playground",
    summary="A paddle, a stack and an arm.",
    look_at=["The `height` of the top cube."],
    metrics=[Metric("height", "m", lambda view: view.position("top")[2])],
    controls=[Option("beat", 8.0, "How fast the paddle shuttles.", "rad/s", high=50.0)],
    settings={"enable_joint_limits": True, "iterations": 4},
    on_step=_push,
    on_frame=_disturb,
)


CHOICES = {
    "iterations": (1, 3, 9),
    "dt": (1 / 120, 1 / 240, 1 / 500),
    "beat": (0.0, 5.0, 20.0),
    "contact_warmstart": (True, False),
    "contact_matching": ("disabled", "latest", "sticky"),
    "rigid_contact_max": (6, 200, None),
    "free_body_constraint_max": (12, 128),
    "enable_sleeping": (True, False),
    "enable_joint_limits": (True, False),
    "joint:hinge:target_ke": (0.0, 20.0, None),
    "joint:*:armature": (0.01, None),
    "joint:hinge:limit_upper": (0.05, None),
    "shape:*:gap": (0.001, 0.02, None),
    "shape:*:friction": (0.1, None),
    "body:top:mass": (0.2, 8.0, None),
    "collide:cube:top": (False, None),
}
ON_MUJOCO = {
    **{name: CHOICES[name] for name in CHOICES if name not in OPTIONS and "gap" not in name},
    "iterations": (1, 100),
    "cone": ("pyramidal", "elliptic"),
    "solver": ("PGS", "Newton"),
    "body:top:solref": ("0.05 0.5", None),
}


def meddle(run, dice):
    def near(x, y, z):
        return [value + dice.uniform(-0.05, 0.05) for value in (x, y, z)]

    def change():
        choices = ON_MUJOCO if run.engine == "mujoco" else CHOICES
        names = dice.sample(list(choices), dice.choice([1, 1, 3]))
        # Newton refuses some pairs of options, and that must leave no trace.
        with suppress(InputError) if run.engine == "newton" else nullcontext():
            run.update({name: dice.choice(choices[name]) for name in names})

    undo_commands = [
        *[change] * 6,
        lambda: run.hold(PADDLE, [*near(-0.1, 0.0, 0.1), 0.0, 0.0, 0.0, 1.0]),
        lambda: run.release(PADDLE),
        lambda: run.pull(dice.choice([CUBE, TOP, ARM]), near(0, 0, 0), near(0.1, 0.0, 0.2)),
        lambda: run.turn(TOP, [*near(0, 0, 0.3), 1.0]),
        lambda: run.place(HINGE, 0, dice.uniform(-0.3, 0.3)),
        run.let_go,
    ]
    dice.choice(undo_commands)()


def play(run, dice, steps):
    """The frame at each step, as the user left it when they went on."""
    frames = {}
    for _ in range(steps):
        run.advance(trace=True)
        while dice.random() < 0.3:
            meddle(run, dice)
        frames[run.step_count] = run.frame()
    return frames


def assert_same_bits(first, second):
    """Of two dataclasses of arrays."""
    for field in dataclasses.fields(first):
        ours, theirs = (np.asarray(getattr(rows, field.name)) for rows in (first, second))
        assert_array_equal(ours, theirs, err_msg=field.name)
        assert ours.tobytes() == theirs.tobytes(), field.name


def assert_same_state(first, second):
    assert (first.step, first.time) == (second.step, second.time)
    for name in ("poses", "velocities", "joint_q", "joint_qd", "mass"):
        assert_array_equal(getattr(first, name), getattr(second, name), err_msg=name)


def assert_same_frame(first, second):
    assert_same_state(first, second)
    assert (dict(first.settings), first.overflow) == (dict(second.settings), second.overflow)
    assert_same_bits(first.report.rows, second.report.rows)
    assert_same_bits(first.report.dropped, second.report.dropped)
