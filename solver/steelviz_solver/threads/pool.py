"""Runs launches side by side on the threads of `pool.h`, in a captured graph too.

One small kernel takes a table of compiled kernels and their arguments, and returns when all have
run. To Warp it is a launch like any other.
"""

import ctypes
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray
from warp._src import context

from steelviz_solver.compiling import PLAIN_OPTIONS, SPLIT_HEADER
from steelviz_solver.threads.count import LIMIT, get_threads

wp.get_module(__name__).options.update(
    PLAIN_OPTIONS,
    extra_build_options=wp.ModuleBuildOptions(
        extra_cpu_preamble=Path(__file__).with_name("pool.h").read_text(encoding="utf-8")
    ),
)

_LEAST_DOFS = 128  # in a part, which then takes far longer than handing it to a thread
_LEAST_PARTS = 4  # with less work than that, waking a thread gains nothing
_PARTS_PER_THREAD = 4  # so that a thread that is done early can help the others

_CACHE_LINE = 64
_POOL_BYTES = 32768
_POOL_FUNCTIONS = ("allocate_lock", "acquire_lock_timed", "release_lock", "start_new_thread")

Task = tuple[wp.Launch, range | None]  # with the part of its `wp.tid()`, or None for all


def parts_for(worlds: int, dofs: int) -> int:
    """Return into how many parts a CPU divides a model's worlds. Results do not depend on it."""
    threads = get_threads()
    if threads == 1 or dofs < _LEAST_PARTS * _LEAST_DOFS:
        return 1
    parts = min(worlds, dofs // _LEAST_DOFS, _PARTS_PER_THREAD * threads)
    return max(parts - parts % threads if parts > threads else parts, 1)


def ranges(count: int, parts: int) -> list[range]:
    """Divide `range(count)` evenly, the longer parts first. None is empty."""
    share, extra = divmod(count, parts)
    edges = (part * share + min(part, extra) for part in range(min(parts, count) + 1))
    return [range(*ends) for ends in pairwise(edges)]


def shared(launch: wp.Launch | None, parts: int) -> Any:
    """Return a launch of one dimension as one that threads share, if its kernel has `split.h`."""
    if launch is None or min(parts, launch.bounds.size) < 2 or launch.block_dim > 1:
        return launch
    options = launch.kernel.module.options.get("extra_build_options")
    if options is None or SPLIT_HEADER not in options.extra_cpu_preamble:
        return launch
    tasks = [(launch, own) for own in ranges(launch.bounds.size, parts)]
    return Substitute([launch], side_by_side(tasks))


class Substitute:
    """A launch that does the work of others, except in a graph that may be saved."""

    def __init__(self, originals: Sequence[Any], quicker: wp.Launch) -> None:
        self._originals, self.quicker = originals, quicker

    def launch(self) -> None:
        for launch in self._originals if is_captured_for_saving() else [self.quicker]:
            launch.launch()


@dataclass(frozen=True)
class Chunked:
    """A launch in which no chunk of worlds depends on another, with each chunk's `wp.tid()`."""

    whole: wp.Launch
    chunks: Sequence[range]  # equally many for each part
    parts: int

    def launch(self) -> None:
        _chunk_by_chunk([self]).launch()


def _chunk_by_chunk(stages: Sequence[Chunked]) -> Substitute:
    """Return a launch that takes each chunk through all these stages, and then the next.

    What one stage writes is then still in the cache for the next, and threads do not meet between.
    """
    chunks, parts = range(len(stages[0].chunks)), stages[0].parts
    table = _table_of([(stage.whole, stage.chunks[chunk]) for chunk in chunks for stage in stages])
    own = [_running(table[rows.start : rows.stop], pool=0) for rows in ranges(len(table), parts)]
    launch = side_by_side([(each, None) for each in own]) if parts > 1 else own[0]
    return Substitute([stage.whole for stage in stages], launch)


def as_one(launches: Sequence[wp.Launch | Substitute | Chunked]) -> Substitute:
    """Return one launch that runs these in order.

    Warp packs a launch's arguments anew each time, also in a graph. For a small model that takes
    longer than the stages do. Here they are packed once.
    """
    merged: list[Any] = []
    for is_chunked, group in groupby(launches, lambda each: isinstance(each, Chunked)):
        members: list[Any] = list(group)
        merged += [_chunk_by_chunk(members)] if is_chunked else members
    own = [each.quicker if isinstance(each, Substitute) else each for each in merged]
    return Substitute(merged, _running(_table_of([(launch, None) for launch in own]), pool=0))


def is_captured_for_saving() -> bool:
    """Whether a graph is being captured that may go to a file, and so can hold no address."""
    graph = context.runtime._apic_graph
    return graph is not None and bool(graph.apic)


def side_by_side(tasks: Sequence[Task]) -> wp.Launch:
    """Return a launch that runs these tasks in any order, on as many threads as are allowed."""
    return _running(_table_of(tasks), _pool())


def _table_of(tasks: Sequence[Task]) -> wp.array:
    launches = dict.fromkeys(launch for launch, _ in tasks)
    arguments = {launch: _packed_arguments(launch) for launch in launches}
    bounds = [_bounds(*task) for task in tasks]
    rows = by_cache_line(len(tasks), np.uint64)
    for row, (launch, _), own in zip(rows, tasks, bounds, strict=True):
        kernel = _address(launch.hooks.forward)
        row[:3] = kernel, ctypes.addressof(own), ctypes.addressof(arguments[launch])
    table = on_host(rows)
    # A graph keeps its arrays alive, and so all that this one has only the addresses of.
    table.addressed = arguments, bounds, [list(_arrays_in(each.fwd_args)) for each in launches]
    return table


def _running(table: wp.array, pool: int) -> wp.Launch:
    launch = wp.launch(_run, 1, [pool, table], device="cpu", block_dim=1, record_cmd=True)
    _never_unload(launch.module_exec)
    return launch


def by_cache_line(rows: int, dtype: Any) -> NDArray[Any]:
    """Return zeros with each row on a cache line of its own, so that threads do not share one."""
    room = np.zeros((rows + 1) * _CACHE_LINE, np.uint8)
    aligned = room[-room.ctypes.data % _CACHE_LINE :][: rows * _CACHE_LINE]
    return aligned.view(dtype).reshape(rows, -1)


def on_host(values: NDArray[Any]) -> wp.array:
    """Wrap values as an array. A copy would wait for the graph, if one is being captured."""
    return wp.array(values, dtype=wp.dtype_from_numpy(values.dtype), device="cpu", copy=False)


def _packed_arguments(launch: wp.Launch) -> ctypes.Structure:
    values = launch.params[1:]
    fields = [(f"argument_{place}", type(value)) for place, value in enumerate(values)]
    return type("Arguments", (ctypes.Structure,), {"_fields_": fields})(*values)


def _bounds(launch: wp.Launch, own: range | None) -> Any:
    bounds = type(launch.bounds).from_buffer_copy(launch.bounds)
    if own is not None:  # as `split.h` reads it
        bounds.shape[0], bounds.size = own.stop, len(own)
    return bounds


def _arrays_in(values: Iterable[Any]) -> Iterator[wp.array]:
    for value in values:
        if isinstance(value, wp.array):
            yield value
        elif hasattr(value, "_cls"):  # a struct, whose fields may be replaced later
            yield from _arrays_in(getattr(value, name) for name in value._cls.vars)


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


@cache
def _pool() -> int:
    """Return the address of the process's one `Pool`. Its threads start at their first use."""
    words = by_cache_line(_POOL_BYTES // _CACHE_LINE, np.uint64).reshape(-1)
    functions = (getattr(ctypes.pythonapi, f"PyThread_{name}") for name in _POOL_FUNCTIONS)
    given = [*map(_address, functions), ctypes.addressof(LIMIT)]
    words[: len(given)] = given
    ctypes.pythonapi.Py_IncRef(ctypes.py_object((words, LIMIT)))  # the threads outlive Python
    if hasattr(os, "register_at_fork"):  # a child has none of the threads, and starts its own
        os.register_at_fork(after_in_child=lambda: words[len(given) :].fill(0))
    return int(words.ctypes.data)


@cache
def _never_unload(code: Any) -> None:
    """Keep the compiled code that the threads wait in, even as Python exits."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(code))


@wp.func_native("""
#ifndef __CUDA_ARCH__
    if (pool)
        steel::run(*(steel::Pool*)pool, (steel::Task*)tasks, count);
    else
        steel::run_in_order((steel::Task*)tasks, count);
#endif
""")
def _run_tasks(pool: wp.uint64, tasks: wp.uint64, count: int) -> None: ...


@wp.kernel
def _run(pool: wp.uint64, tasks: wp.array2d[wp.uint64]) -> None:
    _run_tasks(pool, tasks.ptr, tasks.shape[0])
