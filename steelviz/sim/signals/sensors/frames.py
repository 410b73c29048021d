"""Sensors of a frame's pose, velocity and acceleration.

An acceleration is the change of velocity over the last step, less gravity where it is linear.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import IDENTITY, cross, rotation_matrices
from steelviz.sim.signals.last_step import LastStep, last_step
from steelviz.sim.signals.observed import Instant, Observed
from steelviz.sim.signals.sensors.kind import Kind, Mounting, Reader
from steelviz.sim.signals.signal import Needs
from steelviz_scenes.sensor import Site

Read = Callable[[str], NDArray[Any]]  # gives an array of the state or the model by its name

_INVERSE = np.array([1.0, -1.0, -1.0, -1.0])
_W_FIRST = [6, 3, 4, 5]  # of a pose


class MountedSite:
    """Reads the pose and velocity of a site in the world's frame. With no site it is the world."""

    def __init__(self, mounting: Mounting, site: Site | None) -> None:
        self.site = site or Site(None)
        self.body = mounting.one("body", self.site.body)
        self._local = np.array(self.site.pose)
        self._local_axes = rotation_matrices(self._local)

    def pose(self, read: Read) -> tuple[Numbers, Numbers]:
        """Return the site's origin, and its axes as the columns of a matrix."""
        pose = self._body_pose(read)
        turn = rotation_matrices(pose)
        return pose[:3] + turn @ self._local[:3], turn @ self._local_axes

    def axes(self, read: Read) -> Numbers:
        return rotation_matrices(self._body_pose(read)) @ self._local_axes

    def quaternion(self, read: Read) -> Numbers:
        """Return its orientation as w, x, y, z."""
        return _product(self._body_pose(read)[_W_FIRST], self._local[_W_FIRST])

    def spin(self, read: Read) -> Numbers:
        return read("body_qd")[self.body, 3:].astype(np.float64) if self.body >= 0 else np.zeros(3)

    def velocity(self, read: Read) -> Numbers:
        if self.body < 0:
            return np.zeros(3)
        lever = self._local[:3] - read("body_com")[self.body]
        twist = read("body_qd")[self.body].astype(np.float64)
        swept = cross(twist[3:], rotation_matrices(self._body_pose(read)) @ lever)
        return np.asarray(twist[:3] + swept)

    def _body_pose(self, read: Read) -> Numbers:
        return read("body_q")[self.body].astype(np.float64) if self.body >= 0 else IDENTITY


def _product(a: Numbers, b: Numbers) -> Numbers:
    vector = a[0] * b[1:] + b[0] * a[1:] + cross(a[1:], b[1:])
    return np.concatenate([[a[0] * b[0] - a[1:] @ b[1:]], vector])


def _sites(mounting: Mounting) -> tuple[MountedSite, MountedSite]:
    sensor = mounting.sensor
    return MountedSite(mounting, sensor.site), MountedSite(mounting, sensor.reference)


def _position(mounting: Mounting) -> Reader:
    site, reference = _sites(mounting)

    def measure(now: Instant) -> Numbers:
        origin, axes = reference.pose(now.read)
        return (site.pose(now.read)[0] - origin) @ axes

    return Reader(["m"] * 3, Needs.RECORD, measure)


def _quaternion(mounting: Mounting) -> Reader:
    site, reference = _sites(mounting)

    def measure(now: Instant) -> Numbers:
        return _product(reference.quaternion(now.read) * _INVERSE, site.quaternion(now.read))

    return Reader([""] * 4, Needs.RECORD, measure, is_cut=False)


def _axis(index: int, mounting: Mounting) -> Reader:
    site, reference = _sites(mounting)

    def measure(now: Instant) -> Numbers:
        return site.axes(now.read)[:, index] @ reference.axes(now.read)

    return Reader([""] * 3, Needs.RECORD, measure, is_cut=False)


def _linear_velocity(mounting: Mounting) -> Reader:
    site, reference = _sites(mounting)

    def measure(now: Instant) -> Numbers:
        origin, axes = reference.pose(now.read)
        swept = cross(reference.spin(now.read), site.pose(now.read)[0] - origin)
        return (site.velocity(now.read) - reference.velocity(now.read) - swept) @ axes

    return Reader(["m/s"] * 3, Needs.ARRAYS, measure)


def _angular_velocity(mounting: Mounting) -> Reader:
    site, reference = _sites(mounting)

    def measure(now: Instant) -> Numbers:
        return (site.spin(now.read) - reference.spin(now.read)) @ reference.axes(now.read)

    return Reader(["rad/s"] * 3, Needs.RECORD, measure)


def _gyro(mounting: Mounting) -> Reader:
    site, _ = _sites(mounting)
    return Reader(
        ["rad/s"] * 3, Needs.RECORD, lambda now: site.spin(now.read) @ site.axes(now.read)
    )


def _velocimeter(mounting: Mounting) -> Reader:
    site, _ = _sites(mounting)
    return Reader(
        ["m/s"] * 3, Needs.ARRAYS, lambda now: site.velocity(now.read) @ site.axes(now.read)
    )


def _change(of: Callable[[Read], Numbers], step: LastStep) -> Numbers:
    return (of(step.solved) - of(step.given)) / step.dt


def _linear_acceleration(is_local: bool, mounting: Mounting) -> Reader:
    site, _ = _sites(mounting)
    world = mounting.geometry.bodies.world[site.body] if site.body >= 0 else mounting.world

    def measure(simulation: Observed) -> Numbers:
        step = last_step(simulation)
        felt: Numbers = _change(site.velocity, step) - step.given("gravity")[world]
        return felt @ site.axes(step.given) if is_local else felt

    return Reader(["m/s²"] * 3, Needs.SOLVE, measure)


def _angular_acceleration(mounting: Mounting) -> Reader:
    site, _ = _sites(mounting)
    return Reader(["rad/s²"] * 3, Needs.SOLVE, lambda live: _change(site.spin, last_step(live)))


KINDS: dict[str, Kind] = {
    "framepos": _position,
    "framequat": _quaternion,
    **{f"frame{name}axis": partial(_axis, index) for index, name in enumerate("xyz")},
    "framelinvel": _linear_velocity,
    "frameangvel": _angular_velocity,
    "framelinacc": partial(_linear_acceleration, False),
    "frameangacc": _angular_acceleration,
    "gyro": _gyro,
    "velocimeter": _velocimeter,
    "accelerometer": partial(_linear_acceleration, True),
}
