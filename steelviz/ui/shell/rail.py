"""The strip of icons at the window's edge. Each one shows its panel, or folds it away."""

from functools import partial
from itertools import groupby

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QToolBar

from steelviz.ui.shell.dock import Dock
from steelviz.ui.shell.docks import Docks
from steelviz.ui.widgets.basic import tip
from steelviz.ui.widgets.theme import icon
from steelviz.workbench.shell.panel_list import PANELS

_WIDTH = 36  # px, which is more than its buttons need


class Rail(QToolBar):
    def __init__(self, window: QMainWindow, docks: Docks) -> None:
        super().__init__("Panels", window)
        self._docks = docks
        self.entries: dict[str, QAction] = {}
        self.setObjectName("rail")
        self.setMovable(False)
        self.setIconSize(QSize(18, 18))
        for _, names in groupby(PANELS, key=lambda name: PANELS[name].home):
            if self.entries:
                self.addSeparator()
            for name in names:
                dock, action = docks[name], self.addAction(name)
                self.entries[name] = action
                action.setCheckable(True)
                action.triggered.connect(partial(self._toggle, dock))
                for changed in (dock.visibilityChanged, dock.windowTitleChanged):
                    changed.connect(partial(self._mirror, dock))
                self._mirror(dock)
        window.addToolBar(Qt.ToolBarArea.RightToolBarArea, self)

    def sizeHint(self) -> QSize:
        """Qt's own width changes with the colours, and so would one set by `setFixedWidth`."""
        return QSize(_WIDTH, super().sizeHint().height())

    def _toggle(self, dock: Dock, _checked: bool = False) -> None:
        if dock.panel.on_screen:
            self._docks.fold(dock)
        else:
            self._docks.use(dock)
        self._mirror(dock)

    def _mirror(self, dock: Dock, _change: object = None) -> None:
        name, is_shown = dock.objectName(), dock.panel.on_screen
        action, info = self.entries[name], PANELS[name]
        action.setChecked(is_shown)
        action.setIcon(icon(info.icon, "accent_ink" if is_shown else "muted"))
        keys = f" ({info.keys})" if info.keys else ""
        action.setToolTip(tip(dock.windowTitle() + keys))
