"""A light chain swings while the solver reuses its mass matrix for several steps."""

from steelviz_scenes import groups
from steelviz_scenes.parts.chain_energy import CHAIN_ANGLE, CHAIN_ENERGY
from steelviz_scenes.parts.hinged import CHAIN_LINKS, build_chain
from steelviz_scenes.parts.settings import start_option, tuned
from steelviz_scenes.scene import Metric, Scene

SCENE = Scene(
    id="mass-matrix-interval",
    title="Reusing the mass matrix",
    group=groups.CONVERGENCE,
    rank=20,
    summary=(
        "The mass matrix of an articulation depends on its pose, so each step builds and factors "
        "it anew. `update_mass_matrix_interval` keeps the factors for several steps. That suits a "
        "large robot that moves slowly. This chain changes its shape quickly, so an old matrix "
        "gives it the wrong inertia."
    ),
    look_at=[
        "`energy_change_pct` should stay at zero. With a new matrix in each step it rises as "
        "high as 46%, because the Coriolis forces are those of the step's start.",
        "With longer intervals the chain has lost about a fifth of its energy by 8 s. That is a "
        "second error, and no cure for the first.",
        "`tip_x` agrees between the variants for the first few swings, and then drifts apart.",
    ],
    try_this=[
        "In the first variant, set `dt` to 0.001 s and reset. The gain is about a quarter as "
        "large, since it is proportional to the step.",
        "Set `armature` to 0.01 kg·m² in all variants. More of the matrix is then constant, and "
        "they agree for much longer.",
    ],
    build=lambda values: build_chain(CHAIN_ANGLE, armature=values["armature"]),
    variants=[tuned(update_mass_matrix_interval=steps) for steps in (1, 4, 16)],
    controls=[start_option("armature", 0.001, "Added to every joint.", "kg·m²", high=1)],
    metrics=[
        CHAIN_ENERGY,
        Metric("tip_x", "m", lambda view: view.position(CHAIN_LINKS - 1)[0]),
    ],
    seconds=8.0,
)
