from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow


class FileCommands:
    def __init__(self, window: QMainWindow) -> None:
        self.actions: list[QAction] = []

    def tick(self, now: float) -> None:
        pass
