"""Steel for Newton: reduced coordinates, projected Gauss-Seidel, and every row on view.

The options, the kinds of row and the reports are plain data. Warp and Newton are loaded only when
a name that needs them, such as `SolverSteel`, is first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from steelviz_solver.kinds import RowKind
from steelviz_solver.option import Effect, Option, Value
from steelviz_solver.options import OPTIONS
from steelviz_solver.report import RowDetail, Rows, StepReport, Usage
from steelviz_solver.threads.count import get_threads, set_threads, using_threads

if TYPE_CHECKING:
    from steelviz_solver.differences import newton_differences
    from steelviz_solver.solver import SolverSteel
    from steelviz_solver.step import KERNEL_MODULES
    from steelviz_solver.threads.collision import CollisionPipeline
else:
    _NEED_WARP = {
        "CollisionPipeline": "threads.collision",
        "KERNEL_MODULES": "step",
        "SolverSteel": "solver",
        "newton_differences": "differences",
    }

    def __getattr__(name: str) -> Any:
        if name not in _NEED_WARP:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_NEED_WARP[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *_NEED_WARP})


__all__ = [
    "KERNEL_MODULES",
    "OPTIONS",
    "CollisionPipeline",
    "Effect",
    "Option",
    "RowDetail",
    "RowKind",
    "Rows",
    "SolverSteel",
    "StepReport",
    "Usage",
    "Value",
    "get_threads",
    "newton_differences",
    "set_threads",
    "using_threads",
]
