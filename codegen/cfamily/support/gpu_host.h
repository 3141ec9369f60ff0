// What the host code for CUDA and for OpenCL shares.

//: SC_HOST
#define SC_HOST static

//: sc_status
SC_INLINE int sc_status(const sc_context *ctx) { return ctx->fault ? SC_FAULTED : ctx->error ? SC_DEVICE_ERROR : SC_OK; }

//: sc_wait
// Waits for the device, and collects any fault that a kernel has reported.
SC_INLINE int sc_wait(sc_context *ctx) {
    int64_t word[2] = {0, 0};
    if (ctx->word) sc_copy_out(ctx, word, ctx->word, 0, sizeof word);
    if (word[0] != 0) sc_zero(ctx, ctx->word, sizeof word);
    sc_synchronize(ctx);
    if (word[0] != 0 && ctx->fault == 0) {
        ctx->fault = word[0];
        ctx->fault_value = word[1];
    }
    return sc_status(ctx);
}

//: sc_poll
// Looks for faults, but seldom enough not to hold up the device.
SC_INLINE int sc_poll(sc_context *ctx) { return ctx->word && ++ctx->polls % 1024 == 0 ? sc_wait(ctx) : sc_status(ctx); }

//: sc_fault
// Records a fault of the host's, unless another came first.
SC_INLINE int sc_fault(sc_context *ctx, int64_t id, int64_t value) {
    if (sc_wait(ctx) == SC_OK) {
        ctx->fault = id;
        ctx->fault_value = value;
    }
    return 0;
}

//: sc_fetch_$t
// Copies one cell from the device.
SC_INLINE $T $name(sc_context *ctx, sc_readable cells, int64_t offset) {
    $T value = 0;
    sc_copy_out(ctx, &value, cells, (uint64_t)offset * sizeof value, sizeof value);
    if (ctx->word) sc_wait(ctx);
    return value;
}

//: sc_alloc
// Pushes an allocation, or returns NULL. Its size is a whole number of 16-byte vectors.
SC_INLINE sc_memory sc_alloc(sc_context *ctx, uint64_t bytes, bool zero, const void *like) {
    (void)like;
    sc_block *block = sc_next_block(ctx);
    if (!block || bytes > SIZE_MAX / 4) return NULL;
    bytes = (bytes | 15) + 1;
    if (block->bytes < bytes) {
        if (block->memory) {
            sc_synchronize(ctx); // queued kernels may use it, and cudaFree need not wait for them
            sc_discard(block->memory);
        }
        block->memory = sc_reserve(ctx, bytes);
        block->bytes = block->memory ? bytes : 0;
    }
    if (!block->memory) return NULL;
    if (zero) sc_zero(ctx, block->memory, bytes);
    ctx->top = block;
    return block->memory;
}

//: sc_grid
// Readies a launch, and reports whether to make it. faults says whether its kernel takes the fault word.
SC_INLINE bool sc_grid(sc_context *ctx, int64_t x, int64_t y, int64_t z, bool faults) {
    if (faults && !ctx->word) {
        ctx->word = sc_reserve(ctx, 32);
        if (ctx->word) sc_zero(ctx, ctx->word, 32);
        if (!ctx->word) sc_check(ctx, SC_NO_ROOM);
    }
    ctx->grid.x = x;
    ctx->grid.y = y;
    ctx->grid.z = z;
    return x > 0 && y > 0 && z > 0 && sc_status(ctx) == SC_OK;
}

//: sc_empty
// Frees the device's memory that a context holds.
SC_INLINE void sc_empty(sc_context *ctx) {
    if (ctx->top || ctx->word) sc_synchronize(ctx);
    sc_free_blocks(ctx);
    if (ctx->word) sc_discard(ctx->word);
    ctx->word = NULL;
}
