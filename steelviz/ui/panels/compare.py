"""Where two runs part, the causes that were tried, and what differs in their models."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QApplication,
    QButtonGroup,
    QLayout,
    QSizePolicy,
    QStackedLayout,
    QWidget,
)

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
from steelviz.ui.widgets.chart_view import ChartView
from steelviz.ui.widgets.file_dialogs import Chosen
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, LiveModel, Role, Table
from steelviz.ui.widgets.task_bar import TaskBar
from steelviz.ui.widgets.theme import COLORS
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.compare import (
    CauseLine,
    CompareTask,
    Rival,
    cells_of,
    distance_chart,
    explanation,
    flags_of,
    lines_of,
    report,
    summary,
)
from steelviz.workbench.workbench import Workbench

_CAUSES = (
    Heading("Cause", "A difference that was taken out. The faint ones were ruled out."),
    Heading("Without", "The greatest distance between the two without it", 72, numeric=True),
    Heading("Gone", "The share of the distance that went with it", 48, numeric=True),
)
_DIFFERENCES = (
    Heading("Name", "The label of a body, joint, shape, tendon or actuator", 150),
    Heading("Field", "As in edits of the model", 110),
    Heading("First", "Its value in the first model"),
    Heading("Second", "Its value in the second model"),
)
_LEAST_PART = 66  # px, of the table and of the chart
_A_FILE = "Another file…"
_INVITATION = (
    "Compare runs the focused variant and another from the start, with the controller in the loop. "
    "It shows where they part, and takes out one difference at a time to find out why."
)


class TextsModel(LiveModel):
    def __init__(self, headings: Sequence[Heading]) -> None:
        super().__init__(headings)
        self.lines: list[tuple[str, ...]] = []
        self._faint_from = 0

    def show_texts(self, lines: list[tuple[str, ...]], faint_from: int | None = None) -> None:
        self.lines, self._faint_from = lines, len(lines) if faint_from is None else faint_from
        self.show_lines(len(lines))

    def cell(self, line: int, column: int, role: int) -> object:
        if line >= len(self.lines):
            return None
        if role == Role.ForegroundRole and line >= self._faint_from:
            return QColor(COLORS["faint"])
        return self.lines[line][column] if role == Role.DisplayRole else None


class ComparePanel(Panel):
    def __init__(
        self, bench: Workbench, ask_for_file: Callable[[Chosen], None], export: Callable[[], None]
    ) -> None:
        super().__init__(bench)
        self.task, self._ask_for_file = CompareTask(bench), ask_for_file
        self.bind(self.task)
        self._shown: object = None
        self._rivals: list[Rival] = []
        self._lines: list[CauseLine] = []

        self.rival = Choice(tip("What the focused variant is compared with"))
        self.rival.setSizeAdjustPolicy(
            Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.seconds = Field(
            "seconds", tip("The seconds to compare. By default, the scene's length.")
        )
        self.seconds.setFixedWidth(72)
        self.names = Field(
            "Parts with other labels: first=second, …",
            tip("The labels of one body or joint in the two models. Enter compares again."),
        )
        self.start = TextButton("Compare", "play", "Run both, and try each difference", "primary")
        self.go = TextButton("Parting", "target", "Go to the step at which the two part")
        self.apply = TextButton("Apply", "check", "Run again without the picked cause")
        self.export = TextButton(
            "Export…", "export-variant", "Apply the picked cause, and show it in the robot's file"
        )
        self.copy = TextButton("Copy", "content-copy", "Copy the picked cause's settings as --set")
        self.bar, self.summary = TaskBar(self.task), Text(wrap=True)
        self.explanation = Text(role="authored", wrap=True)
        self.hint = Text(role="muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.causes, self.differences = TextsModel(_CAUSES), TextsModel(_DIFFERENCES)
        self.view, self.table = Table(self.causes), Table(self.differences)
        self.view.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.view.setAutoScroll(True)
        self.chart, self.notes = ChartView("s"), Text(wrap=True)
        self.notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.switches = {
            "Causes": TextButton("Causes", "", "The ranked causes, and the distance over time", ""),
            "Models": TextButton("Models", "", "What differs between the two models", ""),
            "Report": TextButton(
                "Report", "", "All that was found, with each cause's settings", ""
            ),
        }
        self.results = self._lay_out_results()
        asking = Turning(
            row(self.rival, self.seconds, self.start, stretch=self.rival),
            row(self.go, self.apply, self.export, self.copy, None),
            across=(1, 0),
        )
        switches = row(*self.switches.values(), None)
        telling = Turning(self.bar, self.summary, switches, across=(1, 1, 0))
        layout = padded(column(asking, telling, self.results, stretch=self.results), 6, 6)
        layout.addWidget(self.hint, 1)
        self.setLayout(layout)

        for field in (self.seconds, self.names):
            field.returnPressed.connect(self._start)
        self.start.clicked.connect(self._start)
        self.go.clicked.connect(self.task.go_to_parting)
        self.apply.clicked.connect(lambda: self._apply(lambda: None))
        self.export.clicked.connect(lambda: self._apply(export))
        self.copy.clicked.connect(self._copy)
        self.view.selectionModel().currentRowChanged.connect(self._show_line)

    def refresh(self) -> None:
        task = self.task
        self.start.setEnabled(self.bench.variant is not None)
        self._show_rivals()
        failure = task.refusal or task.failure
        result = None if failure else task.result
        idle = summary(result) if result else ""
        if result and task.applied and task.has(task.applied):
            idle = f"Applied {' '.join(flags_of(task.applied).splitlines())}"
        self.bar.show_state("")
        self.bar.setVisible(task.activity is not None)
        self.summary.show_text("" if task.activity else breakable(idle))
        if (state := (result, failure)) != self._shown:
            self._shown = state
            self._show_result(failure)
        self._enable_buttons()

    def offer_an_engine(self) -> None:
        """Choose the first rival that is on another engine."""
        self._show_rivals()
        engines = (at for at, rival in enumerate(self._rivals) if rival.engine)
        self.rival.setCurrentIndex(next(engines, 0))
        self.seconds.setFocus()

    @property
    def _line(self) -> CauseLine | None:
        at = self.view.currentIndex().row()
        return self._lines[at] if 0 <= at < len(self._lines) else None

    def _lay_out_results(self) -> QWidget:
        """The panel is low or narrow, so its three pages take turns."""
        for part in (self.view, self.chart.plot):  # they share the room that the texts leave
            part.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            part.setMinimumHeight(_LEAST_PART)
        ranked, words = column(self.view, self.explanation, stretch=self.view), Scroller()
        causes = Turning(ranked, self.chart, across=(7, 4), down=(5, 4))
        words.show_page(column(self.notes, None))
        shown = causes, _page(column(self.table, self.names, stretch=self.table)), words
        pages, group = QStackedLayout(), QButtonGroup(self)
        for switch, page in zip(self.switches.values(), shown, strict=True):
            switch.setCheckable(True)
            group.addButton(switch, pages.addWidget(page))
        group.idToggled.connect(lambda *_: pages.setCurrentIndex(group.checkedId()))
        self.switches["Causes"].setChecked(True)
        return _page(pages)

    def _show_rivals(self) -> None:
        if (rivals := self.task.rivals) == self._rivals and self.rival.count():
            return
        at, before = self.rival.currentIndex(), self._rivals
        is_same_lineup = [rival[1:] for rival in rivals] == [rival[1:] for rival in before]
        self._rivals = rivals
        self.rival.clear()
        self.rival.addItems([*(rival.title for rival in rivals), _A_FILE])
        self.rival.setCurrentIndex(max(at, 0) if is_same_lineup else 0)

    def _start(self) -> None:
        at, typed = self.rival.currentIndex(), (self.seconds.text(), self.names.text())
        if at < len(self._rivals):
            self.task.start(self._rivals[at], *typed)
        else:
            self._ask_for_file(lambda path: self.task.start_with_file(path, *typed))

    def _apply(self, then: Callable[[], None]) -> None:
        if line := self._line:
            self.task.apply(line.settings, then)

    def _copy(self) -> None:
        if line := self._line:
            QApplication.clipboard().setText(flags_of(line.settings))

    def _show_result(self, failure: str) -> None:
        result = None if failure else self.task.result
        self._lines = lines = lines_of(result) if result else []
        cells = [cells_of(result, line) for line in lines] if result else []
        self.causes.show_texts(list(cells), sum(line.is_cause for line in lines))
        found = result.model_differences if result else ()
        self.differences.show_texts([(line.name, line.field, *line.texts) for line in found])
        self.switches["Models"].setText(f"Models ({len(found)})" if result else "Models")
        self.notes.setText(breakable("\n\n".join(report(result))) if result else "")
        # The labels may be what has failed, so their field stays within reach.
        needs_names = bool(failure and (self.names.text() or "label" in failure))
        self.results.setVisible(result is not None or needs_names)
        self.table.setVisible(not needs_names)
        self.go.setEnabled(bool(result and result.parting))
        for switch in self.switches.values():
            switch.setVisible(result is not None)
        self.hint.show_text(breakable(failure) or ("" if result else _INVITATION))
        set_role(self.hint, "alert" if failure else "muted")
        is_for_models = needs_names or (found and not lines)
        self.switches["Models" if is_for_models else "Causes"].setChecked(True)
        self.view.setCurrentIndex(self.causes.index(0, 0))
        self._show_line()

    def _show_line(self) -> None:
        self._enable_buttons()
        if result := self.task.result:
            line = self._line
            self.explanation.show_text(breakable(explanation(result, line)) if line else "")
            self.chart.show_chart(distance_chart(result, line))

    def _enable_buttons(self) -> None:
        line = self._line
        self.copy.setEnabled(line is not None)
        for button in (self.apply, self.export):
            button.setEnabled(line is not None and self.task.can_apply(line.settings))


def _page(layout: QLayout) -> QWidget:
    page = QWidget()
    page.setLayout(layout)
    return page
