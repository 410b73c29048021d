"""Consecutive steps under one model and one set of settings, as arrays with the step first.

Detectors look at a segment at a time, so that their cost in Python is not paid on every step.
Those that judge a span of time add up the segments of a window. A window is one segment, unless the
model is edited within it, or has too many rows to hold at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steelviz.analysis.findings.model_facts import ModelFacts
from steelviz.sim.data.row_keys import row_keys
from steelviz.sim.data.transforms import Array, cross, dot, length, to_world, with_world
from steelviz.sim.engines.engine import EngineWarning
from steelviz.sim.settings.options import Settings
from steelviz.sim.state.mutations import Mutation
from steelviz.sim.stepping.probe import Probe
from steelviz_solver import OPTIONS, RowKind, Rows, StepReport
from steelviz_solver.data.cache import RENEWED_BY
from steelviz_solver.kinds import KindSet

_STATE = ("joint_q", "joint_qd", "body_q", "body_qd")
INPUTS = ("joint_f", "body_f", "joint_target_q", "joint_target_qd")
_MODEL = (
    *RENEWED_BY,
    *("gravity", "body_mass", "body_inertia", "steel.disable_gravity", "shape_gap", "joint_axis"),
    *("joint_target_ke", "joint_target_kd", "joint_effort_limit", "joint_velocity_limit"),
    *("joint_limit_lower", "joint_limit_upper", "joint_friction", "joint_enabled"),
)


@dataclass(frozen=True, eq=False)
class InspectedStep:
    index: int
    time: float  # s, at its start
    dt: float
    settings: Settings
    by_hand: bool  # the user was dragging a body
    mutations: Sequence[Mutation]  # all that was done to the run since the step before
    model: Mapping[str, Array]
    given: Mapping[str, Array]  # the state and the control that went in
    solved: Mapping[str, Array]  # the state that came out
    report: StepReport
    tendon_speeds: Array  # the mean over the step
    warnings: Sequence[EngineWarning] = ()
    is_steel: bool = True  # if not, `settings` only put another solver in Steel's terms

    @classmethod
    def of(cls, probe: Probe, settings: Settings | None = None) -> "InspectedStep":
        """`settings` stand for the probe's, with Steel's options among them on any engine."""
        return cls(
            index=probe.step,
            time=probe.time - probe.dt,
            dt=probe.dt,
            settings=settings or probe.settings,
            by_hand=probe.by_hand,
            mutations=probe.mutations,
            model={name: probe.given(name) for name in _MODEL},
            given={name: probe.given(name) for name in _STATE + INPUTS},
            solved={name: probe.solved(name) for name in _STATE},
            report=probe.report(),
            tendon_speeds=probe.tendon_speeds(),
            warnings=probe.warnings(),
            is_steel=settings is None or settings is probe.settings,
        )

    def edits_since(self, earlier: "InspectedStep") -> list[str]:
        """The model's arrays whose values differ."""
        return [
            name
            for name, array in self.model.items()
            if array is not earlier.model[name] and not np.array_equal(array, earlier.model[name])
        ]

    def continues(self, earlier: "InspectedStep") -> bool:
        """Whether the two steps can share a window: the options and any drag are the same."""
        alike = self.settings is earlier.settings or all(
            self.settings.get(name) == earlier.settings.get(name) for name in ("dt", *OPTIONS)
        )
        return alike and self.by_hand == earlier.by_hand

    def follows(self, earlier: "InspectedStep") -> bool:
        """Whether the two can share a segment."""
        alike = self.settings is earlier.settings or self.settings == earlier.settings
        return alike and self.by_hand == earlier.by_hand and not self.edits_since(earlier)


class SegmentRows:
    """The rows of all the steps, end to end. `at` is each one's step, counted in the segment."""

    def __init__(self, steps: Sequence[Rows]) -> None:
        self._steps = steps
        self.at = np.repeat(np.arange(len(steps)), [len(rows) for rows in steps])
        self.kind, self.bodies, self.joint, self.part = map(
            self._joined, ("kind", "bodies", "joint", "part")
        )
        self.angular, self.point, self.direction = map(
            self._joined, ("angular", "point", "direction")
        )
        self.error, self.impulse, self.residual = map(
            self._joined, ("error", "impulse", "residual")
        )
        self.soft, self.surface_speed = map(self._joined, ("soft", "surface_speed"))

    @cached_property
    def tendon(self) -> Array:
        return self._joined("tendon")

    def of_kind(self, *kinds: RowKind) -> Array:
        return np.flatnonzero(KindSet(kinds).mask(self.kind))

    def surface_velocities(self) -> Array:
        """Return, for each row, the mean velocity at which its two bodies would not slip."""
        keys = np.column_stack([self.at, self.bodies])
        pair = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        sums = np.zeros((pair.max() + 1, 3))
        np.add.at(sums, pair, self.surface_speed[:, None] * self.direction)
        anchors = np.bincount(pair, self.kind == RowKind.FRICTION) / 2.0
        return np.asarray(sums / anchors.clip(min=1.0)[:, None])[pair]

    def key(self, row: int) -> int:
        step = self.at[row]
        return int(row_keys(self._steps[step])[row - np.searchsorted(self.at, step)])

    def _joined(self, field: str) -> Array:
        return np.concatenate([getattr(rows, field) for rows in self._steps])


