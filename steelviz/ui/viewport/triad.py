"""The world's axes as the camera sees them. A click on one looks along it."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from steelviz.render.palette import AXIS_COLORS, DARK, to_hex
from steelviz.ui.widgets.basic import tip
from steelviz.workbench.viewport.controller import ViewportController

_ARM, _RADIUS = 22.0, 7.0  # pixels
_SIDE = round(2 * (_ARM + _RADIUS + 1))


class Triad(QLabel):
    """It is painted again with every picture, so it keeps a pixmap until the camera turns."""

    def __init__(self, parent: QWidget, viewer: ViewportController) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self._drawn: object = None
        self.setFixedSize(_SIDE, _SIDE)
        self.setToolTip(
            tip("Click an axis to look along it, and again for the other side (Shift+X, Y or Z)")
        )

    def end_of(self, axis: int) -> QPointF:
        right, up, _ = (_ARM * self._viewer.camera.axes[:, axis]).tolist()
        return QPointF(_SIDE / 2 + right, _SIDE / 2 - up)

    def refresh(self) -> None:
        axes, ratio = self._viewer.camera.axes, self.devicePixelRatio()
        if (state := (axes.tobytes(), ratio)) == self._drawn:
            return
        self._drawn = state
        pixmap = QPixmap(round(_SIDE * ratio), round(_SIDE * ratio))
        pixmap.setDevicePixelRatio(ratio)
        pixmap.fill(Qt.GlobalColor.transparent)
        font = self.font()
        font.setPixelSize(10)
        font.setBold(True)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(font)
            for axis in np.argsort(axes[2]).tolist():  # the farthest first
                color, end = QColor(to_hex(AXIS_COLORS[axis])), self.end_of(axis)
                painter.setPen(QPen(color, 2.0))
                painter.drawLine(QPointF(_SIDE / 2, _SIDE / 2), end)
                disk = QRectF(end.x() - _RADIUS, end.y() - _RADIUS, 2 * _RADIUS, 2 * _RADIUS)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(color)
                painter.drawEllipse(disk)
                painter.setPen(QColor(to_hex(DARK.paper)))
                painter.drawText(disk, Qt.AlignmentFlag.AlignCenter, "XYZ"[axis])
        self.setPixmap(pixmap)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        gaps = [(self.end_of(axis) - event.position()).manhattanLength() for axis in range(3)]
        if event.button() is Qt.MouseButton.LeftButton and min(gaps) <= 1.5 * _RADIUS:
            self._viewer.look_along(gaps.index(min(gaps)))
        else:
            event.ignore()
