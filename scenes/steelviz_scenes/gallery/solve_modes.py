"""An arm sweeps through 25 cubes, so that rows of an articulation and of free bodies meet."""

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import Material, Z, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

HUB = (0.0, -0.45, 0.06)
LINKS = 3
PLACES = 0.13 * np.argwhere(np.ones((5, 5))) + (0.1, -0.36)  # (x, y) of each cube
STEEL = Material(mu=0.6, gap=0.005)
WOOD = Material(mu=0.6, gap=0.005, density=300.0)


def add_arm(builder: newton.ModelBuilder) -> None:
    """Add a hub that a motor turns, and three links that springy servos keep in line."""
    parent = builder.add_link(label="hub")
    builder.add_shape_box(parent, hx=0.04, hy=0.04, hz=0.04, cfg=STEEL, color=palette.DRIVEN)
    hinges = [
        builder.add_joint_revolute(
            -1, parent, axis=Z, parent_xform=at(*HUB), target_kd=50.0, label="motor"
        )
    ]
    for index in range(LINKS):
        link = builder.add_link(label=f"link {index}")
        builder.add_shape_box(link, hx=0.02, hy=0.11, hz=0.03, cfg=STEEL, color=palette.DRIVEN)
        hinge = builder.add_joint_revolute(
            parent,
            link,
            axis=Z,
            parent_xform=at(0.0, 0.12 if index else 0.0, 0.0),
            child_xform=at(0.0, -0.12, 0.0),
            target_ke=60.0,
            target_kd=2.0,
            label=f"hinge {index}",
        )
        hinges.append(hinge)
        parent = link
    builder.add_articulation(hinges, label="arm")


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=STEEL)
    add_arm(builder)
    for index, (x, y) in enumerate(PLACES):
        color = palette.ramp(index, len(PLACES))
        add_box(builder, f"cube {index}", at(x, y, 0.04), 0.04, color, WOOD)
    return builder


def drive(stage: Stage) -> None:
    stage.write("joint_target_qd", 0, -stage.values["speed"])


def mean_push(view: View) -> float:
    moved = view.read("body_q")[1 + LINKS :, :2] - PLACES
    return 1000.0 * float(np.linalg.norm(moved, axis=1).mean())


SCENE = Scene(
    id="solve-modes",
    title="An arm in a crowd",
    group=groups.CONVERGENCE,
    rank=21,
    summary=(
        "The arm's push reaches the far cubes through a chain of contacts, which the sweep visits "
        "one after another. On a GPU, Newton can instead solve at once all contacts that share no "
        "body, which `solve_mode` calls colored. That changes the order of the rows and not the "
        "equations. This solver accepts the option, and always sweeps in order."
    ),
    look_at=[
        "`mean_push_mm` is how far the cubes have moved on average. `motor_deg` slows a little, "
        "and the links bend back under the load.",
        "The capacity panel: a contact with the arm counts against "
        "`articulation_constraint_max`, and one between cubes against `free_body_constraint_max`.",
    ],
    try_this=[
        "Set `iterations` to 50 and reset. Single cubes end in other places, as they do with "
        "another order of rows, and the mean push is much the same.",
        "Raise `speed` to 3 rad/s, and the arm throws the cubes.",
    ],
    build=build,
    variants=[tuned(free_body_constraint_max=2048)],
    controls=[Option("speed", 0.8, "The motor's target.", "rad/s", low=-5, high=5)],
    metrics=[Metric("mean_push_mm", "mm", mean_push), angle("motor_deg", "motor")],
    seconds=3.0,
    on_frame=drive,
)
