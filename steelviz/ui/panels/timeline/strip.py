"""The strip of the timeline: events above, the residual of every step, and branches below."""

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPoint, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from steelviz.render.palette import NO_RESIDUAL, residual_colors
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.images import to_image
from steelviz.ui.widgets.theme import COLORS, icon
from steelviz.workbench.panels.timeline.panel import TimelineModel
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
_BARS_TOP, _BARS_HEIGHT = MARK_WIDTH + 2, 20
_LANES_TOP, _LANE_HEIGHT = _BARS_TOP + _BARS_HEIGHT + 1, 5


class TimelineStrip(QWidget):
    def __init__(self, bench: Workbench, travel: TimelineModel) -> None:
        super().__init__()
        self.track: Track | None = None
        self._bench, self._travel = bench, travel
        self._icons = {kind: icon(*look) for kind, look in _ICONS.items()}
        self._scrubbed: int | None = None  # the step under the mouse, ahead of the worker
        self.setFixedHeight(_LANES_TOP + 2 * _LANE_HEIGHT)
        self.setMinimumWidth(120)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click or drag to go to a step")

    def refresh(self) -> None:
        variants = self._bench.snapshot.variants
        room = self.width() - 2 * _SIDE
        self.track = Track(variants, self._bench.focus, room) if variants else None
        self.update()

    def bar_of(self, step: int) -> QPointF:
        assert self.track is not None
        return QPointF(_SIDE + self.track.middle_of(step), _BARS_TOP + _BARS_HEIGHT / 2)

    def resizeEvent(self, event: object) -> None:
        self.refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (track := self.track) is None:
            return
        with QPainter(self) as painter:
            painter.translate(_SIDE, 0)
            self._paint_bars(painter, track)
            for index, lane in enumerate(track.lanes):
                left, right = track.x_of(lane.start), track.x_of(lane.branch.last)
                top, color = _LANES_TOP + index * _LANE_HEIGHT, QColor(COLORS["faint"])
                painter.fillRect(QRectF(left, top + 1, max(right - left, 2), 3), color)
                painter.fillRect(QRectF(left, _LANES_TOP - 1, 1, top - _LANES_TOP + 2), color)
            for mark in track.marks:
                box = QRect(round(mark.x - MARK_WIDTH / 2), 0, MARK_WIDTH, MARK_WIDTH)
                self._icons[mark.events[0].kind].paint(painter, box)
            self._paint_playhead(painter, track)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self.track:
            QToolTip.showText(event.globalPos(), tip(*self._tell(self.track, event.pos())), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() is not Qt.MouseButton.LeftButton or self.track is None:
            return
        match self._part_at(self.track, event.position()):
            case EventGroup(events=[first, *_]) if first.kind == "parting":
                self._travel.go_to_parting(self._bench.focus)
            case EventGroup(events=[first, *_]):
                self._bench.go_to(first.step)
            case Lane(branch=branch):
                self._travel.switch_branch(branch.id)
            case _:
                self._scrub(self.track, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._scrubbed is not None and self.track:
            self._scrub(self.track, event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._scrubbed = None
        self.update()

    def _scrub(self, track: Track, event: QMouseEvent) -> None:
        step = track.step_at(event.position().x() - _SIDE)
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
        return track.describe(place.x() - _SIDE)

    def _paint_bars(self, painter: QPainter, track: Track) -> None:
        def band(start: int, stop: int) -> QRectF:
            return QRectF(track.x_of(start), _BARS_TOP, track.x_of(stop - start), _BARS_HEIGHT)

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

    def _paint_playhead(self, painter: QPainter, track: Track) -> None:
        shown = track.variant.frame.step - 1 if self._scrubbed is None else self._scrubbed
        x = round(track.middle_of(shown))
        line = QLineF(x, _BARS_TOP - 1, x, _LANES_TOP)
        for color, width in (("frame", 4), ("ink", 2)):
            painter.setPen(QPen(QColor(COLORS[color]), width))
            painter.drawLine(line)
