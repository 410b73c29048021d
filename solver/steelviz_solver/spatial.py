"""Six-vectors and frames. A twist is (v, ω) and a wrench (f, τ), in the world's axes."""

import warp as wp


@wp.func
def velocity_at(twist: wp.spatial_vector, lever: wp.vec3) -> wp.vec3:
    """Return the velocity of the point at the far end of `lever`."""
    return wp.spatial_top(twist) + wp.cross(wp.spatial_bottom(twist), lever)


@wp.func
def twist_at(twist: wp.spatial_vector, lever: wp.vec3) -> wp.spatial_vector:
    """Return the same motion, expressed at the far end of `lever`."""
    return wp.spatial_vector(velocity_at(twist, lever), wp.spatial_bottom(twist))


@wp.func
def wrench_from(wrench: wp.spatial_vector, lever: wp.vec3) -> wp.spatial_vector:
    """Express a wrench that acts at the far end of `lever` at its near end."""
    force = wp.spatial_top(wrench)
    return wp.spatial_vector(force, wp.spatial_bottom(wrench) + wp.cross(lever, force))


@wp.func
def rotation_vector(rotation: wp.quat) -> wp.vec3:
    """Return axis times angle, the short way round."""
    axis = wp.vec3(rotation[0], rotation[1], rotation[2]) * wp.sign(rotation[3])
    sine = wp.length(axis)
    if sine < 1e-4:
        return 2.0 * axis
    return axis * (2.0 * wp.atan2(sine, wp.abs(rotation[3])) / sine)


@wp.func
def rotation_matrix(rotation: wp.quat) -> wp.mat33:
    """Return what `wp.quat_to_matrix` does, in a third of the operations."""
    v = wp.vec3(rotation[0], rotation[1], rotation[2])
    p = 2.0 * v
    s = p * rotation[3]
    c = 2.0 * rotation[3] * rotation[3] - 1.0
    return wp.matrix_from_rows(
        wp.vec3(p[0] * v[0] + c, p[0] * v[1] - s[2], p[0] * v[2] + s[1]),
        wp.vec3(p[0] * v[1] + s[2], p[1] * v[1] + c, p[1] * v[2] - s[0]),
        wp.vec3(p[0] * v[2] - s[1], p[1] * v[2] + s[0], p[2] * v[2] + c),
    )


@wp.func
def into_frame(pose: wp.transform, point: wp.vec3) -> wp.vec3:
    """Return a point of the world in the frame of `pose`."""
    offset = point - wp.transform_get_translation(pose)
    return wp.quat_rotate_inv(wp.transform_get_rotation(pose), offset)


@wp.func
def perpendicular(unit: wp.vec3) -> wp.vec3:
    """Return a unit vector at right angles to `unit`."""
    across = wp.vec3(unit[1], -unit[0], 0.0)  # unit × z
    if wp.abs(unit[2]) > 0.9:
        across = wp.vec3(0.0, unit[2], -unit[1])  # unit × x
    return wp.normalize(across)


@wp.func
def is_within(vector: wp.vec3, radius: float) -> bool:
    return wp.length_sq(vector) <= radius * radius


@wp.func
def world_axis(index: int) -> wp.vec3:
    return wp.vec3(float(index == 0), float(index == 1), float(index == 2))


@wp.func
def read_vec3(values: wp.array[float], start: int) -> wp.vec3:
    return wp.vec3(values[start], values[start + 1], values[start + 2])


@wp.func
def read_quat(values: wp.array[float], start: int) -> wp.quat:
    return wp.quat(values[start], values[start + 1], values[start + 2], values[start + 3])