@dataclass(frozen=True, eq=False)
class LoadedContacts:
    """The contacts that carry a load."""

    row: Array
    at: Array
    bodies: Array  # (n, 2)
    normal: Array  # (n, 3), pushing bodies[:, 0]
    impulse: Array
    slip: Array  # (n, 3) m/s of bodies[:, 0] over the other, along the surface


class Segment:
    def __init__(
        self,
        facts: ModelFacts,
        steps: Sequence[InspectedStep],
        before: InspectedStep | None,
        midway: bool = False,
        *,
        earlier_steps: int = 0,
        ends_window: bool = True,
    ) -> None:
        """`midway` says that the run is cut from a longer one, so its step 0 is not a start.

        `earlier_steps` are those of its window that came in the segments before it.
        """
        self.facts, self.steps, self.before = facts, steps, before
        first = steps[0]
        self.first, self.count, self.dt = first.index, len(steps), first.dt
        self.is_start = self.first == 0 and not midway
        self.opens_window, self.ends_window = not earlier_steps, ends_window
        self.window_first = self.first - earlier_steps
        self.window_steps = earlier_steps + self.count  # so far
        self.window_seconds = self.window_steps * self.dt
        self.settings, self.model, self.by_hand = first.settings, first.model, first.by_hand
        self.is_steel = first.is_steel
        self.given = {name: np.array([s.given[name] for s in steps]) for name in first.given}
        self.solved = {name: np.array([s.solved[name] for s in steps]) for name in first.solved}
        self.rows = SegmentRows([step.report.rows for step in steps])
        dropped = [step.report.dropped for step in steps]
        self.dropped = SegmentRows(dropped if any(dropped) else dropped[:1])

    @cached_property
    def is_new_model(self) -> bool:
        """Whether the model or the settings differ from those of the segment before."""
        return self.before is None or not self.steps[0].follows(self.before)

    def number(self, setting: str) -> float:
        value = self.settings[setting]
        assert isinstance(value, int | float)
        return value

    def last_given(self, name: str) -> Array:
        """Return an array as it went into the step before each step."""
        first = (self.before or self.steps[0]).given[name]
        return np.concatenate([first[None], self.given[name][:-1]])

    def last_solved(self, name: str) -> Array:
        """Return an array as the step before each step left it, ahead of any write."""
        first = self.before.solved[name] if self.before else self.given[name][0]
        return np.concatenate([first[None], self.solved[name][:-1]])

    @cached_property
    def placed(self) -> Array:
        """A (steps, bodies + 1) mask of dynamic bodies that start the run, or that a write
        moved.
        """
        shift = length(self.given["body_q"][..., :3] - self.last_solved("body_q")[..., :3])
        placed = np.zeros((self.count, self.facts.body_count + 1), dtype=np.bool_)
        placed[:, :-1] = shift > 0.01 * self.facts.size[:-1]
        placed[0] |= self.is_start
        placed[:, :-1] &= self.facts.responds[:-1]
        return placed

    @cached_property
    def centres(self) -> Array:
        """The (steps, bodies, 3) centres of mass before each step."""
        return to_world(self.given["body_q"], self.model["body_com"])

    def relative_velocity(self, rows: Array) -> Array:
        """Return the velocity of each row's first body relative to its second, after the step.

        It is taken at the row's point.
        """
        twists, centres = self._motion
        bodies, width = self.rows.bodies.take(rows, axis=0), self.facts.body_count + 1
        cells = (self.rows.at[rows] * width + np.where(bodies < 0, width - 1, bodies).T).T
        twist = twists.take(cells, axis=0)
        arm = self.rows.point.take(rows, axis=0)[:, None] - centres.take(cells, axis=0)
        velocity = twist[..., :3] + cross(twist[..., 3:], arm)
        relative: Array = velocity[:, 0] - velocity[:, 1]
        return relative

    @cached_property
    def _motion(self) -> tuple[Array, Array]:
        """The twists and the centres of the bodies and the world, with the steps end to end."""
        twists, centres = with_world(self.solved["body_qd"], 0.0), with_world(self.centres, 0.0)
        return twists.reshape(-1, 6), centres.reshape(-1, 3)

    @cached_property
    def touches(self) -> LoadedContacts:
        rows = self.rows
        row = np.flatnonzero((rows.kind == RowKind.CONTACT) & (rows.impulse != 0.0))
        normal, velocity = rows.direction[row], self.relative_velocity(row)
        slip = velocity - dot(velocity, normal)[:, None] * normal
        if rows.surface_speed.any():
            slip -= rows.surface_velocities()[row]
        return LoadedContacts(row, rows.at[row], rows.bodies[row], normal, rows.impulse[row], slip)

    def greatest(self, at: Array, subject: Array, values: Array, subjects: int) -> Array:
        """Return a (steps, subjects) table of the greatest value in each cell, and at least 0."""
        table = np.zeros(self.count * subjects)
        # With one index and one type, `at` is twenty times as fast.
        cells = at * subjects + np.where(subject < 0, subject + subjects, subject)
        np.fmax.at(table, cells, np.asarray(values, np.float64))
        return table.reshape(self.count, subjects)
