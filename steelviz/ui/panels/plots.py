"""The scene's metrics and the solver's figures against time."""

import math

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QGridLayout, QListWidget, QListWidgetItem

from steelviz.formats.replay.ghost import Ghost
from steelviz.protocol.state import SessionState, VariantState
from steelviz.ui.widgets.basic import Choice, Text, column, padded, row, tip
from steelviz.ui.widgets.chart_view import ChartView, Key
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.plots import RESIDUAL, ChartMaker, around, chart_makers
from steelviz.workbench.workbench import Workbench

_SPANS = {"5 s": 5.0, "30 s": 30.0, "Whole run": math.inf}
_COLUMNS = 3


class PlotsPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.views: list[ChartView] = []
        self._opening = 0
        self._ghosts: tuple[Ghost, ...] = ()
        self._makers: dict[str, ChartMaker] = {}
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

        self.choices.itemSelectionChanged.connect(self.refresh)
        self.span.currentIndexChanged.connect(self._follow)

    def rebuild(self, snapshot: SessionState) -> None:
        if snapshot.opening != self._opening:  # a fork has its parent's metrics
            self._opening = snapshot.opening
            self._list_charts(set())

    def show_variant(self, variant: VariantState) -> None:
        if self._ghosts != self.bench.ghosting.laid:
            self._list_charts({item.text() for item in self.choices.selectedItems()})
        bench, span = self.bench, _SPANS[self.span.currentText()]
        items = sorted(self.choices.selectedItems(), key=self.choices.row)
        makers = (self._makers[item.text()] for item in items)
        charts = [make(bench.snapshot.variants, bench.focus, bench.selection) for make in makers]
        while len(self.views) < len(charts):
            view = ChartView("s")
            view.picked.connect(bench.seek_time)
            self._grid.addWidget(view, *divmod(len(self.views), _COLUMNS))
            self.views.append(view)
        for index, view in enumerate(self.views):
            view.setVisible(index < len(charts))
            if index < _COLUMNS:
                self._grid.setColumnStretch(index, int(index < len(charts)))
        frame = variant.frame
        at_the_edge = bench.snapshot.playing and frame.step >= variant.reach
        cursor = None if at_the_edge else frame.time
        for view, chart in zip(self.views, charts, strict=False):
            view.show_chart(around(chart, frame.time, span), cursor)
        self.key.show_charts(chart for chart in charts if chart.compares_variants)
        self._nothing.setVisible(not charts)

    def _list_charts(self, picked: set[str]) -> None:
        """If none of the `picked` ones is left, it picks the first few."""
        snapshot, self._ghosts = self.bench.snapshot, self.bench.ghosting.laid
        self._makers = chart_makers(snapshot.variants, self._ghosts)
        first = list(self._makers)[: 2 if snapshot.is_replay else 1]
        picked = picked & self._makers.keys() or {*first, RESIDUAL}
        with QSignalBlocker(self.choices):
            self.choices.clear()
            for name in self._makers:
                item = QListWidgetItem(name, self.choices)
                item.setToolTip(tip(f"Show or hide {name}"))
                item.setSelected(name in picked)
        self._nothing.setText(
            "Pick what to plot." if self._makers else "This replay has no metrics."
        )
        self.span.setEnabled(bool(self._makers))
        self._follow()

    def _follow(self) -> None:
        for view in self.views:
            view.plot.enableAutoRange()
        self.refresh()
