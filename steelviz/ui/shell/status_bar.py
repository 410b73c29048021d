"""A hint about the mouse, the alarm for an overflow in any variant, the legend and the device."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QStatusBar
from superqt import QElidingLabel

from steelviz.ui.panels.capacity import RepairButton
from steelviz.ui.shell.engine_switch import EngineSwitch
from steelviz.ui.shell.legend import Legend
from steelviz.ui.widgets.basic import Button, Text, button_text, tip
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.panels.capacity import describe_overflow, sounds_alarm
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench


class StatusBar(QStatusBar):
    def __init__(
        self, bench: Workbench, viewer: ViewportController, show_capacity: Callable[[], None]
    ) -> None:
        super().__init__()
        self._bench, self._viewer, self._show_capacity = bench, viewer, show_capacity
        self._overflowing = 0
        self.hint = QElidingLabel()
        self.hint.setTextFormat(Qt.TextFormat.PlainText)
        self.hint.setProperty("role", "muted")
        self.hint.setContentsMargins(8, 0, 0, 0)
        self.legend = Legend()
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.alarm = Button("alert", role="alert").with_text()
        self.alarm.setMaximumWidth(560)
        self.alarm.clicked.connect(self._investigate)
        self.repair = RepairButton(bench)
        self.engine = EngineSwitch(bench)
        self.device = Text(role="muted")
        self.device.setContentsMargins(6, 3, 8, 3)
        self.device.setToolTip("The device that simulates")
        self.addWidget(self.hint, 1)
        self.addPermanentWidget(self.alarm)
        self.addPermanentWidget(self.repair)
        self.addPermanentWidget(self.legend)
        self.addPermanentWidget(self.engine)
        self.addPermanentWidget(self.device)
        self.setSizeGripEnabled(False)
        self.alarm.hide()
        Refresher(self, self.refresh, bench, viewer.changed)

    def refresh(self) -> None:
        bench = self._bench
        self.engine.refresh()
        if bench.variant is None:
            return
        if (hint := self._viewer.hint()) != self.hint.text():
            self.hint.setText(hint)
        self.device.setText(bench.variant.frame.device)
        variants = bench.snapshot.variants
        self.legend.dropped.setVisible(any(len(v.frame.report.dropped) for v in variants))
        self.legend.show_residuals(bench.variant.frame.timeline.has_residuals)
        troubled = [
            i for i in (bench.focus, *range(len(variants))) if sounds_alarm(variants[i].frame)
        ]
        self.alarm.setVisible(bool(troubled))
        self.repair.show_for(troubled[0] if troubled else None)
        if troubled:
            self._overflowing = troubled[0]
            variant = variants[self._overflowing]
            self.alarm.setText(button_text(describe_overflow(variant.frame)))
            self.alarm.setToolTip(tip(f"In {variant.title}.", "Click to see its capacities."))

    def _investigate(self) -> None:
        self._bench.set_focus(self._overflowing)
        self._show_capacity()
