"""Two 4 kg cubes on a pad whose contact points are springs. One rests, and one is dropped."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.control import follow
from steelviz_scenes.parts.shapes import GRAVITY, Material, add_box, add_fixture, at, new_builder
from steelviz_scenes.scene import Metric, Scene, Variant
from steelviz_scenes.stage import Stage, Values, View
from steelviz_solver import Option, RowKind

HALF = 0.05
TOP = 0.06  # m, the height of the pad
PAD = 0  # its shape


def build(_: Values) -> newton.ModelBuilder:
    builder = new_builder()
    add_fixture(builder, "pad", at(0.0, 0.0, TOP / 2), (0.25, 0.15, TOP / 2), Material(mu=0.6))
    builder.add_ground_plane()
    dense = Material(density=4000.0, mu=0.6, gap=0.005)
    add_box(builder, "resting", at(-0.1, 0.0, TOP + HALF), HALF, palette.BLUE, dense)
    add_box(builder, "dropped", at(0.1, 0.0, TOP + HALF + 0.1), HALF, palette.AMBER, dense)
    return builder


def set_pad(stage: Stage) -> None:
    follow(stage, "stiffness", "steel.contact_stiffness", PAD)
    follow(stage, "damping", "steel.contact_damping", PAD)


def depth(view: View) -> float:
    return 1000.0 * (TOP + HALF - float(view.position("resting")[2]))


def braking(view: View) -> float:
    """The dropped cube's upward acceleration in the last step, in units of gravity."""
    rows, cube = view.report().rows, view.body("dropped")
    on_cube = (rows.kind == RowKind.CONTACT) & (rows.bodies == cube).any(axis=1)
    weight = view.read("body_mass")[cube] * GRAVITY
    return float(rows.impulse[on_cube].sum() / view.dt / weight) - 1.0


SCENE = Scene(
    id="soft-contacts",
    title="Soft contacts",
    group=groups.CONTACTS,
    rank=20,
    summary=(
        "A rigid contact stops a body within a step or two, so the peak of its force depends on "
        "the time step. A soft contact is a spring: the body sinks in until the spring carries "
        "it, and an impact is spread over many steps. Here the pad has a stiffness, and each cube "
        "stands on four such springs. Newton's solver gets its springs from hydroelastic contacts "
        "instead, which need CUDA."
    ),
    look_at=[
        "`depth_mm`: the blue cube sinks by its weight over four times the stiffness, which is "
        "0.8 mm and 7.8 mm. That overlap is meant, and the solver does not push it out.",
        "`braking_g`: the dropped cube peaks at about 26 g on the rigid pad, and at 11 g and "
        "4.5 g on the soft ones.",
    ],
    try_this=[
        "Halve `stiffness` while the cubes rest, and they sink twice as deep.",
        "Set `damping` to 70 N·s/m in the last variant and reset. The cube lands with hardly a "
        "bounce.",
        "Set `dt` to 0.001 s and reset. The softest peak stays below 5 g, but the cubes bounce "
        "for longer, because a long step damps a spring.",
    ],
    build=build,
    settings={"friction_anchor_beta": 0.0},
    variants=[
        Variant("rigid (default)"),
        *(Variant(f"{k:,.0f} N/m at each point", {"stiffness": k}) for k in (12500.0, 1250.0)),
    ],
    controls=[
        Option("stiffness", 0.0, "Of each contact point on the pad; 0 is rigid.", "N/m", high=1e7),
        Option("damping", 0.0, "The damper beside each of those springs.", "N·s/m", high=1e4),
    ],
    metrics=[Metric("depth_mm", "mm", depth), Metric("braking_g", "g", braking)],
    seconds=2.0,
    fps=240,
    on_frame=set_pad,
)
