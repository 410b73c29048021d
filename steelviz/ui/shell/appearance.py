"""The colour scheme, and where the window stands, from one start to the next."""

import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QByteArray, QObject
from PySide6.QtGui import QActionGroup
from PySide6.QtWidgets import QMainWindow, QMenu

from steelviz.ui.widgets.actions import make_action
from steelviz.ui.widgets.theme import Scheme, choose_scheme, follow_scheme, scene_theme
from steelviz.workbench.files.preferences import Preferences
from steelviz.workbench.viewport.controller import ViewportController

_TOOLTIPS = {
    Scheme.SYSTEM: "Light or dark, as the system is",
    Scheme.LIGHT: "Light, whatever the system is",
    Scheme.DARK: "Dark, whatever the system is",
}


class Appearance(QObject):
    def __init__(
        self, window: QMainWindow, viewer: ViewportController, preferences: Preferences
    ) -> None:
        super().__init__(window)
        self._window, self._viewer, self._preferences = window, viewer, preferences
        stored = next((s for s in Scheme if s == preferences.now.scheme), Scheme.SYSTEM)
        self.menu = QMenu("Colours", window)
        self.menu.menuAction().setToolTip("Light or dark")
        self.menu.setToolTipsVisible(True)
        group = QActionGroup(self)
        for scheme, tooltip in _TOOLTIPS.items():
            action = make_action(window, scheme.title(), "", partial(self._choose, scheme))
            action.setToolTip(tooltip)
            action.setCheckable(True)
            action.setChecked(scheme is stored)
            self.menu.addAction(group.addAction(action))
        choose_scheme(stored)
        follow_scheme(self._recolor)

    def restore_geometry(self) -> None:
        with suppress(ValueError, zlib.error):
            self._window.restoreGeometry(unpack(self._preferences.now.geometry))

    def store_geometry(self) -> None:
        geometry = pack(self._window.saveGeometry())
        self._preferences.change(lambda old: replace(old, geometry=geometry))

    def _choose(self, scheme: Scheme) -> None:
        choose_scheme(scheme)
        self._preferences.change(lambda old: replace(old, scheme=scheme.value))

    def _recolor(self) -> None:
        self._viewer.theme = scene_theme()


def pack(state: QByteArray) -> str:
    """Through zlib for its checksum: Qt takes a damaged state at its word."""
    return b64encode(zlib.compress(state.data())).decode()


def unpack(text: str) -> QByteArray:
    return QByteArray(zlib.decompress(b64decode(text)))
