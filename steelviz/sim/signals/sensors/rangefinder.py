"""The distance along a site's z axis to the nearest shape of another body, or -1 with none."""

import math

import numpy as np

from steelviz.sim.data.geometry import ShapeKind
from steelviz.sim.data.rays import first_crossing
from steelviz.sim.data.signals import Numbers
from steelviz.sim.data.transforms import IDENTITY, dot, length, to_local, unrotate
from steelviz.sim.signals.observed import Instant
from steelviz.sim.signals.sensors.frames import MountedSite
from steelviz.sim.signals.sensors.kind import Kind, Mounting, Reader
from steelviz.sim.signals.signal import Needs


class _Rangefinder:
    def __init__(self, mounting: Mounting) -> None:
        self._site = MountedSite(mounting, mounting.sensor.site)
        self._shapes = shapes = mounting.geometry.shapes
        self._world = mounting.world
        self._is_seen = (shapes.visible | shapes.collides) & (shapes.body != self._site.body)
        reaches = [length(mesh.vertices).max(initial=0.0) for mesh in shapes.meshes]
        self._reach = np.append(reaches, 1.0)[shapes.mesh]  # a bound, in units of the scale's sum
        self._reach[shapes.kind == ShapeKind.PLANE] = 1e30

    def measure(self, now: Instant) -> Numbers:
        shapes, world = self._shapes, now.read("shape_world")
        seen = np.flatnonzero(self._is_seen & ((world < 0) | (world == self._world)))
        origin, axes = self._site.pose(now.read)
        bodies = np.vstack([now.read("body_q"), IDENTITY])[shapes.body[seen]]
        places = now.read("shape_transform")[seen].astype(np.float64)
        starts = to_local(places, to_local(bodies, origin))
        ways = unrotate(places[:, 3:], unrotate(bodies[:, 3:], axes[:, 2]))
        if not np.isfinite(starts + ways).all():
            return np.array([np.nan])
        scales = now.read("shape_scale")[seen].astype(np.float64)
        radii = self._reach[seen] * (np.abs(scales).sum(axis=1) + 1e-9)
        along = -dot(starts, ways)
        passes = (dot(starts, starts) - along**2 <= radii**2) & (along > -radii)
        nearest = math.inf
        for i in sorted(np.flatnonzero(passes), key=lambda i: along[i] - radii[i]):
            if along[i] - radii[i] < nearest:
                kind, mesh = int(shapes.kind[seen[i]]), int(shapes.mesh[seen[i]])
                source = shapes.meshes[mesh] if mesh >= 0 else None
                nearest = min(nearest, first_crossing(kind, scales[i], source, starts[i], ways[i]))
        return np.array([nearest if nearest < math.inf else -1.0])


KINDS: dict[str, Kind] = {
    "rangefinder": lambda mounting: Reader(["m"], Needs.ARRAYS, _Rangefinder(mounting).measure)
}
