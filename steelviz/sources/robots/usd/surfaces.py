"""Reads what a collider's contacts are like: its physics material, its softness and its belt."""

from typing import Any

import newton
import numpy as np
import warp as wp
from pxr import Usd, UsdPhysics, UsdShade

from steelviz.sim.state.placement import Pose
from steelviz.sources.robots.report import Kind
from steelviz.sources.robots.usd.reading import DEGREE, Reading, schemas_of
from steelviz.sources.robots.usd.solids import Solids
from steelviz_solver.contacts.stiction import SLOWEST_SLIP

_PHYSX_FRICTION, _OTHER_FRICTION = 0.5, 1.0  # of a collider with no material
_COMBINE_MODES = ("average", "min", "multiply", "max")  # in the solver's order
_BELT = "physxSurfaceVelocity:surface"


def read_surface(
    reading: Reading, prim: Usd.Prim, config: newton.ModelBuilder.ShapeConfig
) -> dict[str, Any]:
    """Put a collider's friction and restitution into `config`, and return its attributes."""
    attributes = reading.steel_attributes(prim, "shape")
    if (priority := reading.optional(prim, "mjc:priority")) is not None:
        attributes["steel:friction_priority"] = int(priority)
    material = _bound_material(prim) or _bound_material(reading.scene)
    if material is None:
        is_physx = reading.is_for_physx and not reading.is_for_mujoco
        config.mu = _PHYSX_FRICTION if is_physx else _OTHER_FRICTION
        text = f"A collider with no physics material has a friction of {config.mu:g}."
        reading.note(Kind.GUESSED, text, prim)
        return attributes
    static, config.mu, config.restitution, own = read_material(reading, material)
    if static > config.mu > 0.0:
        own["steel:static_friction_ratio"] = static / config.mu
        text = f"A static friction holds until a contact slips at {1000 * SLOWEST_SLIP:g} mm/s. "
        reading.note(Kind.CHANGED, f"{text}Other engines take the dynamic one alone.", material)
    elif static > config.mu:
        reading.note(Kind.LOST, "A static friction, where the dynamic one is zero.", material)
    return own | attributes


def _bound_material(prim: Usd.Prim | None) -> Usd.Prim | None:
    if prim is None:
        return None
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial("physics")[0].GetPrim()
    return material if material and material.HasAPI(UsdPhysics.MaterialAPI) else None


def read_material(reading: Reading, prim: Usd.Prim) -> tuple[float, float, float, dict[str, Any]]:
    """Return its static and dynamic friction, its restitution and the solver's attributes."""
    reading.accept(prim, "PhysxMaterialAPI")
    static = reading.number(prim, "physics:staticFriction")
    dynamic = reading.number(prim, "physics:dynamicFriction", default=static)
    restitution = reading.number(prim, "physics:restitution")
    if min(dynamic, restitution) < 0.0 or not np.isfinite([dynamic, restitution]).all():
        raise ValueError(f"the friction or restitution of {prim.GetPath()} is out of range")
    attributes: dict[str, Any] = {}
    for what in ("friction", "restitution"):
        name = f"physxMaterial:{what}CombineMode"
        if (mode := reading.get(prim, name, default="average")) not in _COMBINE_MODES:
            raise ValueError(f"{name} of {prim.GetPath()} is none of {', '.join(_COMBINE_MODES)}")
        if mode != "average":  # which any other overrules, and which leaves the option free
            attributes[f"steel:{what}_combine_mode"] = _COMBINE_MODES.index(mode)

    compliant = "physxMaterial:compliantContact"
    for_each_kg = bool(reading.get(prim, f"{compliant}AccelerationSpring"))
    unit = 1.0 if for_each_kg else reading.kilograms
    stiffness, damping = (
        reading.number(prim, f"newton:contact{what}", f"{compliant}{what}", unit=unit)
        for what in ("Stiffness", "Damping")
    )
    if 0.0 < stiffness < np.inf:
        attributes["steel:contact_stiffness"] = stiffness
        attributes["steel:contact_damping"] = damping if 0.0 < damping < np.inf else 0.0
        attributes["steel:contact_acceleration_spring"] = for_each_kg
    return static, dynamic, restitution, attributes


def read_belt(reading: Reading, solids: Solids, prim: Usd.Prim, local: Pose) -> dict[str, Any]:
    """Return the surface velocity of a collider or of its body. `local` is the shape's pose."""
    body = solids.body_of(prim)
    owner = prim
    while owner and "PhysxSurfaceVelocityAPI" not in schemas_of(owner):
        owner = None if str(owner.GetPath()) == body else owner.GetParent()
    if not owner:
        return {}
    reading.accept(owner, "PhysxSurfaceVelocityAPI")
    speed = np.array(reading.numbers(owner, f"{_BELT}Velocity", (0.0,) * 3)) * reading.metres
    spin = np.array(reading.numbers(owner, f"{_BELT}AngularVelocity", (0.0,) * 3)) * DEGREE
    frame, shape = solids.world_frame(owner), solids.pose(body) * local
    is_local = reading.get(owner, f"{_BELT}VelocityLocalSpace", default=True)
    speed, spin = (frame if is_local else solids.upright).direction([speed, spin])
    speed += np.cross(spin, shape.position - frame.position)
    if not reading.get(owner, f"{_BELT}VelocityEnabled", default=True):
        return {}
    twist = shape.inverse().direction([speed, spin]).ravel()
    return {"steel:surface_velocity": wp.spatial_vector(*twist)}
