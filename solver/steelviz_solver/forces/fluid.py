"""The drag and lift of a fluid on boxes and ellipsoids, by MuJoCo's two models.

A shape has the half sizes r, and moves through the fluid with v and ω in its own axes. The fluid
has the density ρ and the viscosity μ. Both models have Stokes's drag on a sphere of the mean r:

    f = -6π·μ·r̄·v        τ = -8π·μ·r̄³·ω

A box adds, for each axis i and the other two j and k:

    fᵢ = -2·ρ·rⱼ·rₖ·|vᵢ|·vᵢ        τᵢ = -ρ·rᵢ·(rⱼ⁴ + rₖ⁴)·|ωᵢ|·ωᵢ/2

An ellipsoid has the volume V and the greatest section Â. Seen along v, its outline has the area A
and lies in a plane with the normal n. It carries the fluid's momentum (p, l), and adds:

    drag          f = -ρ·‖v‖·(C_blunt·A + C_slender·(Â - A))·v
                  τ = -ρ·‖(C_angular·Iᵢ + C_slender·(Î - Iᵢ))·ωᵢ‖·ω    Iᵢ = 8π/15·rᵢ·max(rⱼ, rₖ)⁴
    Kutta's lift  f = C_Kutta·ρ·A·(n·v/‖v‖)·(n×v)×v
    Magnus's      f = C_Magnus·ρ·V·ω×v
    added mass    f = p×ω        τ = p×v + l×ω

Î is the Iᵢ of the middle axis. The drag is -D·(v, ω) with a diagonal D, and h·D is added to the
body's inertia in H̃. That makes it implicit, and stable at any step h. Lift does no work, and is
explicit. The force and the torque on each body are then two rows with fixed impulses.
"""

import warp as wp

from steelviz_solver.compiling import STAGE_OPTIONS, inlined
from steelviz_solver.data.carry import Carry
from steelviz_solver.data.forces import DragArrays, Fluid, Listing
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.plan import Plan
from steelviz_solver.data.work import EndType, SpatialInertia, Work
from steelviz_solver.dynamics.factor import with_child
from steelviz_solver.forces.ends import list_force, new_force
from steelviz_solver.kinds import RowKind
from steelviz_solver.rows.row import is_active, new_source, with_ends
from steelviz_solver.spatial import rotation_matrix, velocity_at, wrench_from

wp.get_module(__name__).options.update(STAGE_OPTIONS)

ROWS_PER_BODY = 2


@wp.struct
class Flow:
    """What the fluid does to one shape, in that shape's axes."""

    linear: wp.vec3  # the diagonal of D, in kg/s
    angular: wp.vec3  # in kg·m²/s
    lift: wp.vec3  # N
    torque: wp.vec3  # N·m, beside the drag


@wp.func
def _next(r: wp.vec3) -> wp.vec3:
    """Return rⱼ for each i."""
    return wp.vec3(r[1], r[2], r[0])


@wp.func
def _fourth(r: wp.vec3) -> wp.vec3:
    return wp.cw_mul(wp.cw_mul(r, r), wp.cw_mul(r, r))


@wp.func
def _on_box(r: wp.vec3, density: float, v: wp.vec3, spin: wp.vec3) -> Flow:
    flow = Flow()
    flow.linear = 2.0 * density * wp.cw_mul(wp.cw_mul(_next(r), _next(_next(r))), wp.abs(v))
    moments = wp.cw_mul(r, _fourth(_next(r)) + _fourth(_next(_next(r))))
    flow.angular = 0.5 * density * wp.cw_mul(moments, wp.abs(spin))
    return flow


