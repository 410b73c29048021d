"""Friction that differs along and across: `steel:pair_friction_across` or `directed_friction`.

    (λ₁/μ₁)² + (λ₂/μ₂)² ≤ load²        sᵢ = μᵢ/max(μ₁, μ₂)        Jᵢ ← sᵢ·Jᵢ        λᵢ ← λᵢ/sᵢ

λ are the impulses of a pair of rows, and J their Jacobians. Scaled by s, the ellipse is a disk, and
the sweep dissipates the most on it as on any other. Reports take the scale out again.

The first axis is a shape's `steel:directed_friction_axis`, laid flat on the contact. A pair has
MuJoCo's: that of a capsule which lies on a plane. In all other cases it is the world's y, or its z
where the normal is within 60° of y.
"""

import warp as wp
from newton import GeoType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import Work
from steelviz_solver.spatial import perpendicular, world_axis

_THINNEST = 1e-4  # the least s


@wp.func
def ellipse_of(along: float, across: float) -> float:
    """Return a pair's lesser s, negated if it is s₁. A negative `across` is the same as `along`."""
    if across < 0.0 or across == along:
        return 1.0
    lesser = wp.max(wp.min(along, across) / wp.max(along, across), _THINNEST)
    return wp.where(along < across, -lesser, lesser)


@wp.func
def axis_scales(ellipse: float) -> wp.vec2:
    """Return s₁ and s₂, from a result of `ellipse_of`."""
    if ellipse < 0.0:
        return wp.vec2(-ellipse, 1.0)
    return wp.vec2(1.0, ellipse)


@inlined
def _own_axis(inputs: Inputs, work: Work, shape: int, otherwise: wp.vec3) -> wp.vec3:
    axis = inputs.steel.directed_friction_axis[shape]
    if wp.length_sq(axis) == 0.0:
        return otherwise
    frame = inputs.model.shape_transform[shape]
    if inputs.model.shape_body[shape] >= 0:
        frame = work.poses[inputs.model.shape_body[shape]] * frame
    return wp.transform_vector(frame, wp.normalize(axis))


@not_inlined
def first_axis(inputs: Inputs, work: Work, contact_index: int) -> wp.vec3:
    """Return the direction of the first friction row of a contact that has an ellipse."""
    contact = work.contacts[contact_index]
    axis = world_axis(wp.where(wp.abs(contact.normal[1]) < 0.5, 1, 2))
    model = inputs.model
    is_on_plane = model.shape_type[contact.shape_b] == GeoType.PLANE
    if contact.pair < 0:
        axis = _own_axis(inputs, work, contact.shape_b, axis)
        axis = _own_axis(inputs, work, contact.shape_a, axis)
    elif is_on_plane and model.shape_type[contact.shape_a] == GeoType.CAPSULE:
        frame = work.poses[contact.a] * model.shape_transform[contact.shape_a]
        axis = wp.transform_vector(frame, world_axis(2))
    flat = axis - contact.normal * wp.dot(axis, contact.normal)
    return wp.where(wp.length(flat) > 1e-6, wp.normalize(flat), perpendicular(contact.normal))
