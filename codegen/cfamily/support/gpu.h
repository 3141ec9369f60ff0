// What CUDA and OpenCL kernels share.

//: sc_min_$t:fmin sc_max_$t:fmax | f32 f64
// Passes a NaN on.
SC_INLINE $T $name($T a, $T b) { return isnan(a) || isnan(b) ? a + b : $1$f(a, b); }

//: sc_hide_$t | i32 u32
// A move of bytes keeps NVIDIA's assembler from joining extremes, where it may lose a sign.
SC_INLINE $T $name($T x) {
#if defined __CUDA_ARCH__ || defined __NV_CL_C_VERSION
    asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(x));
#endif
    return x;
}

//: sc_fault_word
typedef struct {
    int id, unused;
    $I64 value;
    $I64 bell; // if not zero, the address of an int in the host's memory that CUDA kernels set at a fault
} sc_fault_word;
