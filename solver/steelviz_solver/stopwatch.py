"""Times the stages of a step, on spare buffers so that the solver is left as it was."""

import time
from collections import defaultdict
from dataclasses import replace
from typing import Any

import warp as wp

from steelviz_solver.data.allocation import new_work
from steelviz_solver.data.binding import arrays_of
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.inputs import State
from steelviz_solver.data.records import field_types
from steelviz_solver.launchers import CpuLauncher
from steelviz_solver.step import Step


class Stopwatch:
    """Times each launch as a graph of its own, less the time of an empty graph."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self._spare = spare = replace(
            step,
            carry=_cloned(Carry, step.carry),
            work=new_work(step.plan, step.sizes, step.device),
            out=_cloned(State, step.out),
        )
        spare.carry.warned = wp.ones(1, dtype=int, device=step.device)  # that is for real steps
        self._graphs = []
        for name, launch in spare.stages():
            if name == "sweep" and isinstance(spare.launcher, CpuLauncher):  # one launch for both
                responses = spare.launcher.responses(spare.inputs, spare.carry)
                self._graphs.append(("responses", self._captured(responses)))
            self._graphs.append((name, self._captured(launch)))
        self._empty = self._captured(None)

    def read(self) -> dict[str, float]:
        """Time the stages twice, and keep the lesser: the first run fills the cache."""
        self.step.binder.copy_in()
        first, second = self._time_stages(), self._time_stages()
        seconds = {name: min(first[name], second[name]) for name in first}
        if isinstance(self.step.launcher, CpuLauncher):
            seconds["sweep"] -= seconds["responses"]
        return {name: max(value, 0.0) for name, value in seconds.items()}

    def _time_stages(self) -> dict[str, float]:
        for name in field_types(Carry):
            if name != "warned" and (array := getattr(self.step.carry, name)).size:
                wp.copy(getattr(self._spare.carry, name), array)
        overhead = min(self._time(self._empty) for _ in range(3))
        seconds: dict[str, float] = defaultdict(float)
        for name, graph in self._graphs:
            seconds[name] += self._time(graph) - overhead
        return seconds

    def _captured(self, launch: wp.Launch | None) -> wp.Graph:
        with wp.ScopedCapture(self.step.device, force_module_load=False) as capture:
            if launch is not None:
                launch.launch()
        return capture.graph

    def _time(self, graph: wp.Graph) -> float:
        wp.synchronize_device(self.step.device)
        start = time.perf_counter()
        wp.capture_launch(graph)
        wp.synchronize_device(self.step.device)
        return time.perf_counter() - start


def _cloned(struct: Any, instance: Any) -> Any:
    clone = struct()
    for name, array in zip(struct.vars, arrays_of(struct, instance), strict=True):
        setattr(clone, name, None if array is None else wp.clone(array))
    return clone
