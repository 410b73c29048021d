"""Draws into images through EGL, which needs no display."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Self

from PIL import Image

from steelviz.render.view import ViewSettings
from steelviz.sim.data.frame import Frame
from steelviz.sim.errors import InputError

SURFACELESS = 0x31DD  # EGL_PLATFORM_SURFACELESS_MESA, which PyOpenGL has no name for
NO_OPENGL = (
    "drawing needs OpenGL 3.3 through EGL, but {}; "
    "on Debian or Ubuntu, install libegl1, libgl1 and libgl1-mesa-dri"
)


class Headless:
    """A renderer with its own context; use it in a `with` statement.

    It draws on a thread of its own, since the caller's may hold a window's context. OpenGL is
    imported there too, so that a missing library is an InputError like any other.
    """

    def __enter__(self) -> Self:
        self._thread = ThreadPoolExecutor(1, "headless")
        self._cleanup = ExitStack()
        try:
            self._thread.submit(self._open).result()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self._thread.submit(self._cleanup.close).result()

    @property
    def draw_calls(self) -> int:
        """The number of draw calls in the last `draw`."""
        return self._renderer.draw_calls

    def draw(
        self,
        frames: Sequence[Frame],
        view: ViewSettings,
        width: int,
        height: int,
        pixel_ratio: float = 1.0,
        *,
        draft: bool = False,
    ) -> Image.Image:
        """Draw as `Renderer.draw` does, and return an RGB image."""

        def draw_and_read() -> bytes:
            from OpenGL import GL

            from steelviz.render.targets import Canvas

            with closing(Canvas(*size)):
                self._renderer.draw(frames, view, width, height, pixel_ratio, draft=draft)
                pixels = bytes(GL.glReadPixels(0, 0, *size, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE))
            if error := GL.glGetError():
                raise InputError(
                    f"OpenGL could not draw {width}×{height} pixels (error {error:#x})"
                )
            return pixels

        size = round(width * pixel_ratio), round(height * pixel_ratio)
        pixels = self._thread.submit(draw_and_read).result()
        return Image.frombytes("RGB", size, pixels, "raw", "RGBX", 0, -1)

    def _open(self) -> None:
        try:
            from OpenGL import EGL

            from steelviz.render.renderer import Renderer

            display = EGL.eglGetPlatformDisplay(SURFACELESS, EGL.EGL_DEFAULT_DISPLAY, None)
        except (ImportError, AttributeError) as error:
            raise InputError(NO_OPENGL.format("a library is missing")) from error
        if not (display and EGL.eglInitialize(display, None, None)):
            raise InputError(NO_OPENGL.format("EGL found no driver"))

        EGL.eglBindAPI(EGL.EGL_OPENGL_API)
        version = [EGL.EGL_CONTEXT_MAJOR_VERSION, 3, EGL.EGL_CONTEXT_MINOR_VERSION, 3, EGL.EGL_NONE]
        no_surface = EGL.EGL_NO_SURFACE, EGL.EGL_NO_SURFACE
        context = EGL.eglCreateContext(display, None, EGL.EGL_NO_CONTEXT, version)
        if not (context and EGL.eglMakeCurrent(display, *no_surface, context)):
            raise InputError(NO_OPENGL.format("the driver is older than that"))
        self._cleanup.callback(EGL.eglDestroyContext, display, context)
        self._cleanup.callback(EGL.eglMakeCurrent, display, *no_surface, EGL.EGL_NO_CONTEXT)
        self._renderer = self._cleanup.enter_context(closing(Renderer()))
