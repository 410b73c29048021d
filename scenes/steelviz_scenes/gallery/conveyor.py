"""Three meshes that stand still, and carry cubes by the velocity of their surfaces."""

import math
from functools import partial

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import changed
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option

BELTS = {0.0: -0.3, 0.1: 0.0, 0.25: 0.3}  # speed: y. Their shapes come first, in this order.
PLACES = {"rear": -0.45, "middle": -0.3, "front": -0.15}  # x of each belt's cubes
HALF = 0.04
BELT_HEIGHT, DROP_HEIGHT = 0.2, 0.26
MU = 0.8


def cube(speed: float, place: str) -> str:
    return f"{place} cube on {speed}"


def slab() -> newton.Mesh:
    """Make a box of twelve triangles, as only a mesh's surface can have a velocity."""
    box = newton.Mesh.create_box(0.6, 0.1, 0.02, duplicate_vertices=False, compute_inertia=False)
    return newton.Mesh(box.vertices, box.indices, enable_surface_velocity=True)


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for speed, y in BELTS.items():
        builder.add_shape_mesh(
            -1,
            xform=at(0.0, y, BELT_HEIGHT),
            mesh=slab(),
            cfg=Material(mu=MU),
            color=palette.FIXTURE,
            label=f"belt {speed}",
        )
    builder.add_ground_plane()
    material = Material(density=400.0, mu=MU)
    for belt, (speed, y) in enumerate(BELTS.items()):
        color = palette.ramp(belt, len(BELTS))
        for place, x in PLACES.items():
            add_box(builder, cube(speed, place), at(x, y, DROP_HEIGHT), HALF, color, material)
    return builder


def run_belts(stage: Stage) -> None:
    scale = stage.values["belt_scale"]
    if changed(stage, scale=scale):
        for shape, speed in enumerate(BELTS):
            stage.set_surface_velocity(shape, (scale * speed, 0.0, 0.0))
    for speed, y in BELTS.items():
        reload_belt(stage, speed, (PLACES["rear"], y, DROP_HEIGHT))


def reload_belt(stage: Stage, speed: float, start: tuple[float, float, float]) -> None:
    """Put one fallen cube back, when there is room for it, so that the belt never runs empty."""
    cubes = {cube(speed, place): stage.position(cube(speed, place)) for place in PLACES}
    fallen = [label for label, position in cubes.items() if position[2] < 2 * HALF]
    if fallen and all(math.dist(position, start) > 4 * HALF for position in cubes.values()):
        stage.place(fallen[0], (*start, 0.0, 0.0, 0.0, 1.0), np.zeros(6))


def carried_speed(speed: float, view: View) -> float:
    return float(view.velocity(cube(speed, "middle"))[0])


SCENE = Scene(
    id="conveyor",
    title="Conveyor belts",
    group=groups.FRICTION,
    rank=3,
    summary=(
        "These belts have no moving part. Each is a static mesh whose vertices have a velocity, "
        "and friction rows aim for that velocity where they would aim for rest. A cube that "
        "falls off the end is put back at the start."
    ),
    look_at=[
        "`belt_0.1` and `belt_0.25`: the cubes reach their belts' speeds within two frames.",
        "The friction rows of a cube that is carried have almost no impulse. It takes no force to "
        "keep a speed.",
    ],
    try_this=[
        "Set `belt_scale` to 0, and then to 4. The cubes skid, at no more than μg, to the new "
        "speed.",
        "Set `contact_friction_scale` to 0.02 and reset: the fast belt now needs about 2 s to "
        "bring its cubes near to its speed.",
        "Switch to Newton's engine. A cube then stumbles where it meets the diagonal between the "
        "two triangles of its belt's top.",
    ],
    build=build,
    variants=[Variant("belts at 0, 0.1 and 0.25 m/s")],
    controls=[Option("belt_scale", 1.0, "Scales the speeds that name the metrics.", high=8)],
    metrics=[Metric(f"belt_{speed}", "m/s", partial(carried_speed, speed)) for speed in BELTS],
    seconds=3.0,
    on_frame=run_belts,
)
