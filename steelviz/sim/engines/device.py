"""Starts Warp in silence, and finds its devices."""

import os
from functools import cache
from pathlib import Path

import warp as wp

from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest

_STDERR = 2


@cache
def start_warp() -> None:
    """Start Warp with no banner, no module-load lines and no word about a missing GPU."""
    wp.config.log_level = wp.LOG_WARNING
    # The line about the driver comes from native code, past `sys.stderr` and the log level.
    stderr = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        wp.init()
    finally:
        os.dup2(stderr, _STDERR)
        os.close(stderr)


def find_device(name: str | None) -> wp.Device:
    """The device of that name; with no name, a GPU if there is one."""
    start_warp()
    try:
        return wp.get_device(name)
    except (ValueError, RuntimeError):
        present = [device.alias for device in wp.get_devices()]
        hint = f"; this machine has {', '.join(present)}{suggest(str(name), present)}"
        raise InputError(f"there is no device {name!r}{hint}") from None
