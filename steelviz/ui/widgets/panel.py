"""What all panels share: they mirror the workbench, and no more often than is worth reading."""

import time
from collections.abc import Iterator

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from steelviz.session.state import SessionState, VariantState
from steelviz.workbench.workbench import Workbench


class Pace:
    """Tells when to refresh: at once for what the user did, and at intervals for play."""

    def __init__(self, bench: Workbench, interval: float) -> None:
        self._bench = bench
        self._interval = interval  # s
        self._snapshot: SessionState | None = None
        self._context: object = None
        self._next = 0.0

    def due(self, now: float) -> bool:
        bench, snapshot = self._bench, self._bench.snapshot
        context = (
            *(snapshot.lineup, snapshot.playing, snapshot.speed),
            *(bench.focus, bench.selection, bench.iteration, bench.notices, bench.ghosting.laid),
            *(bench.editor.edit_all, bench.editor.editing, bench.editor.last_sent, bench.loading),
        )
        waits = snapshot is self._snapshot or (snapshot.playing and now < self._next)
        if waits and context == self._context:
            return False
        self._snapshot, self._context = snapshot, context
        # On a shared beat, so that the panels repaint together.
        interval = self._interval * (2 if snapshot.lags else 1)
        self._next = (now // interval + 1) * interval
        return True


class Panel(QWidget):
    INTERVAL = 0.25  # s between refreshes during play
    SHARE = 0.015  # s of one beat; what is left to do by then waits for the next

    reveal_wanted = Signal()

    def __init__(self, bench: Workbench) -> None:
        super().__init__()
        self.bench = bench
        self.on_screen = True
        self.covered = False  # it has nothing to show of what is open
        self._pace = Pace(bench, self.INTERVAL)
        self.behind = False  # it owes a refresh, or the rest of one
        self._lineup = 0
        self._last_turn = 0.0  # when it last refreshed, or had no need to
        self.menu_actions: dict[str, list[QAction]] = {}  # by the menu's title
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        # A click anywhere ends the typing in a field.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    @property
    def unfinished(self) -> bool:
        """Whether it has work for the next beat."""
        return self.behind and self.on_screen and not self.covered

    def set_on_screen(self, on_screen: bool) -> None:
        """Its dock tells it. To Qt, a panel behind another's tab still counts as visible."""
        self.on_screen = on_screen

    def poll(self, now: float) -> None:
        """Called on every beat, whether or not the panel is in sight."""

    def tick(self, now: float) -> None:
        """`now` is when the beat began. In a long one it gives way, though not for ever."""
        self.behind |= self._pace.due(now)
        if not self.unfinished:
            self._last_turn = now
            return
        if time.monotonic() > now + self.SHARE and now < self._last_turn + self.INTERVAL:
            return
        self.behind, self._last_turn = False, now
        snapshot = self.bench.snapshot
        if self._lineup != snapshot.lineup:
            self._lineup = snapshot.lineup
            self.rebuild(snapshot)
        self.refresh()

    def work_through(self, work: Iterator[object]) -> bool:
        """Go on with a long job for one share of a beat. Returns whether it is done."""
        end = time.monotonic() + self.SHARE
        is_cut_short = any(time.monotonic() > end for _ in work)
        self.behind |= is_cut_short
        return not is_cut_short

    def rebuild(self, snapshot: SessionState) -> None:
        """Another source has been opened, or a run has come or gone."""

    def refresh(self) -> None:
        if variant := self.bench.variant:
            self.show_variant(variant)

    def show_variant(self, variant: VariantState) -> None:
        """Mirror the focused variant."""
