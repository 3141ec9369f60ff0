"""Language cases with NumPy answers, in the order of the language's page. run.py runs each case_ function."""

import math

import numpy as np

f32, i32, u8, u32, u64 = np.float32, np.int32, np.uint8, np.uint32, np.uint64
np.seterr(all="ignore")


def case(source, expect, *, size=None, scalars=None, tolerance=None, **inputs):
    return dict(source=source, inputs=inputs, expect=expect, size=size or {}, set=scalars or {}, tolerance=tolerance)


def put(a, where, values):
    """A copy of a with a[where] = values."""
    a = a.copy()
    a[where] = values
    return a


def define(name, make):
    assert f"case_{name}" not in globals(), name
    globals()[f"case_{name}"] = make


def in_place(shape, **cases):
    """Cases on one real field a. Each is the kernel's body, and what it leaves in a."""
    def make(body, answer):
        axes = ", ".join(["N"] if len(shape) == 1 else "ZYX"[-len(shape):])
        return lambda rng: case(f"kernel k(a: f64[{axes}]) {{\n{body}\n}}", {"a": answer(a := rng.random(shape))}, a=a)
    for name, (body, answer) in cases.items():
        define(name, make(body, answer))


def columns(name, draw, dtype, *rows):
    """A case that computes each (expression, answer) of rows from the elements p and q of the two arrays that draw gives."""
    def make(rng):
        p, q = draw(rng)
        body = "".join(f"o[{n}, i] = {text}\n" for n, (text, _) in enumerate(rows))
        want = np.array([np.broadcast_to(answer(p, q), p.shape) for _, answer in rows], dtype)
        return case(f"kernel k(ps: {spell(p.dtype)}[N], qs: {spell(q.dtype)}[N], o: {spell(want.dtype)}[{len(rows)}, N]) {{\n"
                    f"forall i {{\nlet p = ps[i]\nlet q = qs[i]\n{body}}}\n}}", {"o": want}, ps=p, qs=q)
    define(name, make)


def spell(dtype):
    return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"


def refusals(**cases):
    """Each is a source, or a body on the parameters below, then the words that its error must hold."""
    def make(source, *words):
        head = "kernel k(cells: f64[N], grid: f64[N, N], counts: i32[N], wide: u64[N], waves: c128[N], gain: f64 = 2, zero: i64 = 0)"
        inputs = dict(cells=np.ones(5), grid=np.ones((5, 5)), counts=np.arange(5, dtype=i32), wide=np.ones(5, u64), waves=np.ones(5, complex))
        if "kernel " in source:
            return lambda rng: dict(source=source, inputs={"cells": np.ones(5)}, error=["case.stencil:", *words])
        return lambda rng: dict(source=f"{head} {{\n{source}\n}}", inputs=inputs, error=["case.stencil:2:", *words])
    for name, row in cases.items():
        define(f"refuses_{name}", make(*row))


# ---------------------------------------------------------------- the one rule

in_place(
    (101,),
    reverse_in_place=("a[i] = a[N-1-i]", lambda a: a[::-1]),
    spread_in_place=("a[2*i] = a[i]", lambda a: put(a, np.s_[::2], a[:51])),
    divide_by_own_first_cell=("a[i] = a[i] / a[0]", lambda a: a / a[0]),
    normalise_in_place=("a[i] = a[i] / sum(a[j] for j)", lambda a: a / a.sum()),
    prefix_sums_in_place=("a[i] = sum(a[j] for j in 0..i+1)", np.cumsum),
    accumulation_reads_old_cells=("a[i] += a[i-1]", lambda a: put(a, np.s_[1:], a[1:] + a[:-1])),
    mask_reads_old_cells=("forall i if a[i-1] > 0.5 { a[i] = 0 }", lambda a: put(a, np.r_[False, a[:-1] > 0.5], 0)),
    bound_reads_old_cells=("forall i in 0..i64(N * a[0]) { a[i] = 0 }", lambda a: put(a, np.s_[:int(101 * a[0])], 0)),
    neighbours_exchange=("forall i { let even = a[2*i]; let odd = a[2*i+1]; a[2*i] = odd; a[2*i+1] = even }",
                         lambda a: np.r_[a[:100].reshape(50, 2)[:, ::-1].ravel(), a[100]]),
    odd_count_of_shifts=("repeat 7 { a[i] = a[i+1] }", lambda a: np.r_[a[7:], [a[-1]] * 7]),
    shrinking_box=("repeat t in 0..3 { forall i in t+1..N { a[i] = a[i-1] } }", lambda a: np.r_[[a[0]] * 3, a[:-3]]),
)
in_place(
    (37, 37),
    transpose_in_place=("a[y, x] = a[x, y]", lambda a: a.T),
    subtract_row_means=("a[y, x] = a[y, x] - sum(a[y, j] for j) / X", lambda a: a - a.mean(1, keepdims=True)),
    subtract_column_maxima=("a[y, x] = a[y, x] - max(a[j, x] for j)", lambda a: a - a.max(0)),
    square_in_place=("a[y, x] = sum(a[y, j] * a[j, x] for j)", lambda a: a @ a),
    diagonal=("a[i, i] = a[i, 0]", lambda a: put(a, np.diag_indices(37), a[:, 0])),
    triangle=("forall y, x in 0..y { a[y, x] = a[x, y] }", lambda a: np.triu(a) + np.triu(a, 1).T),
    faces=("a[0, x] = a[1, x]; a[y, X-1] = -a[y, 0]", lambda a: put(b := put(a, 0, a[1]), np.s_[:, -1], -b[:, 0])),
)

