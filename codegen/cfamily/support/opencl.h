// OpenCL kernels.

//: double double2 double4
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

//: atom_add atom_cmpxchg
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

//: SC_INLINE
#define SC_INLINE static inline

//: SC_PIPELINED
// PoCL 3.1 vectorises such a kernel's work-items wrongly.
#ifdef POCL_DEVICE_ADDRESS_BITS
#define SC_PIPELINED __attribute__((optnone))
#else
#define SC_PIPELINED
#endif

//: SC_POPCOUNT
#define SC_POPCOUNT popcount

//: SC_PTX_global:global SC_PTX_local:shared
#define $name "$1"

//: sc_fault
// Records a fault, unless one is known.
SC_INLINE int sc_fault(__global sc_fault_word *word, int id, long value) {
    if (word->id != 0) return 0;
#ifdef __NV_CL_C_VERSION // where an atomic must not stand beside shuffles
    *(__global long2 *)word = (long2)(id, value);
#else
    if (atomic_cmpxchg(&word->id, 0, id) == 0) word->value = value;
#endif
    return 0;
}

//: sc_global_add_$t:__global sc_local_add_$t:__local | i32 u32
SC_INLINE void $name($1 $T *cell, $T x) { atomic_add(cell, x); }

//: sc_global_add_$t:__global sc_local_add_$t:__local | i64 u64
SC_INLINE void $name($1 $T *cell, $T x) { atom_add(cell, x); }

//: sc_global_add_$t:global sc_local_add_$t:local | f32
SC_INLINE void $name(__$1 float *cell, float x) {
#ifdef cl_nv_pragma_unroll // NVIDIA's compiler, which takes PTX
    __asm__ volatile("red." SC_PTX_$1 ".add.f32 [%0], %1;" : : "l"(cell), "f"(x) : "memory");
#else
    sc_$1_retry_$t(cell, x);
#endif
}

//: sc_global_add_$t | f32x
SC_INLINE void $name(__global float *cells, $T x) {
#if defined SC_VECTOR_ATOMICS && $LANES == 4 // PTX 8.1, from compute capability 9.0 on
    __asm__ volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" : : "l"(cells), "f"(x.x), "f"(x.y), "f"(x.z), "f"(x.w) : "memory");
#elif defined SC_VECTOR_ATOMICS
    __asm__ volatile("red.global.add.v2.f32 [%0], {%1, %2};" : : "l"(cells), "f"(x.x), "f"(x.y) : "memory");
#else
    for (int i = 0; i < $LANES; i++) sc_global_add_$e(cells + i, ((float *)&x)[i]);
#endif
}

//: sc_global_add_$t:global sc_local_add_$t:local | f64
SC_INLINE void $name(__$1 double *cell, double x) {
#ifdef cl_nv_pragma_unroll // NVIDIA's compiler, which takes PTX
    __asm__ volatile("red." SC_PTX_$1 ".add.f64 [%0], %1;" : : "l"(cell), "d"(x) : "memory");
#else
    sc_$1_retry_$t(cell, x);
#endif
}

//: sc_global_retry_$t:__global sc_local_retry_$t:__local | f32 f64
// Adds by exchanging the cell's bits, until no other thread comes in between.
SC_INLINE void $name($1 $T *cell, $T x) {
    volatile $1 $U *word = (volatile $1 $U *)cell;
    $U seen = *word, before;
    do {
        before = seen;
        seen = sc_exchange_$t(word, before, as_$U(as_$T(before) + x));
    } while (seen != before);
}

//: sc_exchange_$t | f32
#define $name atomic_cmpxchg

//: sc_exchange_$t | f64
#define $name atom_cmpxchg

//: sc_global_add_$t:__global sc_local_add_$t:__local | u8
// Adds within the 32-bit word that holds the cell.
SC_INLINE void $name($1 uchar *cell, uchar x) {
    uint place = (size_t)cell & 3, lane = 255u << 8 * place;
    volatile $1 uint *word = (volatile $1 uint *)(cell - place);
    uint seen = *word, before;
    do {
        before = seen;
        seen = atomic_cmpxchg(word, before, (before & ~lane) | ((before + ((uint)x << 8 * place)) & lane));
    } while (seen != before);
}
