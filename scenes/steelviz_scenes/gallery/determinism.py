"""The same twelve bodies are poured into a bin in two worlds, which may differ very slightly."""

import math

import newton
import numpy as np

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import (
    Material,
    add_ball,
    add_box,
    at,
    extents,
    new_builder,
    turn,
)
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Values, View

PIECES = 12
BIN = 0.14  # m from its centre to each wall
MATERIAL = Material(mu=0.5, gap=0.03)


def add_pile(builder: newton.ModelBuilder, world: int, shift: float, order: range) -> None:
    """Both worlds stand in one place, so that their coordinates are rounded alike."""
    for wall, (x, y) in enumerate(((BIN, 0.0), (-BIN, 0.0), (0.0, BIN), (0.0, -BIN))):
        half = (0.01 if x else BIN + 0.01, 0.01 if y else BIN - 0.01, 0.06)
        glass = {"color": palette.FIXTURE, "opacity": 0.25, "label": f"world {world} wall {wall}"}
        builder.add_shape_box(-1, xform=at(x, y, 0.06), **extents(half), cfg=MATERIAL, **glass)
    random = np.random.default_rng(3)
    places, axes = random.uniform(-0.03, 0.03, (PIECES, 2)), random.normal(size=(PIECES, 3))
    places[0, 0] += shift
    for piece in order:
        x, y = places[piece]
        pose = at(x, y, 0.08 + 0.08 * piece, turn(axes[piece], math.pi * piece / PIECES))
        label, color = f"world {world} piece {piece}", palette.series(piece)
        if piece % 3:
            add_box(builder, label, pose, (0.03, 0.025, 0.02), color, MATERIAL)
        else:
            add_ball(builder, label, pose, 0.025, color, MATERIAL)


def build(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    forward = range(PIECES)
    second = 1e-6 * values["shift"], forward[::-1] if values["reverse"] else forward
    for world, (shift, order) in enumerate(((0.0, forward), second)):
        builder.begin_world()
        add_pile(builder, world, shift, order)
        builder.end_world()
    builder.add_ground_plane(cfg=MATERIAL)
    return builder


def divergence(view: View) -> float:
    """Return the greatest distance between a piece and its twin."""
    first, second = np.split(view.read("body_q")[:, :3].astype(np.float64), 2)
    twins = second[::-1] if view.values["reverse"] else second
    return 1000.0 * float(np.linalg.norm(first - twins, axis=1).max())


SCENE = Scene(
    id="determinism",
    title="Determinism",
    group=groups.WORLDS,
    rank=2,
    summary=(
        "A sweep's result depends a little on the order of its rows, and a falling pile magnifies "
        "any small difference. On a GPU, Newton's solver lets its threads race for that order "
        "unless `deterministic` is set, so two runs can end far apart. This solver always uses "
        "the same order. Here two worlds pour the same pile, and the second is changed on purpose."
    ),
    look_at=[
        "`divergence_mm` is the greatest distance between a piece and its twin. For equal worlds "
        "it is exactly zero at all times.",
        "Listing the second world's bodies in reverse changes only the order of its rows. The "
        "piles part at their first collisions, and end centimetres apart. Neither is more right.",
    ],
    try_this=[
        "In the first variant, set `shift` to 1 µm. That is enough to give another pile.",
        "Tick `reverse` and raise `iterations` to 200. The piles still part, so judge a chaotic "
        "scene by the statistics of many runs.",
    ],
    build=build,
    variants=[Variant("equal worlds"), Variant("rows in another order", {"reverse": True})],
    controls=[
        start_option("reverse", False, "Add the second world's bodies in reverse order."),
        start_option("shift", 0.0, "Moves the second world's lowest piece.", "µm", high=1000),
    ],
    metrics=[Metric("divergence_mm", "mm", divergence)],
    seconds=2.0,
)
