"""Makes the CPU's arrays and captures behave as a GPU's do for the host."""

import warp as wp

from steelviz.sim.state import transfer
from steelviz.sources.scripts import graphs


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
