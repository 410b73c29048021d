"""The line that starts a check or a sweep, shows how far it has come, and cancels it."""

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget
from superqt import QElidingLabel

from steelviz.ui.widgets.basic import column, row, set_role, tip
from steelviz.ui.widgets.buttons import TextButton
from steelviz.workbench.panels.background_task import BackgroundTask


class TaskBar(QWidget):
    def __init__(self, study: BackgroundTask[Any]) -> None:
        super().__init__()
        self._study = study
        self.status = QElidingLabel()
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.progress = QProgressBar()
        self.progress.setTextVisible(False)
        self.cancel = TextButton("Cancel", "close", "Stop, and keep what has been found")
        self.cancel.clicked.connect(study.cancel)
        lines, layout = column(self.status, self.progress), row(self.cancel)
        lines.setSpacing(1)
        layout.insertLayout(0, lines, 1)
        self.setLayout(layout)
        self.show_state("")

    def show_state(self, idle: str, role: str = "muted") -> None:
        """`idle` is said while nothing is under way."""
        activity = self._study.activity
        self.progress.setVisible(activity is not None)
        self.cancel.setVisible(activity is not None)
        text = f"{activity.what}…" if activity else idle
        if text != self.status.text():
            self.status.setText(text)
            self.status.setToolTip(tip(text))
        set_role(self.status, "" if activity else role)
        if activity:
            self.progress.setMaximum(activity.total)
            self.progress.setValue(activity.done)
