"""Describes each contact's rows: the normal, then any friction pair, rolling pair and spin."""

import newton
import numpy as np

from steelviz.sim.data.transforms import cross
from steelviz.sim.engines.newton.places.layout import RowLayout, records
from steelviz.sim.engines.newton.places.vectors import AXES, unit
from steelviz.sim.engines.newton.terms import Array, Terms
from steelviz_solver import RowKind
from steelviz_solver.kinds import ALWAYS_ANGULAR

_CONTACT_KINDS = np.array([RowKind.CONTACT, *[RowKind.FRICTION] * 2, *[RowKind.ROLLING] * 2])
_CONTACT_AXES = np.array([0, 1, 2, 1, 2, 0])  # the normal, or one of its two tangents


def contact_rows(layout: RowLayout, terms: Terms, count: int) -> Array:
    read = layout.read
    touches = layout.log.touches.numpy()[:count]
    bodies, wanted = touches["bodies"], read("contact_rows")[:count]
    dynamic = (layout.model.body_flags.numpy() & int(newton.BodyFlags.KINEMATIC)) == 0
    moves = layout.has_dofs & np.append(dynamic & (read("body_moves") != 0), False)
    responds = moves[bodies]
    if read("crossing").any():
        worlds = layout.world[bodies]
        apart = layout.has_dofs[bodies].all(axis=1) & (worlds[:, 0] != worlds[:, 1])
        wanted = np.where(apart & responds.any(axis=1), 1, wanted)
    # As in our solver, a body that responds comes first, and of two such the lower.
    as_given = responds[:, 0] & ((bodies[:, 0] < bodies[:, 1]) | ~responds[:, 1])
    bodies = np.where(as_given[:, None], bodies, bodies[:, ::-1])

    contact = np.repeat(np.arange(count), wanted)
    rank = np.arange(len(contact)) - (np.cumsum(wanted) - wanted)[contact]
    spins = (rank == wanted[contact] - 1) & (rank % 2 == 1)  # an odd row out, after the pairs
    kind = np.where(spins, RowKind.SPIN, _CONTACT_KINDS[np.minimum(rank, 4)])
    axis = np.where(spins, 0, _CONTACT_AXES[rank])
    part = np.maximum(axis - 1, 0)
    world, slot = layout.world[bodies[contact, 0]], read("contact_slot")[contact]
    row = np.where(slot < 0, -1, terms.first[read("contact_buffer")[contact], world] + slot + rank)

    point, error = touches["point"][contact], np.where(rank == 0, touches["gap"][contact], 0.0)
    rubs = kind == RowKind.FRICTION
    if len(read("anchor")):
        point[rubs] = read("anchor")[contact[rubs]]
        error[rubs] = read("slip")[contact[rubs], part[rubs]]
    solved = (rank == 0) & (row >= 0)
    error[solved] = terms.phi[row[solved]]  # Newton may measure a deep overlap another way
    sense = np.where(as_given, 1.0, -1.0)[contact, None]
    return records(
        row,
        kind=kind,
        world=world,
        contact=contact,
        part=part,
        bodies=bodies[contact],
        angular=ALWAYS_ANGULAR.mask(kind),
        point=point,
        direction=sense * _contact_axes(touches["normal"])[axis, contact],
        error=error,
    )


def _contact_axes(normals: Array) -> Array:
    """Return each contact's normal and Newton's two friction tangents, as (3, contacts, 3)."""
    first = cross(normals, AXES[0])
    along_x = (first * first).sum(axis=1) < 1e-12
    first = unit(np.where(along_x[:, None], cross(normals, AXES[1]), first))
    return np.array([normals, first, cross(normals, first)])
