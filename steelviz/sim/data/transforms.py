"""Vectors, quaternions (x, y, z, w) and poses, along the last axis of arrays of any shape."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

IDENTITY = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0])
_CONJUGATE = np.array([-1.0, -1.0, -1.0, 1.0])
_AHEAD, _BEHIND = np.array([1, 2, 0]), np.array([2, 0, 1])
_MANY = 3000  # numbers


def dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("...i,...i", a, b)
    return product


def length(vectors: Array) -> Array:
    lengths: Array = np.sqrt(dot(vectors, vectors))
    return lengths


def cross(a: Array, b: Array) -> Array:
    """Return the cross product. `np.cross` takes several times as long on a few vectors."""
    if max(a.size, b.size) > _MANY:  # where `take` copies more than it saves
        return np.stack(_crossed(*_components(a, b)), axis=-1)
    return np.asarray(
        a.take(_AHEAD, -1) * b.take(_BEHIND, -1) - a.take(_BEHIND, -1) * b.take(_AHEAD, -1)
    )


def _components(*arrays: Array) -> list[list[Array]]:
    """Copy each entry of the last axes. NumPy is slow along an axis of three or four."""
    dtype = np.result_type(*arrays)
    return [[each[..., i].astype(dtype) for i in range(each.shape[-1])] for each in arrays]


def _crossed(a: Sequence[Array], b: Sequence[Array]) -> list[Array]:
    return [a[j] * b[k] - a[k] * b[j] for j, k in ((1, 2), (2, 0), (0, 1))]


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
    """Return the (..., 3, 3) rotation matrices of poses.

    Unlike SciPy, it lets a non-finite pose through, as a debugger must.
    """
    q = poses[..., 3:]
    products = (q[..., :, None] * q[..., None, :]).reshape(*q.shape[:-1], 16)
    # With `@`, many poses would wake the threads of BLAS, which then spin on the solver's cores.
    entries: Array = np.einsum("...p,pe->...e", products, _QUADRATIC_FORM)
    return entries.reshape(*q.shape[:-1], 3, 3)


def rotate(quaternion: Array, vector: Array) -> Array:
    if max(quaternion.size, vector.size) > _MANY:
        (*axes, w), own = _components(quaternion, vector)
        doubled = [2.0 * each for each in _crossed(axes, own)]
        terms = zip(own, doubled, _crossed(axes, doubled), strict=True)
        return np.stack([v + w * once + again for v, once, again in terms], axis=-1)
    axis, w = quaternion[..., :3], quaternion[..., 3:]
    twice = 2.0 * cross(axis, vector)
    turned: Array = vector + w * twice + cross(axis, twice)
    return turned


def unrotate(quaternion: Array, vector: Array) -> Array:
    return rotate(quaternion * _CONJUGATE, vector)


def to_world(pose: Array, point: Array) -> Array:
    placed: Array = pose[..., :3] + rotate(pose[..., 3:], point)
    return placed


def to_local(pose: Array, point: Array) -> Array:
    return unrotate(pose[..., 3:], point - pose[..., :3])


def angle_between(a: Array, b: Array) -> Array:
    """Return the angle of the rotation between two quaternions.

    It is computed from their chord, since an arc cosine would round a small angle away.
    """
    chord = np.minimum(length(a - b), length(a + b))
    angle: Array = 4.0 * np.arcsin(np.minimum(chord / 2.0, 1.0))
    return angle


def with_world(of_bodies: Array, world: Array | float) -> Array:
    """Append the world to a (steps, bodies, n) array, so that body -1 indexes it."""
    last = np.broadcast_to(world, (len(of_bodies), 1, of_bodies.shape[-1]))
    return np.concatenate([of_bodies, last], axis=1)
