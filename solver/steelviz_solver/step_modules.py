"""Finds the modules of kernels that a step launches, without compiling them."""

from dataclasses import replace
from typing import Any

import newton
import warp as wp

from steelviz_solver import observe, world_stages
from steelviz_solver.contacts import gather
from steelviz_solver.data import cache
from steelviz_solver.dynamics import integrate, predict
from steelviz_solver.rows import listing
from steelviz_solver.solve import gpu, sweep
from steelviz_solver.solver import SolverSteel
from steelviz_solver.threads import pool

# The slowest to compile come first. The short ones then fill the time until all processes end.
_SLOWEST = (sweep, gpu, world_stages, predict, integrate, gather)
# Those that every model needs on a CPU. A new solver needs the three short ones before any step.
FIRST_MODULES = tuple(
    wp.get_module(module.__name__)
    for module in (sweep, world_stages, observe, listing, cache, predict, integrate, gather)
)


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
    places = {module.__name__: place for place, module in enumerate(_SLOWEST)}
    listed = sorted(modules, key=lambda module: places.get(module.name, len(places)))
    return [*listed, wp.get_module(pool.__name__)] if solver.device.is_cpu else listed
