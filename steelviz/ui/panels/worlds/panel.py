"""Shows the page that suits the run: its table of worlds, its copies, or the way back to all."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedLayout, QWidget

from steelviz.protocol.state import VariantState
from steelviz.ui.panels.worlds.copies import CopiesPage
from steelviz.ui.panels.worlds.table import TablePage
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Text, column, padded, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.panel import Panel
from steelviz.workbench.panels.sandbox.panel import SandboxModel
from steelviz.workbench.workbench import Workbench


class WorldsPanel(Panel):
    def __init__(self, bench: Workbench, sandboxing: SandboxModel) -> None:
        super().__init__(bench)
        self._sandboxing = sandboxing
        self._wants_copies = False
        self.table, self.copies = TablePage(bench), CopiesPage(bench, sandboxing)
        self.bind(self.table.model)
        self.bind(self.copies.model)
        self.back = TextButton(
            "Back to all worlds", "arrow-left", "Close this world and its forks", "primary"
        )
        self._words, self._opened = Text(role="muted", wrap=True), QWidget()
        self._words.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._opened.setLayout(padded(column(None, self._words, row(None, self.back, None), None)))
        self._pages = QStackedLayout(self)
        for page in (self.copies, self.table, self._opened):
            self._pages.addWidget(page)

        make = partial(make_action, self)
        self._show = make("Copy into many worlds…", "", self._offer_counts, "view-grid-outline")
        self._go = make(
            "Go to the worst world", "Ctrl+Shift+W", self._go_to_worst, "crosshairs-gps"
        )
        self._leave = make("Back to all worlds", "", self.table.model.leave_world, "arrow-left")
        self.menu_actions = {"Sandbox": [self._show, self._go, self._leave]}

        self.back.clicked.connect(self.table.model.leave_world)
        self.table.copies.clicked.connect(lambda: self._turn_to(copies=True))
        self.copies.count.activated.connect(lambda: self._turn_to(copies=True))
        self.copies.to_table.clicked.connect(lambda: self._turn_to(copies=False))
        bench.opened.connect(self._start_over)

    def sort_by(self, signal: str) -> None:
        """Give a signal a column in the table, and show that."""
        self.table.model.add_signal(signal)
        self._turn_to(copies=False)
        self.reveal_wanted.emit()

    def refresh_actions(self) -> None:
        variant = self.bench.variant
        self._show.setEnabled(not self._sandboxing.why_not)
        self._go.setEnabled(variant is not None and variant.frame.geometry.world_count > 1)
        self._leave.setEnabled(self.bench.snapshot.opened_world is not None)

    def show_variant(self, variant: VariantState) -> None:
        world = self.bench.snapshot.opened_world
        is_one = variant.frame.geometry.world_count == 1
        if world is not None and is_one and not self._wants_copies:
            self._words.setText(
                f"World {world} is open as a run of its own. The other worlds wait where they were."
            )
            self._pages.setCurrentWidget(self._opened)
            return
        page = self.copies if is_one or self._wants_copies else self.table
        self.table.copies.setVisible(not self._sandboxing.why_not)
        self._pages.setCurrentWidget(page)
        page.show_variant(variant)

    def _turn_to(self, copies: bool) -> None:
        self._wants_copies = copies
        self.refresher.soon()

    def _start_over(self) -> None:
        self._wants_copies &= self.bench.snapshot.reopened

    def _offer_counts(self) -> None:
        self._wants_copies = True
        self.reveal_wanted.emit()
        self.refresh()
        self.copies.count.setFocus()

    def _go_to_worst(self) -> None:
        self.reveal_wanted.emit()
        if self._wants_copies and self._sandboxing.copies > 1:
            self.copies.model.go_to_worst()
        else:
            self.table.model.choose_first()
