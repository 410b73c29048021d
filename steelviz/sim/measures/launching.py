"""Calls kernels on NumPy's own arrays, with no copy.

`wp.launch` takes longer to describe its arguments than most of these kernels take to run. Here the
arguments are joined as bytes, and a struct that many kernels take is described once. A call goes
straight to the compiled code, so no graph that is being captured can take it in.
"""

import ctypes
import struct
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray
from warp._src.types import launch_bounds_t

from steelviz_solver.compiling import PLAIN_OPTIONS
from steelviz_solver.data.records import field_types, new_records

MODULE = wp.get_module(__package__)
MODULE.options.update(PLAIN_OPTIONS)

# Every argument takes a multiple of 8 bytes, so none needs padding.
_SCALARS = {wp.float64: struct.Struct("d").pack, wp.int64: struct.Struct("q").pack}
_ONE_THREAD = ctypes.byref(launch_bounds_t(1))


class Packed(NamedTuple):
    """A struct of arrays, as a kernel takes it."""

    content: bytes
    arrays: list[object]  # which must live as long as their addresses are used


class _ArrayType:
    def __init__(self, kind: Any) -> None:
        self._ndim = ndim = kind.ndim
        if hasattr(kind.dtype, "vars"):
            self.dtype, entry = new_records(kind.dtype, 0).dtype, ()
        else:
            scalar = getattr(kind.dtype, "_wp_scalar_type_", kind.dtype)
            self.dtype = np.dtype(wp.dtype_to_numpy(scalar))
            entry = getattr(kind.dtype, "_shape_", ())
        self._entry = entry, np.empty(entry, self.dtype).strides
        sizes = f"{ndim}i{4 * (4 - ndim)}x"
        # Warp's array_t: the addresses of the data and the gradient, shape, strides and ndim.
        self._pack = struct.Struct(f"Q8x{sizes}{sizes}H6x").pack

    def fits(self, array: NDArray[Any]) -> bool:
        entry = array.shape[self._ndim :], array.strides[self._ndim :]
        return array.dtype == self.dtype and (entry == self._entry or not array.size)

    def __call__(self, array: NDArray[Any]) -> bytes:
        if not self.fits(array):
            raise TypeError(f"a kernel needs {self.dtype}, not {array.dtype} {array.shape}")
        ndim = self._ndim
        return self._pack(array.ctypes.data, *array.shape[:ndim], *array.strides[:ndim], ndim)


def _describer(kind: Any) -> Callable[[Any], bytes]:
    if hasattr(kind, "ndim"):
        return _ArrayType(kind)
    return (lambda packed: packed.content) if hasattr(kind, "vars") else _SCALARS[kind]


@cache
def _fields(kind: Any) -> dict[str, Callable[[Any], bytes]]:
    return {name: _describer(field) for name, field in field_types(kind).items()}


def pack(kind: Any, **values: Any) -> Packed:
    """Describe a struct for kernels to read. An array of another type or layout is converted."""
    parts, kept = [], []
    for name, describe in _fields(kind).items():
        value = values[name]
        if isinstance(describe, _ArrayType) and not describe.fits(value):
            value = np.ascontiguousarray(value, describe.dtype)
        parts.append(describe(value))
        kept.append(value)
    return Packed(b"".join(parts), kept)


class HostKernel:
    """A kernel of one thread. It takes arrays of its own types, `Packed` structs and numbers."""

    def __init__(self, function: Callable[..., None]) -> None:
        self._kernel = wp.kernel(function, module=MODULE)
        self._describers = [_describer(argument.type) for argument in self._kernel.adj.args]

    def __call__(self, *arguments: Any) -> None:
        parts = [describe(a) for describe, a in zip(self._describers, arguments, strict=True)]
        _compiled(self._kernel)(_ONE_THREAD, b"".join(parts))


@cache
def load() -> Any:
    """Load the kernels, and compile them if Warp's cache lacks them."""
    return MODULE.load("cpu", block_dim=1)


@cache
def _compiled(kernel: wp.Kernel) -> Any:
    return load().get_kernel_hooks(kernel).forward
