"""All that decides a picture, apart from the frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

from steelviz.render.camera import Camera
from steelviz.render.colliders import with_colliders
from steelviz.render.gizmo import Gizmo
from steelviz.render.layout import Tile, TileLayout, arrange
from steelviz.render.palette import DARK, Theme
from steelviz.render.shown_shapes import with_groups, with_transparent_bodies
from steelviz.render.vectors import Array
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.materials import SHOWN_GROUPS


class Overlay(Enum):
    """What can be drawn over the bodies. The value is its name in a menu."""

    ROWS = "Rows by residual"
    CONTACTS = "Contacts"
    FORCES = "Forces"
    JOINTS = "Joints"
    CENTRES_OF_MASS = "Centres of mass"
    GAPS = "Closure gaps"
    DROPPED = "Dropped contacts"
    INERTIAS = "Inertia boxes"
    COLLIDERS = "Collision shapes"  # in place of the visual ones


DEFAULT_OVERLAYS = frozenset({Overlay.ROWS, Overlay.GAPS, Overlay.DROPPED})


@dataclass(frozen=True, eq=False)
class PullLine:
    """The line from a point of a body to where the user pulls it."""

    body: int
    local_point: Array  # in the body's frame
    target: Array  # in the world


@dataclass(frozen=True, kw_only=True)
class ViewSettings:
    """How frames are drawn. The selection, the pull and the gizmo belong to the focused variant."""

    camera: Camera = field(default_factory=Camera)
    layout: TileLayout = TileLayout.SIDE_BY_SIDE
    focus: int = 0  # an index in the frames that are drawn
    ghosts: tuple[int, ...] | None = None  # those that the ghost layout draws; None for all
    solid: int | None = None  # the one that is solid among them; None for the focused one
    overlays: frozenset[Overlay] = DEFAULT_OVERLAYS
    groups: frozenset[int] = SHOWN_GROUPS
    transparent: bool = False
    force_scale: float | None = None  # N for `forces.ARROW_LENGTH`; None suits it to the model
    theme: Theme = DARK
    selected_body: int | None = None
    selected_joint: int | None = None
    selected_row: int | None = None  # an index in the focused frame's `report.rows`
    selected_dropped: int | None = None  # likewise, in `report.dropped`
    pull: PullLine | None = None
    gizmo: Gizmo | None = None
    landmarks: Array | None = None  # the points of the world that a click snaps to
    targets: Mapping[int, Array] = field(default_factory=dict)  # where bodies will go, by index

    def with_shown_shapes(self, frames: Sequence[Frame]) -> Sequence[Frame]:
        """Return the frames, with the shapes that the view asks for."""
        if Overlay.COLLIDERS in self.overlays:
            frames = list(map(with_colliders, frames))
        elif self.groups != SHOWN_GROUPS:
            frames = [with_groups(frame, self.groups) for frame in frames]
        return list(map(with_transparent_bodies, frames)) if self.transparent else frames

    def tiles(self, count: int, width: int, height: int) -> list[Tile]:
        """Return the tiles in which `count` variants are drawn, in a viewport of this size."""
        return arrange(self.layout, count, self.focus, width, height)

    def solid_and_ghosts(self, frames: Sequence[Frame], tile: Tile) -> tuple[int, dict[int, Frame]]:
        """The variant that is solid in a tile, and the ghosts there, by the index of their colour.

        The replays that are laid over the frames take the colours after the variants'.
        """
        solid, shown = tile.variant, [tile.variant]
        if self.layout is TileLayout.GHOSTS:
            solid = tile.variant if self.solid is None else self.solid
            shown = list(range(len(frames)) if self.ghosts is None else self.ghosts)
        laid = ((index, ghost) for index, frame in enumerate(frames) for ghost in frame.ghosts)
        ghosts = {index: frames[index] for index in shown if index != solid}
        return solid, ghosts | {
            color: ghost for color, (under, ghost) in enumerate(laid, len(frames)) if under in shown
        }
