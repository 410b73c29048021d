"""Warp structs as seen from the host."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]


def new_records(struct: Any, count: int, **columns: Any) -> Records:
    """`count` structs as a NumPy array; the fields that `columns` leaves out are zero."""
    records: Records = np.zeros(count, dtype=_layout(struct))
    for name, values in columns.items():
        records[name] = values
    return records


@cache
def _layout(struct: Any) -> Any:
    return np.dtype(struct.numpy_dtype())


def field_types(struct: Any) -> dict[str, Any]:
    return {name: field.type for name, field in struct.vars.items()}
