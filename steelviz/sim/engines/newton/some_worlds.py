"""Cuts some worlds out of a checkpoint of Newton's solver.

A new solver has its own tables of the model. So only the friction anchors and the peaks move over.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.engines.carried_worlds import WantedWorlds
from steelviz.sim.model.world_layout import places
from steelviz.sim.state.host_mirror import Arrays

_ANCHORS = "_friction_patches.previous."  # by contact; `keys` and `indices` are in sorted order
_POSES = "_friction_patches.previous_q"
_NO_KEY = np.iinfo(np.int64).max


def cut_worlds(saved: Arrays, wanted: WantedWorlds) -> Arrays:
    settings = wanted.settings
    if settings["contact_warmstart"] or settings["enable_sleeping"]:
        raise ValueError("its warm start and its sleep are not cut")
    cut = dict(wanted.cold())
    cut["row_peaks"] = saved["row_peaks"][:, wanted.worlds]
    cut["contact_peak"] = saved["contact_peak"]
    if _POSES in saved:
        cut |= _anchors(saved, wanted)
    return cut


def _anchors(saved: Arrays, wanted: WantedWorlds) -> dict[str, NDArray[Any]]:
    """A checkpoint has each of these arrays without its run of equal last entries."""

    def take(name: str, indices: NDArray[Any]) -> NDArray[Any]:
        return saved[_ANCHORS + name].take(indices, axis=0, mode="clip")

    layout, keys = wanted.layout, saved[_ANCHORS + "keys"]
    bodies, shapes = (layout.members(owner, wanted.worlds) for owner in ("body", "shape"))
    # A key holds two numbers: 1 more than a body, or than the count of bodies and a static shape.
    own = 1 + np.append(bodies, len(layout.worlds["body"]) + shapes)
    first, second = places(keys >> 32, own), places(keys & 0xFFFFFFFF, own)
    kept = np.flatnonzero((first >= 0) & (second >= 0))
    by_key = take("indices", kept)
    contacts = np.sort(by_key)

    names = (path.removeprefix(_ANCHORS) for path in saved if path.startswith(_ANCHORS))
    arrays = {name: take(name, contacts) for name in names}
    for name, among in (("body_a", bodies), ("body_b", bodies), ("owner", contacts)):
        arrays[name] = places(arrays[name], among)
    for name in ("shape_a", "shape_b"):
        arrays[name] = places(arrays[name], shapes)
    arrays["indices"] = places(by_key, contacts)
    arrays["keys"] = (first[kept].astype(np.int64) + 1) << 32 | (second[kept] + 1)
    for name, array in arrays.items():  # the unused room repeats a last entry that is not valid
        last = np.full((1, *array.shape[1:]), _NO_KEY if name == "keys" else 0, array.dtype)
        arrays[name] = np.concatenate([array, last])
    poses = saved[_POSES].take(bodies, axis=0, mode="clip")
    return {_POSES: poses, **{_ANCHORS + name: array for name, array in arrays.items()}}
