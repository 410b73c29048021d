"""The touch sensor and the contact sensor."""

import math

import numpy as np

from steelviz.sim.data.geometry import Flags, ShapeKind
from steelviz.sim.data.rays import first_crossing
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import cross, length
from steelviz.sim.signals.contact_points import ContactPoints, contact_points
from steelviz.sim.signals.last_step import last_step
from steelviz.sim.signals.observed import Observed
from steelviz.sim.signals.sensors.frames import MountedSite
from steelviz.sim.signals.sensors.kind import Kind, MissingPartError, Mounting, Reader
from steelviz.sim.signals.signal import Needs
from steelviz_scenes.sensor import Parts, Site

DATA = {  # what a contact sensor can tell of a contact, with the units of each
    "found": ("",),
    "force": ("N",) * 3,
    "torque": ("N·m",) * 3,
    "dist": ("m",),
    "pos": ("m",) * 3,
    "normal": ("",) * 3,
    "tangent": ("",) * 3,
}
REDUCTIONS = ("none", "mindist", "maxforce", "netforce")
MOST_CONTACTS = 10_000  # that one sensor tells of
VOLUMES = ("sphere", "capsule", "ellipsoid", "cylinder", "box")


def _is_inside(site: Site, points: Numbers) -> Flags:
    """Return which points lie inside the site's volume. They are given in the site's frame."""
    size, (radius, half, _) = np.array(site.size), site.size
    across, along = length(points[:, :2]), np.abs(points[:, 2])
    match site.shape:
        case "box":
            inside = (np.abs(points) <= size).all(axis=1)
        case "ellipsoid":
            inside = length(points / size) <= 1.0
        case "cylinder":
            inside = (across <= radius) & (along <= half)
        case "capsule":
            inside = np.hypot(across, (along - half).clip(min=0.0)) <= radius
        case _:
            inside = length(points) <= radius
    return np.asarray(inside)


def _touch(mounting: Mounting) -> Reader:
    """Sums the normal forces on the site's body whose outward normals meet the site's volume."""
    site = MountedSite(mounting, mounting.sensor.site)
    kind, size = ShapeKind[site.site.shape.upper()], np.array(site.site.size)
    in_world = np.append(mounting.geometry.bodies.world, -1)

    def measure(simulation: Observed) -> Numbers:
        step = last_step(simulation)
        contacts = contact_points(step)
        is_here = np.isin(in_world[contacts.bodies].max(axis=1), (-1, mounting.world))
        own, side = np.nonzero((contacts.bodies == site.body) & is_here[:, None])
        origin, axes = site.pose(step.given)
        points = (contacts.point[own] - origin) @ axes
        outward = (contacts.normal[own] * (2.0 * side - 1.0)[:, None]) @ axes
        counts = _is_inside(site.site, points)
        for i in np.flatnonzero(~counts):
            counts[i] = first_crossing(kind, size, None, points[i], outward[i]) < math.inf
        force = contacts.load[own[counts]].clip(min=0.0).sum()
        return np.array([np.nan if step.asleep[site.body] else force])

    return Reader(["N"], Needs.SOLVE, measure)


