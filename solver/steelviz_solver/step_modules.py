"""Finds the modules of kernels that a step launches, without compiling them."""

from dataclasses import replace
from typing import Any

import newton
import warp as wp

from steelviz_solver import observe, world_stages
from steelviz_solver.data import cache
from steelviz_solver.dynamics import predict
from steelviz_solver.rows import listing
from steelviz_solver.solve import gpu, sweep
from steelviz_solver.solver import SolverSteel

# Those that a new solver, its observables and its report need, before any step.
FIRST_MODULES = tuple(wp.get_module(module.__name__) for module in (observe, listing, cache))
# Each of these takes several times as long to compile as any other.
_SLOWEST = tuple(module.__name__ for module in (sweep, gpu, world_stages, predict))


def step_modules(
    solver: SolverSteel,
    state_in: newton.State,
    state_out: newton.State,
    control: newton.Control | None,
    contacts: newton.Contacts | None,
    dt: float,
    *,
    observables: object = None,
) -> list[wp.Module]:
    """List the modules of `solver.step` with these arguments, the slowest to compile first."""
    reactions = getattr(observables, "body_parent_f", None) is not None
    step = solver._bind(state_in, state_out, control, contacts, dt, solver.tracing, reactions)
    modules: dict[wp.Module, None] = {}

    def note(kernel: wp.Kernel, threads: int, *_: Any) -> None:
        if threads:
            modules[kernel.module] = None

    list(replace(step, record=note).stages())
    return sorted(modules, key=_rank)


def _rank(module: wp.Module) -> tuple[int, bool]:
    """Flags of its own put a module early, so that few processes need their precompiled header."""
    place = _SLOWEST.index(module.name) if module.name in _SLOWEST else len(_SLOWEST)
    return place, module.options["cpu_compiler_flags"] is None
