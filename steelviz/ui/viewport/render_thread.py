"""Draws pictures on a thread of its own, so that no shader, mesh or crowd holds up the window."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PySide6.QtGui import QImage, QOffscreenSurface, QOpenGLContext, QSurfaceFormat

from steelviz.render.renderer import Renderer
from steelviz.render.targets import Canvas
from steelviz.render.view import ViewSettings
from steelviz.sim.data.frame import Frame
from steelviz.sim.errors import InputError
from steelviz.ui.widgets.system_needs import no_opengl

_TIMES_KEPT = 30


def surface_format() -> QSurfaceFormat:
    wanted = QSurfaceFormat()
    wanted.setVersion(3, 3)
    wanted.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
    return wanted


@dataclass(frozen=True, eq=False)
class DrawArguments:
    """The arguments of `Renderer.draw`. None of them changes, so two threads can share them."""

    frames: Sequence[Frame]
    view: ViewSettings
    size: tuple[int, int]  # logical pixels
    pixel_ratio: float
    draft: bool


class RenderThread:
    """Its thread is the window's only user of OpenGL, and draws in the order of asking."""

    def __init__(self) -> None:
        self.seconds: deque[float] = deque(maxlen=_TIMES_KEPT)  # that the last pictures took
        self._surface = QOffscreenSurface()  # it may be a hidden window, so it is made here
        self._surface.setFormat(surface_format())
        self._surface.create()
        self._thread = ThreadPoolExecutor(1, "steelviz drawing")
        self._opened = self._thread.submit(self._open)

    def draw(self, subject: DrawArguments) -> Future[QImage]:
        """The picture comes in device pixels."""
        return self._thread.submit(self._draw, subject)

    def close(self) -> None:
        """Finish what has been asked for, and free the context."""
        with self._thread:
            if self._opened.exception() is None:
                self._thread.submit(self._close).result()
        self._surface.destroy()

    def _open(self) -> None:
        self._context = QOpenGLContext()
        self._context.setFormat(surface_format())
        if not (self._context.create() and self._context.makeCurrent(self._surface)):
            raise InputError(no_opengl("this display offers none"))
        self._renderer, self._canvas = Renderer(), Canvas(1, 1)

    def _draw(self, subject: DrawArguments) -> QImage:
        self._opened.result()
        start, ratio = time.perf_counter(), subject.pixel_ratio
        width, height = (max(round(side * ratio), 1) for side in subject.size)
        if self._canvas.size != (width, height):
            self._canvas.close()
            self._canvas = Canvas(width, height)
        self._canvas.bind()
        self._renderer.draw(subject.frames, subject.view, *subject.size, ratio, draft=subject.draft)
        image = QImage(width, height, QImage.Format.Format_RGB32)
        np.frombuffer(image.bits(), np.uint32).reshape(height, width)[:] = self._canvas.read()
        self.seconds.append(time.perf_counter() - start)
        return image

    def _close(self) -> None:
        self._canvas.close()
        self._renderer.close()
        self._context.doneCurrent()
        del self._context  # on the thread that it belongs to
