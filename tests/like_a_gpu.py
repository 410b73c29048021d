"""Makes the CPU's arrays behave as a GPU's do for the host."""

import warp as wp

from steelviz.sim.state import transfer


def copy_as_on_a_gpu(monkeypatch):
    """No array has a view on the host, so each is read as a copy and written by `assign`."""
    view = wp.array.numpy
    monkeypatch.setattr(wp.array, "numpy", lambda array, **flags: view(array, **flags).copy())
    monkeypatch.setattr(transfer, "_view", lambda array: None)
