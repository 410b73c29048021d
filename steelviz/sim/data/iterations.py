"""A frame as one of its step's iterations left it."""

from dataclasses import replace

from steelviz.sim.data.frame import Frame


def iteration_count(frame: Frame) -> int:
    """Zero unless the step was traced and has rows."""
    rows, sweeps = frame.report.rows.residuals.shape
    return int(sweeps) if rows else 0


def after_iteration(frame: Frame, iteration: int) -> Frame:
    """The frame with the impulses and residuals that so many iterations had reached."""
    rows = frame.report.rows
    if not 0 < iteration <= iteration_count(frame):
        return frame
    sweep = iteration - 1
    rows = replace(rows, impulse=rows.impulses[:, sweep], residual=rows.residuals[:, sweep])
    return replace(frame, report=replace(frame.report, rows=rows))
