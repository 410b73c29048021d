"""The menu of the files that were opened or saved last."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QWidget

from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.basic import button_text, tip
from steelviz.workbench.files.preferences import Preferences


class RecentFiles(QMenu):
    """It never looks at the disk: a file may be on a network that is out of reach."""

    def __init__(
        self,
        parent: QWidget,
        preferences: Preferences,
        open_file: Callable[[str, str | None], None],
    ) -> None:
        super().__init__("Open recent", parent)
        self._preferences, self._open_file = preferences, open_file
        self.menuAction().setToolTip("The files that were opened or saved last")
        self.setToolTipsVisible(True)
        self.aboutToShow.connect(self._fill)

    def _fill(self) -> None:
        self.clear()
        for name in self._preferences.now.recent:
            path, controller = Path(name), self._preferences.now.controllers.get(name)
            files = f"{path.name} with {Path(controller).name}" if controller else path.name
            text = button_text(f"{files} – {path.parent.name}")
            action = make_action(self, text, "", partial(self._open_file, name, controller))
            action.setToolTip(tip(name, controller or ""))
            self.addAction(action)
        self.addSeparator()
        self.addAction(make_action(self, "Clear this list", "", self._forget))

    def _forget(self) -> None:
        self._preferences.change(lambda old: replace(old, recent=(), controllers={}))
