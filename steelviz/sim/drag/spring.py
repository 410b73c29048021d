"""The spring with which the user pulls or turns a dynamic body.

With stiffness k = Mω² and damping c = 2Mω, an implicit step of length h on a body of inverse
inertia W gives, for a stretch e and a velocity v,

    (1 + (hc + h²k)·W)·f = k·e − (c + hk)·v

M counts the body's whole tree, so that a light link can tow a heavy robot. W is that of the body
alone. Joints and contacts only lower the true W, so the spring is stable at any h.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import Vector, pose_of

Matrix = NDArray[np.floating]

_FREQUENCY = 20.0  # rad/s; a body hangs g/ω² = 2.5 cm below the target
_LONGEST_STRETCH = 0.5  # m; it caps the speed at 5 m/s, however far the target is
_SPIN_DAMPING = 4.0  # 1/s; or a body held by a corner would swing for ever


@dataclass(frozen=True)
class PullSpring:
    body: int
    tree_mass: float
    local_point: Vector
    target: Vector

    def wrench(self, mirror: HostMirror, dt: float) -> Vector:
        """Return the spring's force, and its torque about the centre of mass."""
        pose, twist = pose_of(mirror, self.body), mirror.read("body_qd")[self.body]
        arm = pose.direction(self.local_point - mirror.read("body_com")[self.body])
        lever = np.cross(np.eye(3), arm)  # lever @ x = arm × x
        inertia = _inertia(mirror, self.body, pose.rotation)
        mass = mirror.read("body_mass")[self.body]
        mobility = np.eye(3) / mass - lever @ np.linalg.pinv(inertia) @ lever

        stretch = self.target - pose.point(self.local_point)
        stretch /= max(1.0, float(np.linalg.norm(stretch)) / _LONGEST_STRETCH)
        force = _spring(stretch, twist[:3] - lever @ twist[3:], self.tree_mass, mobility, dt)
        # The brake slows the swing about the point, and leaves the point's own velocity as it is.
        brake = -_SPIN_DAMPING / (1.0 + dt * _SPIN_DAMPING) * twist[3:]
        return np.concatenate([force + mass * lever @ brake, lever @ force + inertia @ brake])


@dataclass(frozen=True)
class TurnSpring:
    body: int
    tree_mass: float
    target: Rotation

    def wrench(self, mirror: HostMirror, dt: float) -> Vector:
        rotation = pose_of(mirror, self.body).rotation
        inertia = _inertia(mirror, self.body, rotation)
        scale = np.trace(inertia) / 3.0 * self.tree_mass / mirror.read("body_mass")[self.body]
        twist = (self.target * rotation.inv()).as_rotvec()
        spin = mirror.read("body_qd")[self.body, 3:]
        return np.concatenate(
            [np.zeros(3), _spring(twist, spin, scale, np.linalg.pinv(inertia), dt)]
        )


def _spring(stretch: Vector, velocity: Vector, mass: float, mobility: Matrix, dt: float) -> Vector:
    stiffness = mass * _FREQUENCY**2
    damping = 2.0 * mass * _FREQUENCY + dt * stiffness
    softening = np.eye(3) + dt * damping * mobility
    return np.linalg.solve(softening, stiffness * stretch - damping * velocity).astype(np.float64)


def _inertia(mirror: HostMirror, body: int, rotation: Rotation) -> Matrix:
    """Return the body's inertia about its centre of mass, in the world's frame."""
    axes = rotation.as_matrix()
    inertia: Matrix = axes @ mirror.read("body_inertia")[body] @ axes.T
    return inertia
