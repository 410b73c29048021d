"""Renews the solver's copies of the model. All of it runs on the device, so it can be captured."""

import newton
import warp as wp
from newton import BodyFlags, ModelFlags

from steelviz_solver.data.inputs import Cache
from steelviz_solver.data.plan import Plan

_DOF = ModelFlags.JOINT_DOF_PROPERTIES
RENEWED_BY = {
    "body_com": ModelFlags.BODY_INERTIAL_PROPERTIES,
    "body_flags": ModelFlags.BODY_PROPERTIES,
    "joint_armature": _DOF | ModelFlags.JOINT_DOF_INERTIAL_PROPERTIES | ModelFlags.BODY_PROPERTIES,
    "joint_damping": _DOF | ModelFlags.JOINT_DOF_FORCE_PROPERTIES,
    "joint_stiffness": _DOF | ModelFlags.JOINT_DOF_FORCE_PROPERTIES,
    "joint_rest_q": _DOF | ModelFlags.JOINT_REFERENCE_POSE_PROPERTIES,
    "shape_material_mu": ModelFlags.SHAPE_PROPERTIES,
    "shape_material_mu_torsional": ModelFlags.SHAPE_PROPERTIES,
    "shape_material_mu_rolling": ModelFlags.SHAPE_PROPERTIES,
    "shape_material_friction_mode": ModelFlags.SHAPE_PROPERTIES,
    "shape_material_restitution": ModelFlags.SHAPE_PROPERTIES,
}


def new_cache(model: newton.Model, plan: Plan) -> Cache:
    """Allocate the solver's copies of the model's arrays, and fill them."""
    cache = Cache()
    for name in RENEWED_BY:
        if getattr(model, name) is not None:
            setattr(cache, name, wp.empty_like(getattr(model, name), requires_grad=False))
    cache.body_responds = wp.zeros(model.body_count, dtype=bool, device=model.device)
    cache.body_reach = wp.zeros(model.body_count, dtype=float, device=model.device)
    renew(cache, model, plan, ModelFlags.ALL)
    return cache


def renew(cache: Cache, model: newton.Model, plan: Plan, flags: int) -> None:
    """Copy again the arrays that `flags` names."""
    for name, renewing in RENEWED_BY.items():
        if flags & renewing and getattr(model, name) is not None:
            wp.copy(getattr(cache, name), getattr(model, name))
    if flags & ModelFlags.BODY_PROPERTIES:
        wp.launch(_find_responding, len(plan.trees), [plan, cache], device=model.device)
    if flags & (ModelFlags.SHAPE_PROPERTIES | ModelFlags.SHAPE_TYPE_AND_SOURCE):
        cache.body_reach.zero_()
        shapes = [model.shape_body, model.shape_transform, model.shape_collision_radius]
        wp.launch(_measure_reach, model.shape_count, [*shapes, cache], device=model.device)


@wp.func
def is_kinematic(flags: int) -> bool:
    return (flags & BodyFlags.KINEMATIC) != 0


@wp.kernel
def _find_responding(plan: Plan, cache: Cache) -> None:
    links = plan.trees[wp.tid()].links
    for index in range(links[0], links[1]):
        link = plan.links[index]
        responds = link.slots[1] > link.slots[0]
        if link.parent >= 0:
            responds = responds or cache.body_responds[link.parent]
        cache.body_responds[link.body] = responds and not is_kinematic(cache.body_flags[link.body])


@wp.kernel
def _measure_reach(
    shape_body: wp.array[int],
    shape_transform: wp.array[wp.transform],
    shape_radius: wp.array[float],
    cache: Cache,
) -> None:
    shape = wp.tid()
    if shape_body[shape] >= 0:
        offset = wp.length(wp.transform_get_translation(shape_transform[shape]))
        wp.atomic_max(cache.body_reach, shape_body[shape], offset + shape_radius[shape])
