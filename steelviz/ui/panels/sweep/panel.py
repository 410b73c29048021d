"""Error against cost, for the settings that the user chooses to vary."""

import math
from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QButtonGroup, QStackedLayout, QWidget

from steelviz.analysis.trials import Sweep, Trial
from steelviz.protocol.state import SessionState
from steelviz.ui.panels.sweep.plot import SweepPlot
from steelviz.ui.widgets.basic import (
    Choice,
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
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, LiveModel, Role, Table
from steelviz.ui.widgets.task_bar import TaskBar
from steelviz.ui.widgets.theme import COLORS
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.sweep import SweepTask, remark, suggest_axis, variable
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_HEADINGS = (
    Heading("Settings", "What this trial changed"),
    Heading("Error", "The worst of any step", 96, numeric=True),
    Heading("Cost", "Seconds of the clock for one simulated second", 70, numeric=True),
    Heading("  Warnings", "What a check of this trial finds", 116),
)
_READY_MADE, _TYPED = "More iterations, or smaller steps?", "As typed"
_A_SIGNAL = "a signal"
_INVITATION = (
    "A sweep runs the focused variant from its start, once for each combination of the values, "
    "and weighs each run's error against its cost."
)


class TrialsModel(LiveModel):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.result: Sweep | None = None

    def cell(self, line: int, column: int, role: int) -> object:
        if (result := self.result) is None or line >= len(result.trials):
            return None
        trial = result.trials[line]
        if role == Role.ForegroundRole and trial is result.cheapest_clean:
            return QColor(COLORS["accent_ink"])
        if role == Role.ForegroundRole and column == len(_HEADINGS) - 1:
            return QColor(COLORS["muted" if trial.clean else "edited"])
        if role != Role.DisplayRole:
            return None
        unit = result.unit.partition(" or ")[0]
        error = quantity(trial.error, unit) if math.isfinite(trial.error) else "–"
        cost = quantity(trial.cost, "s/s") if math.isfinite(trial.cost) else "–"
        return (trial.label, error, cost, f"  {remark(result, trial)}")[column]


class SweepPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.sweeper = SweepTask(bench)
        self.bind(self.sweeper)
        self._errors: tuple[str, ...] = ()
        self._shown: object = None

        self.question = Choice("What to vary")
        self.values = Field(
            "or type NAME=V1,V2…",
            tip("Any settings or model edits: iterations=4,12 baumgarte=0.1,0.4", "Enter sweeps."),
        )
        self.error = Choice(tip("What counts as the error. Drift is how far any row is violated."))
        self.signal = Field(
            "such as joint:knee:error",
            tip("Its largest magnitude counts. Type its name, or right-click it under Signals."),
        )
        self.signal.hide()
        for choice, width in ((self.question, 232), (self.error, 104)):
            choice.setFixedWidth(width)
        self.start = TextButton("Sweep", "play", "Pause, and try these on forks", "primary")
        self.bar = TaskBar(self.sweeper)
        self.hint = Text(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.plot = SweepPlot()
        self.model = TrialsModel()
        self.view = Table(self.model)
        self.view.setAutoScroll(True)
        self.verdict = Text(wrap=True)
        self.show_verdict = TextButton("Verdict", "", "What the sweep says", "")
        self.show_trials = TextButton("Trials", "", "The figures of every trial", "")
        self.apply = TextButton("Apply", "check", "Give the variant the picked trial's settings")
        self.ghost = TextButton(
            "Try as ghost", "ghost-outline", "Fork the variant here with the picked settings"
        )
        self.results = self._lay_out_results()
        asking = Turning(
            row(self.question, self.values, stretch=self.values),
            row(Text("Error"), self.error, self.signal, None, self.start),
            across=(1, 0),
        )
        layout = padded(column(asking, self.bar, self.results, stretch=self.results), 6, 6)
        layout.addWidget(self.hint, 1)
        self.setLayout(layout)

        self.question.activated.connect(self._suggest)
        self.values.textChanged.connect(self._name_question)
        self.values.returnPressed.connect(self._start)
        self.signal.returnPressed.connect(self._start)
        self.error.currentTextChanged.connect(lambda t: self.signal.setVisible(t == _A_SIGNAL))
        self.start.clicked.connect(self._start)
        self.view.selectionModel().currentRowChanged.connect(lambda index: self._pick(index.row()))
        self.plot.picked.connect(self._pick)
        self.plot.picked.connect(lambda: self.show_trials.setChecked(True))
        self.apply.clicked.connect(lambda: self._use_trial(self.sweeper.apply))
        self.ghost.clicked.connect(lambda: self._use_trial(self.sweeper.try_as_ghost))

    def rebuild(self, snapshot: SessionState) -> None:
        if variant := self.bench.variant:
            self.question.clear()
            self.question.addItems([_READY_MADE, _TYPED, *variable(variant)])
            self._name_question(self.values.text())
            self.sweeper.read_errors()

    def refresh(self) -> None:
        sweeper = self.sweeper
        if sweeper.errors != self._errors:
            self._offer(sweeper.errors)
        self.start.setEnabled(self.error.count() > 0)
        self.bar.show_state("")
        self.bar.setVisible(sweeper.activity is not None)
        if (state := (sweeper.result, sweeper.failure)) != self._shown:
            self._shown = state
            self._show_result()

    def use_signal(self, name: str) -> None:
        """Take a signal as the error."""
        self._offer(self.sweeper.errors)
        self.error.setCurrentText(_A_SIGNAL)
        self.signal.setText(name)
        self.reveal_wanted.emit()

    def _lay_out_results(self) -> QWidget:
        """The panel is small, so the verdict and the table take turns beside the plot."""
        words = Scroller()
        words.show_page(column(self.verdict, None))
        pages, switches = QStackedLayout(), QButtonGroup(self)
        for switch, page in ((self.show_verdict, words), (self.show_trials, self.view)):
            switch.setCheckable(True)
            switches.addButton(switch, pages.addWidget(page))
        switches.idToggled.connect(lambda *_: pages.setCurrentIndex(switches.checkedId()))
        pages.currentChanged.connect(lambda _: self.view.scrollTo(self.view.currentIndex()))
        side = column()
        side.addLayout(pages, 1)
        side.addLayout(row(self.show_verdict, self.show_trials, None, self.apply, self.ghost))
        return Turning(self.plot, side, across=(3, 7), down=(1, 1))

    def _offer(self, errors: tuple[str, ...]) -> None:
        self._errors, chosen = errors, self.error.currentText()
        self.error.clear()
        self.error.addItems([*errors, _A_SIGNAL])
        self.error.setCurrentIndex(max(self.error.findText(chosen), 0))

    def _suggest(self, index: int) -> None:
        variant, name = self.bench.variant, self.question.itemText(index)
        if name == _READY_MADE:
            self.values.clear()
        elif variant and name in variant.options:
            self.values.setText(suggest_axis(variant.options[name], variant.frame.settings[name]))
            self.question.setCurrentIndex(index)
        else:
            self.values.setFocus()

    def _name_question(self, text: str) -> None:
        self.question.setCurrentText(_TYPED if text.strip() else _READY_MADE)

    def _start(self) -> None:
        error = self.signal.text().strip() if self.signal.isVisible() else self.error.currentText()
        if error:
            self.sweeper.start(self.values.text(), error)
        else:
            self.signal.setFocus()

    def _show_result(self) -> None:
        result = self.model.result = self.sweeper.result
        self.model.show_lines(len(result.trials) if result else 0)
        self.results.setVisible(result is not None)
        self.hint.show_text(breakable(self.sweeper.failure) or ("" if result else _INVITATION))
        set_role(self.hint, "alert" if self.sweeper.failure else "muted")
        if result:
            self.show_verdict.setChecked(True)
            best = result.cheapest_clean or next(reversed(result.front), result.trials[0])
            self._pick(result.trials.index(best))

    def _pick(self, line: int) -> None:
        if (result := self.model.result) is None or line < 0:
            return
        with QSignalBlocker(self.view.selectionModel()):
            self.view.setCurrentIndex(self.model.index(line, 0))
        self.view.scrollTo(self.view.currentIndex())
        self.view.viewport().update()
        self.plot.show_sweep(result, line)
        picked = f"Picked for “{self.sweeper.title}”: {result.trials[line].label}"
        self.verdict.setText(breakable("\n".join((*result.verdict, picked))))
        for button in (self.apply, self.ghost):
            button.setEnabled(not result.trials[line].refused)

    def _use_trial(self, use: Callable[[Trial], None]) -> None:
        if result := self.model.result:
            use(result.trials[self.view.currentIndex().row()])
