// What generated C asks about the machine that it runs on.

//: SC_BUILDS SC_NARROWEST SC_WIDEST
// There is code for three widths of vector. Define STENCILC_VECTOR_BYTES as 16, 32 or 64 to build only one.
// GCC for Windows does not align the stack for the wider two.
#if defined(STENCILC_VECTOR_BYTES)
enum { SC_NARROWEST = STENCILC_VECTOR_BYTES, SC_WIDEST = STENCILC_VECTOR_BYTES };
#define SC_BUILDS(bytes) (bytes == STENCILC_VECTOR_BYTES)
#elif !defined(__x86_64__) || (defined(_WIN32) && !defined(__clang__))
enum { SC_NARROWEST = 16, SC_WIDEST = 16 };
#define SC_BUILDS(bytes) (bytes == 16)
#elif defined(__AVX512VL__) && defined(__AVX512DQ__) && defined(__AVX512BW__)
enum { SC_NARROWEST = 64, SC_WIDEST = 64 };
#define SC_BUILDS(bytes) (bytes == 64)
#elif defined(__AVX2__) && defined(__FMA__) && defined(__BMI2__)
enum { SC_NARROWEST = 32, SC_WIDEST = 64 };
#define SC_BUILDS(bytes) (bytes >= 32)
#else
enum { SC_NARROWEST = 16, SC_WIDEST = 64 };
#define SC_BUILDS(bytes) 1
#endif

//: SC_FEATURES
#ifdef __clang__
#define SC_FEATURES(list) target(list), min_vector_width(512)
#else
#define SC_FEATURES(list) target(list)
#endif

//: sc_vector_bytes
// The widest vectors that are built and that this processor has.
SC_INLINE int sc_vector_bytes(void) {
#ifdef __x86_64__
    if (SC_NARROWEST != SC_WIDEST && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi2")) {
        return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") ? 64 : 32;
    }
#endif
    return SC_NARROWEST;
}

//: sc_cache_bytes
#if defined(__linux__)
// Reads a line in which Linux describes a cache.
SC_INLINE bool sc_cache_fact(int index, const char *name, char line[512]) {
    snprintf(line, 512, "/sys/devices/system/cpu/cpu0/cache/index%d/%s", index, name);
    FILE *file = fopen(line, "r");
    bool found = file && fgets(line, 512, file);
    if (file) fclose(file);
    return found;
}
#elif defined(__APPLE__)
extern int sysctlbyname(const char *, void *, size_t *, void *, size_t);
#endif

// The size of a core's level 1 or 2 data cache, or of its share of level 3.
SC_INLINE int64_t sc_cache_bytes(int level) {
    int64_t bytes = 0;
#if defined(__linux__)
    char line[512];
    for (int index = 0; sc_cache_fact(index, "level", line); index++) {
        if (atoi(line) != level || !sc_cache_fact(index, "type", line) || line[0] == 'I') continue;
        if (sc_cache_fact(index, "size", line)) bytes = atoll(line) * 1024;
        if (level < 3 || !sc_cache_fact(index, "shared_cpu_map", line)) continue;
        int sharers = 0;
        for (char *word = line; word; word = strchr(word + 1, ',')) {
            sharers += __builtin_popcountl(strtoul(word + (*word == ','), NULL, 16));
        }
        if (sharers > 0) bytes /= sharers;
    }
#elif defined(__APPLE__)
    size_t size = sizeof bytes;
    if (level == 1) sysctlbyname("hw.l1dcachesize", &bytes, &size, NULL, 0);
#endif
    return bytes > 0 ? bytes : level == 1 ? 32 << 10 : level == 2 ? 512 << 10 : 1 << 20;
}

//: sc_open
// Readies a context for a call.
SC_INLINE bool sc_open(sc_context *ctx) {
    static int64_t known[3];
    for (int i = 0; i < 3; i++) {
        ctx->cache_bytes[i] = __atomic_load_n(&known[i], __ATOMIC_RELAXED);
        if (ctx->cache_bytes[i] > 0) continue;
        ctx->cache_bytes[i] = sc_cache_bytes(i + 1);
        __atomic_store_n(&known[i], ctx->cache_bytes[i], __ATOMIC_RELAXED);
    }
    if (ctx->threads < 1) ctx->threads = sc_default_threads();
    sc_begin(ctx);
    return true;
}

//: sc_close
#define sc_close sc_free

//: sc_empty
// Frees the memory of a context, and lets its next call ask again how many threads to use.
SC_INLINE void sc_empty(sc_context *ctx) {
    sc_free(ctx);
    ctx->threads = 0;
}

//: SC_DEVICE_MESSAGE
#define SC_DEVICE_MESSAGE(ctx) "the device has failed"

//: sc_copy_in
SC_INLINE void sc_copy_in(sc_context *ctx, sc_memory to, const void *from, uint64_t bytes) {
    (void)ctx;
    memcpy(to, from, bytes);
}
