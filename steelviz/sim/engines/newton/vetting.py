"""Makes a checkpoint from a file safe to restore. Newton's kernels follow indices unchecked.

Of a checkpoint's integers, some are flags and counters, which may hold anything. Some are indices
that outlive a step, and are held to their bounds. All others are tables of the model, or are
written anew by each step, so those of a new solver serve as well.
"""

import re
from typing import Any

import newton
from numpy.typing import NDArray

from steelviz.sim.state.host_mirror import Arrays

_PATCHES = "_friction_patches.previous."
_HARMLESS = re.compile(
    r"_mass_update_|_fk_id_|_ws_history_|_ws_prev_(mf_)?row_type|_row_dropped_|_overflow_causes"
    r"|.*_warning_emitted$|_cross_world_contacts|row_peaks|contact_peak"
    r"|_friction_patches\.(_changed_|previous\.(keys|flipped|valid|used|eligible)$)"
    r"|_sleeping\.(?!body_nodes$|(wake_)?parent$|previous_root$|.*_world$|[a-z_]*_art$)"
)


def vetted(
    saved: Arrays, fresh: Arrays, model: newton.Model, contacts: int
) -> dict[str, NDArray[Any]]:
    """Return the saved arrays in a form that is safe to restore, or raise `ValueError`.

    `fresh` is the checkpoint of a solver that has the same options and has just been reset.
    `contacts` is its contact capacity.
    """
    arrays = {}
    for path, own in fresh.items():
        values = saved[path]
        if values.dtype != own.dtype:
            raise ValueError(f"{path} is of another type")
        if own.dtype.kind in "fb" or _HARMLESS.match(path):
            arrays[path] = values
        elif (bound := _bound(path, fresh, model, contacts)) is None:
            arrays[path] = own
        elif values.min(initial=0) >= -1 and values.max(initial=-1) < max(bound, 1):
            arrays[path] = values
        else:
            raise ValueError(f"{path} names what there is not")
    return arrays


def _bound(path: str, fresh: Arrays, model: newton.Model, contacts: int) -> int | None:
    if path.startswith(_PATCHES):
        owner = path.removeprefix(_PATCHES).removesuffix("_a").removesuffix("_b")
        if owner in ("body", "shape"):
            return int(getattr(model, f"{owner}_count"))
        return contacts + (owner in ("members", "region_stop"))
    if re.fullmatch(r"_ws_prev_(dense_slot|mf_slot|(mf_)?row_parent)", path):
        return int(fresh[f"_ws_prev_{'mf_' * ('_mf_' in path)}row_type"].shape[1])
    trees = max(model.articulation_count, 1)
    return {
        "_aug_row_counts": len(fresh.get("_aug_row_dof_index", ())) // trees + 1,
        "_aug_row_dof_index": model.joint_dof_count,
        "_sleeping.previous_root": trees,
    }.get(path)