# ---------------------------------------------------------------- declarations


def case_last_kernel_is_the_default(rng):
    return case("kernel one(a: f64[2]) { a[i] = 1 }\nkernel two(a: f64[2]) { a[i] = 2 }", {"a": np.full(2, 2.0)})


def case_size_from_a_staggered_extent(rng):
    flux = rng.random(20)
    return case("kernel k(flux: f64[X+1], d: f64[X]) { d[x] = flux[x+1] - flux[x] }", {"d": np.diff(flux)}, flux=flux)


def case_restriction_to_a_coarse_grid(rng):
    fine = rng.random(21)
    return case("kernel k(fine: f64[X], coarse: f64[div(X, 2) + 1]) { coarse[x] = (fine[2*x-1] + 2 * fine[2*x] + fine[2*x+1]) / 4 }",
                {"coarse": np.r_[0, (fine[1:-3:2] + 2 * fine[2:-2:2] + fine[3::2]) / 4, 0]}, fine=fine)


def case_sizes_are_values(rng):
    return case("kernel k(a: f64[Y, X], n: i64[]) { n[] = 1000 * Y + X }", {"n": np.int64(3007)}, a=np.zeros((3, 7)))


def case_scalars_of_every_type(rng):
    return case("""kernel k(o: f64[7], a: f32 = 0.1, b: i32 = -3, c: u8 = 200, d: u64, e: bool, f: real = 1/4, g: c128 = cplx(1, 2)) {
        o[0] = a; o[1] = b; o[2] = c + c; o[3] = d % 1000; o[4] = e ? 1 : 2; o[5] = f; o[6] = im(g * g)
    }""", {"o": np.array([float(f32(0.1)), -3, 400, 615, 1, 0.25, 4])}, scalars={"d": 2**64 - 1, "e": "true"})


def case_field_with_no_axes_is_read_and_written(rng):
    return case("kernel k(s: f64[]) { repeat 5 { s[] = 2 * s[] + 1 } }", {"s": np.float64(47)}, s=np.float64(0.5))


def case_a_different_rule_on_each_axis(rng):
    a = rng.random((4, 3, 5, 19))
    wide = a
    for axis, mode in enumerate(("wrap", "edge", "reflect", "constant")):
        wide = np.pad(wide, [(2, 2) if n == axis else (0, 0) for n in range(4)], mode)
    return case("kernel k(a: f64[W periodic, Z clamp, Y mirror, X zero]) { a[w, z, y, x] = a[w-2, z+2, y-2, x+2] - a[w+1, z-1, y+1, x-1] }",
                {"a": wide[:4, 4:, :5, 4:] - wide[3:7, 1:4, 3:8, 1:20]}, a=a)


def case_rules_on_an_axis_of_one_cell(rng):
    return case("kernel k(p: f64[N periodic], m: f64[N mirror], z: f64[N zero], o: f64[N]) { o[i] = p[i-3] + m[i+1] + m[i-2] + z[i+1] }",
                {"o": np.array([21.0])}, p=np.ones(1), m=np.full(1, 10.0), z=np.full(1, 100.0))


def case_rules_apply_to_subscripts_from_data(rng):
    a, at = rng.random(6), np.r_[rng.integers(-50, 50, 40), 2**62, -2**63]
    return case("kernel k(p: f64[M periodic], m: f64[M mirror], c: f64[M clamp], at: i64[N], o: f64[N]) { o[i] = p[at[i]] + 2 * m[at[i]] + 4 * c[at[i]] }",
                {"o": a[at % 6] + 2 * np.r_[a, a[4:0:-1]][at % 10] + 4 * a[at.clip(0, 5)]}, p=a, m=a, c=a, at=at)


def case_empty_axes(rng):
    return case("kernel k(a: f64[Y periodic, X], s, p: f64[X]) { a[y, x] = a[y-1, x]; s[x] = 1 + sum(a[y, x] for y); p[x] = prod(a[y, x] for y) }",
                {"a": np.zeros((0, 3)), "s": np.ones(3), "p": np.ones(3)}, a=np.zeros((0, 3)))


def case_nested_table_and_constant_extent(rng):
    a, w = rng.random((9, 21)), np.array([[1, 2, 0], [-1, 1 / 3, 5]])
    want = sum(w[j, i] * a[j:8 + j, i:19 + i] for j in range(2) for i in range(3))
    return case("const R = 2\nconst w = [[1, R, 0], [-1, 1/3, 5]]\nkernel k(a: f64[Y, X], b: f64[Y-1, X-R]) { b[y, x] = sum(w[j, i] * a[y+j, x+i] for j, i) }",
                {"b": want}, a=a)


def case_functions_of_fields_indices_and_numbers(rng):
    a = rng.random(30)
    return case("""func sq(x) = x * x
    func slope(u, i) { let ahead = u[i+1]; let behind = u[i-1]; return (ahead - behind) / 2 }
    kernel k(a, b: f64[N]) { const gain = 3; b[x] = gain * sq(slope(a, x + 1)) + sq(x) }""",
                {"b": np.r_[3 * ((a[2:] - a[:-2]) / 2)**2 + np.arange(28)**2, 0, 0]}, a=a)


