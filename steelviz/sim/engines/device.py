"""Starts Warp without printing anything, and finds its devices."""

import os
import sys
from collections.abc import Mapping
from functools import cache
from tempfile import TemporaryFile

import warp as wp

from steelviz.sim.errors import InputError, printable
from steelviz_solver import Value
from steelviz_solver.option import suggest

MANY_WORLDS = 64  # fewer leave most of a GPU idle; the crossing point has not been measured

_STDERR = 2
_NO_DRIVER = "Could not find or load"  # in Warp's line on a machine that has no GPU


@cache
def start_warp() -> str:
    """Start Warp with no banner and no module-load lines. Return its complaints about CUDA."""
    wp.config.log_level = wp.LOG_WARNING
    # The line about the driver comes from native code, past `sys.stderr` and the log level.
    stderr = os.dup(_STDERR)
    with TemporaryFile() as said:
        try:
            os.dup2(said.fileno(), _STDERR)
            wp.init()
            if sys.stderr is not None:
                sys.stderr.flush()
        finally:
            os.dup2(stderr, _STDERR)
            os.close(stderr)
        said.seek(0)
        return printable(" ".join(said.read().decode(errors="replace").split()))


def driver_notes() -> tuple[str, ...]:
    """Return a note on why Warp cannot use the GPU. A machine with no driver gets none."""
    complaint = start_warp()
    if "CUDA" not in complaint or _NO_DRIVER in complaint or wp.is_cuda_available():
        return ()
    return (f"The GPU cannot be used, so this runs on the CPU. {complaint}",)


def find_device(name: str | None) -> wp.Device:
    """The device of that name. With no name it is Warp's default, which a script gets too."""
    complaint = start_warp()
    try:
        return wp.get_device(name)
    except (ValueError, RuntimeError):
        present = [device.alias for device in wp.get_devices()]
        hint = f"; this machine has {', '.join(present)}{suggest(str(name), present)}"
        reason = f" ({complaint})" if complaint and str(name).startswith("cuda") else ""
        raise InputError(f"there is no device {name!r}{hint}{reason}") from None


def device_for(name: str | None, worlds: int = 1) -> wp.Device:
    """The device of that name. With no name it is the CPU, unless there are many worlds."""
    return find_device("cpu" if name is None and worlds < MANY_WORLDS else name)


def meanings_on(is_cuda: bool) -> Mapping[str, Value]:
    """Return the values that None stands for, in the options where that depends on the device."""
    return {"enable_angular_friction": is_cuda}
