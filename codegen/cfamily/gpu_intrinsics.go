package cfamily

import (
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
)

// gpuSpelling is how the two GPU dialects write an intrinsic.
//
// A template is a call, a member access, a cast, or an expression in parentheses. In it $0 to $9 are the
// arguments, $x is the letter x, y or z that a constant first argument numbers, $T is the C type of the
// result (of the first argument, if there is no result) and $t is that type's name in the language.
// A helper is text that is printed once for each such type, before the kernels, and may use $T and $t.
// Its names start with "sc_".
type gpuSpelling struct {
	cuda, openCL             string
	cudaHelper, openCLHelper string
}

var gpuIntrinsics = map[ir.Intrinsic]gpuSpelling{
	loop.LocalID:     {cuda: "(int32_t)threadIdx.$x", openCL: "(int)get_local_id($0)"},
	loop.GroupID:     {cuda: "(int32_t)blockIdx.$x", openCL: "(int)get_group_id($0)"},
	loop.GroupCount:  {cuda: "(int32_t)gridDim.$x", openCL: "(int)get_num_groups($0)"},
	loop.Barrier:     {cuda: "__syncthreads()", openCL: "barrier(CLK_LOCAL_MEM_FENCE)"},
	loop.FullBarrier: {cuda: "__syncthreads()", openCL: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
	loop.Misalignment: {
		cuda:   "(int64_t)((uint64_t)$0 / sizeof *$0 % $1)",
		openCL: "(long)((size_t)$0 / sizeof *$0 % $1)",
	},
	loop.Occupy: {
		cuda: "sc_occupy($0, $1)", openCL: "sc_occupy($0, $1)",
		cudaHelper: occupy("static __device__ __forceinline__", "", "atomicCAS"), openCLHelper: occupy("static inline", "__local ", "atomic_cmpxchg"),
	},

	// OpenCL has no warps, so these are for NVIDIA's alone, which accepts PTX.
	loop.FromLower: {
		cuda: "($T)__shfl_up_sync(~0u, $0, $1)", openCL: "sc_from_lower_$t($0, $1)",
		openCLHelper: ptxShuffle("lower", "up", "0"),
	},
	loop.FromHigher: {
		cuda: "($T)__shfl_down_sync(~0u, $0, $1)", openCL: "sc_from_higher_$t($0, $1)",
		openCLHelper: ptxShuffle("higher", "down", "31"),
	},
	loop.Approach: {
		cuda: "sc_approach_$t($0)", openCL: "sc_approach_$t($0)",
		cudaHelper: `
static __device__ __forceinline__ void sc_approach_$t(const $T *cell) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(__cvta_generic_to_global(cell)));
}`,
		openCLHelper: `
static inline void sc_approach_$t(__global const $T *cell) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(cell));
}`,
	},
	loop.Eager: {
		cuda: "sc_eager_$t($0)", openCL: "sc_eager_$t($0)",
		cudaHelper: eager("static __device__ __forceinline__", "__CUDA_ARCH__"), openCLHelper: eager("static inline", "__NV_CL_C_VERSION"),
	},
	loop.StartCopy: {
		cuda: "sc_start_copy_$t<$2>($0, $1)", openCL: "sc_start_copy_$t($0, $1, $2)",
		cudaHelper: `
template <int lanes>
static __device__ __forceinline__ void sc_start_copy_$t($T *to, const $T *from) {
#if __CUDA_ARCH__ >= 800
    unsigned shared = (unsigned)__cvta_generic_to_shared(to);
    if (lanes * sizeof *to == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(shared), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" : : "r"(shared), "l"(from), "n"(lanes * sizeof *to) : "memory");
#else
    for (int i = 0; i < lanes; i++) to[i] = from[i];
#endif
}`,
		openCLHelper: `
static inline void sc_start_copy_$t(__local $T *to, __global const $T *from, int lanes) {
#ifdef __NV_CL_C_VERSION
    if (lanes * sizeof *to == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "l"(to), "l"(from) : "memory");
    else if (lanes * sizeof *to == 8)
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" : : "l"(to), "l"(from) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "l"(to), "l"(from) : "memory");
#else
    for (int i = 0; i < lanes; i++) to[i] = from[i];
#endif
}`,
	},
	loop.AwaitCopies: {
		cuda: "sc_await_copies($0)", openCL: "sc_await_copies($0)",
		cudaHelper:   awaitCopies("__CUDA_ARCH__ >= 800"),
		openCLHelper: awaitCopies("defined __NV_CL_C_VERSION"),
	},
}

// occupy returns the helper that exchanges a cell only if it seems to be free, which is rare and slow.
func occupy(qualifiers, space, exchange string) string {
	return qualifiers + ` int sc_occupy(` + space + `int *cell, int x) {
    int holder = *(volatile ` + space + `int *)cell;
    if (holder == -1) holder = ` + exchange + `(cell, -1, x);
    return holder == -1 ? x : holder;
}`
}

// eager returns the helper that hides a value from NVIDIA's optimiser, where a macro says that it is at work.
func eager(qualifiers, macro string) string {
	return qualifiers + ` $T sc_eager_$t($T x) {
#ifdef ` + macro + `
    union { $T x; double f64; float f32; unsigned u32; } as;
    as.x = x;
    if (sizeof x == 8) asm volatile("" : "+d"(as.f64));
    else if (($T)0.5 != 0) asm volatile("" : "+f"(as.f32));
    else asm volatile("" : "+r"(as.u32));
    return as.x;
#else
    return x;
#endif
}`
}

// awaitCopies returns the macro that waits for copies, which are asynchronous under a preprocessor condition.
func awaitCopies(condition string) string {
	return `
#if ` + condition + `
#define sc_await_copies(n) asm volatile("cp.async.commit_group; cp.async.wait_group " #n ";" : : : "memory")
#else
#define sc_await_copies(n) (void)0
#endif`
}

// ptxShuffle returns the OpenCL helper that takes a value from another thread of the warp, a word at a time.
func ptxShuffle(name, direction, limit string) string {
	return `
static inline $T sc_from_` + name + `_$t($T value, int distance) {
    union { $T value; uint words[(sizeof($T) + 3) / 4]; } both = {value};
    #pragma unroll
    for (int i = 0; i < (int)(sizeof both / 4); i++)
        asm volatile("shfl.sync.` + direction + `.b32 %0, %0, %1, ` + limit + `, -1;" : "+r"(both.words[i]) : "r"(distance));
    return both.value;
}`
}
