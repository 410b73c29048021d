"""Compiles the kernels that Warp's cache lacks, side by side on the process's cores.

On Linux, forked processes compile for the CPU. Threads would mostly take turns, since Warp's
compiler runs only those modules together that have the same LLVM options.
"""

import atexit
import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

import warp as wp
from warp._src import context

from steelviz.sim.data.progress import report_progress
from steelviz.sim.engines.forked_process import ForkedProcess
from steelviz_solver import get_threads

_MOST_PROCESSES = 3  # beside this one; with more, all would wait for the slowest module
_POLL = 1.0  # s

_ahead: dict[int, "_Queue"] = {}  # by the id of the process, since a fork inherits this


def compile_ahead(modules: Sequence[wp.Module], device: wp.Device) -> None:
    """If the first module is not in the cache, have other processes begin on all, and return.

    They go on until the next `compiling`, which takes over what they have not reached.
    """
    if not (modules and _can_fork(device)) or os.getpid() in _ahead:
        return
    if not is_compiled(modules[0], device):
        _report()
        _ahead[os.getpid()] = _Queue(_missing(modules, device), device)


@cache
def compile_for_later(module: wp.Module) -> None:
    """Have another process put a module in the CPU's cache, if one may. Nothing waits for it."""
    if _can_fork(device := wp.get_device("cpu")):
        _Queue(_missing([module], device), device)


@contextmanager
def compiling(
    modules: Sequence[wp.Module], device: wp.Device, own: Sequence[wp.Module] = ()
) -> Iterator[bool]:
    """Compile those that are not in the cache, in order, beside the block. Yield whether any was.

    This process first compiles its `own`, and then runs the block, which is for other work that
    compiles. What another process fails on is left to its launch.
    """
    missing, own = _missing(modules, device), _missing(own, device)
    earlier = _ahead.pop(os.getpid(), None)
    if not (missing or own or earlier):
        yield False
        return
    _report()
    if not _can_fork(device):
        yield True
        wp.force_load(device, [*own, *missing], max_workers=get_threads())
        return
    with closing(_Queue(missing, device, earlier)) as queue:
        for module in own:
            module.load(device, block_dim=1)
        yield True
        queue.finish()


def is_compiled(module: wp.Module, device: wp.Device) -> bool:
    block_dim = module.options["block_dim"] if device.is_cuda else 1
    if (device.context, block_dim) in module.execs:
        return True
    folder = Path(wp.config.kernel_cache_dir, module.get_module_identifier(block_dim))
    return bool((folder / module._get_compile_output_name(device, block_dim=block_dim)).exists())


def _missing(modules: Sequence[wp.Module], device: wp.Device) -> list[wp.Module]:
    return [module for module in modules if not is_compiled(module, device)]


def _can_fork(device: wp.Device) -> bool:
    return sys.platform == "linux" and bool(device.is_cpu)


def _report() -> None:
    with suppress(CancelledError):  # a step that has begun must end
        report_progress("Compiling the kernels", 0, 0)


class _Queue:
    """Modules that forked processes take in turn. Those begin as the `earlier` queue's end."""

    def __init__(
        self, modules: Sequence[wp.Module], device: wp.Device, earlier: "_Queue | None" = None
    ) -> None:
        begun, busy = earlier._hand_over() if earlier else ([], [])
        self._modules = [module for module in modules if module not in begun]
        self._device = device
        self._processes: list[ForkedProcess] = list(busy)
        self._turns, writing = os.pipe()  # a byte for each module, which all take from
        os.write(writing, bytes(range(len(self._modules))))
        os.close(writing)
        # A fork shares this folder of precompiled headers. Clang puts each there only when whole.
        context.runtime.get_clang_pch_dir()
        atexit.register(self.close)  # so that they end before Warp deletes it
        with suppress(OSError):  # there is no room for another process
            for place in range(min(get_threads() - 1, len(self._modules), _MOST_PROCESSES)):
                work = partial(self._in_process, after=busy[place : place + 1])
                self._processes.append(ForkedProcess(work, threads=1))

    def finish(self) -> None:
        """Take turns too, and wait for the other processes."""
        self._take_turns()
        for process in self._processes:
            while not (process.pipe.poll(_POLL) or process.is_stuck()):
                pass

    def close(self) -> None:
        atexit.unregister(self.close)
        os.close(self._turns)
        for process in self._processes:
            process.end()

    def _hand_over(self) -> tuple[list[wp.Module], list[ForkedProcess]]:
        """Give up the modules that are left. Return those that were begun, and the processes."""
        left = len(os.read(self._turns, len(self._modules)))
        processes, self._processes = self._processes, []
        self.close()
        return self._modules[: len(self._modules) - left], processes

    def _in_process(self, after: Sequence[ForkedProcess]) -> Iterator[object]:
        for process in after:
            process.pipe.poll(None)
        self._take_turns()
        yield from ()

    def _take_turns(self) -> None:
        while taken := os.read(self._turns, 1):
            self._modules[taken[0]].load(self._device, block_dim=1)
