"""The residual after each iteration of the last step."""

from steelviz.ui.chart_view import ChartView
from steelviz.ui.controls import column, padded
from steelviz.ui.panel import Panel
from steelviz.workbench.charts import convergence
from steelviz.workbench.snapshot import VariantState
from steelviz.workbench.workbench import Workbench

_MOST_TICKS = 16


class ConvergencePanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.chart = ChartView("", symbols=True)
        self.setLayout(padded(column(self.chart), down=6))

    def tick(self, now: float) -> None:
        self.bench.want_trace(self.on_screen)
        super().tick(now)

    def show_variant(self, variant: VariantState) -> None:
        rows, sweeps = variant.frame.report.rows.residuals.shape
        if (
            rows
            and not sweeps
            and self.bench.snapshot.playing
            and variant.frame.settings["iterations"]
        ):
            return  # the first traced step is on its way
        chart = convergence(variant, self.bench.selection)
        stride = 1 + sweeps // (_MOST_TICKS + 1)
        self.chart.plot.getAxis("bottom").setTickSpacing(levels=[(stride, 0)])
        self.chart.show_chart(chart)
