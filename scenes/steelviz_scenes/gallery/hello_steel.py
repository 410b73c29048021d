"""Six shapes fall on the ground and on each other."""

from functools import partial

import newton
import warp as wp

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.metrics import MAX_SPEED
from steelviz_scenes.parts.settings import tuned
from steelviz_scenes.parts.shapes import at, new_builder
from steelviz_scenes.scene import Scene
from steelviz_scenes.stage import Values


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane()
    box = partial(builder.add_shape_box, hx=0.08, hy=0.06, hz=0.05)
    sphere = partial(builder.add_shape_sphere, radius=0.07)
    shapes = {
        "low box": box,
        "low sphere": sphere,
        "capsule": partial(builder.add_shape_capsule, radius=0.04, half_height=0.1),
        "cylinder": partial(builder.add_shape_cylinder, radius=0.06, half_height=0.06),
        "high box": box,
        "high sphere": sphere,
    }
    for i, (label, add_shape) in enumerate(shapes.items()):
        pose = at(0.15 * (i % 2), 0.0, 0.3 + 0.25 * i, wp.quat_rpy(0.3 * i, 0.2, 0.1))
        add_shape(builder.add_body(xform=pose, label=label), color=palette.series(i))
    return builder


SCENE = Scene(
    id="hello-steel",
    title="Falling shapes",
    group=groups.CONTACTS,
    rank=1,
    summary=(
        "Each step first moves the bodies as if nothing were in their way. Collision detection "
        "has listed the points that are near to touching, each point becomes a row, and the "
        "sweep finds the impulses that keep those gaps from going below zero."
    ),
    look_at=[
        "Pause just before a landing. The contact rows are there already, with a positive error, "
        "which is the gap, and no impulse.",
        "Select a box at rest. Its contact impulses add up to its weight times the time step.",
        "`max_speed` does not reach zero: nothing but a little damping slows what rolls.",
    ],
    try_this=[
        "Once the boxes lie still, set `iterations` to 1 and watch their residuals rise.",
        "Set `contact_friction_scale` to 0 and reset: the shapes skate apart.",
        "Hold Ctrl and drag a body to pull it about.",
    ],
    build=build,
    variants=[tuned()],
    metrics=[MAX_SPEED],
    seconds=4.0,
)
