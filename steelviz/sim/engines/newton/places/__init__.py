"""Works out the bodies, point and direction of each of Newton's rows, and finds dropped rows.

Rows are described as our solver describes them, so a row has one identity on both engines.
"""

import numpy as np

from steelviz.sim.engines.newton.places.closures import closure_rows
from steelviz.sim.engines.newton.places.contacts import contact_rows
from steelviz.sim.engines.newton.places.dofs import cap_rows, dof_rows, mimic_rows
from steelviz.sim.engines.newton.places.layout import SOURCE, RowLayout
from steelviz.sim.engines.newton.terms import Array, Terms
from steelviz_solver import RowKind

__all__ = ["SOURCE", "RowLayout", "find_rows"]


def find_rows(layout: RowLayout, terms: Terms, contacts: int, overflowed: bool) -> Array:
    """Return every row that the step needed, whether it fitted or was dropped.

    `overflowed` says whether the buffer of articulation rows overflowed.
    """
    solver, parts = layout.solver, [contact_rows(layout, terms, contacts)]
    if solver.on_device("closure_slot") is not None:
        parts.append(closure_rows(layout, terms))
    if solver.on_device("mimic_slot") is not None:
        parts.append(mimic_rows(layout, terms))
    if solver.on_device("body_limit_slot") is not None:
        parts.extend(cap_rows(layout, terms))
    for kind in (RowKind.DRIVE, RowKind.LIMIT, RowKind.JOINT_FRICTION, RowKind.VELOCITY_LIMIT):
        parts.extend(dof_rows(layout, terms, kind, overflowed))
    return np.concatenate(parts, dtype=SOURCE)
