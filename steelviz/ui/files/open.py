"""Opens files and attaches controllers, from the File menu or by a drop."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QInputDialog

from steelviz.formats.controller_files import is_controller
from steelviz.formats.suffixes import POLICIES, ROBOTS, SAVED_RUN, TABLES
from steelviz.protocol.answers import Written
from steelviz.protocol.sources import Request
from steelviz.ui.files.recent_files import RecentFiles
from steelviz.ui.files.remote_dialog import RemoteFileDialog
from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.file_dialogs import Chosen, ask_to_open
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.files.own_file import OwnFile
from steelviz.workbench.files.reloader import Reloader
from steelviz.workbench.reply import Reply

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_KINDS = {
    "Robots": ROBOTS,
    "Scripts and scenes": (".py",),
    "Saved runs": (SAVED_RUN,),
    "Replays": (".json",),
}
_CONTROLLERS = {"Python controllers": (".py",), "Policies": POLICIES, "Tables of targets": TABLES}


class FileCommands(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._host = window, window.bench.link.host
        self._far_folder: Path | None = None
        self._reloader = Reloader(window.bench)
        self.own = OwnFile(window.bench)
        make = partial(make_action, window)
        self.open = make("Open…", "Ctrl+O", self._ask_what_to_open, "folder-open-outline")
        self.reload = make("Reload the file", "F5; Ctrl+L", self._reloader.reload, "reload")
        self.recent = RecentFiles(window, window.of_sources, self._open)
        self.attach = make("Attach controller…", "Ctrl+Shift+O", self._ask_what_to_attach)
        self.detach = make("Detach controller", "", partial(self._reloader.attach, None))
        self.detach.setIconText("Detach")
        self.arguments = make("Xacro arguments…", "", self._ask_for_arguments)
        self.actions = [self.open, self.recent.menuAction(), self.reload, self.arguments]
        if recent := window.preferences.now.recent:
            window.folder = Path(recent[0]).parent
        window.setAcceptDrops(True)
        window.installEventFilter(self)
        Refresher(self, self._refresh, None, window.bench.changed, window.of_sources.changed)
        window.bench.opened.connect(self._list_opened)

    @property
    def folder(self) -> Path:
        """Where a dialog for a source begins, on the machine that simulates."""
        if self._host is None:
            return self._window.folder
        return self._far_folder or self._window.bench.absolute(".")

    @folder.setter
    def folder(self, folder: Path) -> None:
        if self._host is None:
            self._window.folder = folder
        else:
            self._far_folder = folder

    def ask_which(self, title: str, kinds: Mapping[str, Iterable[str]], chosen: Chosen) -> None:
        """Ask for a file of the machine that simulates."""
        window = self._window
        if self._host is None:
            ask_to_open(window, title, self.folder, kinds, chosen)
        else:
            title = f"{title}, on {self._host.name}"
            RemoteFileDialog(window, window.bench, title, str(self.folder), kinds, chosen).open()

    def _refresh(self) -> None:
        self.reload.setEnabled(self._reloader.can_reload)
        self.arguments.setEnabled(self._reloader.arguments is not None)
        bench = self._window.bench
        can = bench.snapshot.capabilities
        self.attach.setEnabled(
            bench.request is not None and can.has_model and not can.follows_script
        )
        self.detach.setEnabled(bool(bench.request and bench.request.controller))
        self.recent.menuAction().setEnabled(bool(self._window.of_sources.now.recent))

    def save(self, path: Path) -> Reply[Written]:
        """Save as `ExportWriter.save` does, and add the file to this machine's recent ones."""
        written, request = self._window.bench.writer.save(path), self._window.bench.request
        written.then(lambda _: self.own.note_saved(path, request))
        written.then(lambda _: self._window.preferences.add_recent(path))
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
                self._take_dropped(files)
        return bool(files)

    def _take_dropped(self, files: list[str]) -> None:
        """Open the first source with the first controller. One alone goes to what is open."""
        if self._host:
            self._window.bench.tell(
                f"{Path(files[0]).name} is on this machine, and this window opens files on "
                f"{self._host.name}. Copy it there, or open it in a window with no --host."
            )
            return
        controllers = [name for name in files if is_controller(name)]
        controller = next(iter(controllers), None)
        if sources := [name for name in files if name not in controllers]:
            self._open(sources[0], controller)
        else:
            self._reloader.attach(controller)

    def _list_opened(self) -> None:
        bench = self._window.bench
        request = bench.request
        if request and Path(request.source).suffix and not request.recovered:  # an id has none
            # Opening a saved run never runs code, from this list either.
            given = None if request.source.lower().endswith(SAVED_RUN) else request.controller
            source = bench.absolute(request.source)
            self._window.of_sources.add_recent(source, bench.absolute(given) if given else None)
            self._far_folder = source.parent

    def _ask_what_to_open(self) -> None:
        kinds = {"All sources": chain(*_KINDS.values()), **_KINDS}
        self.ask_which("Open", kinds, self._open_or_attach)

    def _open_or_attach(self, name: str) -> None:
        """A controller is listed among the scripts, and can only be meant for the open robot."""
        scene = self._window.bench.snapshot.scene
        if scene and scene.is_robot and not self._host and is_controller(name):
            self._reloader.attach(name)
        else:
            self._open(name)

    def _ask_for_arguments(self) -> None:
        dialog = QInputDialog(self._window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setWindowTitle("Xacro arguments")
        dialog.setLabelText("One NAME:=VALUE on each line. Delete a line to get its default.")
        dialog.setTextValue("\n".join(self._reloader.arguments or ()))
        dialog.setOkButtonText("Reload")
        dialog.textValueSelected.connect(lambda t: self._reloader.set_arguments(t.splitlines()))
        dialog.open()

    def _ask_what_to_attach(self) -> None:
        kinds = {"All controllers": chain(*_CONTROLLERS.values()), **_CONTROLLERS}
        self.ask_which("Attach controller", kinds, self._reloader.attach)

    def _open(self, name: str, controller: str | None = None) -> None:
        bench = self._window.bench
        self.folder = Path(name).parent
        has_its_own = name.lower().endswith((SAVED_RUN, ".py"))
        engine = None if has_its_own else bench.chosen_engine
        bench.open(Request(name, device=bench.device, engine=engine, controller=controller))
