"""Makes the CPU's arrays and captures behave as a GPU's do for the host."""

import os
import sys
from functools import cache
from types import SimpleNamespace

import pytest
import warp as wp

from steelviz.sim.engines import device
from steelviz.sim.state import transfer
from steelviz.sources.scripts import graphs
from steelviz_solver.data import allocation
from steelviz_solver.lanes import WARP
from steelviz_solver.launchers import GpuLauncher
from steelviz_solver.solve import sweep

_ASKING_FOR_OPTIONS = ("steelviz_solver.data.tuning", "steelviz.formats", "steelviz.analysis")


def lay_out_as_on_a_gpu(monkeypatch):
    """New solvers get a GPU's buffers and threads. Each world has a serial sweep of its own."""

    def serial(launcher, inputs, carry, trace):
        arguments = (launcher.plan, inputs, carry, launcher.work, trace, True)
        yield "sweep", launcher.worlds_apart(sweep.solve, *arguments)

    monkeypatch.setattr(allocation, "lanes_of", lambda device: WARP)
    monkeypatch.setattr(GpuLauncher, "solve", serial)


def solve_as_on_a_gpu(monkeypatch):
    """New solvers get a GPU's buffers and kernels, whose lanes Warp runs as fibers."""
    each_warp = GpuLauncher._each_warp

    def with_fibers(*arguments):
        with pytest.MonkeyPatch.context() as patch:  # all other kernels would compile anew
            patch.setattr(wp.config, "enable_cpu_blocks", True)
            return each_warp(*arguments)

    monkeypatch.setattr(allocation, "lanes_of", lambda device: WARP)
    monkeypatch.setattr(GpuLauncher, "_each_warp", with_fibers)


def copy_as_on_a_gpu(monkeypatch):
    """No array has a view on the host, so each is written by `assign` and read through a clone.

    As in Warp, what is read is a view of that clone, and keeps it alive.
    """
    view = wp.array.numpy

    def numpy(array, **flags):
        return view(wp.clone(array) if array.ptr else array, **flags)

    monkeypatch.setattr(wp.array, "numpy", numpy)
    monkeypatch.setattr(transfer, "_view", lambda array: None)


def capture_as_on_a_gpu(monkeypatch):
    """`is_capturing` is the dict of captures, and one that a host read has spoilt fails to end."""
    is_capturing, read, end = wp.Device.is_capturing.fget, wp.array.numpy, wp.capture_end
    spoilt = []

    def numpy(array, **flags):
        if is_capturing(array.device):
            spoilt.append(array)
            raise RuntimeError("operation not permitted when stream is capturing")
        return read(array, **flags)

    def capture_end(*arguments, **keywords):
        graph = end(*arguments, **keywords)
        if spoilt:
            spoilt.clear()
            raise RuntimeError("CUDA graph capture failed")
        return graph

    captures = property(lambda device: {"stream": "graph"} if is_capturing(device) else False)
    monkeypatch.setattr(wp.Device, "is_capturing", captures)
    monkeypatch.setattr(wp.array, "numpy", numpy)
    for module in (wp, graphs):
        monkeypatch.setattr(module, "capture_end", capture_end)


def report_as_a_gpu(monkeypatch):
    """The CPU says that it is a CUDA device, to the code that resolves and stores options."""

    def is_cuda(_):
        return sys._getframe(1).f_globals["__name__"].startswith(_ASKING_FOR_OPTIONS)

    monkeypatch.setattr(wp.Device, "is_cuda", property(is_cuda))


def have_a_gpu(monkeypatch):
    """Warp's default device is a GPU. Returns a list that grows whenever that is handed out."""
    taken, get_device = [], wp.get_device

    def default_is_a_gpu(name=None):
        if name is None and sys._getframe(2).f_code.co_name != "open_source":
            taken.append(name)
        return get_device(name)

    monkeypatch.setattr(
        device, "wp", SimpleNamespace(**{**vars(wp), "get_device": default_is_a_gpu})
    )
    return taken


def have_an_old_driver(monkeypatch, complaint):
    """Starting Warp writes this to the standard error of the process, as its native code does."""
    monkeypatch.setattr(wp, "init", lambda: os.write(2, complaint.encode()))
    monkeypatch.setattr(wp, "is_cuda_available", lambda: False)
    monkeypatch.setattr(device, "start_warp", cache(device.start_warp.__wrapped__))
