package stencilc_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stencilc/stencilc"
)

// differentiable maps a name to the body of a kernel with the fields u and out and the scalar p.
var differentiable = map[string]string{
	"arithmetic": "out[i] = (p * u[i] - 1 / (p + u[i]))**3 + u[i]**p + p**u[i] + min(p, u[i]) * max(p, u[i]) - abs(p - u[i]) + floor(p) * f64(f32(1))",
	"circular":   "forall i { let x = p * u[i]; out[i] = sin(x) * cos(x) + tan(x) + asin(x) * acos(x) + atan(x) + atan2(x, p + 1) + sinc(x) + sinc(9 * x) }",
	"others":     "forall i { let x = p * u[i]; out[i] = sqrt(x) + exp(x) * expm1(x) + log(x) * log1p(x) + sinh(x) * cosh(x) + tanh(x) + erf(x) + j0(20 * x) + j1(20 * x) }",
	"zeros":      "out[i] = sqrt(p * (u[i] - u[0])**2) + sinc(p * (u[i] - u[0])) + j1(p * (u[i] - u[0])) + (u[i] - u[0])**p",
	"complex":    "forall i { let z = cplx(p, u[i]) * cis(p); out[i] = abs(z) + re(exp(z) / conj(z)) * im(sqrt(z)) }",
	"reductions": "out[i] = sum(u[j] * sin(p * u[i] * u[k]) for j, k) + prod(p + u[j] for j) + prod(p * (u[j] - u[i]) + (j == i ? p - 0.7 : 0) for j) + max(sin(9 * p * u[j]) for j) + min(p * u[j] for j)",
	"steps":      "out[i] = u[i]; let rate = p / sum(u[i] for i); repeat 5 { out[i] = out[i] + rate * (out[i-1] - out[i]**2) }; out[0] = 1",
	"scatter":    "forall i if u[i] > 0.3 { out[i % 2] += p * p * u[i]; out[2] += u[i] }",
	"calls":      "var t: f64[N]; t[i] = u[i]; halve(t, p, 3); out[i] = t[i]; halve(out, 0.9, 1)",
}

const halve = "kernel halve(a: f64[N], by: f64, n: i64) { if n > 0 { a[i] = a[i] * by; halve(a, by * by, n - 1) } }\n"

func TestDerivativesMatchDifferences(t *testing.T) {
	u := []float64{0.15, 0.9, 0.45, 0.6, 0.25, 0.8, 0.35}
	direction := []float64{0, 1, -2, 0.5, 3, 1, -1}
	for name, body := range differentiable {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := fstest.MapFS{"k.stencil": {Data: []byte(halve + "kernel k(u, out: f64[N], p: f64) {\n" + body + "\n}")}}
			run := func(target stencilc.Target, args stencilc.Args, wrt ...string) {
				t.Helper()
				device, err := stencilc.Open(target)
				if err != nil {
					t.Skip(err)
				}
				defer device.Close()
				k, err := device.Compile(files, "k.stencil", stencilc.Options{Wrt: wrt})
				if err == nil {
					err = k.Run(t.Context(), args)
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			at := func(dp, du float64) []float64 {
				moved, out := slices.Clone(u), make([]float64, len(u))
				for i := range moved {
					moved[i] += du * direction[i]
				}
				run(stencilc.Interp, stencilc.Args{"u": moved, "out": out, "p": 0.7 + dp})
				return out
			}
			const h = 1e-6
			for _, target := range []stencilc.Target{stencilc.Interp, stencilc.C} {
				byP, byU := make([]float64, len(u)), make([]float64, len(u))
				run(target, stencilc.Args{"u": u, "p": 0.7, "du_du": direction, "dout_dp": byP, "dout_du": byU}, "p", "u")
				for wrt, c := range map[string][3][]float64{"p": {byP, at(h, 0), at(-h, 0)}, "u": {byU, at(0, h), at(0, -h)}} {
					for i, got := range c[0] {
						if want := (c[1][i] - c[2][i]) / (2 * h); !(math.Abs(got-want) <= 1e-6*(1+math.Abs(want))) {
							t.Errorf("on %s, dout_d%s[%d] = %v, want %v", target, wrt, i, got, want)
						}
					}
				}
			}
		})
	}
}

func TestDerivativesAreRefusedWithTheCause(t *testing.T) {
	device, err := stencilc.Open(stencilc.Interp)
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	files := fstest.MapFS{"k.stencil": {Data: []byte("kernel k(a: f64[N], rate, da_db, b: f64, n: i64) { a[i] = rate }")}}
	for wrt, want := range map[string]string{"n": "neither a real scalar", "rat": "did you mean rate?", "rate rate": "twice", "b": "needs the name da_db"} {
		if _, err := device.Compile(files, "k.stencil", stencilc.Options{Wrt: strings.Fields(wrt)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with respect to %s: got %v, want %q", wrt, err, want)
		}
	}
}
