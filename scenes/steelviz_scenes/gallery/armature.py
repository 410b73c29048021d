"""Rotor inertia slows three pendulums, and calms a chain that would otherwise gain energy."""

import newton

from steelviz_scenes import groups
from steelviz_scenes.parts import palette
from steelviz_scenes.parts.chain_energy import CHAIN_ANGLE, CHAIN_ENERGY
from steelviz_scenes.parts.hinged import add_pendulum, build_chain, side_by_side
from steelviz_scenes.parts.metrics import angle
from steelviz_scenes.parts.settings import start_option
from steelviz_scenes.parts.shapes import new_builder
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values

ARMATURES = (0, 0.02, 0.1)  # kg·m², of the pendulums


def build_pendulums(values: Values) -> newton.ModelBuilder:
    builder = new_builder()
    for i, own in enumerate(ARMATURES):
        y, color = side_by_side(i, len(ARMATURES)), palette.ramp(i, len(ARMATURES))
        add_pendulum(builder, f"armature {own}", y, 60.0, color, armature=own + values["armature"])
    return builder


def chain(armature: float) -> Variant:
    return Variant(
        f"chain, armature={armature:g}",
        {"armature": armature},
        build=lambda values: build_chain(CHAIN_ANGLE, armature=values["armature"]),
        metrics=[CHAIN_ENERGY],
        seconds=8.0,
    )


SCENE = Scene(
    id="armature",
    title="Armature",
    group=groups.JOINTS,
    rank=7,
    summary=(
        "Armature is the inertia of a geared motor's rotor. It adds to the diagonal of the mass "
        "matrix, and weighs nothing. It also steadies the method: Coriolis forces are taken at "
        "the start of each step, so light links that whip about gain energy, and armature keeps "
        "them from turning so fast."
    ),
    look_at=[
        "The pendulums have the same weight, and periods of 1.35, 1.42 and 1.68 s.",
        "`energy_change_pct` of the chain, which should stay at zero. With no armature it passes "
        "60% in 2 s, and with 0.01 kg·m² it stays within 8%.",
    ],
    try_this=[
        "On the chain with no armature, set `dt` to 0.001 s and reset. The gain is several times "
        "smaller.",
        "Raise `iterations` instead. The early gain is the same, because no row causes it.",
        "Try values of `armature` between the variants', to find the least that calms the chain.",
    ],
    build=build_pendulums,
    variants=[Variant("three pendulums"), chain(0.0), chain(0.001), chain(0.01)],
    controls=[start_option("armature", 0.0, "Added to every joint.", "kg·m²", high=1)],
    metrics=[angle(f"armature_{own}", f"armature {own}") for own in ARMATURES],
    seconds=5.0,
)
