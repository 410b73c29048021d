"""Makes a body of a mesh file. It collides as convex parts, so that its hollows stay open."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, cast

import newton
import numpy as np
import warp as wp
from scipy.spatial import QhullError

from steelviz.sim.data.solids import LARGEST, SMALLEST
from steelviz.sim.errors import InputError
from steelviz.sources.robots.convex_parts import split_surface
from steelviz.sources.robots.hulls import convex_mesh, surface_of
from steelviz_scenes import new_builder

if TYPE_CHECKING:
    from trimesh import Trimesh

_MOST_METRES = 10.0  # a file with a longer side than this is taken to count in millimetres
_MOST_PARTS = 32
_DENSITY = 1000.0  # kg/m³, as the other solids have


class MeshSolid:
    """A file's surface, in metres and about the middle of its box."""

    def __init__(self, path: Path, longest: float | None) -> None:
        from steelviz.sources.robots.urdf.mesh_files import MeshFiles  # slow to import

        try:
            objects = [*map(surface_of, MeshFiles().colliders(path, (1.0, 1.0, 1.0), False))]
            whole = _together(objects)
            if whole.extents.min() <= 1e-6 * whole.extents.max():
                raise ValueError("it is flat, and so has no volume")
            parts = [p for each in objects for p in split_surface(path.name, each, _MOST_PARTS)]
            side, middle = float(whole.extents.max()), whole.bounds.mean(axis=0)
            longest = longest or (side / 1000.0 if side > _MOST_METRES else side)
            if not SMALLEST <= longest <= LARGEST:
                raise ValueError(f"it is {longest:g} m long, not {SMALLEST:g} to {LARGEST:g} m")
            self._parts = [convex_mesh((part - middle) * (longest / side)) for part in parts]
        except InputError:
            raise
        except (ValueError, QhullError) as error:
            raise InputError(f"cannot add {str(path)!r}: {str(error).splitlines()[0]}") from error
        whole.apply_translation(-middle).apply_scale(longest / side)
        if whole.is_watertight and whole.volume < 0.0:
            whole.invert()
        self.size = np.array(whole.extents)
        self._drawn = newton.Mesh(whole.vertices, whole.faces.ravel(), compute_inertia=False)
        # An open surface has no inside, so its convex parts are weighed.
        weighed = whole if whole.is_volume else _together(map(surface_of, self._parts))
        self._mass, self._centre = _DENSITY * weighed.volume, weighed.center_mass
        self._inertia = _DENSITY * weighed.moment_inertia

    def builder(
        self, label: str, pose: wp.transform, color: tuple[float, float, float]
    ) -> newton.ModelBuilder:
        builder, config = new_builder(), newton.ModelBuilder.ShapeConfig
        mass = {
            "mass": self._mass,
            "com": wp.vec3(self._centre),
            "inertia": wp.mat33(self._inertia),
        }
        body = builder.add_body(xform=pose, label=label, **mass)
        builder.joint_label[-1] = label
        drawn = config(density=0.0, has_shape_collision=False, has_particle_collision=False)
        builder.add_shape_mesh(body, mesh=self._drawn, cfg=drawn, color=color, label=label)
        solid = config(density=0.0, is_visible=False, gap=min(self.size.max() / 2.0, 0.05))
        for number, part in enumerate(self._parts, start=1):
            name = f"{label} part {number}"
            builder.add_shape_convex_hull(body, mesh=part, cfg=solid, color=color, label=name)
        return builder


def _together(surfaces: Iterable["Trimesh"]) -> "Trimesh":
    from trimesh.util import concatenate

    return cast("Trimesh", concatenate(list(surfaces)))
