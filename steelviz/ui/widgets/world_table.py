"""A table of worlds that sorts by any column. It needs only a `WorldTable`, and no workbench."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QFocusEvent
from PySide6.QtWidgets import QHeaderView

from steelviz.sim.data.world_table import TROUBLE, WorldTable
from steelviz.ui.widgets.table import Heading, Index, LiveModel, Role, Table
from steelviz.ui.widgets.theme import COLORS
from steelviz.workbench.panels.worlds.lines import WORLD, ColumnInfo, WorldLines

_Order = Qt.SortOrder
_WIDEST = 150  # px, of a column
_PADDING = 14  # px beside a column's text
_SAMPLES = {TROUBLE: "penetration ×0.00", "speed": "00.0 m/s", WORLD: "0000"}


class _Cells(LiveModel):
    def __init__(self) -> None:
        super().__init__(())
        self.lines: WorldLines | None = None

    def cell(self, line: int, column: int, role: int) -> object:
        if self.lines is None or line >= len(self.lines):
            return None
        if role == Role.ForegroundRole and column < 2 and self.lines.is_grave(line):
            return QColor(COLORS["alert"])
        return self.lines.text(line, column) if role == Role.DisplayRole else None

    def show_columns(self, columns: tuple[ColumnInfo, ...]) -> None:
        self.beginResetModel()
        self.headings = [
            Heading(each.title, f"{each.help}. Click to sort.", numeric=place > 1)
            for place, each in enumerate(columns)
        ]
        self.endResetModel()


class WorldTableView(Table):
    chosen = Signal(int)  # the user has picked this world
    sort_changed = Signal(str, bool)  # by this column's name, and whether the highest comes first

    def __init__(self) -> None:
        self._cells = _Cells()
        super().__init__(self._cells)
        self.by, self.descending = TROUBLE, True
        self._table: WorldTable | None = None
        self._world: int | None = None
        self.setToolTip("Click a line to choose its world")
        self.setHorizontalScrollMode(Table.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Interactive)
        header.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        header.sectionClicked.connect(self._sort_by_section)
        self.selectionModel().currentRowChanged.connect(self._pick)
        self.clicked.connect(self._pick)

    @property
    def lines(self) -> WorldLines | None:
        return self._cells.lines

    def show_table(self, table: WorldTable, world: int | None = None) -> None:
        """Show the figures, with the line of the chosen world marked."""
        before, lines = self.lines, WorldLines(table, self.by, self.descending)
        self._table, self._cells.lines = table, lines
        line = lines.line_of(world)
        with QSignalBlocker(self.selectionModel()):  # showing must not choose a world
            if before is None or before.columns != lines.columns:
                self._cells.show_columns(lines.columns)
                self._fit_columns(lines.columns)
            self._cells.show_lines(len(lines))
            if line is None:
                self.selectionModel().clear()
            else:
                self.setCurrentIndex(self._cells.index(line, 0))
        if line is not None and world != self._world:
            self.scrollTo(self._cells.index(line, max(self.columnAt(0), 0)))
        self._world = world
        order = _Order.DescendingOrder if self.descending else _Order.AscendingOrder
        place = [column.name for column in lines.columns].index(lines.by)
        self.horizontalHeader().setSortIndicator(place, order)
        self.viewport().update()

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Qt would make the first line the current one, and so choose its world."""
        with QSignalBlocker(self.selectionModel()):
            super().focusInEvent(event)

    def width_of(self, name: str, title: str = "") -> int:
        """Return the pixels that a column's title and its usual values need."""
        texts = title, _SAMPLES.get(name, "0.000000" if ":" in name else "")
        return min(max(map(self.fontMetrics().horizontalAdvance, texts)) + _PADDING, _WIDEST)

    def _fit_columns(self, columns: tuple[ColumnInfo, ...]) -> None:
        for place, column in enumerate(columns):
            self.horizontalHeader().resizeSection(place, self.width_of(column.name, column.title))

    def _sort_by_section(self, section: int) -> None:
        if self.lines is not None and self._table is not None:
            name = self.lines.columns[section].name
            self.descending = not self.descending if name == self.by else name != WORLD
            self.by = name
            self.show_table(self._table, self._world)
            self.scrollToTop()
            self.sort_changed.emit(self.by, self.descending)

    def _pick(self, index: Index) -> None:
        if self.lines is not None and index.isValid():
            self.chosen.emit(self.lines.world(index.row()))
