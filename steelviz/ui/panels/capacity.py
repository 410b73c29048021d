"""How full the focused variant's buffers are."""

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from steelviz.protocol.state import VariantState
from steelviz.ui.widgets.basic import Text, column, padded, row, set_role
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.panel import Panel
from steelviz.ui.widgets.table import Heading, Index, LiveModel, Role, Table
from steelviz.ui.widgets.theme import COLORS
from steelviz.workbench.panels.capacity import (
    CapacityTable,
    Fill,
    can_repair,
    describe_overflow,
    repair,
)
from steelviz.workbench.workbench import Workbench

_HEADINGS = (
    Heading("Buffer", "Its option, over a bar of its use and, more faintly, of its peak"),
    Heading("World", "Each world has its own rows; all share the contacts", 50, numeric=True),
    Heading("Used", "What the last step needed", 56, numeric=True),
    Heading("Peak", "The most that any step has needed", 56, numeric=True),
    Heading("Limit", "What does not fit is dropped", 56, numeric=True),
)
_LINE = 30  # px, for a name and its bar


class CapacityModel(LiveModel):
    def __init__(self) -> None:
        super().__init__(_HEADINGS)
        self.table: CapacityTable | None = None

    def fill(self, line: int) -> Fill | None:
        return self.table[line] if self.table and line < len(self.table) else None

    def cell(self, line: int, column: int, role: int) -> object:
        if role not in (Role.DisplayRole, Role.ForegroundRole) or not (fill := self.fill(line)):
            return None
        if role == Role.ForegroundRole:
            return QColor(COLORS["alert"]) if fill.peak > fill.limit else None
        counts = f"{fill.needed:,}", f"{fill.peak:,}", f"{fill.limit:,} {fill.unit}"
        world = "all" if fill.world is None else str(fill.world)
        return (fill.option, world, *counts)[column]


class FillBar(QStyledItemDelegate):
    def __init__(self, model: CapacityModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        if (fill := self._model.fill(index.row())) is None:
            return
        track = QRectF(option.rect).adjusted(3, _LINE - 6, -3, -2)
        used = QColor(COLORS["alert" if fill.peak > fill.limit else "accent"])
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        limit = max(fill.limit, 1)
        for count, color in (
            (limit, QColor(COLORS["line"])),
            (fill.peak, used.darker(160)),
            (fill.needed, used),
        ):
            painter.setBrush(color)
            empty = track.width() * (1.0 - min(count / limit, 1.0))
            painter.drawRoundedRect(track.adjusted(0, 0, -empty, 0), 2, 2)
        painter.restore()


class RepairButton(TextButton):
    def __init__(self, bench: Workbench, role: str = "primary") -> None:
        super().__init__(
            "Repair",
            "wrench",
            "Go back to the first step that overflowed, size the buffer to half as much again as "
            "it needed, and take the step again. What followed is kept as a branch.",
            role,
        )
        self._bench = bench
        self._variant = 0
        self.clicked.connect(lambda: repair(bench, self._variant))
        self.hide()

    def show_for(self, variant: int | None) -> None:
        """It shows only while that variant has an overflow that can be repaired."""
        self._variant = variant or 0
        variants = self._bench.snapshot.variants
        self.setVisible(variant is not None and can_repair(variants[variant].frame))


class CapacityPanel(Panel):
    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.model = CapacityModel()
        self.view = Table(self.model)
        self.view.setSelectionMode(Table.SelectionMode.NoSelection)
        self.view.verticalHeader().setDefaultSectionSize(_LINE)
        self.view.setItemDelegateForColumn(0, FillBar(self.model))
        self.verdict = Text(wrap=True)
        self.verdict.setIndent(4)
        self.repair = RepairButton(bench)
        head = row(self.verdict, self.repair, stretch=self.verdict)
        self.setLayout(padded(column(head, self.view), 6, 8))

    def show_variant(self, variant: VariantState) -> None:
        self.model.table = CapacityTable(variant.frame)
        self.model.show_lines(len(self.model.table))
        self.repair.show_for(self.bench.focus)
        overflow = describe_overflow(variant.frame)
        self.verdict.setText(overflow or "This variant has dropped nothing.")
        set_role(self.verdict, "alert" if overflow else "muted")
