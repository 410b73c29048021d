"""The name and state of each variant, over its tile."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFrame, QWidget

from steelviz.protocol.state import VariantState
from steelviz.render.layout import TileLayout
from steelviz.render.palette import to_hex, variant_color
from steelviz.ui.panels.capacity import RepairButton
from steelviz.ui.widgets.basic import (
    Card,
    Cross,
    Text,
    breakable,
    column,
    padded,
    row,
    set_role,
    tip,
)
from steelviz.ui.widgets.theme import follow_scheme, legible
from steelviz.workbench.panels.timeline.panel import TimelineModel
from steelviz.workbench.text.status import edit_note, headline, parting_note, trouble
from steelviz.workbench.viewport.controller import ViewportController
from steelviz.workbench.workbench import Workbench

MARGIN = 8  # pixels between a card and the edge of its tile
_GHOST_WIDTH = 260
_MOST_IN_FULL = 2  # captions over one tile; of more, those without the focus take one line
_BRIEF_MARGINS = 64  # pixels of such a line that its dot, its cross and the padding take


class Dot(QFrame):
    """It is painted again with every picture, so Qt does that alone. An icon would call Python."""

    def __init__(self, variant: int) -> None:
        super().__init__()
        self._color = to_hex(variant_color(variant))
        self.setFixedSize(11, 15)
        follow_scheme(self._recolor)

    def _recolor(self) -> None:
        shape = "margin: 4px 2px 3px 1px; border-radius: 4px"
        self.setStyleSheet(f"Dot {{ background: {legible(self._color)}; {shape} }}")


class Caption(Card):
    clicked = Signal()
    parting_clicked = Signal()

    def __init__(self, parent: QWidget, bench: Workbench, index: int) -> None:
        super().__init__(parent)
        self.label, self.edits = Text(), Text(role="edited")
        self.reading, self.trouble = Text(role="muted"), Text(role="alert")
        self.parting, self.iteration = Text(), Text(role="edited")
        self.close_fork = Cross("Close this run (Ctrl+W)")
        heading = row(self.label, self.close_fork, stretch=self.label)
        self.repair = RepairButton(bench, role="chip")
        alarm = row(self.trouble, self.repair, stretch=self.trouble)
        lines = column(heading, self.edits, self.reading, self.parting, self.iteration, alarm)
        lines.setSpacing(1)
        layout = row(column(Dot(index), None))
        layout.addLayout(lines, 1)
        self.setLayout(padded(layout, 6, 4))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self._shape: object = None

    def show_variant(
        self,
        variant: VariantState,
        focused: bool,
        iteration: str,
        most_width: int,
        is_crowded: bool = False,
    ) -> None:
        """In a crowd, a caption without the focus has one line, and any trouble."""
        is_brief = is_crowded and not focused
        parting = parting_note(variant)
        set_role(self, "focused" if focused else "")
        self.reading.show_text("" if is_brief else headline(variant.frame))
        shape = (
            variant.title,
            trouble(variant.frame),
            self.repair.isHidden(),
            self.reading.isHidden(),
            parting,
            iteration,
            most_width,
            is_crowded,
            is_brief,
        )
        has_grown = not is_brief and self.reading.sizeHint().width() > self.reading.width()
        if shape != self._shape or has_grown:
            self._shape = shape
            if is_brief:
                elide, room = self.label.fontMetrics().elidedText, most_width - _BRIEF_MARGINS
                name = f"{variant.label} {edit_note(variant)}".strip()
                self.label.setText(elide(name, Qt.TextElideMode.ElideMiddle, room))
            else:
                self.label.setText(breakable(variant.label))
            set_role(self.label, "muted" if variant.edits and not variant.fork else "")
            self.edits.show_text("" if is_brief else breakable(edit_note(variant)))
            self.trouble.show_text(trouble(variant.frame))
            self.iteration.show_text(iteration)
            self.close_fork.setVisible(variant.fork is not None)
            parted = bool(variant.fork and variant.fork.parting)
            gist = "".join(parting.partition(". ")[:2]).strip() if is_crowded else parting
            self.parting.show_text("" if is_brief else breakable(gist))
            self.parting.setToolTip(tip(parting, "Click to go to that step and row.") * parted)
            set_role(self.parting, "authored" if parted else "muted")
            self.setToolTip(
                tip(variant.title, *variant.notes, "Click to show and edit this variant.")
            )
            self.fit(most_width)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()
        if self.childAt(event.position()) is self.parting:
            self.parting_clicked.emit()


class Captions:
    def __init__(
        self, viewport: QWidget, bench: Workbench, viewer: ViewportController, travel: TimelineModel
    ) -> None:
        self.cards: list[Caption] = []
        self._viewport, self._bench, self._viewer = viewport, bench, viewer
        self._travel = travel
        self._ring = QFrame(viewport)
        self._ring.setObjectName("focus_ring")
        self._ring.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._ring.hide()

    def refresh(self) -> None:
        bench, tiles = self._bench, self._viewer.tiles
        variants = bench.snapshot.variants
        while len(self.cards) < len(variants):
            self._add_card(len(self.cards))
        ghostly = self._viewer.layout is TileLayout.GHOSTS
        shown = bench.ghosts if ghostly else range(len(variants))
        for index, card in enumerate(self.cards):
            card.setVisible(index in shown)
        top = MARGIN
        for index in shown:
            card, variant = self.cards[index], variants[index]
            card.repair.show_for(index)
            focused = index == bench.focus and len(variants) > 1
            within = bench.iteration if index == bench.focus else None
            iteration = f"rows after iteration {within}" if within else ""
            if ghostly:
                is_crowded = len(shown) > _MOST_IN_FULL
                card.show_variant(variant, focused, iteration, _GHOST_WIDTH, is_crowded)
                card.move(MARGIN, top)
                top += card.height() + MARGIN // 2
            else:
                card.show_variant(variant, focused, iteration, tiles[index].width - 2 * MARGIN)
                card.move(tiles[index].x + MARGIN, tiles[index].y + MARGIN)
        self._ring.setVisible(len(tiles) > 1)
        if tiles:
            tile = self._viewer.focused_tile
            self._ring.setGeometry(tile.x, tile.y, tile.width, tile.height)

    def _add_card(self, index: int) -> None:
        card = Caption(self._viewport, self._bench, index)
        card.clicked.connect(lambda: self._bench.set_focus(index))
        card.parting_clicked.connect(lambda: self._travel.go_to_parting(index))
        card.close_fork.clicked.connect(lambda: self._bench.close_fork(index))
        card.lower()
        self.cards.append(card)
