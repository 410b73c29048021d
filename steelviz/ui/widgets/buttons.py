"""Buttons with words on them, or with a menu."""

from collections.abc import Callable

from PySide6.QtWidgets import QMenu, QToolButton

from steelviz.ui.widgets.basic import Button, tip


class TextButton(Button):
    def __init__(self, text: str, icon_name: str, tooltip: str, role: str = "chip") -> None:
        super().__init__(icon_name, tip(tooltip), role)
        self.setText(text)
        if icon_name:
            self.with_text()


class MenuButton(TextButton):
    """Its menu pops up under it, with no event loop of its own."""

    def __init__(self, text: str, icon_name: str, tooltip: str, role: str = "chip") -> None:
        super().__init__(text, icon_name, tooltip, role)
        self.choices = QMenu(text, self)
        self.choices.setToolTipsVisible(True)
        self.clicked.connect(lambda: self.choices.popup(self.mapToGlobal(self.rect().bottomLeft())))


class ListButton(Button):
    """An icon whose menu is filled afresh each time that it opens."""

    def __init__(self, icon_name: str, tooltip: str, fill: Callable[[QMenu], None]) -> None:
        super().__init__(icon_name, tooltip)
        menu = QMenu(self)
        menu.setToolTipsVisible(True)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(lambda: fill(menu))
        self.setMenu(menu)
        self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
