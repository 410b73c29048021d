"""The threads that solve one world together: its lanes. A GPU has a warp of 32, and a CPU has one.

Code is written once for both. A loop over rows that are independent starts at `lane()` and steps
by `lane_count()`, what must go in order is left to lane 0, and `sync()` stands between the two.
With one lane these are constants, and cost nothing.
The parts for a CPU with 32 lanes serve the tests, in which Warp runs the lanes as fibers.
"""

import warp as wp

WARP = 32
RESIDENT_WARPS = 16  # that solve at once on one multiprocessor of a GPU
SHARED_WORDS = 768  # of four bytes; more would leave too little of the cache that it is taken from


@wp.func_native("return WP_TILE_THREAD_IDX;")
def lane() -> int:
    """Return this thread's number among its world's lanes."""


@wp.func_native("return WP_TILE_BLOCK_DIM;")
def lane_count() -> int:
    """Return the number of lanes, which is known to the compiler."""


@wp.func_native("""
#ifdef __CUDA_ARCH__
    __syncwarp();
#else
    WP_TILE_SYNC();
#endif
""")
def sync() -> None:
    """Wait for all lanes, and see what they have written."""


@wp.func_native("""
#ifdef __CUDA_ARCH__
    return __shfl_sync(0xffffffff, value, source);
#else
    if (WP_TILE_BLOCK_DIM == 1) return value;
    static float values[WP_TILE_BLOCK_DIM];
    values[WP_TILE_THREAD_IDX] = value;
    WP_TILE_SYNC();
    value = values[source];
    WP_TILE_SYNC();
    return value;
#endif
""")
def from_lane(value: float, source: int) -> float:
    """Return the `value` that the lane `source` has. All lanes must call this together."""


@wp.func_native("""
#ifdef __CUDA_ARCH__
    return __clz(__brev(~__ballot_sync(0xffffffff, holds)));
#else
    static bool all[WP_TILE_BLOCK_DIM];
    all[WP_TILE_THREAD_IDX] = holds;
    WP_TILE_SYNC();
    int count = 0;
    while (count < WP_TILE_BLOCK_DIM && all[count]) ++count;
    WP_TILE_SYNC();
    return count;
#endif
""")
def leading_lanes(holds: bool) -> int:
    """Return how many lanes come before the first for which this is false. All must call it."""


@wp.func_native(f"""
#ifdef __CUDA_ARCH__
    __shared__ __align__(32) float words[{SHARED_WORDS}];
#else
    static float words[{SHARED_WORDS}];
#endif
    return (wp::uint64)words;
""")
def shared_memory() -> wp.uint64:
    """Return the address of `SHARED_WORDS` words in the memory that the lanes share."""
