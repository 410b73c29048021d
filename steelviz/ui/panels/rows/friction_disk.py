"""A pair of friction rows on their disk, with the path that the iterations took."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.theme import COLORS
from steelviz.workbench.panels.rows.facts import Disk
from steelviz.workbench.text.quantities import quantity

_LINE = 17  # pixels


class DiskView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.disk: Disk | None = None
        self._sweep = -1
        self.setFixedWidth(124)

    def show_disk(self, disk: Disk | None, iteration: int | None) -> None:
        self.disk = disk
        self.setVisible(disk is not None)
        if disk:
            self._sweep = min(iteration or len(disk.radii), len(disk.radii)) - 1
            length = quantity(np.hypot(*disk.impulses[self._sweep]), disk.unit)
            radius = quantity(disk.radii[self._sweep], disk.unit)
            self.setToolTip(
                tip(
                    f"The pair's impulse is {length}, and the disk's radius {radius}.",
                    "This row is along the horizontal. Each small dot is an earlier iteration.",
                )
            )
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (disk := self.disk) is None:
            return
        path, radius = disk.impulses[: self._sweep + 1], float(disk.radii[self._sweep])
        reach = max(float(np.abs(disk.impulses).max()), float(disk.radii.max()))
        half = min(self.width(), self.height() - 2 * _LINE) / 2 - 6
        scale = half / reach if 0.0 < reach < np.inf else 0.0
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for top, text in (
                (0, "Disk"),
                (self.height() - _LINE, disk.verdict(self._sweep)),
            ):
                box = QRectF(0, top, self.width(), _LINE)
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)
            painter.translate(QRectF(self.rect()).center())
            painter.setPen(QColor(COLORS["accent_ink"]))
            painter.setBrush(QColor(COLORS["chosen"]))
            painter.drawEllipse(QPointF(), scale * radius, scale * radius)
            painter.setPen(QColor(COLORS["faint"]))
            painter.drawLine(QPointF(-half, 0), QPointF(half, 0))
            painter.drawLine(QPointF(0, -half), QPointF(0, half))
            points = [QPointF(scale * x, -scale * y) for x, y in np.nan_to_num(path).tolist()]
            color = QColor(COLORS["selection"])
            painter.setPen(QPen(color, 1))
            painter.setBrush(color)
            painter.drawPolyline(points)
            for point in points:
                painter.drawEllipse(point, 1.2, 1.2)
            painter.drawEllipse(points[-1], 3.5, 3.5)
