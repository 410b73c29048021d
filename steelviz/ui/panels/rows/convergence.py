"""The iterations of the step that is shown: as a heat map, as curves, and one at a time."""

from PySide6.QtCore import QSignalBlocker

from steelviz.protocol.state import VariantState
from steelviz.sim.data.iterations import iteration_count
from steelviz.ui.panels.rows.heat_map import HeatMapView
from steelviz.ui.widgets.basic import Choice, Slider, Text, column, padded, row, set_role
from steelviz.ui.widgets.chart_view import ChartView
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.plots.built_in import convergence
from steelviz.workbench.workbench import Workbench


class ConvergencePanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.heat = HeatMapView(bench)
        self.chart = ChartView("", symbols=True)
        self.scope = Choice("The rows that the heat map shows")
        self.scope.addItems(["Worst rows", "All rows"])
        self.slider = Slider()
        self.slider.setToolTip("Show the rows and forces as one iteration left them (, and .)")
        self.slider.setPageStep(1)
        self.reading = Text("iteration 000 of 000")
        self.reading.setFixedWidth(self.reading.sizeHint().width())
        tools = row(self.scope, self.slider, self.reading, stretch=self.slider)
        heat = column(tools, self.heat, stretch=self.heat)
        self.setLayout(padded(column(Turning(heat, self.chart, across=(3, 2), down=(3, 2))), 6, 6))

        self.scope.currentIndexChanged.connect(lambda index: self.heat.show_all_rows(bool(index)))
        self.slider.valueChanged.connect(bench.show_iteration)
        self.sight_changed.connect(bench.want_trace)

    def show_variant(self, variant: VariantState) -> None:
        bench, frame = self.bench, variant.frame
        count = iteration_count(frame)
        traces_next = bench.snapshot.playing and frame.settings["iterations"]
        if len(frame.report.rows) and not count and traces_next and frame.timeline.has_residuals:
            return  # the first traced step is on its way
        shown = min(bench.iteration or count, count)
        with QSignalBlocker(self.slider):
            self.slider.setRange(min(count, 1), count)
            self.slider.setValue(shown)
        self.slider.setEnabled(count > 1)
        self.reading.setText(f"iteration {shown} of {count}" if count else "")
        set_role(self.reading, "edited" if shown < count else "muted")
        self.heat.refresh()
        self.chart.show_chart(convergence(variant, bench.selection), cursor=bench.iteration)
