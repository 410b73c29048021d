"""Attaches the window to a recorded job, from the File menu or the command line."""

from typing import TYPE_CHECKING

from steelviz.ui.job.attachment import Attachment
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.file_dialogs import ask_for_folder

if TYPE_CHECKING:
    from steelviz.ui.window import Window


class JobCommands:
    def __init__(self, window: "Window") -> None:
        self._window = window
        self.attachment: Attachment | None = None
        self.attach = make_action(window, "Attach to a training…", "", self._ask, "earth")
        self.attach.setToolTip("List the worlds in a folder that `steelviz record` writes to")
        self.attach.setVisible(window.bench.link.host is None)  # the dialog sees only this disk

    def attach_to(self, folder: str) -> None:
        self._window.layouts.suit("training")
        if self.attachment is None:
            self.attachment = Attachment(self._window, folder)
        else:
            self.attachment.model.choose_folder(folder)

    def _ask(self) -> None:
        title = "Attach to a training: the folder that it records to"
        ask_for_folder(self._window, title, self._window.folder, self.attach_to)
