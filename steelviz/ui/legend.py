"""What the colours of the rows mean."""

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from steelviz.render.palette import DROPPED, RESIDUAL_TICKS, RESIDUAL_TITLE, scale_colors, to_hex
from steelviz.ui.controls import Card, tip
from steelviz.ui.theme import COLORS

_WIDTH, _HEIGHT, _INSET = 244, 46, 10


class ResidualLegend(Card):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setFixedSize(_WIDTH, _HEIGHT)
        self.setToolTip(tip("Each mark is a row. Blue ones are solved; red ones did not converge."))
        self._dropped = False
        self._gradient = QLinearGradient(_INSET, 0, _WIDTH - _INSET, 0)
        for position in np.linspace(0.0, 1.0, len(RESIDUAL_TICKS)):
            self._gradient.setColorAt(position, QColor(to_hex(scale_colors(position))))

    def name_dropped(self, wanted: bool) -> None:
        """Add the mark of dropped contacts."""
        if wanted != self._dropped:
            self._dropped = wanted
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(QColor(COLORS["muted"]))
            bar = QRectF(_INSET, 20, _WIDTH - 2 * _INSET, 6)
            painter.fillRect(bar, self._gradient)
            painter.drawText(_INSET, 15, RESIDUAL_TITLE)
            if self._dropped:
                with_title = bar.adjusted(0, -16, 0, 0)
                painter.save()
                painter.setPen(QColor(to_hex(DROPPED)))
                painter.drawText(with_title, Qt.AlignmentFlag.AlignRight, "× dropped")
                painter.restore()
            for share, (_, text) in zip(
                np.linspace(0.0, 1.0, len(RESIDUAL_TICKS)), RESIDUAL_TICKS, strict=True
            ):
                width = painter.fontMetrics().horizontalAdvance(text)
                left = bar.left() + share * bar.width() - width / 2
                painter.drawText(round(min(max(left, bar.left()), bar.right() - width)), 39, text)
