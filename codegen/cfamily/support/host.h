// What the host code of every target shares.

//: SC_INLINE
#define SC_INLINE static inline __attribute__((unused))

//: SC_OK SC_FAULTED SC_CANCELLED SC_OUT_OF_MEMORY SC_DEVICE_ERROR
enum { SC_OK, SC_FAULTED, SC_CANCELLED, SC_OUT_OF_MEMORY, SC_DEVICE_ERROR };

//: SC_TRY
#define SC_TRY(call) do { int sc_result = call; if (sc_result != SC_OK) return sc_result; } while (0)

//: sc_times
// Multiplies a size by an extent. Too large a product stays too large to allocate.
SC_INLINE uint64_t sc_times(uint64_t bytes, int64_t extent) {
    return extent != 0 && bytes > UINT64_MAX / (uint64_t)extent ? UINT64_MAX : bytes * (uint64_t)extent;
}

//: sc_pointless
// The program tests things whose outcome a compiler may know.
#pragma GCC diagnostic ignored "-Wpragmas"
#ifdef __clang__
#pragma GCC diagnostic ignored "-Wunknown-warning-option"
#pragma GCC diagnostic ignored "-Wbitwise-instead-of-logical"
#pragma GCC diagnostic ignored "-Wconstant-logical-operand"
#pragma GCC diagnostic ignored "-Wxor-used-as-pow"
#else
#pragma GCC diagnostic ignored "-Wbool-compare"
#endif
#pragma GCC diagnostic ignored "-Wsign-compare"
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"

//: sc_fail
SC_INLINE int sc_fail(sc_context *ctx, int64_t id, int64_t value) {
    sc_fault(ctx, id, value);
    return SC_FAULTED;
}

//: sc_block
// One place in the stack of allocations, which keeps its memory when it is released.
typedef struct sc_block {
    struct sc_block *below, *above;
    sc_memory memory;
    uint64_t bytes, place;
} sc_block;

//: sc_next_block
// Returns the block above those that are held, or NULL.
SC_INLINE sc_block *sc_next_block(sc_context *ctx) {
    if (!ctx->top && !(ctx->top = (sc_block *)calloc(1, sizeof(sc_block)))) return NULL;
    if (!ctx->top->above && !(ctx->top->above = (sc_block *)calloc(1, sizeof(sc_block)))) return NULL;
    ctx->top->above->below = ctx->top;
    return ctx->top->above;
}

//: sc_release
SC_INLINE void sc_release(sc_context *ctx) { ctx->top = ctx->top->below; }

//: sc_free_blocks
SC_INLINE void sc_free_blocks(sc_context *ctx) {
    while (ctx->top) {
        sc_block *block = ctx->top;
        ctx->top = block->above;
        if (block->memory) sc_discard(block->memory);
        free(block);
    }
}

//: sc_begin
SC_INLINE void sc_begin(sc_context *ctx) { ctx->fault = 0; }

//: sc_end
// Ends a call, which may have stopped with allocations held. A fault comes before what it has caused.
SC_INLINE int sc_end(sc_context *ctx, int status) {
    int found = sc_wait(ctx);
    while (ctx->top && ctx->top->below) ctx->top = ctx->top->below;
    return found != SC_OK ? found : status;
}

//: snprintf fprintf printf fopen
#include <stdio.h>

//: sched_yield
#include <sched.h>
