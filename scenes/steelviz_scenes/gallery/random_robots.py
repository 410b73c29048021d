"""Four quadrupeds stand on soft legs, and each draws its mass, gains, friction and gravity."""

from functools import partial
from importlib.resources import files

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.randomized import seed_option
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Floats, Stage, Values, View

ROBOTS = 4
STANCE = (0.2, 0.4, -0.6, -0.2, -0.4, 0.6, -0.2, 0.4, -0.6, 0.2, -0.4, 0.6)  # rad, leg by leg
BODIES, DOFS = 1 + len(STANCE), 6 + len(STANCE)  # of one robot
DRAWS = {30: (0, 1, 2, 3), 90: (1, 3)}  # frame: worlds
# The factors of the torso's mass and of the legs' stiffness, then μ and gravity.
LOW, HIGH = (0.7, 0.5, 0.3, 8.0), (2.0, 1.5, 1.0, 11.0)
EDITED = (
    newton.ModelFlags.BODY_INERTIAL_PROPERTIES
    | newton.ModelFlags.JOINT_DOF_FORCE_PROPERTIES
    | newton.ModelFlags.SHAPE_PROPERTIES
    | newton.ModelFlags.MODEL_PROPERTIES
)


def build_robot(stiffness: float) -> newton.ModelBuilder:
    """Read the quadruped that is installed with Newton."""
    robot = new_builder()
    servo = robot.default_joint_cfg
    servo.target_ke, servo.target_kd, servo.armature = stiffness, 2.0, 0.01
    robot.add_urdf(
        str(files("newton") / "examples" / "assets" / "quadruped.urdf"),
        xform=at(0.0, 0.0, 0.62),
        floating=True,
        enable_self_collisions=False,
        ignore_inertial_definitions=True,
    )
    robot.joint_q[-len(STANCE) :] = robot.joint_target_q[-len(STANCE) :] = STANCE
    return robot


def build(values: Values) -> newton.ModelBuilder:
    builder, robot = new_builder(), build_robot(values["stiffness"])
    for world in range(ROBOTS):
        robot.shape_color[:] = [palette.series(world)] * robot.shape_count
        place = at(0.0, world - (ROBOTS - 1) / 2, 0.0)
        builder.begin_world()
        builder.add_builder(robot, place, label_prefix=f"robot {world}")
        builder.end_world()
    builder.add_ground_plane()
    return builder


def set_world(stage: Stage, world: int, drawn: Floats) -> None:
    mass_factor, stiffness_factor, mu, gravity = drawn
    torso = BODIES * world
    first_mass = stage.memory.setdefault(f"mass {world}", float(stage.read("body_mass")[torso]))
    stage.edit("body_mass", torso, first_mass * mass_factor)
    stage.edit("body_inv_mass", torso, 1.0 / (first_mass * mass_factor))
    legs = slice(DOFS * world + 6, DOFS * (world + 1))
    stage.edit("joint_target_ke", legs, stage.values["stiffness"] * stiffness_factor)
    stage.edit("shape_material_mu", stage.read("shape_world") == world, mu)
    stage.edit("gravity", world, (0.0, 0.0, -gravity), EDITED)


def randomize(stage: Stage) -> None:
    if stage.frame not in DRAWS:
        return
    random = np.random.default_rng(stage.values["seed"])
    for frame, worlds in DRAWS.items():  # a later draw goes on from the earlier ones
        for world in worlds:
            drawn = random.uniform(LOW, HIGH)
            if frame == stage.frame:
                set_world(stage, world, drawn)


def torso_height(world: int, view: View) -> float:
    return float(view.position(BODIES * world)[2])


SCENE = Scene(
    id="random-robots",
    title="Randomizing a whole robot",
    group=groups.RANDOMIZATION,
    rank=10,
    summary=(
        "A real training randomizes many things together. At 1 s each of four robots draws the "
        "mass of its torso, the stiffness of its legs, its friction and its gravity. At 3 s "
        "worlds 1 and 3 draw again, as they would at the end of an episode. One call of "
        "`notify_model_changed` can carry the flags of all four edits."
    ),
    look_at=[
        "`world0` to `world3` are the heights of the torsos. All four stand at 0.454 m until 1 s.",
        "Robots 0 and 2 draw legs that are too soft for their weight. They lean slowly at first, "
        "and are down by 4.5 s.",
        "The second draw does the same to robot 1, and only robot 3 stays up. Each range looks "
        "harmless alone, but some of their combinations cannot stand at all.",
    ],
    try_this=[
        "In the Worlds panel, choose a fallen robot and ask what is different about it.",
        "Set `stiffness` to 80 N·m/rad. With the same draws, all four stay up.",
        "Change `seed` and reset, to see how often these ranges topple a robot.",
    ],
    build=build,
    variants=[Variant("mass, gains, friction and gravity")],
    controls=[
        seed_option(13),
        start_option("stiffness", 40.0, "The legs' ke before a draw.", "N·m/rad", high=2000),
    ],
    metrics=[Metric(f"world{w}", "m", partial(torso_height, w)) for w in range(ROBOTS)],
    seconds=7.0,
    on_frame=randomize,
)
