"""Starts Qt, or says what this machine lacks for it."""

import os
import sys

from PySide6.QtCore import QMessageLogContext, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext, QSurfaceFormat
from PySide6.QtWidgets import QApplication

from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_display, no_opengl, no_platform

_BAD_INPUT = 2
_BLIND = ("offscreen", "minimal")


def connect_to_display() -> QApplication:
    """Qt aborts where it finds no display, so its last message has to end the process instead."""
    said: list[str] = []

    def listen(kind: QtMsgType, _: QMessageLogContext, text: str) -> None:
        said.append(text)
        if kind is QtMsgType.QtFatalMsg:
            print(f"steelviz: {no_platform(' '.join(said))}", file=sys.stderr, flush=True)
            os._exit(_BAD_INPUT)

    before = qInstallMessageHandler(listen)
    try:
        app = QApplication(["steelviz"])
        if (platform := app.platformName()) in _BLIND:
            raise InputError(no_display(f"QT_QPA_PLATFORM={platform} shows nothing"))
        _check_opengl()
    finally:
        qInstallMessageHandler(before)
    return app


def _check_opengl() -> None:
    context, surface = QOpenGLContext(), QOffscreenSurface()
    surface.create()
    if not (context.create() and context.makeCurrent(surface)):
        raise InputError(no_opengl("this display offers none"))
    found, wanted = context.format(), QSurfaceFormat.defaultFormat()
    version = found.majorVersion(), found.minorVersion()
    context.doneCurrent()
    if version < (wanted.majorVersion(), wanted.minorVersion()):
        raise InputError(no_opengl("the driver offers {}.{}".format(*version)))
