"""Records a program's Steel solvers with no change to the program, and no risk to it.

The hooks are on the classes. So a solver keeps its type and attributes, a subclass keeps its own
methods, and the program can still put a `FlightRecorder` of its own around it.
"""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

import newton

from steelviz.flight.recorder import METHODS, FlightRecorder, Method
from steelviz.formats.files import AnyPath

_RECORDERS: "weakref.WeakKeyDictionary[object, HookedRecorder]" = weakref.WeakKeyDictionary()


@dataclass
class _Call:
    """How far a call of the solver's own method has come."""

    solver: object
    has_begun: bool = False
    has_returned: bool = False
    result: Any = None


class HookedRecorder(FlightRecorder):
    """A flight recorder that holds its solver weakly, so that the program can still free it.

    `kind` is the Steel class that the solver is or derives from.
    """

    def __init__(
        self, solver: newton.solvers.SolverBase, kind: type, folder: AnyPath, **options: Any
    ) -> None:
        self.solver = weakref.ref(solver)
        self.is_stopped = False
        self.after_step: Callable[[], None] = lambda: None
        self.on_fault: Callable[[Exception], None] = lambda _: None
        self._plain = _hook_methods(kind)
        self._calls: list[_Call] = []  # one method may call another
        super().__init__(solver, folder, **options)

    def call(self, name: str, solver: object, *arguments: Any, **keywords: Any) -> Any:
        """Call a method of the solver exactly once, whatever goes wrong in recording it."""
        call = _Call(solver)
        self._calls.append(call)
        self._lend_observables(solver)
        try:
            self._wrappers[name](*arguments, **keywords)
        except Exception as error:
            if call.has_begun and not call.has_returned:
                raise
            self.on_fault(error)
        finally:
            self._calls.pop()
            self._lend_observables(solver if self._calls else None)
        if not call.has_begun:
            return self._plain[name](solver, *arguments, **keywords)
        if name == "step":
            self.after_step()
        return call.result

    def _lend_observables(self, solver: object) -> None:
        """Newton's observables hold their solver, and it takes none but those that do."""
        if self._observables is not None:
            self._observables._solver = solver

    def _check_unwrapped(self, solver: newton.solvers.SolverBase) -> None:
        """Another recorder around the solver's own methods does no harm."""

    def _wrap(self) -> None:
        _RECORDERS[self._solver] = self
        self._solver = weakref.proxy(self._solver)
        self._lend_observables(None)
        self._wrappers = self._wrapped(*(self._followed(self._plain[name]) for name in METHODS))

    def _followed(self, plain: Method) -> Method:
        @wraps(plain)
        def followed(*arguments: Any, **keywords: Any) -> Any:
            call = self._calls[-1]
            call.has_begun = True
            call.result = plain(call.solver, *arguments, **keywords)
            call.has_returned = True
            return call.result

        return followed


@cache
def _hook_methods(kind: type) -> dict[str, Method]:
    """Hook the methods of a class for good, and return them as they were."""

    def hook(name: str, plain: Method) -> Method:
        @wraps(plain)
        def hooked(solver: object, *arguments: Any, **keywords: Any) -> Any:
            recorder = _RECORDERS.get(solver)
            if recorder is None or recorder.is_stopped:
                return plain(solver, *arguments, **keywords)
            return recorder.call(name, solver, *arguments, **keywords)

        setattr(kind, name, hooked)
        return plain

    return {name: hook(name, getattr(kind, name)) for name in METHODS}
