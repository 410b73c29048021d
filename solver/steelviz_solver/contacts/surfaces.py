"""Answers questions about a shape's surface near a point: where it is, and which way it faces."""

import warp as wp
from newton import GeoType

from steelviz_solver.compiling import inlined, not_inlined
from steelviz_solver.contacts.anchors import ALIGNED
from steelviz_solver.contacts.gather import pose_of
from steelviz_solver.data.inputs import Inputs
from steelviz_solver.data.work import Work
from steelviz_solver.spatial import into_frame, is_within, world_axis

_FAR = 1e9  # m
_ON_END = 0.1  # rad: a cylinder that leans less stands on its end, and does not roll


@wp.struct
class Nearest:
    offset: wp.vec3  # m, from the shape's nearest point
    face: wp.vec3  # the outward normal of a face at that point


@wp.func
def _on_segment(point: wp.vec3, a: wp.vec3, b: wp.vec3) -> wp.vec3:
    along = wp.dot(point - a, b - a) / wp.max(wp.length_sq(b - a), 1e-30)
    return a + wp.clamp(along, 0.0, 1.0) * (b - a)


@wp.func
def _shorter(a: wp.vec3, b: wp.vec3) -> wp.vec3:
    return wp.where(wp.length_sq(b) < wp.length_sq(a), b, a)


@wp.func
def _remoteness(nearest: Nearest) -> float:
    """Return the distance, less a little that favours the triangle that faces the point."""
    return wp.length(nearest.offset) - 0.02 * wp.abs(wp.dot(nearest.offset, nearest.face))


@not_inlined
def _or_triangle(best: Nearest, point: wp.vec3, a: wp.vec3, b: wp.vec3, c: wp.vec3) -> Nearest:
    """Return the nearer of `best` and the triangle."""
    normal = wp.normalize(wp.cross(b - a, c - a))
    inside = wp.vec3(
        wp.dot(wp.cross(b - a, point - a), normal),
        wp.dot(wp.cross(c - b, point - b), normal),
        wp.dot(wp.cross(a - c, point - c), normal),
    )
    offset = normal * wp.dot(point - a, normal)
    if wp.min(inside) <= 0.0:
        offset = _shorter(point - _on_segment(point, a, b), point - _on_segment(point, b, c))
        offset = _shorter(offset, point - _on_segment(point, c, a))
    if _remoteness(Nearest(offset, normal)) < _remoteness(best):
        return Nearest(offset, normal)
    return best


@wp.func
def _on_mesh(mesh: wp.uint64, scale: wp.vec3, point: wp.vec3, reach: float) -> Nearest:
    centre = wp.cw_div(point, scale)
    half = wp.cw_div(wp.vec3(reach), wp.abs(scale))
    best = Nearest(wp.vec3(_FAR), wp.vec3())
    query = wp.mesh_query_aabb(mesh, centre - half, centre + half)
    face = int(0)
    while wp.mesh_query_aabb_next(query, face):
        a = wp.cw_mul(wp.mesh_get_point(mesh, 3 * face), scale)
        b = wp.cw_mul(wp.mesh_get_point(mesh, 3 * face + 1), scale)
        c = wp.cw_mul(wp.mesh_get_point(mesh, 3 * face + 2), scale)
        best = _or_triangle(best, point, a, b, c)
    return Nearest(best.offset, best.face * wp.sign(scale[0] * scale[1] * scale[2]))


@inlined
def _grid_point(inputs: Inputs, index: int, row: int, column: int) -> wp.vec3:
    field = inputs.model.heightfield_data[index]
    share = inputs.model.heightfield_elevations[field.data_offset + row * field.ncol + column]
    return wp.vec3(
        field.hx * (2.0 * float(column) / float(field.ncol - 1) - 1.0),
        field.hy * (2.0 * float(row) / float(field.nrow - 1) - 1.0),
        field.min_z + share * (field.max_z - field.min_z),
    )


@wp.func
def _cells_near(place: float, reach: float, half: float, points: int) -> wp.vec2i:
    """The first cell within reach along one axis of a grid, and the one after the last."""
    cells = float(points - 1)
    middle = (place / half + 1.0) * 0.5 * cells
    spread = reach / wp.abs(half) * 0.5 * cells
    first = wp.clamp(middle - spread, 0.0, cells - 1.0)
    last = wp.clamp(middle + spread, 0.0, cells - 1.0)
    return wp.vec2i(wp.max(int(first), 0), wp.min(int(last) + 1, points - 1))


@inlined
def _on_heightfield(inputs: Inputs, index: int, point: wp.vec3, reach: float) -> Nearest:
    field = inputs.model.heightfield_data[index]
    rows = _cells_near(point[1], reach, field.hy, field.nrow)
    columns = _cells_near(point[0], reach, field.hx, field.ncol)
    best = Nearest(wp.vec3(_FAR), wp.vec3())
    for row in range(rows[0], rows[1]):
        for column in range(columns[0], columns[1]):
            low = _grid_point(inputs, index, row, column)
            high = _grid_point(inputs, index, row + 1, column + 1)
            for side in range(0, 2, 1):  # Newton cuts a cell along this diagonal
                corner = _grid_point(inputs, index, row + side, column + 1 - side)
                best = _or_triangle(best, point, low, corner, high)
    return Nearest(best.offset, best.face * wp.sign(best.face[2]))


@wp.func
def _beyond(offset: wp.vec3, radius: float) -> wp.vec3:
    return wp.normalize(offset) * wp.max(wp.length(offset) - radius, 0.0)


