"""Arithmetic on a few vectors at a time, along the last axis."""

import numpy as np

from steelviz.sim.newton_engine.terms import Array

AXES = np.identity(3, np.float32)
SENSES = np.array([1.0, -1.0])  # of J, at a lower bound and at an upper one


def cross(a: Array, b: Array) -> Array:
    """`np.cross` takes several times as long on a few vectors."""
    ahead, behind = (1, 2, 0), (2, 0, 1)
    return np.asarray(
        a.take(ahead, -1) * b.take(behind, -1) - a.take(behind, -1) * b.take(ahead, -1)
    )


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)))


def rotate(quaternions: Array, vectors: Array) -> Array:
    twice = 2.0 * cross(quaternions[..., :3], vectors)
    return np.asarray(vectors + quaternions[..., 3:] * twice + cross(quaternions[..., :3], twice))
