"""The camera, the overlays, and what the mouse does in the viewport."""

from enum import Enum, auto

import numpy as np

from steelviz.protocol.commands.edits import LetGo
from steelviz.protocol.commands.sandbox import MoveBody
from steelviz.render.camera import Camera
from steelviz.render.extents import body_box, body_poses
from steelviz.render.framing import first_view, frame_all, frame_body, view_of
from steelviz.render.gizmo import Gizmo, Handle
from steelviz.render.layout import Tile, TileLayout, arrange
from steelviz.render.palette import DARK, Theme
from steelviz.render.picking import PickHit, pick_body, pick_row
from steelviz.render.shown_shapes import is_elsewhere
from steelviz.render.vectors import Array, to_world
from steelviz.render.view import DEFAULT_OVERLAYS, Overlay, ViewSettings
from steelviz.render.worlds import offset_of, spaced
from steelviz.sim.data.frame import Frame
from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.materials import SHOWN_GROUPS
from steelviz.sim.settings.overrides import kinematic_under
from steelviz.workbench.observable import Observable
from steelviz.workbench.selection import Selection
from steelviz.workbench.steering import velocity_command
from steelviz.workbench.viewport.force_scale import ForceScale
from steelviz.workbench.viewport.gestures import (
    CarryGrab,
    Grab,
    HandleGrab,
    Press,
    PullGrab,
    TurnGrab,
)
from steelviz.workbench.viewport.snapping import PointPicking, Snap
from steelviz.workbench.viewport.world_camera import WorldCamera
from steelviz.workbench.workbench import Workbench

_CLICK_SLOP = 4.0  # pixels that the mouse may travel in a click
_PIXELS_PER_NOTCH = 30.0  # of a drag that zooms
_MARGIN = 0.1  # of a tile, around a body that is being built
_MOST_NOTCHES = 12  # of zoom to show a whole body, before the camera goes to it instead
_OF_AN_ITERATION = frozenset({Overlay.ROWS, Overlay.FORCES})


class MouseButton(Enum):
    LEFT = auto()
    RIGHT = auto()
    MIDDLE = auto()