def case_function_indices_do_not_capture(rng):
    a = rng.random((5, 7))
    return case("func row(m, r) = sum(m[r, j] for j)\nkernel k(a: f64[Y, X], s: f64[Y]) { s[j] = row(a, j) }", {"s": a.sum(1)}, a=a)


def case_inputs_of_narrower_types(rng):
    a, n, z = rng.random(9, f32), rng.integers(-99, 99, 9, np.int16), rng.integers(0, 9, 9)
    return case("kernel k(a: f64[N], n: i64[N], z: complex[N]) { z[i] = z[i] + a[i] * n[i] }", {"z": z + a.astype(float) * n + 0j}, a=a, n=n, z=z)


# ---------------------------------------------------------------- statements

in_place(
    (41,),
    lines_continue=("a[i] =\n  max(a[i],\n  0.5) * // half\n  (2\n  + a[\n i\n ]); ; a[0] = 0", lambda a: put(np.maximum(a, 0.5) * (2 + a), 0, 0)),
    keywords_as_names=("let step = 2; let until = 3; let zero = 1\nforall in in zero..N step step { a[in] = until }", lambda a: put(a, np.s_[1::2], 3)),
    range_without_spaces=("forall i in 0..2 { a[i] = 1. + .5 }", lambda a: put(a, np.s_[:2], 1.5)),
    step_on_a_written_range=("forall i in 3..N-1 step 4 { a[i] = a[i-3] }", lambda a: put(a, np.s_[3:40:4], a[0:37:4])),
    empty_ranges_do_nothing=("forall i in N..3 { a[i] = 0 }\nrepeat 0 { a[i] = 0 }\nrepeat 3 - N { a[i] = 0 }", lambda a: a),
    masked_point_reads_nothing=("forall i in 0..N if i > 0 && a[i-1] > 0.5 { a[i] = a[i-1] / div(i, i) }",
                                lambda a: np.r_[a[0], np.where(a[:-1] > 0.5, a[:-1], a[1:])]),
    mask_does_not_widen_the_range=("forall i if i > 5 { a[i] = a[i+1] }", lambda a: put(a, np.s_[6:40], a[7:])),
    scalar_let_keeps_its_value=("let first = a[0]; a[i] = 1; a[i] = a[i] + first", lambda a: np.full(41, 1 + a[0])),
    local_is_zero_each_time=("repeat 3 { var t: f64[N]; t[i] += a[i]; a[i] = a[i] + t[i] }", lambda a: 8 * a),
    local_outside_the_loop_persists=("var t: f64[N]; repeat 3 { t[i] += a[i] }; a[i] = t[i]", lambda a: 3 * a),
    local_with_a_rule=("var t: f64[N periodic]; t[i] = a[i-1]; a[i] = t[i+2]", lambda a: np.roll(np.r_[0, a[:-1]], -2)),
    local_outlives_its_source=("var t: f64[N]; t[i] = a[i]; a[i] = 0; a[i] = t[N-1-i]", lambda a: a[::-1]),
    counter_in_values=("repeat t in 2..5 { a[i] = a[i] * t + 1 / t }", lambda a: ((a * 2 + 1 / 2) * 3 + 1 / 3) * 4 + 1 / 4),
    backward_recurrence=("repeat t in 0..N-1 step -1 { a[t] = a[t] + a[t+1] }", lambda a: a[::-1].cumsum()[::-1]),
    counter_with_a_step=("repeat t in 2..N step 2 { a[t] = a[t-2] + 1 }", lambda a: put(a, np.s_[::2], a[0] + np.arange(21))),
    repeat_bound_is_read_once=("a[0] = 3; repeat i64(a[0]) { a[0] = a[0] + 1 }", lambda a: put(a, 0, 6)),
    until_runs_one_pass_at_least=("repeat 9 { a[i] = a[i] + 1 } until N > 0", lambda a: a + 1),
    until_gives_up=("repeat 4 { a[i] = a[i] + 1 } until a[0] < 0", lambda a: a + 4),
    until_on_a_reduction=("repeat 99 { a[i] = a[i+1] / 2 } until max(a[j] for j in 0..9) < 0.1", lambda a: halve_until(a)),
    choice_on_a_reduction=("if sum(a[i] for i) > N { a[0] = 1 } else { if a[1] >= 0 { a[0] = 2 } else { a[0] = 3 } }", lambda a: put(a, 0, 2)),
    every_point_adds_to_one_cell=("forall i in 1..N { a[0] += a[i] }", lambda a: put(a, 0, a.sum())),
    two_accumulations_into_one_field=("forall i in 1..N { let f = a[i] - a[i-1]; a[i] += -f / 4; a[i-1] += f / 4 }",
                                      lambda a: a + np.diff(np.r_[0, np.diff(a), 0]) / 4),
)


def halve_until(a):
    a = np.r_[a[1:] / 2, a[-1]]
    return a if a[:9].max() < 0.1 else halve_until(a)


def case_block_shares_one_box(rng):
    a = rng.random(25)
    return case("kernel k(a, left, right: f64[N]) { forall i { left[i] = a[i-2]; right[i] = a[i+1] } }",
                {"left": np.r_[0, 0, a[:-3], 0], "right": np.r_[0, 0, a[3:], 0]}, a=a)


