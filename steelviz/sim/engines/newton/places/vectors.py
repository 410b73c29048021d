"""Arithmetic on a few vectors at a time, along the last axis."""

import numpy as np

from steelviz.sim.engines.newton.terms import Array

AXES = np.identity(3, np.float32)
SENSES = np.array([1.0, -1.0])  # of J, at a lower bound and at an upper one


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)))