class ViewportController(Observable):
    """Pixels are logical ones, from the viewport's top left."""

    def __init__(self, bench: Workbench) -> None:
        self.camera = Camera()
        self.layout = TileLayout.SIDE_BY_SIDE
        self.overlays = DEFAULT_OVERLAYS
        self.groups = SHOWN_GROUPS
        self.transparent = False
        self.force_scale = ForceScale(bench)
        self.force_scale.changed.connect(self.notify)
        self.theme: Theme = DARK
        self.size = (1, 1)
        self.tracking = False  # the camera travels with the selected body, or else with them all
        self.building = False  # the gizmo moves any tree, and not only what is kinematic
        self.shows_joints = False  # while building, whatever the overlays are
        self.snap: Snap | None = None  # of the gizmo, while building
        self.picking: PointPicking | None = None
        self._tracked: tuple[int | None, Array] | None = None  # which body, and where it was
        self._bench = bench
        self._forks: set[int] = set()  # their keys
        self._button: MouseButton | None = None
        self._grab: Grab | None = None
        self._hovered: Handle | None = None
        self._mouse = (0.0, 0.0)
        self._travel = 0.0
        bench.opened.connect(self._look_at_source)
        bench.changed.connect(self._follow_forks)
        bench.changed.connect(self._track)
        bench.updated.connect(self._track)
        self._world_camera = WorldCamera(bench, self)
        if bench.variant:
            self._look_at_source()

    @property
    def frames(self) -> list[Frame]:
        return [spaced(frame) for frame in self._bench.pictures]

    @property
    def frame(self) -> Frame:
        """The focused variant's."""
        return self.frames[self._bench.focus]

    @property
    def tiles(self) -> list[Tile]:
        return arrange(self.layout, len(self.frames), self._bench.focus, *self.size)

    @property
    def focused_tile(self) -> Tile:
        return next(tile for tile in self.tiles if tile.variant == self._bench.focus)

    @property
    def dragging(self) -> bool:
        return self._button is not None

    @property
    def gizmo(self) -> Gizmo | None:
        """On the selected body, or its tree's root. During a drag it is at the target."""
        if self._grab and self._grab.gizmo:
            return self._grab.gizmo
        if self.picking or (body := self._handled_body()) is None:
            return None
        return Gizmo(self.targets.get(body, self.frame.poses[body].astype(float)), self._hovered)

    @property
    def targets(self) -> dict[int, Array]:
        """In a pause, where the focused variant's held bodies will go once it steps."""
        variant = self._bench.variant
        if variant is None or self._bench.snapshot.playing:
            return {}
        return {
            body: np.concatenate([pose[:3] + offset_of(variant.frame, body), pose[3:]])
            for body, pose in variant.targets.items()
            if is_elsewhere(variant.frame.poses[body], pose)
        }

    @property
    def shown_overlays(self) -> frozenset[Overlay]:
        joints = {Overlay.JOINTS} if self.building and self.shows_joints else set()
        return self.overlays.union(joints, _OF_AN_ITERATION if self._bench.iteration else ())

    def view(self) -> ViewSettings:
        variant, overlays = self._bench.variant, self.shown_overlays
        row = self._bench.selection.find_row(variant) if variant else None
        return ViewSettings(
            camera=self.camera,
            layout=self.layout,
            theme=self.theme,
            focus=self._bench.focus,
            ghosts=self._bench.ghosts,
            solid=variant.parent if variant else None,
            overlays=overlays,
            groups=self.groups,
            transparent=self.transparent,
            force_scale=self.force_scale.newtons if Overlay.FORCES in overlays else None,
            targets=self.targets,
            selected_body=self._selected_body(),
            selected_row=row.index if row and not row.dropped else None,
            selected_dropped=row.index if row and row.dropped else None,
            selected_joint=self._picked_joint(),
            pull=self._grab.pull if self._grab else None,
            gizmo=self.gizmo,
            landmarks=self._landmarks(),
        )

    def hint(self) -> str:
        """What the mouse can do just now."""
        if self.picking:
            return "Click where the joint is to be  ·  it snaps to the dots"
        if self.targets:
            return "Paused: the body travels to its yellow ghost when you play or step"
        if self._grab and not (self._bench.snapshot.playing or isinstance(self._grab, CarryGrab)):
            return "Paused: the body moves when you play or step"
        if not self.dragging and self._out_of_sight():
            return "Out of sight?  Z frames  ·  T follows  ·  Home resets the camera"
        if gizmo := self.gizmo:
            if gizmo.active:
                return f"Drag to {gizmo.active.value}"
            return "Drag an arrow or a ring to move or turn the body  ·  Esc deselects"
        if self._bench.snapshot.is_replay:
            return "Drag orbits  ·  right-drag pans  ·  double-click selects  ·  Z frames"
        if velocity_command(self._bench):
            return "Ctrl+arrows steer  ·  X stands still  ·  Ctrl+drag pulls  ·  T follows"
        if (world := self._bench.world) is not None and self._selected_body() is None:
            return f"World {world:,} alone  ·  Esc shows all worlds  ·  double-click selects"
        if self._selected_body() is not None:
            return "Ctrl+drag pulls  ·  Ctrl+right-drag turns  ·  Z frames  ·  Esc deselects"
        frame = self._bench.variant.frame if self._bench.variant else None
        if frame and frame.worlds is not None and len(frame.worlds) < frame.geometry.world_count:
            drawn = f"{len(frame.worlds):,} of {frame.geometry.world_count:,} worlds are drawn"
            return f"{drawn}  ·  right-drag pans to others  ·  double-click selects"
        return "Drag orbits  ·  right-drag pans  ·  double-click selects  ·  Ctrl+drag pulls"

    def _look_at_source(self) -> None:
        """Look at a source that has just been opened. A file that is read again keeps the view."""
        snapshot = self._bench.snapshot
        self._button = self._grab = None
        self.layout = TileLayout.SIDE_BY_SIDE
        if not snapshot.reopened:
            self.groups = SHOWN_GROUPS
        up_axis = snapshot.variants[0].frame.geometry.up_axis
        if not snapshot.reopened or up_axis != self.camera.up_axis:
            self.camera = view_of(snapshot.first_points, up_axis, self.focused_tile.aspect)
            self._tracked = None

    def toggle_tracking(self) -> None:
        """What has already left the picture is fetched back first."""
        self.tracking, self._tracked = not self.tracking, None
        if self.tracking and self._out_of_sight():
            self.frame_selection()
        self._track()

    def _track(self) -> None:
        """Move the camera by as much as what it follows has moved.

        It rests during a drag, and then catches up. It also goes along to a fork or a reloaded run.
        """
        if self._grab:
            return
        before, self._tracked = self._tracked, None
        if not self.tracking or self._bench.variant is None:
            return
        frame, body = self.frame, self._selected_body()
        weights = frame.mass if body is None else np.arange(len(frame.mass)) == body
        if walks := bool(velocity_command(self._bench)) and len(frame.mass) > 0:
            # A limb would shake the camera, and a fall would take it into the ground.
            trees = frame.geometry.trees
            body = int(np.bincount(trees).argmax() if body is None else trees[body])
            weights = frame.mass * (trees == body)
        places = body_poses(frame.poses)[:-1, :3]
        weights = weights * np.isfinite(places[:, 0])  # or it is lost, or its world is not shown
        if weights.any():
            place = weights @ np.nan_to_num(places) / weights.sum()
            if walks:
                place[frame.geometry.up_axis] = 0.0
            self._tracked = body, place
            if before and before[0] == body and (place != before[1]).any():
                self.camera = self.camera.look_at(self.camera.target + place - before[1])

    def _follow_forks(self) -> None:
        """A new fork appears as a ghost. When the last is closed, the tiles come back."""
        forks = {variant.key for variant in self._bench.snapshot.variants if variant.fork}
        if forks - self._forks:
            self.layout = TileLayout.GHOSTS
        elif self._forks and not forks:
            self.layout = TileLayout.SIDE_BY_SIDE
        self._forks = forks

    def reset_camera(self) -> None:
        if self.frames:
            self.camera = first_view(self.frames, self.focused_tile.aspect)

    def frame_selection(self) -> None:
        """With nothing selected, frame all."""
        if (variant := self._bench.variant) is None:
            return
        body, aspect = self._selected_body(), self.focused_tile.aspect
        if body is None and (row := self._bench.selection.find_row(variant)):
            body = int(row.rows.bodies[row.index].max())
        if body is None or body < 0:
            self.camera = frame_all(self.camera, self.frames, aspect)
        else:
            self.camera = frame_body(self.camera, self.frame, body, aspect)

    def bring_into_sight(self) -> None:
        """Frame the selected body's world, if the body is not in the picture."""
        if (body := self._selected_body()) is not None and self._out_of_sight():
            self._world_camera.look_at(max(int(self.frame.geometry.bodies.world[body]), 0))

    def show_whole_body(self) -> None:
        """Move the camera up and back until all of the selected body is well within the picture."""
        if (body := self._selected_body()) is None:
            return
        corners = to_world(self.frame.poses[body], body_box(self.frame.geometry, body))
        camera, tile = self.camera, self.focused_tile
        target, up = np.array(camera.target), camera.up_axis
        target[up] = max(target[up], corners[:, up].max() / 2.0)  # new bodies keep their place
        for _ in range(_MOST_NOTCHES):
            if all(tile.contains(x, y, _MARGIN) for x, y in camera.project(tile, corners)):
                self.camera = camera
                return
            camera = camera.look_at(target).zoom(-1.0)
        self.frame_selection()

    def toggle_overlay(self, overlay: Overlay) -> None:
        self.overlays ^= {overlay}

    def toggle_group(self, group: int) -> None:
        self.groups ^= {group}

    def toggle_transparency(self) -> None:
        self.transparent = not self.transparent

    def look_along(self, axis: int) -> None:
        self.camera = self.camera.along(axis)

    def toggle_ghosts(self) -> None:
        self.layout = (
            TileLayout.SIDE_BY_SIDE if self.layout is TileLayout.GHOSTS else TileLayout.GHOSTS
        )

    def press(self, x: float, y: float, button: MouseButton, ctrl: bool = False) -> None:
        if self._button or (tile := self._tile_at(x, y)) is None:
            return
        self._button, self._mouse, self._travel = button, (x, y), 0.0
        if ctrl and button is not MouseButton.MIDDLE:
            self._bench.set_focus(tile.variant)
            self._grab = self._grab_body(tile, x, y, turn=button is MouseButton.RIGHT)
        elif button is MouseButton.LEFT and (handle := self._handle_at(x, y)):
            press = self._press_on(self._handled_body(), tile, x, y)
            self._grab = self._grab_handle(press, handle) if press else None
        self.notify()

    def move(self, x: float, y: float) -> None:
        hovered = self._hovered
        dx, dy = x - self._mouse[0], y - self._mouse[1]
        self._mouse = (x, y)
        self._travel += abs(dx) + abs(dy)
        if self._grab:
            self._bench.send(self._grab.follow(x, y))
        elif self._button is MouseButton.LEFT:
            self.camera = self.camera.orbit(dx, dy)
        elif self._button is MouseButton.RIGHT:
            self.camera = self.camera.pan(self.focused_tile, dx, dy)
        elif self._button is MouseButton.MIDDLE:
            self.zoom(-dy / _PIXELS_PER_NOTCH)
        else:
            self._hovered = self._handle_at(x, y)
        if self._grab or self._hovered is not hovered:
            self.notify()

    def is_click(self, button: MouseButton) -> bool:
        """Whether this button is down, and has dragged neither the camera nor a body."""
        return button is self._button and self._grab is None and self._travel <= _CLICK_SLOP

    def release(self, button: MouseButton) -> None:
        if button is not self._button:
            return
        if isinstance(grab := self._grab, CarryGrab) and grab.end is not None:
            start = grab.press.in_its_world(grab.press.pose)
            self._bench.editor.do(
                f"moving {grab.press.label}",
                MoveBody(grab.press.run, grab.press.label, start, grab.end),
            )
        elif grab:
            self._bench.send(LetGo(grab.press.run))
        elif self._travel <= _CLICK_SLOP and (tile := self._tile_at(*self._mouse)):
            self._bench.set_focus(tile.variant)
            if button is MouseButton.LEFT:
                self._pick(tile)
        self._button = self._grab = None
        self.notify()

    def leave(self) -> None:
        self._hovered = None
        self.notify()

    def zoom(self, notches: float) -> None:
        self.camera = self.camera.zoom(notches)

    def select_at(self, x: float, y: float) -> None:
        """Select the row whose mark is at a pixel or, if none is or it is selected, the body.

        While building, a body comes before the marks on it, which can hide a small one.
        """
        if (tile := self._tile_at(x, y)) is None:
            return
        bench = self._bench
        bench.set_focus(tile.variant)
        variant = bench.snapshot.variants[tile.variant]
        marks = Overlay.ROWS in self.overlays
        frame = self.frames[tile.variant]
        row = pick_row(frame, self.camera, tile, x, y) if marks else None
        hit = self._body_at(tile, x, y)
        if row is not None and not (self._is_selected_mark(frame, row) or (hit and self.building)):
            bench.selection = Selection(row=int(variant.row_keys[row]))
        elif hit:
            bench.select_body(hit.body)
        else:
            bench.selection = Selection(shape=self._fixture_at(tile, x, y))
        if bench.selection != Selection() and not self.building:  # it could hide the Sandbox panel
            bench.inspector_wanted.emit()

    def part_at(self, x: float, y: float) -> Selection:
        """Return the body at a pixel, and the row whose mark is there."""
        if (tile := self._tile_at(x, y)) is None:
            return Selection()
        frame, hit = self.frames[tile.variant], self._body_at(tile, x, y)
        has_marks = hit is None or Overlay.ROWS in self.overlays
        row = pick_row(frame, self.camera, tile, x, y) if has_marks else None
        keys = self._bench.snapshot.variants[tile.variant].row_keys
        body = frame.geometry.bodies.label[hit.body] if hit else None
        return Selection(body, None if row is None else int(keys[row]))

    def _landmarks(self) -> Array | None:
        """There are none for a moment after the bodies have changed, until picking is ended."""
        if self.picking is None or max(self.picking.bodies) >= len(self.frame.poses):
            return None
        return self.picking.landmarks(self.frame)

    def _pick(self, tile: Tile) -> None:
        if (picking := self.picking) and self._landmarks() is not None:
            point = picking.point_at(self.frame, self.camera, tile, *self._mouse)
            if point is not None:
                self.picking = None
                picking.take(point)

    def _out_of_sight(self) -> bool:
        """Whether the focused tile lacks the selected body's origin or, with none, every body's."""
        if (variant := self._bench.variant) is None or variant.frame.stopped:
            return False
        tile, body = self.focused_tile, self._selected_body()
        poses = self.frame.poses if body is None else self.frame.poses[[body]]
        pixels = self.camera.project(tile, poses[np.isfinite(poses[:, 0]), :3])
        return len(pixels) > 0 and not any(tile.contains(x, y) for x, y in pixels)

    def _is_selected_mark(self, frame: Frame, row: int) -> bool:
        """The rows of one contact or joint share a mark."""
        selected, points = self.view().selected_row, frame.report.rows.point
        return selected is not None and bool(np.allclose(points[selected], points[row]))

    def _grab_body(self, tile: Tile, x: float, y: float, turn: bool) -> Grab | None:
        """The body under the mouse, or else the selected one, by its centre of mass."""
        hit = self._body_at(tile, x, y)
        if hit and hit.body != self._selected_body():
            self._bench.select_body(hit.body)
        if (press := self._press_on(self._selected_body(), tile, x, y)) is None:
            return None
        if turn:
            return TurnGrab(press)
        centre = self.frames[tile.variant].centre_of_mass[press.body].astype(np.float64)
        return PullGrab(press, hit.local_point if hit else centre)

    def _press_on(self, body: int | None, tile: Tile, x: float, y: float) -> Press | None:
        frame = self.frames[tile.variant]
        if body is None or frame.stopped or self._bench.snapshot.is_replay:
            return None
        kinematic = bool(kinematic_under(frame.geometry, frame.settings)[body])
        offset = offset_of(self._bench.snapshot.variants[tile.variant].frame, body)
        label, pose = frame.geometry.bodies.label[body], frame.poses[body].astype(np.float64)
        pose = self.targets.get(body, pose)  # a second drag in a pause goes on from the first
        if not (np.isfinite(pose).all() and pose[3:].any()):  # it has blown up, and the run goes on
            return None
        key = self._bench.snapshot.variants[tile.variant].key
        return Press(self.camera, tile, key, x, y, body, label, pose, kinematic, offset)

    def _grab_handle(self, press: Press, handle: Handle) -> Grab:
        geometry = self.frame.geometry
        if not (self.building and geometry.movable[press.body]):
            return HandleGrab(press, handle)
        travels = (
            press.kinematic and geometry.joints.kind[geometry.bodies.joint[press.body]] == "free"
        )
        return CarryGrab(press, handle, lambda: travels and self._bench.snapshot.playing, self.snap)

    def _handled_body(self) -> int | None:
        """The one that the gizmo is on."""
        if (body := self._selected_body()) is None or self._bench.snapshot.is_replay:
            return None
        frame = self.frame
        if self.building and frame.geometry.movable[root := int(frame.geometry.trees[body])]:
            return root
        return body if kinematic_under(frame.geometry, frame.settings)[body] else None

    def _selected_body(self) -> int | None:
        variant = self._bench.variant
        return self._bench.selection.find_body(variant) if variant else None

    def _picked_joint(self) -> int | None:
        variant, selection = self._bench.variant, self._bench.selection
        return selection.find_joint(variant) if variant and selection.joint is not None else None

    def _tile_at(self, x: float, y: float) -> Tile | None:
        return next((tile for tile in self.tiles if tile.contains(x, y)), None)

    def _body_at(self, tile: Tile, x: float, y: float) -> PickHit | None:
        hit = pick_body(
            self.view().with_shown_shapes(self.frames)[tile.variant], self.camera.ray(tile, x, y)
        )
        return hit if hit and hit.body >= 0 else None

    def _fixture_at(self, tile: Tile, x: float, y: float) -> str | None:
        """The label of the static shape at a pixel. A click on a plane deselects instead."""
        frame = self.view().with_shown_shapes(self.frames)[tile.variant]
        hit, shapes = pick_body(frame, self.camera.ray(tile, x, y)), frame.geometry.shapes
        if hit is None or not shapes.label or shapes.kind[hit.shape] == ShapeKind.PLANE:
            return None
        return shapes.label[hit.shape]

    def _handle_at(self, x: float, y: float) -> Handle | None:
        if (gizmo := self.gizmo) is None or not self.focused_tile.contains(x, y):
            return None
        return gizmo.handle_at(self.camera, self.focused_tile, x, y)
