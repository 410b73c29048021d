"""Steel for Newton: reduced coordinates, projected Gauss-Seidel, and every row on view."""

from steelviz_solver.differences import newton_differences
from steelviz_solver.option import Effect, Option, Value
from steelviz_solver.options import OPTIONS
from steelviz_solver.report import RowDetail, RowKind, Rows, StepReport, Usage
from steelviz_solver.solver import SolverSteel
from steelviz_solver.step import KERNEL_MODULES

__all__ = [
    "KERNEL_MODULES",
    "OPTIONS",
    "Effect",
    "Option",
    "RowDetail",
    "RowKind",
    "Rows",
    "SolverSteel",
    "StepReport",
    "Usage",
    "Value",
    "newton_differences",
]
