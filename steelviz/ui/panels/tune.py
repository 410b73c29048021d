"""The servos' figures and responses, and the gains that were tried for them."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QButtonGroup, QStackedLayout, QWidget

from steelviz.ui.widgets.basic import (
    Field,
    Scroller,
    Text,
    breakable,
    column,
    padded,
    row,
    set_role,
    tip,
)
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.chart_view import ChartView
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, LiveModel, Role, Table
from steelviz.ui.widgets.task_bar import TaskBar
from steelviz.ui.widgets.theme import COLORS
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.tune import (
    ServoLine,
    TuneTask,
    gain_chart,
    lines_of,
    notes_on,
    phase_chart,
    step_chart,
)
from steelviz.workbench.workbench import Workbench

_HEADINGS = (
    Heading("Joint", "The joint that the servo drives", 118),
    Heading("Rise, s", "From 10% to 90% of its travel", 50, numeric=True),
    Heading("Overshoot", "Past where it ends, as a share of the step", 70, numeric=True),
    Heading("Settling, s", "Until it stays within 2% of the step", 70, numeric=True),
    Heading("Error", "From where it ends to its target", 76, numeric=True),
    Heading("Hz", "The bandwidth, at which its gain is down by 3 dB", 46, numeric=True),
    Heading("ke", "The stiffness, target_ke", 60, numeric=True),
    Heading("kd", "The damping, target_kd", 56, numeric=True),
    Heading("Effort", "Whether the step took its drive to the effort limit", 80, numeric=True),
)
_INVITATION = (
    "Tune gives each servo of the focused variant a step and a sine sweep, on a copy in its pose. "
    "Then it tries better gains. With no bandwidth or damping ratio, it changes only the "
    "servos that ring or sag."
)


class ServosModel(LiveModel):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.lines: list[ServoLine] = []

    def cell(self, line: int, column: int, role: int) -> object:
        if line >= len(self.lines):
            return None
        if role == Role.ForegroundRole and self.lines[line].is_fixed:
            return QColor(COLORS["accent_ink"])
        return self.lines[line].cells[column] if role == Role.DisplayRole else None


class TunePanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.tuner = TuneTask(bench)
        self.bind(self.tuner)
        self._shown: object = None

        self.joint = Field("all joints", tip("A joint's label, in which * matches any text"))
        self.bandwidth = Field("Hz", tip("The wanted bandwidth. With none, the stiffness is kept."))
        self.damping = Field("1", tip("The wanted damping ratio. 1 has no overshoot."))
        self.start = TextButton("Tune", "play", "Test the servos, and try better gains", "primary")
        self.apply = TextButton("Apply", "check", "Give the variant the gains that were tried")
        self.bar = TaskBar(self.tuner)
        self.hint = Text(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.model = ServosModel()
        self.view = Table(self.model)
        self.view.setAutoScroll(True)
        self.step = ChartView("s")
        self.gain, self.phase = ChartView("", log_x=True), ChartView("", log_x=True)
        self.notes = Text(wrap=True)
        self.switches = {
            "Step": TextButton("Step", "", "The picked servo's response to a step", ""),
            "Gain": TextButton("Gain", "", "How far it follows a sine, against frequency", ""),
            "Phase": TextButton("Phase", "", "How late it follows a sine, against frequency", ""),
            "Notes": TextButton("Notes", "", "How it was tested, and what bounded its gains", ""),
        }
        self.results = self._lay_out_results()
        goal = Text("Bandwidth"), self.bandwidth, Text("Damping"), self.damping
        asking = Turning(
            row(self.joint, *goal, stretch=self.joint),
            row(self.start, self.apply, None, *self.switches.values()),
            across=(1, 0),
        )
        layout = padded(column(asking, self.bar, self.results, stretch=self.results), 6, 6)
        layout.addWidget(self.hint, 1)
        self.setLayout(layout)

        for field in (self.bandwidth, self.damping):
            field.setFixedWidth(48)
        for field in (self.joint, self.bandwidth, self.damping):
            field.returnPressed.connect(self._start)
        self.start.clicked.connect(self._start)
        self.apply.clicked.connect(self.tuner.apply)
        self.view.selectionModel().currentRowChanged.connect(self._show_servo)

    def refresh(self) -> None:
        tuner = self.tuner
        self.start.setEnabled(self.bench.variant is not None)
        self.bar.show_state("")
        self.bar.setVisible(tuner.activity is not None)
        if (state := (tuner.result, tuner.refusal or tuner.failure)) != self._shown:
            self._shown = state
            self._show_result()

    def _lay_out_results(self) -> QWidget:
        """The panel is small, so the charts and the notes take turns next to the table."""
        words = Scroller()
        words.show_page(column(self.notes, None))
        pages, group = QStackedLayout(), QButtonGroup(self)
        shown = self.step, self.gain, self.phase, words
        for switch, page in zip(self.switches.values(), shown, strict=True):
            switch.setCheckable(True)
            group.addButton(switch, pages.addWidget(page))
        group.idToggled.connect(lambda *_: pages.setCurrentIndex(group.checkedId()))
        self.switches["Step"].setChecked(True)
        return Turning(self.view, pages, across=(3, 2), down=(2, 3))

    def _start(self) -> None:
        self.tuner.start(self.joint.text(), self.bandwidth.text(), self.damping.text())

    def _show_result(self) -> None:
        failure = self.tuner.refusal or self.tuner.failure
        result = None if failure else self.tuner.result
        self.model.lines = lines_of(result) if result else []
        self.model.show_lines(len(self.model.lines))
        self.results.setVisible(result is not None)
        self.apply.setEnabled(bool(result and result.fix))
        for switch in self.switches.values():
            switch.setEnabled(result is not None)
        self.hint.show_text(breakable(failure) or ("" if result else _INVITATION))
        set_role(self.hint, "alert" if failure else "muted")
        if result:
            self.view.setCurrentIndex(self.model.index(0, 0))
            self._show_servo()
            if result.notes:  # such as that the base was held, which is to be read before Apply
                self.switches["Notes"].setChecked(True)

    def _show_servo(self) -> None:
        line, result = self.view.currentIndex().row(), self.tuner.result
        if result and 0 <= line < len(self.model.lines):
            servo = self.model.lines[line].servo
            self.step.show_chart(step_chart(servo))
            self.gain.show_chart(gain_chart(servo))
            self.phase.show_chart(phase_chart(servo))
            self.notes.setText(breakable("\n".join(notes_on(result, servo))))
