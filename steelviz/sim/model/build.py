"""Builds a variant's model."""

from collections.abc import Callable

import newton
import numpy as np
import warp as wp

from steelviz.sim.errors import InputError, one_line
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values
from steelviz_solver import SolverSteel

AUTHORED = {"body_mass": wp.float32, "body_inertia": wp.mat33}

_OURS = ("steel:adhesion", "steel:disable_gravity")


def build(scene: Scene, variant: Variant, values: Values, device: wp.Device) -> newton.Model:
    try:
        builder = (variant.build or scene.build)(values)
        return finalized(builder, lambda: builder.finalize(device=device))
    except Exception as error:
        raise InputError(f"the scene {scene.id!r} failed to build: {one_line(error)}") from error


def finalized(builder: newton.ModelBuilder, finalize: Callable[[], newton.Model]) -> newton.Model:
    """The builder's model, with all the arrays that a run reads.

    Newton mends invalid masses and inertias in silence, so `authored_*` keeps what was given.
    """
    SolverSteel.register_custom_attributes(builder)
    authored = {name: np.array([*map(np.ravel, getattr(builder, name))]) for name in AUTHORED}
    model = finalize()
    for name, dtype in AUTHORED.items():
        if not hasattr(model, f"authored_{name}"):  # a saved model has them
            values = authored[name].astype(np.float32)
            array = wp.array(values, dtype, (model.body_count,), device=model.device)
            setattr(model, f"authored_{name}", array)
    for key in _OURS:  # Newton leaves out an attribute of which there are no entries
        own = builder.custom_attributes[key]
        if not hasattr(getattr(model, own.namespace, None), own.name):
            none = wp.zeros(0, own.dtype, model.device)
            model.add_attribute(own.name, none, own.frequency, own.assignment, own.namespace)
    return model
