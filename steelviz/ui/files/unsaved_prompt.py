"""Asks what is to become of unsaved work, before anything closes the runs that hold it."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

if TYPE_CHECKING:
    from steelviz.ui.window import Window

Leave = Callable[[], object]
Keys = Collection[int] | None  # of the variants that would be closed; None for all

_Button = QMessageBox.StandardButton
_TOOLTIPS = {
    _Button.Save: "Write the run to a file, and then go on",
    _Button.Discard: "Go on, and lose the changes",
    _Button.Cancel: "Stay",
}


class UnsavedPrompt:
    def __init__(self, window: "Window") -> None:
        self._window, self._bench = window, window.bench
        self._box: QMessageBox | None = None
        self._bench.before_leaving = self.ask

    def ask(self, leave: Leave, keys: Keys = None) -> None:
        """Call `leave` once nothing would be lost that the user wants, which may be never."""
        unsaved = self._bench.editor.unsaved
        if not (unsaved if keys is None else unsaved.intersection(keys)):
            leave()
        elif self._box is None:
            box = self._box = QMessageBox(self._window)
            box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            box.setWindowTitle("Unsaved work")
            box.setText("Save this run first?")
            box.setInformativeText("It has changes that are in no file.")
            for button, tooltip in _TOOLTIPS.items():
                box.addButton(button).setToolTip(tooltip)
            box.button(_Button.Discard).setText("Discard")  # some desktops say "Close without…"
            box.setDefaultButton(_Button.Save)
            box.finished.connect(lambda answer: self._answered(answer, leave, keys))
            box.open()

    def _answered(self, answer: int, leave: Leave, keys: Keys) -> None:
        def save(path: Path) -> None:
            """A save that fails or is cancelled has said so, and the run stays."""
            reply = self._window.files.save(path)
            # Ask again, since there may have been an edit meanwhile.
            reply.when_ended(lambda: self.ask(leave, keys) if reply.succeeded else None)

        self._box = None
        if answer == _Button.Discard:
            leave()
        elif answer == _Button.Save:
            self._window.exports.save_run(save)
