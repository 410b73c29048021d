"""Shows a frame's rows as they were after one of the solver's iterations."""

from dataclasses import replace

from steelviz.sim.data.frame import Frame


def iteration_count(frame: Frame) -> int:
    """Return the number of traced iterations, or zero if the step has no trace or no rows."""
    rows, sweeps = frame.report.rows.residuals.shape
    return int(sweeps) if rows else 0


def after_iteration(frame: Frame, iteration: int) -> Frame:
    """Return the frame with the impulses and residuals that it had after this iteration."""
    rows = frame.report.rows
    if not 0 < iteration <= iteration_count(frame):
        return frame
    sweep = iteration - 1
    rows = replace(rows, impulse=rows.impulses[:, sweep], residual=rows.residuals[:, sweep])
    return replace(frame, report=replace(frame.report, rows=rows))
