"""Lays a job's page over the window, and puts a bar over the viewport that leads back to it."""

from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QBoxLayout, QFrame, QWidget

from steelviz.ui.job.page import JobPage
from steelviz.ui.widgets.basic import Text, padded, row
from steelviz.ui.widgets.buttons import TextButton
from steelviz.ui.widgets.refresher import Refresher
from steelviz.workbench.panels.job import JobModel
from steelviz.workbench.shell.help_pages import JOB_PAGE, WINDOW_PAGE

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_PERIOD = 500  # ms between two readings of the folder
_PERIOD_BEHIND = 3000  # ms, while a world is shown


class JobBar(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.back = TextButton("Back to the job", "arrow-left", "Show its worlds and incidents")
        self.text = Text()
        self.text.setMinimumWidth(1)
        self.setLayout(padded(row(self.back, self.text, stretch=self.text), 6, 3))


class Attachment(QObject):
    def __init__(self, window: "Window", folder: str) -> None:
        super().__init__(window)
        self._window = window
        self.model = model = JobModel(window.bench, folder)
        self.page, self.bar = JobPage(window, window.bench, model), JobBar()
        centre = cast(QWidget, window.centralWidget()).layout()
        assert isinstance(centre, QBoxLayout)
        centre.insertWidget(0, self.bar)
        self._is_shown: bool | None = None
        self._timer = QTimer(self)
        self._timer.timeout.connect(model.read)
        self.bar.back.clicked.connect(lambda: setattr(model, "is_shown", True))
        window.bench.opened.connect(self._show_what_was_opened)
        for watched in (window, self.page, self.page.view, self.page.incidents):
            watched.installEventFilter(self)
        Refresher(self, self._refresh, None, model.changed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self._window:
            if event.type() in (QEvent.Type.Resize, QEvent.Type.Show, QEvent.Type.LayoutRequest):
                self._fit()
        elif (
            isinstance(event, QKeyEvent)
            and event.type() == QEvent.Type.ShortcutOverride
            and not event.modifiers() & ~Qt.KeyboardModifier.ShiftModifier
            and event.key() != Qt.Key.Key_F1
        ):
            event.accept()  # plain keys are the page's, and must not play the run behind it
            return True
        return False

    def _fit(self) -> None:
        top = self._window.menuBar().height()
        self.page.setGeometry(self._window.rect().adjusted(0, top, 0, 0))
        self.page.raise_()

    def _show_what_was_opened(self) -> None:
        self.model.is_shown = False
        if self._window.worlds.on_screen:  # it has nothing to say of one world
            self._window.rows.reveal_wanted.emit()

    def _refresh(self) -> None:
        model, window = self.model, self._window
        name = model.solver.script if model.solver else model.folder
        state = ": ".join(filter(None, [name, model.headline]))
        self.bar.text.setText(f"{state}. {model.news.summary}." if model.news else state)
        if window.bench.request is None:
            name += f" on {host.name}" if (host := window.bench.link.host) else ""
            window.setWindowTitle(f"{name} – steelviz".replace("[*]", "[*][*]"))
        if model.is_shown != self._is_shown:
            self._is_shown = model.is_shown
            self.page.setVisible(model.is_shown)
            window.help_page = JOB_PAGE if model.is_shown else WINDOW_PAGE
            self._fit()
            focus: QWidget = self.page if model.is_shown else window.viewport
            focus.setFocus()
            if model.is_shown:
                window.bench.dismiss_notices()  # they were about the run
                if window.bench.snapshot.playing:
                    window.bench.pause()
            self._timer.start(_PERIOD if model.is_shown else _PERIOD_BEHIND)
            model.read()
