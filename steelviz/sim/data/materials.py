"""How a shape's surface looks, beyond its colour. Nothing here takes part in the physics."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

GROUPS = range(6)  # of MJCF's geoms
SHOWN_GROUPS = frozenset({0, 1, 2})  # at first, as in MuJoCo's viewer


class TextureMapping(IntEnum):
    """How a texture lies on a shape. The shaders have the same numbers.

    A primitive's points are taken at unit size, from -1 to 1. Those of a mesh or of an endless
    plane are in its own metres. A texture's u runs to the right, and its v down.
    """

    CORNERS = 0  # by `Material.corners`
    PLANAR = 1  # along z, with u to x and v to -y
    CUBE = 2  # from the shape's origin onto the faces of a cube
    WRAPPED = 3  # once on each flat face of a primitive, and once round its z


@dataclass(frozen=True, eq=False)
class Texture:
    """An image in sRGB, with its top row first. A cube has one, or those of +x, -x, +y, ..., -z."""

    pixels: NDArray[np.uint8]  # (images, rows, columns, 3)


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """The texture multiplies the shape's colour."""

    texture: Texture | None = None
    mapping: TextureMapping = TextureMapping.WRAPPED
    corners: NDArray[np.float32] | None = None  # (triangles, 3, 2): u and v on the shape's mesh
    repeat: tuple[float, float, float] = (1.0, 1.0, 1.0)  # scales u and v, or a cube's directions
    shift: tuple[float, float] = (0.0, 0.0)  # then adds to u and v
    group: int = 0  # one of `GROUPS`, which the viewport shows and hides as a whole
    specular: float = 0.5  # this and the rest are from 0 to 1
    shininess: float = 0.5
    emission: float = 0.0
    opacity: float = 1.0
