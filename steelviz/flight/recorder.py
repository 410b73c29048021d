"""`FlightRecorder`, the class that a training loop uses."""

import inspect
import logging
import math
import operator
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from functools import wraps
from itertools import count
from pathlib import Path
from typing import Any, Self

import newton
import numpy as np
import warp as wp

from steelviz.flight.case import Case, CaseWriter
from steelviz.flight.incident import Incident
from steelviz.flight.interrupts import pass_on_interrupt
from steelviz.flight.options import OptionLog
from steelviz.flight.rings import Ring, Rings
from steelviz.flight.triggers import NAN, OVERFLOW, Trigger, read_trigger
from steelviz.formats.files import AnyPath, check_writable
from steelviz.formats.jobs.status import REQUEST
from steelviz.formats.saved import SUFFIX, save_snapshots
from steelviz.sim.data.checks import checked
from steelviz.sim.data.world_table import FIGURES, WorldColumn, WorldTable
from steelviz.sim.errors import InputError, one_line
from steelviz.sim.model.world_layout import WorldLayout
from steelviz.sim.state.host_mirror import is_in_place

_log = logging.getLogger("steelviz.flight")

Method = Callable[..., Any]

METHODS = ("step", "reset", "notify_model_changed")  # of a solver, which a recorder wraps
# While it is set, the solvers that are made and stepped are a recorder's, and not the program's.
IS_REPLAYING = ContextVar("is_replaying", default=False)

_RESIDUAL = "solver_residual"
_MOST_TRIGGERS = 31  # each has a bit
_RETRY = 10.0  # s of the clock, after a write has failed


