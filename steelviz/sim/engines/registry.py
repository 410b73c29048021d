"""The two solvers that a run can step, and the little in which a run must tell them apart."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import newton
import warp as wp

from steelviz.sim.errors import InputError
from steelviz_solver import OPTIONS, Option, SolverSteel, Value
from steelviz_solver.option import suggest

ENGINES = ("steelviz", "newton")


@dataclass(frozen=True)
class SolverKind:
    name: str
    new: Callable[..., Any]  # from a model and options
    options: Mapping[str, Option]
    unavailable: Mapping[str, str]  # why an option must keep its default
    configure: Callable[[Any, Mapping[str, Value]], None]  # all of these options, or none
    notes: Callable[[Any], tuple[str, ...]]
    observables: frozenset[str]


def solver_kind(name: str, device: wp.Device) -> SolverKind:
    if name == "steelviz":
        observables = SolverSteel.SUPPORTED_OBSERVABLES
        return SolverKind(name, _new_steel, OPTIONS, {}, _set_each, lambda _: (), observables)
    if name != "newton":
        hint = suggest(name, ENGINES) or f"; there are {' and '.join(ENGINES)}"
        raise InputError(f"there is no engine {name!r}{hint}")

    from steelviz.sim.engines import (
        newton as newton_engine,  # Newton's solver takes seconds to import
    )

    return SolverKind(
        name,
        newton_engine.NewtonSteel,
        newton_engine.NEWTON_OPTIONS,
        newton_engine.unavailable_options(device),
        lambda solver, changes: solver.configure(**changes),
        newton_engine.NewtonSteel.notes,
        newton_engine.NewtonSteel.SUPPORTED_OBSERVABLES,
    )


@contextmanager
def _no_word_of_newton() -> Iterator[None]:
    """A run tells of that in `newton_differences`, and not on standard error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pre-elimination is on here")
        yield


@_no_word_of_newton()
def _new_steel(model: newton.Model, **options: Value) -> SolverSteel:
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
