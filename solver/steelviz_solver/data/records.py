"""Warp structs as seen from the host."""

from functools import cache
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

Records = NDArray[np.void]


def new_records(struct: Any, count: int, **columns: Any) -> Records:
    """Make `count` structs as a NumPy array. Fields that `columns` leaves out are zero."""
    records: Records = np.zeros(count, dtype=_layout(struct))
    with np.errstate(over="ignore"):  # what single precision can't hold is rightly infinite
        for name, values in columns.items():
            records[name] = values
    return records


def read_records(array: wp.array, count: int | None = None) -> Records:
    """Read structs as `array[:count].numpy()` does, but with their layout parsed only once."""
    layout = _layout(array.dtype)
    shape = (len(array) if count is None else int(count), *array.shape[1:])
    if not all(shape):
        return new_records(array.dtype, 0).reshape(shape)
    return bytes_of(array, shape).numpy().view(layout)[..., 0]


def bytes_of(array: wp.array, shape: tuple[int, ...]) -> wp.array:
    """Return a view of the array up to `shape`, with a last dimension for each entry's bytes."""
    size = wp.types.type_size_in_bytes(array.dtype)
    return wp.array(
        ptr=array.ptr,
        dtype=wp.uint8,
        shape=(*shape, size),
        strides=(*array.strides, 1),
        device=array.device,
    )


@cache
def _layout(struct: Any) -> Any:
    return np.dtype(struct.numpy_dtype())


def field_types(struct: Any) -> dict[str, Any]:
    """Return the type of each field of a Warp struct, by name."""
    return {name: field.type for name, field in struct.vars.items()}
