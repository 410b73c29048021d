"""Newton's kernel for convex pairs (GJK and MPR), in a form that compiles in about half the time.

It is the same source with no function inlined, and takes up to twice as long to run. The contacts
are the same bits, since Warp's flags let the compiler neither fuse nor reorder any arithmetic.
"""

from functools import cache
from pathlib import Path

import warp as wp
from newton._src.sim.collide import ContactWriterData

from steelviz.sim.engines.warmup import is_compiled

# Warp declares every generated function `static`. Its built-ins come before this, and stay inlined.
_NO_INLINING = """
#pragma clang diagnostic ignored "-Wignored-attributes"
#undef WP_FORCEINLINE
#define WP_FORCEINLINE inline
#define static static __attribute__((noinline, cold))
"""


@cache
def without_inlining(kernel: wp.Kernel) -> wp.Kernel:
    """Return a copy of the kernel for the CPU, in a module of its own."""
    name = f"{kernel.module.name}_not_inlined"
    build = wp.ModuleBuildOptions(extra_cpu_preamble=_NO_INLINING)
    wp.set_module_options(kernel.module.options | {"extra_build_options": build}, module=name)
    return wp.kernel(kernel.func, module=name, enable_backward=False)


def module_of(kernel: wp.Kernel) -> wp.Module:
    """Return the module of a generic kernel of the narrow phase, as a pipeline will launch it."""
    return wp.overload(kernel, {"writer_data": ContactWriterData}).module


def is_cached(kernel: wp.Kernel, device: wp.Device) -> bool:
    """Whether such a kernel is compiled. Where no version is, its source need not be hashed."""
    versions = Path(wp.config.kernel_cache_dir).glob(f"wp_{kernel.module.name}_???????")
    return bool(kernel.module.execs or any(versions)) and is_compiled(module_of(kernel), device)
