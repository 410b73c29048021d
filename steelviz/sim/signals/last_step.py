"""The forces of the step that was last solved, worked out on the host from its rows and states.

The solver is not asked for more than it keeps anyway, so reading a force can't change a run.
"""

from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval
from numpy.typing import NDArray

from steelviz.sim.data.frame import NO_REPORT
from steelviz.sim.data.geometry import Flags
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import Array, cross, rotate, to_world, unrotate
from steelviz.sim.errors import InputError
from steelviz.sim.signals.observed import Observed
from steelviz.sim.state.contact_table import Packed
from steelviz.sim.state.host_mirror import STATE
from steelviz_solver import Rows
from steelviz_solver.kinds import OF_CONTACTS, OF_TENDONS, KindSet, RowKind
from steelviz_solver.tendons.meter import TendonMeter, meter_of

_LAST: WeakKeyDictionary[Observed, "LastStep"] = WeakKeyDictionary()


def last_step(simulation: Observed) -> "LastStep":
    """Return the simulation's `LastStep`, which is cached so that all signals share it."""
    step = _LAST.get(simulation)
    if step is None or step.solve is not simulation.solve:
        step = _LAST[simulation] = LastStep(simulation)
    return step


def require_rows(simulation: Observed) -> None:
    if simulation.engine.report() is NO_REPORT:
        raise InputError("this engine does not show its rows, so the forces in them are unknown")


def require_residuals(simulation: Observed) -> None:
    if not simulation.has_residuals:
        raise InputError("this engine gives no residuals")


def require_option(simulation: Observed, option: str, what: str) -> None:
    """Raise `InputError` if the engine lacks an option that a signal is computed from."""
    if option not in simulation.solve.settings:
        raise InputError(f"this engine does not tell {what}")


