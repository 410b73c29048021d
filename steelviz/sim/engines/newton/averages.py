"""Carries priorities and explicit pairs over to Newton's solver, which only averages two shapes.

Its private copy of the shapes' values is chosen so that each colliding pair's average is what the
model asks for. That is exact while the pairs form no cycle, as when all touch only a floor. Else it
is a least-squares fit that favours the pairs that such a rule decides, and static shapes.
"""

from dataclasses import dataclass

import newton
import numpy as np
from newton import ShapeFrictionMode
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import lsq_linear

from steelviz_solver.inspection import names

Floats = NDArray[np.float64]

_DECIDED, _STATIC, _OWN = 30.0, 10.0, 1e-3  # weights
_DENSE = 200  # shapes, up to which the fit is solved directly
_NEAR = 0.01


@dataclass(frozen=True)
class ShapeValues:
    friction: Floats
    restitution: Floats
    note: str  # names the pairs that come out otherwise than asked; empty if none does


def has_pair_rules(model: newton.Model) -> bool:
    steel = getattr(model, "steel", None)
    priority = getattr(steel, "friction_priority", None)
    is_ranked = priority is not None and len(np.unique(priority.numpy())) > 1
    return is_ranked or len(getattr(steel, "pair_shape1", ())) > 0


def values_to_average(model: newton.Model) -> ShapeValues:
    pairs = np.sort(model.shape_contact_pairs.numpy().reshape(-1, 2), axis=1)
    is_static = model.shape_body.numpy()[pairs] < 0
    pairs, is_static = pairs[~is_static.all(axis=1)], is_static[~is_static.all(axis=1)]
    own = np.column_stack(
        [model.shape_material_mu.numpy(), model.shape_material_restitution.numpy()]
    )
    slides = model.shape_material_friction_mode.numpy() != ShapeFrictionMode.NONE
    wanted, is_decided = _wanted(model, pairs, own, slides)
    weights = np.where(is_decided, _DECIDED, 1.0) * np.where(is_static.any(axis=1), _STATIC, 1.0)
    rubs = slides[pairs].any(axis=1)  # Newton gives the other pairs no friction
    friction = _fit(pairs[rubs], wanted[rubs, 0], weights[rubs], own[:, 0], np.inf)
    restitution = _fit(pairs, wanted[:, 1], weights, own[:, 1], 1.0)

    got = np.column_stack([friction[pairs].mean(axis=1) * rubs, restitution[pairs].mean(axis=1)])
    wanted[~rubs & ~is_decided, 0] = 0.0
    missed = pairs[(np.abs(got - wanted) > _NEAR).any(axis=1)]
    labels = [" with ".join(model.shape_label[shape] for shape in pair) for pair in missed]
    note = (
        "Newton's solver averages two shapes' friction and restitution, and no values give every "
        f"priority and pair its own; these are off: {names(labels, np.arange(len(labels)))}"
    )
    return ShapeValues(friction, restitution, note if labels else "")


def _wanted(
    model: newton.Model, pairs: NDArray[np.int32], own: Floats, slides: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each pair's friction and restitution, and whether a rule decides them."""
    steel, wanted = model.steel, own[pairs].mean(axis=1).astype(np.float64)
    priority = steel.friction_priority.numpy()[pairs]
    is_decided = priority[:, 0] != priority[:, 1]
    winner = pairs[np.arange(len(pairs)), priority.argmax(axis=1)][is_decided]
    wanted[is_decided] = np.column_stack([own[winner, 0] * slides[winner], own[winner, 1]])
    if len(getattr(steel, "pair_shape1", ())):
        listed = np.sort(np.column_stack([steel.pair_shape1.numpy(), steel.pair_shape2.numpy()]))
        entries = {(a, b): entry for entry, (a, b) in enumerate(listed.tolist())}
        entry = np.array([entries.get((a, b), -1) for a, b in pairs.tolist()], dtype=np.intp)
        rubs = steel.pair_friction_mode.numpy() != ShapeFrictionMode.NONE
        values = (steel.pair_friction.numpy()[:, 0] * rubs, steel.pair_restitution.numpy())
        wanted[entry >= 0] = np.column_stack(values)[entry[entry >= 0]]
        is_decided |= entry >= 0
    return wanted, is_decided


def _fit(
    pairs: NDArray[np.int32], wanted: Floats, weights: Floats, own: Floats, most: float
) -> Floats:
    if np.allclose(own[pairs].mean(axis=1), wanted):
        return own
    shapes, columns = np.unique(pairs.ravel(), return_inverse=True)
    rows = np.arange(len(pairs)).repeat(2)
    averages = sparse.coo_array((0.5 * weights[rows], (rows, columns)))
    matrix = sparse.vstack([averages, _OWN * sparse.eye_array(len(shapes))]).tocsr()
    targets = np.concatenate([weights * wanted, _OWN * own[shapes]])
    if len(shapes) <= _DENSE:
        solved = lsq_linear(matrix.toarray(), targets, (0.0, most), method="bvls")
    else:
        solved = lsq_linear(matrix, targets, (0.0, most), lsmr_tol=1e-10)
    values = own.astype(np.float64)
    values[shapes] = solved.x
    return values
