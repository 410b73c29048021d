"""Signals, metrics and the solver's figures, in plots that share their time axis."""

import math
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout

from steelviz.protocol.state import VariantState
from steelviz.ui.panels.plots.menus import parts_menu, plot_menu
from steelviz.ui.panels.plots.view import PlotView
from steelviz.ui.widgets.basic import Button, Choice, Scroller, Text, column, padded, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.chart_view import Key
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.files.plot_layout import Plot, PlotMode
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.panels.plots.chart import Chart, Curve, Span
from steelviz.workbench.panels.plots.panel import PlotsModel
from steelviz.workbench.selection import Selection
from steelviz.workbench.workbench import Workbench

_SPANS = {"5 s": 5.0, "30 s": 30.0, "Whole run": math.inf}
_LEAST_WIDTH, _LEAST_HEIGHT = 230, 130  # px, of a plot
_EDGE = 0.25  # of a plot's width; a drop there makes a new plot beside it


class PlotsPanel(Panel):
    def __init__(self, bench: Workbench, preferences: Preferences) -> None:
        super().__init__(bench)
        self.views: list[PlotView] = []
        self.model = PlotsModel(bench, preferences)
        self.bind(self.model)
        self._shown: Span = 0.0, 1.0
        self._arranged: object = None
        self._columns = 1
        self._first: Plot | None = None
        self._wanted: Plot | None = None  # to be scrolled into sight
        self.browse = TextButton("Signals", "plus", "Find a signal to plot")
        self.span = Choice("How much of the run the plots show, about the step that is shown")
        self.span.addItems(list(_SPANS))
        self.span.setPlaceholderText("Zoomed")
        self.fit = Button("fit-to-page-outline", "Undo all zooming, and follow the run again")
        self.key, self.progress = Key(), Text(role="muted")
        self._nothing = Text(role="muted", wrap=True)
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._grid = QGridLayout()
        self._grid.setSpacing(6)
        page = column(self._nothing, self._grid)
        self.scroller = Scroller()
        self.scroller.show_page(page)
        self._target = QFrame(self)
        self._target.setObjectName("drop_target")
        self._target.hide()
        foot = row(self.browse, self.key, self.progress, self.span, self.fit, stretch=self.key)
        layout = padded(column(self.scroller, foot, stretch=self.scroller), 6, 3)
        layout.setSpacing(2)
        self.setLayout(layout)

        self.span.activated.connect(self._follow)
        self.fit.clicked.connect(self._follow)
        self.model.added.connect(self._bring_into_sight)

    def show_variant(self, variant: VariantState) -> None:
        model = self.model
        if model.read() and self.bench.snapshot.playing and self._arranged:
            return  # the answer brings the next refresh, with the newest samples
        self._shown, figures = model.figures()
        self._arrange(len(figures))
        for view, (plot, figure) in zip(self.views, figures.items(), strict=False):
            view.show_figure(plot, figure, self._shown, model.cursor)
        shown = self.views[: len(figures)]
        for first in range(0, len(shown), self._columns):  # so that a row's axes are level
            readouts = [view.readout for view in shown[first : first + self._columns]]
            height = max(readout.needed_height() for readout in readouts)
            for readout in readouts:
                readout.setFixedHeight(height)
        self.key.show_charts([_variants_in([figure.chart for figure in figures.values()])])
        left = model.feed.steps_left
        self.progress.show_text(f"Working out {left:,} past steps…" if left else "")
        spans = list(_SPANS.values())
        self.span.setCurrentIndex(spans.index(s) if (s := model.axis.seconds) in spans else -1)
        invitation = "Drag a signal here, select a joint, or right-click a part in the viewport."
        words = invitation if model.makers else "This replay has no metrics."
        self._nothing.show_text("" if figures else words)
        self._scroll(list(figures))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.refresher.soon()

    def offer_signals(self, picked: Selection, at: QPoint) -> None:
        """Open a menu of the signals of a part of the model, at a place on the screen."""
        self.model.list_signals(picked, lambda parts: parts_menu(self, self.model, parts).popup(at))

    def aim(self, at: QPoint | None) -> None:
        """Mark where a drop at this place on the screen would go."""
        target = self._target_at(at) if at else None
        self._target.setVisible(target is not None)
        if target:
            self._target.setGeometry(target[0])
            self._target.raise_()

    def drop(self, names: Sequence[str], at: QPoint) -> None:
        self._target.hide()
        if target := self._target_at(at):
            _, plot, is_beside = target
            if plot and not is_beside:
                self.model.join(plot, names)
            else:
                self.model.add(names, after=plot)

    def _target_at(self, at: QPoint) -> tuple[QRect, Plot | None, bool] | None:
        """Return the area to mark, the plot there, and whether the drop goes beside that plot."""
        place, sight = self.mapFromGlobal(at), self.scroller.geometry()
        if not (self.on_screen and self.isVisible() and self.rect().contains(place)):
            return None
        for view in self.views:
            area = QRect(view.mapTo(self, QPoint()), view.size()).intersected(sight)
            if view.isVisible() and area.contains(place):
                edge = area.adjusted(round((1.0 - _EDGE) * area.width()), 0, 0, 0)
                return (
                    (edge, view.shown, True) if edge.contains(place) else (area, view.shown, False)
                )
        return sight, None, True

    def _arrange(self, count: int) -> None:
        """Lay the plots out in even rows. Those that have no room are reached by scrolling."""
        width, height = self.scroller.width(), self.scroller.height()
        fitting = max(height // _LEAST_HEIGHT, 1)
        rows = max(math.ceil(count / max(width // _LEAST_WIDTH, 1)), min(fitting, count), 1)
        columns = max(math.ceil(count / rows), 1)
        least = height // fitting - self._grid.spacing() if rows > fitting else 0
        if (count, columns, least) == self._arranged:
            return
        self._arranged, self._columns = (count, columns, least), columns
        while len(self.views) < count:
            self.views.append(self._new_view())
        for index, view in enumerate(self.views):
            self._grid.removeWidget(view)
            if index < count:
                self._grid.addWidget(view, *divmod(index, columns))
            view.setMinimumHeight(max(least, 1))
            view.setVisible(index < count)
        for index in range(self._grid.columnCount()):
            self._grid.setColumnStretch(index, int(index < columns))
        for index in range(self._grid.rowCount()):
            self._grid.setRowStretch(index, int(index * columns < count))

    def _new_view(self) -> PlotView:
        view = PlotView()
        view.readout.widened.connect(self.refresher.soon)
        view.picked.connect(partial(self._go_to, view))
        view.zoomed.connect(self.model.axis.zoom)
        view.cross.clicked.connect(lambda: self.model.close(view.shown))
        view.menu_wanted.connect(lambda at: plot_menu(self, self.model, view.shown).popup(at))
        return view

    def _go_to(self, view: PlotView, time: float) -> None:
        if view.shown.mode is PlotMode.TIME:
            self.model.axis.hold(self._shown)
            self.bench.seek_time(time)

    def _follow(self) -> None:
        for view in self.views:
            view.fit()
        self.model.axis.follow(list(_SPANS.values())[max(self.span.currentIndex(), 0)])
        self.refresher.soon()

    def _bring_into_sight(self, plot: Plot) -> None:
        self._wanted = plot
        self.reveal_wanted.emit()
        self.refresher.soon()

    def _scroll(self, plots: list[Plot]) -> None:
        """Scroll to a plot that was just added, or to those of a joint that was just selected."""
        if plots and plots[0] != self._first and plots[0] not in self.model.layout:
            self._wanted = self._wanted or plots[0]
        self._first = plots[0] if plots else None
        if self._wanted in plots and (page := self.scroller.widget()):
            page.resize(page.size().expandedTo(page.minimumSizeHint()))
            self._grid.activate()
            self.scroller.verticalScrollBar().setValue(self.views[plots.index(self._wanted)].y())
        self._wanted = None


def _variants_in(charts: Sequence[Chart]) -> Chart:
    """Return a chart with one curve for each variant or ghost that has a colour of its own."""
    firsts: dict[tuple[str, str], Curve] = {}
    for chart in charts:
        for curve in chart.curves if chart.compares_variants else ():
            firsts.setdefault((curve.name, curve.color), curve)
    return Chart("", "", list(firsts.values()) if len(firsts) > 1 else [])
