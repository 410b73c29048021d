"""Imports the file's fluid: an ellipsoid for each geom that asks for one, or else a body's box."""

import numpy as np
from mujoco import mjMINVAL, mjtGeom
from numpy.typing import NDArray

from steelviz.sources.robots.imported import Imported
from steelviz.sources.robots.mjcf.compiled import Compiled, is_on, pose
from steelviz.sources.robots.mjcf.tree import Places
from steelviz.sources.robots.skeleton import transform
from steelviz_solver.attributes import add_entry


def add_fluid(model: Compiled, imported: Imported, places: Places) -> None:
    options = model.opt
    is_passive = is_on(model, "spring") or is_on(model, "damper")
    if not is_passive or not (options.density > 0.0 or options.viscosity > 0.0):
        return
    for body in range(1, model.nbody):
        if model.body_mass[body] < mjMINVAL:
            continue
        fluid = {
            "body": places.body[body],
            "density": max(float(options.density), 0.0),
            "viscosity": max(float(options.viscosity), 0.0),
            "wind": tuple(options.wind),
        }
        geoms = np.flatnonzero((model.geom_bodyid == body) & (model.geom_fluid[:, 0] > 0.0))
        for geom in geoms.tolist():
            add_entry(
                imported.builder,
                "drag",
                pose=transform(pose(model.geom_pos[geom], model.geom_quat[geom])),
                radii=tuple(_semi_axes(model, geom)),
                is_ellipsoid=True,
                coefficients=tuple(model.geom_fluid[geom, 1:6]),
                displaced=tuple(model.geom_fluid[geom, 6:]),
                **fluid,
            )
        if not len(geoms):
            frame = transform(pose(model.body_ipos[body], model.body_iquat[body]))
            add_entry(imported.builder, "drag", pose=frame, radii=tuple(_box(model, body)), **fluid)


def _box(model: Compiled, body: int) -> NDArray[np.float64]:
    """Return the half sizes of the solid box that has a body's mass and inertia."""
    moments = model.body_inertia[body]
    spread = np.maximum(moments.sum() - 2.0 * moments, mjMINVAL)
    return np.asarray(np.sqrt(1.5 * spread / model.body_mass[body]))


def _semi_axes(model: Compiled, geom: int) -> list[float]:
    x, y, z = model.geom_size[geom].tolist()
    return {
        mjtGeom.mjGEOM_SPHERE: [x, x, x],
        mjtGeom.mjGEOM_CAPSULE: [x, x, x + y],
        mjtGeom.mjGEOM_CYLINDER: [x, x, y],
    }.get(mjtGeom(model.geom_type[geom]), [x, y, z])
