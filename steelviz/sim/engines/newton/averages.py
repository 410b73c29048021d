"""Carries priorities, combine modes and pairs over to Newton's solver, which only averages.

Its private copy of the shapes' values is chosen so that each colliding pair's average is what the
model asks for. That is exact while the pairs form no cycle, as when all touch only a floor. Else it
is a least-squares fit that favours the pairs that such a rule decides, and static shapes.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import newton
import numpy as np
from newton import ShapeFrictionMode
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import lsq_linear

from steelviz.sim.data.pair_rules import ruled_values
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
    modes = (getattr(steel, f"{of}_combine_mode", None) for of in ("friction", "restitution"))
    has_modes = any(own is not None and (own.numpy() > 0).any() for own in modes)
    return is_ranked or has_modes or len(getattr(steel, "pair_shape1", ())) > 0


def values_to_average(model: newton.Model) -> ShapeValues:
    pairs = np.sort(model.shape_contact_pairs.numpy().reshape(-1, 2), axis=1)
    is_static = model.shape_body.numpy()[pairs] < 0
    pairs, is_static = pairs[~is_static.all(axis=1)], is_static[~is_static.all(axis=1)]
    own = np.column_stack(
        [model.shape_material_mu.numpy(), model.shape_material_restitution.numpy()]
    )
    slides = model.shape_material_friction_mode.numpy() != ShapeFrictionMode.NONE
    ruled = ruled_values(partial(_read, model), pairs)
    is_decided = ~np.isnan(ruled[:, 0])
    wanted = np.where(np.isnan(ruled), own[pairs].mean(axis=1), ruled)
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


def _read(model: newton.Model, name: str) -> NDArray[Any]:
    """Return one of the model's arrays. Newton leaves out those that have no entries."""
    array = getattr(model.steel if "." in name else model, name.rpartition(".")[2], None)
    return np.zeros(0, np.int32) if array is None else np.asarray(array.numpy())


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
