"""Sensors of a body with all that hangs on it: its motion, and the wrench that holds it."""

from functools import partial

import numpy as np

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import cross, to_world
from steelviz.sim.signals.last_step import about, last_step, spin_momenta
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.reactions import Subtrees
from steelviz.sim.signals.sensors.frames import MountedSite
from steelviz.sim.signals.sensors.kind import Kind, MissingPartError, Mounting, Reader
from steelviz.sim.signals.signal import Needs
from steelviz_scenes.sensor import Parts


class _Bodies:
    def __init__(self, mounting: Mounting) -> None:
        bodies = mounting.all("body", (mounting.sensor.parts or Parts()).bodies)
        self._bodies = bodies[bodies >= 0]
        if not len(self._bodies):
            raise MissingPartError(mounting.sensor.name)

    def centre(self, now: Instant) -> Numbers:
        return self._mean(now, self._centres(now))

    def velocity(self, now: Instant) -> Numbers:
        return self._mean(now, self._read(now, "body_qd")[:, :3])

    def angular_momentum(self, now: Instant) -> Numbers:
        """Return the bodies' angular momentum about their common centre of mass."""
        centres, twists = self._centres(now), self._read(now, "body_qd")
        momenta = self._read(now, "body_mass")[:, None] * twists[:, :3]
        spins = spin_momenta(self._read(now, "body_q"), twists, self._read(now, "body_inertia"))
        total: Numbers = (spins + cross(centres - self._mean(now, centres), momenta)).sum(axis=0)
        return total

    def _read(self, now: Instant, name: str) -> Numbers:
        return now.read(name)[self._bodies].astype(np.float64)

    def _centres(self, now: Instant) -> Numbers:
        return to_world(self._read(now, "body_q"), self._read(now, "body_com"))

    def _mean(self, now: Instant, values: Numbers) -> Numbers:
        mass = self._read(now, "body_mass")
        mean: Numbers = mass @ values / mass.sum() if mass.any() else values[0]
        return mean


def _wrench(part: slice, unit: str, mounting: Mounting) -> Reader:
    """Make a reader of the force or torque that the site's body gets from its parent.

    It is taken at the site, and in the site's frame.
    """
    site = MountedSite(mounting, mounting.sensor.site)
    if site.body < 0:
        raise MissingPartError(mounting.sensor.name)
    members = Subtrees(mounting.geometry, [site.body]).members

    def measure(simulation: Observed) -> Numbers:
        step = last_step(simulation)
        origin, axes = site.pose(step.given)
        return about(step.joint_wrenches[members].sum(axis=0), origin)[part] @ axes

    return Reader([unit] * 3, Needs.SOLVE, measure)


KINDS: dict[str, Kind] = {
    "subtreecom": lambda at: Reader(["m"] * 3, Needs.ARRAYS, _Bodies(at).centre),
    "subtreelinvel": lambda at: Reader(["m/s"] * 3, Needs.ARRAYS, _Bodies(at).velocity),
    "subtreeangmom": lambda at: Reader(["N·m·s"] * 3, Needs.ARRAYS, _Bodies(at).angular_momentum),
    "force": partial(_wrench, slice(0, 3), "N"),
    "torque": partial(_wrench, slice(3, 6), "N·m"),
}
