"""What the colours of the rows mean, in the viewport and in the table."""

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from steelviz.render.palette import DROPPED, RESIDUAL_TICKS, RESIDUAL_TITLE, scale_colors, to_hex
from steelviz.ui.widgets.basic import Text, Tinted, row, tip
from steelviz.ui.widgets.theme import COLORS

_WIDTH, _HEIGHT, _INSET = 230, 22, 18
_PLACES = np.linspace(0.0, 1.0, len(RESIDUAL_TICKS))


class ResidualScale(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(_WIDTH, _HEIGHT)
        self._bar = QRectF(_INSET, 2, _WIDTH - 2 * _INSET, 7)
        self._gradient = QLinearGradient(self._bar.topLeft(), self._bar.topRight())
        for place in _PLACES:
            self._gradient.setColorAt(place, QColor(to_hex(scale_colors(place))))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            font = painter.font()
            font.setPixelSize(10)
            painter.setFont(font)
            painter.setPen(QColor(COLORS["muted"]))
            painter.fillRect(self._bar, self._gradient)
            for place, (_, text) in zip(_PLACES, RESIDUAL_TICKS, strict=True):
                half = painter.fontMetrics().horizontalAdvance(text) / 2
                painter.drawText(round(_INSET + place * self._bar.width() - half), 20, text)


class Legend(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.dropped = Tinted("× dropped", to_hex(DROPPED))
        self._title, self._scale = Text(RESIDUAL_TITLE, "note"), ResidualScale()
        self.setLayout(row(self.dropped, self._title, self._scale))
        self.setToolTip(tip("Each mark is a row. Blue ones are solved; red ones did not converge."))
        self.dropped.hide()

    def show_residuals(self, has_them: bool) -> None:
        self._title.setText(RESIDUAL_TITLE if has_them else "no residuals on this engine")
        self._scale.setVisible(has_them)
