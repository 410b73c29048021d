"""The short lines that say how the runs are doing."""

from steelviz.protocol.state import SessionState, VariantState
from steelviz.sim.data.clock import INSTANT
from steelviz.sim.data.frame import Frame
from steelviz.workbench.text.quantities import quantity

_MOST_EDITS = 3


def headline(frame: Frame) -> str:
    """The scene's first metric, as last sampled before the step that is shown.

    A world that is shown alone has its number in its place, since the metric is not of that world.
    """
    if frame.worlds is not None and len(frame.worlds) == 1:
        return f"world {frame.worlds[0]} of {frame.geometry.world_count:,}"
    samples = frame.samples
    taken = samples.time.searchsorted(frame.time + INSTANT)
    for name, series in samples.metrics.items():
        if taken:
            return f"{name}: {quantity(series[taken - 1], samples.units[name])}"
    return ""


def edit_note(variant: VariantState) -> str:
    """What has been edited, in few enough words for a caption."""
    if len(variant.edits) > _MOST_EDITS:
        return f"{len(variant.edits)} options edited"
    if not variant.fork and all(name.endswith(":pose") for name in variant.edits):
        return variant.edit_summary
    return f"{'with' if variant.fork else 'now'} {variant.edit_summary}" if variant.edits else ""


def parting_note(variant: VariantState) -> str:
    """How a fork compares with its parent."""
    if (fork := variant.fork) is None or variant.before_reload:
        return ""
    if fork.parting and 0 < fork.step == fork.parting.step and variant.engine != fork.parent_engine:
        return (
            f"Parts at once. {fork.parting.message} Friction anchors and warm starts do not "
            "pass between engines: reset, to compare them from the start."
        )
    if fork.parting:
        return f"Parts at step {fork.parting.step:,}. {fork.parting.message}"
    if not variant.edits and variant.engine == fork.parent_engine:
        return "Edit an option or the model, to try it from here."
    return f"Same as its parent up to step {fork.compared - 1:,}." * (fork.compared > fork.step)


def step_name(frame: Frame) -> str:
    """A frame shows the rows of the last step that was taken. Steps count from 0."""
    return f"step {frame.step - 1:,}" if frame.step else "start"


def trouble(frame: Frame) -> str:
    if frame.stopped:
        return f"stopped at step {frame.stopped.step:,}"
    return "overflow" if frame.overflow else ""


def tempo(snapshot: SessionState) -> str:
    if not snapshot.playing:
        return "paused"
    factor = snapshot.real_time_factor
    return "playing" if factor is None else f"{factor:.2f}× real time"