@checked
class FlightRecorder:
    """Keeps the last `seconds` of a solver's worlds on its device, and saves those that go wrong.

    It wraps the solver's `step`, `reset` and `notify_model_changed`, so make it ahead of any graph
    that captures those. Call `drain` now and then, outside the graph.

    `dt` only sizes the rings, which take at most `memory` bytes. NaN, `overflow` and each of the
    `breakpoints` write at most `files` files into `folder`. `metrics` are device arrays with a
    float for each world, which a breakpoint can name.
    """

    def __init__(
        self,
        solver: newton.solvers.SolverBase,
        folder: AnyPath,
        *,
        dt: float,
        seconds: float = 2.0,
        worlds: Iterable[int] | None = None,
        breakpoints: Sequence[str] = (),
        metrics: Mapping[str, wp.array] | None = None,
        overflow: bool = True,
        files: int = 5,
        memory: int = 2**30,
    ) -> None:
        self.engine = _engine_of(solver)
        for name, value in {"dt": dt, "seconds": seconds, "memory": memory}.items():
            if not 0.0 < value < math.inf:
                raise InputError(f"{name} must be a number above 0, not {value!r}")
        if not 0 <= files < 2**31:
            raise InputError(f"files must be a whole number from 0, not {files!r}")
        self._check_unwrapped(solver)
        self._solver, self._device = solver, solver.model.device
        self._check_not_capturing("make the recorder")
        layout = WorldLayout(solver.model)
        self.worlds = _chosen(worlds, layout.world_count)
        self._observables: Any = None
        self._metrics = dict(metrics or {})
        self._triggers = self._read_triggers(layout, breakpoints, self._metrics, overflow)
        self.folder = _made(Path(folder))
        steps = math.ceil(seconds / dt)
        self._rings = Rings(layout, self.worlds, self._triggers, steps, int(memory), int(files))
        self.memory = self._rings.memory  # bytes on the device
        self.seconds = min(seconds, self._rings.steps * dt)  # about as much as that holds
        if self.seconds < seconds:
            needed = self._rings.memory_needed
            self._tell(
                logging.WARNING,
                f"the flight recorder holds about {self.seconds:.2g} s of each world, and not "
                f"{seconds:g} s. For that, give it memory={math.ceil(needed / 2**20)} * 2**20, or "
                f"worlds=range({max(int(len(self.worlds) * memory / needed), 1)})",
            )
        self.incidents: list[Incident] = []
        self._options = OptionLog(solver, most=4 * steps)
        self._case_writer = CaseWriter(layout, self.engine, self._triggers, self._options, seconds)
        self._tally = self._rings.tally()
        self._was_captured = False
        self._unwritten: list[Case] = []
        self._retry_at = 0.0
        self._wrap()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def counts(self) -> dict[str, int]:
        """How often each cause had come about by the last drain, whether it got a file or not."""
        return {t.text: n for t, n in zip(self._triggers, self._tally.fired, strict=True)}

    @property
    def steps(self) -> int:
        """How many steps the solver had taken by the last drain."""
        return self._tally.steps

    def table(self) -> WorldTable:
        """Return the trouble of each recorded world. It waits for the device.

        The counts are those since the recorder was made, and the other figures are the peaks since
        the last call. Each of the `metrics` is a column `log:NAME`, with its present values.
        """
        self._check_not_capturing("read the table")
        figures, worlds = self._rings.take_figures(), np.array(self.worlds, np.int32)
        values = {name: figures[name.replace(" ", "_")].astype(np.float32) for name in FIGURES}
        values["residual"][values["residual"] < 0.0] = np.nan
        if self._observables is None:
            del values["residual"]
        values |= {f"log:{name}": each.numpy()[worlds] for name, each in self._metrics.items()}
        columns = (WorldColumn(name, FIGURES.get(name, ""), each) for name, each in values.items())
        return WorldTable(worlds, tuple(columns))

    def drain(self) -> list[Incident]:
        """Write the worlds that have gone wrong, and let them record again.

        It waits for the device, and reads a few numbers. What cannot be written is logged, kept,
        and tried again later.
        """
        self._check_not_capturing("drain")
        known, self._tally = self._tally, self._rings.tally()
        if self._options.has_changed:
            self._options.note(known.steps, self._tally.steps)
        if self._tally.tickets > known.tickets:
            for slot in self._rings.triggered_slots():
                self._collect(slot)
        return self._write() if self._unwritten and time.monotonic() >= self._retry_at else []

    def save(self, world: int) -> Incident:
        """Write a world's last seconds now, whatever its state. Raises `InputError` on failure."""
        if world not in self.worlds:
            raise InputError(f"world {world!r} is not among the recorded ones")
        self.drain()
        return self._save(self._case(self._rings.read(self.worlds.index(world))))

    def close(self) -> None:
        """Drain for the last time, and leave the solver as it was."""
        self._retry_at = 0.0
        try:
            self.drain()
        finally:
            for name, wrapper in self._wrappers.items():
                if vars(self._solver).get(name) is wrapper:
                    delattr(self._solver, name)

    def _read_triggers(
        self,
        layout: WorldLayout,
        texts: Sequence[str],
        metrics: Mapping[str, wp.array],
        overflow: bool,
    ) -> list[Trigger]:
        for name, array in metrics.items():
            is_array = isinstance(array, wp.array) and array.is_contiguous
            wanted = (layout.world_count,), wp.float32, self._device
            if not is_array or (array.shape, array.dtype, array.device) != wanted:
                raise InputError(
                    f"the metric {name!r} must be a Warp array of {layout.world_count} floats, "
                    f"one for each world, on {self._device}"
                )
        gauges = dict(metrics)
        if _RESIDUAL in self._solver.supported_observables:
            self._observables = self._solver.observables({_RESIDUAL})
            gauges["residual"] = self._observables.solver_residual
        texts = [texts] if isinstance(texts, str) else texts
        read = [NAN, *[OVERFLOW] * overflow, *(read_trigger(t, layout, gauges) for t in texts)]
        triggers = list({trigger.text: trigger for trigger in read}.values())
        if len(triggers) > _MOST_TRIGGERS:
            raise InputError(f"a recorder takes at most {_MOST_TRIGGERS - 2} breakpoints")
        self._tests_residual = self._observables is not None and any(
            trigger.gauge is self._observables.solver_residual for trigger in triggers
        )
        return triggers

    def _check_unwrapped(self, solver: newton.solvers.SolverBase) -> None:
        if "step" in vars(solver):
            raise InputError("this solver's step is wrapped already; close its other recorder")

    def _wrap(self) -> None:
        """Wrap the solver's methods. The wrappers hold the recorder, which keeps it alive."""
        self._wrappers = self._wrapped(*(getattr(self._solver, name) for name in METHODS))
        vars(self._solver).update(self._wrappers)

    def _wrapped(self, step: Method, reset: Method, notify: Method) -> dict[str, Any]:
        """Return the `METHODS` by name, each as it is given and with recording around it."""
        if not self._tests_residual and "observables" not in inspect.signature(step).parameters:
            self._observables = None  # a subclass's own `step` may not take them

        @wraps(step)
        def recorded_step(
            state_in: Any, state_out: Any, control: Any, contacts: Any, dt: float, **more: Any
        ) -> Any:
            self._options.in_place = is_in_place(state_in, state_out)
            self._before_step(state_in, control, contacts)
            result, residuals = self._observed(
                lambda **keywords: step(state_in, state_out, control, contacts, dt, **keywords),
                more,
            )
            overflow = self._solver.constraint_overflow
            self._rings.after_step(state_out, contacts, dt, overflow, residuals)
            return result

        @wraps(reset)
        def recorded_reset(state: Any, world_mask: Any = None, flags: Any = None) -> None:
            reset(state, world_mask, flags)
            self._rings.note_reset(world_mask)

        @wraps(notify)
        def recorded_notify(flags: int, *, world_mask: Any = None) -> None:
            notify(flags, world_mask=world_mask)
            self._rings.note_notification(int(flags), world_mask)

        return dict(zip(METHODS, (recorded_step, recorded_reset, recorded_notify), strict=True))

    def _before_step(self, state: newton.State, control: Any, contacts: Any) -> None:
        if not self._device.is_capturing and self._options.has_changed:
            steps = self._rings.tally().steps
            self._options.note(self._tally.steps if self._was_captured else steps, steps)
        self._was_captured |= bool(self._device.is_capturing)  # on CUDA it can be a dict
        self._rings.before_step(state, control, contacts)

    def _observed(self, step: Method, keywords: dict[str, Any]) -> tuple[Any, wp.array | None]:
        """Take the step. Return its result, and each world's residual where that can be had."""
        ours, theirs = self._observables, keywords.get("observables")
        if ours is None:
            return step(**keywords), None
        if theirs is None:
            return step(**keywords | {"observables": ours}), ours.solver_residual
        if self._tests_residual and theirs.solver_residual is None:
            raise InputError(f"a breakpoint on the residual needs {_RESIDUAL!r} among observables")
        result = step(**keywords)
        if self._tests_residual:
            wp.copy(ours.solver_residual, theirs.solver_residual)
        return result, theirs.solver_residual

    def _case(self, ring: Ring, occasion: str = REQUEST) -> Case:
        token = IS_REPLAYING.set(True)
        try:
            return self._case_writer.case(ring, occasion)
        finally:
            IS_REPLAYING.reset(token)

    def _collect(self, slot: int) -> None:
        ring = self._rings.read(slot)
        self._rings.thaw(slot)
        try:
            if self._is_wanted(ring):
                self._unwritten.append(self._case(ring))
        except Exception as error:  # whatever it is, the training is worth more than this file
            pass_on_interrupt(error)
            why = one_line(error)
            self._tell(logging.ERROR, f"world {ring.world} went wrong, but cannot be saved: {why}")
            _log.debug("that came from here", exc_info=True)

    def _is_wanted(self, ring: Ring) -> bool:
        """Whether an incident is to get a file."""
        return True

    def _tell(self, level: int, text: str) -> None:
        _log.log(level, text)

    def _write(self) -> list[Incident]:
        written = []
        try:
            while self._unwritten:
                written.append(self._save(self._unwritten[0]))
                del self._unwritten[0]
        except InputError as error:
            pass_on_interrupt(error)
            self._tell(logging.ERROR, f"{error}; the flight recorder will try again")
            self._retry_at = time.monotonic() + _RETRY
        return written

    def _save(self, case: Case) -> Incident:
        cause = "-".join(re.findall(r"[A-Za-z0-9_]+", case.cause))[:40]
        stem = f"{cause}-world{case.world}-step{case.step}"
        names = (f"{stem}{f'-{n}' * (n > 1)}{SUFFIX}" for n in count(1))
        folder = _made(self.folder)
        path = next(folder / name for name in names if not (folder / name).exists())
        save_snapshots(path, [case.snapshot])
        incident = Incident(case.cause, case.world, case.step, case.reason, path)
        self.incidents.append(incident)
        where = f"world {case.world}, step {case.step}"
        self._tell(logging.WARNING, f"{where}: {case.reason}. It is in {path}")
        return incident

    def _check_not_capturing(self, what: str) -> None:
        if self._device.is_capturing:
            raise InputError(f"{what} outside the capture of a graph")


def _engine_of(solver: newton.solvers.SolverBase) -> str:
    """Return a solver's engine.

    Classes are compared by name, as scripts get replacements of both.
    """
    if not any(kind.__name__ == "SolverSteel" for kind in type(solver).__mro__):
        raise InputError(f"the flight recorder takes a SolverSteel, not a {type(solver).__name__}")
    return "steelviz" if _RESIDUAL in solver.supported_observables else "newton"


def _chosen(worlds: Iterable[int] | None, count: int) -> Sequence[int]:
    chosen = range(count) if worlds is None else sorted(set(map(operator.index, worlds)))
    if not chosen or chosen[0] < 0 or chosen[-1] >= count:
        raise InputError(f"worlds must be one or more of 0 to {count - 1}")
    return chosen


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write in {str(folder)!r}: {error.strerror}") from error
    check_writable(folder / f"flight{SUFFIX}")
    return folder.resolve()
