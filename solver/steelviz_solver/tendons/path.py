"""The length of each tendon, and its rate.

    fixed:    L = Σ coefficient·q                 L̇ = Σ coefficient·q̇
    spatial:  L = Σ (segments and arcs)/divisor    L̇ = Σ e·(v₂ - v₁)/divisor

q is a DOF's coordinate. A straight segment has the direction e, and v₁ and v₂ are the velocities
of the bodies at its ends. Arcs add nothing to L̇: the path is the shortest, so sliding a point of
contact along its surface changes L only to second order. Each pulley starts a branch, and sets its
divisor.
"""

import warp as wp

from steelviz_solver.compiling import STAGE_OPTIONS
from steelviz_solver.data.tendons import GuideType, PathNode, Paths, TendonArrays
from steelviz_solver.tendons.wrap import frame_of, wrap

wp.get_module(__name__).options.update(STAGE_OPTIONS)


@wp.kernel
def trace_paths(
    paths: Paths,
    arrays: TendonArrays,
    shape_poses: wp.array[wp.transform],
    poses: wp.array[wp.transform],
    q: wp.array[float],
) -> None:
    """Find one tendon's nodes and length."""
    tendon = wp.tid()
    route = paths.routes[tendon]
    origin = frame_of(shape_poses, wp.transform_identity(), route.origin)
    length = float(0.0)
    scale = float(1.0)
    last_site = int(-1)
    for at in range(route.guides[0], route.guides[1]):
        guide = paths.guides[at]
        node = PathNode()
        node.previous = -1
        if guide.kind == GuideType.JOINT:
            length += arrays.guide_value[at] * q[guide.coord]
        elif guide.kind == GuideType.PULLEY:
            scale = 1.0 / arrays.guide_value[at]
            last_site = -1
        elif guide.kind == GuideType.SITE:
            local = wp.transform_get_translation(arrays.guide_pose[at])
            node.enter = wp.transform_point(frame_of(poses, origin, guide.body), local)
            node.leave = node.enter
            node.previous = last_site
        node.scale = scale
        paths.nodes[at] = node
        if guide.kind == GuideType.SITE:
            if last_site >= 0 and last_site == at - 1:
                length += scale * wp.length(node.enter - paths.nodes[last_site].leave)
            elif last_site >= 0:
                length += scale * wrap(paths, arrays, poses, q, origin, last_site, at)
            last_site = at
    paths.lengths[tendon] = length
