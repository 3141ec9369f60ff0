// Elementary functions on the vectors of a CPU; docs/mathematics.md states their accuracy. All but the power need no
// fused multiply-add. They hold for every argument: the few that a polynomial cannot reach go to the C library.
//
// A quarter turn and log(2) are sums of parts so short that their whole multiples are exact. The polynomials
// interpolate at Chebyshev's nodes: (sin(r) / r - 1) / r^2, (cos(r) - 1) / r^2, (2 atanh(s) / s - 2) / s^2 and
// (atan(t) / t - 1) / t^2 in the square of the argument, and (exp(r) - 1 - r) / r^2.

//: sc_horner_$t
SC_VECTOR $T $name(const $E *coefficients, int n, $T t) {
    $T sum = sc_splat_$t(coefficients[0]);
    _Pragma("GCC unroll 16") for (int i = 1; i < n; i++) sum = sum * t + coefficients[i];
    return sum;
}

//: SC_DIGITS_$t SC_BIAS_$t SC_REDUCIBLE_$t | f32
// The stored digits of a real, the bias of its exponent, and the argument up to which sines are reduced in vectors.
enum { SC_DIGITS_$t = 23, SC_BIAS_$t = 127, SC_REDUCIBLE_$t = 12000 };

//: SC_DIGITS_$t SC_BIAS_$t SC_REDUCIBLE_$t | f64
// The stored digits of a real, the bias of its exponent, and the argument up to which sines are reduced in vectors.
enum { SC_DIGITS_$t = 52, SC_BIAS_$t = 1023, SC_REDUCIBLE_$t = 1600000 };

//: SC_ROUNDER_$t
// Adding this rounds a real to a whole number, which is then in the lowest bits of the sum.
#define $name (($E)(3ull << (SC_DIGITS_$t - 1)))

//: sc_mend_$t
// Replaces the results for arguments too large to reduce.
static __attribute__((cold, noinline, unused)) void $name($E *results, const $E *x, int lanes, $E (*f)($E)) {
    for (int i = 0; i < lanes; i++) {
        if (fabs$f(x[i]) > SC_REDUCIBLE_$t) results[i] = f(x[i]);
    }
}

//: sc_sin_$t:sin:0 sc_cos_$t:cos:1 | f32x f64x
SC_VECTOR $T $name($T x) {
    $T rounded = x * ($E)0.6366197723675814 + SC_ROUNDER_$e, turns = rounded - SC_ROUNDER_$e, r = x;
    _Pragma("GCC unroll 4") for (size_t i = 0; i < sizeof sc_quarter_turn_$e / sizeof($E); i++) r -= turns * sc_quarter_turn_$e[i];
    $T z = r * r;
    $T sine = r * (1 + z * SC_POLYNOMIAL(sc_horner_$t, sc_sine_$e, z));
    $T cosine = 1 + z * SC_POLYNOMIAL(sc_horner_$t, sc_cosine_$e, z);
    $U quadrant = ($U)rounded + $2;
    $T result = ($T)(($U)sc_select_$t(-($M)(quadrant & 1), cosine, sine) ^ (quadrant >> 1 << ($BITS - 1)));
    if (__builtin_expect(sc_any_$t(sc_abs_$t(x) > ($E)SC_REDUCIBLE_$e), 0)) {
        $E results[$LANES], arguments[$LANES];
        sc_store_$t(results, result);
        sc_store_$t(arguments, x);
        sc_mend_$e(results, arguments, $LANES, $1$f);
        result = sc_load_$t(results);
    }
    return result;
}

//: sc_sinc_$t | f32x f64x
SC_VECTOR $T $name($T x) { return sc_select_$t(x == 0, sc_splat_$t(1), sc_sin_$t(x) / x); }

//: sc_within_$t
// Moves x into lo..hi, and passes a NaN on.
SC_VECTOR $T $name($T x, $E lo, $E hi) {
#if SC_X86 >= 32 && $BYTES >= 16 && $BYTES <= SC_X86
    __asm__("vmax$p %2, %1, %0" : "=v"(x) : "v"(sc_splat_$t(lo)), "v"(x));
    __asm__("vmin$p %2, %1, %0" : "=v"(x) : "v"(sc_splat_$t(hi)), "v"(x));
    return x;
#else
    return sc_select_$t(x < lo, sc_splat_$t(lo), sc_select_$t(x > hi, sc_splat_$t(hi), x));
#endif
}

//: sc_two_to_$t
// 2^n for a whole n, or for the one nearest to n, within the range of normal numbers.
SC_VECTOR $T $name($T n) { return ($T)(($U)(n + (SC_ROUNDER_$e + SC_BIAS_$e)) << (int)SC_DIGITS_$e); }

