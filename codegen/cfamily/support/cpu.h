// The state of a call on the CPU, and its workspace.

//: .
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE
#endif
#ifndef __clang__
// GCC makes addresses with no base in some loops, takes those for null, and then drops the calls of their function.
#pragma GCC optimize("no-delete-null-pointer-checks")
#endif
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

//: SC_EXPORT
#ifdef _WIN32
#define SC_EXPORT __declspec(dllexport)
#else
#define SC_EXPORT __attribute__((visibility("default")))
#endif

//: SC_TARGET
// The attributes of functions that hold vectors. Clang would split the widest ones.
#ifdef __clang__
#define SC_TARGET min_vector_width(512)
#else
#define SC_TARGET
#endif

//: SC_HOST
#define SC_HOST static __attribute__((SC_TARGET))

//: SC_NEST
#define SC_NEST static __attribute__((noinline, SC_TARGET))

//: SC_POPCOUNT
#define SC_POPCOUNT __builtin_popcountll

//: sc_min_$t | f32 f64
// Passes a NaN on, and puts -0 below 0.
SC_INLINE $T $name($T a, $T b) {
    union { $T real; $U bits; } first = {a < b ? a : b}, second = {b < a ? b : a};
    first.bits |= second.bits;
    return first.real;
}

//: sc_max_$t | f32 f64
SC_INLINE $T $name($T a, $T b) { return -sc_min_$t(-a, -b); }

//: sc_j0_$t:j0 sc_j1_$t:j1 | f32 f64
SC_INLINE $T $name($T x) {
    extern double $1(double);
    return ($T)$1(x);
}

//: sc_slot
typedef union { void *cells; int64_t integer; double real; } sc_slot;

//: sc_memory
typedef char *sc_memory;

//: sc_discard
SC_INLINE void sc_discard(sc_memory memory) { free(memory); }

//: sc_context
typedef struct sc_context {
    int64_t threads, cache_bytes[3];
    int64_t cancelled, done, total;
    int64_t fault, fault_value;
    sc_block *top; // the latest allocation that is held, or the empty block at the bottom
    uint64_t limit, reserved; // the most bytes that the blocks may have, or 0 for any number, and those that they have
    int (*message)(struct sc_context *ctx, void *cells, const int64_t *words, int64_t count); // to another rank
} sc_context;

//: sc_status
SC_INLINE int sc_status(const sc_context *ctx) { return ctx->fault ? SC_FAULTED : SC_OK; }

//: sc_wait
#define sc_wait sc_status

//: sc_poll
SC_INLINE int sc_poll(const sc_context *ctx) {
    return __atomic_load_n(&ctx->cancelled, __ATOMIC_RELAXED) ? SC_CANCELLED : sc_status(ctx);
}

//: sc_progress
SC_INLINE void sc_progress(sc_context *ctx, int64_t done, int64_t total) {
    __atomic_store_n(&ctx->done, done, __ATOMIC_RELAXED);
    __atomic_store_n(&ctx->total, total, __ATOMIC_RELAXED);
}

//: sc_fault
// Records a fault, unless another came first.
static __attribute__((cold, noinline, unused)) int sc_fault(sc_context *ctx, int64_t id, int64_t value) {
    int64_t none = __atomic_load_n(&ctx->fault, __ATOMIC_RELAXED);
    if (none == 0 && __atomic_compare_exchange_n(&ctx->fault, &none, id, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
        ctx->fault_value = value;
    }
    return 0;
}

//: sc_reserve
#ifdef __linux__
#include <sys/mman.h>
#endif

enum { SC_PAGE = 4096, SC_HUGE_PAGE = 2 << 20 };

// Gives a block at least that many bytes, with its start on a huge page if it is large.
SC_INLINE char *sc_reserve(sc_context *ctx, sc_block *block, uint64_t bytes) {
    uint64_t page = bytes < SC_HUGE_PAGE ? 1 : SC_HUGE_PAGE;
    uint64_t pages = (bytes + page - 1) & -page;
    bool grows = block->bytes < pages + page;
    if (grows) {
        free(block->memory);
        ctx->reserved -= block->bytes;
        block->memory = ctx->limit && ctx->reserved + pages > ctx->limit ? NULL : malloc(pages + page);
        block->bytes = block->memory ? pages + page : 0;
        ctx->reserved += block->bytes;
    }
    if (!block->memory) return NULL;
    char *start = block->memory + (-(uintptr_t)block->memory & (page - 1));
#ifdef MADV_HUGEPAGE
    if (grows && page > 1) madvise(start, pages, MADV_HUGEPAGE);
#endif
    return start;
}

//: sc_alloc
// Pushes an allocation, or returns NULL. Each starts 1255 lines after the one below, counting from like
// and modulo the size of a cache's way, which spreads any number of them over the sets.
SC_INLINE void *sc_alloc(sc_context *ctx, uint64_t bytes, bool zero, const void *like) {
    sc_block *block = sc_next_block(ctx);
    if (!block || bytes > SIZE_MAX / 4) return NULL;
    block->place = ctx->top->place + 1255 * 64;
    uint64_t way = bytes < 64 * SC_PAGE ? SC_PAGE : 32 * SC_PAGE;
    char *cells = sc_reserve(ctx, block, bytes + way);
    if (!cells) return NULL;
    cells += ((uintptr_t)like + block->place - (uintptr_t)cells) & (way - 1);
    ctx->top = block;
    return zero ? memset(cells, 0, bytes) : cells;
}

//: sc_free
SC_INLINE void sc_free(sc_context *ctx) {
    sc_free_blocks(ctx);
    ctx->reserved = 0;
}
