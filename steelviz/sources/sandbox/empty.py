"""A world with nothing but the ground. It can be opened, but is not in the gallery."""

import newton

from steelviz_scenes import Scene, Values, Variant, new_builder


def _build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    builder.add_ground_plane(label="ground")
    return builder


EMPTY = Scene(
    id="empty",
    title="Empty world",
    group="Sandbox",
    summary="Only the ground is here. Build an experiment on it in the Sandbox panel.",
    look_at=["The Rows panel lists the contacts of all that you add."],
    try_this=[
        "Add a box and a sphere. Drag the arrows and rings to move and turn them.",
        "Make the box a plank by typing its size, and click Hinge to build a seesaw.",
        "Raise the sphere's restitution, lift it, and let it drop.",
        "Copy the scene into 64 worlds, and click the die beside a property to randomize it. "
        "The Worlds panel plots the spread.",
    ],
    build=_build,
    variants=[Variant("Empty world")],
    metrics=[],
    seconds=5.0,
)
