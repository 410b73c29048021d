"""Newton's test of a list of pairs, in a form that suits a CPU.

Newton gives each pair a thread, which asks first whether its bodies may collide. But nearly all of
a robot's pairs are apart. So one loop tests their boxes, with a single branch for each pair.
"""

import warp as wp
from newton._src.geometry.broad_phase_common import (
    is_shape_pair_immovable_filtered,
    is_shape_pair_same_body_filtered,
)

from steelviz_solver.compiling import GEOMETRY_OPTIONS

wp.get_module(__name__).options.update(GEOMETRY_OPTIONS)


@wp.func_native("""
#ifdef __CUDA_ARCH__
    return true;  // it is never launched there, but `wp.force_load` may compile it
#else
    using triple = float __attribute__((ext_vector_type(3)));
    auto read = [](const wp::vec3& v) { return triple{v.c[0], v.c[1], v.c[2]}; };
    auto meets = (read(lower.data[a]) <= read(upper.data[b]))
        & (read(lower.data[b]) <= read(upper.data[a]));
    return __builtin_reduce_and(meets);
#endif
""")
def _overlap(lower: wp.array[wp.vec3], upper: wp.array[wp.vec3], a: int, b: int) -> bool:
    """Return whether two shapes' boxes meet. It compares the three axes at once."""


@wp.kernel
def find_candidates(
    shape_bounding_box_lower: wp.array[wp.vec3],
    shape_bounding_box_upper: wp.array[wp.vec3],
    nxn_shape_pair: wp.array[wp.vec2i],
    shape_body: wp.array[int],
    body_flags: wp.array[int],
    include_static_kinematic_pairs: bool,
    candidate_pair: wp.array[wp.vec2i],
    candidate_pair_count: wp.array[int],
) -> None:
    """Append the pairs that may touch, for which there must be room. The names are Newton's."""
    count = int(candidate_pair_count[0])
    for index in range(len(nxn_shape_pair)):
        pair = nxn_shape_pair[index]
        if not _overlap(shape_bounding_box_lower, shape_bounding_box_upper, pair[0], pair[1]):
            continue
        if is_shape_pair_same_body_filtered(pair[0], pair[1], shape_body):
            continue
        if not is_shape_pair_immovable_filtered(
            pair[0], pair[1], shape_body, body_flags, include_static_kinematic_pairs
        ):
            candidate_pair[count] = pair
            count += 1
    candidate_pair_count[0] = count
