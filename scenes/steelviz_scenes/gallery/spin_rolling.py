"""One ball spins on the spot and another rolls. Sliding friction stops neither."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.lane import keep_in_lane, mark_lane
from steelviz_scenes.parts.marks import add_needle
from steelviz_scenes.parts.shapes import Material, add_ball, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values
from steelviz_solver import Option

RADIUS = 0.08
LANE = -0.3  # m, the y of the rolling ball


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    material = Material(density=800.0, mu=0.6)
    builder.add_ground_plane(cfg=material)
    spinner = add_ball(builder, "spinner", at(0.0, 0.0, RADIUS), RADIUS, palette.AMBER, material)
    add_needle(builder, spinner, RADIUS, 0.06)
    builder.joint_qd[-1] = 25.0
    add_ball(builder, "roller", at(-0.6, LANE, RADIUS), RADIUS, palette.BLUE, material)
    builder.joint_qd[-6] = 1.0
    mark_lane(builder, LANE)
    return builder


def set_friction(stage: Stage) -> None:
    shapes = newton.ModelFlags.SHAPE_PROPERTIES
    follow(stage, "spin_friction", "shape_material_mu_torsional", slice(None), shapes)
    follow(stage, "rolling_friction", "shape_material_mu_rolling", slice(None), shapes)
    keep_in_lane(stage, "roller")


SCENE = Scene(
    id="spin-rolling",
    title="Spin and rolling friction",
    group=groups.FRICTION,
    rank=5,
    summary=(
        "A ball touches the ground at one point, and that point does not slide when the ball "
        "spins or rolls. To stop it, a contact needs rows that resist turning. A shape asks for "
        "them with its friction mode, which MuJoCo calls condim: 4 adds a row for spin, and 6 "
        "also a pair for rolling. Each can exert the load times a coefficient, which is a length."
    ),
    look_at=[
        "With sliding friction alone, `spin` falls only by the body's damping. The blue ball "
        "skids until it rolls at 5/7 of its first speed, and then keeps going.",
        "With condim 4 the spin stops after 0.65 s. With condim 6, `roll` stops too, after 2 s.",
        "The last variant triples both coefficients on all shapes at once, and both balls stop "
        "three times as soon.",
    ],
    try_this=[
        "Set `rolling_friction` to 0.02 m or `spin_friction` to 0.002 m, and reset. The time to "
        "stop is inversely proportional to each.",
        "Untick `enable_angular_friction`. That is how Newton's solver behaves on a CPU: it "
        "leaves these rows out.",
    ],
    build=build,
    settings={"enable_angular_friction": True},
    variants=[
        Variant("condim 3: sliding (default)"),
        Variant("condim 4: also spin", {"shape:*:condim": 4}),
        Variant("condim 6: also rolling", {"shape:*:condim": 6}),
        Variant(
            "condim 6, three times the friction",
            {"shape:*:condim": 6, "spin_friction": 0.03, "rolling_friction": 0.012},
        ),
    ],
    controls=[
        Option("spin_friction", 0.01, "The coefficient against spin, of all shapes.", "m", high=1),
        Option(
            "rolling_friction", 0.004, "The coefficient against rolling, likewise.", "m", high=1
        ),
    ],
    metrics=[
        Metric("spin", "rad/s", lambda view: view.angular_velocity("spinner")[2]),
        Metric("roll", "m/s", lambda view: view.speed("roller")),
    ],
    seconds=4.0,
    on_frame=set_friction,
)
