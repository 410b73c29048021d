"""The strip of the timeline: events above, the residual of each step, a ruler, and branches."""

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import (
    QBrush,
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from steelviz.render.palette import NO_RESIDUAL, residual_colors
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.images import to_image
from steelviz.ui.widgets.theme import COLORS, icon
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.panels.timeline.ruler import ticks
from steelviz.workbench.panels.timeline.strip import (
    MARK_WIDTH,
    EventGroup,
    Lane,
    Track,
    bar_heights,
    describe_branch,
)
from steelviz.workbench.workbench import Workbench

_ICONS = {
    "stop": ("close-octagon", "alert"),
    "lost": ("close-circle", "alert"),
    "overflow": ("alert", "alert"),
    "finding": ("stethoscope", "edited"),
    "breakpoint": ("record-circle", "alert"),
    "parting": ("call-split", "accent_ink"),
    "fork": ("source-fork", "accent_ink"),
    "setting": ("tune", "edited"),
    "drag": ("hand-back-right", "ink"),
    "reset": ("restore", "muted"),
    "spike": ("flash", "muted"),
}
_PARENT_OPACITY = 0.22
_SIDE = 7  # pixels; room for half a mark
_BARS_TOP, _BARS_HEIGHT = MARK_WIDTH + 3, 18
_RULER_TOP, _RULER_HEIGHT = _BARS_TOP + _BARS_HEIGHT, 12
_LANES_TOP, _LANE_HEIGHT = _RULER_TOP + _RULER_HEIGHT, 4
_SLOP = 4  # pixels that the mouse may travel in a click, or lie off an end of the loop
_NOTCH = 120  # Qt's units for one notch of the wheel
_PAN_RATE = 0.15  # of the view, for each notch
_HELP = "The wheel zooms, and a right-drag pans. Drag along the ruler to loop a range."


class TimelineStrip(QWidget):
    def __init__(self, bench: Workbench, travel: TimelineModel) -> None:
        super().__init__()
        self.track: Track | None = None
        self._bench, self._travel = bench, travel
        self._icons = {kind: icon(*look) for kind, look in _ICONS.items()}
        self._scrubbed: int | None = None  # the step under the mouse, ahead of the worker
        self._pressed = 0.0  # the pixel at which a button went down
        self._anchor: int | None = None  # the end of a range that stays, while the other is dragged
        self._marked: range | None = None  # that range, once the mouse has moved
        self._panned: float | None = None  # the mouse's last pixel, in a pan
        self.setMouseTracking(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setFixedHeight(_LANES_TOP)
        self.setMinimumWidth(120)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click or drag to go to a step")

    def refresh(self) -> None:
        self.track = self._travel.track(self.width() - 2 * _SIDE)
        self.setFixedHeight(_LANES_TOP + _LANE_HEIGHT * len(self.track.lanes if self.track else ()))
        self.update()

    def bar_of(self, step: int) -> QPointF:
        assert self.track is not None
        return QPointF(_SIDE + self.track.middle_of(step), _BARS_TOP + _BARS_HEIGHT / 2)

    def ruler_of(self, step: int) -> QPointF:
        return QPointF(self.bar_of(step).x(), _RULER_TOP + _RULER_HEIGHT / 2)

    def resizeEvent(self, event: object) -> None:
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (track := self.track) is None:
            return
        with QPainter(self) as painter:
            painter.translate(_SIDE, 0)
            painter.setClipRect(0, 0, track.width, self.height())
            self._paint_bars(painter, track)
            self._paint_loop(painter, track)
            self._paint_ruler(painter, track)
            for index, lane in enumerate(track.lanes):
                left, right = track.x_of(lane.start), track.x_of(lane.branch.last)
                top, color = _LANES_TOP + index * _LANE_HEIGHT, QColor(COLORS["faint"])
                painter.fillRect(QRectF(left, top + 1, max(right - left, 2), 3), color)
                painter.fillRect(QRectF(left, _LANES_TOP - 1, 1, top - _LANES_TOP + 2), color)
            painter.setClipping(False)
            for mark in track.marks:
                box = QRect(round(mark.x - MARK_WIDTH / 2), 0, MARK_WIDTH, MARK_WIDTH)
                self._icons[mark.events[0].kind].paint(painter, box)
            self._paint_playhead(painter, track)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.track:
            QToolTip.showText(event.globalPos(), tip(*self._tell(self.track, event.pos())), self)
            return True
        return super().event(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if (track := self.track) is None:
            return
        across, down = event.angleDelta().x() / _NOTCH, event.angleDelta().y() / _NOTCH
        if abs(across) > abs(down) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._travel.zoom.pan(-_PAN_RATE * (across or down), track.span)
        else:
            self._travel.zoom.zoom(down, track.steps_at(event.position().x() - _SIDE), track.span)
        self.refresh()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (track := self.track) is None:
            return
        place = event.position()
        self._pressed = x = place.x() - _SIDE
        if event.button() is not Qt.MouseButton.LeftButton:
            self._panned = x
        elif _is_on_ruler(place) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            far_end = self._far_end(track, x)
            self._anchor = track.step_at(x) if far_end is None else far_end
        else:
            match self._part_at(track, place):
                case EventGroup(events=[first, *_]) if first.kind == "parting":
                    self._travel.go_to_parting(self._bench.focus)
                case EventGroup(events=[first, *_]):
                    self._travel.reach(first.step + 1)
                case Lane(branch=branch):
                    self._travel.switch_branch(branch.id)
                case _:
                    self._scrub(track, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (track := self.track) is None:
            return
        x = event.position().x() - _SIDE
        if self._panned is not None:
            self._travel.zoom.pan((self._panned - x) / track.width, track.span)
            self._panned = x
            self.refresh()
        elif self._anchor is not None:
            if self._marked or abs(x - self._pressed) > _SLOP:
                first, last = sorted([self._anchor, track.step_at(x)])
                self._marked = range(max(first, track.timeline.first), last + 1)
                self.update()
        elif self._scrubbed is not None:
            self._scrub(track, event)
        elif not _is_on_ruler(event.position()):
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        elif self._far_end(track, x) is None:
            self.setCursor(Qt.CursorShape.IBeamCursor)
        else:
            self.setCursor(Qt.CursorShape.SizeHorCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._marked:
            self._travel.loop(self._marked[0], self._marked[-1])
        elif self._anchor is not None and self.track:
            self._bench.go_to(self.track.step_at(self._pressed))
        self._scrubbed = self._anchor = self._marked = self._panned = None
        self.update()

    def _loop(self, track: Track) -> range | None:
        loop = self._bench.snapshot.loop
        return track.clock.steps_of(loop) if loop else None

    def _far_end(self, track: Track, x: float) -> int | None:
        """If one end of the loop is at this pixel, return the step at the other."""
        if (steps := self._loop(track)) is None:
            return None
        ends = (track.x_of(steps.start), steps[-1]), (track.x_of(steps.stop), steps[0])
        distance, other = min((abs(edge - x), other) for edge, other in ends)
        return other if distance <= _SLOP else None

    def _scrub(self, track: Track, event: QMouseEvent) -> None:
        # Just past an end of a zoomed view lies its next step, and not a far one.
        step = track.step_at(min(max(event.position().x() - _SIDE, -1.0), track.width))
        if step != self._scrubbed:
            self._scrubbed = step
            self._bench.go_to(step)
            self.update()

    def _part_at(self, track: Track, place: QPointF) -> EventGroup | Lane | None:
        if place.y() < _BARS_TOP:
            return track.mark_at(place.x() - _SIDE)
        return track.lane_at(place.x() - _SIDE, int((place.y() - _LANES_TOP) // _LANE_HEIGHT))

    def _tell(self, track: Track, place: QPoint) -> list[str]:
        match self._part_at(track, QPointF(place)):
            case EventGroup() as mark:
                return mark.lines
            case Lane(branch=branch):
                return [describe_branch(branch), "Click to switch to this branch."]
        return [*track.describe(place.x() - _SIDE), _HELP]

    def _paint_bars(self, painter: QPainter, track: Track) -> None:
        def band(start: int, stop: int) -> QRectF:
            left, right = np.clip([track.x_of(start), track.x_of(stop)], 0, track.width).tolist()
            return QRectF(left, _BARS_TOP, right - left, _BARS_HEIGHT)

        timeline, ground = track.timeline, QColor(COLORS["field"])
        painter.fillRect(band(0, track.span), QColor(COLORS["stripe"]))
        painter.fillRect(band(0, timeline.last), ground)
        layers = ((track.parent_residuals, _PARENT_OPACITY), (track.residuals, 1.0))
        heights = bar_heights(np.concatenate([residuals for residuals, _ in layers]))
        filled = np.arange(_BARS_HEIGHT)[::-1, None] < _BARS_HEIGHT * heights
        parts = np.hsplit(filled, [len(track.parent_residuals)])
        for (residuals, opacity), part in zip(layers, parts, strict=True):
            colors = residual_colors(residuals)
            colors[:] = colors if timeline.has_residuals else NO_RESIDUAL
            bars = to_image(colors[None], opacity * part)
            painter.drawImage(0, _BARS_TOP, bars)
        if timeline.first:
            gone = band(0, timeline.first)
            ground.setAlpha(190)
            painter.fillRect(gone, ground)
            painter.fillRect(gone, QBrush(QColor(COLORS["line"]), Qt.BrushStyle.BDiagPattern))
            if gone.width() > self.fontMetrics().horizontalAdvance(" not kept "):
                painter.setPen(QColor(COLORS["muted"]))
                painter.drawText(gone, Qt.AlignmentFlag.AlignCenter, "not kept")

    def _paint_loop(self, painter: QPainter, track: Track) -> None:
        if (steps := self._marked or self._loop(track)) is None:
            return
        left, right = track.x_of(steps.start), track.x_of(steps.stop)
        color, height = QColor(COLORS["accent_ink"]), _LANES_TOP - _BARS_TOP
        for x in (left, right - 1):
            painter.fillRect(QRectF(x, _BARS_TOP, 1, height), color)
        color.setAlpha(55)
        painter.fillRect(QRectF(left, _BARS_TOP, right - left, height), color)

    def _paint_ruler(self, painter: QPainter, track: Track) -> None:
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(QColor(COLORS["muted"]))
        for x, label in ticks(track):
            painter.fillRect(QRectF(round(x), _RULER_TOP, 1, 6), QColor(COLORS["faint"]))
            if x + 3 + painter.fontMetrics().horizontalAdvance(label) <= track.width:
                painter.drawText(round(x) + 3, _LANES_TOP - 2, label)
        if track.is_zoomed:  # where the view lies in the whole run
            scale, top = track.width / track.span, _BARS_TOP - 3
            painter.fillRect(QRectF(0, top, track.width, 2), QColor(COLORS["line"]))
            length = max(scale * len(track.view), 4.0)
            left = min(scale * track.view.start, track.width - length)
            painter.fillRect(QRectF(left, top, length, 2), QColor(COLORS["accent_ink"]))

    def _paint_playhead(self, painter: QPainter, track: Track) -> None:
        shown = track.variant.frame.step - 1 if self._scrubbed is None else self._scrubbed
        x = round(track.middle_of(shown))
        if not 0 <= x <= track.width:
            return
        line = QLineF(x, _BARS_TOP, x, _RULER_TOP + 1)
        for color, width in (("frame", 4), ("ink", 2)):
            painter.setPen(QPen(QColor(COLORS[color]), width))
            painter.drawLine(line)


def _is_on_ruler(place: QPointF) -> bool:
    return _RULER_TOP <= place.y() < _LANES_TOP
