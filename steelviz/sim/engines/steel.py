"""Our own Steel solver, as an engine."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import newton
import warp as wp

from steelviz.sim.engines.carried_worlds import cut_worlds
from steelviz.sim.engines.stepper import SteelKind
from steelviz_solver import OPTIONS, SolverSteel, Value
from steelviz_solver.step_modules import FIRST_MODULES, step_modules


def engine_kind(device: wp.Device) -> SteelKind:
    return SteelKind(
        name="steelviz",
        options=OPTIONS,
        observables=SolverSteel.SUPPORTED_OBSERVABLES,
        new_solver=_new_solver,
        configure=_set_each,
        cut_worlds=cut_worlds,
        row_log=SolverSteel.row_log,
        step_modules=step_modules,
        first_modules=FIRST_MODULES,
        has_uneven_friction=True,
    )


@contextmanager
def _without_newton_warning() -> Iterator[None]:
    """Silence the warnings of what a run reports itself: that Newton differs, and dropped rows."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pre-elimination is on here")
        warnings.filterwarnings("ignore", "every step will drop rows")
        yield


@_without_newton_warning()
def _new_solver(model: newton.Model, **options: Any) -> SolverSteel:
    return SolverSteel(model, **options)


@_without_newton_warning()
def _set_each(solver: SolverSteel, changes: Mapping[str, Value]) -> None:
    before = {name: getattr(solver, name) for name in changes}
    try:
        for name, value in changes.items():
            setattr(solver, name, value)
    except Exception:
        for name, value in before.items():
            setattr(solver, name, value)
        raise
