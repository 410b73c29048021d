"""Captures launches as a graph, where that is safe."""

from collections.abc import Callable
from contextvars import ContextVar

import warp as wp

# A capture takes in the launches of every thread. Set this where a user's threads may be running.
WITHOUT_GRAPHS = ContextVar("without_graphs", default=False)


def captured(device: wp.Device, launches: Callable[[], object]) -> Callable[[], object]:
    """Return a function that does what `launches` does, as a graph. Nothing is launched yet."""
    if WITHOUT_GRAPHS.get():
        return launches
    with wp.ScopedCapture(device=device) as capture:
        launches()
    graph = capture.graph
    return lambda: wp.capture_launch(graph)
