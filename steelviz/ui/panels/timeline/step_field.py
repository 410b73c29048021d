"""Shows the number of the present step, and goes to a step, a time or a range typed into it."""

from PySide6.QtCore import QTimer
from PySide6.QtGui import QFocusEvent

from steelviz.ui.widgets.basic import Field, tip
from steelviz.workbench.panels.timeline.panel import TimelineModel

_HELP = (
    "The step whose rows are shown, counted from 0.",
    "Type a step or a time to go there (Ctrl+J), such as 1200 or 2.5s.",
    "Type a range to loop it, such as 1200:1800 or 2s:3s.",
)


class StepField(Field):
    def __init__(self, travel: TimelineModel) -> None:
        super().__init__("1200 or 2.5s", tip(*_HELP))
        self._shown = ""
        self.ensurePolished()
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("step 000,000") + 18)
        self.returnPressed.connect(lambda: travel.go_to_typed(self.text()))

    def show_step(self, name: str) -> None:
        self._shown = name
        if not self.hasFocus():
            self.setText(name)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        QTimer.singleShot(0, self, self._select)  # after the click, which would deselect

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.setText(self._shown)

    def _select(self) -> None:
        if self.hasFocus() and not self.isModified():
            self.selectAll()
