"""Which geoms touch in MuJoCo, and with what friction, as layers of colliders.

Steel takes the larger of two shapes' friction, as MuJoCo does at equal priority. So each priority
is a layer, with the pairs that it decides. A geom that is outranked there takes part through a
twin that has no more friction than any owner of the layer. An explicit <pair> is a layer of two.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from steelviz.sources.robots.mjcf.compiled import Compiled, is_on


@dataclass(frozen=True)
class Surface:
    condim: int
    friction: tuple[float, ...]  # sliding, torsional, rolling
    restitution: float
    margin: float


@dataclass(frozen=True, eq=False)
class Layer:
    surfaces: dict[int, Surface]  # by geom
    touching: NDArray[np.bool_]  # (members, members), in the order of `surfaces`


def layers_of(model: Compiled) -> list[Layer]:
    """A geom's first layer has its own surface, unless only a <pair> makes it collide."""
    if not is_on(model, "contact", "constraint"):
        return []
    geoms = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    touching, priority = _touching(model, geoms), model.geom_priority[geoms]
    layers = []
    for level in np.unique(priority):
        decided = touching & (np.maximum.outer(priority, priority) == level)
        members = np.flatnonzero((priority == level) | decided.any(axis=1))
        owners = geoms[priority == level]
        condim = model.geom_condim[owners]
        least = (model.geom_friction[owners] * (condim[:, None] >= (3, 4, 6))).min(axis=0)
        bounce = min(restitution(solref) for solref in model.geom_solref[owners])
        surfaces = {
            geom: _own_surface(model, geom)
            if model.geom_priority[geom] == level
            else Surface(int(condim.min()), tuple(least), bounce, model.geom_margin[geom])
            for geom in geoms[members].tolist()
        }
        layers.append(Layer(surfaces, decided[np.ix_(members, members)]))
    for pair in range(model.npair):
        friction = tuple(model.pair_friction[pair, [0, 2, 3]])
        bounce, margin = restitution(model.pair_solref[pair]), model.pair_margin[pair] / 2.0
        surface = Surface(int(model.pair_dim[pair]), friction, bounce, margin)
        both = (int(model.pair_geom1[pair]), int(model.pair_geom2[pair]))
        layers.append(Layer(dict.fromkeys(both, surface), np.ones((2, 2), dtype=np.bool_)))
    return layers


def restitution(solref: NDArray[np.float64]) -> float:
    """Of a mass on the spring and damper that MuJoCo's contact is."""
    ratio = solref[1] if solref[0] > 0.0 else -solref[1] / (2.0 * math.sqrt(-solref[0] or 1.0))
    return math.exp(-math.pi * ratio / math.sqrt(1.0 - ratio**2)) if 0.0 <= ratio < 0.9 else 0.0


def _own_surface(model: Compiled, geom: int) -> Surface:
    friction, bounce = tuple(model.geom_friction[geom]), restitution(model.geom_solref[geom])
    return Surface(int(model.geom_condim[geom]), friction, bounce, model.geom_margin[geom])


def _touching(model: Compiled, geoms: NDArray[np.int64]) -> NDArray[np.bool_]:
    """The pairs that MuJoCo's filters let through, without those that a <pair> describes."""
    body = model.geom_bodyid[geoms]
    weld = model.body_weldid[body]
    wanted = np.bitwise_and.outer(model.geom_contype[geoms], model.geom_conaffinity[geoms]) != 0
    barred = np.equal.outer(weld, weld)
    if is_on(model, "filterparent"):
        above = model.body_weldid[model.body_parentid[weld]]
        barred |= np.equal.outer(above, weld) & (weld != 0)
    for signature in model.exclude_signature:
        barred |= np.outer(body == signature >> 16, body == signature & 0xFFFF)
    for first, second in zip(model.pair_geom1, model.pair_geom2, strict=True):
        barred |= np.outer(geoms == first, geoms == second)
    touching: NDArray[np.bool_] = (wanted | wanted.T) & ~(barred | barred.T)
    return touching
