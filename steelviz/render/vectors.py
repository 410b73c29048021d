"""Rigid transforms on NumPy arrays. A pose is (x, y, z, qx, qy, qz, qw); leading axes broadcast."""

import warnings
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from steelviz.sim.data.transforms import rotation_matrices

Array = NDArray[np.float64]
Indices = NDArray[np.integer]

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])


def rotate(poses: Array, vectors: ArrayLike) -> Array:
    rotated: Array = (rotation_matrices(poses) @ np.asarray(vectors)[..., None])[..., 0]
    return rotated


def to_world(pose: ArrayLike, point: ArrayLike) -> Array:
    """Transform a point from a body's frame to the world's."""
    poses = np.asarray(pose, dtype=np.float64)
    return poses[..., :3] + rotate(poses, point)


def unit(vectors: Array) -> Array:
    """Vectors of length 1; a zero vector stays zero."""
    lengths: Array = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-30)


def euler_degrees(pose: Array) -> Array:
    """Return a pose's turns about the world's x, then y, then z."""
    with warnings.catch_warnings(action="ignore"):  # at 90° about y, x and z are one turn
        return np.asarray(Rotation.from_quat(pose[3:]).as_euler("xyz", degrees=True))


@cache
def ground_axes(up_axis: int) -> Array:
    """Return a right-handed matrix whose rows are two horizontal directions and up."""
    axes = np.roll(np.eye(3), 2 - up_axis, axis=0)
    axes.flags.writeable = False
    return axes
