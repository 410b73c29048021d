"""Showing, comparing and opening the worlds of a run."""

from dataclasses import dataclass

from steelviz.protocol.commands.base import Question
from steelviz.render.camera import Camera


@dataclass(frozen=True)
class ChooseWorld(Question[None]):
    """Send only this world from now on, or with None those that are in view."""

    what = "Showing the world"
    world: int | None


@dataclass(frozen=True)
class LookAtWorlds(Question[None]):
    """Tell where the viewport looks, which decides the worlds that are sent."""

    what = "Showing the worlds"
    camera: Camera
    aspect: float
    first: int | None  # a world that is sent with its rows, in view or not
