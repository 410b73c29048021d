"""What all panels share: they mirror the workbench and their own models, while in sight."""

import time
from collections.abc import Iterator

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from steelviz.protocol.state import SessionState, VariantState
from steelviz.ui.widgets import refresher
from steelviz.workbench.observable import Observable
from steelviz.workbench.workbench import Workbench


class Panel(QWidget):
    INTERVAL = refresher.INTERVAL  # s between refreshes during play
    SHARE = refresher.SHARE  # s of one refresh; what is left to do by then waits for the next
    reveal_wanted = Signal()
    sight_changed = Signal(bool)

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        self.on_screen = True
        self.covered = False  # it has nothing to show of what is open
        self.refresher = refresher.Refresher(self, self._take_turn, bench, interval=self.INTERVAL)
        self.menu_actions: dict[str, list[QAction]] = {}  # by the menu's title
        self._lineup = 0
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        # A click anywhere ends the typing in a field.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def bind(self, model: Observable) -> None:
        """Refresh after each change of this model too."""
        model.changed.connect(self.refresher.soon)

    def set_on_screen(self, on_screen: bool) -> None:
        """Its dock tells it. To Qt, a panel behind another's tab still counts as visible."""
        self.on_screen = on_screen
        self._announce_sight()

    def heightForWidth(self, width: int) -> int:
        """Its dock scrolls below this height, so it is the least, and not the preferred one."""
        layout = self.layout()
        return layout.minimumHeightForWidth(width) if layout else -1

    def showEvent(self, event: QShowEvent) -> None:
        self._announce_sight()

    def hideEvent(self, event: QHideEvent) -> None:
        self._announce_sight()

    def work_through(self, work: Iterator[object]) -> bool:
        """Go on with a long job for one share, and come back to it. Returns whether it is done."""
        end = time.monotonic() + self.SHARE
        if is_cut_short := any(time.monotonic() > end for _ in work):
            self.refresher.soon()
        return not is_cut_short

    def refresh_actions(self) -> None:
        """Enable the actions that it adds to the menus. This is called out of sight too."""

    def rebuild(self, snapshot: SessionState) -> None:
        """Another source has been opened, or a run has come or gone."""

    def refresh(self) -> None:
        if variant := self.bench.variant:
            self.show_variant(variant)

    def show_variant(self, variant: VariantState) -> None:
        """Mirror the focused variant."""

    def _announce_sight(self) -> None:
        self.sight_changed.emit(self.on_screen and self.isVisible())
        self.refresher.soon()

    def _take_turn(self) -> None:
        self.refresh_actions()
        if self.on_screen and not self.covered:
            snapshot = self.bench.snapshot
            if self._lineup != snapshot.lineup:
                self._lineup = snapshot.lineup
                self.rebuild(snapshot)
            self.refresh()
