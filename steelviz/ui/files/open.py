"""Opening files: from the File menu, by a drop, and again when they are saved."""

from concurrent.futures import Future
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent

from steelviz.formats.saved import SUFFIX
from steelviz.session.loading import Request
from steelviz.sources.robots.formats import SUFFIXES
from steelviz.ui.files.recent_files import RecentFiles
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.file_dialogs import ask_to_open
from steelviz.workbench.files.file_watcher import Reloader

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_KINDS = {
    "Robots": SUFFIXES,
    "Scripts and scenes": (".py",),
    "Saved runs": (SUFFIX,),
    "Replays": (".json",),
}


class FileCommands(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._reloader = Reloader(window.bench)
        make = partial(make_action, window)
        self.open = make("Open…", "Ctrl+O", self._ask_what_to_open, "folder-open-outline")
        self.reload = make("Reload the file", "F5; Ctrl+L", self._reloader.reload, "reload")
        self.recent = RecentFiles(window, window.preferences, self._open)
        self.actions = [self.open, self.recent.menuAction(), self.reload]
        self._listed: Request | None = None
        self._saving: list[tuple[Path, Future[bool]]] = []
        if recent := window.preferences.now.recent:
            window.folder = Path(recent[0]).parent
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def tick(self, now: float) -> None:
        self._reloader.poll(now)
        self.reload.setEnabled(self._reloader.can_reload)
        self.list_recent()

    def save(self, path: Path) -> Future[bool]:
        """As `ExportWriter.save`, and the file joins the recent ones."""
        self._saving.append((path, written := self._window.bench.writer.save(path)))
        return written

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Any local file may be dropped. One that cannot be opened gets a line that says why."""
        if not isinstance(event, QDropEvent):
            return False
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        if files:
            # After a move, its source would delete it.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            if event.type() == QEvent.Type.Drop:
                self._open(files[0])
        return bool(files)

    def list_recent(self) -> None:
        preferences = self._window.preferences
        while self._saving and self._saving[0][1].done():
            path, written = self._saving.pop(0)
            if written.result():
                preferences.add_recent(path)
        if (request := self._window.bench.request) and request is not self._listed:
            self._listed = request
            if Path(request.source).suffix and not request.recovered:  # a scene's id has none
                preferences.add_recent(Path(request.source))
        self.recent.menuAction().setEnabled(bool(preferences.now.recent))

    def _ask_what_to_open(self) -> None:
        kinds = {"All sources": chain(*_KINDS.values()), **_KINDS}
        ask_to_open(self._window, "Open", self._window.folder, kinds, self._open)

    def _open(self, name: str) -> None:
        bench = self._window.bench
        self._window.folder = Path(name).parent
        has_its_own = name.lower().endswith((SUFFIX, ".py"))
        engine = None if has_its_own else bench.chosen_engine
        bench.open(Request(name, device=bench.device, engine=engine))
