"""Detects energy that no force has put in.

    gain = Σ over steps of Δ(kinetic + gravitational) - the work of all that acts from outside

The work is that of applied forces, springs, soft rows, adhesion, drives, tendons, actuators, a wind
and belts. Dampers and friction only take energy, so leaving them out can hide a gain and never
invents one.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from steelviz.analysis.findings.detection import Detection, first_step, peak, summed_by, warning_if
from steelviz.analysis.findings.drives import drive_forces
from steelviz.analysis.findings.finding import Figure, amount
from steelviz.analysis.findings.remedies import defaults_of, round_up, shorter_step
from steelviz.analysis.findings.segment import Segment
from steelviz.analysis.findings.starts import MildStart
from steelviz.analysis.findings.steps import STATE
from steelviz.sim.data.transforms import Array, dot, to_world, unrotate, with_world
from steelviz_solver import RowKind
from steelviz_solver.kinds import OF_FORCES, KindSet, Role, with_role

_SHARE = 0.25  # of the most kinetic energy that the world has had
_LIFT = 0.1  # of each body's size: the energy to lift them all so far is too little to matter
_EARTH = 9.81  # m/s²
_PULLING = with_role(Role.DRIVE)
_FORCING = KindSet(OF_FORCES & with_role(Role.DRIVE, Role.FORCE))


class Energy:
    """Balances the energy against the work put in, separately for each world."""

    def __init__(self) -> None:
        self._gain: Array | float = 0.0  # J, since the balance was at its lowest
        self._most_kinetic: Array | float = 0.0
        self._settling = MildStart()

    def __call__(self, segment: Segment) -> Iterator[Detection]:
        facts = segment.facts
        if not facts.responds.any():
            return
        world = facts.bodies.world.clip(min=0)

        def by_world(of_bodies: Array) -> Array:
            return summed_by(world, of_bodies * facts.responds[:-1], facts.geometry.world_count)

        kinetic, potential = _energies(segment, segment.solved)
        after, fresh = kinetic + potential, segment.fresh_steps
        before = np.roll(after, 1, axis=0)
        before[fresh] = sum(
            _energies(segment, {name: segment.given[name][fresh] for name in STATE})
        )
        unpaid = by_world(after - before - _work(segment))
        excused = _kinematically_driven(segment) | (by_world(self._settling(segment)[:, :-1]) > 0)
        unpaid = np.where(excused, unpaid.clip(max=0.0), unpaid)

        balance = self._gain + np.cumsum(unpaid, axis=0)
        gain = balance - np.minimum(np.minimum.accumulate(balance, axis=0), 0.0)
        most = np.maximum(np.maximum.accumulate(by_world(kinetic), axis=0), self._most_kinetic)
        self._gain, self._most_kinetic = gain[-1], most[-1]

        trifle = by_world((_LIFT * _EARTH * segment.model["body_mass"] * facts.size[:-1])[None])
        # Bodies that are only eased out of an overlap gain height, and no speed to speak of.
        gaining = (gain > _SHARE * most) & (np.minimum(gain, most) > trifle)
        at, worst = peak(gain * gaining if gaining.any() else gain)
        body = int(np.argmax(kinetic[at] * (world == worst) * facts.responds[:-1]))
        figure = Figure("energy gained", float(gain[at, worst]), "J")
        yield Detection(
            code="energy-gain",
            severity=warning_if(gaining.any()),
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


def _kinematically_driven(segment: Segment) -> Array:
    """Return the (steps, worlds) in which a moving kinematic body does an unknown amount of
    work, or an actuator whose row shows its force and not its torque.
    """
    facts, rows = segment.facts, segment.rows
    moving = np.zeros((segment.count, facts.body_count + 1), dtype=np.bool_)
    fixed = np.flatnonzero(~facts.responds[:-1])
    moving[:, fixed] = segment.given["body_qd"][:, fixed].any(axis=2)
    driven = np.zeros((segment.count, facts.geometry.world_count), dtype=np.bool_)
    at, carried = np.nonzero(moving[:, facts.parent[:-1]] & facts.responds[:-1])
    driven[at, facts.bodies.world[carried].clip(min=0)] = True
    pushes = (rows.kind == RowKind.ACTUATOR) & ~rows.angular
    if moving.any():
        pushes |= moving[rows.at[:, None], rows.bodies].any(axis=1)
    pushes &= rows.impulse != 0.0
    driven[rows.at[pushes], facts.bodies.world[facts.mover(rows.bodies[pushes])].clip(min=0)] = True
    return driven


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


def _energies(segment: Segment, state: Mapping[str, Array]) -> tuple[Array, Array]:
    """Return each body's kinetic energy, with its joint's armature, and its potential energy."""
    facts, model = segment.facts, segment.model
    poses, twists = state["body_q"].astype(np.float64), state["body_qd"].astype(np.float64)
    spin = unrotate(poses[..., 3:], twists[..., 3:])
    twice = model["body_mass"] * dot(twists[..., :3], twists[..., :3])
    twice += dot(spin, np.einsum("bij,sbj->sbi", model["body_inertia"], spin))
    twice += _on_bodies(segment, model["joint_armature"] * state["joint_qd"].astype(float) ** 2)
    weighed = model["body_mass"] * (model["steel.disable_gravity"] == 0)
    gravity = model["gravity"][facts.bodies.world]
    return twice / 2.0, -weighed * dot(gravity, to_world(poses, model["body_com"]))


def _work(segment: Segment) -> Array:
    """Return the work put into each body in each step, at the mean of its two velocities."""
    facts, model, given, h = segment.facts, segment.model, segment.given, segment.dt
    axes, coords = facts.axes, facts.axis_coords
    speed = (given["joint_qd"].astype(np.float64) + segment.solved["joint_qd"]) / 2.0
    power = given["joint_f"] * speed
    strain = given["joint_q"][:, coords] - model["joint_rest_q"][coords]
    power[:, axes] -= model["joint_stiffness"][axes] * strain * speed[:, axes]
    power[:, axes] += (drive_forces(segment).applied * speed[:, axes]).clip(min=0.0)
    on_bodies = _on_bodies(segment, power)
    if given["body_f"].any():
        twist = (given["body_qd"].astype(np.float64) + segment.solved["body_qd"]) / 2.0
        on_bodies += dot(given["body_f"], twist)
    work: Array = h * on_bodies

    # Friction can push a body on only where the surface itself moves, as a belt's does.
    rows = segment.rows
    pulls = (rows.kind == RowKind.CONTACT) & (rows.impulse < 0.0)
    may_work = (rows.kind == RowKind.FRICTION) | rows.soft | pulls | _FORCING.mask(rows.kind)
    own = np.flatnonzero(may_work & (rows.impulse != 0.0) & (rows.tendon < 0))
    velocity = segment.relative_velocity(own)
    if len(turns := own[rows.angular[own]]):
        twists = with_world(segment.solved["body_qd"], 0.0)
        spins = twists[rows.at[turns, None], rows.bodies[turns], 3:]
        velocity[rows.angular[own]] = spins[:, 0] - spins[:, 1]
    pushed = rows.impulse[own] * dot(rows.direction.take(own, axis=0), velocity)
    np.add.at(work, (rows.at[own], facts.mover(rows.bodies[own])), pushed.clip(min=0.0))

    own = np.flatnonzero((rows.tendon >= 0) & (_PULLING.mask(rows.kind) | rows.soft))
    speeds = np.concatenate([batch.tendon_speeds for batch in segment.batches])
    pulled = rows.impulse[own] * speeds[rows.at[own], rows.tendon[own]]
    pulled = np.where(rows.soft[own], np.abs(pulled), pulled.clip(min=0.0))  # J may be reversed
    np.add.at(work, (rows.at[own], facts.mover(rows.bodies[own])), pulled)
    return work


def _on_bodies(segment: Segment, of_dofs: Array) -> Array:
    facts = segment.facts
    return summed_by(facts.dof_body, of_dofs * facts.dof_is_free, facts.body_count)
