"""Finds where a ray o + t·d first meets a shape, in the shape's own frame.

A round side is the surface x² + y² = ρ(z)², so the ray crosses it at the roots of a polynomial.
"""

import math

import numpy as np
from numpy.polynomial import Polynomial

from steelviz.sim.data.geometry import Mesh, ShapeKind
from steelviz.sim.data.transforms import Array


def first_crossing(kind: int, scale: Array, mesh: Mesh | None, o: Array, d: Array) -> float:
    """Return the least positive t of a hit, or infinity. `scale` is Newton's `shape_scale`."""
    # Roots are better conditioned when they are counted from where the ray passes the shape.
    lead = 0.0 if kind == ShapeKind.PLANE else -float(o @ d)
    o = o + lead * d
    with np.errstate(all="ignore"):  # a ray along a face divides by zero, and misses
        t = _crossings(kind, scale, o, d) if mesh is None else _triangles(mesh, scale, o, d)
    t = t + lead
    return float(t[t > 0.0].min(initial=math.inf))


def _crossings(kind: int, scale: Array, o: Array, d: Array) -> Array:
    radius, height, arc = scale.tolist()
    z = Polynomial([o[2], d[2]])
    off_axis = Polynomial([o[0], d[0]]) ** 2 + Polynomial([o[1], d[1]]) ** 2  # x² + y²

    def side(surface: Polynomial) -> Array:
        t = _roots(surface)
        return np.extract(np.abs(z(t)) <= height, t)

    def disk(level: float) -> Array:
        t: Array = (level - o[2:]) / d[2:]
        return np.extract(off_axis(t) <= radius**2, t)

    match kind:
        case ShapeKind.PLANE:
            t: Array = -o[2:] / d[2:]
            if min(scale[:2]) <= 0.0:  # an infinite plane is not drawn from below
                return t if o[2] > 0.0 else t[:0]
            return t if (np.abs(o + t * d)[:2] <= scale[:2] / 2.0).all() else t[:0]
        case ShapeKind.BOX:
            faces = np.sort([(-scale - o) / d, (scale - o) / d], axis=0)
            t = np.array([np.nanmax(faces[0]), np.nanmin(faces[1])])
            return t if t[0] <= t[1] else t[:0]
        case ShapeKind.SPHERE:
            return _roots(off_axis + z**2 - radius**2)
        case ShapeKind.ELLIPSOID:
            o, d = o / scale, d / scale
            return _roots(Polynomial([o @ o - 1.0, 2.0 * o @ d, d @ d]))
        case ShapeKind.CAPSULE:
            parts = [_roots(off_axis + (z - end) ** 2 - radius**2) for end in (-height, height)]
            parts.append(side(off_axis - radius**2))
        case ShapeKind.CONE:
            parts = [side(4.0 * height**2 * off_axis - (radius * (height - z)) ** 2), disk(-height)]
        case ShapeKind.CYLINDER if arc > 0.0:
            # The side is the outer part of the torus (ρ - c)² + z² = arc².
            c = radius - math.sqrt(max(arc**2 - height**2, 0.0))
            t = side((off_axis + z**2 + c**2 - arc**2) ** 2 - 4.0 * c**2 * off_axis)
            miss = np.sqrt(off_axis(t)) - c - np.sqrt(np.maximum(arc**2 - z(t) ** 2, 0.0))
            parts = [t[np.abs(miss) < 1e-4 * height], disk(-height), disk(height)]
        case ShapeKind.CYLINDER:
            parts = [side(off_axis - radius**2), disk(-height), disk(height)]
        case _:
            return np.empty(0)
    return np.concatenate(parts)


def _roots(polynomial: Polynomial) -> Array:
    if not np.isfinite(polynomial.coef).all():
        return np.empty(0)
    roots = polynomial.trim().roots()
    # Rounding can split a double root into a complex pair.
    real: Array = roots[np.abs(roots.imag) <= 1e-6 * np.abs(roots)].real
    return real


def _triangles(mesh: Mesh, scale: Array, o: Array, d: Array) -> Array:
    """Return t for each triangle that the ray hits, from either side.

    It solves o + t·d = a + u·(b - a) + v·(c - a) by Cramer's rule.
    """
    a, b, c = (mesh.vertices * scale)[mesh.triangles.T]
    normal, swept = np.cross(b - a, c - a), np.cross(o - a, d)
    approach = -normal @ d
    u = np.einsum("ij,ij->i", c - a, swept) / approach
    v = np.einsum("ij,ij->i", a - b, swept) / approach
    t: Array = np.einsum("ij,ij->i", o - a, normal) / approach
    return np.extract(np.minimum(np.minimum(u, v), 1.0 - u - v) >= -1e-9, t)
