"""Moves the arrays that every step needs between a device and the host.

On the CPU, `array.numpy()` and `array.assign()` each cost more than a small step's kernels.
"""

from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import warp as wp
from numpy.typing import NDArray

_VIEWS: WeakKeyDictionary[wp.array, NDArray[Any]] = WeakKeyDictionary()


def host_view(array: wp.array) -> NDArray[Any]:
    """Return an array's values on the host.

    Use them at once: on the CPU they are its own memory.
    """
    view = _view(array)
    return array.numpy() if view is None else view


def fetch(array: wp.array) -> NDArray[Any]:
    """Return a read-only host copy of an array, which owns its memory.

    On a GPU, `array.numpy()` is a view of a new Warp array on the host. To keep that view would
    keep the Warp array too, which for a small model takes several times the bytes of its values.
    """
    values: NDArray[Any] = host_view(array).copy()
    values.flags.writeable = False
    return values


def send(array: wp.array, values: NDArray[Any]) -> None:
    """Copy values into a Warp array. It is done at once, and so cannot be part of a graph."""
    if (view := _view(array)) is None:
        array.assign(values)
    else:
        view[...] = values


def _view(array: wp.array) -> NDArray[Any] | None:
    view = _VIEWS.get(array)
    if view is None and array.ptr and array.device.is_cpu:
        # Made from the address alone, or the view would keep its own key alive.
        memory = SimpleNamespace(__array_interface__=array.__array_interface__)
        view = _VIEWS[array] = np.asarray(memory)
    return view
