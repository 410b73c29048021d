"""Switches among the layouts, by the source or by the user's choice, and keeps their changes."""

import math
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, QTimer
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu

from steelviz.protocol.sources import Request
from steelviz.protocol.state import SessionState
from steelviz.ui.shell.appearance import pack, unpack
from steelviz.ui.widgets.actions import add_groups, make_action
from steelviz.ui.widgets.basic import Button
from steelviz.workbench.files.preferences import OWN_LAYOUT
from steelviz.workbench.shell.layouts import JOBS, fits_two_columns, job_for

if TYPE_CHECKING:
    from steelviz.ui.window import Window

_VIEWPORT_SHARE = 0.505  # of the screen; a little over half, so that rounding cannot take it under
_FRAME = 32  # px that a window manager may add to the height
_GAPS = 8  # px between the viewport and the two columns
_OWN_TITLE = "My own"


class Layouts(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._docks, self._preferences = window, window.docks, window.preferences
        pinned = self._preferences.now.pinned_layout
        is_pinned = pinned in JOBS or (pinned == OWN_LAYOUT and self._is_stored(pinned))
        self.name = pinned if is_pinned else next(iter(JOBS))
        self._job = ""  # the last one that a source has asked for
        self._key = ""  # under which the present layout is stored
        self._is_changed = False  # since it was loaded

        make, group = partial(make_action, window), QActionGroup(self)
        self.choices: dict[str, QAction] = {}
        for name, title, purpose in (
            *((name, job.title, job.purpose) for name, job in JOBS.items()),
            (OWN_LAYOUT, _OWN_TITLE, "The layout that you saved"),
        ):
            action = self.choices[name] = make(title, "", partial(self.use, name))
            action.setToolTip(purpose)
            action.setCheckable(True)
            group.addAction(action)
        self.follow = make("Choose by the source", "", self._toggle_following)
        self.follow.setToolTip("Switch to the layout that suits each kind of source as it opens")
        self.follow.setCheckable(True)
        self.follow.setChecked(not is_pinned)
        self.save = make("Save as my own", "", self.save_as_own)
        self.save.setToolTip("Keep the panels as they are now, for every source")
        self.reset = make("Reset the layout", "", self._reset)
        self.reset.setToolTip("Forget your changes to this job's layout")
        self.menu = QMenu("Layout", window, toolTipsVisible=True)
        self.menu.menuAction().setToolTip("The panels for one job")
        add_groups(self.menu, list(self.choices.values()), [self.follow, self.save, self.reset])
        self.button = Button("view-dashboard-outline", "Choose a layout", "corner").with_text()
        self.button.setMenu(self.menu)
        self.button.setPopupMode(Button.ToolButtonPopupMode.InstantPopup)

        self._refit = QTimer(self, singleShot=True, interval=0)
        self._refit.timeout.connect(self._follow_size)
        self._docks.rearranged.connect(self._note_change)
        window.installEventFilter(self)
        window.bench.opened.connect(self._follow_source, priority=1)  # before a panel shows itself

    def load(self) -> None:
        """Put the panels where the present layout has them."""
        self._key, self._is_changed = self._key_now(), False
        if not self._restore(self._preferences.now.layouts.get(self._key, "")):
            job = JOBS.get(self.name) or next(iter(JOBS.values()))
            self._docks.arrange(job.arrangement(self._room()))
        self._show_name()

    def store(self) -> None:
        """A default layout that was left alone is not stored, so it goes on fitting the window."""
        if self._key and (self._is_changed or self._is_stored(self._key)):
            self._preferences.keep_layout(self._key, pack(self._docks.state()))

    def use(self, name: str) -> None:
        if name == OWN_LAYOUT:
            self.follow.setChecked(False)
        if name != self.name:
            self.store()
            self.name = name
            self.load()
        self._store_pin()

    def suit(self, job: str) -> None:
        """A layout that the user has picked stays until a source of another kind opens."""
        if job != self._job:
            self._job = job
            if self.follow.isChecked():
                self.use(job)

    def expect(self, request: Request) -> None:
        """Take the likely layout while the first source loads."""
        self.suit(self._job_for(request, SessionState()))

    def save_as_own(self) -> None:
        self.name = self._key = OWN_LAYOUT
        self._is_changed = True
        self.store()
        self.use(OWN_LAYOUT)
        self._show_name()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.WindowStateChange):
            self._refit.start()
        return False

    def _restore(self, stored: str) -> bool:
        with suppress(ValueError, zlib.error):
            return self._docks.restore(unpack(stored))
        return False

    def _reset(self) -> None:
        """The user's own layout has no default, so it is kept, and the source's is shown."""
        if self.name == OWN_LAYOUT:
            self.follow.setChecked(True)
            self.use(self._job or next(iter(JOBS)))
        else:
            self._preferences.keep_layout(self._key_now(), None)
            self.load()

    def _toggle_following(self) -> None:
        if self.follow.isChecked():
            self.use(self._job or next(iter(JOBS)))
        self._store_pin()

    def _store_pin(self) -> None:
        pinned = "" if self.follow.isChecked() else self.name
        if pinned != self._preferences.now.pinned_layout:
            self._preferences.change(lambda old: replace(old, pinned_layout=pinned))

    def _show_name(self) -> None:
        self.choices[self.name].setChecked(True)
        self.choices[OWN_LAYOUT].setEnabled(self._is_stored(OWN_LAYOUT))
        self.button.setText(f"Layout: {self.choices[self.name].text()}")
        bar = self._window.menuBar()
        bar.setCornerWidget(bar.cornerWidget())  # nothing else makes it measure its corner again

    def _note_change(self) -> None:
        self._is_changed = True

    def _follow_source(self) -> None:
        bench = self._window.bench
        if bench.request:
            self.suit(self._job_for(bench.request, bench.snapshot))
            self._refit.start()

    def _job_for(self, request: Request, state: SessionState) -> str:
        return job_for(request, state, [scene.id for scene in self._window.bench.gallery])

    def _follow_size(self) -> None:
        if self._is_changed or self._docks.is_filled or not self._key:
            return
        if self._key != self._key_now():
            self.store()
            self.load()
        elif self.name in JOBS and not self._is_stored(self._key):
            self._docks.resize(JOBS[self.name].arrangement(self._room()))

    def _is_stored(self, key: str) -> bool:
        return key in self._preferences.now.layouts

    def _key_now(self) -> str:
        """A job has one layout for a wide window, and one for a narrow one."""
        if self.name == OWN_LAYOUT:
            return OWN_LAYOUT
        return f"{self.name}-{'wide' if fits_two_columns(self._room()) else 'narrow'}"

    def _room(self) -> int:
        """Return the width that panels can take, and leave half of the screen to the viewport."""
        window = self._window
        size = window.size()
        whole = window.screen().size() if window.isMaximized() else size + QSize(0, _FRAME)
        bars = window.menuBar(), window.transport, window.timeline, window.status
        height = max(size.height() - sum(bar.sizeHint().height() for bar in bars), 1)
        viewport = math.ceil(_VIEWPORT_SHARE * whole.width() * whole.height() / height)
        return size.width() - window.rail.sizeHint().width() - _GAPS - viewport