//: sc_scaled_$t
// x times 2^n, for a whole n.
SC_VECTOR $T $name($T x, $T n) {
#if SC_X86 == 64 && $BYTES >= 16 && $BYTES <= 64
    __asm__("vscalef$p %2, %1, %0" : "=v"(x) : "v"(x), "v"(n));
    return x;
#else
    // Each half of the power is a normal number even if the result is not.
    $T half = (n * ($E)0.5 + SC_ROUNDER_$e) - SC_ROUNDER_$e;
    return x * sc_two_to_$t(half) * sc_two_to_$t(n - half);
#endif
}

//: sc_excess_$t
// Returns exp(x) / 2^n - 1, for the whole number n that makes it smallest.
SC_VECTOR $T $name($T x, $T *n) {
    *n = (x * ($E)1.4426950408889634 + SC_ROUNDER_$e) - SC_ROUNDER_$e;
    $T r = x - *n * sc_ln2_$e[0] - *n * sc_ln2_$e[1];
    return r + r * r * SC_POLYNOMIAL(sc_horner_$t, sc_exponential_$e, r);
}

//: sc_exp_$t | f32x f64x
SC_VECTOR $T $name($T x) {
    $T n, excess = sc_excess_$t(sc_within_$t(x, -SC_BIAS_$e, SC_BIAS_$e), &n);
    return sc_scaled_$t(1 + excess, n);
}

//: sc_expm1_$t | f32x f64x
SC_VECTOR $T $name($T x) {
    $T n, excess = sc_excess_$t(sc_within_$t(x, -40, ($E)((SC_BIAS_$e + 1.25) * 0.6931471805599453)), &n);
    $T half = sc_two_to_$t(n - 1);
    return sc_select_$t(sc_abs_$t(x) < ($E)1e-20, x, 2 * (half * excess + (half - ($E)0.5)));
}

//: sc_tanh_$t | f32x f64x
SC_VECTOR $T $name($T x) {
    $T e = sc_expm1_$t(2 * sc_within_$t(sc_abs_$t(x), 0, 20));
    return sc_copysign_$t(e / (e + 2), x);
}

//: sc_log_$t | f32x f64x
// With x = 2^n (1 + f) and s = f / (2 + f), this is n log(2) + 2 atanh(s).
SC_VECTOR $T $name($T x) {
    $M small = x < ($E)0x1p-100;
    $U least = ($U)sc_splat_$t(($E)0.7071067811865476), one = ($U)sc_splat_$t(1);
    $U bits = ($U)sc_select_$t(small, x * ($E)0x1p64, x) + (one - least), exponent = bits >> (int)SC_DIGITS_$e;
    $T n = ($T)(exponent + ($U)sc_splat_$t(SC_ROUNDER_$e)) - (SC_ROUNDER_$e + SC_BIAS_$e) - ($T)(small & ($M)sc_splat_$t(64));
    $T f = ($T)(bits - (exponent << (int)SC_DIGITS_$e) + least) - 1, s = f / (2 + f), z = s * s;
    $T result = n * sc_ln2_$e[0] + (f - (s * (f - z * SC_POLYNOMIAL(sc_horner_$t, sc_logarithm_$e, z)) - n * sc_ln2_$e[1]));
    $T special = sc_select_$t(x == 0, sc_splat_$t(-INFINITY), sc_select_$t(x < 0, sc_splat_$t(NAN), x));
    return sc_select_$t((x > 0) & (x < ($E)INFINITY), result, special);
}

//: sc_log1p_$t | f32x f64x
SC_VECTOR $T $name($T x) {
    $T sum = 1 + x, lost = ($T)(($M)((x - (sum - 1)) / sum) & (sum > 0) & (sum < ($E)INFINITY));
    return sc_select_$t(x == 0, x, sc_log_$t(sum) + lost);
}

//: sc_atan2_$t | f32x f64x
// Symmetry brings the angle into the first eighth of a turn, and a rotation to within a sixteenth of zero.
SC_VECTOR $T $name($T y, $T x) {
    $T a = sc_abs_$t(y), b = sc_abs_$t(x), eighth = sc_splat_$t(($E)0.7853981633974483);
    $M steep = a > b;
    $T t = sc_select_$t(a == b, ($T)(($M)sc_splat_$t(1) & (a > 0)), sc_select_$t(steep, b, a) / sc_select_$t(steep, a, b));
    $M turned = t > ($E)0.41421356237309503;
    t = sc_select_$t(turned, (t - 1) / (t + 1), t);
    $T z = t * t, angle = t + t * z * SC_POLYNOMIAL(sc_horner_$t, sc_arctangent_$e, z) + ($T)(($M)eighth & turned);
    angle = sc_select_$t(steep, 2 * eighth - angle, angle);
    return sc_copysign_$t(sc_select_$t(($M)x < 0, 4 * eighth - angle, angle), y);
}

