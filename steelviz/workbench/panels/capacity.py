"""How full each buffer is, in each world, and the repair of an overflow."""

from dataclasses import dataclass

import numpy as np

from steelviz.protocol.commands.edits import RepairOverflow
from steelviz.sim.data.frame import Frame
from steelviz.workbench.workbench import Workbench

_CONTACT_BUFFER = "rigid_contact_max"  # shared by all worlds


@dataclass(frozen=True)
class Fill:
    option: str  # the setting that sizes the buffer
    world: int | None  # None for a buffer that all worlds share
    unit: str
    needed: int  # by the last step
    peak: int
    limit: int


class CapacityTable:
    """Lines that have overflowed come first, so that one world in a thousand is seen."""

    def __init__(self, frame: Frame) -> None:
        self._usage = frame.report.usage
        sizes = [len(usage.needed) for usage in self._usage]
        self._buffer = np.repeat(np.arange(len(sizes)), np.array(sizes, np.intp))
        self._world = np.concatenate([np.arange(size) for size in (0, *sizes)])
        fits = np.concatenate([[], *(usage.peak <= usage.limit for usage in self._usage)])
        order = np.argsort(fits, kind="stable")
        # Of a past step, the worlds that are not shown may not have been solved.
        is_known = np.concatenate([[], *(usage.needed >= 0 for usage in self._usage)]) > 0
        self._order = order[is_known[order]]

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, line: int) -> Fill:
        entry = self._order[line]
        usage, world = self._usage[self._buffer[entry]], int(self._world[entry])
        shared = usage.option == _CONTACT_BUFFER
        return Fill(
            option=usage.option,
            world=None if shared else world,
            unit="contacts" if shared else "rows",
            needed=int(usage.needed[world]),
            peak=int(usage.peak[world]),
            limit=usage.limit,
        )


def describe_overflow(frame: Frame) -> str:
    """One line on what was dropped and what to raise; empty where nothing was."""
    if not frame.overflow:
        return ""
    short = [
        f"{usage.option} is {usage.limit}, and a step needed {usage.peak.max()}"
        for usage in frame.report.usage
        if usage.peak.max(initial=0) > usage.limit
    ]
    if short:
        return f"Overflow: {'; '.join(short)}."
    if len(frame.report.dropped):
        return "Contacts that would join two worlds are dropped."
    return "An earlier step dropped rows or contacts. Reset clears this."


def sounds_alarm(frame: Frame) -> bool:
    return frame.overflow and bool(frame.settings.get("warn_constraint_overflow", True))


def can_repair(frame: Frame) -> bool:
    """Whether a step that history still has dropped something, for want of room."""
    timeline = frame.timeline
    has_room = all(usage.peak.max(initial=0) <= usage.limit for usage in frame.report.usage)
    if has_room and (len(frame.report.dropped) or not frame.report.usage):  # no buffer to widen
        return False
    return frame.overflow and bool(timeline.overflow[timeline.first :].any())


def repair(bench: Workbench, variant: int) -> None:
    """Go back to the first step that overflowed, make room, and take it again."""
    bench.set_focus(variant)
    buffers = bench.snapshot.variants[variant].frame.report.usage
    bench.editor.send(RepairOverflow(bench.key), [(variant, b.option, None) for b in buffers])
