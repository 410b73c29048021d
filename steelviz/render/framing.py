"""Cameras that show a whole scene, or one body."""

from collections.abc import Sequence

from steelviz.render.camera import Camera
from steelviz.sim.frame import Frame


def first_view(frames: Sequence[Frame], aspect: float) -> Camera:
    """A good camera for a scene that has just been opened, in tiles of this aspect ratio."""
    raise NotImplementedError


def frame_all(camera: Camera, frames: Sequence[Frame], aspect: float) -> Camera:
    """Keep the direction, and fit everything but infinite planes."""
    raise NotImplementedError


def frame_body(camera: Camera, frame: Frame, body: int, aspect: float) -> Camera:
    """Keep the direction, and fit one body."""
    raise NotImplementedError
