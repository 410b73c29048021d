"""An arrow of a known force, with the buttons that change the scale."""

from PySide6.QtCore import QPointF, QSize
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from steelviz.render.forces import ARROW_LENGTH, LONGEST_ARROW
from steelviz.render.palette import FORCE, to_hex
from steelviz.render.view import Overlay
from steelviz.ui.widgets.actions import ViewActions
from steelviz.ui.widgets.basic import Button, Card, Text, padded, row, tip
from steelviz.ui.widgets.theme import legible
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.viewport.controller import ViewportController

_HEAD = 9.0  # pixels


class ScaleArrow(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setFixedSize(round(ARROW_LENGTH), 12)

    def paintEvent(self, event: QPaintEvent) -> None:
        color, y, neck = QColor(legible(to_hex(FORCE))), self.height() / 2, ARROW_LENGTH - _HEAD
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(color, 2.4))
            painter.drawLine(QPointF(0, y), QPointF(neck, y))
            painter.setPen(QPen(color, 0))
            painter.setBrush(color)
            head = QPointF(neck, y - 4), QPointF(ARROW_LENGTH, y), QPointF(neck, y + 4)
            painter.drawPolygon(head)


class ForceLegend(Card):
    def __init__(self, parent: QWidget, viewer: ViewportController, actions: ViewActions) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.force = Text()
        self.force.setMinimumWidth(self.fontMetrics().horizontalAdvance("0.005 N"))
        buttons = [Button.of(action) for action in (actions.shorter, actions.longer, actions.fit)]
        self.shorter, self.longer, self.fit_button = buttons
        for button in buttons:
            button.setIconSize(QSize(14, 14))
        tools = row(*buttons)
        tools.setSpacing(0)
        self.setLayout(padded(row(ScaleArrow(), self.force, tools), 8, 1))
        self.setToolTip(
            tip(
                "An arrow of this length, seen from the side, is this force.",
                f"One of over {LONGEST_ARROW / ARROW_LENGTH:g} times as much is cut, and is thick.",
            )
        )
        self.hide()

    def refresh(self) -> None:
        is_shown = Overlay.FORCES in self._viewer.shown_overlays
        self.setVisible(is_shown)
        if is_shown:
            self.force.setText(quantity(self._viewer.force_scale.newtons, "N"))
            self.adjustSize()
