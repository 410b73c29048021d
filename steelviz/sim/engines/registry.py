"""The table of engines. It loads none of them, so the window and `--help` can read it."""

from importlib import import_module
from typing import Any, NamedTuple

from steelviz.sim.errors import InputError
from steelviz_solver.option import suggest


class EngineEntry(NamedTuple):
    title: str
    module: str  # it has `engine_kind(device)`, which returns an `EngineKind`
    solver_package: str = ""  # where a user's own code finds its `SolverSteel`, if it has one


DEFAULT_ENGINE = "steelviz"
ENGINES = {
    DEFAULT_ENGINE: EngineEntry("steelviz", "steelviz.sim.engines.steel", "steelviz_solver"),
    "newton": EngineEntry("Newton", "steelviz.sim.engines.newton", "newton.solvers"),
    "mujoco": EngineEntry("MuJoCo", "steelviz.sim.engines.mujoco"),
}


def engine_module(name: str) -> Any:
    """Load an engine on first use, since Newton's solver takes seconds to import."""
    if name not in ENGINES:
        hint = suggest(name, ENGINES) or f"; there are {', '.join(ENGINES)}"
        raise InputError(f"there is no engine {name!r}{hint}")
    return import_module(ENGINES[name].module)
