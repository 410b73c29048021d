"""The contacts of the last step, each with its force."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steelviz.sim.data.friction_rule import SLOWEST_SLIP, coefficients
from steelviz.sim.data.geometry import Flags, Ints
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import (
    IDENTITY,
    Array,
    cross,
    dot,
    length,
    rotate,
    to_world,
    with_world,
)
from steelviz.sim.signals.last_step import LastStep, about
from steelviz.sim.state import contact_table
from steelviz_solver import RowKind
from steelviz_solver.kinds import OF_CONTACTS

_THINNEST = 1e-4  # the least share of one axis in an ellipse, as in the solver
_ROUNDING = 1e-4  # of the load; less friction than that has no direction


@dataclass(eq=False)
class ContactPoints:
    """One entry for each contact that pushes, pulls or overlaps. A near miss is left out."""

    step: LastStep
    index: Ints  # in the step's table of contacts
    bodies: Ints  # (n, 2)
    point: Numbers  # (n, 3) before the step
    normal: Numbers  # (n, 3) the way in which it pushes its first body
    gap: Numbers  # m
    load: Numbers  # N, along the normal
    wrench: Numbers  # (n, 6) on the first body, about the point

    @classmethod
    def of(cls, step: LastStep) -> "ContactPoints":
        rows = step.rows
        own = np.flatnonzero(OF_CONTACTS.mask(rows.kind))
        totals = np.zeros((rows.contact.max(initial=-1) + 1, 6))
        np.add.at(totals, rows.contact[own], step.row_wrenches[own])
        acts = totals[rows.contact[own]].any(axis=1) | (rows.error[own] <= 0.0)
        normals = own[(rows.kind[own] == RowKind.CONTACT) & acts]
        index, point = rows.contact[normals], rows.point[normals].astype(np.float64)
        return cls(
            step,
            index,
            rows.bodies[normals],
            point,
            rows.direction[normals].astype(np.float64),
            rows.error[normals].astype(np.float64),
            rows.impulse[normals].astype(np.float64) / step.dt,
            about(totals[index], point),
        )

    @property
    def friction(self) -> Numbers:
        """The (n, 3) friction force on each contact's first body, in N."""
        return self.wrench[:, :3] - self.normal * self.load[:, None]

    @cached_property
    def shapes(self) -> Ints:
        """The (n, 2) shapes of each contact, in the order of `bodies`."""
        shapes = contact_table.shapes(self.step.contacts)[self.index]
        return np.where(self._is_turned[:, None], shapes[:, ::-1], shapes)

    @cached_property
    def slip_speed(self) -> Numbers:
        """The speed in m/s at which the two surfaces slide past each other after the step."""
        return self._slip_speed(self.step.solve.solved["body_qd"])

    @cached_property
    def coefficients(self) -> Numbers:
        """The (n, 5) `friction_rule.coefficients` of the shapes, as the engine has them."""
        step, engine = self.step, self.step.engine
        asked = coefficients(
            step.given, step.solve.settings, self.shapes, engine.has_uneven_friction
        )
        if engine.observes("contact_mu"):  # of the first axis
            used = engine.observable("contact_mu")[self.index]
            return np.where(asked == asked[:, :1], used[:, None], asked)
        return asked if engine.has_uneven_friction else np.repeat(asked[:, :1], 5, axis=1)

    @cached_property
    def mu(self) -> Numbers:
        """The coefficient of friction in effect: the static one where the step began at rest.

        Where the two axes differ, it is that in the direction of the friction force.
        """
        axes, static = self.coefficients[:, 1:3], self.coefficients[:, 3:]
        if (static != axes).any():
            sticks = self._slip_speed(self.step.given("body_qd")) < SLOWEST_SLIP
            axes = np.where(sticks[:, None], static, axes)
        most: Numbers = axes.max(axis=1)
        if (is_directed := axes[:, 0] != axes[:, 1]).any():
            # The radius of the ellipse along λ is |λ| / |λᵢ/μᵢ|. Unloaded, it is the longest.
            impulses = self._friction_impulses()[is_directed]
            shares = np.maximum(axes[is_directed] / most[is_directed, None], _THINNEST)
            own, on_disk = (np.hypot(*each.T) for each in (impulses, impulses / shares))
            rubs = own > _ROUNDING * np.abs(self.load[is_directed]) * self.step.dt
            most[is_directed] *= np.divide(own, on_disk, np.ones_like(own), where=rubs)
        return most

    def _friction_impulses(self) -> Numbers:
        """The (n, 2) sizes of the impulses on the two axes.

        Points of the same bodies and coefficients may share their rows, so they are summed.
        """
        keys = np.column_stack([self.bodies, self.coefficients])
        group = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        rows = self.step.rows
        group_of = np.full(rows.contact.max() + 1, -1)
        group_of[self.index] = group
        own = rows.kind == RowKind.FRICTION
        totals = np.zeros((len(group) + 1, 2))  # the last is for near misses
        np.add.at(totals, (group_of[rows.contact[own]], rows.part[own] % 2), abs(rows.impulse[own]))
        return totals[group]

    def _slip_speed(self, body_qd: Array) -> Numbers:
        twists = np.vstack([body_qd, np.zeros(6)])[self.bodies]
        levers = self.point[:, None] - self.step.centres[self.bodies]
        speeds = twists[..., :3] + cross(twists[..., 3:], levers) + self._surface_velocities()
        belt = contact_table.surface_velocities(self.step.contacts)[self.index]
        slip = speeds[:, 0] - speeds[:, 1] - np.where(self._is_turned[:, None], -belt, belt)
        return length(slip - self.normal * dot(slip, self.normal)[:, None])

    def _surface_velocities(self) -> Numbers:
        """The (n, 2, 3) velocities that `steel:surface_velocity` gives the two shapes' surfaces."""
        own = self.step.given("steel.surface_velocity")[self.shapes].astype(np.float64)
        bodies = with_world(self.step.given("body_q")[None], IDENTITY)[0, self.bodies]
        shapes = self.step.given("shape_transform")[self.shapes]
        linear, spin = (
            rotate(bodies[..., 3:], rotate(shapes[..., 3:], part))
            for part in (own[..., :3], own[..., 3:])
        )
        return linear + cross(spin, self.point[:, None] - to_world(bodies, shapes[..., :3]))

    @cached_property
    def _is_turned(self) -> Flags:
        """For each contact, whether the solver swapped the two shapes of the contact table."""
        first = contact_table.shapes(self.step.contacts)[self.index, 0]
        return np.asarray(self.step.geometry.shapes.body[first] != self.bodies[:, 0])


def contact_points(step: LastStep) -> ContactPoints:
    if ContactPoints not in step.shared:
        step.shared[ContactPoints] = ContactPoints.of(step)
    points: ContactPoints = step.shared[ContactPoints]
    return points
