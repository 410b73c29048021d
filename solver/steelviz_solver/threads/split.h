// Lets several threads each run a range of a launch on the CPU.

// Warp counts `size` tasks from 0. A range is launched with its end as the shape and its length as
// the size. In a whole launch the two are equal, or else the launch is tiled.
#undef builtin_tid1d
#define builtin_tid1d() \
    (wp::linear_tid<wp_linear_tid>(task_index, dim) \
     + static_cast<int>(dim.coord_mult == 1 ? dim.shape[0] - dim.size : 0))

namespace wp {

// Warp's atomics are plain reads and writes on a CPU. These are the ones that shared launches use.
template <typename T> inline T atomic_add(const array_t<T>& a, int i, T value)
{
    return __atomic_fetch_add(&index(a, i), value, __ATOMIC_RELAXED);
}
template <typename T> inline T atomic_add(const array_t<T>& a, int i, int j, T value)
{
    return __atomic_fetch_add(&index(a, i, j), value, __ATOMIC_RELAXED);
}
template <typename T> inline T atomic_or(const array_t<T>& a, int i, T value)
{
    return __atomic_fetch_or(&index(a, i), value, __ATOMIC_RELAXED);
}

}
