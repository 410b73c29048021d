"""What is under the mouse."""

from dataclasses import dataclass

from steelviz.render.camera import Camera, Ray
from steelviz.render.layout import Tile
from steelviz.render.vectors import Array
from steelviz.sim.frame import Frame


@dataclass(frozen=True, eq=False)
class Hit:
    body: int  # -1 for a shape of the world
    shape: int
    distance: float  # m along the ray
    point: Array  # in the world
    local_point: Array  # in the body's frame


def pick_body(frame: Frame, ray: Ray) -> Hit | None:
    """The first visible shape on a ray."""
    raise NotImplementedError


def pick_row(frame: Frame, camera: Camera, tile: Tile, x: float, y: float) -> int | None:
    """The index in `frame.report.rows` of the worst row of the marker at a pixel."""
    raise NotImplementedError
