"""Arrays in messages. Of a table that has grown, as a run's samples do, only the new rows go."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# The type, the shape, how many rows of the array before stay, and the bytes of the other rows.
PackedArray = tuple[str, tuple[int, ...], int, bytes]

_NUMBERS = "biuf"  # NumPy's kinds for flags, integers and floats


def pack_array(array: NDArray[Any], before: object) -> PackedArray | None:
    """Returns None if the array holds the same bits as `before`."""
    if array.dtype.kind not in _NUMBERS:
        raise TypeError(f"a message cannot hold an array of {array.dtype}")
    kept = 0
    if isinstance(before, np.ndarray) and _has_rows_like(array.dtype, array.shape, before):
        kept = _rows_in_common(array, before)
        if kept == len(array) == len(before):
            return None
    return array.dtype.str, array.shape, kept, (array[kept:] if kept else array).tobytes()


def unpack_array(
    type_code: str, shape: tuple[int, ...], kept: int, data: bytes, *, before: object
) -> NDArray[Any]:
    """A growing table is the front of a longer one, so that a new row costs no copy of the old."""
    dtype = np.dtype(str(type_code))
    if dtype.kind not in _NUMBERS or min((kept, *shape)) < 0:
        raise ValueError("this is no array of numbers")
    if not kept:
        return np.frombuffer(data, dtype).reshape(shape).copy()
    if not (isinstance(before, np.ndarray) and _has_rows_like(dtype, shape, before)):
        raise ValueError("there is no array to add these rows to")
    if kept > min(len(before), shape[0]):
        raise ValueError("the array has fewer rows than are to be kept")
    count, room = shape[0], before.base
    rows = np.frombuffer(data, dtype).reshape(count - kept, *shape[1:])
    if not (isinstance(room, np.ndarray) and kept == len(before) and count <= len(room)):
        room = np.empty((count + count // 2, *shape[1:]), dtype)
        room[:kept] = before[:kept]
    room[kept:count] = rows  # past the end of `before`, which so stays as it is
    return room[:count]


def _has_rows_like(dtype: np.dtype[Any], shape: tuple[int, ...], other: NDArray[Any]) -> bool:
    return len(shape) == other.ndim > 0 and (dtype, shape[1:]) == (other.dtype, other.shape[1:])


def _rows_in_common(array: NDArray[Any], other: NDArray[Any]) -> int:
    """All rows of the shorter one, or none. What has been sent never changes."""
    count = min(len(array), len(other))
    if array[:1].tobytes() != other[:1].tobytes():
        return 0
    if array.strides == other.strides and array.ctypes.data == other.ctypes.data:
        return count
    return count if array[:count].tobytes() == other[:count].tobytes() else 0
