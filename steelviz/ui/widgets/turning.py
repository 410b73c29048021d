"""Parts that stand side by side in a wide panel, and one under another in a narrow one."""

from collections.abc import Sequence

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QWidget

_ACROSS, _DOWN = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
NARROW = 600  # px; a column beside the viewport is narrower, and the place under it is wider


class Turning(QWidget):
    def __init__(
        self, *parts: QWidget | QLayout, across: Sequence[int] = (), down: Sequence[int] = ()
    ) -> None:
        """`across` and `down` are the parts' shares of the spare room, in each direction."""
        super().__init__()
        self._shares = {_ACROSS: across, _DOWN: down}
        self._box = QBoxLayout(_ACROSS, self)
        self._box.setContentsMargins(0, 0, 0, 0)
        self._box.setSpacing(6)
        for part in parts:
            if isinstance(part, QLayout):
                self._box.addLayout(part)
            else:
                self._box.addWidget(part)
        self._turn(_ACROSS)

    def minimumSizeHint(self) -> QSize:
        """It can be as narrow as its widest part, whichever way they stand now."""
        items = map(self._box.itemAt, range(self._box.count()))
        widest = max(item.minimumSize().width() for item in items if item)
        return QSize(widest, self._box.minimumSize().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        direction = _DOWN if self.width() < NARROW else _ACROSS
        if direction is not self._box.direction():
            self._turn(direction)

    def _turn(self, direction: QBoxLayout.Direction) -> None:
        self._box.setDirection(direction)
        shares = self._shares[direction]
        for index in range(self._box.count()):
            self._box.setStretch(index, shares[index] if shares else 0)
        self.updateGeometry()
