package workload_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stencilc/stencilc/dsl"
	"github.com/stencilc/stencilc/ir"
	"github.com/stencilc/stencilc/ir/loop"
	"github.com/stencilc/stencilc/model/workload"
	"github.com/stencilc/stencilc/schedule"
)

// compile returns the last kernel of source, with every size at n.
func compile(t *testing.T, source string, n int64) (*ir.Kernel, workload.Env) {
	t.Helper()
	program, err := dsl.Compile("test.stencil", func(string) ([]byte, error) { return []byte(source), nil }, dsl.Options{Real: ir.F64})
	if err != nil {
		t.Fatal(err)
	}
	k := program.Kernels[len(program.Kernels)-1]
	env := workload.Env{Values: map[*ir.Var]ir.Value{}, Threads: 1, Caches: [3]int64{32 << 10, 1 << 20, 4 << 20}}
	for _, size := range k.Sizes {
		env.Values[size] = ir.Value{Int: n}
	}
	return k, env
}

func planned(t *testing.T, source string, n int64) []*workload.Sweep {
	t.Helper()
	k, env := compile(t, source, n)
	plan, err := schedule.Lower(k, schedule.Options{Target: loop.C, Hardware: loop.Hardware{VectorBytes: 64, VectorRegisters: 32}, Spec: "plain"})
	if err != nil {
		t.Fatal(err)
	}
	return workload.Planned(plan, env)
}

func TestUpdatesAndFlops(t *testing.T) {
	const head = "kernel k(a, b: f64[N], total: f64[], steps: i64 = 10) "
	for _, c := range []struct {
		source  string
		updates float64
		flops   string
	}{
		{head + "{ repeat steps { b[i] = a[i-1] + 2 * a[i+1] } }", 620, "map[*:1 +:1]"},
		{head + "{ forall i in 0..N step 4 { let v = a[i] * a[i]; b[i] = v + v } }", 16, "map[*:1 +:1]"},
		{head + "{ b[i] = sum(0.5 * a[i+j] for j in -1..2) }", 62, "map[*:3 +:2]"},
		{head + "{ total[] = sum(a[i] * b[i] for i) }", 64, "map[*:1 +:1]"},
		{head + "{ repeat t in 0..steps { if t % 5 == 0 { b[i] += a[i] } } }", 128, "map[+:1]"},
		{head + "{ if steps < 3 { b[i] = a[i] } else { b[i] = -a[i] } }", 64, "map[-:1]"},
		{head + "{ repeat i in 1..N { b[i] = b[i-1] / a[i] } }", 63, "map[/:1]"},
		{"kernel halve(a: f64[N]) { a[i] = sqrt(a[i]); if N > 1 { var c: f64[div(N, 2)]; halve(c); halve(c) } }", 7 * 64, "map[sqrt:1]"},
		{"kernel k(a: i32[N]) { a[i] = a[i] + a[i] }", 64, "map[]"},
	} {
		sweeps := workload.Written(compile(t, c.source, 64))
		if updates, flops := workload.Updates(sweeps), fmt.Sprint(sweeps[0].Flops()); updates != c.updates || flops != c.flops {
			t.Errorf("%s: %v updates of %s, want %v of %s", c.source, updates, flops, c.updates, c.flops)
		}
	}
}

func TestAnOddNumberOfStepsCopiesBack(t *testing.T) {
	copied := func(steps int) (cells float64) {
		for _, s := range planned(t, fmt.Sprintf("kernel k(a: f64[N], steps: i64 = %d) { repeat steps { a[i] = a[i-1] + a[i+1] } }", steps), 1000) {
			if s.Copies() {
				cells += s.Runs * s.Points
			}
		}
		return cells
	}
	if even, odd := copied(4), copied(5); even > 2 || odd < 998 {
		t.Errorf("four steps copy %v cells and five %v", even, odd)
	}
}

func TestInstructionsOfTheEmittedCode(t *testing.T) {
	const source = "kernel k(a, b: f64[N, N], s: f64) { b[y, x] = a[y-1, x] + s * a[y, x+1] + 2 * s * a[y, x] }"
	// The row above is in line with the store only if a row is a whole number of vectors.
	for n, split := range map[int64]float64{64: 1, 65: 2} {
		counts := map[string]float64{}
		for i, count := range planned(t, source, n)[0].Mix().Counts {
			if i.Lanes == 8 {
				counts[i.Op] += 8 * count
			}
		}
		if want := map[string]float64{"fma": 2, "load": 3 - split, "split load": split, "store": 1}; fmt.Sprint(counts) != fmt.Sprint(want) {
			t.Errorf("at size %d: got %v, want %v", n, counts, want)
		}
	}
	loads := 0.0
	for i, count := range planned(t, "kernel k(a, b: f64[N, N], s: f64[]) { s[] = sum(a[y, x] * b[y, x] for y, x) }", 640)[0].Mix().Counts {
		if i.Op == "load" && i.Lanes == 8 {
			loads += count * float64(i.Lanes)
		}
	}
	if math.Abs(loads-2) > 0.01 {
		t.Errorf("a term of a dot product loads %v cells", loads)
	}
}

func TestRows(t *testing.T) {
	rows := func(rule string) workload.Rows {
		return planned(t, "kernel k(a: f64[N, N "+rule+"], b: f64[N, N]) { b[y, x] = a[y, x-1] + a[y, x+1] }", 48)[0].Rows()
	}
	inner, wrapped := rows(""), rows("periodic")
	if inner.Count != 48 || inner.Padding != 48.0/46 || wrapped.Instructions < inner.Instructions+40 {
		t.Errorf("got %+v without a rule and %+v with one", inner, wrapped)
	}
}