@wp.func
def _from_primitive(kind: int, size: wp.vec3, point: wp.vec3) -> wp.vec3:
    if kind == GeoType.BOX:
        return point - wp.max(-size, wp.min(point, size))
    if kind == GeoType.PLANE and size[0] > 0.0 and size[1] > 0.0:
        half = wp.vec3(0.5 * size[0], 0.5 * size[1], 0.0)
        return point - wp.max(-half, wp.min(point, half))
    if kind == GeoType.SPHERE:
        return _beyond(point, size[0])
    axial = wp.vec3(0.0, 0.0, point[2] - wp.clamp(point[2], -size[1], size[1]))
    radial = wp.vec3(point[0], point[1], 0.0)
    if kind == GeoType.CAPSULE:
        return _beyond(radial + axial, size[0])
    if kind == GeoType.CYLINDER and size[2] == 0.0:
        return _beyond(radial, size[0]) + axial
    return wp.vec3(_FAR)


@inlined
def is_triangles(inputs: Inputs, shape: int) -> bool:
    kind = inputs.model.shape_type[shape]
    return kind == GeoType.MESH or kind == GeoType.HFIELD


@inlined
def _shape_pose(inputs: Inputs, work: Work, shape: int) -> wp.transform:
    return pose_of(work.poses, inputs.model.shape_body[shape]) * inputs.model.shape_transform[shape]


@not_inlined
def probe(inputs: Inputs, work: Work, shape: int, point: wp.vec3, reach: float) -> Nearest:
    """Find what is nearest to `point` on the shape, in the world's frame.

    The result is zero inside a primitive, where nothing is within `reach`, and for a cone, an
    ellipsoid, a barrel and an endless plane.
    """
    model = inputs.model
    pose = _shape_pose(inputs, work, shape)
    local = into_frame(pose, point)
    kind = model.shape_type[shape]
    size = model.shape_scale[shape]
    best = Nearest(_from_primitive(kind, size, local), wp.vec3())
    axis = int(wp.argmax(wp.abs(best.offset)))
    if kind == GeoType.BOX or axis == 2:
        best.face = world_axis(axis) * wp.sign(best.offset[axis])
    if kind == GeoType.SPHERE or kind == GeoType.CAPSULE:
        best.face = wp.normalize(best.offset)
    if kind == GeoType.CYLINDER and axis < 2:
        best.face = wp.normalize(wp.vec3(best.offset[0], best.offset[1], 0.0))
    if kind == GeoType.MESH or kind == GeoType.CONVEX_MESH:
        best = _on_mesh(model.shape_source_ptr[shape], size, local, reach)
    if kind == GeoType.HFIELD:
        best = _on_heightfield(inputs, model.shape_heightfield_index[shape], local, reach)
    if not is_within(best.offset, reach):
        return Nearest()
    return Nearest(wp.transform_vector(pose, best.offset), wp.transform_vector(pose, best.face))


@not_inlined
def clearance(inputs: Inputs, work: Work, shape: int, point: wp.vec3, reach: float) -> Nearest:
    """Do as `probe`, with no offset inside a mesh either, and no face where an edge is nearest."""
    found = probe(inputs, work, shape, point, reach)
    facing = wp.dot(found.offset, found.face)
    if facing < 0.0 and is_triangles(inputs, shape):  # a hull may be wound either way
        return Nearest()
    if wp.abs(facing) > ALIGNED * wp.length(found.offset):
        # A short offset's own direction is coarse.
        return Nearest(found.face * facing, found.face * wp.sign(facing))
    return Nearest(found.offset, wp.vec3())


@not_inlined
def rolled(inputs: Inputs, work: Work, shape: int, point: wp.vec3, direction: wp.vec3) -> wp.vec3:
    """Move a point of a curved shape over its surface, to where that faces `direction`.

    Newton gives a sphere's or a capsule's point on its centre line, so those need no moving.
    """
    kind = inputs.model.shape_type[shape]
    pose = _shape_pose(inputs, work, shape)
    local = into_frame(pose, point)
    facing = wp.quat_rotate_inv(wp.transform_get_rotation(pose), direction)
    if kind == GeoType.ELLIPSOID:
        size = inputs.model.shape_scale[shape]
        return wp.transform_point(pose, wp.cw_mul(size, wp.normalize(wp.cw_mul(size, facing))))
    radial = wp.vec2(facing[0], facing[1])
    if (kind == GeoType.CYLINDER or kind == GeoType.CONE) and wp.length(radial) > _ON_END:
        radial = wp.normalize(radial) * wp.length(wp.vec2(local[0], local[1]))
        return wp.transform_point(pose, wp.vec3(radial[0], radial[1], local[2]))
    return point


@inlined
def crest(inputs: Inputs, work: Work, shape: int, point: wp.vec3, up: wp.vec3) -> wp.vec3:
    """Return the top of a round shape near a point of its surface; of any other, that point."""
    kind = inputs.model.shape_type[shape]
    if kind != GeoType.SPHERE and kind != GeoType.CAPSULE:
        return rolled(inputs, work, shape, point, up)
    pose = _shape_pose(inputs, work, shape)
    size = inputs.model.shape_scale[shape]
    half = wp.where(kind == GeoType.CAPSULE, size[1], 0.0)
    centre = wp.vec3(0.0, 0.0, wp.clamp(into_frame(pose, point)[2], -half, half))
    return wp.transform_point(pose, centre) + size[0] * up
