// Arithmetic that every dialect writes in the same way.

//: SC_INFINITY
#define SC_INFINITY INFINITY

//: SC_NAN
#define SC_NAN NAN

//: SC_SWAP
#define SC_SWAP(type, a, b) do { type sc_first = a; a = b; b = sc_first; } while (0)

//: sc_min_$t:< sc_max_$t:> | bool u8 i32 u32 i64 u64
SC_INLINE $T $name($T a, $T b) { return a $1 b ? a : b; }

//: sc_abs_$t | i32 i64
SC_INLINE $T $name($T x) { return x < 0 ? ($T)(0 - ($U)x) : x; }

//: sc_div_$t | i32 i64
// Divides, rounding down.
SC_INLINE $T $name($T a, $T b) {
    if (b == -1) return ($T)(0 - ($U)a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

//: sc_mod_$t | i32 i64
// The remainder, with the sign of b.
SC_INLINE $T $name($T a, $T b) {
    $T r = b == -1 ? 0 : a % b;
    return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

//: sc_div_$t:/ sc_mod_$t:% | u8 u32 u64
SC_INLINE $T $name($T a, $T b) { return b == 0 ? 0 : a $1 b; }

//: sc_shl_$t | u8 i32 u32 i64 u64
SC_INLINE $T $name($T x, $T n) { return ($U)n < $BITS ? ($T)(($U)x << n) : 0; }

//: sc_shr_$t | i32 i64
SC_INLINE $T $name($T x, $T n) { return x >> (($U)n < $BITS ? n : $BITS - 1); }

//: sc_shr_$t | u8 u32 u64
SC_INLINE $T $name($T x, $T n) { return n < $BITS ? x >> n : 0; }

//: sc_pow_$t | u8 i32 u32 i64 u64
SC_INLINE $T $name($T x, $W64 n) {
    $U power = 1;
    for ($U square = ($U)x; n > 0; n >>= 1, square *= square) {
        if (n & 1) power *= square;
    }
    return ($T)power;
}

//: sc_pow_$t | f32 f64
// Raises x to a whole power, which may be too large for a real to tell whether it is odd.
SC_INLINE $T $name($T x, $I64 n) {
    $T power = pow$f(fabs$f(x), ($T)n);
    return n & 1 ? copysign$f(power, x) : power;
}

//: sc_popcount_$t | i32 i64
SC_INLINE $I64 $name($T x) { return SC_POPCOUNT(($U)sc_abs_$t(x)); }

//: sc_popcount_$t | bool u8 u32 u64
SC_INLINE $I64 $name($T x) { return SC_POPCOUNT(($U)x); }

//: sc_sinc_$t | f32 f64
SC_INLINE $T $name($T x) { return x == 0 ? 1 : sin$f(x) / x; }

//: sc_i64_of_$t | f32 f64
// Truncates and saturates. A NaN gives 0.
SC_INLINE $I64 $name($T x) {
    if (fabs$f(x) < 9223372036854775808.0f) return ($I64)x;
    return x > 0 ? 9223372036854775807 : x < 0 ? -9223372036854775807 - 1 : 0;
}

//: sc_u64_of_$t | f32 f64
// Truncates and saturates. A NaN gives 0.
SC_INLINE $W64 $name($T x) { return x >= 18446744073709551616.0f ? ~($W64)0 : x > 0 ? ($W64)x : 0; }

//: sc_inside_$t | i32 i64
SC_INLINE bool $name($T i, $T n) { return 0 <= i && i < n; }

//: sc_wrap_$t | i32 i64
// The cell that subscript i reads on a periodic axis of n cells.
SC_INLINE $T $name($T i, $T n) {
    i += i < 0 ? n : i >= n ? -n : 0;
    if (($U)i < ($U)n || n <= 0) return i;
    i %= n;
    return i < 0 ? i + n : i;
}

//: sc_clamp_$t | i32 i64
SC_INLINE $T $name($T i, $T n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

//: sc_mirror_$t | i32 i64
// The cell that subscript i reads on a mirrored axis of n cells.
SC_INLINE $T $name($T i, $T n) {
    $U distance = i < 0 ? 0 - ($U)i : ($U)i, period = 2 * (($U)n - 1);
    if (distance > period) distance = period == 0 ? 0 : distance % period;
    return ($T)(distance < ($U)n ? distance : period - distance);
}
