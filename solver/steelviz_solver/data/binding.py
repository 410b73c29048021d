"""Points the structs of `inputs` at Newton's arrays, which a user may replace between steps."""

from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import warp as wp

from steelviz_solver.data.records import bytes_of

Arrays = tuple[wp.array | None, ...]

# A copy lives as long as its view, since a captured graph may outlast the step that bound it.
_COPIES: WeakKeyDictionary[wp.array, wp.array] = WeakKeyDictionary()


def arrays_of(struct: Any, owner: object, defaults: Mapping[str, wp.array] | None = None) -> Arrays:
    """Return, for each field of `struct`, the array of that name in `owner`, or None."""
    if defaults:
        return tuple([getattr(owner, name, defaults[name]) for name in struct.vars])
    return tuple([getattr(owner, name, None) for name in struct.vars])


@wp.kernel(enable_backward=False)
def _copy_bytes(target: wp.array2d[wp.uint8], source: wp.array2d[wp.uint8]) -> None:
    entry, byte = wp.tid()
    target[entry, byte] = source[entry, byte]


def _copy(target: wp.array, source: wp.array) -> None:
    """Copy with a kernel, since `wp.copy` of a view cannot be captured on a CPU."""
    arguments = [bytes_of(array, array.shape) for array in (target, source)]
    wp.launch(_copy_bytes, arguments[0].shape, arguments, device=source.device)


class ArrayBinder:
    """Binds arrays to structs. A strided view goes through a copy, as stages allow no gaps."""

    def __init__(self) -> None:
        self._views: list[wp.array] = []
        self._written: list[wp.array] = []

    def bind(self, struct: Any, arrays: Arrays, is_written: bool = False) -> Any:
        """Return an instance of `struct` that points at `arrays`."""
        instance = struct()
        for name, array in zip(struct.vars, arrays, strict=True):
            if array is not None and array.size:
                setattr(instance, name, self._packed(array, is_written))
        return instance

    def copy_in(self) -> None:
        """Copy each strided view into the packed array that the stages read."""
        for view in self._views:
            _copy(_COPIES[view], view)

    def copy_out(self) -> None:
        """Copy what the stages wrote back into the strided views."""
        for view in self._written:
            _copy(view, _COPIES[view])

    def _packed(self, array: wp.array, is_written: bool) -> wp.array:
        if array.is_contiguous or array.ndim > 1:
            return array
        self._views.append(array)
        if is_written:
            self._written.append(array)
        if array not in _COPIES:
            _COPIES[array] = wp.empty_like(array)
        return _COPIES[array]