def case_statement_with_its_own_index(rng):
    m = rng.random((7, 19))
    return case("kernel k(m: f64[Y, X], total: f64[Y]) { forall y { let s = sum(m[y, j] for j); total[y] = s; m[y, x] = m[y, x] / s } }",
                {"m": m / m.sum(1, keepdims=True), "total": m.sum(1)}, m=m)


def case_let_table_with_a_subscript_from_data(rng):
    a, pick = rng.random((33, 4)), rng.integers(0, 4, 33, i32)
    return case("kernel k(a: f64[N, 4], pick: i32[N], b: f64[N]) { forall i { let g[q] = a[i, q] + q; b[i] = g[pick[i]] * g[0] } }",
                {"b": (a[np.arange(33), pick] + pick) * a[:, 0]}, a=a, pick=pick)


def case_histograms_lose_nothing(rng):
    cell, w = rng.integers(0, 7, 200_003, u8), rng.random(200_003)
    count = np.bincount(cell)
    return case("""kernel k(cell: u8[P], w: f64[P], n: i32[7], big: u64[7], mass: f64[7], z: c128[7]) {
        forall p { n[cell[p]] += 1; big[cell[p]] += 1 << 40; mass[cell[p]] += w[p]; z[cell[p]] += cplx(1, w[p]) }
    }""", {"n": count.astype(i32), "big": count.astype(u64) << u64(40), "mass": np.bincount(cell, w), "z": count + 1j * np.bincount(cell, w)}, cell=cell, w=w)


def case_accumulation_wraps_on_a_periodic_axis(rng):
    a = rng.random(11)
    return case("kernel k(a: f64[N], ring: f64[N periodic]) { ring[i+3] += a[i] }", {"ring": 1 + np.roll(a, 3)}, a=a, ring=np.ones(11))


def case_ranges_from_data(rng):
    start = np.r_[0, rng.integers(0, 5, 30).cumsum()].astype(i32)
    v = rng.random(start[-1])
    owner = np.repeat(np.arange(30), np.diff(start))
    return case("""kernel k(start: i32[B+1], v: f64[P], total: f64[B], again: f64[B]) {
        total[b] = sum(v[p] for p in start[b]..start[b+1])
        forall b, p in start[b]..start[b+1] { again[b] += v[p] }
    }""", dict.fromkeys(("total", "again"), np.bincount(owner, v, 30)), start=start, v=v)


def case_tridiagonal_solves(rng):
    d = rng.random((21, 35))
    matrix = 4 * np.eye(21) - np.eye(21, k=1) - np.eye(21, k=-1)
    return case("""kernel k(d: f64[Y, X]) {
        var c: f64[Y]
        c[0] = -1/4; d[0, x] = d[0, x] / 4
        repeat y in 1..Y { c[y] = -1 / (4 + c[y-1]); d[y, x] = (d[y, x] + d[y-1, x]) / (4 + c[y-1]) }
        repeat y in 0..Y-1 step -1 { d[y, x] = d[y, x] - c[y] * d[y+1, x] }
    }""", {"d": np.linalg.solve(matrix, d)}, d=d)


def case_source_and_receivers(rng):
    u, signal, at = np.zeros(60), rng.random(17), np.array([3, 30, 31], i32)
    trace = np.zeros((17, 3))
    for t in range(17):
        u[1:-1] = (u[:-2] + u[2:]) / 2
        u[29] += signal[t]
        trace[t] = u[at]
    return case("""kernel k(u: f64[X], signal: f64[T], at: i32[R], trace: f64[T, R], source: i64) {
        repeat t in 0..T { u[x] = (u[x-1] + u[x+1]) / 2; u[source] += signal[t]; trace[t, r] = u[at[r]] }
    }""", {"u": u, "trace": trace}, size={"X": 60}, scalars={"source": 29}, signal=signal, at=at)


def case_callee_has_its_own_rules_and_defaults(rng):
    a = rng.random(9)
    return case("kernel turn(u: f64[M periodic], by: i64 = 2) { u[i] = u[i-by] }\nkernel k(a: f64[N clamp]) { turn(a); turn(a, 1); a[i] = a[i+1] }",
                {"a": np.r_[np.roll(a, 3)[1:], a[5]]}, a=a)


def case_field_that_is_only_read_may_be_passed_twice(rng):
    a = rng.random(9)
    return case("kernel dot(p, q: f64[N], s: f64[]) { s[] = sum(p[i] * q[i] for i) }\nkernel k(a: f64[N], s: f64[]) { dot(a, a, s) }", {"s": a @ a}, a=a)


def case_recursion_on_coarser_grids(rng):
    def cycle(u):
        return u if len(u) == 1 else u + np.repeat(cycle(u[::2] - u[1::2]), 2)
    u = rng.random(64)
    return case("""kernel cycle(u: f64[N]) {
        if N > 1 { var c: f64[div(N, 2)]; c[i] = u[2*i] - u[2*i+1]; cycle(c); u[i] = u[i] + c[div(i, 2)] }
    }""", {"u": cycle(u)}, u=u)