//: sc_atan_$t | f32x f64x
SC_VECTOR $T $name($T x) { return sc_atan2_$t(x, sc_splat_$t(1)); }

//: sc_asin_$t | f32x f64x
SC_VECTOR $T $name($T x) { return sc_atan2_$t(x, sc_sqrt_$t((1 - x) * (1 + x))); }

//: sc_acos_$t | f32x f64x
SC_VECTOR $T $name($T x) { return sc_atan2_$t(sc_sqrt_$t((1 - x) * (1 + x)), x); }

//: sc_hypot_$t | f32x f64x
// A power of two brings the sides to where their squares neither overflow nor vanish.
SC_VECTOR $T $name($T x, $T y) {
    $T a = sc_abs_$t(x), b = sc_abs_$t(y), far = sc_two_to_$t(sc_splat_$t(SC_BIAS_$e * 2 / 5));
    $T up = sc_two_to_$t(sc_splat_$t(SC_BIAS_$e * 3 / 4)), one = sc_splat_$t(1), infinite = sc_splat_$t(INFINITY);
    $M large = a + b > far, small = a + b < 1 / far;
    $T scale = sc_select_$t(large, 1 / up, sc_select_$t(small, up, one)), back = sc_select_$t(large, up, sc_select_$t(small, 1 / up, one));
    $T length = sc_sqrt_$t(a * scale * (a * scale) + b * scale * (b * scale)) * back;
    return sc_select_$t((a == infinite) | (b == infinite), infinite, length);
}

//: sc_fma_$t
// a * b + c with one rounding. Only some processors have it.
#if SC_X86 == 64 || (SC_X86 == 32 && (defined(__FMA__) || !defined(__AVX__))) || defined(__aarch64__)
SC_VECTOR $T $name($T a, $T b, $T c) {
    sc_pieces_$t x = {a}, y = {b}, sum = {c};
#if SC_X86
    SC_EACH_PIECE(i, x) __asm__("vfmadd231$p %2, %1, %0" : "+v"(sum.piece[i]) : "v"(x.piece[i]), "v"(y.piece[i]));
#else
    SC_EACH_PIECE(i, x) __asm__("fmla %0.$A, %1.$A, %2.$A" : "+w"(sum.piece[i]) : "w"(x.piece[i]), "w"(y.piece[i]));
#endif
    return sum.whole;
}
#endif

//: sc_pow_$t | f32x
// The logarithm is that of sc_log, as a sum of two parts that has the digits which the power loses. That takes fused
// products. The C library serves without them, and for negative, subnormal and infinite bases and far exponents.
SC_VECTOR $T $name($T x, $T y) {
#if $BYTES >= 16 && (SC_X86 == 64 || (SC_X86 == 32 && (defined(__FMA__) || !defined(__AVX__))) || defined(__aarch64__))
    const $T k = sc_splat_$t(2.88539004f); // 2 / log(2)
    $M zero = ($U)x == 0, exponent = ($M)(($U)x - ($U)sc_splat_$t(0.70710678f)) >> (int)SC_DIGITS_$e;
    $T e = __builtin_convertvector(exponent & ~zero, $T), f = ($T)(($U)x - (($U)exponent << (int)SC_DIGITS_$e)) - 1;
    $T s = f / (2 + f), z = s * s, lost = sc_fma_$t(-s, f, f - 2 * s) * (1.44269504f - 1.44269504f * s);
    $T high = sc_fma_$t(k, s, e), series = (3.85192598e-08f + z * 0.961796694f) + z * z * (0.577078016f + z * (0.412198583f + z * (0.320598898f + z * 0.262308189f)));
    $T low = s * series + (sc_fma_$t(k, s, e - high) + lost);
    $T rough = y * high + y * (s * z * 0.97f), n = (rough + SC_ROUNDER_$e) - SC_ROUNDER_$e;
    $T r = y * low + sc_fma_$t(y, high, -n), r2 = r * r;
    $T rest = (0.240226432f + r * 0.0555034645f) + r2 * ((0.00961893083f + r * 0.00133980603f) + r2 * 0.000152407085f);
    $T result = sc_scaled_$t(1 + (r * 0.693147182f + r2 * rest), n);
    result = sc_select_$t(zero & (y != 0), ($T)((y < 0) & ($M)sc_splat_$t(INFINITY)), result);
    $M normal = ($U)x - 0x00800000 < 0x7f000000;
    if (__builtin_expect(!sc_any_$t(~((normal | zero) & (sc_abs_$t(rough) < 250))), 1)) return result;
#endif
    $E lanes[$LANES];
    for (int i = 0; i < $LANES; i++) lanes[i] = powf(x[i], y[i]);
    return sc_load_$t(lanes);
}

