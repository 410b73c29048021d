// Leaner forms of a few of Warp's built-ins, for the stages of a step on a CPU. The kernels mean the
// same without this file, as they do on CUDA, provided that they use no negative index, and that no
// array of one dimension has gaps.

namespace wp {

// A range comes back from its function packed into two registers, which hides its step from the
// compiler, and so the shape of every loop. A type with a copy constructor is not packed.
struct counter {
    int next = 0, end = 0, step = 1;
    counter() {}
    counter(int end) : end(end) {}
    counter(int first, int end, int step = 1) : next(first), end(end), step(step) {}
    counter(const counter& other) : next(other.next), end(other.end), step(other.step) {}
};
inline bool iter_cmp(const counter& c) { return c.step > 0 ? c.next < c.end : c.next > c.end; }
inline int iter_next(counter& c) { return (c.next += c.step) - c.step; }
#define range_t counter
#define range(...) counter(__VA_ARGS__)

// Indexing with no stride, and no counting from the end: either takes longer than the access.
template <typename T> inline T* address(const array_t<T>& a, int i) { return a.data + i; }
template <typename T> inline T* address(const array_t<T>& a, int i, int j)
{
    return data_at_byte_offset(a, byte_offset(a, i, j));
}
template <typename T> inline T& index(array_t<T>& a, int i) { return *address(a, i); }
template <typename T> inline T& index(array_t<T>& a, int i, int j) { return *address(a, i, j); }
template <typename T> inline void array_store(const array_t<T>& a, int i, T value)
{
    *address(a, i) = value;
}

// Warp joins the branches of every `if` with this. Its own picks between two addresses, and so keeps
// both values in memory.
template <typename T> __attribute__((always_inline)) inline T where(const bool& c, const T& a, const T& b)
{
    if (c) return a;
    return b;
}

// A block of eight floats as one register. Left to itself, the compiler finds this only at times.
using block = vec_t<8, float>;
using twists = mat_t<6, 8, float>;
using lanes = float __attribute__((vector_size(32), aligned(4), may_alias));
#define LANES(floats) (*(lanes*)(floats))
#define RETURN_BLOCK(value) block result; LANES(result.c) = (value); return result

inline block add(block a, block b) { RETURN_BLOCK(LANES(a.c) + LANES(b.c)); }
inline block sub(block a, block b) { RETURN_BLOCK(LANES(a.c) - LANES(b.c)); }
inline block cw_mul(block a, block b) { RETURN_BLOCK(LANES(a.c) * LANES(b.c)); }
inline block mul(block a, float scale) { RETURN_BLOCK(LANES(a.c) * scale); }
inline block max(block a, block b) { RETURN_BLOCK(LANES(a.c) > LANES(b.c) ? LANES(a.c) : LANES(b.c)); }
inline block extract(const twists& m, int row) { RETURN_BLOCK(LANES(m.data[row])); }
inline void add_inplace(twists& m, int row, block& a) { LANES(m.data[row]) += LANES(a.c); }
inline float dot(block a, block b)
{
    lanes all = LANES(a.c) * LANES(b.c);
    auto four = __builtin_shufflevector(all, all, 0, 1, 2, 3) + __builtin_shufflevector(all, all, 4, 5, 6, 7);
    auto two = four + __builtin_shufflevector(four, four, 2, 3, 2, 3);
    return two[0] + two[1];
}

}