class LastStep:
    """Computes the forces of the last step on demand.

    Arrays by body have one more entry at the end, so that index -1 is the world.
    """

    def __init__(self, simulation: Observed) -> None:
        self.solve, self.engine = simulation.solve, simulation.engine
        self.geometry, self._mirror = simulation.geometry, simulation.mirror
        self.dt = self.solve.dt
        self.shared: dict[type, Any] = {}  # what other modules have worked out of it

    def given(self, name: str) -> NDArray[Any]:
        """An array as it went into the solve."""
        given = self.solve.given
        return given[name] if name in given else self._mirror.built(name)

    def solved(self, name: str) -> NDArray[Any]:
        """An array as the solve left it."""
        return self.solve.solved[name] if name in STATE else self.given(name)

    @cached_property
    def contacts(self) -> Packed:
        """The step's contact table. A run that keeps no history gets it from the engine."""
        kept = self.solve.contacts
        return kept if len(kept) > 1 else self.engine.last_contacts

    @cached_property
    def rows(self) -> Rows:
        return self.engine.report().rows

    @cached_property
    def asleep(self) -> Flags:
        """For each body, whether it sleeps.

        One that does has no rows, so its forces are unknown.
        """
        awake = np.broadcast_to(self.engine.awake(), len(self.geometry.bodies.label))
        return np.append(~awake, False)

    @cached_property
    def centres(self) -> Numbers:
        """The (bodies + 1, 3) centres of mass before the step."""
        centres = to_world(self.given("body_q").astype(np.float64), self.given("body_com"))
        return np.vstack([centres, np.zeros(3)])

    @cached_property
    def row_wrenches(self) -> Numbers:
        """The (rows, 6) force and torque on each row's first body, about the world's origin."""
        rows = self.rows
        push = rows.direction * (rows.impulse.astype(np.float64) / self.dt)[:, None]
        force = push * ~rows.angular[:, None]
        return np.hstack([force, push - force + cross(rows.point, force)])

    @cached_property
    def contact_wrenches(self) -> Numbers:
        """The (bodies + 1, 6) total contact wrench on each body, about the world's origin."""
        return self._on_bodies(OF_CONTACTS.mask(self.rows.kind))

    @cached_property
    def joint_wrenches(self) -> Numbers:
        """The (bodies + 1, 6) wrench that each body got through its tree's joints, about the
        origin.

        That is its change of momentum, less gravity, `body_f` and the rows between bodies.
        """
        given, solved, rows = self.given, self.solve.solved, self.rows
        mass = given("body_mass").astype(np.float64)[:, None]
        gravity = given("gravity")[self.geometry.bodies.world]
        gravity = gravity * (given("steel.disable_gravity") == 0)[:, None]
        gained = solved["body_qd"][:, :3].astype(np.float64) - given("body_qd")[:, :3]
        force = mass * (gained / self.dt - gravity) - given("body_f")[:, :3]
        before = spin_momenta(given("body_q"), given("body_qd"), given("body_inertia"))
        after = spin_momenta(solved["body_q"], solved["body_qd"], given("body_inertia"))
        torque = (after - before) / self.dt - given("body_f")[:, 3:]
        needed = np.hstack([force, torque + cross(self.centres[:-1], force)])
        closes_loop = np.append(self.geometry.joints.closes_loop, False)[rows.joint]
        outer = self.contact_wrenches + self._on_bodies(closes_loop)
        if self.geometry.tendons.label:
            needed -= self.meter.wrenches(given, self.tendon_forces(OF_TENDONS))
        wrenches: Numbers = np.vstack([needed, np.zeros(6)]) - outer
        return wrenches

    @cached_property
    def meter(self) -> TendonMeter:
        return meter_of(self._mirror.model)

    def tendon_forces(self, kinds: KindSet) -> Numbers:
        """Return the force along each tendon of its rows of these kinds."""
        rows = self.rows
        own = kinds.mask(rows.kind)
        is_reversed = (rows.kind[own] == RowKind.TENDON_LIMIT) & (rows.part[own] % 2 == 1)
        forces = np.where(is_reversed, -1.0, 1.0) * rows.impulse[own] / self.dt
        count = len(self.geometry.tendons.label)
        totals = np.bincount(rows.tendon[own], forces, count).astype(np.float64)
        if (
            RowKind.TENDON_EQUALITY in kinds
            and (ties := rows.kind == RowKind.TENDON_EQUALITY).any()
        ):
            totals += self._on_leaders(rows.tendon[ties], rows.impulse[ties] / self.dt)
        return totals

    def _on_leaders(self, followers: NDArray[Any], forces: NDArray[Any]) -> Numbers:
        """Return what the rows of couplings put on their leaders, from what their followers get."""
        names = ("follower", "leader", "enabled", "lengths", "polynomial")
        follower, leader, enabled, rest, polynomial = (
            self.given(f"steel.coupling_{name}") for name in names
        )
        # The rows of one follower are listed in the order of its couplings.
        listed = np.flatnonzero(enabled & np.isin(follower, followers))
        listed = listed[np.argsort(follower[listed], kind="stable")][: len(forces)]
        lengths = np.append(self.meter.lengths(self.given), 0.0)
        travel = lengths[leader[listed]] - rest[listed, 1]
        slopes = polyval(travel, polyder(polynomial[listed].T), tensor=False)
        totals = np.zeros(len(lengths))
        np.subtract.at(
            totals, leader[listed], slopes * forces[np.argsort(followers, kind="stable")]
        )
        return totals[:-1]

    def _on_bodies(self, chosen: Flags) -> Numbers:
        totals = np.zeros((len(self.asleep), 6))
        bodies, wrenches = self.rows.bodies[chosen], self.row_wrenches[chosen]
        np.add.at(totals, bodies[:, 0], wrenches)
        np.subtract.at(totals, bodies[:, 1], wrenches)
        totals[self.asleep] = np.nan
        return totals


def spin_momenta(poses: Array, twists: Array, inertias: Array) -> Numbers:
    """Return each body's angular momentum about its centre of mass, in the world's frame."""
    turns = poses[..., 3:].astype(np.float64)
    return rotate(turns, np.einsum("...ij,...j", inertias, unrotate(turns, twists[..., 3:])))


def about(wrenches: Numbers, points: Array) -> Numbers:
    """Convert wrenches about the world's origin to wrenches about these points."""
    force = wrenches[..., :3]
    return np.concatenate([force, wrenches[..., 3:] - cross(points, force)], axis=-1)
