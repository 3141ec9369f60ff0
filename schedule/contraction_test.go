package schedule_test

import (
	"slices"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/schedule"
)

// The property tests check what contractions compute. This checks which sweeps are taken for one.
func TestContractionsAreRecognisedByTheirForm(t *testing.T) {
	const params = "c, a, b: f32[N, N], u, v: f32[N, N, N], w: f32[N], p, q, r: c64[N, N]"
	for _, c := range []struct {
		statement, spec string
		want            bool
	}{
		{"c[i, j] = sum(a[i, k] * b[k, j] for k)", "", true},
		{"c[i, j] = sum(a[i, k] * b[k, j] for k)", "plain", false},
		{"c[i, j] = sum(a[i, k] * b[k, j] for k)", "contract=off", false},
		{"c[i, j] = max(sum(b[j, k] * w[k] * abs(a[k, i]) for k) + w[j], 0)", "", true},
		{"c[i, j] += sum(a[i, k] * a[j, k] for k)", "", true},
		{"u[h, i, j] = sum(v[h, i, k] * v[h, k, j] for k)", "", true},
		{"c[i, j] = sum(u[i, k, h] * v[h, k, j] for k, h)", "", true},
		{"p[i, j] = sum(q[i, k] * conj(r[j, k]) for k)", "", true},
		{"c[i, j] = sum(abs(a[i, k] - b[k, j]) for k)", "", false},
		{"c[i, j] = sum(a[i, k] * b[k, j] for k in 0..i)", "", false},
		{"w[i] = sum(a[i, k] * b[k, i] for k)", "", false},
	} {
		source := "kernel f(" + params + ") { " + c.statement + " }"
		program, err := dsl.Compile("f.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{Real: ir.F64})
		if err != nil {
			t.Fatal(err)
		}
		for _, target := range []loop.Target{loop.C, loop.CUDA} {
			plan, err := schedule.Lower(program.Kernels[0], schedule.Options{Target: target, Hardware: loop.Hardware{VectorBytes: 32}, Spec: c.spec})
			if err != nil {
				t.Fatal(err)
			}
			if got := slices.ContainsFunc(plan.Choices, func(c loop.Choice) bool { return c.Key == "registers" }); got != c.want {
				t.Errorf("%s on %s under %q: tiled is %t", c.statement, target, c.spec, got)
			}
		}
	}
}
