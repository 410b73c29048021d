"""Steel for Newton: reduced coordinates, projected Gauss-Seidel, and every row on view."""

from steelviz_solver.option import Effect, Option, Value
from steelviz_solver.options import OPTIONS
from steelviz_solver.report import RowKind, Rows, StepReport, Usage

__all__ = ["OPTIONS", "Effect", "Option", "RowKind", "Rows", "StepReport", "Usage", "Value"]
