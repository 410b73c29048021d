"""A run's mechanical energy, over its dynamic bodies and their DOFs.

E = Σ ½mv² + ½ω·Iω − m·g·x + Σ ½·armature·q̇²
"""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steelviz.sim.data.geometry import Geometry
from steelviz.sim.data.transforms import rotation_matrices
from steelviz.sim.state.host_mirror import HostMirror
from steelviz.sim.state.placement import kinematic

_OF_THE_MODEL = (
    *("body_flags", "body_mass", "body_inertia", "body_com"),
    *("joint_armature", "gravity", "steel.disable_gravity"),
)


class EnergyMeter:
    """Measures a run's energy. What depends on the model alone is cached until an edit."""

    def __init__(self, mirror: HostMirror, geometry: Geometry) -> None:
        self._mirror, self._geometry = mirror, geometry
        self._model: list[NDArray[Any]] = []

    def read(self) -> float:
        read = self._mirror.read
        if not self._geometry.bodies.label:
            return 0.0
        model = [read(name) for name in _OF_THE_MODEL]
        if not self._model or any(map(operator.is_not, model, self._model)):
            self._read_model()
            self._model = model
        poses = read("body_q")[self._bodies].astype(np.float64)
        twists = read("body_qd")[self._bodies].astype(np.float64)
        speeds = read("joint_qd")[self._dofs].astype(np.float64)
        rotations = rotation_matrices(poses) / (poses[:, None, 3:] @ poses[:, 3:, None])
        spins = twists[:, None, 3:] @ rotations  # in the bodies' frames
        centres = poses[:, :3] + (rotations @ self._centres)[..., 0]
        by_axis = (
            self._half_mass * twists[:, :3] ** 2
            + (spins @ self._half_inertia * spins)[:, 0]
            - self._weights * centres
        )
        return float(by_axis.sum() + (self._half_armature * speeds**2).sum())

    def _read_model(self) -> None:
        read, joints = self._mirror.read, self._geometry.joints
        dynamic = ~kinematic(self._mirror)
        counted = np.repeat(dynamic[joints.child] & ~joints.closes_loop, np.diff(joints.qd_start))
        self._bodies, self._dofs = _chosen(dynamic), _chosen(counted)

        def of_bodies(name: str) -> NDArray[np.float64]:
            return read(name)[dynamic].astype(np.float64)

        mass = of_bodies("body_mass")[:, None]
        gravity = read("gravity")[self._geometry.bodies.world[dynamic]]
        self._half_mass, self._half_inertia = 0.5 * mass, 0.5 * of_bodies("body_inertia")
        self._half_armature = 0.5 * read("joint_armature")[counted].astype(np.float64)
        self._weights = mass * gravity * (of_bodies("steel.disable_gravity") == 0)[:, None]
        self._centres = of_bodies("body_com")[..., None]


def _chosen(flags: NDArray[np.bool_]) -> slice | NDArray[np.intp]:
    return slice(None) if flags.all() else np.flatnonzero(flags)
