"""Copies the carry and the cache to the host, and back."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from steelviz_solver.data.allocation import grown
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import Cache
from steelviz_solver.data.records import field_types
from steelviz_solver.readback import host_view

_GROWING = ("anchors", "impulses")  # used from the front, and as long as the capacities once were
# Saved runs hold checkpoints, so each array keeps the key that those files have for it.
_FILE_KEYS = {
    "counters": "clocks",
    "impulses": "pushes",
    "has_impulses": "pushed",
    "impulses_generation": "pushes_generation",
    "impulses_h": "pushes_h",
    "watermarks": "marks",
    "most_contacts": "contact_mark",
}


def _arrays(carry: Carry, cache: Cache) -> Iterator[tuple[Any, str, Any]]:
    for owner, struct in ((carry, Carry), (cache, Cache)):
        for name in field_types(struct):
            if (array := getattr(owner, name)) is not None and (array.size or name in _GROWING):
                yield owner, name, array


def _copy(view: NDArray[Any]) -> NDArray[Any]:
    """Copy with `take`, which moves whole records where `copy` goes field by field."""
    return view.take(np.arange(len(view)), axis=0) if view.dtype.names else view.copy()


def _first_anchors(carry: Carry, count: int) -> NDArray[Any]:
    if carry.anchors.device.is_cpu:
        return host_view(carry.anchors)[:, :count]
    return host_view(carry.anchors.transpose(), count).T


def save(carry: Carry, cache: Cache) -> dict[str, NDArray[Any]]:
    """Copy the carry and the cache to NumPy arrays, without the room that is unused."""
    arrays = {name: array for _, name, array in _arrays(carry, cache) if name not in _GROWING}
    saved = {name: _copy(host_view(array)) for name, array in arrays.items()}
    # A list of anchors runs from the newest to the oldest, so no head is below a live one.
    used = int(saved["first_anchor"].max(initial=-1)) + 1 if "first_anchor" in saved else 0
    anchors = saved["anchors"] = _copy(_first_anchors(carry, used))
    # A world that has fewer anchors leaves old or empty ones behind them.
    anchors["next"] = np.minimum(anchors["next"], np.arange(used) - 1)
    anchors["partner"] = np.minimum(anchors["partner"], used - 1)
    impulses = host_view(carry.impulses)
    loaded = (impulses.view(np.float32) != 0.0).nonzero()[0] // (impulses.itemsize // 4)
    saved["impulses"] = _copy(impulses[: loaded.max(initial=-1) + 1])
    return {_FILE_KEYS.get(name, name): values for name, values in saved.items()}


def _anchors_are_linked(saved: Mapping[str, NDArray[Any]]) -> bool:
    """Check the anchors' indices, which kernels trust and a file may have damaged."""
    anchors, heads = saved["anchors"], saved.get("first_anchor", np.zeros(0))
    index = np.arange(anchors.shape[1])
    descends = (anchors["next"] < index).all()
    return bool(descends and (anchors["partner"] < len(index)).all() and (heads < len(index)).all())


def load(carry: Carry, cache: Cache, saved: Mapping[str, NDArray[Any]]) -> bool:
    """Load a checkpoint, and return whether an array grew. One that doesn't fit changes nothing."""
    arrays = list(_arrays(carry, cache))
    names = {key: name for name, key in _FILE_KEYS.items()}
    saved = {names.get(key, key): values for key, values in saved.items()}
    for _, name, array in arrays:
        own, values = array.numpy(), saved.get(name)
        fixed = slice(-1 if name in _GROWING else None)
        fits = values is not None and values.dtype == own.dtype and values.ndim == own.ndim
        if values is None or not fits or values.shape[fixed] != own.shape[fixed]:
            raise ValueError(f"the checkpoint's {name!r} is of another model or version")

    if not _anchors_are_linked(saved):
        raise ValueError("the checkpoint's anchors are damaged")

    has_grown = False
    for owner, name, array in arrays:
        values = saved[name]
        if name in _GROWING:
            if values.shape[-1] > array.shape[-1]:
                setattr(owner, name, grown(None, array.dtype, values.shape, array.device))
                has_grown = True
            values = np.zeros(getattr(owner, name).shape, dtype=values.dtype)
            values[..., : saved[name].shape[-1]] = saved[name]
        if values.size:
            target = getattr(owner, name)
            wp.copy(target, wp.array(values, dtype=target.dtype, device=target.device))
    return has_grown
