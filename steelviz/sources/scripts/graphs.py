"""Splits a script's captured graph at each call of its solver, since a graph runs no Python.

A launch then takes the pieces and the calls in turn. The script's other Python runs once, during
the capture, as it does without steelviz.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import warp as wp
from warp import capture_begin, capture_end, capture_if, capture_launch, capture_while

from steelviz.sources.scripts.environment import Patches
from steelviz.sources.scripts.script_thread import RefusalError

Call = Callable[[], object]

_CANNOT_CUT = (
    "the solver is captured in a branch or a loop of a graph, or in another library's graph, and "
    "steelviz cannot follow it there. Take it out, or use the flight recorder "
    "(steelviz.flight.FlightRecorder, see docs/reference/flight-recorder.md)"
)


@dataclass(frozen=True)
class CutGraph:
    """A captured graph in pieces, with a Python call between each two.

    It is not a `wp.Graph`, so that any use but a launch fails, rather than leave steps out.
    """

    pieces: tuple[wp.Graph, ...]
    calls: tuple[Call, ...]  # one between each two pieces

    @property
    def device(self) -> wp.Device:
        return self.pieces[0].device


class Graphs:
    def __init__(self) -> None:
        self._begin_again: Call | None = None  # where the present capture can be cut
        self._stream: wp.Stream | None = None  # on which it began, if not the device's own
        self._pieces: list[wp.Graph] = []
        self._calls: list[Call] = []

    def patches(self) -> Patches:
        return {
            (wp, "capture_begin"): self._begin,
            (wp, "capture_end"): self._end,
            (wp, "capture_launch"): _launch,
            (wp, "capture_if"): self._uncut()(capture_if),
            (wp, "capture_while"): self._uncut()(capture_while),
        }

    def defer(self, call: Call, device: wp.Device) -> None:
        """Split the present capture here, so that each launch makes this call at this point."""
        if self._begin_again is None:
            raise RefusalError(_CANNOT_CUT)
        self._pieces.append(capture_end(device, self._stream))
        self._calls.append(call)
        self._begin_again()

    def _begin(self, *arguments: Any, **keywords: Any) -> None:
        begin = partial(capture_begin, *arguments, **keywords)
        begin()
        self._begin_again = None if keywords.get("external") else begin
        self._stream = keywords.get("stream", arguments[1] if len(arguments) > 1 else None)
        self._pieces, self._calls = [], []

    def _end(self, *arguments: Any, **keywords: Any) -> wp.Graph | CutGraph:
        pieces, calls = self._pieces, self._calls
        self._begin_again, self._pieces, self._calls = None, [], []
        last = capture_end(*arguments, **keywords)
        return CutGraph((*pieces, last), tuple(calls)) if calls else last

    @contextmanager
    def _uncut(self) -> Iterator[None]:
        begin, self._begin_again = self._begin_again, None
        try:
            yield
        finally:
            self._begin_again = begin


def _launch(graph: wp.Graph | CutGraph, stream: wp.Stream | None = None) -> None:
    if not isinstance(graph, CutGraph):
        capture_launch(graph, stream)
        return
    for piece, call in zip(graph.pieces, graph.calls, strict=False):
        capture_launch(piece, stream)
        call()
    capture_launch(graph.pieces[-1], stream)
