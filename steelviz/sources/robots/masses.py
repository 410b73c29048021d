"""Corrects the masses and inertias that no rigid body can have, and reports each change."""

import newton
import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from steelviz.sources.robots.report import Kind, Notes
from steelviz.sources.robots.skeleton import subtrees, welded_to

IMPOSSIBLE_INERTIA = "An inertia that no rigid body can have became the nearest that one can."

NO_RADIUS = 1e-9  # m, of gyration; an inertia with less is a rounded zero

_TOKEN_SHARE = 1e-5  # of the model's mass, so that the total hardly changes
_TOKEN_RADIUS = 0.01  # m, of gyration
_LEAST_MOMENT = 1e-6  # of the greatest
_ROUNDING = 1e-5


def set_mass(builder: newton.ModelBuilder, body: int, mass: float, inertia: ArrayLike) -> None:
    builder.body_mass[body] = mass
    builder.body_inv_mass[body] = 1.0 / mass if mass > 0.0 else 0.0
    builder.body_inertia[body] = wp.mat33(np.asarray(inertia))
    builder.body_inv_inertia[body] = wp.mat33(np.linalg.pinv(np.asarray(inertia)))


def inertia_of(builder: newton.ModelBuilder, body: int) -> NDArray[np.float64]:
    return np.array(builder.body_inertia[body], dtype=np.float64).reshape(3, 3)


def mend_masses(builder: newton.ModelBuilder, notes: Notes) -> None:
    token = _TOKEN_SHARE * sum(builder.body_mass) or 1.0
    heads, carried = welded_to(builder), subtrees(builder)
    for body in reversed(range(builder.body_count)):  # a token at a chain's end serves all of it
        label, mass, inertia = builder.body_label[body], builder.body_mass[body], None
        moves = heads[body] == body and not builder.body_flags[body] & newton.BodyFlags.KINEMATIC
        if mass > 0.0:
            inertia = _possible(inertia_of(builder, body), mass)
            text = IMPOSSIBLE_INERTIA
        elif moves and not any(builder.body_mass[other] for other in carried[body]):
            mass, inertia = token, np.eye(3) * token * _TOKEN_RADIUS**2
            text = f"A joint moves no mass at all, so its body was given {token:.3g} kg."
        elif inertia_of(builder, body).any():
            inertia = np.zeros((3, 3))
            text = "A body with no mass has lost the inertia that the file gives it."
        if inertia is not None:
            set_mass(builder, body, mass, inertia)
            notes.add(Kind.CHANGED, text, label)


def _possible(inertia: NDArray[np.float64], mass: float) -> NDArray[np.float64] | None:
    """Return the nearest physically possible inertia, or None if this one is possible.

    Its moments must be positive, and none may exceed the sum of the other two.
    """
    moments, axes = np.linalg.eigh(inertia)
    if moments[2] <= mass * NO_RADIUS**2:
        return np.eye(3) * mass * _TOKEN_RADIUS**2
    if moments[0] > 1e-8 * moments[2] and moments[2] <= moments[:2].sum() * (1.0 + _ROUNDING):
        return None
    moments = np.maximum(moments, _LEAST_MOMENT * moments[2])
    moments += max(moments[2] - moments[:2].sum(), 0.0) / 3.0 * np.array([1.0, 1.0, -1.0])
    mended: NDArray[np.float64] = axes * moments @ axes.T
    return mended
