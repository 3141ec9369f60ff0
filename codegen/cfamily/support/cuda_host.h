// Host code for CUDA's runtime API.

//: .
#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

//: sc_header_includes
struct CUstream_st; // what a cudaStream_t points to

//: sc_j0_$t:j0 sc_j1_$t:j1 | f32 f64
SC_INLINE $T $name($T x) { return ($T)$1((double)x); }

//: sc_memory sc_readable
typedef void *sc_memory;
typedef const void *sc_readable;

//: sc_context
typedef struct {
    cudaStream_t stream;
    cudaError_t error; // the first of the call
    uint3 grid;
    sc_memory word; // where kernels report a fault
    int64_t fault, fault_value, polls;
    sc_block *top;
} sc_context;

//: SC_NO_ROOM
#define SC_NO_ROOM cudaErrorMemoryAllocation

//: SC_DEVICE_MESSAGE
#define SC_DEVICE_MESSAGE(ctx) "CUDA: %s", cudaGetErrorString(ctx->error)

//: sc_check
SC_INLINE void sc_check(sc_context *ctx, cudaError_t error) {
    if (ctx->error == cudaSuccess) ctx->error = error;
}

//: sc_open
// Readies a context for a call. An error that other code has left behind is not taken for ours.
SC_INLINE bool sc_open(sc_context *ctx) {
    int device;
    sc_begin(ctx);
    cudaGetLastError();
    ctx->error = cudaGetDevice(&device);
    return ctx->error == cudaSuccess;
}

//: sc_close
#define sc_close sc_empty

//: sc_reserve
SC_INLINE sc_memory sc_reserve(sc_context *ctx, uint64_t bytes) {
    sc_memory memory = NULL;
    cudaError_t error = cudaMalloc(&memory, bytes);
    if (error != SC_NO_ROOM) sc_check(ctx, error);
    return error == cudaSuccess ? memory : NULL;
}

//: sc_discard
SC_INLINE void sc_discard(sc_memory memory) { cudaFree(memory); }

//: sc_zero
SC_INLINE void sc_zero(sc_context *ctx, sc_memory memory, uint64_t bytes) {
    sc_check(ctx, cudaMemsetAsync(memory, 0, bytes, ctx->stream));
}

//: sc_synchronize
SC_INLINE void sc_synchronize(sc_context *ctx) { sc_check(ctx, cudaStreamSynchronize(ctx->stream)); }

//: sc_copy_in
SC_INLINE void sc_copy_in(sc_context *ctx, sc_memory to, const void *from, uint64_t bytes) {
    if (bytes > 0) sc_check(ctx, cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, ctx->stream));
}

//: sc_copy_out
SC_INLINE void sc_copy_out(sc_context *ctx, void *to, sc_readable from, uint64_t offset, uint64_t bytes) {
    if (bytes == 0) return;
    sc_check(ctx, cudaMemcpyAsync(to, (const char *)from + offset, bytes, cudaMemcpyDeviceToHost, ctx->stream));
    sc_synchronize(ctx);
}
