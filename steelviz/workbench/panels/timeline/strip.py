"""The timeline as a strip of pixels: what lies where, and what a pixel stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steelviz.formats.replay.recording import ReplayFrame
from steelviz.protocol.state import VariantState
from steelviz.sim.data.timeline import BranchInfo
from steelviz.workbench.panels.timeline.zoom import TimelineZoom
from steelviz.workbench.text.quantities import quantity

# The kinds of event, the gravest first. Of those that fall together, the gravest is drawn.
KINDS = (
    *("stop", "lost", "overflow", "finding", "breakpoint", "parting"),
    *("fork", "setting", "drag", "reset", "spike"),
)
MARK_WIDTH = 12  # pixels
_MOST_TOLD = 6
_MOST_LANES = 2
_MIB = 2**20
_TOP_DECADES = (-1, 1)  # a quiet run must not fill the strip, nor a blow-up flatten the rest


class TrackEvent(NamedTuple):
    """One of the run's own, of its forks', or of its check's."""

    step: int
    kind: str
    text: str


@dataclass(frozen=True)
class EventGroup:
    """Events that lie too near to one another to be drawn apart, the gravest first."""

    x: float
    events: tuple[TrackEvent, ...]

    @property
    def lines(self) -> list[str]:
        told = sorted(self.events[:_MOST_TOLD], key=lambda event: event.step)
        lines = [f"Step {event.step:,}: {event.text}" for event in told]
        rest = len(self.events) - len(told)
        return [*lines, f"and {rest:,} more"] if rest else lines


@dataclass(frozen=True)
class Lane:
    """Another branch, from where it leaves the one that is shown."""

    branch: BranchInfo
    start: int


