"""The selected row in full: its terms, its Jacobian, and how it was solved."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout

from steelviz.analysis.rows import row_units
from steelviz.protocol.answers import Explanation
from steelviz.protocol.state import VariantState
from steelviz.ui.panels.rows.friction_disk import DiskView
from steelviz.ui.widgets.basic import Choice, Scroller, Text, breakable, column, padded, row, tip
from steelviz.ui.widgets.chart_view import ChartView
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.plots.chart import Chart
from steelviz.workbench.panels.rows import facts
from steelviz.workbench.panels.rows.inspector import RowInspector
from steelviz.workbench.panels.rows.table import row_name
from steelviz.workbench.workbench import Workbench

_FACTS_WIDTH, _SCROLL_BAR = 222, 12
_PICK = (
    "Select a row: press W for the worst, click one in Rows or in the heat map, "
    "or double-click its mark."
)


class RowPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.study = RowInspector(bench)
        self.values: dict[str, Text] = {}
        self._names: list[list[str]] = []
        self._cells: list[Text] = []
        self.name = Text(role="heading", wrap=True)
        self.against = Choice("What the two plots are drawn against")
        self.against.addItems(["By iteration", "Over time"])
        self.facts = Scroller()
        self.facts.setMinimumWidth(_FACTS_WIDTH)
        self.by_iteration = [ChartView("", symbols=True) for _ in range(2)]
        self.over_time = [ChartView("s") for _ in range(2)]
        self.disk = DiskView()
        self.hint = Text(_PICK, "muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)

        charts = row()
        for view in (*self.by_iteration, *self.over_time):
            charts.addWidget(view, 1)
        charts.addWidget(self.disk)
        plots = column(row(self.name, self.against, stretch=self.name))
        plots.addLayout(charts, 1)
        self.body = Turning(plots, self.facts, across=(1, 0), down=(3, 2))
        self.setLayout(padded(column(self.body, self.hint), 6, 6))
        self.body.hide()

        self.against.currentIndexChanged.connect(self.refresh)
        for view in self.over_time:
            view.picked.connect(bench.seek_time)
        Refresher(self, self._show_answer, None, self.study.changed)

    def _show_answer(self) -> None:
        """In play, the next question waits for the panel's own pace."""
        self._show_study()
        if not self.bench.snapshot.playing:
            self.refresher.soon()

    def show_variant(self, variant: VariantState) -> None:
        self.study.follow(over_time=bool(self.against.currentIndex()))
        self._show_study()

    def _show_study(self) -> None:
        explanation = self.study.explanation
        self.body.setVisible(explanation is not None)
        self.hint.show_text("" if explanation else self._why_not())
        if explanation is None:
            return
        self.name.setText(
            breakable(row_name(explanation.geometry, explanation.rows, explanation.index))
        )
        self._show_facts([facts.law_of(explanation), facts.jacobian_of(explanation)])
        self.disk.show_disk(facts.disk_of(explanation), self.bench.iteration)
        over_time = bool(self.against.currentIndex())
        for view in (*self.by_iteration, *self.over_time):
            view.setVisible(over_time == (view in self.over_time))
        if over_time:
            views, charts, cursor = self.over_time, self._over_time(explanation), explanation.time
        else:
            views, charts = self.by_iteration, facts.by_iteration(explanation)
            cursor = self.bench.iteration or 0.0
        for view, chart in zip(views, charts, strict=True):
            view.show_chart(chart, cursor or None)

    def _over_time(self, explanation: Explanation) -> tuple[Chart, Chart]:
        units = row_units(explanation.rows, explanation.index)
        if self.study.series is not None:
            return facts.over_time(self.study.series, units)
        hint = "Pause to see it." if self.bench.snapshot.playing else "Solving those steps again…"
        return Chart("Impulse", units[1], [], hint=hint), Chart("Residual", units[2], [], hint=hint)

    def _why_not(self) -> str:
        variant, selection = self.bench.variant, self.bench.selection
        if variant is None or selection.row is None:
            return _PICK
        if (place := selection.find_row(variant)) is None:
            return "The selected row is not in this step."
        return "The selected row was dropped, and so never solved." if place.dropped else "…"

    def _show_facts(self, sections: list[list[facts.Fact]]) -> None:
        names = [[fact.name for fact in section] for section in sections]
        if names != self._names:
            self._names = names
            self._build(sections)
        facts = [fact for section in sections for fact in section]
        for cell, fact in zip(self._cells, facts, strict=True):
            cell.setText(fact.value)
        if page := self.facts.widget():  # it only grows, so that it holds still in play
            needed = page.minimumSizeHint().width() + _SCROLL_BAR
            self.facts.setMinimumWidth(max(self.facts.minimumWidth(), needed))

    def _build(self, sections: list[list[facts.Fact]]) -> None:
        grid = QGridLayout()
        grid.setColumnStretch(0, 1)
        grid.setVerticalSpacing(2)
        self._cells, self.values = [], {}
        for heading, section in zip(("", "Jacobian"), sections, strict=True):
            if heading:
                grid.addWidget(Text(heading, "heading"), grid.rowCount(), 0, 1, 2)
            for fact in section:
                line, name = grid.rowCount(), Text(breakable(fact.name), "muted", bool(heading))
                value = self.values[fact.name] = Text()
                self._cells.append(value)
                for place, label in enumerate((name, value)):
                    label.setToolTip(tip(fact.help))
                    grid.addWidget(label, line, place)
        self.facts.show_page(padded(column(grid, None), 4, 0))
