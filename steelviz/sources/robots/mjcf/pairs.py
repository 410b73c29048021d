"""Works out which geoms touch in MuJoCo, and the surface of each geom and explicit <pair>."""

import math
from dataclasses import dataclass, replace

import numpy as np
from mujoco import mjtEnableBit, mjtFricMix
from numpy.typing import NDArray

from steelviz.sources.robots.mjcf.compiled import Compiled, is_on


@dataclass(frozen=True)
class Surface:
    condim: int
    friction: tuple[float, ...]  # sliding, torsional, rolling
    restitution: float
    margin: float
    across: tuple[float, float] = (-1.0, -1.0)  # sliding and rolling, where the second axis differs


def is_overridden(model: Compiled) -> bool:
    """Whether <option> gives every contact its friction, margin, solref and solimp."""
    return bool(model.opt.enableflags & int(mjtEnableBit.mjENBL_OVERRIDE))


def friction_combine(model: Compiled) -> str:
    return str(mjtFricMix(model.opt.fricmix).name).removeprefix("mjFRICMIX_").lower()


def colliding_geoms(model: Compiled) -> dict[int, Surface]:
    """Return the surface of each geom that collides.

    A geom that collides only through a <pair> gets the surface of its first one.
    """
    if not is_on(model, "contact", "constraint"):
        return {}
    own = np.flatnonzero(model.geom_contype | model.geom_conaffinity).tolist()
    surfaces = {geom: _own_surface(model, geom) for geom in own}
    for geoms, pair in explicit_pairs(model).items():
        surface = pair_surface(model, pair)
        for geom in geoms:
            surfaces.setdefault(geom, replace(surface, margin=surface.margin / 2.0))
    return dict(sorted(surfaces.items()))


def explicit_pairs(model: Compiled) -> dict[tuple[int, int], int]:
    """Return each <pair>, by its two geoms."""
    return {
        (int(model.pair_geom1[pair]), int(model.pair_geom2[pair])): pair
        for pair in range(model.npair if is_on(model, "contact", "constraint") else 0)
    }


def pair_surface(model: Compiled, pair: int) -> Surface:
    friction, solref, margin = (
        (model.opt.o_friction, model.opt.o_solref, model.opt.o_margin)
        if is_overridden(model)
        else (model.pair_friction[pair], model.pair_solref[pair], model.pair_margin[pair])
    )
    sliding, rolling = np.where(friction[[1, 4]] == friction[[0, 3]], -1.0, friction[[1, 4]])
    along = tuple(friction[[0, 2, 3]])
    return Surface(
        int(model.pair_dim[pair]), along, restitution(solref), margin, (sliding, rolling)
    )


def restitution(solref: NDArray[np.float64]) -> float:
    """Return the restitution of a mass on the spring and damper that `solref` describes."""
    ratio = solref[1] if solref[0] > 0.0 else -solref[1] / (2.0 * math.sqrt(-solref[0] or 1.0))
    return math.exp(-math.pi * ratio / math.sqrt(1.0 - ratio**2)) if 0.0 <= ratio < 0.9 else 0.0


def _own_surface(model: Compiled, geom: int) -> Surface:
    friction, solref, margin = (
        (model.opt.o_friction[[0, 2, 3]], model.opt.o_solref, model.opt.o_margin / 2.0)
        if is_overridden(model)
        else (model.geom_friction[geom], model.geom_solref[geom], model.geom_margin[geom])
    )
    return Surface(int(model.geom_condim[geom]), tuple(friction), restitution(solref), margin)


def touching(model: Compiled, geoms: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return which of these geoms may touch: what MuJoCo's filters let through, and each <pair>."""
    body = model.geom_bodyid[geoms]
    weld = model.body_weldid[body]
    wanted = np.bitwise_and.outer(model.geom_contype[geoms], model.geom_conaffinity[geoms]) != 0
    barred = np.equal.outer(weld, weld)
    if is_on(model, "filterparent"):
        above = model.body_weldid[model.body_parentid[weld]]
        barred |= np.equal.outer(above, weld) & (weld != 0)
    for signature in model.exclude_signature:
        barred |= np.outer(body == signature >> 16, body == signature & 0xFFFF)
    allowed = (wanted | wanted.T) & ~(barred | barred.T)
    for first, second in zip(model.pair_geom1, model.pair_geom2, strict=True):
        allowed |= np.outer(geoms == first, geoms == second)
    either_way: NDArray[np.bool_] = allowed | allowed.T
    return either_way