//: sc_j0_$t:0 sc_j1_$t:1 | f32x f64x
// A range of arguments that no lane is in costs nothing.
SC_VECTOR $T $name($T signed_x) {
    enum { ORDER = $1 };
    $T x = sc_abs_$t(signed_x), result = x;
    $M far = x > 8;
    if (sc_any_$t(~far)) {
        result = SC_POLYNOMIAL(sc_horner_$t, sc_near$1_$e, x * x * ($E)0.03125 - 1);
        if (ORDER) result *= x;
    }
    if (sc_any_$t(far)) {
        $T inverse = 1 / x, t = 128 * inverse * inverse - 1, s = sc_sin_$t(x), c = sc_cos_$t(x);
        $T p = SC_POLYNOMIAL(sc_horner_$t, sc_p$1_$e, t), q = SC_POLYNOMIAL(sc_horner_$t, sc_q$1_$e, t) * inverse;
        $T wave = ORDER ? p * (s - c) + q * (s + c) : p * (s + c) - q * (s - c);
        result = sc_select_$t(far, ($T)(($M)(wave * sc_sqrt_$t(inverse)) & (x < ($E)INFINITY)), result);
    }
    return ORDER ? result * sc_copysign_$t(sc_splat_$t(1), signed_x) : result;
}

//: sc_quarter_turn_$t | f32
static const $T $name[] = {
    1.5703125f, 0.000483751297f, 7.54953362e-08f, 2.56334407e-12f,
};

//: sc_ln2_$t | f32
static const $T $name[] = {
    0.693145752f, 1.42860677e-06f,
};

//: sc_sine_$t | f32
static const $T $name[] = {
    -0.000195868823f, 0.00833274331f, -0.166666642f,
};

//: sc_cosine_$t | f32
static const $T $name[] = {
    2.45469309e-05f, -0.00138882978f, 0.0416666642f, -0.5f,
};

//: sc_exponential_$t | f32
static const $T $name[] = {
    0.000198910173f, 0.00139336742f, 0.00833331048f, 0.041666463f, 0.166666672f, 0.5f,
};

//: sc_logarithm_$t | f32
static const $T $name[] = {
    0.295800447f, 0.39988777f, 0.666666865f,
};

//: sc_quarter_turn_$t | f64
static const $T $name[] = {
    1.5707963267341256, 6.077100506303966e-11, 2.0222662487959506e-21,
};

//: sc_ln2_$t | f64
static const $T $name[] = {
    0.6931471805592082, 7.371002565167799e-13,
};

//: sc_sine_$t | f64
static const $T $name[] = {
    1.59175674789068e-10, -2.505112403138208e-08, 2.7557316064986773e-06, -0.00019841269836686008,
    0.008333333333330901, -0.16666666666666666,
};

//: sc_cosine_$t | f64
static const $T $name[] = {
    -1.1382280957702634e-11, 2.0876141380294955e-09, -2.7557317248229367e-07, 2.480158729872029e-05,
    -0.0013888888888887367, 0.041666666666666664, -0.5,
};

//: sc_exponential_$t | f64
static const $T $name[] = {
    2.0914707069612355e-09, 2.510524515390137e-08, 2.7557273594799413e-07, 2.755725533255441e-06,
    2.480158732558584e-05, 0.00019841269874873975, 0.0013888888888883737, 0.00833333333332612, 0.04166666666666667,
    0.1666666666666667, 0.5,
};

//: sc_logarithm_$t | f64
static const $T $name[] = {
    0.14616576421644387, 0.15331711346672997, 0.18182889433757515, 0.22222211130560726, 0.28571428626001427,
    0.3999999999989945, 0.666666666666667,
};

//: sc_arctangent_$t | f32
static const $T $name[] = {
    -0.0645159726f, 0.107436316f, -0.142639464f, 0.199995402f, -0.333333318f,
};

//: sc_arctangent_$t | f64
static const $T $name[] = {
    -0.019174543572024857, 0.03922974453661491, -0.05085383488842918, 0.05858136251906162, -0.06664509989818046,
    0.07692183087342026, -0.0909090457366906, 0.11111111015146714, -0.1428571428466518, 0.19999999999995513,
    -0.3333333333333333,
};
