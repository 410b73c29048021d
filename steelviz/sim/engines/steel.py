"""Our own Steel solver, as an engine."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import newton
import warp as wp

from steelviz.sim.engines.stepper import SteelKind
from steelviz_solver import OPTIONS, SolverSteel, Value


def engine_kind(device: wp.Device) -> SteelKind:
    return SteelKind(
        name="steelviz",
        options=OPTIONS,
        observables=SolverSteel.SUPPORTED_OBSERVABLES,
        new_solver=_new_solver,
        configure=_set_each,
    )


@contextmanager
def _no_word_of_newton() -> Iterator[None]:
    """A run tells of that in `newton_differences`, and not on standard error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pre-elimination is on here")
        yield


@_no_word_of_newton()
def _new_solver(model: newton.Model, **options: Any) -> SolverSteel:
    return SolverSteel(model, **options)


@_no_word_of_newton()
def _set_each(solver: SolverSteel, changes: Mapping[str, Value]) -> None:
    before = {name: getattr(solver, name) for name in changes}
    try:
        for name, value in changes.items():
            setattr(solver, name, value)
    except Exception:
        for name, value in before.items():
            setattr(solver, name, value)
        raise
