"""What the window puts away while a replay is open, since a replay has no solver behind it."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QActionGroup, QResizeEvent
from PySide6.QtWidgets import QWidget

from steelviz.ui.widgets.basic import Text, column, padded

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_USABLE = ("Scenes", "Lesson", "Selection", "Plots", "Signals")  # by their docks' names
_LACKS = {
    "Model": "model",
    "Options": "options",
    "Rows": "rows",
    "Row": "rows",
    "Convergence": "iterations",
    "Findings": "model to check",
    "Sweep": "options to sweep",
    "Tune": "servos to tune",
    "Compare": "model to run again",
    "Breakpoints": "steps to break on",
    "Capacity": "buffers",
}


class Cover(QWidget):
    """Hides all of a panel."""

    def __init__(self, panel: QWidget, lack: str) -> None:
        super().__init__(panel)
        self.setObjectName("page")
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        words = f"A replay has no {lack}.\nIt holds only poses and metrics: see Plots."
        self.text = Text(words, "muted", wrap=True)
        self.text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(padded(column(self.text)))
        self.hide()
        self.resize(panel.size())
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QResizeEvent):
            self.resize(event.size())
        return False


class ReplayMode:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self._active = False
        self.covers = {
            dock.panel: Cover(dock.panel, _LACKS.get(dock.objectName(), "model or solver"))
            for dock in window.docks.all
            if dock.objectName() not in _USABLE
        }
        # While a group is disabled, so are its actions, whatever their owners make of them.
        self._needing_a_solver = QActionGroup(window)
        self._needing_a_solver.setExclusionPolicy(QActionGroup.ExclusionPolicy.None_)
        commands = window.commands
        for action in (
            *(commands.playback, commands.worst, commands.worse, commands.fork),
            *(commands.earlier, commands.later, *commands.overlays.values()),
            *window.status.engine.entries,
            *(a for panel in self.covers for group in panel.menu_actions.values() for a in group),
        ):
            self._needing_a_solver.addAction(action)
        self._hidden = (
            *(window.timeline.worst, window.timeline.worst_list, window.timeline.fork),
            *(window.transport.overlays, window.status.legend, window.status.engine),
        )
        window.bench.opened.connect(self._refresh)  # at once, or a panel would try to show it

    def _refresh(self) -> None:
        window = self._window
        if self._active != window.bench.snapshot.is_replay:
            self._active = active = not self._active
            self._needing_a_solver.setEnabled(not active)
            for widget in self._hidden:
                widget.setVisible(not active)
            for panel, cover in self.covers.items():
                panel.covered = active
                panel.setEnabled(not active)
                cover.setVisible(active)
                cover.raise_()
                panel.refresher.soon()
            if active:
                window.docks.reveal(window.plots)
