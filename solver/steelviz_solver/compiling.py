"""How Warp compiles the solver."""

import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import warp as wp

# Threads in a block on CUDA. One that walks a tree or a world mostly waits for memory, so small
# blocks are best: they spread a thousand worlds over all of a GPU's multiprocessors.
BLOCK_DIM = 8


def _header(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


SPLIT_HEADER = _header("threads/split.h")

PLAIN_OPTIONS = {
    "enable_backward": False,
    "deterministic": wp.DeterministicMode.NOT_GUARANTEED,  # the kernels keep their own order
    "extra_build_options": wp.ModuleBuildOptions(extra_cpu_preamble=SPLIT_HEADER),
}

# On CUDA, a call that is not inlined needs the addresses of the kernel's arguments. Each thread
# would first copy all ten kilobytes of them to its stack.
_INLINE_ALL = "#undef WP_NOINLINE\n#define WP_NOINLINE WP_FORCEINLINE\n"

STAGE_OPTIONS = PLAIN_OPTIONS | {
    "block_dim": BLOCK_DIM,
    "extra_build_options": wp.ModuleBuildOptions(
        extra_cpu_preamble=SPLIT_HEADER, extra_cuda_preamble=_INLINE_ALL
    ),
}

# Geometry keeps Warp's flags, and so rounds as Newton's does. The last bit of a pose picks the
# corners of a square patch that bear its anchors, and is all the error of a closed loop.
GEOMETRY_OPTIONS = STAGE_OPTIONS | {
    "extra_build_options": wp.ModuleBuildOptions(
        extra_cpu_preamble=SPLIT_HEADER + _header("cpu.h"),
        extra_cuda_preamble=_INLINE_ALL + _header("cuda.h"),
    ),
}

# Each further set of flags would cost a precompiled header. A row's loops run a few times each, so
# vectorizing or unrolling them would only add tests.
_CPU_FLAGS = (
    "-march=native -ffp-contract=fast -fno-vectorize"
    " -mllvm=-unroll-runtime=false -mllvm=-inline-threshold=9000"
)
if platform.machine().lower() in ("x86_64", "amd64"):  # as Warp does: no denormals in spare lanes
    _CPU_FLAGS += " -mllvm=-undef-reg-clearance=4294967295"
DYNAMICS_OPTIONS = GEOMETRY_OPTIONS | {"cpu_compiler_flags": _CPU_FLAGS}


def inlined(function: Callable[..., Any]) -> Any:
    """`wp.func` for a function that takes structs of arrays. It gets those by reference.

    By value, each call would copy kilobytes, which the compiler takes seconds to undo.
    """
    return wp.func(_by_reference(function), inline=True)


def not_inlined(function: Callable[..., Any]) -> Any:
    """Do as `inlined` for a large function that seldom runs, so that it is compiled only once."""
    return wp.func(_by_reference(function), inline=False)


def _by_reference(function: Callable[..., Any]) -> Callable[..., Any]:
    annotations = function.__annotations__
    for name, kind in annotations.items():
        if name != "return" and any(hasattr(field.type, "ndim") for field in _fields(kind)):
            annotations[name] = wp.ref[kind]
    return function


def _fields(kind: Any) -> Any:
    return kind.vars.values() if hasattr(kind, "numpy_dtype") else ()
