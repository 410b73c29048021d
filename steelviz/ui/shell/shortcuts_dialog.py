"""The sheet of the keys. It reads them from the menus, so it cannot fall out of date."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDialog, QGridLayout, QMenu, QVBoxLayout, QWidget

from steelviz.ui.widgets.basic import Scroller, Text, column, padded, row

Group = tuple[str, Sequence[tuple[str, str]]]

_MOUSE = (
    ("Drag", "Orbit"),
    ("Right-drag", "Pan"),
    ("Right-click", "Plot a signal of a joint, a body or a contact"),
    ("Wheel, middle-drag", "Zoom"),
    ("Click a tile", "Focus its variant"),
    ("Double-click", "Select a body or a row"),
    ("Ctrl+drag", "Pull a body"),
    ("Ctrl+right-drag", "Turn a body"),
    ("Drag the gizmo", "Move or turn the selection"),
    ("Click the triad", "Look along that axis"),
)
_ON_THE_TIMELINE = (("Wheel", "Zoom"), ("Right-drag", "Pan"), ("Drag the ruler", "Loop a range"))
_COLUMNS = 3
_MOST_HEIGHT = 640  # pixels; the rest scrolls


class ShortcutsDialog(QDialog):
    def __init__(self, parent: QWidget, menus: Iterable[QMenu]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Keys and mouse")
        groups: list[Group] = [("Mouse", _MOUSE), ("Mouse on the timeline", _ON_THE_TIMELINE)]
        groups += chain(*map(_groups_of, menus))
        groups = [group for group in groups if group[1]]
        groups.sort(key=lambda group: -len(group[1]))
        columns: list[list[Group]] = [[] for _ in range(_COLUMNS)]
        for group in groups:
            min(columns, key=lambda placed: sum(len(keys) + 1 for _, keys in placed)).append(group)
        layout = row(*map(_list, columns))
        layout.setSpacing(32)
        sheet = Scroller()
        sheet.show_page(padded(layout, 22, 16))
        self.setLayout(column(sheet))
        size, bar = layout.sizeHint(), sheet.verticalScrollBar().sizeHint().width()
        self.resize(size.width() + 2 * bar, min(size.height(), _MOST_HEIGHT))


def _groups_of(menu: QMenu) -> Iterator[Group]:
    """A submenu is a group of its own, since its entries lean on its title."""
    native = QKeySequence.SequenceFormat.NativeText
    bound = (action for action in menu.actions() if not action.shortcut().isEmpty())
    keys = [(action.shortcut().toString(native), action.text().rstrip("…")) for action in bound]
    yield menu.title().replace("&", ""), keys
    for action in menu.actions():
        if isinstance(submenu := action.menu(), QMenu):
            yield from _groups_of(submenu)


def _list(groups: Iterable[Group]) -> QVBoxLayout:
    grid = QGridLayout()
    grid.setHorizontalSpacing(14)
    for title, keys in groups:
        grid.addWidget(Text(title, "heading"), grid.rowCount(), 0, 1, 2)
        for key, meaning in keys:
            line = grid.rowCount()
            grid.addWidget(Text(key), line, 0)
            grid.addWidget(Text(meaning, "muted"), line, 1)
    return column(grid, None)
