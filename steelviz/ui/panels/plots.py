"""The scene's metrics and the solver's figures against time."""

import math

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QListWidget, QListWidgetItem

from steelviz.protocol.state import VariantState
from steelviz.ui.widgets.basic import Choice, Text, column, padded, row, tip
from steelviz.ui.widgets.chart_view import ChartView, Key
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.plots import PlotsModel
from steelviz.workbench.workbench import Workbench

_SPANS = {"5 s": 5.0, "30 s": 30.0, "Whole run": math.inf}
_COLUMNS = 3


class PlotsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.views: list[ChartView] = []
        self.model = PlotsModel(bench)
        self.bind(self.model)
        self._listed: object = None
        self.choices = QListWidget()
        self.choices.setToolTip("Click to show or hide a plot")
        self.choices.setFixedWidth(130)
        self.choices.setSelectionMode(QListWidget.SelectionMode.MultiSelection)
        self.choices.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.span = Choice("How much of the run the plots show, about the step that is shown")
        self.span.addItems(list(_SPANS))
        self.key = Key()
        self._grid = QGridLayout()
        self._nothing = Text(role="muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        charts = column(self._nothing)
        charts.addLayout(self._grid, 1)
        charts.addWidget(self.key)
        layout = row(column(self.choices, self.span))
        layout.addLayout(charts, 1)
        self.setLayout(padded(layout, 6, 6))

        self.choices.itemSelectionChanged.connect(self._pick)
        self.span.currentIndexChanged.connect(self._choose_span)

    def show_variant(self, variant: VariantState) -> None:
        if self._listed is not self.model.makers:
            self._list_charts()
        charts = self.model.charts()
        while len(self.views) < len(charts):
            view = ChartView("s")
            view.picked.connect(self.bench.seek_time)
            self._grid.addWidget(view, *divmod(len(self.views), _COLUMNS))
            self.views.append(view)
        for index, view in enumerate(self.views):
            view.setVisible(index < len(charts))
            if index < _COLUMNS:
                self._grid.setColumnStretch(index, int(index < len(charts)))
        for view, chart in zip(self.views, charts, strict=False):
            view.show_chart(chart, self.model.cursor)
        self.key.show_charts(chart for chart in charts if chart.compares_variants)
        self._nothing.setVisible(not charts)

    def _list_charts(self) -> None:
        makers = self._listed = self.model.makers
        with QSignalBlocker(self.choices):
            self.choices.clear()
            for name in makers:
                item = QListWidgetItem(name, self.choices)
                item.setToolTip(tip(f"Show or hide {name}"))
                item.setSelected(name in self.model.picked)
        self._nothing.setText("Pick what to plot." if makers else "This replay has no metrics.")
        self.span.setEnabled(bool(makers))
        self._follow()

    def _pick(self) -> None:
        self.model.picked = frozenset(item.text() for item in self.choices.selectedItems())

    def _choose_span(self) -> None:
        self.model.span = _SPANS[self.span.currentText()]
        self._follow()

    def _follow(self) -> None:
        for view in self.views:
            view.plot.enableAutoRange()
