"""Points the structs of `given` at Newton's arrays, which a user may replace between steps."""

from collections.abc import Mapping
from typing import Any

import warp as wp

Arrays = tuple[wp.array | None, ...]


def arrays_of(
    struct: Any, owner: object, stand_ins: Mapping[str, wp.array] | None = None
) -> Arrays:
    """For each field of `struct`, the array of that name in `owner`, where it has one."""
    if stand_ins:
        return tuple([getattr(owner, name, stand_ins[name]) for name in struct.vars])
    return tuple([getattr(owner, name, None) for name in struct.vars])


def bind(struct: Any, arrays: Arrays) -> Any:
    instance = struct()
    for name, array in zip(struct.vars, arrays, strict=True):
        if array is not None and array.size:
            setattr(instance, name, array)
    return instance
