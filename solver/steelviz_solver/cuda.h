// Leaner forms of a few of Warp's built-ins, for the stages of a step on CUDA. The kernels mean the
// same without this file, on the conditions in `cpu.h`.

namespace wp {

// Indexing with no stride, and no counting from the end. Only the solver's own arrays have entries
// of whole blocks, and those can be loaded four floats at a time.
template <typename T> CUDA_CALLABLE inline T* address(const array_t<T>& a, int i)
{
    if constexpr (sizeof(T) % 32 == 0) return (T*)__builtin_assume_aligned(a.data + i, 16);
    else return a.data + i;
}
template <typename T> CUDA_CALLABLE inline T& index(array_t<T>& a, int i) { return *address(a, i); }
template <typename T> CUDA_CALLABLE inline void array_store(const array_t<T>& a, int i, T value)
{
    *address(a, i) = value;
}

}
