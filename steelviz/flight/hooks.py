"""Lets every Steel solver of a program be recorded, with no change to the program.

The hooks are on the classes. So a solver keeps its type, a subclass keeps its own methods, and the
program can still put a `FlightRecorder` of its own around it.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from importlib import import_module
from typing import Any

import newton
import warp as wp

from steelviz.flight.recorder import IS_REPLAYING, METHODS, FlightRecorder, Method
from steelviz.sim.engines.registry import ENGINES
from steelviz.sim.errors import InputError

_HOOKS = "_steelviz_hooks"  # an attribute of a solver: its recorded methods, by name


class HookedRecorder(FlightRecorder):
    """A flight recorder for a solver that was made within `hooked_solvers`."""

    def _check_unwrapped(self, solver: newton.solvers.SolverBase) -> None:
        if _HOOKS in vars(solver):
            raise InputError("this solver has a recorder already")

    def _wrap(self) -> None:
        solver = self._solver
        kind = next(kind for kind in _solver_classes() if isinstance(solver, kind))
        plain = (partial(getattr(kind, name).__wrapped__, solver) for name in METHODS)
        self._wrappers = {_HOOKS: self._wrapped(*plain)}
        vars(solver).update(self._wrappers)


@contextmanager
def hooked_solvers(
    on_solver: Callable[[newton.solvers.SolverBase], None], between_steps: Callable[[], None]
) -> Iterator[None]:
    """Call `on_solver` with each Steel solver that is made, so that it can get a `HookedRecorder`.

    `between_steps` is the place to drain. It is called on the program's thread and outside any
    capture, after each plain `step` and each `wp.capture_launch`.
    """

    def constructing(construct: Method) -> Method:
        def hooked(solver: Any, *arguments: Any, **options: Any) -> None:
            construct(solver, *arguments, **options)
            if not IS_REPLAYING.get():
                on_solver(solver)

        return hooked

    def recording(name: str, plain: Method) -> Method:
        def hooked(solver: Any, *arguments: Any, **keywords: Any) -> Any:
            if _HOOKS not in vars(solver):
                return plain(solver, *arguments, **keywords)
            result = vars(solver)[_HOOKS][name](*arguments, **keywords)
            if name == "step":
                take_turn(solver.device)
            return result

        return hooked

    def launching(launch: Method) -> Method:
        def hooked(graph: wp.Graph, *arguments: Any, **keywords: Any) -> None:
            launch(graph, *arguments, **keywords)
            take_turn(graph.device)

        return hooked

    def take_turn(device: wp.Device) -> None:
        if not device.is_capturing and not IS_REPLAYING.get():
            between_steps()

    def hook(owner: object, name: str, around: Callable[[Method], Method]) -> None:
        plain = getattr(owner, name)
        undo.callback(setattr, owner, name, plain)
        setattr(owner, name, wraps(plain)(around(plain)))

    with ExitStack() as undo:
        for kind in _solver_classes():
            hook(kind, "__init__", constructing)
            for name in METHODS:
                hook(kind, name, partial(recording, name))
        hook(wp, "capture_launch", launching)
        yield


def _solver_classes() -> list[type]:
    packages = (entry.solver_package for entry in ENGINES.values() if entry.solver_package)
    return [import_module(package).SolverSteel for package in packages]
