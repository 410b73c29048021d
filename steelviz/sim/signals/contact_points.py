"""The contacts of the last step, each with its force."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steelviz.sim.data.geometry import Flags, Ints
from steelviz.sim.data.pair_rules import NO_FRICTION, combined, ruled_values
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import IDENTITY, cross, dot, length, rotate, to_world, with_world
from steelviz.sim.signals.last_step import LastStep, about
from steelviz.sim.state import contact_table
from steelviz_solver import RowKind
from steelviz_solver.kinds import OF_CONTACTS
from steelviz_solver.options import COMBINE_MODES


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
        twists = np.vstack([self.step.solve.solved["body_qd"], np.zeros(6)])[self.bodies]
        levers = self.point[:, None] - self.step.centres[self.bodies]
        speeds = twists[..., :3] + cross(twists[..., 3:], levers) + self._surface_velocities()
        belt = contact_table.surface_velocities(self.step.contacts)[self.index]
        slip = speeds[:, 0] - speeds[:, 1] - np.where(self._is_turned[:, None], -belt, belt)
        return length(slip - self.normal * dot(slip, self.normal)[:, None])

    @cached_property
    def mu(self) -> Numbers:
        """The coefficient of sliding friction that the solver combined from the two shapes'."""
        if self.step.engine.observes("contact_mu"):
            return self.step.engine.observable("contact_mu")[self.index]
        given, settings = self.step.given, self.step.solve.settings
        own = given("shape_material_mu")[self.shapes].astype(np.float64)
        has_friction = (given("shape_material_friction_mode")[self.shapes] != NO_FRICTION).any(1)
        mixed = combined(own, COMBINE_MODES.index(str(settings["friction_combine"])))
        ruled = ruled_values(given, self.shapes)[:, 0]
        unscaled = np.where(np.isnan(ruled), mixed * has_friction, ruled)
        mu: Numbers = unscaled * settings["contact_friction_scale"]
        return mu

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
