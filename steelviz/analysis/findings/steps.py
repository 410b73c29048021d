"""What a check keeps of the steps that a run has taken together, until it judges them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import is_

import numpy as np

from steelviz.analysis.findings.row_store import NO_ROWS, joined, joined_edges
from steelviz.sim.data.clock import ClockReading
from steelviz.sim.data.transforms import Array
from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.mutations import Mutation
from steelviz.sim.stepping.batch import Batch
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import OPTIONS, Usage
from steelviz_solver.data.cache import RENEWED_BY
from steelviz_solver.row_log import as_logged, as_records

STATE = ("joint_q", "joint_qd", "body_q", "body_qd")
INPUTS = ("joint_f", "body_f", "joint_target_q", "joint_target_qd")
_MODEL = (
    *RENEWED_BY,
    *("gravity", "body_mass", "body_inertia", "steel.disable_gravity", "shape_gap", "joint_axis"),
    *("joint_target_ke", "joint_target_kd", "joint_effort_limit", "joint_velocity_limit"),
    *("joint_limit_lower", "joint_limit_upper", "joint_friction", "joint_enabled"),
    *("steel.pair_shape1", "steel.pair_shape2", "steel.pair_friction"),
)


@dataclass(eq=False, slots=True)
class InspectedSteps:
    """Consecutive steps with no inputs between them. One that drops or warns stands alone."""

    index: int  # of the first
    times: Sequence[float]  # s, at the start of each
    dt: float
    settings: Settings
    by_hand: bool  # the user was dragging a body
    mutations: Sequence[Mutation]  # all that was done to the run since the step before
    model: Mapping[str, Array]
    given: Mapping[str, Array]  # the control, and the state that went into the first
    solved: Mapping[str, Array]  # the state that came out of each, with the step first
    rows: Array  # of all, end to end, each a `LoggedRow`; at first they are the engine's own
    row_ends: Sequence[int]
    tendon_speeds: Array  # (steps, tendons), the mean over each step
    dropped: Array
    usage: Sequence[Usage] = ()  # it may be left out where all had room
    warnings: Sequence[EngineWarning] = ()
    is_steel: bool = True  # if not, `settings` only put another solver in Steel's terms

    @classmethod
    def of(cls, probe: Probe, settings: Settings | None = None) -> "InspectedSteps":
        """Return a probe's own step.

        `settings` stand for the probe's, with Steel's options among them on any engine.
        """
        rows, dropped = probe.sound_rows(), NO_ROWS
        usage: Sequence[Usage] = ()
        if rows is None:
            report = probe.report()
            rows, dropped, usage = as_logged(report.rows), as_records(report.dropped), report.usage
        return cls(
            index=probe.step,
            times=[probe.time - probe.dt],
            dt=probe.dt,
            settings=settings or probe.settings,
            by_hand=probe.by_hand,
            mutations=probe.mutations,
            model=probe.all_given(_MODEL),
            given=probe.all_given(STATE + INPUTS),
            solved={name: probe.solved(name)[None] for name in STATE},
            rows=rows,
            row_ends=[len(rows)],
            dropped=dropped,
            usage=usage,
            tendon_speeds=probe.tendon_speeds()[None],
            warnings=probe.warnings(),
            is_steel=settings is None or settings is probe.settings,
        )

    @classmethod
    def of_batch(cls, probe: Probe, batch: Batch) -> "InspectedSteps":
        """Return the steps of a probe's batch. Only a Steel engine gives one."""
        states, rows, row_ends = batch.steps
        return cls(
            index=batch.clock.step,
            times=_times(batch.clock, len(row_ends)),
            dt=probe.dt,
            settings=probe.settings,
            by_hand=probe.by_hand,
            mutations=batch.mutations,
            model=probe.all_given(_MODEL),
            given={name: batch.given[name] for name in STATE} | probe.all_given(INPUTS),
            solved=states.arrays(),
            rows=rows,
            dropped=NO_ROWS,
            row_ends=row_ends,
            tendon_speeds=probe.tendon_speeds_in(batch),
        )

    def followed_by(
        self, batches: Sequence[Batch], rows: Sequence[Array], tendon_speeds: Sequence[Array]
    ) -> "InspectedSteps":
        """Return the steps of batches that came next, with no input ahead of any of them."""
        block = np.concatenate([batch.steps.states.block for batch in batches])
        return InspectedSteps(
            index=batches[0].clock.step,
            times=_times(batches[0].clock, len(block)),
            dt=self.dt,
            settings=self.settings,
            by_hand=self.by_hand,
            mutations=(),
            model=self.model,
            given={**self.given, **{name: batches[0].given[name] for name in STATE}},
            solved=batches[0].steps.states._replace(block=block).arrays(),
            rows=joined(rows),
            row_ends=joined_edges(batch.steps.row_ends for batch in batches)[1:],
            tendon_speeds=np.concatenate(tendon_speeds),
            dropped=NO_ROWS,
        )

    @property
    def count(self) -> int:
        return len(self.times)

    def between(self, start: int, stop: int) -> "InspectedSteps":
        """Return some of the steps, counted from the first."""
        if stop - start == self.count:
            return self
        first_row = self.row_ends[start - 1] if start else 0
        reached = {name: self.solved[name][start - 1] for name in STATE} if start else {}
        return replace(
            self,
            index=self.index + start,
            times=self.times[start:stop],
            mutations=() if start else self.mutations,
            given={**self.given, **reached},
            solved={name: array[start:stop] for name, array in self.solved.items()},
            rows=self.rows[first_row : self.row_ends[stop - 1]],
            row_ends=[end - first_row for end in self.row_ends[start:stop]],
            tendon_speeds=self.tendon_speeds[start:stop],
        )

    def edits_since(self, earlier: "InspectedSteps") -> list[str]:
        """The model's arrays whose values differ."""
        if self.model is earlier.model or all(
            map(is_, self.model.values(), earlier.model.values())
        ):
            return []
        return [
            name
            for name, array in self.model.items()
            if array is not earlier.model[name] and not np.array_equal(array, earlier.model[name])
        ]

    def continues(self, earlier: "InspectedSteps") -> bool:
        """Whether the two can share a window: the options and any drag are the same."""
        alike = self.settings is earlier.settings or all(
            self.settings.get(name) == earlier.settings.get(name) for name in ("dt", *OPTIONS)
        )
        return alike and self.by_hand == earlier.by_hand

    def follows(self, earlier: "InspectedSteps") -> bool:
        """Whether the two can share a segment."""
        alike = self.settings is earlier.settings or self.settings == earlier.settings
        return alike and self.by_hand == earlier.by_hand and not self.edits_since(earlier)


def _times(clock: ClockReading, count: int) -> list[float]:
    """Return the times at which the next steps start."""
    first, _, dt, since_step, since_time = clock
    taken = range(first + 1 - since_step, first + 1 - since_step + count)
    return [since_time + steps * dt - dt for steps in taken]
