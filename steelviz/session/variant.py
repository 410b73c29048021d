"""One run of a session, with what the window knows of it besides."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from time import time_ns

from steelviz.analysis.outcomes import Parting
from steelviz.analysis.parting import first_parting
from steelviz.protocol.sources import RobotInfo
from steelviz.protocol.state import ForkState, VariantState
from steelviz.session.describing import describe_robot
from steelviz.sim.data.frame import Frame
from steelviz.sim.errors import InputError
from steelviz.sim.run import Run
from steelviz.sim.settings.overrides import is_edit
from steelviz.sources.sandbox.carrying import Additions
from steelviz_solver import Value

ROUNDING = 1e-6  # of a step
_STRETCH = 64  # steps compared at one go, so that commands do not wait
# The window outlives this process, and must not take a later one's runs for these.
new_key = count(time_ns()).__next__
_REVISIONS = count(1)


@dataclass(frozen=True)
class UserWork:
    """What the user has done to a run, in a form that can be repeated after a reload."""

    key: int
    revision: int
    engine: str
    edits: Mapping[str, Value]
    additions: Additions
    forks: tuple["UserWork", ...]


@dataclass(eq=False)
class VariantRun:
    run: Run
    authored: Mapping[str, Value]  # what its edits are measured from
    key: int = field(default_factory=new_key)
    revision: int = 0  # names the newest sandbox work in it; 0 if it has none
    inherited_revision: int = 0  # the one that it took over at a reload

    def __post_init__(self) -> None:
        self.opened_with = self.run.settings
        self._initial = self.run.initial_settings  # when `authored` was last brought up to date
        self._described: tuple[object, RobotInfo | None] = None, None  # for this geometry

    @property
    def reach(self) -> int:
        """The furthest step count that can be sought."""
        return self.run.timeline.last

    def descends_from(self, other: "VariantRun") -> bool:
        return self is other

    def note_work(self) -> None:
        """Record that it has changed in a way that no file holds yet."""
        self.revision = next(_REVISIONS)

    def require_live(self) -> None:
        """Refuse a change to a run that is only kept to be looked at."""

    def started_over(self) -> None:
        """Its run has been reset, or built again."""

    def hand_over(self, run: Run) -> None:
        """Go on as this fork on another engine. What was run stays as a branch."""
        self.run.adopt(run)

    def follow_the_model(self) -> None:
        """Count the room and the controls that added bodies need as authored, not as edits."""
        old, new = self._initial, self.run.initial_settings
        if new is not old:
            kept = {n: v for n, v in self.authored.items() if n in new or is_edit(n)}
            self.authored = kept | {n: v for n, v in new.items() if n not in old or old[n] != v}
            self._initial = new

    def edit(self, settings: Mapping[str, Value]) -> None:
        self.run.update(settings)

    def state(self, members: list["VariantRun"], frame: Frame | None = None) -> VariantState:
        run = self.run
        self.follow_the_model()
        return VariantState(
            frame=frame or run.frame(),
            options=run.options,
            authored=self.authored,
            held=run.held,
            targets=run.simulation.dragger.targets if run.held else {},
            key=self.key,
            engine=run.engine,
            unavailable=run.unavailable,
            notes=run.notes,
            controller_notes=run.controller_notes,
            capabilities=run.capabilities,
            reach=self.reach,
            revision=self.revision,
            robot=self._robot(),
        )

    def _robot(self) -> RobotInfo | None:
        if self._described[0] is not self.run.geometry:
            self._described = self.run.geometry, describe_robot(self.run)
        return self._described[1]


class Fork(VariantRun):
    """A run that left another at some step, and is compared with it."""

    def __init__(self, run: Run, parent: VariantRun) -> None:
        super().__init__(run, {})
        self.parent = parent
        self._start = run.step_count
        self._pasts: object = None  # the two branches that were compared
        self._compared = 0  # the steps before this one are the same in both
        self._parting: Parting | None = None
        self._fitted: tuple[object, Mapping[str, Value]] = None, {}  # for these of the parent

    @property
    def reach(self) -> int:
        """It catches up with its parent when it is asked to."""
        run = self.run
        ahead = _end_time(self.parent.run) - _end_time(run)
        return run.timeline.last + max(math.floor(ahead / run.dt + ROUNDING), 0)

    def descends_from(self, other: VariantRun) -> bool:
        return self is other or self.parent.descends_from(other)

    def edit(self, settings: Mapping[str, Value]) -> None:
        """An edit made on the fork's first step takes that step again."""
        run, shown = self.run, self.run.step_count
        if shown != self._start + 1 or self._start < run.model_since:
            run.update(settings)
            return
        run.seek(self._start)
        try:
            run.update(settings)
        except InputError:
            run.seek(shown)
            raise
        run.advance(1, trace=True)

    def started_over(self) -> None:
        self._start = self.run.timeline.first

    def compare(self) -> None:
        """Look for the parting in the next stretch of the steps that both have."""
        if self._can_compare():
            stop = min(self._compared + _STRETCH, self._shared())
            start, self._compared = self._compared, stop
            self._parting = first_parting(self.parent.run, self.run, start=start, stop=stop)

    def state(self, members: list[VariantRun], frame: Frame | None = None) -> VariantState:
        comparing = self._can_compare()
        fork = ForkState(
            parent=members.index(self.parent),
            step=self._start,
            parent_engine=self.parent.run.engine,
            parting=self._parting,
            compared=self._compared,
            comparing=comparing,
        )
        state = super().state(members, frame)
        # Either may have got a robot since they parted. Its controls are no edits.
        shared = {n: v for n, v in self._inherited().items() if n in state.options or is_edit(n)}
        return replace(state, authored={**self.authored, **shared}, fork=fork)

    def _inherited(self) -> Mapping[str, Value]:
        """The parent's settings, as a fork onto this engine gets them."""
        parent, engine = self.parent.run, self.run.engine
        if parent.spec.kind.takes_steel_options == self.run.spec.kind.takes_steel_options:
            return parent.settings
        if self._fitted[0] is not parent.settings:
            self._fitted = parent.settings, parent.spec.on(engine).fitted(parent.settings, {})[1]
        return self._fitted[1]

    def _can_compare(self) -> bool:
        pasts = (self.parent.run, self.parent.run.timeline.branch, self.run.timeline.branch)
        if pasts != self._pasts:
            self._pasts, self._parting = pasts, None
            self._compared = self._start
        has_the_same_bodies = (
            self.run.geometry.bodies.label == self.parent.run.geometry.bodies.label
        )
        return has_the_same_bodies and self._parting is None and self._compared < self._shared()

    def _shared(self) -> int:
        return steps_by(self.run, _end_time(self.parent.run))


class EarlierRun(Fork):
    """A run from before a reload. It plays back beside its successor, and takes no new step."""

    def __init__(
        self, member: VariantRun, last: VariantState, successor: VariantRun, reload: int, event: str
    ) -> None:
        super().__init__(member.run, successor)
        self.authored, self.reload, self.event = last.authored, reload, event
        self._label, self._start = f"before {event}: {last.label}", 0

    @property
    def reach(self) -> int:
        return self.run.timeline.last

    def require_live(self) -> None:
        raise InputError(
            "This run is from before a reload. It can be scrubbed and saved, but not changed."
        )

    def edit(self, settings: Mapping[str, Value]) -> None:
        self.require_live()

    def state(self, members: list[VariantRun], frame: Frame | None = None) -> VariantState:
        return replace(
            super().state(members, frame),
            authored=self.authored,
            before_reload=self.reload,
            earlier_label=self._label,
        )

    def _can_compare(self) -> bool:
        return False


def steps_by(run: Run, time: float) -> int:
    """How many of a run's recorded steps have ended by then."""
    return int(run.timeline.time.searchsorted(time + ROUNDING * run.dt, side="right"))


def _end_time(run: Run) -> float:
    times = run.timeline.time
    return float(times[-1]) if len(times) else 0.0
