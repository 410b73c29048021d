"""The table and the map of a run's worlds, and the commands for the chosen one."""

from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget, QWidget

from steelviz.protocol.state import VariantState
from steelviz.ui.widgets.basic import (
    Button,
    Choice,
    Field,
    Scroller,
    Text,
    breakable,
    button_text,
    column,
    padded,
    row,
    tip,
)
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.turning import NARROW, Turning
from steelviz.ui.widgets.world_map import WorldMapView
from steelviz.ui.widgets.world_table import WorldTableView
from steelviz.workbench.panels.worlds.table import WorldTableModel, differences_in_words
from steelviz.workbench.workbench import Workbench

_COMPARE = "What is different?"
_SHARES = [525, 235]  # px, of the table and of what is beside it


class TablePage(QWidget):
    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self._bench = bench
        self.model = model = WorldTableModel(bench)
        self.span = Choice("Whether the table has each world's worst and totals, or one step")
        self.span.addItems(["Whole run", "This step"])
        self.signal = Field(
            "Add a signal…",
            "Type a signal's name, such as body:*torso:position[2], and press Enter to sort by it. "
            "Right-click its heading to remove it",
        )
        self.signal.setFixedWidth(118)
        self.summary = Text(role="muted")
        self.summary.setMinimumWidth(1)
        self.show_all = TextButton("Show all", "", "Show all worlds again (Esc)")
        self.compare = TextButton(
            _COMPARE,
            "",
            "Rank this world's parameters against those of the healthy worlds",
        )
        self.open = TextButton(
            "Open this world",
            "open-in-app",
            "Make it a run of its own, which forks and sweeps at the cost of one world",
        )
        self.copies = Button("content-copy", "Copy the scene into worlds, and plot their draws")
        self.view, self.map = WorldTableView(), WorldMapView()
        self.verdict, self.ranking = Text(role="muted", wrap=True), Text(wrap=True)
        self.ranking.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        words = Scroller()
        words.show_page(padded(column(self.verdict, self.ranking, None), 6, 0))
        words.setMinimumHeight(1)
        self._beside, body = QStackedWidget(), QSplitter()
        for page in (self.map, words):
            self._beside.addWidget(page)
        for place, part in enumerate((self.view, self._beside)):
            body.addWidget(part)
            body.setStretchFactor(place, place)
        body.setChildrenCollapsible(False)
        body.setSizes(_SHARES)
        self._body = body
        top = Turning(
            row(self.span, self.signal, self.summary, stretch=self.summary),
            row(self.show_all, self.compare, self.open, None, self.copies),
            across=(1, 0),
        )
        layout = padded(column(top, body, stretch=body), 6, 4)
        layout.setSpacing(4)
        self.setLayout(layout)

        header = self.view.horizontalHeader()
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._offer_removal)
        self.span.activated.connect(lambda index: setattr(model, "at_step", index == 1))
        self.signal.returnPressed.connect(self._add_signal)
        self.show_all.clicked.connect(lambda: bench.choose_world(None))
        self.compare.clicked.connect(lambda: setattr(model, "compares", not model.compares))
        self.open.clicked.connect(model.open_world)
        self.view.chosen.connect(bench.choose_world)
        self.view.sort_changed.connect(model.sort)
        self.map.picked.connect(model.go_to)

    def show_variant(self, variant: VariantState) -> None:
        model, world = self.model, self._bench.world
        model.read()
        for control in (self.show_all, self.compare, self.open):
            control.setEnabled(world is not None)
        is_comparing = model.compares and world is not None
        self.compare.setText("Back to the map" if is_comparing else _COMPARE)
        self._beside.setCurrentIndex(int(is_comparing))
        found = model.differences
        verdict, lines = differences_in_words(found) if found else ("Comparing…", [])
        self.verdict.setText(verdict)
        self.ranking.setText(breakable("\n".join(f"• {line}" for line in lines)))
        if (news := model.news) is None:
            self.summary.setText("Measuring…")
            return
        self.view.by, self.view.descending = model.by, model.descending
        self.view.show_table(news.table, world)
        self.map.show_map(news.map, world, variant.frame.step)
        left, summary = news.steps_left, self.view.lines.summary if self.view.lines else ""
        self.summary.setText(f"Working out {left:,} steps…" if left else summary)
        self.summary.setToolTip(tip(summary))

    def resizeEvent(self, event: QResizeEvent) -> None:
        way = Qt.Orientation.Vertical if self.width() < NARROW else Qt.Orientation.Horizontal
        if way is not self._body.orientation():
            self._body.setOrientation(way)
            self._body.setSizes(_SHARES)

    def _add_signal(self) -> None:
        self.model.add_signal(self.signal.text())
        self.signal.clear()

    def _offer_removal(self, at: QPoint) -> None:
        if self.model.signals:
            menu = QMenu(self)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            for name in self.model.signals:
                menu.addAction(
                    button_text(f"Remove {name}"), partial(self.model.remove_signal, name)
                )
            menu.popup(self.view.horizontalHeader().mapToGlobal(at))
