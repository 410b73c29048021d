"""The handles that move and turn a body: their shapes, their hit test and their drags."""

from dataclasses import dataclass
from enum import Enum

from steelviz.render.camera import Camera
from steelviz.render.layout import Tile
from steelviz.render.vectors import Array


class Handle(Enum):
    MOVE_X = "move along x"
    MOVE_Y = "move along y"
    MOVE_Z = "move along z"
    SLIDE = "move in the level plane"
    TURN_X = "turn about x"
    TURN_Y = "turn about y"
    TURN_Z = "turn about z"


@dataclass(frozen=True, eq=False)
class Gizmo:
    """Handles along the world's axes, at a body's origin, of one size on the screen."""

    pose: Array  # the body's: x, y, z, qx, qy, qz, qw
    active: Handle | None = None  # under the mouse, or being dragged

    def handle_at(self, camera: Camera, tile: Tile, x: float, y: float) -> Handle | None:
        """The handle under a pixel."""
        raise NotImplementedError

    def grip(self, camera: Camera, tile: Tile, handle: Handle) -> tuple[float, float]:
        """A pixel at which `handle_at` finds this handle."""
        raise NotImplementedError


class GizmoDrag:
    """One drag of a handle, from the press at pixel (x, y) on."""

    def __init__(
        self, gizmo: Gizmo, handle: Handle, camera: Camera, tile: Tile, x: float, y: float
    ) -> None:
        raise NotImplementedError

    def pose_at(self, x: float, y: float) -> Array:
        """The pose that the body should have with the mouse at this pixel."""
        raise NotImplementedError
