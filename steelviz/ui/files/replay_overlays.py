"""Laying a replay over what is open, and a card for each ghost, which takes it off again."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QLabel, QWidget

from steelviz.formats.replay import SUFFIX
from steelviz.formats.replay.ghost import Ghost
from steelviz.render.layout import TileLayout
from steelviz.sim.data.frame import Frame
from steelviz.ui.viewport.captions import MARGIN
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import Card, Cross, Text, breakable, padded, row, tip
from steelviz.ui.widgets.refresher import Refresher
from steelviz.ui.widgets.theme import variant_dot

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_WIDEST = 320


class GhostCard(Card):
    def __init__(self, parent: QWidget, ghost: Ghost) -> None:
        super().__init__(parent)
        self.ghost = ghost
        self._shape: object = None
        self.dot, self.label = QLabel(), Text()
        self.take_off = Cross("Take this ghost off")
        self.setLayout(padded(row(self.dot, self.label, self.take_off, stretch=self.label), 6, 3))
        self.setToolTip(
            tip(ghost.replay_steps.recording.label, "A replay, laid over this variant.")
        )

    def show_ghost(self, color: int, under: Frame, most_width: int) -> None:
        recording, time, note = self.ghost.replay_steps.recording, under.time, ""
        for start, end in zip(recording.time[:1], recording.time[-1:], strict=True):
            if abs(time - min(max(time, start), end)) > 0.5 / recording.fps:
                note = f" (begins at {start:.3g} s)" if time < start else f" (ended at {end:.3g} s)"
        if (shape := (color, note, most_width)) != self._shape:
            self._shape = shape
            self.dot.setPixmap(variant_dot(color).pixmap(QSize(11, 15), self.devicePixelRatio()))
            name = recording.label.removesuffix(f": {under.label}")  # the caption has that
            self.label.setText(breakable(name[:200]) + note)
            self.fit(most_width)


class ReplayGhosts:
    def __init__(self, window: "Window") -> None:
        self._window, self._ghosting = window, window.bench.ghosting
        self.cards: list[GhostCard] = []
        make = partial(make_action, window)
        self.lay = make("Lay a replay over this…", "Ctrl+G", self._ask_which, "ghost-outline")
        self.clear = make("Take the replays off", "Ctrl+Shift+G", self._ghosting.take_all_off)
        self.actions = [self.lay, self.clear]
        Refresher(window, self._refresh, window.bench, window.viewer.changed)

    def _refresh(self) -> None:
        self.lay.setEnabled(self._window.bench.variant is not None)
        self.clear.setEnabled(bool(self._ghosting.laid))
        if self._ghosting.laid != tuple(card.ghost for card in self.cards):
            self._make_cards()
        if self.cards:
            self._place_cards()

    def _make_cards(self) -> None:
        for card in self.cards:
            card.hide()
            card.deleteLater()
        self.cards = [GhostCard(self._window.viewport, ghost) for ghost in self._ghosting.laid]
        for card in self.cards:
            card.take_off.clicked.connect(partial(self._ghosting.take_off, card.ghost))
            card.lower()

    def _place_cards(self) -> None:
        """Up from the bottom of the tile that each is drawn in."""
        bench, viewer = self._window.bench, self._window.viewer
        variants, tiles = bench.snapshot.variants, viewer.tiles
        bottoms = {tile: tile.y + tile.height - MARGIN for tile in tiles}
        one_tile = viewer.layout is TileLayout.GHOSTS
        for index, card in reversed(list(enumerate(self.cards))):
            over = card.ghost.over
            card.setVisible(over in bench.ghosts or not one_tile)
            if card.isVisible():
                tile = tiles[0 if one_tile else over]
                width = min(tile.width - 2 * MARGIN, _WIDEST)
                card.show_ghost(len(variants) + index, variants[over].frame, width)
                card.move(tile.x + MARGIN, bottoms[tile] - card.height())
                bottoms[tile] = card.y() - MARGIN // 2

    def _ask_which(self) -> None:
        def chosen(name: str) -> None:
            self._window.files.folder = Path(name).parent
            self._ghosting.lay(Path(name))

        self._window.files.ask_which("Lay a replay over this", {"Replays": [SUFFIX]}, chosen)