class _ContactSensor:
    """MuJoCo's contact sensor.

    A contact's normal points from the first side to the second, and its force acts on the second.
    """

    def __init__(self, mounting: Mounting) -> None:
        self._sensor = sensor = mounting.sensor
        self._site = None if sensor.site is None else MountedSite(mounting, sensor.site)
        self._first, self._second = (_shapes(mounting, p) for p in (sensor.parts, sensor.others))
        on_first = mounting.geometry.shapes.body[self._first]
        on_second = mounting.geometry.shapes.body[self._second]
        self._bodies = [np.unique(bodies[bodies >= 0]) for bodies in (on_first, on_second)]
        self.units = [unit for name in sensor.data for unit in DATA[name]] * sensor.count

    def measure(self, simulation: Observed) -> Numbers:
        step, values = last_step(simulation), np.zeros(len(self.units))
        if any(len(bodies) and step.asleep[bodies].all() for bodies in self._bodies):
            return values + np.nan
        found = self._found(contact_points(step))
        if not len(found["dist"]):
            return values
        slots = _net(found) if self._sensor.reduce == "netforce" else self._sorted(found)
        slots["found"] = np.full(len(slots["dist"]), float(len(found["dist"])))
        filled = np.column_stack([slots[name] for name in self._sensor.data]).reshape(-1)
        values[: len(filled)] = filled
        return values

    def _found(self, contacts: ContactPoints) -> dict[str, Numbers]:
        """The contacts that match, in the world's frame."""
        a, b = contacts.shapes.T
        kinds = contacts.step.geometry.shapes.kind
        a_leads = (kinds[a] < kinds[b]) | ((kinds[a] == kinds[b]) & (a < b))  # as in MuJoCo
        forth, back = self._first[a] & self._second[b], self._first[b] & self._second[a]
        in_order, matches = forth & (a_leads | ~back), forth | back
        if self._site is not None:
            origin, axes = self._site.pose(contacts.step.given)
            matches &= _is_inside(self._site.site, (contacts.point - origin) @ axes)
        sign = np.where(in_order, -1.0, 1.0)[matches, None]
        return {
            "force": sign * contacts.wrench[matches, :3],
            "torque": sign * contacts.wrench[matches, 3:],
            "sense": np.where(in_order == a_leads, 1.0, -1.0)[matches, None],  # of its tangent
            "dist": contacts.gap[matches],
            "pos": contacts.point[matches],
            "normal": sign * contacts.normal[matches],
        }

    def _sorted(self, found: dict[str, Numbers]) -> dict[str, Numbers]:
        """Return the first `count` contacts, with force and torque in each contact's frame."""
        keys = {"mindist": found["dist"], "maxforce": -length(found["force"])}
        order = np.argsort(keys.get(self._sensor.reduce, 0.0 * found["dist"]), kind="stable")
        slots = {name: column[order[: self._sensor.count]] for name, column in found.items()}
        normal = slots["normal"]
        guess = np.where(np.abs(normal[:, 1:2]) < 0.5, [0.0, 1.0, 0.0], [0.0, 0.0, 1.0])
        third = cross(normal, guess)
        third *= slots["sense"] / length(third)[:, None]
        slots["tangent"] = cross(third, normal)
        axes = np.stack([normal, slots["tangent"], third], axis=1)
        return slots | {
            name: np.einsum("nij,nj->ni", axes, slots[name]) for name in ("force", "torque")
        }


def _net(found: dict[str, Numbers]) -> dict[str, Numbers]:
    """Reduce the contacts to one in the world's frame, at their mean point weighted by force."""
    weights = length(found["force"])
    centre = np.average(found["pos"], axis=0, weights=weights if weights.any() else None)
    torque = found["torque"] + cross(found["pos"] - centre, found["force"])
    return {
        "force": found["force"].sum(axis=0, keepdims=True),
        "torque": torque.sum(axis=0, keepdims=True),
        "dist": np.zeros(1),
        "pos": centre[None],
        "normal": np.array([[1.0, 0.0, 0.0]]),
        "tangent": np.array([[0.0, 1.0, 0.0]]),
    }


def _shapes(mounting: Mounting, parts: Parts | None) -> Flags:
    """For each shape, whether it is among these parts. None stands for all of the world's."""
    body, worlds = mounting.geometry.shapes.body, mounting.geometry.bodies.world
    if parts is None:
        return np.isin(np.append(worlds, -1)[body], (-1, mounting.world))
    bodies, shapes = mounting.all("body", parts.bodies), mounting.all("shape", parts.shapes)
    if parts.bodies and not len(bodies) + len(shapes):
        raise MissingPartError(mounting.sensor.name)
    chosen = np.isin(body, bodies)
    chosen[shapes] = True
    return chosen


def _contact(mounting: Mounting) -> Reader:
    sensor = _ContactSensor(mounting)
    return Reader(sensor.units, Needs.SOLVE, sensor.measure, is_cut=False)


KINDS: dict[str, Kind] = {"touch": _touch, "contact": _contact}
