"""A run and its children, one after the other, as one line of time."""

from dataclasses import replace

from steelviz.sim.data.frame import Frame
from steelviz.sim.run import Run


def adopt(parent: Run, child: Run) -> None:
    """A run that has no step before the child's first is passed over. All share one budget."""
    elder: Run | None = parent
    while elder is not None and elder.timeline.first >= child.step_count:
        elder = elder.parent
    child.parent, used = elder, 0
    while elder is not None:
        used += elder.timeline.used
        if used > elder.timeline.budget:
            elder.parent = None
        elder = elder.parent


class Lineage:
    """A run knows its parent. This remembers the children that were left by going back."""

    def __init__(self) -> None:
        self._children: dict[tuple[Run, int], Run] = {}  # by a run, and the branch that leads on

    def holder(self, run: Run, step: float) -> Run:
        """The run of this one's line that can seek to a step."""
        while step < run.timeline.first and (parent := _parent(run)):
            self._children[parent, parent.timeline.branch], run = run, parent
        while (child := self._child(run)) and step >= child.timeline.first:
            run = child
        return run

    def newest(self, run: Run) -> Run:
        while child := self._child(run):
            run = child
        return run

    def frame(self, run: Run) -> Frame:
        """With the timeline of the whole line, but for the branches, which are its own."""
        eldest, frame = run, run.frame()
        while parent := _parent(eldest):
            eldest = parent
        newest = self.newest(run)
        if eldest is newest:
            return frame
        own, first = frame.timeline, eldest.timeline.first
        whole = replace(newest.timeline, first=first, branch=own.branch, branches=own.branches)
        return replace(frame, timeline=whole)

    def _child(self, run: Run) -> Run | None:
        return self._children.get((run, run.timeline.branch)) if self._children else None


def _parent(run: Run) -> Run | None:
    """None too after a reset, and once history has dropped the steps that joined the two."""
    parent = run.parent
    joins = parent and parent.timeline.first < run.timeline.first <= parent.timeline.last
    return parent if joins else None
