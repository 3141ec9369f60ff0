// Vectors on the CPU. The headers of intrinsics take longer to compile than a kernel does, so
// instructions that C has no operator for are written out.

//: SC_X86
// The bytes in a vector register of an x86-64 processor, or 0 on any other.
#if defined(__AVX512VL__) && defined(__AVX512BW__)
#define SC_X86 64
#elif defined(__AVX__)
#define SC_X86 32
#elif defined(__x86_64__)
#define SC_X86 16
#else
#define SC_X86 0
#endif

//: SC_PIECE
// How many of a vector's bytes one register holds.
#define SC_PIECE(bytes) (SC_X86 == 0 ? 16 : (bytes) < SC_X86 ? (bytes) : SC_X86)

//: SC_VECTOR
// Helpers are always inlined, so it does not matter how a call would pass a vector. No pragma
// stops GCC's note about that, but another calling convention does.
#pragma GCC diagnostic ignored "-Wpsabi"
#if defined(__x86_64__) && !defined(__clang__)
#define SC_VECTOR static inline __attribute__((always_inline, unused, ms_abi, SC_TARGET))
#else
#define SC_VECTOR static inline __attribute__((always_inline, unused, SC_TARGET))
#endif

//: $t | u8x i16x u16x i32x u32x i64x u64x f32x f64x
typedef $E $T __attribute__((vector_size($BYTES)));

//: sc_unaligned_$t
typedef $E $name __attribute__((vector_size($BYTES), aligned(sizeof($E))));

//: sc_load_$t
#define $name(cells) (($T)*(const sc_unaligned_$t *)(cells))

//: sc_store_$t
#define $name(cells, ...) (*(sc_unaligned_$t *)(cells) = (__VA_ARGS__))

//: sc_held_$t
// Keeps a loaded vector in a register. GCC would load it again for each use, which costs double across cache lines.
SC_VECTOR $T $name($T x) {
#if $BYTES >= 16 && $BYTES <= SC_X86 && !defined(__clang__)
    __asm__("" : "+v"(x));
#endif
    return x;
}

//: sc_pair
// The bits of two cells of four bytes.
SC_INLINE double sc_pair(const void *cells) {
    double pair;
    memcpy(&pair, cells, sizeof pair);
    return pair;
}

//: sc_splat_$t
SC_VECTOR $T $name($E x) { return ($T){$XS}; }

//: sc_select_$t
SC_VECTOR $T $name($M mask, $T a, $T b) { return ($T)((mask & ($M)a) | (~mask & ($M)b)); }

//: sc_pieces_$t
// A vector as the registers that hold it.
typedef union {
    $T whole;
    $E __attribute__((vector_size(SC_PIECE($BYTES)))) piece[$BYTES / SC_PIECE($BYTES)];
} $name;

//: SC_EACH_PIECE
#define SC_EACH_PIECE(i, v) _Pragma("GCC unroll 16") for (size_t i = 0; i < sizeof v.piece / sizeof v.piece[0]; i++)

//: sc_add_to_$t | f64x
// With AVX2, GCC would copy a total that is wider than a register through the general ones.
SC_VECTOR void $name($T *total, $T term) {
#if SC_X86 == 32
    sc_pieces_$t v = {term};
    SC_EACH_PIECE(i, v) ((__typeof__(&v.piece[0]))total)[i] += v.piece[i];
#else
    *total += term;
#endif
}

//: sc_any_$t | narrow i32x f32x
SC_VECTOR bool $name($M mask) { return mask[0] | mask[1]; }

//: sc_any_$t
SC_VECTOR bool $name($M mask) {
    bool any = false;
#if SC_X86 >= 32
    sc_pieces_$t v = {($T)mask};
    SC_EACH_PIECE(i, v) {
        bool set;
#if SC_X86 == 64
        uint16_t lanes;
        __asm__("vptestmd %2, %2, %1; kortestw %1, %1" : "=@ccnz"(set), "=k"(lanes) : "v"(v.piece[i]));
#else
        __asm__("vptest %1, %1" : "=@ccnz"(set) : "x"(v.piece[i]));
#endif
        any |= set;
    }
#else
    for (int i = 0; i < $LANES; i++) any |= mask[i] != 0;
#endif
    return any;
}

//: sc_abs_$t | f32x f64x
SC_VECTOR $T $name($T x) { return ($T)(($U)x & ~($U)sc_splat_$t(-0.0f)); }

//: sc_copysign_$t | f32x f64x
SC_VECTOR $T $name($T x, $T sign) { return sc_select_$t(($M)sc_splat_$t(-0.0f), sign, x); }

//: sc_abs_$t | i16x i32x i64x
SC_VECTOR $T $name($T x) { return sc_select_$t(($M)(x < 0), ($T)-($U)x, x); }

