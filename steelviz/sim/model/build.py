"""Builds a variant's model."""

from collections.abc import Callable
from concurrent.futures import CancelledError

import newton
import numpy as np
import warp as wp

from steelviz.sim.errors import InputError, one_line
from steelviz.sim.model.hull_edges import quick_hulls
from steelviz.sim.state.file_inputs import MOST_WIDTH, WIDTH
from steelviz_scenes.scene import Scene, Variant
from steelviz_scenes.stage import Values
from steelviz_solver import SolverSteel
from steelviz_solver.attributes import NOT_IN_NEWTON

AUTHORED = {"body_mass": wp.float32, "body_inertia": wp.mat33}

# A floor that steelviz adds has no friction of its own, so an edit of the other shapes' carries it
# along: it keeps the least of theirs where this is -1, and the greatest where it is +1.
FOLLOWS_FRICTION = "steel:follows_friction"

_OURS = (*(f"steel:{attribute.name}" for attribute in NOT_IN_NEWTON), FOLLOWS_FRICTION)


def register_attributes(builder: newton.ModelBuilder) -> None:
    """Add the solver's attributes to a builder, and the one that only steelviz reads."""
    SolverSteel.register_custom_attributes(builder)
    namespace, name = FOLLOWS_FRICTION.split(":")
    per_shape = newton.Model.AttributeFrequency.SHAPE
    builder.add_custom_attribute(
        newton.ModelBuilder.CustomAttribute(
            name=name, namespace=namespace, frequency=per_shape, dtype=wp.float32, default=0.0
        )
    )


def build(scene: Scene, variant: Variant, values: Values, device: wp.Device) -> newton.Model:
    try:
        builder = (variant.build or scene.build)(values)
        model = finalized(builder, lambda: builder.finalize(device=device))
        if WIDTH in scene.saved_data:
            setattr(model, WIDTH, min(int(scene.saved_data[WIDTH]), MOST_WIDTH))
        return model
    except CancelledError:
        raise
    except Exception as error:
        raise InputError(f"the scene {scene.id!r} failed to build: {one_line(error)}") from error


def finalized(builder: newton.ModelBuilder, finalize: Callable[[], newton.Model]) -> newton.Model:
    """Finalize a builder, and add to its model all the arrays that a run reads.

    Newton silently corrects invalid masses and inertias, so `authored_*` keeps what was given.
    """
    register_attributes(builder)
    authored = {name: np.array([*map(np.ravel, getattr(builder, name))]) for name in AUTHORED}
    with quick_hulls():
        model = finalize()
    for name, dtype in AUTHORED.items():
        if not hasattr(model, f"authored_{name}"):  # a saved model has them
            values = authored[name].astype(np.float32)
            array = wp.array(values, dtype, (model.body_count,), device=model.device)
            setattr(model, f"authored_{name}", array)
    # Newton leaves out an attribute of which there are no entries.
    for key, own in builder.custom_attributes.items():
        if key in _OURS and not hasattr(getattr(model, own.namespace, None), own.name):
            none = wp.zeros(0, own.dtype, model.device)
            model.add_attribute(own.name, none, own.frequency, own.assignment, own.namespace)
    return model
