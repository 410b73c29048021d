"""Builds a variant's model."""

import newton
import numpy as np
import warp as wp

from steelviz.sim.errors import InputError, one_line
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values
from steelviz_solver import SolverSteel

AUTHORED = {"body_mass": wp.float32, "body_inertia": wp.mat33}


def build(scene: Scene, variant: Variant, values: Values, device: wp.Device) -> newton.Model:
    """Newton mends invalid masses and inertias in silence, so `authored_*` keeps what was given."""
    try:
        builder = (variant.build or scene.build)(values)
        SolverSteel.register_custom_attributes(builder)
        authored = {
            name: np.array(list(map(np.ravel, getattr(builder, name)))) for name in AUTHORED
        }
        model = builder.finalize(device=device)
    except Exception as error:
        raise InputError(f"the scene {scene.id!r} failed to build: {one_line(error)}") from error
    for name, dtype in AUTHORED.items():
        if not hasattr(model, f"authored_{name}"):  # a saved model has them
            array = wp.array(
                authored[name].astype(np.float32), dtype, (model.body_count,), device=device
            )
            setattr(model, f"authored_{name}", array)
    return model