//: sc_min_$t:<:min sc_max_$t:>:max | u8x i16x u16x i32x u32x i64x u64x
// GCC does not find the instruction.
SC_VECTOR $T $name($T a, $T b) {
#if SC_X86 >= 32 && $BYTES >= 16 && $BYTES <= SC_X86 && ($BITS < 64 || SC_X86 == 64) && !defined(__clang__)
    __asm__("vp$2$i %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    return a;
#else
    return sc_select_$t(($M)(a $1 b), a, b);
#endif
}

//: sc_div_$t | i32x i64x
// Divides, rounding down. Once it is inlined, a constant divisor becomes a product.
SC_VECTOR $T $name($T a, $T b) {
    $T divisor = b - 2 * (b == -1), quotient = a / divisor, rest = a - quotient * divisor;
    return sc_select_$t(b == -1, ($T)-($U)a, quotient + ((rest != 0) & ((rest ^ divisor) < 0)));
}

//: sc_div_$t | u8x u16x u32x u64x
SC_VECTOR $T $name($T a, $T b) { return a / b; }

//: sc_mod_$t | u8x u16x i32x u32x i64x u64x
SC_VECTOR $T $name($T a, $T b) { return ($T)(($U)a - ($U)sc_div_$t(a, b) * ($U)b); }

//: sc_min_$t:min sc_max_$t:max | narrow f32x f64x
SC_VECTOR $T $name($T a, $T b) {
    for (int i = 0; i < $LANES; i++) a[i] = sc_$1_$e(a[i], b[i]);
    return a;
}

//: sc_min_$t | f32x f64x
// Passes a NaN on, and puts -0 below 0: x86 gives its second operand in those cases, so both orders are joined.
SC_VECTOR $T $name($T a, $T b) {
#if SC_X86 >= 32
    sc_pieces_$t x = {a}, y = {b}, first, second;
    SC_EACH_PIECE(i, x) {
        __asm__("vmin$p %2, %1, %0" : "=v"(first.piece[i]) : "v"(x.piece[i]), "v"(y.piece[i]));
        __asm__("vmin$p %2, %1, %0" : "=v"(second.piece[i]) : "v"(y.piece[i]), "v"(x.piece[i]));
    }
    return ($T)(($U)first.whole | ($U)second.whole);
#else
    return ($T)((($M)a & ~(a > b)) | (($M)b & ~(a < b)));
#endif
}

//: sc_max_$t | f32x f64x
// As for the least, but the result is negative only if both orders say so.
SC_VECTOR $T $name($T a, $T b) {
#if SC_X86 >= 32
    sc_pieces_$t x = {a}, y = {b}, first, second;
    SC_EACH_PIECE(i, x) {
        __asm__("vmax$p %2, %1, %0" : "=v"(first.piece[i]) : "v"(x.piece[i]), "v"(y.piece[i]));
        __asm__("vmax$p %2, %1, %0" : "=v"(second.piece[i]) : "v"(y.piece[i]), "v"(x.piece[i]));
    }
    $U one = ($U)first.whole, other = ($U)second.whole;
    return ($T)((one & other) | ((one | other) & ~($U)sc_splat_$t(-0.0f)));
#else
    return -sc_min_$t(-a, -b);
#endif
}

//: sc_wrap_$t | i32x i64x
// Most subscripts are less than one period outside, and need no division. Twice a period must fit.
SC_VECTOR $T $name($T i, $T n) {
    $U near = sc_min_u$BITSx$LANES(($U)i, sc_min_u$BITSx$LANES(($U)i + ($U)n, ($U)i - ($U)n));
    if (__builtin_expect(sc_any_$t(near >= ($U)n), 0)) {
        $E lanes[$LANES];
        for (int lane = 0; lane < $LANES; lane++) lanes[lane] = sc_wrap_$e(i[lane], n[lane]);
        return sc_load_$t(lanes);
    }
    return ($T)near;
}

//: sc_i64_of_$t:i64:9223372036854775808.0f sc_i32_of_$t:i32:2147483648.0f | f32x f64x
// Truncates. Only what is too large, or a NaN, takes the scalar conversion.
SC_VECTOR $1x$LANES $name($T x) {
    if (__builtin_expect(sc_any_$t(~(sc_abs_$t(x) < $2)), 0)) {
        int64_t lanes[$LANES];
        for (int i = 0; i < $LANES; i++) lanes[i] = sc_i64_of_$e(x[i]);
        return __builtin_convertvector(sc_load_i64x$LANES(lanes), $1x$LANES);
    }
    return __builtin_convertvector(x, $1x$LANES);
}

//: sc_sqrt_$t:sqrt sc_floor_$t:floor sc_ceil_$t:ceil sc_round_$t:rint | narrow f32x f64x
SC_VECTOR $T $name($T x) {
    for (int i = 0; i < $LANES; i++) x[i] = $1$f(x[i]);
    return x;
}

//: sc_sqrt_$t | f32x f64x
SC_VECTOR $T $name($T x) {
    sc_pieces_$t v = {x};
#if SC_X86 >= 32
    SC_EACH_PIECE(i, v) __asm__("vsqrt$p %0, %0" : "+v"(v.piece[i]));
#elif SC_X86
    SC_EACH_PIECE(i, v) __asm__("sqrt$p %0, %0" : "+x"(v.piece[i]));
#elif defined(__aarch64__)
    SC_EACH_PIECE(i, v) __asm__("fsqrt %0.$A, %0.$A" : "+w"(v.piece[i]));
#else
    for (int i = 0; i < $LANES; i++) v.whole[i] = sqrt$f(x[i]);
#endif
    return v.whole;
}

//: sc_floor_$t:floor:9:frintm sc_ceil_$t:ceil:10:frintp sc_round_$t:rint:8:frintn | f32x f64x
SC_VECTOR $T $name($T x) {
    sc_pieces_$t v = {x};
#if SC_X86 == 64
    SC_EACH_PIECE(i, v) __asm__("vrndscale$p %1, %0, %0" : "+v"(v.piece[i]) : "n"($2));
#elif SC_X86 == 32
    SC_EACH_PIECE(i, v) __asm__("vround$p %1, %0, %0" : "+x"(v.piece[i]) : "n"($2));
#elif defined(__aarch64__)
    SC_EACH_PIECE(i, v) __asm__("$3 %0.$A, %0.$A" : "+w"(v.piece[i]));
#else
    for (int i = 0; i < $LANES; i++) v.whole[i] = $1$f(x[i]);
#endif
    return v.whole;
}

//: sc_i32_of_$t | u8x
// GCC finds the one instruction for this only lane by lane, and only within a register.
SC_VECTOR i32x$LANES $name($T x) {
#if 4 * $LANES <= SC_X86
    i32x$LANES wide = {0};
    _Pragma("GCC unroll 16") for (int i = 0; i < $LANES; i++) wide[i] = x[i];
    return wide;
#else
    return __builtin_convertvector(__builtin_convertvector(x, u16x$LANES), i32x$LANES);
#endif
}

//: sc_u8_of_$t | i32x
SC_VECTOR u8x$LANES $name($T x) {
#if SC_X86 == 64
    return __builtin_convertvector(x, u8x$LANES);
#else
    return __builtin_convertvector(__builtin_convertvector(x, u16x$LANES), u8x$LANES);
#endif
}

//: sc_u8_of_$t | u16x
SC_VECTOR u8x$LANES $name($T x) {
#if SC_X86 == 64 && $LANES >= 16 && $LANES <= 32 && !defined(__clang__)
    u8x$LANES bytes;
    __asm__("vpmovwb %1, %0" : "=v"(bytes) : "v"(x));
    return bytes;
#elif SC_X86 == 32 && $LANES == 16 && !defined(__clang__)
    // GCC's own form needs a mask in a register, and a slow shuffle across its halves.
    static const uint64_t low[4] = {0x0e0c0a0806040200, 0, 0x0e0c0a0806040200, 0};
    u8x$LANES bytes;
    __asm__("vpshufb %2, %1, %1; vextracti128 %3, %1, %0; vpunpcklqdq %0, %x1, %0" : "=x"(bytes), "+x"(x) : "m"(low), "n"(1));
    return bytes;
#else
    return __builtin_convertvector(x, u8x$LANES);
#endif
}

//: sc_i64_of_$t | u16x
// GCC converts lane by lane to widen by more than two.
SC_VECTOR i64x$LANES $name($T x) { return __builtin_convertvector(__builtin_convertvector(x, i32x$LANES), i64x$LANES); }

//: sc_u16_of_$t | u8x
SC_VECTOR u16x$LANES $name($T x) {
#if $LANES >= 16 && 2 * $LANES <= SC_X86 && !defined(__clang__)
    u16x$LANES wide;
    __asm__("vpmovzxbw %1, %0" : "=v"(wide) : "vm"(x));
    return wide;
#else
    return __builtin_convertvector(x, u16x$LANES);
#endif
}

//: sc_store_lanes_$t | u8x
// Stores the lanes in lo..hi, and touches no other cell.
SC_VECTOR void $name(void *cells, $T x, int64_t lo, int64_t hi) {
    int first = lo > 0 ? (int)lo : 0, end = hi < $LANES ? (int)hi : $LANES;
#if SC_X86 == 64 && $LANES >= 16
    typedef struct { uint8_t lanes[$LANES]; } piece;
    uint64_t mask = (~0ull >> (64 - end)) & (~0ull << first);
    __asm__("vmovdqu8 %1, %0%{%2%}" : "+m"(*(piece *)cells) : "v"(x), "Yk"(mask));
#elif SC_X86 == 64 && $LANES >= 4
    typedef struct { uint8_t lanes[$LANES]; } piece;
    uint16_t mask = (uint16_t)((~0u >> (32 - end)) & (~0u << first));
    __asm__("vpmovdb %1, %0%{%2%}" : "+m"(*(piece *)cells) : "v"(sc_i32_of_$t(x)), "Yk"(mask));
#else
    for (int i = first; i < end; i++) ((uint8_t *)cells)[i] = x[i];
#endif
}

//: sc_store_lanes_$t | narrow i32x u32x f32x i64x u64x f64x
SC_VECTOR void $name($E *cells, $T x, int64_t lo, int64_t hi) {
    for (int i = 0; i < $LANES; i++) {
        if (lo <= i && i < hi) cells[i] = x[i];
    }
}

//: sc_store_lanes_$t
// Stores the lanes in lo..hi, and touches no other cell.
SC_VECTOR void $name($E *cells, $T x, int64_t lo, int64_t hi) {
    int first = lo > 0 ? (int)lo : 0, end = hi < $LANES ? (int)hi : $LANES;
    // Before Zen 4, a masked store takes longer than the lanes do one by one.
#if SC_X86 >= 32 && !defined(__znver1__) && !defined(__znver2__) && !(defined(__znver3__) && SC_X86 == 32)
    sc_pieces_$t v = {x};
    enum { LANES = sizeof v.piece[0] / sizeof($E) };
    typedef struct { $E lanes[LANES]; } piece;
#if SC_X86 == 64
    uint64_t mask = (~0ull >> (64 - end)) & (~0ull << first);
    SC_EACH_PIECE(i, v) {
        __asm__("vmovu$p %1, %0%{%2%}" : "+m"(((piece *)cells)[i]) : "v"(v.piece[i]), "Yk"((uint16_t)(mask >> i * LANES)));
    }
#else
    $M lane = {$IOTA};
    sc_pieces_$t mask = {($T)((lane >= first) & (lane < end))};
    SC_EACH_PIECE(i, v) {
        __asm__("vmaskmov$p %1, %2, %0" : "+m"(((piece *)cells)[i]) : "x"(v.piece[i]), "x"(mask.piece[i]));
    }
#endif
#else
#pragma GCC unroll 16
    for (int i = 0; i < $LANES; i++) {
        if (first <= i && i < end) cells[i] = x[i];
    }
#endif
}

//: sc_load_lanes_$t
// Loads the lanes in lo..hi, and touches no other cell.
SC_VECTOR $T $name(const $E *cells, int64_t lo, int64_t hi) {
    int first = lo > 0 ? (int)lo : 0, end = hi < $LANES ? (int)hi : $LANES;
    $T x = {0};
#if SC_X86 == 64 && $BYTES >= 16 && $BYTES <= 64
    typedef struct { $E lanes[$LANES]; } piece;
    uint16_t mask = first < end ? (uint16_t)((~0u >> (32 - end)) & (~0u << first)) : 0;
    __asm__("vmovu$p %1, %0%{%2%}" : "+v"(x) : "m"(*(const piece *)cells), "Yk"(mask));
#else
    for (int i = first; i < end; i++) x[i] = cells[i];
#endif
    return x;
}

//: sc_stream_$t | narrow u8x i32x u32x f32x i64x u64x f64x
#define $name sc_store_$t

//: sc_stream_$t
// Stores at an aligned address, past the caches.
SC_VECTOR void $name(void *cells, $T x) {
#if SC_X86
    sc_pieces_$t v = {x};
    __typeof__(v.piece[0]) *pieces = cells;
#if SC_X86 >= 32
    SC_EACH_PIECE(i, v) __asm__("vmovntps %1, %0" : "=m"(pieces[i]) : "v"(v.piece[i]));
#else
    SC_EACH_PIECE(i, v) __asm__("movntps %1, %0" : "=m"(pieces[i]) : "x"(v.piece[i]));
#endif
#else
    sc_store_$t(cells, x);
#endif
}

//: sc_drain
SC_INLINE void sc_drain(void) {
#ifdef __x86_64__
    __asm__ volatile("sfence" : : : "memory");
#endif
}

//: sc_prefetch_$t
#define $name(cells, offset) __builtin_prefetch((const void *)((uintptr_t)(cells) + (uintptr_t)(offset) * sizeof($T)))

//: sc_prefetch_far_$t
#define $name(cells, offset) __builtin_prefetch((const void *)((uintptr_t)(cells) + (uintptr_t)(offset) * sizeof($T)), 0, 2)

//: sc_misalignment
#define sc_misalignment(cells, lanes) ((int64_t)((uintptr_t)(cells) / sizeof *(cells) % (lanes)))