class Track:
    """Step s fills the strip from s to s + 1. Of all `span` steps, it shows those in `view`."""

    def __init__(
        self,
        variants: Sequence[VariantState],
        focus: int,
        width: int,
        zoom: TimelineZoom | None = None,
        findings: Sequence[TrackEvent] = (),
    ) -> None:
        self._variants, self._focus, self._findings = variants, focus, findings
        self.variant = variants[focus]
        self.timeline, self.clock = self.variant.frame.timeline, self.variant.clock
        self.width = max(width, 1)
        self.lanes = list(self._lanes())[-_MOST_LANES:]
        self.span = max(self.variant.reach, *(lane.branch.last for lane in self.lanes), 1)
        self.view = zoom.view(self.span) if zoom else range(self.span)
        self.is_zoomed = len(self.view) < self.span
        # The step at each edge of a pixel.
        self._edges = self.view.start + np.arange(self.width + 1) * len(self.view) // self.width

    def x_of(self, steps: float) -> float:
        return (steps - self.view.start) * self.width / len(self.view)

    def x_of_time(self, time: float) -> float:
        count = max(self.clock.steps_until(time), 1)
        start, end = self.clock.time_after(count - 1), self.clock.time_after(count)
        return self.x_of(count - ((end - time) / (end - start) if end > start else 0.0))

    def middle_of(self, step: int) -> float:
        """The start, and a stop after the last step, lie at the ends of the whole strip."""
        return self.x_of(min(max(step + 0.5, 0.0), self.span))

    def steps_at(self, x: float) -> float:
        return self.view.start + x * len(self.view) / self.width

    def step_at(self, x: float) -> int:
        """The step under a pixel, as far as it can be sought; -1, the start, left of step 0."""
        step = int(np.floor(self.steps_at(x)))
        return min(max(step, self.timeline.first - 1), self.variant.reach - 1)

    @cached_property
    def residuals(self) -> NDArray[np.floating]:
        """The worst of each pixel's steps, for as many pixels as the branch covers.

        It is infinite where a step overflowed. On an engine with no residuals, the bars show the
        penetration instead.
        """
        if not self.timeline.has_residuals:
            return _pooled(self.timeline.measured("penetration"), self._edges)
        return _pooled(self.timeline.measured("residual"), self._edges)

    @cached_property
    def parent_residuals(self) -> NDArray[np.floating]:
        """Likewise, of a fork's parent at the same times."""
        if self.variant.parent is None:
            return np.zeros(0)
        parent = self._variants[self.variant.parent].frame.timeline
        if not (parent.has_residuals and self.timeline.has_residuals):
            return np.zeros(0)
        own = np.minimum(self._edges, self.timeline.last)
        times = (self._edges - own + 0.5) * self.clock.dt
        times[own > 0] += self.timeline.time[own[own > 0] - 1]
        return _pooled(parent.measured("residual"), parent.time.searchsorted(times))

    @cached_property
    def events(self) -> list[TrackEvent]:
        own = map(TrackEvent._make, self.timeline.events)
        return sorted([*own, *self._fork_events(), *self._findings])

    @cached_property
    def marks(self) -> list[EventGroup]:
        groups: list[list[TrackEvent]] = []
        edge = -1.0
        for event in self.events:
            if event.step not in self.view and min(event.step, self.span - 1) not in self.view:
                continue
            if (x := self.middle_of(event.step)) > edge:
                groups.append([])
                edge = x + MARK_WIDTH
            groups[-1].append(event)
        ranked = (sorted(group, key=lambda event: KINDS.index(event.kind)) for group in groups)
        return [EventGroup(self.middle_of(events[0].step), tuple(events)) for events in ranked]

    def mark_at(self, x: float) -> EventGroup | None:
        nearest = min(self.marks, key=lambda mark: abs(mark.x - x), default=None)
        return nearest if nearest and abs(nearest.x - x) <= MARK_WIDTH / 2 else None

    def lane_at(self, x: float, line: int) -> Lane | None:
        lane = self.lanes[line] if 0 <= line < len(self.lanes) else None
        return lane if lane and self.x_of(lane.start) <= x <= self.x_of(lane.branch.last) else None

    def describe(self, x: float) -> list[str]:
        timeline = self.timeline
        if x < self.x_of(timeline.first):
            return [
                f"The steps before {timeline.first:,} can no longer be shown.",
                f"History keeps the newest {timeline.budget / _MIB:,.0f} MiB, "
                "and only what this engine has stepped.",
            ]
        step = self.step_at(x)
        if step < 0:
            return ["The start"]
        if step >= timeline.last:
            return [f"Step {step:,}: the fork has not come this far. Click, and it catches up."]
        when = f"Step {step:,}, to {timeline.time[step]:.3f} s"
        if isinstance(self.variant.frame, ReplayFrame):
            return [when, "A replay's step leads from one frame to the next."]
        if timeline.overflow[step]:
            return [when, "Rows or contacts were dropped, so this step was not solved in full."]
        residual = f"worst residual {quantity(timeline.residual[step], 'm/s or rad/s')}"
        return [
            when,
            residual if timeline.has_residuals else "no residual on this engine",
            f"deepest penetration {quantity(1000 * timeline.penetration[step], 'mm')}",
        ]

    def _lanes(self) -> Iterator[Lane]:
        branches = self.timeline.branches
        shown = next(branch for branch in branches if branch.id == self.timeline.branch)
        for branch in branches:
            if branch.parent == shown.id:
                start = branch.start
            elif branch is not shown and shown.parent in (branch.id, branch.parent):
                start = shown.start if branch.id == shown.parent else min(shown.start, branch.start)
            else:
                continue
            if 0 < start < branch.last:
                yield Lane(branch, start)

    def _fork_events(self) -> Iterator[TrackEvent]:
        for index, variant in enumerate(self._variants):
            if (fork := variant.fork) and self._focus in (index, fork.parent):
                yield TrackEvent(fork.step, "fork", variant.title)
                if fork.parting and index == self._focus:
                    yield TrackEvent(fork.parting.step, "parting", fork.parting.message)


def _pooled(residuals: NDArray[np.floating], edges: NDArray[np.integer]) -> NDArray[np.floating]:
    """Return the worst between each two edges, or that of the step at both."""
    firsts = edges[:-1]
    residuals = residuals[: max(edges[-1], firsts[-1] + 1)]
    worst = np.maximum.reduceat(residuals, firsts[firsts < len(residuals)])
    return np.where(np.isnan(worst), np.inf, worst)


def bar_heights(residuals: NDArray[np.floating]) -> NDArray[np.floating]:
    """As shares of the strip's height. The worst fills it, and each decade is a quarter of it."""
    with np.errstate(divide="ignore"):
        decades = np.log10(residuals, dtype=np.float64)
    top = np.clip(decades.max(initial=-np.inf, where=np.isfinite(decades)), *_TOP_DECADES)
    heights: NDArray[np.floating] = np.clip(1.0 + (decades - top) / 4.0, 0.05, 1.0)
    return heights


def describe_branch(branch: BranchInfo) -> str:
    return f"{branch.label}, to step {branch.last - 1:,}" if branch.last else branch.label
