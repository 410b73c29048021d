"""Names the shapes whose contacts ask for more than Newton's solver has."""

import math
from collections.abc import Callable
from typing import Any

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz_solver.inspection import names
from steelviz_solver.softness import Softness

Test = Callable[[NDArray[Any]], NDArray[np.bool_]]


def soft_shapes(model: newton.Model) -> str:
    """A shape that has its softness only to mix it with another's is left out."""
    found = _having(model, "contact_softness", _can_be_soft)
    found += _having(model, "contact_stiffness", lambda stiffness: stiffness > 0.0)
    found += _in_pairs(model, "pair_softness", _can_be_soft)
    return names(model.shape_label, np.unique(found))


def shapes_with_directed_friction(model: newton.Model) -> str:
    found = _in_pairs(model, "pair_friction_across", lambda across: across.max(axis=1) >= 0.0)
    return names(model.shape_label, np.unique(found))


def shapes_in_adhesive_pairs(model: newton.Model) -> str:
    found = _in_pairs(model, "pair_adhesion", lambda adhesion: adhesion[:, 0] > 0.0)
    return names(model.shape_label, np.unique(found))


def _can_be_soft(values: NDArray[Any]) -> NDArray[np.bool_]:
    kinds, kind = np.unique(values, axis=0, return_inverse=True)
    answers = [
        any(own[:2]) and (own.rigid_within < math.inf or own.is_softer_than_default())
        for own in map(Softness._make, kinds.tolist())
    ]
    return np.array(answers, np.bool_)[kind.ravel()]


def _having(model: newton.Model, name: str, test: Test) -> list[int]:
    array = getattr(getattr(model, "steel", None), name, None)
    return [] if array is None or not array.size else np.flatnonzero(test(array.numpy())).tolist()


def _in_pairs(model: newton.Model, name: str, test: Test) -> list[int]:
    if not (pairs := _having(model, name, test)):
        return []
    ends = (model.steel.pair_shape1, model.steel.pair_shape2)
    return [shape for end in ends for shape in end.numpy()[pairs].tolist()]
