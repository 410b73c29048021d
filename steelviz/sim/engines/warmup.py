"""Compiles the kernels that Warp's cache lacks, side by side on the process's cores.

On Linux, forked processes compile for the CPU. Threads would mostly take turns, since Warp's
compiler runs only those modules together that have the same LLVM options.
"""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import warp as wp
from warp._src import context

from steelviz.sim.data.progress import report_progress
from steelviz.sim.engines.forked_process import ForkedProcess
from steelviz_solver import get_threads

_MOST_PROCESSES = 3  # beside this one; with more, all would wait for the slowest module
_POLL = 1.0  # s


@contextmanager
def compiling(modules: Sequence[wp.Module], device: wp.Device) -> Iterator[bool]:
    """Compile those that are not in the cache, in order, beside the block. Yield whether any was.

    The block is for other work that compiles. What a process fails on is left to its launch.
    """
    missing = [module for module in modules if not is_compiled(module, device)]
    if not missing:
        yield False
        return
    with suppress(CancelledError):  # a step that has begun must end
        report_progress("Compiling the kernels", 0, 0)
    if sys.platform == "linux" and device.is_cpu:
        with _in_processes(missing, device):
            yield True
    else:
        yield True
        wp.force_load(device, missing, max_workers=get_threads())


def is_compiled(module: wp.Module, device: wp.Device) -> bool:
    block_dim = module.options["block_dim"] if device.is_cuda else 1
    if (device.context, block_dim) in module.execs:
        return True
    folder = Path(wp.config.kernel_cache_dir, module.get_module_identifier(block_dim))
    return bool((folder / module._get_compile_output_name(device, block_dim=block_dim)).exists())


@contextmanager
def _in_processes(modules: Sequence[wp.Module], device: wp.Device) -> Iterator[None]:
    reading, writing = os.pipe()  # a queue of one byte for each module, which all take from
    os.write(writing, bytes(range(len(modules))))
    os.close(writing)

    def take_turns() -> None:
        while taken := os.read(reading, 1):
            modules[taken[0]].load(device, block_dim=1)

    def in_process(headers: str) -> Iterator[object]:
        context.runtime.get_clang_pch_dir = lambda: headers
        take_turns()
        yield from ()

    with ExitStack() as stack:
        stack.callback(os.close, reading)
        processes = []
        with suppress(OSError):  # there is no room for another process
            for _ in range(min(get_threads() - 1, len(modules), _MOST_PROCESSES)):
                # Each starts with the headers that are precompiled so far, in a folder of its own.
                headers = stack.enter_context(TemporaryDirectory(prefix="wp_pch_"))
                shutil.copytree(context.runtime.get_clang_pch_dir(), headers, dirs_exist_ok=True)
                processes.append(ForkedProcess(partial(in_process, headers), threads=1))
                stack.callback(processes[-1].end)
        yield
        take_turns()
        for process in processes:
            while not (process.pipe.poll(_POLL) or process.is_stuck()):
                pass
