"""Detects energy that no force has put in.

    gain = Σ over steps of Δ(kinetic + gravitational) - the work of all that acts from outside

The work is that of applied forces, springs, soft rows, adhesion, drives, tendons, actuators, a wind
and belts. Dampers and friction only take energy, so leaving them out can hide a gain and never
invents one.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from steelviz.analysis.findings.carried import Tally
from steelviz.analysis.findings.detection import (
    Detection,
    first_step,
    peak,
    summed_by,
    within_bounds,
)
from steelviz.analysis.findings.drives import drive_forces
from steelviz.analysis.findings.finding import Figure, Severity, amount
from steelviz.analysis.findings.remedies import defaults_of, round_up, shorter_step
from steelviz.analysis.findings.segment import Segment, once_for_a_model
from steelviz.analysis.findings.starts import MildStart
from steelviz.sim.data.transforms import Array
from steelviz.sim.measures.data import States
from steelviz.sim.measures.energy import measure_energy, measure_work
from steelviz.sim.measures.launching import Packed, pack

_SHARE = 0.25  # of the most kinetic energy that the world has had
_LIFT = 0.1  # of each body's size: the energy to lift them all so far is too little to matter
_EARTH = 9.81  # m/s²


class Energy:
    """Balances the energy against the work put in, separately for each world."""

    def __init__(self) -> None:
        self._gain = Tally()  # J, since the balance was at its lowest
        self._most_kinetic: Array | float = 0.0
        self._last: Array = np.zeros(0)  # J, that the last step left in each world
        self._settling = MildStart()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        if not np.count_nonzero(facts.responds):
            return
        of_bodies, kinetic, after = _energies(
            segment, segment.packed_solved, np.arange(segment.count)
        )
        before = np.empty_like(after)
        before[1:] = after[:-1]
        if segment.is_undisturbed and not segment.is_new_model:
            before[0] = self._last
        else:
            fresh = segment.fresh_steps
            before[fresh] = _energies(segment, pack(States, **segment.given), fresh)[2]
        self._last = after[-1]
        work, excused = _work(segment)
        if (settling := self._settling(segment)) is not None:
            excused |= _by_world(segment, settling[:, :-1]) > 0
        unpaid = after - before - work
        gain = self._gain(np.minimum(unpaid, 0.0, out=unpaid, where=excused))
        most = np.maximum(np.maximum.accumulate(kinetic, axis=0), self._most_kinetic)
        self._most_kinetic = most[-1]

        # Bodies that are only eased out of an overlap gain height, and no speed to speak of.
        gaining = (gain > _SHARE * most) & (np.minimum(gain, most) > _trifles(segment))
        is_gaining = np.count_nonzero(gaining)
        at, worst = peak(gain * gaining if is_gaining else gain)
        body = int((of_bodies[at] * (facts.bodies.world.clip(min=0) == worst)).argmax())
        figure = Figure("energy gained", float(gain[at, worst]), "J")
        if not is_gaining:
            yield within_bounds("energy-gain", figure, figure.value, body)
            return
        yield Detection(
            code="energy-gain",
            severity=Severity.WARNING,
            score=figure.value,
            figure=figure,
            text=f"The bodies gain {figure} of energy that no force or drive has put in, against "
            f"{amount(most[at, worst], 'J')} of motion at the most. "
            f"{facts.body_name(body)} has the greatest share of the motion.",
            at=at,
            onset=first_step(gaining),
            body=body,
            worlds=np.flatnonzero(gaining.any(axis=0)).tolist(),
            remedies=_remedies(segment, body),
        )


def _by_world(segment: Segment, of_bodies: Array) -> Array:
    facts = segment.facts
    world = facts.bodies.world.clip(min=0)
    return summed_by(world, of_bodies * facts.responds[:-1], facts.geometry.world_count)


@once_for_a_model
def _trifles(segment: Segment) -> Array:
    lifts = _LIFT * _EARTH * segment.model["body_mass"] * segment.facts.size[:-1]
    return _by_world(segment, lifts[None])


def _remedies(segment: Segment, body: int) -> list[Mapping[str, float | int | str | None]]:
    facts, model = segment.facts, segment.model
    remedies = defaults_of(segment, "baumgarte", "relaxation", "update_mass_matrix_interval")
    if segment.rows.impulse.any():  # position correction leaves its speed behind
        remedies.append({"velocity_iterations": int(segment.number("velocity_iterations")) + 4})
    remedies += [shorter_step(segment, 1 / 2), shorter_step(segment, 1 / 4)]
    if not facts.is_loose[body]:
        link = float(model["body_mass"][body] * facts.length[body] ** 2)
        own = float(model["joint_armature"][facts.axes].max(initial=0.0))
        remedies += [{"joint:*:armature": round_up(own + share * link)} for share in (0.1, 1.0)]
    return [*remedies, shorter_step(segment, 1 / 16)]


def _energies(segment: Segment, states: Packed, steps: Array) -> tuple[Array, Array, Array]:
    """Return by step the kinetic energy of each body and each world, and each world's total."""
    facts, model = segment.facts, segment.packed_model
    of_bodies = np.zeros((len(steps), facts.body_count))
    kinetic, total = np.zeros((2, len(steps), facts.geometry.world_count))
    measure_energy(states, model.bodies, model.dofs, steps, of_bodies, kinetic, total)
    return of_bodies, kinetic, total


def _work(segment: Segment) -> tuple[Array, Array]:
    """Return the work put into each world in each step, and where some of it is unknown."""
    facts, model = segment.facts, segment.packed_model
    shape = segment.count, facts.geometry.world_count
    work, is_unknown = np.zeros(shape), np.zeros(shape, np.bool_)
    tendon_speeds = np.concatenate([b.tendon_speeds for b in segment.batches], dtype=np.float64)
    measure_work(
        *(segment.packed, segment.rows.packed, model.bodies, model.dofs, model.axes),
        *(drive_forces(segment).applied, tendon_speeds),
        *(np.zeros(facts.body_count + 1, np.bool_), work, is_unknown),
    )
    return work, is_unknown
