"""Everything that a menu, a button or a key can do, each defined once."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from steelviz.render.layout import TileLayout
from steelviz.render.view import Overlay
from steelviz.sim.data.materials import GROUPS
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

# MuJoCo's keys, where its viewer draws the same thing.
_OVERLAY_KEYS = {
    Overlay.ROWS: "R",
    Overlay.CONTACTS: "C",
    Overlay.FORCES: "F",
    Overlay.JOINTS: "J",
    Overlay.CENTRES_OF_MASS: "M",
    Overlay.GAPS: "N",
    Overlay.DROPPED: "D",
    Overlay.INERTIAS: "I",
    Overlay.COLLIDERS: "K",
}


def make_action(
    owner: QWidget, text: str, keys: str, slot: Callable[[], object], icon_name: str = ""
) -> QAction:
    """`keys` are separated by "; ". A field that is being typed in keeps its keys to itself."""
    action = QAction(text, owner)
    action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
    shortcut = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    words = text.replace("&&", "&").rstrip("…")
    action.setToolTip(tip(f"{words} ({shortcut})" if shortcut else words))
    if icon_name:
        action.setIcon(icon(icon_name))
    action.triggered.connect(lambda _checked=False: slot())
    return action


class ViewActions:
    """Axis views, transparency, geom groups and the scale of force arrows."""

    def __init__(self, owner: QWidget, bench: Workbench, viewer: ViewportController) -> None:
        self._bench, self._viewer = bench, viewer
        make, scale = partial(make_action, owner), viewer.force_scale
        self.transparent = make("Transparent bodies", "Shift+T", viewer.toggle_transparency)
        self.groups = [make(f"Group {g}", str(g), partial(viewer.toggle_group, g)) for g in GROUPS]
        for action in (self.transparent, *self.groups):
            action.setCheckable(True)
        self.shorter = make("Shorter force arrows", "{", partial(scale.shift, 1), "minus")
        self.longer = make("Longer force arrows", "}", partial(scale.shift, -1), "plus")
        self.fit = make("Fit the greatest force", "|", scale.fit, "arrow-expand-horizontal")
        views = [
            make(f"Look along {name}", f"Shift+{name}", partial(viewer.look_along, axis))
            for axis, name in enumerate("XYZ")
        ]

        def submenu(title: str, tooltip: str, actions: list[QAction]) -> QMenu:
            menu = QMenu(title, owner, toolTipsVisible=True)
            menu.menuAction().setToolTip(tooltip)
            menu.addActions(actions)
            return menu

        self.axes = submenu("Axis views", "A second time looks from the other side", views)
        self._menus = (
            submenu("Geom groups", "Show and hide the geom groups of an MJCF", self.groups),
            submenu("Force scale", "How long arrows are", [self.longer, self.shorter, self.fit]),
        )
        self.of_drawing = [self.transparent, *(menu.menuAction() for menu in self._menus)]
        self._menus[0].aboutToShow.connect(self._count_shapes)
        Refresher(owner, self._refresh, None, viewer.changed)

    def _refresh(self) -> None:
        self.transparent.setChecked(self._viewer.transparent)
        for group, action in enumerate(self.groups):
            action.setChecked(group in self._viewer.groups)

    def _count_shapes(self) -> None:
        variant = self._bench.variant
        of_shapes = variant.frame.geometry.shapes.group.tolist() if variant else []
        for group, action in enumerate(self.groups):
            count = of_shapes.count(group)
            action.setText(f"Group {group} ({count or 'no'} shape{'s' * (count != 1)})")


class Actions:
    def __init__(
        self, owner: QWidget, bench: Workbench, viewer: ViewportController, travel: TimelineModel
    ) -> None:
        self._bench, self._viewer = bench, viewer
        self._playing = False
        make = partial(make_action, owner)
        self.play = make("Play or pause", "Space", bench.toggle_play, "play")
        self.play.setAutoRepeat(False)
        self.step = make("Step", "Right", bench.step, "step-forward")
        self.stride = make("Ten steps", "Shift+Right", lambda: bench.step(10))
        self.playback = make("Play back, with no new branch", "Shift+Space", bench.toggle_playback)
        self.playback.setAutoRepeat(False)
        self.back = make("Step back", "Left", bench.step_back, "step-backward")
        self.far_back = make("Ten steps back", "Shift+Left", lambda: bench.step_back(10))
        self.end = make("Go to the end", "End", travel.to_end)
        self.next_event = make("Next event", "E", lambda: travel.go_to_event(1))
        self.previous_event = make("Previous event", "Shift+E", lambda: travel.go_to_event(-1))
        self.zoom_in = make("Zoom in on the timeline", "Ctrl++; Ctrl+=", lambda: travel.zoom_by(2))
        self.zoom_out = make("Zoom out of the timeline", "Ctrl+-", lambda: travel.zoom_by(-2))
        self.whole = make(
            "Show all steps, or the loop", "\\", travel.toggle_zoom, "arrow-expand-horizontal"
        )
        self.loop = make("Loop the steps in view", "L", travel.toggle_loop, "repeat")
        self.loop.setCheckable(True)
        self.loop.setIconVisibleInMenu(False)
        self.loop.triggered.connect(bench.notify)  # there may have been nothing to loop
        self.worst = make(
            "Go to the worst step, or the next", "W", lambda: travel.cycle_worst(1), "fire"
        )
        self.worst.setIconText("Worst")
        self.worse = make("Back up the worst steps", "Shift+W", lambda: travel.cycle_worst(-1))
        self.earlier = make("Previous iteration", ",", lambda: bench.shift_iteration(-1))
        self.later = make("Next iteration", ".", lambda: bench.shift_iteration(1))
        self.fork = make("Fork at this step, as a ghost", "B", bench.fork, "source-fork")
        self.fork.setIconText("Fork")
        self.fork.setAutoRepeat(False)
        self.fork_unpulled = make(
            "Fork without the pulls", "Ctrl+Shift+B", partial(bench.fork, with_pulls=False)
        )
        self.fork_unpulled.setAutoRepeat(False)
        self.close_fork = make("Close the fork", "Ctrl+W", bench.close_fork)
        self.reset = make("Reset", "Backspace", bench.reset, "skip-backward")
        self.slower = make("Slower", "-", lambda: bench.shift_speed(-1))
        self.faster = make("Faster", "+; =", lambda: bench.shift_speed(1))
        self.next_variant = make("Next variant", "]", lambda: bench.cycle_focus(1))
        self.previous_variant = make("Previous variant", "[", lambda: bench.cycle_focus(-1))
        self.hand_back = make("Hand back to the scene", "H", bench.hand_back, "hand-back-right")
        self.revert = make(
            "Revert edited options", "Ctrl+R", bench.editor.revert_all, "undo-variant"
        )
        self.deselect = make("Dismiss or deselect", "Esc", bench.back_out)
        self.frame = make(
            "Frame the selection", "Z", viewer.frame_selection, "image-filter-center-focus"
        )
        self.home = make("Reset the camera", "Home", viewer.reset_camera, "home-outline")
        self.track = make("Follow the selection", "T", viewer.toggle_tracking)
        self.track.setCheckable(True)
        self.ghosts = make("Variants as ghosts", "G", viewer.toggle_ghosts, "ghost-outline")
        self.ghosts.setCheckable(True)
        self.ghosts.setIconVisibleInMenu(False)
        self._in_time = (
            [self.back, self.far_back, self.playback, self.end],
            [self.worst, self.worse, self.next_event, self.previous_event],
            [self.zoom_in, self.zoom_out, self.whole, self.loop],
            [self.earlier, self.later],
        )
        self.overlays: dict[Overlay, QAction] = {}
        for overlay in Overlay:
            toggle = partial(viewer.toggle_overlay, overlay)
            action = make(overlay.value, _OVERLAY_KEYS.get(overlay, ""), toggle)
            action.setCheckable(True)
            action.setChecked(overlay in viewer.overlays)
            self.overlays[overlay] = action
        self.aids = ViewActions(owner, bench, viewer)
        Refresher(owner, self.refresh, bench, viewer.changed)

    def fill_run_menu(self, menu: QMenu) -> None:
        add_groups(
            menu,
            [self.play, self.step, self.stride, self.reset],
            [self.slower, self.faster],
            [self.next_variant, self.previous_variant],
            [self.hand_back],
        )

    def fill_time_menu(self, menu: QMenu) -> None:
        add_groups(menu, *self._in_time, [self.fork, self.fork_unpulled, self.close_fork])

    def fill_view_menu(self, menu: QMenu) -> None:
        add_groups(
            menu,
            list(self.overlays.values()),
            self.aids.of_drawing,
            [self.ghosts],
            [self.aids.axes.menuAction(), self.frame, self.track, self.home, self.deselect],
        )

    def refresh(self) -> None:
        snapshot, variant = self._bench.snapshot, self._bench.variant
        if snapshot.playing != self._playing:
            self._playing = snapshot.playing
            self.play.setIcon(icon("pause" if snapshot.playing else "play"))
        for action in (self.play, self.step, self.stride, self.reset, self.frame, self.home):
            action.setEnabled(variant is not None)
        for group in (*self._in_time, [self.fork]):
            for action in group:
                action.setEnabled(variant is not None)
        self.fork_unpulled.setEnabled(variant is not None and not snapshot.is_replay)
        self.close_fork.setEnabled(bool(variant and variant.fork))
        for action in (self.next_variant, self.previous_variant, self.ghosts):
            action.setEnabled(len(snapshot.variants) > 1)
        self.ghosts.setChecked(self._viewer.layout is TileLayout.GHOSTS)
        self.track.setChecked(self._viewer.tracking)
        self.loop.setChecked(snapshot.loop is not None)
        self.hand_back.setEnabled(bool(variant and variant.held))
        self.revert.setEnabled(self._bench.editor.can_revert)


def add_groups(menu: QMenu, *groups: list[QAction]) -> None:
    for group in groups:
        menu.addSeparator()
        menu.addActions(group)
