"""Collision filters between bodies: the settings `collide:BODY:BODY`."""

import newton
import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Flags, Geometry
from steelviz.sim.errors import InputError
from steelviz.sim.settings.options import Settings
from steelviz.sim.settings.overrides import COLLIDE, WORLD, exactness, matching
from steelviz.sim.state.host_mirror import HostMirror
from steelviz_solver.option import suggest

Pairs = NDArray[np.int32]  # (n, 2) shapes


def is_filter(name: str) -> bool:
    return name.startswith(f"{COLLIDE}:")


def filters_in(settings: Settings) -> tuple[tuple[str, bool], ...]:
    names = sorted(filter(is_filter, settings), key=exactness)
    return tuple((name, bool(settings[name])) for name in names)


def contact_pairs(mirror: HostMirror, geometry: Geometry, settings: Settings) -> Pairs:
    """The pairs of shapes that may touch: the model's, with the filters in `settings`."""
    pairs: Pairs = mirror.read("shape_contact_pairs").reshape(-1, 2)
    for name, collides in filters_in(settings):
        first, second = (side[geometry.shapes.body] for side in bodies_of(geometry, name))
        pairs = pairs[~_between(pairs, first, second)]
        if collides:
            pairs = np.concatenate([pairs, _all_between(mirror, first, second)])
    return pairs


def collide(mirror: HostMirror, geometry: Geometry, settings: Settings, name: str) -> bool:
    """Whether any shapes of the two sides of a filter may touch."""
    first, second = (side[geometry.shapes.body] for side in bodies_of(geometry, name))
    return bool(_between(contact_pairs(mirror, geometry, settings), first, second).any())


def partners(mirror: HostMirror, geometry: Geometry, settings: Settings, body: int) -> Flags:
    """Return a mask of the bodies that `body` may touch. The last entry is for the world."""
    pairs = geometry.shapes.body[contact_pairs(mirror, geometry, settings)]
    touched = np.zeros(len(geometry.bodies.label) + 1, dtype=np.bool_)
    touched[pairs[:, ::-1][pairs == body]] = True
    return touched


def bodies_of(geometry: Geometry, name: str) -> tuple[Flags, Flags]:
    """Return a mask of the bodies on each side of a filter. The last entry is for the world."""
    labels, text = (*geometry.bodies.label, WORLD), name.removeprefix(f"{COLLIDE}:")
    fault = "a filter is collide:BODY:BODY"
    for colon in (i for i, letter in enumerate(text) if letter == ":"):  # a label may hold one
        patterns = text[:colon], text[colon + 1 :]
        first, second = (matching(labels, pattern) for pattern in patterns)
        if first.any() and second.any():
            return first, second
        missing = patterns[1] if first.any() else patterns[0]
        fault = f"there is no body {missing!r}{suggest(missing, labels)}"
    raise InputError(f"{name}: {fault}")


def _between(pairs: Pairs, first: Flags, second: Flags) -> Flags:
    return np.asarray((first[pairs] & second[pairs[:, ::-1]]).any(axis=1))


def _all_between(mirror: HostMirror, first: Flags, second: Flags) -> Pairs:
    solid = mirror.read("shape_flags") & int(newton.ShapeFlags.COLLIDE_SHAPES) != 0
    ones, others = np.flatnonzero(first & solid), np.flatnonzero(second & solid)
    worlds, found = mirror.read("shape_world"), [np.empty((0, 2), np.intp)]
    for world in np.unique(worlds[ones]):
        meets = np.isin(worlds[others], (world, -1)) | (world < 0)
        grid = np.meshgrid(ones[worlds[ones] == world], others[meets])
        found.append(np.stack(grid, axis=-1).reshape(-1, 2))
    pairs = np.unique(np.sort(np.concatenate(found), axis=1), axis=0)
    body = mirror.read("shape_body")[pairs]
    chosen: Pairs = pairs[body[:, 0] != body[:, 1]].astype(np.int32)
    return chosen