def case_butterflies_through_reshape(rng):
    a, hadamard = rng.random(32), np.ones((1, 1))
    for _ in range(5):
        hadamard = np.kron(hadamard, [[1, 1], [1, -1]])
    return case("""kernel stage(v: f64[B, 2, M]) { forall b, m { let p = v[b, 0, m]; let q = v[b, 1, m]; v[b, 0, m] = p + q; v[b, 1, m] = p - q } }
    kernel k(a: f64[N]) { repeat s in 0..5 { stage(reshape(a, N >> (s + 1), 2, 1 << s)) } }""", {"a": hadamard @ a}, a=a)


# ---------------------------------------------------------------- ranges

in_place(
    (40,),
    index_may_be_negative=("a[i+3] = i", lambda a: np.arange(-3.0, 37)),
    negative_coefficient=("a[30-2*i] = i", lambda a: put(a, np.s_[::2], 15 - np.arange(20))),
    coefficients_round_inwards=("a[i] = a[3*i-4]", lambda a: put(a, np.s_[2:15], a[2:39:3])),
    offset_of_sizes_and_lets=("let h = div(N, 3); a[i] = a[i+h]", lambda a: np.r_[a[13:], a[27:]]),
    offset_of_a_counter=("repeat t in 1..3 { a[i] = a[i+t] }", lambda a: np.r_[a[3:], a[39], a[39], a[39]]),
    offset_from_a_table=("const o = [-2, 0, 5]; a[i] = sum(a[i + o[j]] for j)", lambda a: put(a, np.s_[2:35], a[:33] + a[2:35] + a[7:])),
    offset_of_a_written_index=("a[i] = max(a[i+j] for j in -1..3)", lambda a: put(a, np.s_[1:38], np.max([a[j:37 + j] for j in range(4)], 0))),
    table_limits_an_index=("const w = [5, 6, 7]; a[i] = w[i-1]", lambda a: put(a, np.s_[1:4], [5, 6, 7])),
    both_arms_set_limits=("a[i] = N > 99 ? a[i-1] : a[i+1]", lambda a: put(a, np.s_[1:39], a[2:])),
    condition_sets_a_limit=("a[i] = a[i+2] > 0.5 ? 1 : 0", lambda a: put(a, np.s_[:38], a[2:] > 0.5)),
    guarded_read_in_a_written_range=("forall i in 0..N { a[i] = i > 0 ? a[i-1] : 0 }", lambda a: np.r_[0, a[:-1]]),
    other_subscripts_set_no_limit=("a[i] = a[i * i % N]", lambda a: a[np.arange(40)**2 % 40]),
)


def case_shorter_field_limits_the_range(rng):
    a = rng.random(5)
    return case("kernel k(a: f64[M], b: f64[N]) { b[i] = a[i] }", {"b": np.r_[a, 0, 0, 0]}, size={"N": 8}, a=a)


def case_unlimited_index_takes_the_ruled_extent(rng):
    a = rng.random(13)
    return case("kernel k(a: f64[N periodic], s: f64[]) { s[] = sum(a[i] * a[i+1] for i) }", {"s": a @ np.roll(a, 1)}, a=a)


# ---------------------------------------------------------------- expressions


def integers(dtype):
    """Every pair of some awkward values, but for a zero second."""
    limits = np.iinfo(dtype)
    values = [v for v in (limits.min, -70, -7, -1, 0, 1, 3, 31, 32, 64, 255, limits.max - 1, limits.max) if limits.min <= v <= limits.max]
    pairs = np.array([(p, q) for p in values for q in values if q], dtype)
    return lambda rng: (pairs[:, 0].copy(), pairs[:, 1].copy())


def reals(dtype, lo=-0.9, hi=0.9):
    return lambda rng: rng.uniform(lo, hi, (2, 37)).astype(dtype)


def complexes(dtype):
    return lambda rng: (rng.uniform(-1, 1, (2, 37)) + 1j * rng.uniform(-1, 1, (2, 37))).astype(dtype)


def bessel(n, x):
    angle = (np.arange(200) + 0.5) * np.pi / 200
    return np.cos(n * angle - x.astype(float)[:, None] * np.sin(angle)).mean(1)


def unary(*names):
    return [(f"{name}(p)", lambda p, q, name=name: getattr(np, "arc" + name[1:] if name in ("asin", "acos", "atan") else name)(p)) for name in names]


for t in (i32, np.int64, u32, u64):
    columns(f"arithmetic_in_{spell(np.dtype(t))}", integers(t), t,
            ("p + q", np.add), ("p - q", np.subtract), ("p * q", np.multiply), ("div(p, q)", np.floor_divide), ("p % q", np.remainder),
            ("p & q", np.bitwise_and), ("p | q", np.bitwise_or), ("xor(p, q)", np.bitwise_xor), ("p << q", np.left_shift), ("p >> q", np.right_shift),
            ("min(p, q)", np.minimum), ("max(p, q)", np.maximum), ("abs(p)", lambda p, q: abs(p)), ("-p", lambda p, q: -p),
            ("p**3", lambda p, q: p * p * p), ("p + 1 > p ? 1 : 0", lambda p, q: p + p.dtype.type(1) > p))

