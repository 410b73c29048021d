"""Buttons with words on them."""

from PySide6.QtWidgets import QMenu

from steelviz.ui.controls import Button, tip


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