@inlined
def _on_ellipsoid(arrays: DragArrays, entry: int, v: wp.vec3, spin: wp.vec3) -> Flow:
    r = arrays.drag_radii[entry]
    density = arrays.drag_density[entry]
    c = arrays.drag_coefficients[entry]
    sections = wp.pi * wp.cw_mul(_next(r), _next(_next(r)))
    widest = wp.max(sections)
    # As shares of the widest, or an insect's wing would underflow.
    shares = sections / wp.max(widest, 1e-30)
    heading = wp.normalize(v)
    seen = wp.cw_mul(shares, heading)
    normal = wp.cw_mul(shares, seen)
    area = widest * wp.length(normal) / wp.max(wp.length(seen), 1e-18)
    normal = wp.normalize(normal)

    moments = (8.0 * wp.pi / 15.0) * wp.cw_mul(r, _fourth(wp.max(_next(r), _next(_next(r)))))
    turning = c[2] * moments + c[1] * (wp.vec3(wp.max(moments)) - moments)
    scale = wp.max(wp.max(moments), 1e-36)
    flow = Flow()
    flow.linear = wp.vec3(density * wp.length(v) * (c[0] * area + c[1] * (widest - area)))
    flow.angular = wp.vec3(density * scale * wp.length(wp.cw_mul(turning / scale, spin)))

    displaced = arrays.drag_displaced[entry] * density
    momentum = wp.cw_mul(wp.spatial_top(displaced), v)
    volume = (4.0 * wp.pi / 3.0) * r[0] * r[1] * r[2]
    kutta = c[3] * area * wp.dot(normal, heading) * wp.cross(wp.cross(normal, v), v)
    flow.lift = density * (kutta + c[4] * volume * wp.cross(spin, v)) + wp.cross(momentum, spin)
    flow.torque = wp.cross(momentum, v)
    flow.torque += wp.cross(wp.cw_mul(wp.spatial_bottom(displaced), spin), spin)
    return flow


@wp.kernel
def find_drag(h: float, work: Work, fluid: Fluid, arrays: DragArrays) -> None:
    """Sum the fluid's wrench on one body, and write its h·D to `work.added_inertias`."""
    body = wp.tid()
    motion = work.motions[body]
    total = wp.spatial_vector()
    added = SpatialInertia()
    for at in range(fluid.ranges[body][0], fluid.ranges[body][1]):
        entry = fluid.entries[at]
        pose = work.poses[body] * arrays.drag_pose[entry]
        turn = rotation_matrix(wp.transform_get_rotation(pose))
        lever = wp.transform_get_translation(pose) - motion.centre
        v = (velocity_at(motion.twist, lever) - arrays.drag_wind[entry]) * turn
        spin = wp.spatial_bottom(motion.twist) * turn

        r = arrays.drag_radii[entry]
        flow = _on_box(r, arrays.drag_density[entry], v, spin)
        if arrays.drag_is_ellipsoid[entry]:
            flow = _on_ellipsoid(arrays, entry, v, spin)
        mean = (r[0] + r[1] + r[2]) / 3.0
        stokes = wp.pi * arrays.drag_viscosity[entry] * mean
        linear = flow.linear + wp.vec3(6.0 * stokes)
        angular = flow.angular + wp.vec3(8.0 * stokes * mean * mean)

        force = turn * (flow.lift - wp.cw_mul(linear, v))
        torque = turn * (flow.torque - wp.cw_mul(angular, spin))
        total += wrench_from(wp.spatial_vector(force, torque), lever)
        own = SpatialInertia()
        own.linear = turn * wp.diag(h * linear) * wp.transpose(turn)
        own.angular = turn * wp.diag(h * angular) * wp.transpose(turn)
        added = with_child(added, own, lever)
    fluid.wrenches[body] = total
    work.added_inertias[body] = added


@wp.kernel
def list_drag(
    plan: Plan, inputs: Inputs, carry: Carry, work: Work, bodies: Listing, fluid: Fluid
) -> None:
    """List the fluid's force and torque on each of a world's bodies."""
    world = wp.tid()
    for at in range(bodies.ranges[world][0], bodies.ranges[world][1]):
        body = bodies.entries[at]
        if not is_active(plan, inputs, carry, body):
            continue
        centre = work.motions[body].centre
        wrench = fluid.wrenches[body]
        for part in range(ROWS_PER_BODY):
            load = wp.where(part == 0, wp.spatial_top(wrench), wp.spatial_bottom(wrench))
            size = wp.max(wp.abs(load))
            if size > 1e-30:
                form = wp.where(part == 0, int(EndType.FORCE), int(EndType.TORQUE))
                blank = new_source(RowKind.DRAG, -1, part, 0.0)
                source = with_ends(blank, form, body, -1, centre, centre, wp.normalize(load / size))
                force = new_force(size * wp.length(load / size))
                list_force(plan, carry, work, world, body, source, force, 0.0, inputs.h)