for t in (f32, np.float64):
    name = spell(np.dtype(t))
    columns(f"functions_in_{name}", reals(t), t,
            *unary("abs", "exp", "expm1", "log1p", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"),
            ("atan2(p, q)", np.arctan2), ("erf(p)", lambda p, q: np.vectorize(math.erf)(p)), ("sinc(p)", lambda p, q: np.sin(p) / p),
            ("sinc(p - p)", lambda p, q: 1), ("pi * p", lambda p, q: np.pi * p), ("p**3", lambda p, q: p**3))
    columns(f"powers_in_{name}", reals(t, 0.5, 2), t, *unary("sqrt", "log"), ("p**q", np.power), ("p**-2", lambda p, q: p**-2), ("2**p", lambda p, q: 2**p))
    columns(f"large_arguments_in_{name}", reals(t, -300, 300), t,
            *unary("sin", "cos", "tanh", "atan"), ("j0(p)", lambda p, q: bessel(0, p)), ("j1(p)", lambda p, q: bessel(1, p)),
            ("j1(p / 64)", lambda p, q: bessel(1, p / 64)), ("exp(-p * p)", lambda p, q: np.exp(-p * p)))
    columns(f"special_values_in_{name}", lambda rng, t=t: np.array(np.meshgrid(*[[np.nan, np.inf, -np.inf, 0, -1, 2]] * 2), t).reshape(2, -1), t,
            ("min(p, q)", np.minimum), ("max(p, q)", np.maximum), ("p / q", np.divide), ("p * 0", lambda p, q: p * 0), ("p - p", lambda p, q: p - p),
            ("p**q", np.power), ("p != p ? 1 : 0", lambda p, q: p != p), ("!(p < q) ? 1 : 0", lambda p, q: ~(p < q)),
            ("p > 0 ? log(p) : 0", lambda p, q: np.where(p > 0, np.log(p), 0)), *unary("sqrt", "log", "exp", "sin", "tanh", "floor"))
    columns(f"rounding_in_{name}", lambda rng, t=t: np.array([np.arange(-20, 21) / 4] * 2, t), t, *unary("floor", "ceil", "round"),
            ("i32(p)", lambda p, q: np.trunc(p)))

for t in (np.complex64, np.complex128):
    columns(f"arithmetic_in_{spell(np.dtype(t))}", complexes(t), t,
            ("p * q - 2", lambda p, q: p * q - 2), ("p / (q + 3)", lambda p, q: p / (q + 3)), ("1 / (q + 3)", lambda p, q: 1 / (q + 3)),
            ("p**3", lambda p, q: p**3), ("(p + 2)**q", lambda p, q: (p + 2)**q), ("cplx(im(p), re(q))", lambda p, q: p.imag + 1j * q.real),
            ("cis(re(p))", lambda p, q: np.exp(1j * p.real)), ("p == q || p != p ? 0 : p", lambda p, q: p),
            *unary("conj", "abs", "sqrt", "exp", "log", "sin", "cos", "tanh"))

columns("precedence", lambda rng: rng.integers(1, 9, (2, 37)), np.int64,
        ("-p**2", lambda p, q: -(p**2)), ("2**p**0", lambda p, q: 2), ("1 + p << 2", lambda p, q: 1 + (p << 2)), ("p + q & 6", lambda p, q: p + (q & 6)),
        ("p | q * 2", lambda p, q: p | (q * 2)), ("p | 1 - q", lambda p, q: (p | 1) - q), ("p - q - 1", lambda p, q: p - q - 1), ("-p % 5", lambda p, q: -p % 5),
        ("p & 1 == 0 ? 1 : 2", lambda p, q: 1 + p % 2), ("p < 3 ? 0 : p < 6 ? 1 : 2", lambda p, q: p // 3),
        ("p > 4 || q > 4 && p < 2 ? 1 : 0", lambda p, q: (p > 4) | (q > 4) & (p < 2)))
columns("bytes_and_booleans_widen", lambda rng: (rng.integers(0, 256, 37, u8), rng.random(37) < 0.5), np.int64,
        ("p * p * p", lambda p, q: p.astype(int)**3), ("0 - p", lambda p, q: -p.astype(int)), ("q + q", lambda p, q: 2 * q), ("p << 40", lambda p, q: p.astype(int) << 40))
columns("conversions_wrap", integers(np.int64), np.int64,
        ("i32(p)", lambda p, q: p.astype(i32)), ("u8(p)", lambda p, q: p.astype(u8)), ("u32(p)", lambda p, q: p.astype(u32)),
        ("i64(u64(p) >> 1)", lambda p, q: p.astype(u64) >> u64(1)))
columns("mixed_integers_take_the_wider", lambda rng: (rng.integers(-2**31, 2**31, 37, i32), rng.integers(-2**31, 2**31, 37)), np.int64,
        ("p * q", np.multiply), ("p * p", lambda p, q: p * p), ("p * i", lambda p, q: p * np.arange(37)))
columns("integers_divide_in_double_precision", lambda rng: rng.integers(2**30, 2**31, (2, 37), i32), np.float64,
        ("p / q", np.divide), ("sqrt(p) / 2**15", lambda p, q: np.sqrt(p) / 2**15), ("p * 1e-9", lambda p, q: p * 1e-9), ("re(cis(p / q))", lambda p, q: np.cos(p / q)))
columns("literals_leave_single_precision_alone", lambda rng: np.full((2, 37), 0.1, f32), np.float64,
        ("p == 0.1 ? 1 : 0", lambda p, q: 1), ("p + 1e-12", lambda p, q: p), ("p + i / 1e14", lambda p, q: p), ("f64(p) + 1e-9", lambda p, q: p.astype(float) + 1e-9))
columns("mixed_reals_take_the_wider", lambda rng: (rng.random(37, f32), rng.random(37)), np.float64, ("p * q", np.multiply), ("f32(q)", lambda p, q: q.astype(f32)))
columns("conditions_are_stored", reals(f32), bool, ("p < q", np.less), ("!(p < q) && q > 0", lambda p, q: (p >= q) & (q > 0)))


def case_local_field_rounds(rng):
    a = rng.random(19)
    return case("kernel k(a: f64[N]) { var t: f32[N]; t[i] = a[i]; a[i] = t[i] }", {"a": a.astype(f32).astype(float)}, a=a)


def case_arm_not_taken_has_no_effect(rng):
    a, at = rng.random(5), rng.integers(-3, 9, 40)
    return case("kernel k(a: f64[M], at: i64[N], b: f64[N]) { forall i in 0..N { b[i] = at[i] > 0 && at[i] < M ? a[at[i]] * div(12, at[i]) : -1 } }",
                {"b": np.where((at > 0) & (at < 5), a[at.clip(0, 4)] * (12 // at), -1)}, a=a, at=at)


def case_integer_reductions(rng):
    a, b, c = rng.integers(2**30, 2**31, 1001, i32), rng.integers(0, 256, 1001, u8), rng.integers(0, 2**64, 1001, u64)
    return case("""kernel k(a: i32[N], b: u8[N], c: u64[N], s: i64[4], w: u64[2]) {
        s[0] = sum(a[i] for i); s[1] = sum(b[i] for i); s[2] = min(a[i] for i); s[3] = sum(b[i] > 99 ? 1 : 0 for i)
        w[0] = sum(c[i] for i); w[1] = max(c[i] for i)
    }""", {"s": np.array([a.sum(), int(b.sum()), a.min(), (b > 99).sum()]), "w": np.array([c.sum(), c.max()])}, a=a, b=b, c=c)


def case_nested_reductions(rng):
    a = rng.random((13, 29))
    return case("kernel k(a: f64[Y, X], s: f64[2]) { s[0] = max(sum(a[y, x] for x) for y); s[1] = sum(a[y, x] for y, x in y..X step 3) }",
                {"s": np.array([a.sum(1).max(), sum(a[y, y::3].sum() for y in range(13))])}, a=a)


def case_long_single_precision_sums_along_each_axis(rng):
    a = np.full((3, 1 << 20), 0.1, f32)
    want = np.full(3, a[0].sum(dtype=float), f32)
    return case("kernel k(a: f32[R, N], b: f32[N, R], s, t: f32[R]) { s[r] = sum(a[r, i] for i); t[r] = sum(b[i, r] for i) }",
                {"s": want, "t": want}, tolerance=1e-5, a=a, b=a.T.copy())


def case_min_passes_nan_on_in_one_row(rng):
    a = put(rng.random((5, 70), f32), (2, 69), np.nan)
    return case("kernel k(a: f32[Y, X], rows: f32[Y], cols: f32[X]) { rows[y] = min(a[y, x] for x); cols[x] = min(a[y, x] for y) }",
                {"rows": a.min(1), "cols": a.min(0)}, a=a)


def inside(a, before, weights):
    """The weights applied from `before` cells back, wherever they fit in a."""
    return put(a, np.s_[before:len(a) - len(weights) + before + 1], np.correlate(a, weights))


in_place(
    (33,),
    second_derivative_to_sixth_order=("a[x] = fd(a[x], x, 2, 6)", lambda a: inside(a, 3, np.array([2, -27, 270, -490, 270, -27, 2]) / 180)),
    third_derivative=("a[x] = fd(a[x], x, 3, 2)", lambda a: inside(a, 2, [-0.5, 1, 0, -1, 0.5])),
    fourth_derivative=("a[x] = fd(a[x], x, 4, 2)", lambda a: inside(a, 2, [1, -4, 6, -4, 1])),
    derivative_half_a_cell_ahead=("a[x] = fd(a[x], x, 1, 4, 1/2)", lambda a: inside(a, 1, np.array([1, -27, 27, -1]) / 24)),
    derivative_half_a_cell_behind=("a[x] = fd(a[x], x, 1, 2, -1/2)", lambda a: inside(a, 1, [-1, 1])),
    second_derivative_between_cells=("a[x] = fd(a[x], x, 2, 2, 1/2)", lambda a: inside(a, 1, [0.5, -0.5, -0.5, 0.5])),
    derivative_expands_lets=("forall x { let v = x * a[x]; a[x] = fd(v, x, 1, 2) }", lambda a: put(a, np.s_[1:-1], np.gradient(np.arange(33) * a)[1:-1])),
)

# ---------------------------------------------------------------- refusals

refusals(
    read_below_a_write=("forall i { cells[i] = 1; grid[i, 0] = cells[i] }", "cells"),
    store_that_leaves_out_an_index=("forall y, x { cells[y] = grid[y, x] }", "cells"),
    store_to_a_sum_of_indices=("forall i in 0..2, j in 0..2 { cells[i+j] = 1 }", "cells"),
    stores_of_a_block_that_overlap=("forall i { cells[i] = 1; cells[i+1] = 2 }", "cells"),
    store_to_a_scalar=("gain = 3", "gain"),
    index_that_shadows=("forall gain in 0..N { cells[gain] = 1 }", "gain"),
    reduction_index_that_shadows=("cells[row] = sum(grid[row, row] for row)", "row"),
    index_outside_its_statement=("cells[row] = 1; cells[0] = row", "row"),
    index_only_on_the_right=("cells[i] = grid[i, column]", "column"),
    index_with_no_range=("cells[0] = sum(loose for loose)", "loose"),
    guard_without_a_written_range=("cells[place] = place > 0 ? cells[place-1] : 0", "place", "range"),
    reversed_bounds=("repeat t in N..0 step -1 { cells[0] = t }",),
    step_that_would_overflow=("repeat t in 2..N step (1 << 62) - 1 + (1 << 62) + zero { cells[t] = 1 }", "step"),
    choice_inside_a_forall=("forall i { if gain > 0 { cells[i] = 1 } }",),
    wrong_number_of_subscripts=("grid[i] = 1", "grid"),
    real_subscript=("cells[i] = cells[i / 2]", "subscript"),
    real_into_an_integer=("counts[i] = cells[i]", "i32"),
    complex_into_a_real=("cells[i] = waves[i]", "cells"),
    narrowing_store=("counts[i] = i", "i32"),
    signed_with_u64=("wide[i] = wide[i] + counts[i]", "u64"),
    remainder_of_reals=("cells[i] = cells[i] % 2", "%"),
    order_of_complex_numbers=("cells[i] = waves[i] < 1 ? 1 : 0",),
    unknown_function=("cells[i] = sqr(cells[i])", "sqr"),
    odd_order_of_accuracy=("cells[i] = fd(cells[i], i, 1, 3)", "order"),
    division_by_zero_in_data=("counts[i] = div(7, counts[i])", "zero"),
    remainder_by_a_zero_scalar=("cells[i] = i % zero", "zero"),
    negative_power=("counts[i] = counts[i]**(counts[i] - 2)", "negative"),
    empty_maximum=("cells[0] = max(cells[j] for j in 0..zero)", "max"),
    read_past_a_written_range=("forall i in 0..N { grid[0, i] = cells[i + 1 + zero] }", "cells"),
    read_at_a_negative_subscript=("grid[0, i] = cells[counts[i] - 1]", "cells"),
    row_overrun_that_stays_in_the_array=("cells[i] = grid[0, counts[i] + 1]", "grid"),
    write_outside=("forall i { cells[counts[i] + 1] += 1 }", "cells"),
    recurrence_that_starts_too_early=("repeat t in zero..N { cells[t] = cells[t-1] }", "cells"),
    read_outside_a_table=("const weights = [1, 2]; cells[i] = weights[counts[i]]", "weights"),
    negative_local_extent=("var spare: f64[zero - 1]; spare[i] = 1", "spare"),
    write_outside_a_periodic_axis=("kernel k(cells: f64[N periodic], by: i64 = 1) { forall i in 0..N { cells[i+by] = 1 } }", "cells"),
    two_ruled_extents=("kernel k(cells: f64[N clamp], more: f64[N+1 clamp]) { more[0] = sum(cells[either] * more[either] for either) }", "either"),
    recursive_function=("func forever(x) = forever(x)\nkernel k(cells: f64[N]) { cells[i] = forever(1) }", "forever"),
    recursion_outside_an_if=("kernel forever(cells: f64[N]) { cells[i] = 1; forever(cells) }", "forever"),
    recursion_that_never_ends=("kernel forever(cells: f64[N]) { if N > 0 { cells[i] = 1; forever(cells) } }", "forever"),
    reshape_to_other_cells=("kernel rows(m: f64[R, C]) { m[r, c] = 1 }\nkernel k(cells: f64[N]) { rows(reshape(cells, 2, div(N, 2))) }", "cells"),
    call_whose_sizes_disagree=("kernel copy(p, q: f64[M]) { p[i] = q[i] }\nkernel k(cells: f64[N]) { var spare: f64[4]; copy(cells, spare) }", "copy"),
    ragged_table=("const ragged = [[1, 2], [3]]\nkernel k(cells: f64[N]) { cells[i] = 1 }",),
    missing_import=('import "nowhere.stencil"\nkernel k(cells: f64[N]) { cells[i] = 1 }', "nowhere.stencil"),
)


def case_refuses_a_missing_input(rng):
    return dict(source="kernel k(a, weights: f64[N]) { a[i] = weights[i] }", inputs={"a": np.ones(3)}, error=["weights"])


def case_refuses_a_scalar_with_no_value(rng):
    return dict(source="kernel k(a: f64[N], gain: f64) { a[i] = gain }", inputs={"a": np.ones(3)}, error=["gain"])


def case_refuses_an_input_that_would_lose_digits(rng):
    return dict(source="kernel k(cells: f32[N]) { cells[i] = 1 }", inputs={"cells": np.ones(3)}, error=["cells", "f32"])


def case_refuses_a_size_that_disagrees_with_an_input(rng):
    return dict(source="kernel k(cells: f64[WIDTH]) { cells[i] = 1 }", inputs={"cells": np.ones(3)}, size={"WIDTH": 4}, error=["WIDTH"])
