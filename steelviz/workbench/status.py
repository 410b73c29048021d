"""The short lines that say how the runs are doing."""

from steelviz.sim.frame import Frame
from steelviz.workbench.quantities import quantity
from steelviz.workbench.snapshot import Snapshot, VariantState

_MOST_EDITS = 3


def headline(frame: Frame) -> str:
    """The scene's first metric, as last sampled."""
    samples = frame.samples
    for name, series in samples.metrics.items():
        if len(series):
            return f"{name}: {quantity(series[-1], samples.units[name])}"
    return ""


def edit_note(variant: VariantState) -> str:
    """What has been edited, in few enough words for a caption."""
    if len(variant.edits) > _MOST_EDITS:
        return f"{len(variant.edits)} options edited"
    return f"now {variant.edit_summary}" if variant.edits else ""


def trouble(frame: Frame) -> str:
    if frame.stopped:
        return f"stopped at step {frame.stopped.step:,}"
    return "overflow" if frame.overflow else ""


def tempo(snapshot: Snapshot) -> str:
    if not snapshot.playing:
        return "paused"
    factor = snapshot.real_time_factor
    return "playing" if factor is None else f"{factor:.2f}× real time"
