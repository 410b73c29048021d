"""A box slides over a slab while it is sunk into it, so the two sides of a contact lie apart."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.parts.shapes import Material, add_box, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(cfg=Material(mu=0.0))
    rough = Material(mu=0.8)
    add_box(builder, "slab", at(0.0, 0.0, 0.05), (0.3, 0.15, 0.05), palette.SAND, rough)
    pose = at(-0.1, 0.0, 0.15 - values["overlap"])
    add_box(builder, "box", pose, (0.08, 0.08, 0.05), palette.BLUE, rough)
    builder.joint_qd[-6] = 2.0
    return builder


SCENE = Scene(
    id="shared-anchor",
    title="Shared contact anchors",
    group=groups.FRICTION,
    rank=10,
    summary=(
        "A contact has a point on each of its shapes, and a row pushes each body at its own. In "
        "an overlap those points lie apart, so two equal and opposite friction forces make a "
        "torque that nothing physical accounts for. A shared anchor applies both midway between "
        "the points, as PhysX does."
    ),
    look_at=[
        "`pitch_rate` peaks at 0.055 rad/s when the box starts 3 cm deep, and at 0.01 rad/s with "
        "either shared anchor.",
        "With no overlap the two points are one, and the box hardly pitches.",
        "It is over in a fraction of a second, so step through it.",
    ],
    try_this=[
        "Halve `overlap`. The stray torque is the overlap times the friction force, and the peak "
        "falls to 0.002 rad/s.",
        "Set `friction_anchor_beta` to 0.2 and reset. A patch has anchors of its own, so "
        "`contact_friction_shared_anchor` then changes nothing.",
    ],
    build=build,
    settings={"friction_anchor_beta": 0.0},
    variants=[
        Variant("no overlap", {"overlap": 0.0}),
        Variant("3 cm deep"),
        tuned(contact_friction_shared_anchor=True),
        tuned(contact_shared_anchor=True),
    ],
    controls=[start_option("overlap", 0.03, "How deep the box starts.", "m", high=0.045)],
    metrics=[Metric("pitch_rate", "rad/s", lambda view: abs(view.angular_velocity("box")[1]))],
    seconds=0.6,
    fps=240,
)
