"""Copies the scene into many worlds, plots how they differ, and goes to the worst."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from steelviz.protocol.state import VariantState
from steelviz.sim.data.spread import Spread
from steelviz.sim.settings.overrides import parts
from steelviz.sim.settings.sandbox import COPIES
from steelviz.ui.panels.worlds.spread_plots import BandPlot, DrawPlot
from steelviz.ui.widgets.basic import Button, Choice, Text, column, padded, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.turning import Turning
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.panels.worlds.copies import CopiesModel
from steelviz.workbench.text.quantities import quantity
from steelviz.workbench.workbench import Workbench

_COUNTS = (1, 2, 4, 16, 64, 256, 1024, 4096)
_WORST = {"farthest": "most unusual", "highest": "highest", "lowest": "lowest"}
_BY_NUMBER = "the world's number"
_HINT = (
    "Choose how many worlds to copy the scene into. Then click the die beside a property in the "
    "Inspector, and each world draws its own value."
)


class CopiesPage(QWidget):
    def __init__(self, bench: Workbench, sandboxing: SandboxModel) -> None:
        super().__init__()
        self.bench, self._sandboxing = bench, sandboxing
        self.model = CopiesModel(bench, sandboxing)

        self.count = Choice(f"{COPIES.help} New ones go on from the state of the first.")
        self.quantity = Choice(
            "What to plot: a metric, the residual, or the motion of the selected or first body"
        )
        self.against = Choice("The randomized property to plot it against")
        self.by = Choice("Which value makes a world the worst")
        for key, words in _WORST.items():
            self.by.addItem(words, key)
        self.seed = Text()
        self.seed.setToolTip("The same seed draws the same values")
        self.earlier = Button("chevron-left", "Draw with the seed before")
        self.reseed = Button("dice-multiple-outline", "Draw anew, with the next seed")
        self.worst = TextButton("", "crosshairs-gps", "Select the worst world, and look at it")
        self.to_table = Button("table", "Show the table of worlds")
        self.hint = Text(_HINT, "muted", wrap=True)
        self.band, self.draws, self._title = BandPlot(), DrawPlot(), Text(role="muted")
        self._title.setMinimumWidth(1)
        self._lay_out()

        self.count.activated.connect(lambda _: sandboxing.copy(self.count.currentData()))
        for choice, name in ((self.quantity, "wanted"), (self.against, "against"), (self.by, "by")):
            choice.activated.connect(partial(self._choose, choice, name))
        self.earlier.clicked.connect(lambda: self._shift_seed(-1))
        self.reseed.clicked.connect(lambda: self._shift_seed(1))
        self.worst.clicked.connect(self.model.go_to_worst)
        self.draws.picked.connect(self.model.go_to)

    def show_variant(self, variant: VariantState) -> None:
        sandboxing = self._sandboxing
        copies = sandboxing.copies
        if not self.bench.editor.editing:
            self._offer(self.count, {n: f"{n:,}" for n in sorted({*_COUNTS, copies})}, copies)
        self.to_table.setEnabled(variant.frame.geometry.world_count > 1)
        self.count.setEnabled(not sandboxing.why_not)
        self.hint.show_text(_HINT if copies == 1 else "")
        self._plots.setVisible(copies > 1)
        for control in (self.quantity, self.by, self.worst, self.earlier, self.reseed):
            control.setEnabled(copies > 1)
        self.earlier.setEnabled(copies > 1 and sandboxing.seed > 0)
        self.seed.setText(str(sandboxing.seed))
        names, chosen = self.model.choices()
        self._offer(self.quantity, {name: ": ".join(name.rsplit(":", 1)) for name in names}, chosen)
        self.model.read()
        if copies == 1:
            self.worst.setText("Go to the worst")
        elif spread := self.model.spread:
            self._show_spread(spread)

    def _show_spread(self, spread: Spread) -> None:
        texts = {name: _titled(name, unit) for name, (unit, _) in spread.drawn.items()}
        self._offer(self.against, {**texts, "": _BY_NUMBER}, self.model.against)
        worst = spread.worst(self.model.by)
        self._title.setText(self.quantity.currentText() + f" ({spread.unit})" * bool(spread.unit))
        unit = spread.unit.partition(" or ")[0]
        named = f"World {worst:,}: {quantity(spread.now[worst], unit)}"
        self.worst.setText(named if len(spread.time) else "Play to find the worst")
        self.worst.setEnabled(len(spread.time) > 0)
        self.band.show_spread(spread, worst)
        self.draws.show_spread(spread, self.against.currentData(), worst)

    def _lay_out(self) -> None:
        grid = QGridLayout()
        grid.setSpacing(4)
        grid.setColumnStretch(1, 1)
        seed = QWidget()
        seed.setLayout(row(self.earlier, self.seed, self.reseed, None))
        count = QWidget()
        count.setLayout(row(self.count, self.to_table, stretch=self.count))
        controls = {"Worlds": count, "Seed": seed, "Plot": self.quantity, "Worst is": self.by}
        for line, (title, control) in enumerate(controls.items()):
            grid.addWidget(Text(title, "muted"), line, 0)
            grid.addWidget(control, line, 1)
        for choice in (self.quantity, self.against):
            choice.setSizeAdjustPolicy(
                Choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
        grid.addWidget(self.worst, len(controls), 0, 1, 2)
        side = QWidget()
        side.setFixedWidth(190)
        side.setLayout(column(grid, None))
        self._plots = QWidget()
        plots = QGridLayout(self._plots)
        plots.setContentsMargins(0, 0, 0, 0)
        plots.setSpacing(2)
        plots.addWidget(self._title, 0, 0, Qt.AlignmentFlag.AlignCenter)
        plots.addLayout(row(Text("against", "muted"), self.against, stretch=self.against), 0, 1)
        for place, plot in enumerate((self.band, self.draws)):
            plots.addWidget(plot, 1, place)
            plots.setColumnStretch(place, 1)
        whole = column(Turning(side, self._plots, self.hint, across=(0, 1, 1), down=(0, 1, 1)))
        whole.setSpacing(12)
        self.setLayout(padded(whole, down=6))
        self._plots.hide()

    @staticmethod
    def _offer(choice: Choice, texts: Mapping[Any, str], chosen: object) -> None:
        if choice.view().isVisible():
            return
        if list(texts) != [choice.itemData(index) for index in range(choice.count())]:
            choice.clear()
            for key, text in texts.items():
                choice.addItem(text, key)
        choice.setCurrentIndex(list(texts).index(chosen) if chosen in texts else 0)

    def _choose(self, choice: Choice, name: str, index: int) -> None:
        setattr(self.model, name, choice.itemData(index))

    def _shift_seed(self, by: int) -> None:
        self._sandboxing.reseed(self._sandboxing.seed + by)
        self.model.notify()


def _titled(name: str, unit: str) -> str:
    _, label, field = parts(name)
    return (field if label == "*" else f"{label}: {field}") + f" ({unit})" * bool(unit)
