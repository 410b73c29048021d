"""Points the structs of `given` at Newton's arrays, which a user may replace between steps."""

from collections.abc import Mapping
from typing import Any

import warp as wp


def bind(struct: Any, owner: object, stand_ins: Mapping[str, wp.array] | None = None) -> Any:
    """A `struct` whose every field is the array of that name in `owner`, where it has one."""
    instance = struct()
    for name in struct.vars:
        array = getattr(owner, name, stand_ins.get(name) if stand_ins else None)
        if array is not None and array.size:
            setattr(instance, name, array)
    return instance
