"""Rigid transforms on NumPy arrays. A pose is (x, y, z, qx, qy, qz, qw); leading axes broadcast."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.integer]

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])


def _quadratic_form() -> Array:
    """The (16, 9) matrix that takes q⊗q to R = (w² - v·v)I + 2vvᵀ + 2w[v]×."""
    form = np.zeros((4, 4, 3, 3))
    axes = np.eye(3)
    form[3, 3] = axes
    for i in range(3):
        form[i, i] -= axes
        form[3, i] += 2.0 * np.cross(axes[i], axes).T
        for j in range(3):
            form[i, j, i, j] += 2.0
    return form.reshape(16, 9)


_QUADRATIC_FORM = _quadratic_form()


def rotation_matrices(poses: Array) -> Array:
    """(..., 3, 3). Unlike SciPy's, it lets a non-finite pose through, as a debugger must."""
    q = poses[..., 3:]
    products = (q[..., :, None] * q[..., None, :]).reshape(*q.shape[:-1], 16)
    return (products @ _QUADRATIC_FORM).reshape(*q.shape[:-1], 3, 3)


def rotate(poses: Array, vectors: ArrayLike) -> Array:
    rotated: Array = (rotation_matrices(poses) @ np.asarray(vectors)[..., None])[..., 0]
    return rotated


def to_world(pose: ArrayLike, point: ArrayLike) -> Array:
    """Where a point of a body is."""
    poses = np.asarray(pose, dtype=np.float64)
    return poses[..., :3] + rotate(poses, point)


def unit(vectors: Array) -> Array:
    """Vectors of length 1; a zero vector stays zero."""
    lengths: Array = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, 1e-30)


def ground_axes(up_axis: int) -> Array:
    """The rows are two level directions and up, right-handed."""
    return np.roll(np.eye(3), 2 - up_axis, axis=0)
