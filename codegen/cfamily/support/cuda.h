// CUDA kernels.

//: .
#ifdef __CUDACC_RTC__
typedef unsigned char uint8_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif

//: SC_INLINE
#define SC_INLINE static __device__ __forceinline__

//: SC_INFINITY
#define SC_INFINITY __int_as_float(0x7f800000)

//: SC_NAN
#define SC_NAN __int_as_float(0x7fc00000)

//: SC_POPCOUNT
#define SC_POPCOUNT __popcll

//: sc_j0_$t:j0 sc_j1_$t:j1 | f32 f64
SC_INLINE $T $name($T x) { return $1$f(x); }

//: sc_fault
// Records a fault, unless one is known. A single store keeps the id with its value, and may stand beside shuffles.
SC_INLINE int sc_fault(sc_fault_word *word, int id, int64_t value) {
    if (word->id == 0) {
        asm volatile("st.v2.b64 [%0], {%1, %2};" : : "l"(word), "l"((int64_t)id), "l"(value) : "memory");
        if (word->bell) *(int *)word->bell = 1;
    }
    return 0;
}

//: sc_atomic_add_$t | i32 u32 f32
SC_INLINE void $name($T *cell, $T x) { atomicAdd(cell, x); }

//: sc_atomic_add_$t | f32x
SC_INLINE void $name(float *cells, $T x) {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
    atomicAdd(($T *)cells, x);
#else
    for (int i = 0; i < $LANES; i++) atomicAdd(cells + i, (&x.x)[i]);
#endif
}

//: sc_atomic_add_$t | i64 u64
SC_INLINE void $name($T *cell, $T x) { atomicAdd((unsigned long long *)cell, (unsigned long long)x); }

//: sc_atomic_add_$t | f64
SC_INLINE void $name(double *cell, double x) {
#if __CUDA_ARCH__ >= 600
    atomicAdd(cell, x);
#else
    unsigned long long *word = (unsigned long long *)cell, seen = *word, before;
    do {
        before = seen;
        seen = atomicCAS(word, before, __double_as_longlong(__longlong_as_double(before) + x));
    } while (seen != before);
#endif
}

//: sc_atomic_add_$t | u8
// Adds within the 32-bit word that holds the cell.
SC_INLINE void $name(uint8_t *cell, uint8_t x) {
    unsigned place = (uint64_t)cell & 3, lane = 255u << 8 * place;
    unsigned *word = (unsigned *)(cell - place), seen = *word, before;
    do {
        before = seen;
        seen = atomicCAS(word, before, (before & ~lane) | ((before + ((unsigned)x << 8 * place)) & lane));
    } while (seen != before);
}
