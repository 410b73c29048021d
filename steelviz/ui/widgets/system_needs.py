"""What the window needs of the machine, as one line for each lack. It imports no Qt."""

import os

_QT_PACKAGES = (
    "libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-0 libxcb-cursor0 libxcb-icccm4 "
    "libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0 libxcb-xinerama0 "
    "libxkbcommon-x11-0"
)
_GL_PACKAGES = "libgl1 libglx-mesa0 libgl1-mesa-dri"
_OTHERS = "Commands such as `steelviz run` and `steelviz check` work without it"


def no_display(cause: str) -> str:
    return (
        f"there is no display for the window: {cause}. Use a desktop, `ssh -X` or `xvfb-run`, or "
        f"open it on your own machine with `steelviz --host`. {_OTHERS}"
    )


def no_library(cause: str) -> str:
    return (
        f"the window lacks a system library: {cause}. On Debian or Ubuntu, install "
        f"{_QT_PACKAGES}. {_OTHERS}"
    )


def no_opengl(cause: str) -> str:
    return (
        f"the window needs OpenGL 3.3, but {cause}. Update the graphics driver, or draw in "
        f"software: on Debian or Ubuntu, install {_GL_PACKAGES} and set LIBGL_ALWAYS_SOFTWARE=1. "
        f"{_OTHERS}"
    )


def no_platform(warnings: str) -> str:
    """From all that Qt said as it gave up. It blames libxcb-cursor for any failure of X."""
    if "could not connect to display" in warnings or "Failed to create wl_display" in warnings:
        names = [name for name in ("DISPLAY", "WAYLAND_DISPLAY") if os.environ.get(name)]
        tried = " or ".join(f"{name}={os.environ[name]!r}" for name in names)
        return no_display(f"nothing answers at {tried}" if names else "DISPLAY is not set")
    if "even though it was found" in warnings:
        return no_library("Qt's platform plugin does not load")
    return no_display(f"Qt has no platform {os.environ.get('QT_QPA_PLATFORM', '')!r}")
